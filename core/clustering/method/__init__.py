"""The array mathematics of clustering and thresholding."""
