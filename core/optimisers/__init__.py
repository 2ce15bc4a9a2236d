"""Population-based optimisers that implement `interface.Optimiser`."""
