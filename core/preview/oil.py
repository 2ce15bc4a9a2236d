"""The preview of oil: a segmentation that is corrected whenever the samples change."""

from __future__ import annotations

import numpy as np

from ..legend import build_oil_legend
from ..oil.fitting import OilSettings, fit_oil
from ..oil.patches import compute_polygon_area, find_look_alikes, rasterise_patch, trace_outlines
from ..oil.predictor import OilPredictor
from ..pipeline.opening import ImageryLike, open_scene
from ..pipeline.run import Run
from ..raster.grid import Grid
from ..vector.features import Features
from .results import PatchToReview, Point
from .views import PreviewFit

MAX_PATCH_COUNT = 300  # of oil, and again of look-alikes


class OilFitter:
    """Fits the predictor of `segment_oil`. The neural networks run only once, in the constructor."""

    def __init__(self, imagery: ImageryLike, settings: OilSettings, run: Run) -> None:
        self._uncorrected = fit_oil(open_scene(imagery, run, with_areas=False), settings, run)
        self._latest = self._uncorrected

    def fit(self, samples: Features, field: str, run: Run) -> PreviewFit:
        """Return the final fit, corrected by the samples. `field` is 1 for oil and 0 otherwise."""
        self._latest = self._uncorrected.with_samples(samples if samples.items else None, field, run)
        return PreviewFit(self._latest.scene, self._latest, build_oil_legend(), _compute_uncertainty)

    def list_patches(self, run: Run) -> list[PatchToReview]:
        """List the latest fit's patches that no sample covers: oil, then look-alikes, each largest first."""
        predictor = self._latest
        oil_polygons = [
            list(map(predictor.oil_scene.cells.to_pixels, rings))
            for rings in trace_outlines(predictor.segment_cells(run))
        ]
        look_alike_polygons = [patch.pixel_rings for patch in find_look_alikes(predictor, 0, run)]
        return [
            PatchToReview([_to_map_points(ring, predictor.scene.grid) for ring in rings], is_look_alike)
            for is_look_alike, polygons in ((False, oil_polygons), (True, look_alike_polygons))
            for rings in sorted(polygons, key=compute_polygon_area, reverse=True)[:MAX_PATCH_COUNT]
            if not _is_labelled(predictor, rings)
        ]


def _to_map_points(pixel_ring: np.ndarray, grid: Grid) -> list[Point]:
    x, y = grid.to_map(*pixel_ring.T)
    return list(zip(x.tolist(), y.tolist()))


def _is_labelled(predictor: OilPredictor, rings: list[np.ndarray]) -> bool:
    """Return whether samples cover more than half of a patch."""
    if predictor.labelled_cells is None:
        return False
    slices, is_inside = rasterise_patch(predictor, rings)
    labelled = predictor.labelled_cells.crop(slices)
    return bool(is_inside[labelled.rows, labelled.columns].sum() > is_inside.sum() / 2)


def _compute_uncertainty(confidence: np.ndarray) -> np.ndarray:
    """Recover the stimulus from confidence = (stimulus + fired) / 2, and return its distance from 0 or 1."""
    stimulus = 2 * confidence - (confidence > 0.5)
    return np.minimum(stimulus, 1 - stimulus)
