"""Patches (4-connected regions of one class) of a class map: tiled labelling, sieving and polygonisation."""
