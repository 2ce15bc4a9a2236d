"""The widget of DESERT_CLASSES: a text box, with a list of the inputs' classes to tick."""
