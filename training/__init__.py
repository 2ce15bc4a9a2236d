"""Training of the oil networks that TerraSift ships. Run `scripts/run python -m training`."""
