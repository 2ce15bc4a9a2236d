"""The steps that workflows share: opening inputs, sampling, mapping over tiles, and staging outputs."""
