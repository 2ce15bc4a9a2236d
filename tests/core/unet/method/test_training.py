import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import log_loss

pytestmark = pytest.mark.optional


def test_loss_is_cross_entropy_plus_dice_over_labelled_pixels():
    import torch
    from terrasift.core.unet.method.training import compute_segmentation_loss

    rng = np.random.default_rng(0)
    logits, labels = rng.normal(size=(2, 3, 5, 6)), rng.integers(-1, 3, (2, 5, 6))
    probabilities = softmax(logits, axis=1).transpose(0, 2, 3, 1)[labels >= 0]
    one_hot = np.eye(3)[labels[labels >= 0]]
    dice = (2 * (probabilities * one_hot).sum(axis=0) + 1) / (
        probabilities.sum(axis=0) + one_hot.sum(axis=0) + 1
    )
    loss = compute_segmentation_loss(torch.from_numpy(logits), torch.from_numpy(labels))
    assert loss.item() == pytest.approx(log_loss(one_hot, probabilities) + 1 - dice.mean(), abs=1e-5)
