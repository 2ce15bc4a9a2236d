"""The parameters and outputs of every algorithm, declared once, on the standard library alone."""
