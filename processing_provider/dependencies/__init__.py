"""Detection and installation of the Python packages that QGIS lacks, using only the standard library.

QGIS is imported only by the functions that call it, so that the rest can be tested with Python for Windows.
"""
