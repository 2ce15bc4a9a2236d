"""The small network that predicts stains on the ground, and water, from DINOv2's features."""

from __future__ import annotations

import math

import torch
from terrasift.core.unet.method.export import OnnxGraph, add_layer
from torch import nn
from torch.nn import functional

from .batches import DEVICE, RandomBatches
from .encoder import FEATURE_COUNT, BatchEncoder

_TOKENS_PER_IMAGE, _TOKENS_PER_STEP = 96, 1024
_EPOCH_COUNT = 8


class GroundHead(nn.ModuleList):
    """The mean of a logistic regression and a two-layer perceptron, each applied to every patch.

    The outputs are the log odds of a stain and of water. The perceptron separates stains from shadows, and
    the regression limits the effect of whatever it has learnt that is specific to the simulation.
    """

    output_count = 2

    def __init__(self, width: int = 128) -> None:
        regression = nn.Sequential(nn.Conv2d(FEATURE_COUNT, self.output_count, 1))
        perceptron = nn.Sequential(
            nn.Conv2d(FEATURE_COUNT, width, 1), nn.ReLU(), nn.Conv2d(width, self.output_count, 1)
        )
        super().__init__([regression, perceptron])

    def add_to_graph(self, graph: OnnxGraph) -> None:
        """Add the network's layers to an ONNX graph."""
        graph.add_node("Mean", *(add_layer(graph, branch, "inputs") for branch in self))


def encode_patches(batches: RandomBatches) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the features and the two labels of a weighted sample of each image's patches, one to a row."""
    encoder, all_features, all_labels = BatchEncoder(), [], []
    for images, labels, sampling_weights in batches.iter_on_device():
        indices = torch.multinomial(sampling_weights.flatten(1), _TOKENS_PER_IMAGE)[..., None]
        for planes, rows in ((encoder.extract_features(images), all_features), (labels, all_labels)):
            rows.append(planes.flatten(2).mT.take_along_dim(indices, dim=1).flatten(0, 1))
    return torch.cat(all_features), torch.cat(all_labels)


def fit_ground_head(features: torch.Tensor, labels: torch.Tensor) -> GroundHead:
    """Fit both branches, each with its own loss, to a result of `encode_patches`. NaN labels are ignored."""
    head, step_count = GroundHead().to(DEVICE), math.ceil(_EPOCH_COUNT * len(features) / _TOKENS_PER_STEP)
    std, mean = torch.std_mean(features[::16].float(), dim=0)
    std += 0.05
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.5)
    for step in range(step_count):
        optimiser.param_groups[0]["lr"] = 2e-3 * min((step + 1) / 50, 1 - step / step_count)
        indices = torch.randint(len(features), (_TOKENS_PER_STEP,), device=DEVICE)
        inputs = functional.dropout((features[indices] - mean) / std, 0.2)[None, None].permute(0, 3, 1, 2)
        targets = labels[indices][None, None].permute(0, 3, 1, 2)
        optimiser.zero_grad()
        for branch in head:
            functional.binary_cross_entropy_with_logits(
                branch(inputs), targets.nan_to_num(), targets.isfinite().float()
            ).backward()
        optimiser.step()
    with torch.no_grad():
        for input_layer, *_ in head:
            input_layer.weight /= std[:, None, None]
            input_layer.bias -= input_layer.weight.flatten(1) @ mean
    return head.cpu().eval()
