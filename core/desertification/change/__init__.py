"""Vegetation cover grades, change detection and multi-date monitoring."""
