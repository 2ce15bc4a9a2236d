"""Time series of one region: composites, vegetation trends and land degradation."""
