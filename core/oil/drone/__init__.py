"""Oil surveys from drone frames: camera geometry, merging of detections, tables and the report."""
