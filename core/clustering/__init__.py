"""Unsupervised classification of scenes: clustering and thresholding."""
