"""Grids, windows, pixel areas, and raster input and output."""
