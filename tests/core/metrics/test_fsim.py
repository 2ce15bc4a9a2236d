import numpy as np
import pytest
from terrasift.core.metrics.fsim import compute_fsim


@pytest.mark.parametrize(
    ("shape", "expected"), [((96, 128), (0.549233, 0.869475)), ((75, 101), (0.554990, 0.861703))]
)
def test_fsim_matches_piq_0_8(shape, expected):
    y, x = np.indices(shape)
    image = (
        128
        + 60 * np.sin(x / 5 + y**2 / 700)
        + 50 * ((x - 40) ** 2 + (y - 30) ** 2 < 500)
        + 10 * np.sin(x * y * 1.7)
    )
    actual = [compute_fsim(image, distorted) for distorted in (image // 64 * 64, np.roll(image, 2, axis=1))]
    assert actual == pytest.approx(expected, abs=1e-5)
