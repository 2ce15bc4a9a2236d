"""U-Net segmentation of scenes: labels, training chips, the model file, the predictor and the report."""
