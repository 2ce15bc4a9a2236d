"""Vector features and the files that contain them."""
