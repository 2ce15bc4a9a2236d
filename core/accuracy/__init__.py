"""Accuracy assessment of class maps against reference data."""
