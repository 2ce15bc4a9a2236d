"""Training data, model files and prediction for the pixel classifier."""
