"""Compare an ImageNet encoder with training from scratch on few labels. Downloads timm/resnet18.a1_in1k (47 MB).

scripts/run python -m terrasift.benchmarks.unet_pretrained dubai --chips 12 --steps 400
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
import torch
from terrasift.core.base.feedback import SILENT
from terrasift.core.metrics.segmentation import compute_mean_iou
from terrasift.core.pipeline.encoder_weights import read_encoder_weights
from terrasift.core.unet.method.chips import UNLABELLED, Chip, compute_chip_confusion
from terrasift.core.unet.method.scaling import append_nodata_channel
from terrasift.core.unet.method.settings import DILATED, UnetSettings
from terrasift.core.unet.method.training import train_network

from .unet_accuracy import DATA, DATASETS, get_mask_path, read_raster

CHIP_SIZE, TEST_CHIP_COUNT = 256, 120


def sample_chips(images: list[Path], classes: list[int], count: int, rng: np.random.Generator) -> list[Chip]:
    """Crop `count` chips at random positions, cycling through the images in random order."""
    class_indices = np.full(256, UNLABELLED, np.int8)
    class_indices[classes] = range(len(classes))
    chips = []
    for image in np.resize(rng.permutation(images), count):
        bands, labels = read_raster(image), class_indices[read_raster(get_mask_path(image))[0]]
        slices = tuple(
            slice(start, start + CHIP_SIZE) for start in rng.integers(np.array(labels.shape) - CHIP_SIZE + 1)
        )
        chips.append(Chip(bands[(..., *slices)].astype(np.float32), labels[slices].copy()))
    return chips


def main() -> None:
    """Train with and without the pretrained encoder, and print the test mean IoU of each."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=DATASETS)
    parser.add_argument("--chips", type=int, default=12)
    parser.add_argument("--steps", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    *patterns, classes, _ = DATASETS[options.name]
    rng = np.random.default_rng(options.seed)
    training, test = (
        sample_chips(sorted(DATA.glob(pattern)), classes, count, rng)
        for pattern, count in zip(patterns, (options.chips, TEST_CHIP_COUNT))
    )
    settings = UnetSettings(DILATED, minutes=60, steps=options.steps, seed=options.seed)
    for name, encoder in {
        "scratch": None,
        "pretrained": read_encoder_weights("timm/resnet18.a1_in1k", SILENT),
    }.items():
        trained = train_network(
            training, training[:4], len(classes), settings, feedback=SILENT, encoder_weights=encoder
        )
        matrix = np.zeros((len(classes), len(classes)), int)
        for chip in test:
            with torch.no_grad():
                scores = trained.network(
                    torch.from_numpy(append_nodata_channel(trained.scaling.apply(chip.bands))[None])
                )
            matrix += compute_chip_confusion(chip.labels, scores[0].numpy().argmax(axis=0), len(classes))
        print(f"{name}: test mean IoU {compute_mean_iou(matrix):.3f} after {trained.selected.step} steps")


if __name__ == "__main__":
    main()
