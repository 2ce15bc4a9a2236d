"""The default palettes under simulated colour vision deficiency."""

from itertools import combinations

import numpy as np
import pytest
from skimage.color import rgb2lab
from terrasift.core.base.colours import get_default_colour
from terrasift.core.base.feedback import SILENT
from terrasift.core.desertification.change.grades import build_grade_legend
from terrasift.core.desertification.change.transitions import ChangeRule

GAMMA = 2.2
MIN_CIELAB_DISTANCE = 14
PALETTES = {
    "classes": [get_default_colour(index) for index in range(12)],
    "grades": build_grade_legend([], SILENT).colours,
    "change": ChangeRule([1], True).legend.colours,
}
# In linear RGB, from Machado, Oliveira and Fernandes (2009).
SIMULATION_MATRICES = {
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
}


@pytest.mark.parametrize("deficiency", SIMULATION_MATRICES)
@pytest.mark.parametrize("palette", PALETTES)
def test_palette_colours_remain_distinguishable(palette, deficiency):
    linear_rgb = (np.array([list(bytes.fromhex(colour[1:])) for colour in PALETTES[palette]]) / 255) ** GAMMA
    simulated = (linear_rgb @ np.transpose(SIMULATION_MATRICES[deficiency])).clip(0, 1)
    lab_colours = rgb2lab(simulated[None] ** (1 / GAMMA))[0]
    distances = [np.linalg.norm(first - second) for first, second in combinations(lab_colours, 2)]
    assert min(distances) > MIN_CIELAB_DISTANCE
