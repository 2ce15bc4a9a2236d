"""The accuracy of oil mapping, with its default settings, on images that the networks were not trained on.

    scripts/run python -m terrasift.benchmarks.oil_accuracy cantarell sos thin float seeps wide dartis csiro scenes
    scripts/run python -m terrasift.benchmarks.oil_accuracy stains daqing ground discs picked unpicked antwerp

IoU is the mean over images with oil. A chip is flagged if more than 0.2 % of it is mapped as oil.
"""

from __future__ import annotations

import argparse
import csv
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import rasterio
from scipy import ndimage

from ..core.base.feedback import SILENT
from ..core.oil.fitting import OilSettings, fit_oil
from ..core.oil.method.networks import WEIGHTS_DIRECTORY
from ..core.oil.predictor import OilPredictor
from ..core.pipeline.mapping import CLASSES, predict_window
from ..core.pipeline.opening import open_scene
from ..core.pipeline.run import Run
from ..training.datasets import DATA_DIRECTORY, is_held_out
from .oil_user import SimulatedUser

SILENT_RUN = Run(SILENT, threads=1)
DATASET_PATTERNS = {
    "cantarell": "oil-sar-cantarell/images/*",
    "sos": "oil-sar-sos/test/*/images/*",
    "thin": "oil-sar-thin/images/*",
    "float": "oil-sar-float/images/*",
    "seeps": "oil-sar-seeps/images/*",
    "wide": "oil-sar-hard/images/wide-*",
    "dartis": "oil-sar-hard/images/[no]*",
    "csiro": "oil-sar-csiro/**/*_cls_*",
    "picked": "oil-rgb-nafta/images/*",
    "unpicked": "oil-rgb-nafta/more/images/*",
    "antwerp": "oil-port-antwerp/images/*",
    "stains": "oil-land-drone/scene?.jpg",
    "daqing": "clean-ground-daqing/*",
    "ground": "clean-ground-drone/*",
}
_PARTLY_TRAINED_ON = "cantarell", "csiro", "unpicked", "ground"
DISC_COLOURS = {
    "black": (12, 12, 12),
    "grey": (70, 70, 70),
    "brown": (75, 50, 30),
    "blue-black": (25, 30, 50),
}
Measurement = tuple[str, float]  # the name of a metric, and its value for one image


@dataclass(frozen=True)
class LabelledImage:
    """An image's (bands, rows, columns) values, and its mask of oil, which is empty if it has no mask file."""

    path: Path
    values: np.ndarray
    oil: np.ndarray


def load_images(dataset: str) -> list[LabelledImage]:
    """Load the held-out images of a key of `DATASET_PATTERNS`."""
    images = []
    for path in sorted(DATA_DIRECTORY.glob(DATASET_PATTERNS[dataset])):
        if path.suffix != ".xml" and (dataset not in _PARTLY_TRAINED_ON or is_held_out(path)):
            values, mask_path = _read_bands(path), path.parent.parent / "masks" / f"{path.stem}.png"
            oil = _read_bands(mask_path)[0] > 0 if mask_path.exists() else np.zeros(values.shape[1:], bool)
            images.append(
                LabelledImage(path, np.ma.masked_equal(values, 0) if dataset == "seeps" else values, oil)
            )
    return images


def _read_bands(path: Path) -> np.ndarray:
    with rasterio.open(path) as dataset:
        return dataset.read()[:3]


def fit_predictor(values: np.ndarray | Path, settings: OilSettings | None) -> OilPredictor:
    """Fit the predictor of an array or a file, on one thread."""
    with SILENT_RUN.started() as run:
        return fit_oil(open_scene(values, run), settings, run)


def predict_mask(predictor: OilPredictor) -> np.ndarray:
    """Return the mask of oil in the predictor's entire scene."""
    arrays, valid = predict_window(predictor.scene, predictor, predictor.scene.grid.window)
    return (arrays[CLASSES] == 1) & valid


def compute_iou(oil: np.ndarray, truth: np.ndarray) -> float:
    """Compute the intersection over union of two masks."""
    return (oil & truth).sum() / max((oil | truth).sum(), 1)


def read_boxes(path: Path) -> list[tuple[slice, slice]]:
    """Read the rows and columns of the boxes around oil in an image, from its dataset's `boxes.csv`."""
    table_path = DATA_DIRECTORY / path.relative_to(DATA_DIRECTORY).parts[0] / "boxes.csv"
    if not table_path.exists():
        return []
    with table_path.open() as file:
        rows = [row for row in csv.DictReader(file) if row["name"] == path.stem]
    return [(slice(int(row["y0"]), int(row["y1"])), slice(int(row["x0"]), int(row["x1"]))) for row in rows]


def measure_image(dataset: str, image: LabelledImage, settings: OilSettings) -> Iterator[Measurement]:
    """Yield the metrics that suit the labels of an image."""
    predictor = fit_predictor(image.values, settings)
    oil = predict_mask(predictor)
    if dataset == "csiro":
        yield f"flagged of {image.path.parent.name}", oil.mean() > 0.002
    elif dataset in ("stains", "dartis"):
        for box in read_boxes(image.path):
            yield f"{image.path.stem} box", oil[box].mean()
            oil[box] = False
        yield f"{image.path.stem} outside", oil.mean()
    elif not image.oil.any():
        yield "fraction of clean images", oil.mean()
    else:
        yield "IoU", compute_iou(oil, image.oil)
        for seed in range(3 if dataset in ("picked", "antwerp") else 0):
            user, rng = SimulatedUser(image.oil), np.random.default_rng(seed)
            for is_oil in (True, False):
                user.add_random_samples(rng, 5, is_oil, as_points=dataset == "antwerp")
            corrected = predict_mask(predictor.with_samples(user.samples, run=SILENT_RUN))
            yield "IoU with 5 + 5 samples", compute_iou(corrected, image.oil)


def measure_dataset(dataset: str, settings: OilSettings) -> Iterator[Measurement]:
    """Yield the metrics of each held-out image of a dataset."""
    for image in load_images(dataset):
        yield from measure_image(dataset, image, settings)


def measure_scenes(settings: OilSettings) -> Iterator[Measurement]:
    """Yield the oil in whole scenes with no known spill, and the recall of a simulated trail 4 dB dark."""
    for name, (row, column) in {"hatteras_low_wind": (500, 900), "india_mostly_land": (660, 1130)}.items():
        path = DATA_DIRECTORY / "oil-sar-scenes" / f"{name}_vv.tif"
        with SILENT_RUN.started() as run:
            scene = open_scene(path, run)
            pixel_km2 = scene.pixel_areas.pixel_metres**2 / 1e6
            yield f"{name} km²", predict_mask(fit_oil(scene, settings, run)).sum() * pixel_km2
            rows, columns = np.indices((scene.grid.height, scene.grid.width))
            trail = np.abs(rows - row - 0.5 * (columns - column) - 5 * np.sin(columns / 20)) < 2
            trail &= np.abs(columns - column) < 60
            trail_path = run.staging.make_scratch_path("trail.tif")
            with rasterio.open(
                trail_path, "w", "GTiff", count=1, dtype="uint16", nodata=0, **scene.grid.to_profile()
            ) as file:
                file.write(
                    np.rint(_read_bands(path) * (1 - 0.37 * ndimage.gaussian_filter(trail * 1.0, 0.6)))
                )
            yield (
                f"{name} trail",
                predict_mask(fit_oil(open_scene(trail_path, run), settings, run))[trail].mean(),
            )


def simulate_disc(
    colour: tuple[int, int, int], noise: float, radius: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return an 8-bit image of a disc on sand with Gaussian noise of this standard deviation, and the disc's mask."""
    rng = np.random.default_rng(seed)
    disc = np.hypot(*(np.indices((300, 400)) - rng.uniform(100, 200, (2, 1, 1)))) < radius
    values = np.where(disc, np.reshape(colour, (3, 1, 1)), np.reshape((205, 180, 140), (3, 1, 1)))
    return (values + rng.normal(0, noise, values.shape)).clip(0, 255).astype(np.uint8), disc


def measure_discs(settings: OilSettings) -> Iterator[Measurement]:
    """Yield whether the mapped area of each simulated disc is within 15 % of its true area."""
    for seed, (name, noise, radius) in enumerate(product(DISC_COLOURS, (0, 4, 10, 20), (8, 25, 70))):
        values, disc = simulate_disc(DISC_COLOURS[name], noise, radius, seed)
        oil = predict_mask(fit_predictor(values, settings))
        yield name, abs(oil.sum() / disc.sum() - 1) < 0.15 and oil[disc].mean() > 0.8


def main() -> None:
    """Print the mean of each metric, and its number of values, for the datasets on the command line."""
    benchmarks = {name: partial(measure_dataset, name) for name in DATASET_PATTERNS}
    benchmarks.update(scenes=measure_scenes, discs=measure_discs)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+", choices=benchmarks)
    parser.add_argument(
        "--weights", type=Path, default=WEIGHTS_DIRECTORY, help="an output directory of `training`"
    )
    options = parser.parse_args()
    settings = OilSettings(weights_directory=options.weights).with_loaded_encoder(SILENT)
    for dataset in options.datasets:
        metrics = defaultdict(list)
        for name, value in benchmarks[dataset](settings):
            metrics[name].append(float(value))
        summaries = (f"{name} {np.mean(values):.4f} ({len(values)})" for name, values in metrics.items())
        print(f"{dataset}: {'; '.join(summaries)}", flush=True)


if __name__ == "__main__":
    main()
