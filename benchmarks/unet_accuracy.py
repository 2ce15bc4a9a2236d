"""Train a U-Net on a public data set, map its test images, and score the maps.

scripts/run python -m terrasift.benchmarks.unet_accuracy sos
scripts/run python -m terrasift.benchmarks.unet_accuracy dubai --architecture U-Net --steps 1000
scripts/run python -m terrasift.benchmarks.unet_accuracy dubai --pixel-classifier
"""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import rasterio
from sklearn.metrics import confusion_matrix
from terrasift.core.base.feedback import SILENT, Feedback
from terrasift.core.desertification.method.ga_pso_bp import NetworkTrainer
from terrasift.core.pipeline.opening import Imagery
from terrasift.core.pipeline.run import Run
from terrasift.core.specifications.unet import ARCHITECTURE, MINUTES, STEPS
from terrasift.core.workflows.apply_unet import apply_unet
from terrasift.core.workflows.train_unet import train_unet

from .labelled_scenes import DATA

# Glob patterns of the training and test images, class codes, and the mask value of unlabelled pixels.
DATASETS = {
    "sos": ("oil-sar-sos/train/*/images/*.jpg", "oil-sar-sos/test/*/images/*.jpg", [0, 255], None),
    "sos-more": (
        "oil-sar-sos/[tm][ro]*/*/images/*[!05].jpg",
        "oil-sar-sos/more/*/images/*[05].jpg",
        [0, 255],
        None,
    ),
    "dubai": (
        "dubai-aerial/images/tile[13468]_*.jpg",
        "dubai-aerial/images/tile[257]_*.jpg",
        [1, 2, 3, 4, 5],
        0,
    ),
}


def get_mask_path(image: Path) -> Path:
    """Return the path of an image's reference mask."""
    return image.parent.parent / "masks" / f"{image.stem}.png"


def read_raster(path: Path) -> np.ndarray:
    """Read all bands of a raster."""
    with rasterio.open(path) as dataset:
        return dataset.read()


def print_scores(images: list[Path], classes: list[int], classify: Callable[[Path], np.ndarray]) -> None:
    """Print the IoU over all labelled pixels. An unmapped pixel counts as a false negative."""
    matrix, reference_counts = np.zeros((len(classes), len(classes)), int), np.zeros(len(classes), int)
    for image in images:
        reference = read_raster(get_mask_path(image)).ravel()
        matrix += confusion_matrix(reference, classify(image).ravel(), labels=classes)
        reference_counts += np.bincount(reference, minlength=256)[classes]
    ious = np.diagonal(matrix) / (reference_counts + np.sum(matrix, axis=0) - np.diagonal(matrix))
    print(
        f"test mean IoU {ious.mean():.4f}; by class {ious.round(3)}; unmapped {np.sum(reference_counts) - np.sum(matrix)}"
    )


def train_pixel_classifier(images: list[Path], classes: list[int]) -> Callable[[Path], np.ndarray]:
    """Train GA-PSO-BP with its defaults on a systematic sample, and return a function that classifies an image."""
    bands, labels = (
        np.hstack([(values := read_raster(path)).reshape(len(values), -1)[:, ::151] for path in paths])
        for paths in (images, map(get_mask_path, images))
    )
    is_labelled = np.isin(labels[0], classes)
    pixels, class_indices = (
        np.ascontiguousarray(bands[:, is_labelled], np.float32),
        np.searchsorted(classes, labels[0, is_labelled]),
    )
    rng = np.random.default_rng(0)
    network = (
        NetworkTrainer()
        .train(pixels, class_indices, len(classes), pixels[:, ::10].copy(), rng=rng, feedback=SILENT)
        .network
    )
    return lambda image: np.take(
        classes, network.predict_labels(read_raster(image).reshape(len(pixels), -1).astype(np.float32))
    )


def main() -> None:
    """Train on the dataset that the arguments name, and print the test scores."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=DATASETS)
    parser.add_argument("--architecture", choices=ARCHITECTURE.values, default=ARCHITECTURE.default)
    parser.add_argument("--steps", type=int, default=STEPS.default)
    parser.add_argument("--minutes", type=float, default=MINUTES.default)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output-directory", type=Path, help="keeps the model, its report and the maps")
    parser.add_argument("--pixel-classifier", action="store_true", help="score GA-PSO-BP instead")
    options = vars(parser.parse_args())
    *patterns, classes, unlabelled = DATASETS[options.pop("name")]
    training, test = (sorted(DATA.glob(pattern)) for pattern in patterns)
    if options.pop("pixel_classifier"):
        print_scores(test, classes, train_pixel_classifier(training, classes))
        return

    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = options.pop("output_directory") or Path(temporary_directory)
        model, report, masks = (
            directory / "model.onnx",
            directory / "report.html",
            list(map(get_mask_path, training)),
        )
        run = Run(Feedback(info=print, warn=print))
        # SOS's additional tiles have one band, and the others repeat that band three times.
        bands = [1] if len({len(read_raster(path)) for path in training}) > 1 else []
        inputs = [Imagery(path, bands) for path in training]
        train_unet(inputs, model, labels=masks, unlabelled=unlabelled, report=report, run=run, **options)

        def classify(image: Path) -> np.ndarray:
            return read_raster(
                apply_unet(image, directory / f"{image.stem}.tif", model, run=Run(SILENT)).path
            )

        print_scores(test, classes, classify)


if __name__ == "__main__":
    main()
