"""The Viterbi decoder agrees with an exhaustive search over all class sequences."""

from itertools import product

import numpy as np
import pytest
from terrasift.core.desertification.method.viterbi import PROBABILITY_FLOOR, ViterbiDecoder


def decode_sequences(emissions, changes, valid):
    decoder = ViterbiDecoder(*emissions.shape[1:])
    for date in zip(np.float32(emissions), np.float32(changes), valid):
        decoder.add_date(*date)
    return decoder.decode_labels()


def sample_emissions(rng, date_count):
    return rng.dirichlet([0.5] * 3, (date_count, 200)).transpose(0, 2, 1).copy()


def test_decoded_sequence_has_maximum_probability():
    rng = np.random.default_rng(0)
    emissions, changes, valid = (
        sample_emissions(rng, 4),
        rng.random((4, 200)) ** 3,
        rng.random((4, 200)) < 0.8,
    )

    def compute_probabilities(labels):
        observed = np.take_along_axis(emissions, labels[:, None], axis=1)[:, 0] + PROBABILITY_FLOOR / 3
        steps = (changes * valid)[1:]
        transitions = steps / 3 + (1 - steps) * (labels[1:] == labels[:-1])
        return np.where(valid, observed, 1).prod(axis=0) * transitions.prod(axis=0)

    sequences = [np.tile(np.array(labels)[:, None], 200) for labels in product(range(3), repeat=4)]
    expected = np.max([compute_probabilities(labels) for labels in sequences], axis=0)
    assert compute_probabilities(decode_sequences(emissions, changes, valid)) == pytest.approx(
        expected, rel=1e-4
    )


def test_certain_change_classifies_50_dates_independently():
    emissions = sample_emissions(np.random.default_rng(1), 50)
    labels = decode_sequences(emissions, np.ones((50, 200)), np.ones((50, 200), bool))
    assert (labels == emissions.argmax(axis=1)).all()
