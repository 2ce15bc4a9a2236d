import numpy as np
import pytest
from support.oil import make_ellipse_mask, simulate_sar
from terrasift.core.oil.method.bright_targets import detect_bright_targets

SLICK = make_ellipse_mask((603, 701), 300, 300, 60, 200)


@pytest.mark.parametrize("look_count", [1, 4.4, 50])
def test_only_vessels_are_detected_in_and_beside_a_slick(look_count):
    amplitude = np.sqrt(simulate_sar(SLICK, look_count))
    amplitude[:, :40] = np.nan
    amplitude[[100, 300, 602], [520, 300, 700]] = 1.2
    assert detect_bright_targets(amplitude).tolist() == [[520.5, 100.5], [300.5, 300.5], [700.5, 602.5]]


@pytest.mark.parametrize("value", [0, 1, np.nan])
def test_constant_image_has_no_targets(value):
    assert detect_bright_targets(np.full((3, 50), value)).shape == (0, 2)
