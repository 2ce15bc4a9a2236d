"""The requests through which QGIS uses core, in its own process or in a subprocess, and their handlers."""
