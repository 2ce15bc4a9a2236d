"""The UNCCD's tables, transcribed from its manual in a different form from the code's."""

import numpy as np

DEGRADED, STABLE, IMPROVED = 1, 2, 3
CLASS_NAMES = [
    "Tree-covered areas",
    "Grassland",
    "Cropland",
    "Wetland",
    "Artificial surfaces",
    "Other land",
    "Water",
]
# The factor f of the table below.
CROP_FACTORS = {
    "temperate dry": 0.80,
    "temperate moist": 0.69,
    "tropical dry": 0.58,
    "tropical moist": 0.48,
    "tropical montane": 0.64,
}
# Rows are the initial class and columns the final class. A cell is "effect;soil carbon factor".
_TABLE = """
    0;1    -;1    -;f     -;1       -;0.1  -;0.1  0;1
    +;1    0;1    +;f     -;1       -;0.1  -;0.1  0;1
    +;1/f  -;1/f  0;1     -;1/0.71  -;0.1  -;0.1  0;1
    -;1    -;1    -;0.71  0;1       -;0.1  -;0.1  0;1
    +;2    +;2    +;2     +;2       0;1    +;1    0;1
    +;2    +;2    +;2     +;2       -;1    0;1    0;1
    0;1    0;1    0;1     0;1       0;1    0;1    0;1
"""
_CELLS = np.array([cell.split(";") for cell in _TABLE.split()]).reshape(7, 7, 2)
EFFECTS = np.vectorize({"-": DEGRADED, "0": STABLE, "+": IMPROVED}.get)(_CELLS[..., 0])
# The signs of a national table, in which converting grassland to cropland is degradation.
CUSTOM_SIGNS = _CELLS[..., 0].astype("U2")
CUSTOM_SIGNS[1, 2] = "-"


def get_carbon_factors(climate):
    """Return the (7, 7) soil carbon factors for a key of `CROP_FACTORS`."""
    crop_factor = CROP_FACTORS[climate]
    symbols = {"f": crop_factor, "1/f": 1 / crop_factor, "1/0.71": 1 / 0.71}
    return np.vectorize(lambda text: symbols.get(text) or float(text))(_CELLS[..., 1])
