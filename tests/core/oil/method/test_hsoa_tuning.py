import numpy as np
import pytest
from support.oil import make_uniform_noise
from support.pcnn import fire_reference_pcnn
from terrasift.core.oil.method.hsoa_tuning import CrossEntropyFitness


def test_fitness_equals_normalised_symmetric_cross_entropy():
    valid = make_uniform_noise(1, 30, 30) > 0.1
    stimulus = make_uniform_noise(0, 3, 30, 30) * valid

    def compute_divergence(fired):
        classes = [
            plane[valid & (fired_plane == state)] + 0.5
            for plane, fired_plane in zip(stimulus, fired)
            for state in (0, 1)
        ]
        return sum(
            (p * np.log(p / p.mean()) + p.mean() * np.log(p.mean() / p)).sum() for p in classes if p.size
        )

    expected = compute_divergence(fire_reference_pcnn(stimulus, 0.8, 2)) / compute_divergence(
        np.zeros(stimulus.shape)
    )
    assert CrossEntropyFitness([stimulus])(np.array([0.8, 2])) == pytest.approx(expected, rel=1e-4)
