import numpy as np
import pytest
from support.unet import PRETRAINED, build_network
from terrasift.core.unet.method.settings import DILATED, HALO, STRIDE, UNDILATED

pytestmark = pytest.mark.optional


def measure_receptive_radius(architecture):
    import torch

    network, radius = build_network(architecture).eval(), 0
    for column in range(160, 160 + STRIDE):
        inputs = torch.zeros(1, 3, 8, 328)
        inputs[..., column] = torch.nan  # propagates to every output that depends on this column
        with torch.no_grad():
            affected_columns = np.flatnonzero(network(inputs)[0, 0, 0].isnan())
        radius = max(radius, np.abs(affected_columns - column).max())
    return radius


def test_dilation_enlarges_receptive_field():
    assert measure_receptive_radius(DILATED) == measure_receptive_radius(UNDILATED) + 4 * STRIDE


def test_halo_covers_receptive_field():
    assert measure_receptive_radius(DILATED) <= HALO


def test_pretrained_halo_covers_receptive_field():
    assert measure_receptive_radius(PRETRAINED) <= build_network(PRETRAINED).halo
