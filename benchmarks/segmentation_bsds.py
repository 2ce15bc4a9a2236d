"""Score the clustering methods on 20 BSDS500 images, against every human segmentation of each.

scripts/run python -m terrasift.benchmarks.segmentation_bsds
"""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from dataclasses import astuple, fields
from functools import partial
from pathlib import Path

import numpy as np
import rasterio
from sklearn.cluster import KMeans

from ..core.base.feedback import SILENT
from ..core.pipeline.run import Run
from ..core.workflows.compare_segmentation import SegmentationScores, compare_segmentation
from ..core.workflows.fuzzy_cluster import fuzzy_cluster
from ..core.workflows.genetic_cluster import genetic_cluster
from ..core.workflows.multi_threshold import multi_threshold
from .labelled_scenes import DATA

RUN = Run(SILENT, threads=1)
CLUSTER_COUNT = 4


def cluster_with_k_means(image_path: Path, output: Path, run: Run) -> None:
    """Write scikit-learn's k-means labels. `run` is unused, and matches the workflows' signature."""
    with rasterio.open(image_path) as dataset:
        band_count, height, width = (values := dataset.read()).shape
    labels = KMeans(CLUSTER_COUNT, n_init=3, random_state=0).fit_predict(
        values.reshape(band_count, -1).T.astype(float)
    )
    with rasterio.open(output, "w", "GTiff", width=width, height=height, count=1, dtype="uint8") as dataset:
        dataset.write(labels.reshape(1, height, width).astype(np.uint8))


METHODS: dict[str, Callable[..., object]] = {
    "fuzzycluster, defaults": fuzzy_cluster,
    "fuzzycluster, PFC, 4": partial(fuzzy_cluster, clusters=CLUSTER_COUNT),
    "fuzzycluster, FCM, 4": partial(fuzzy_cluster, clusters=CLUSTER_COUNT, method="FCM"),
    "fuzzycluster, PFC, 4, smoothing 4": partial(fuzzy_cluster, clusters=CLUSTER_COUNT, smoothing=4),
    "geneticcluster, defaults": genetic_cluster,
    "multithreshold, 3": partial(multi_threshold, thresholds=CLUSTER_COUNT - 1),
    "scikit-learn k-means, 4": cluster_with_k_means,
}


def score_method(method: Callable[..., object], image_path: Path) -> np.ndarray:
    """Return the mean of each `SegmentationScores` field over the image's reference segmentations."""
    with tempfile.TemporaryDirectory() as directory:
        method(image_path, output := Path(directory, "map.tif"), run=RUN)
        references = sorted(DATA.glob(f"bsds500/segmentations/{image_path.stem}_*.png"))
        scores = [
            compare_segmentation(
                output, reference, None if index else image_path, match_by_overlap=True, run=RUN
            )
            for index, reference in enumerate(references)
        ]
    return np.nanmean(np.array([astuple(score) for score in scores], float), axis=0)


if __name__ == "__main__":
    print(f"{'':36}" + "".join(f"{field.name.upper():>8}" for field in fields(SegmentationScores)))
    for name, clusterer in METHODS.items():
        means = np.nanmean(
            [score_method(clusterer, path) for path in sorted(DATA.glob("bsds500/images/*.jpg"))], axis=0
        )
        print(f"{name:36}" + "".join(f"{mean:8.3f}" for mean in means), flush=True)
