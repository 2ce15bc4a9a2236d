"""The class areas that each of the compared classifiers maps."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from rasterio.windows import Window

from ...imagery.scene import Scene
from ...pipeline.run import Run
from .candidates import Candidate

MAX_CLASSIFIED_PIXELS = 1_000_000  # a larger scene is sampled on a regular grid


def choose_sampling_interval(scene: Scene) -> int:
    """Return the spacing, in pixels, of a grid that has at most about MAX_CLASSIFIED_PIXELS in the scene."""
    extent = scene.region or scene.grid.window
    return math.ceil(math.sqrt(extent.width * extent.height / MAX_CLASSIFIED_PIXELS))


def measure_candidate_areas(
    scene: Scene, candidates: Sequence[Candidate], class_count: int, run: Run
) -> list[list[float | None]]:
    """Return the km² of each class for each candidate; None if the scale is unknown or no valid pixel is sampled.

    The proportions of the sampled pixels are applied to the exact valid area.
    """
    task = partial(_classify_tile, scene, candidates, class_count, choose_sampling_interval(scene))
    class_weights, valid_weight = np.zeros((len(candidates), class_count)), 0
    for tile_weights, tile_valid_weight in run.local.map(
        task, scene.plan_tiling(0, 0, run.tile_size).windows
    ):
        class_weights += tile_weights
        valid_weight += tile_valid_weight
    valid_km2, sampled_weight = scene.pixel_areas.to_km2(valid_weight), class_weights[0].sum()
    if valid_km2 is None or not sampled_weight:
        return [[None] * class_count for _ in candidates]
    return (class_weights / sampled_weight * valid_km2).tolist()


def _classify_tile(
    scene: Scene, candidates: Sequence[Candidate], class_count: int, interval: int, window: Window
) -> tuple[np.ndarray, int]:
    """Return the sampled pixels' weights by candidate and class, and the weight of all valid pixels."""
    block, weights = scene.read(window), scene.pixel_areas.compute_weights(window)
    rows, columns = np.ogrid[window.toslices()]
    is_sampled = block.valid & (rows % interval == 0) & (columns % interval == 0)
    class_weights = np.zeros((len(candidates), class_count))
    if is_sampled.any():
        pixels = np.ascontiguousarray(block.values[:, is_sampled], np.float32)
        for index, candidate in enumerate(candidates):
            class_weights[index] = np.bincount(
                candidate.predict_labels(pixels), weights[is_sampled], class_count
            )
    return class_weights, int(weights[block.valid].sum(dtype=np.int64))
