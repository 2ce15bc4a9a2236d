"""Renaming, merging and correcting the classes of a map."""
