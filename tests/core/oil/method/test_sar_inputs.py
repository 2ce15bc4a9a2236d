import numpy as np
import pytest
from terrasift.core.oil.method.sar_inputs import estimate_sea_statistics


def test_estimate_sea_statistics_ignores_oil_covering_60_percent():
    amplitude = np.random.default_rng(0).normal(100, 10, (200, 200))
    amplitude[:120] /= 3
    level, speckle = estimate_sea_statistics(amplitude)
    assert level == pytest.approx(100, rel=0.03)
    assert speckle == pytest.approx(10, rel=0.2)
