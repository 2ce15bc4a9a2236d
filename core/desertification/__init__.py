"""Desertification mapping: the GA-PSO-BP classifier and change detection."""
