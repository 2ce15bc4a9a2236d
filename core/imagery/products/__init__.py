"""Downloaded Landsat, Sentinel-1 and Sentinel-2 products."""
