"""Measure the classifier's accuracy on held-out polygons, and compare it with a random forest.

scripts/run python -m terrasift.benchmarks.classifier
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from ..core.base.feedback import SILENT
from ..core.desertification.method.ga_pso_bp import NetworkTrainer
from ..core.specifications.desertification import TRAINING_METHOD
from .labelled_scenes import load_labelled_scenes, load_statlog
from .markdown import print_header, print_row

SEEDS = (10, 11, 12)


class DataSplit(NamedTuple):
    """All (band_count, pixel_count) pixels, their labels, and the masks of the training and test pixels."""

    pixels: np.ndarray
    labels: np.ndarray
    train: np.ndarray
    test: np.ndarray


Learner = Callable[[DataSplit], np.ndarray]  # trains on a split, and predicts its test pixels


def iter_polygon_splits(
    pixels: np.ndarray, labels: np.ndarray, polygon_ids: np.ndarray, seed: int
) -> Iterator[DataSplit]:
    """Yield three cross-validation folds, grouped by polygon and stratified by class."""
    rng = np.random.default_rng(seed)
    shuffled_ids = np.concatenate(
        [rng.permutation(np.unique(polygon_ids[labels == code])) for code in np.unique(labels[labels > 0])]
    )
    for fold in range(3):
        test = np.isin(polygon_ids, shuffled_ids[fold::3])
        yield DataSplit(pixels, labels, (labels > 0) & ~test, test)


def load_datasets(seeds: tuple[int, ...]) -> dict[str, list[DataSplit]]:
    """Return the splits of each dataset. A hyperspectral scene uses only the first of `seeds`."""
    datasets = {
        scene.name: [
            split
            for seed in (seeds if len(scene.values) < 100 else seeds[:1])
            for split in iter_polygon_splits(
                scene.values.reshape(len(scene.values), -1),
                scene.labels.ravel(),
                scene.polygon_ids.ravel(),
                seed,
            )
        ]
        for scene in load_labelled_scenes()
    }
    values, labels = load_statlog()
    is_training = np.arange(len(labels)) < 4435  # the dataset's published split
    return {
        **datasets,
        "Statlog, 4": [DataSplit(values[16:20], labels, is_training, ~is_training)],
        "Statlog, 36": [DataSplit(values, labels, is_training, ~is_training)],
    }


def predict_with_forest(split: DataSplit) -> np.ndarray:
    """Train a random forest of 500 trees, and predict the test pixels."""
    pixels, labels, train, test = split
    return (
        RandomForestClassifier(500, n_jobs=2, random_state=0)
        .fit(pixels.T[train], labels[train])
        .predict(pixels.T[test])
    )


def make_network_learner(trainer: NetworkTrainer) -> Learner:
    """Return a learner that trains its network with `trainer`."""

    def fit_and_predict(split: DataSplit) -> np.ndarray:
        pixels, labels, train, test = split
        rng, (codes, class_indices) = np.random.default_rng(0), np.unique(labels[train], return_inverse=True)
        scene = rng.permutation(pixels, axis=1)
        trained = trainer.train(
            pixels.compress(train, axis=1), class_indices, len(codes), scene, rng=rng, feedback=SILENT
        )
        return codes[trained.network.predict_labels(pixels[:, test])]

    return fit_and_predict


def compare_learners(title: str, learners: dict[str, Learner], datasets: dict[str, list[DataSplit]]) -> None:
    """Print each learner's overall accuracy on each dataset, and its CPU time per fit."""
    print_header(title, "", *datasets, "mean", "CPU s a fit")
    for name, fit_and_predict in learners.items():
        start_time = time.process_time()
        scores = [
            100
            * float(
                np.concatenate(
                    [fit_and_predict(split) == split.labels[split.test] for split in splits]
                ).mean()
            )
            for splits in datasets.values()
        ]
        print_row(
            name,
            *scores,
            float(np.mean(scores)),
            (time.process_time() - start_time) / sum(map(len, datasets.values())),
            digits=1,
        )


def main() -> None:
    """Compare the training methods with tuned and with published settings."""
    tuned = {method: make_network_learner(NetworkTrainer(method)) for method in TRAINING_METHOD.values}
    compare_learners(
        "Overall accuracy (%), tuned", {**tuned, "random forest": predict_with_forest}, load_datasets(SEEDS)
    )
    small_datasets = {
        name: splits
        for name, splits in load_datasets(SEEDS[:1]).items()
        if name in ("Para", "Chiapas", "Statlog, 4")
    }
    compare_learners(
        "As published",
        {
            method: make_network_learner(NetworkTrainer(method, published=True))
            for method in TRAINING_METHOD.values
        },
        small_datasets,
    )


if __name__ == "__main__":
    main()
