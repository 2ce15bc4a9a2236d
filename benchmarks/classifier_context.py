"""Measure the effect of neighbourhood features (CONTEXT) on the classifier's accuracy.

scripts/run python -m terrasift.benchmarks.classifier_context [aerial] [landcover]
"""

from __future__ import annotations

import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
from rasterio.features import shapes
from sklearn.ensemble import RandomForestClassifier

from ..core.base.feedback import SILENT
from ..core.desertification.method import ga_pso_bp
from ..core.pipeline.opening import Imagery
from ..core.pipeline.run import Run
from ..core.specifications.desertification import CONTEXT
from ..core.vector.features import Features
from ..core.workflows.classify import ClassifyResult, classify_desertification
from .aerial_samples import TEST_TILES, AerialImage, list_aerial_paths
from .classifier import SEEDS, iter_polygon_splits
from .labelled_scenes import load_labelled_scenes
from .markdown import print_header, print_row


def classify_scene(imagery: Imagery | Path | np.ndarray, samples: Features, context: str) -> ClassifyResult:
    """Train and classify on one thread, with the CONTEXT mode `context`."""
    return classify_desertification(
        imagery, None, samples, "class", context=context, run=Run(SILENT, threads=1)
    )


def evaluate_aerial() -> None:
    """Train on each image's samples, and score 50,000 of its other labelled pixels."""
    scores, context_count = [], 0
    for image in map(AerialImage.from_path, list_aerial_paths(TEST_TILES)):
        if len(np.unique(image.squares[:, 0])) < 2:
            continue
        reference, polygon_ids, pixels = (
            image.reference.ravel(),
            image.sample_ids.ravel(),
            image.values.reshape(3, -1).T,
        )
        test = np.random.default_rng(0).choice(np.flatnonzero((reference > 0) & (polygon_ids == 0)), 50_000)
        forest = RandomForestClassifier(200, random_state=0).fit(
            pixels[polygon_ids > 0], reference[polygon_ids > 0]
        )
        imagery = Imagery(image.path, keep_collar=True)
        results = [classify_scene(imagery, image.features, context) for context in CONTEXT.values]
        with patch.multiple(ga_pso_bp, WHITENING_POWER=0, BAND_WEIGHT=1):
            results.append(classify_scene(imagery, image.features, "none"))
        maps = [forest.predict(pixels[test]), *(result.map.read().ravel()[test] for result in results)]
        scores.append([(labels == reference[test]).mean() for labels in maps])
        context_count += results[0].model.context is not None
    title = f"Overall accuracy on {len(scores)} aerial images; context was chosen on {context_count}"
    print_header(title, "random forest", *CONTEXT.values, "none, bands not decorrelated")
    print_row(*np.mean(scores, axis=0).tolist(), digits=3)


def evaluate_land_cover() -> None:
    """Cross-validate each CONTEXT mode on the land-cover scenes."""
    print_header("Overall accuracy (%) on held-out polygons", "", *CONTEXT.values, "context chosen")
    for scene in load_labelled_scenes():
        is_correct, context_selections, width = [], [], scene.labels.shape[1]
        # A hyperspectral scene is passed by path, because the band axis of its array is ambiguous.
        imagery = scene.values if len(scene.values) < 100 else scene.path
        for seed in SEEDS[: 1 if len(scene.values) > 100 else None]:
            for _, labels, train, test in iter_polygon_splits(
                scene.values, scene.labels.ravel(), scene.polygon_ids.ravel(), seed
            ):
                samples = _trace_polygons(
                    np.where(train, scene.polygon_ids.ravel(), 0).reshape(-1, width), scene.labels
                )
                results = [classify_scene(imagery, samples, context) for context in CONTEXT.values]
                is_correct.append([result.map.read().ravel()[test] == labels[test] for result in results])
                context_selections.append(results[0].model.context is not None)
        print_row(
            scene.name,
            *(100 * np.hstack(is_correct).mean(axis=1)).tolist(),
            f"{sum(context_selections)} of {len(context_selections)}",
            digits=1,
        )


def _trace_polygons(polygon_ids: np.ndarray, labels: np.ndarray) -> Features:
    """Convert the non-zero regions of `polygon_ids` to labelled polygons."""
    return Features(
        [
            {"geometry": geometry, "properties": {"class": int(labels[polygon_ids == polygon_id][0])}}
            for geometry, polygon_id in shapes(polygon_ids.astype(np.int32), polygon_ids > 0, connectivity=8)
        ]
    )


if __name__ == "__main__":
    evaluations = {"aerial": evaluate_aerial, "landcover": evaluate_land_cover}
    for name in sys.argv[1:] or evaluations:
        evaluations[name]()
