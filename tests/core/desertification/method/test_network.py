"""The network's kernels agree with a numpy reference implementation."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit, softmax
from terrasift.core.desertification.method.network import Architecture, Network, NetworkLoss

RNG = np.random.default_rng(0)
PIXELS = RNG.normal(0, 1, (6, 700)).astype(np.float32)
TARGETS = np.eye(3, dtype=np.float32).take(RNG.integers(3, size=700), axis=1)
WEIGHTS = RNG.normal(0, 0.5, Architecture(6, 9, 3).weight_count).astype(np.float32)


@pytest.fixture(params=[False, True], ids=["relu", "sigmoid"])
def architecture(request):
    return Architecture(6, 9, 3, sigmoid=request.param)


def compute_reference_outputs(architecture, weights, inputs):
    hidden_layer, output_layer = architecture.split_layers(weights)
    sums = hidden_layer[:, :-1] @ inputs + hidden_layer[:, -1:]
    activations = expit(sums) if architecture.sigmoid else sums.clip(0)
    scores = output_layer[:, :-1] @ activations + output_layer[:, -1:]
    return expit(scores) if architecture.sigmoid else softmax(scores, axis=0)


def compute_reference_loss(weights, architecture):
    outputs = compute_reference_outputs(architecture, weights, PIXELS.astype(float))
    if architecture.sigmoid:
        return np.square(outputs - TARGETS).mean()
    return -(TARGETS * np.log(outputs)).sum(axis=0).mean()


def test_loss_matches_numpy(architecture):
    actual = NetworkLoss(architecture)(WEIGHTS, PIXELS, TARGETS, backward=True)
    assert actual == pytest.approx(compute_reference_loss(WEIGHTS, architecture), rel=1e-5)


def test_gradient_matches_finite_differences(architecture):
    loss = NetworkLoss(architecture)
    loss(WEIGHTS, PIXELS, TARGETS, backward=True)
    expected = approx_fprime(WEIGHTS.astype(float), compute_reference_loss, 1e-7, architecture)
    assert loss.gradient == pytest.approx(expected, abs=1e-4)


def test_prediction_matches_numpy(architecture):
    network = Network(architecture, WEIGHTS, np.full(6, 2, np.float32), np.full(6, 0.5, np.float32))
    outputs = compute_reference_outputs(architecture, WEIGHTS, (PIXELS - 2) * 0.5)
    labels, confidence = network.predict_with_confidence(PIXELS)
    assert (labels == outputs.argmax(axis=0)).all()
    assert confidence == pytest.approx(outputs.max(axis=0) / outputs.sum(axis=0), abs=1e-5)
