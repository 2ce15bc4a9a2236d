"""Blind labelling of accuracy points: the interpreter sees the imagery, but not the class map."""
