"""Remote procedure calls to core in a subprocess, for a QGIS that cannot import core's packages.

QGIS opens a session with a handler class, sends it requests and closes it. While it executes a request, the
subprocess calls back for feedback (log, progress and cancellation) and for QGIS's GDAL. This package uses only
the standard library.
"""
