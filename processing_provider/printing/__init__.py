"""Printing a class map: a QGIS print layout with a legend, a graticule and a scale bar."""
