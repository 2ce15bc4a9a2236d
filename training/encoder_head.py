"""The small network that predicts oil on water from DINOv2's features."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from PIL import Image
from terrasift.core.oil.method.dinov2 import PATCH_SIZE, standardise_image
from terrasift.core.unet.method.export import OnnxGraph, add_layer
from torch import nn
from torch.nn import functional

from .batches import DEVICE
from .datasets import NAFTA, read_mask
from .encoder import FEATURE_COUNT, BatchEncoder
from .optical_examples import UNLABELLED, OpticalExampleGenerator
from .optical_simulation import blend
from .random_fields import FieldSampler

LabelledImage = tuple[np.ndarray, np.ndarray]  # RGB, and the oil fraction of each pixel or NaN
EncodedExample = tuple[torch.Tensor, torch.Tensor]  # features, and the oil fraction of each patch or NaN


def encode_images(images: Iterable[LabelledImage]) -> list[EncodedExample]:
    """Extract the features of each image, and average its labels over the encoder's patches."""
    encoder = BatchEncoder()
    examples = []
    for rgb_image, oil in images:
        features = encoder.extract_features(torch.from_numpy(standardise_image(rgb_image))[None])[0]
        examples.append(
            (features, functional.avg_pool2d(torch.from_numpy(oil.copy())[None], PATCH_SIZE)[0].to(DEVICE))
        )
    return examples


def iter_real_images(seed: int, round_count: int) -> Iterator[LabelledImage]:
    """Yield Nafta's images: unchanged in the first round, and then cropped, reoriented and colour-jittered.

    Images without oil are skipped after the second round.
    """
    sampler = FieldSampler(seed, size=448, trail_count=0)
    for round_index in range(round_count):
        is_augmented = round_index > 0
        for path in NAFTA.list_training_paths():
            image, mask = Image.open(path).convert("RGB"), Image.fromarray(read_mask(path))
            if round_index > 1 and not mask.getbbox():
                continue
            extent = np.array(image.size) * (sampler.sample_uniform(0.45, 0.9) if is_augmented else 1)
            corner = sampler.rng.uniform(0, np.array(image.size) - extent + 1e-9).astype(int)
            patch_counts = np.rint(extent / np.sqrt(extent.prod()) * (22 if is_augmented else 28)).astype(int)
            size, box = (patch_counts * PATCH_SIZE).tolist(), (*corner, *(corner + extent.astype(int)))
            crops = [layer.resize(size, Image.BILINEAR, box) for layer in (image, mask)]
            stack = np.dstack(crops).transpose(2, 0, 1) * np.float32(1 / 255)
            if is_augmented:
                stack = sampler.sample_orientation(stack)
                saturation = np.float32(sampler.sample_log_uniform(0.4, 1.2))
                stack[:3] = blend(stack[:3].mean(axis=0), stack[:3], saturation)
                stack[:3] = np.clip(stack[:3], 0, 1) ** sampler.sample_log_uniform(0.7, 1.4)
            yield stack[:3], stack[3]


def iter_simulated_images(seed: int, count: int, open_only: bool) -> Iterator[LabelledImage]:
    """Yield `count` images with simulated oil, or none."""
    generator = OpticalExampleGenerator(
        seed, open_only, size=22 * PATCH_SIZE, ground_probability=0.25, real_spill_probability=0
    )
    nodata = np.float32(np.nan)
    for _ in range(count):
        rgb_image, labels, valid = generator.sample_example()
        yield (
            np.where(valid, rgb_image.clip(0, 1), nodata),
            np.where(valid & (labels[0] != UNLABELLED), labels[0], nodata),
        )


class EncoderHead(nn.Module):
    """A network from features to the log odds of oil, and then to their principal components.

    The components are the embedding by which samples are compared.
    """

    def __init__(self, width: int = 48, component_count: int = 32) -> None:
        super().__init__()
        self.output_count = 1 + component_count
        self.oil = nn.Sequential(
            nn.Conv2d(FEATURE_COUNT, width, 1), nn.ReLU(), nn.Conv2d(width, 1, 3, padding=1)
        )
        self.embedding = nn.Conv2d(FEATURE_COUNT, component_count, 1)

    def add_to_graph(self, graph: OnnxGraph) -> None:
        """Add the network's layers to an ONNX graph."""
        graph.add_node(
            "Concat", *(add_layer(graph, branch, "inputs") for branch in (self.oil, self.embedding)), axis=1
        )


def fit_head(real: list[EncodedExample], simulated: list[EncodedExample], step_count: int) -> EncoderHead:
    """Fit the embedding by PCA and the oil branch by AdamW, with 65 % real examples if there are any."""
    head, rng = EncoderHead().to(DEVICE), np.random.default_rng(0)
    tokens = torch.hstack([features.flatten(1)[:, ::23] for features, _ in [*real, *simulated]]).float()
    mean, std = tokens.mean(dim=1), tokens.std(dim=1) + 0.05
    components = torch.linalg.eigh(torch.cov(tokens))[1].flip(1)[:, : head.embedding.out_channels].T
    head.embedding.load_state_dict({"weight": components[..., None, None], "bias": -components @ mean})
    input_layer = head.oil[0]
    optimiser = torch.optim.AdamW(head.oil.parameters(), weight_decay=1.5)
    for step in range(step_count):
        optimiser.param_groups[0]["lr"] = 1.5e-3 * min((step + 1) / 30, 1 - step / step_count)
        optimiser.zero_grad()
        for _ in range(8):
            examples = real if real and rng.random() < 0.65 else simulated
            features, oil = examples[rng.integers(len(examples))]
            # Standardisation and dropout are applied to the weights, which are smaller than the features.
            weight = input_layer.weight.flatten(1) * functional.dropout(1 / std, 0.5)
            hidden = (weight.bfloat16() @ features.flatten(1)).float() + (input_layer.bias - weight @ mean)[
                :, None
            ]
            logits = head.oil[1:](hidden.reshape(-1, *oil.shape))[0]
            targets = oil.nan_to_num()
            loss_weights = oil.isfinite() * (1 + 1.5 * targets)
            functional.binary_cross_entropy_with_logits(logits, targets, loss_weights).backward()
        optimiser.step()
    with torch.no_grad():
        input_layer.weight /= std[:, None, None]
        input_layer.bias -= input_layer.weight.flatten(1) @ mean
    return head.cpu().eval()
