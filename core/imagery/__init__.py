"""Readers, scenes and time stacks, and the interpretation of bands, nodata and units."""
