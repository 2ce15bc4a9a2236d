"""Errors, feedback, limits, tables and parameter types, on the standard library alone."""
