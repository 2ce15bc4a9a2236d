import numpy as np
import pytest
from terrasift.core.unet.method.scaling import BandScaling


def test_scaling_is_robust_to_bright_targets():
    sea = np.random.default_rng(0).normal(10, 2, (1, 100_000))
    sea[:, :100] = 1e9
    scaling = BandScaling.fit(sea)
    assert scaling.centre == pytest.approx([10], abs=0.05)
    assert scaling.scale == pytest.approx([2], abs=0.05)


def test_constant_band_has_unit_scale():
    scaling = BandScaling.fit(np.array([np.arange(1000), np.full(1000, 7)]))
    assert scaling.centre[1] == 7
    assert scaling.scale[1] == 1
