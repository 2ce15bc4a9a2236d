"""STAC catalogues and their items."""
