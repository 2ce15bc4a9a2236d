"""Accuracy, cluster validity and segmentation metrics."""
