"""Oil mapping with PCNN-HSOA: scenes, fitting, patches and reports. The array mathematics is in `method`."""
