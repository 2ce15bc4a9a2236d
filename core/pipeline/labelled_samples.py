"""Extracting the pixels under labelled points, lines and polygons."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial
from itertools import product

import numpy as np
from rasterio.windows import Window

from ..base.errors import TerraSiftError
from ..base.feedback import Feedback
from ..i18n import tr
from ..imagery.scene import Scene
from ..legend import Legend, is_typo_of, make_label_key, make_mistyped_class_error
from ..raster.grid import Grid
from ..raster.shapes import POINT, POLYGON, Shape, ShapeIndex
from ..raster.tiling import intersect_windows
from ..vector.features import Features
from .run import Run

MAX_SAMPLE_PIXELS = 400_000  # in total; large sites are subsampled to fit
MAX_LABELLED_VALUES = 20_000_000  # pixels × bands
UNLABELLED, CONFLICT = -1, -2
# The coefficients of the R2 low-discrepancy sequence, which subsamples a site evenly in two dimensions.
_R2_ROW, _R2_COLUMN = 0.7548776662466927, 0.5698402909980532


@dataclass(frozen=True)
class LabelledShapes:
    """Labelled shapes on a grid. Each shape is one site, and `codes` contains each site's class code."""

    shapes: ShapeIndex
    codes: np.ndarray

    @classmethod
    def from_features(
        cls, features: Features, values: Sequence[object], legend: Legend, grid: Grid
    ) -> LabelledShapes:
        """Label each feature with the class that its entry in `values` names. None omits the feature."""
        codes_by_label = legend.get_codes_by_label()
        _reject_typos(values)
        shapes = [
            shape
            for shape in ShapeIndex.from_features(features, grid).shapes
            if values[shape.feature_index] is not None
        ]
        codes = [codes_by_label[make_label_key(values[shape.feature_index])] for shape in shapes]
        return cls(ShapeIndex([_ensure_nonempty(shape) for shape in shapes]), np.array(codes, np.int32))

    def warn_about_unused(self, values: Sequence[object], feedback: Feedback) -> None:
        """Log how many features have no class or are outside the grid. `values` is as for `from_features`."""
        unlabelled_count = sum(value is None for value in values)
        if unlabelled_count:
            feedback.warn(
                tr("Features excluded because they have no class: {count}.", count=unlabelled_count)
            )
        used_count = len({shape.feature_index for shape in self.shapes.shapes})
        if outside_count := len(values) - unlabelled_count - used_count:
            feedback.warn(
                tr("Features excluded because they are outside the raster: {count}.", count=outside_count)
            )

    def rasterise_sites(self, window: Window) -> np.ndarray:
        """Return the index of the first site that covers each pixel.

        It is UNLABELLED if no site does, and CONFLICT if sites of different classes do.
        """
        sites = np.full((window.height, window.width), UNLABELLED, np.int32)
        for site, slices, mask in self.shapes.iter_masks(window):
            previous = sites[slices][mask]
            has_site = previous >= 0
            has_other_class = has_site & (self.codes[previous.clip(0)] != self.codes[site])
            is_conflict = (previous == CONFLICT) | has_other_class
            sites[slices][mask] = np.where(is_conflict, CONFLICT, np.where(has_site, previous, site))
        return sites


@dataclass(frozen=True)
class LabelledPixels:
    """Labelled pixels: their `values` (bands, pixels), and each one's class code, site index, row and column."""

    values: np.ndarray
    codes: np.ndarray
    sites: np.ndarray
    rows: np.ndarray
    columns: np.ndarray

    def __len__(self) -> int:
        return len(self.codes)

    @classmethod
    def concatenate(cls, batches: Sequence[LabelledPixels]) -> LabelledPixels:
        """Return the pixels of all batches, in order."""
        names = [field.name for field in fields(cls)]
        return cls(*(np.concatenate([getattr(batch, name) for batch in batches], axis=-1) for name in names))

    def select(self, selection: np.ndarray) -> LabelledPixels:
        """Return the pixels that a boolean mask or an array of indices selects."""
        return LabelledPixels(
            *(np.ascontiguousarray(getattr(self, field.name)[..., selection]) for field in fields(self))
        )


def sample_labels(
    scene: Scene, labels: LabelledShapes, run: Run, max_pixel_count: int = MAX_SAMPLE_PIXELS
) -> LabelledPixels:
    """Return the valid pixels under the labels in row-major order, except those with conflicting classes.

    Large sites are subsampled, so that there are at most about `max_pixel_count` pixels.
    """
    site_sizes = np.array([_estimate_pixel_count(shape, scene.grid) for shape in labels.shapes.shapes])
    budget = min(max_pixel_count, MAX_LABELLED_VALUES // len(scene.band_names))
    sampling_rates = np.minimum(1, _choose_site_limit(site_sizes, budget) / site_sizes.clip(1))
    region = intersect_windows(labels.shapes.window, scene.grid.window) if labels.shapes.shapes else None
    windows = [
        window
        for window in scene.plan_tiling().clip_to_region(region).windows
        if len(labels.shapes.find_intersecting(window))
    ]
    task = partial(_extract_pixels, scene, labels, sampling_rates)
    results = list(run.select_executor(scene.reader).map(task, windows))
    if conflict_count := sum(count for _, count in results):
        run.feedback.warn_about_area(
            tr(
                "Pixels excluded because they lie in samples of different classes: {count}.",
                count=conflict_count,
            ),
            conflict_count / (scene.grid.width * scene.grid.height),
        )
    batches = [batch for batch, _ in results]
    if not any(map(len, batches)):
        raise make_no_samples_error(scene.name)
    pixels = LabelledPixels.concatenate(batches)
    return pixels.select(np.lexsort((pixels.columns, pixels.rows)))


def make_no_samples_error(name: str) -> TerraSiftError:
    """Return the error for labels that cover no valid pixel of the raster called `name`."""
    return TerraSiftError(
        tr("No labelled sample lies on a valid pixel of {name}; check the CRS of both layers.", name=name)
    )


def _reject_typos(values: Sequence[object]) -> None:
    """Raise an error if a label that occurs once looks like a typo of one that occurs over twice."""
    counts = Counter(make_label_key(value) for value in values if value is not None)
    unique_labels = [label for label, count in counts.items() if count == 1]
    common_labels = [label for label, count in counts.items() if count > 2]
    for label, common_label in product(unique_labels, common_labels):
        if is_typo_of(label, common_label):
            raise make_mistyped_class_error(label, common_label)


def _extract_pixels(
    scene: Scene, labels: LabelledShapes, sampling_rates: np.ndarray, window: Window
) -> tuple[LabelledPixels, int]:
    """Return a window's labelled pixels, subsampled at each site's rate, and its number of conflicts."""
    block, site_map = scene.read(window), labels.rasterise_sites(window)
    rows, columns = np.nonzero((site_map >= 0) & block.valid)
    sites = site_map[rows, columns]
    grid_rows, grid_columns = rows + window.row_off, columns + window.col_off
    is_sampled = (grid_rows * _R2_ROW + grid_columns * _R2_COLUMN) % 1 < sampling_rates[sites]
    pixels = LabelledPixels(
        values=block.values[:, rows[is_sampled], columns[is_sampled]],
        codes=labels.codes[sites[is_sampled]],
        sites=sites[is_sampled],
        rows=grid_rows[is_sampled],
        columns=grid_columns[is_sampled],
    )
    return pixels, int((site_map == CONFLICT).sum())


def _estimate_pixel_count(shape: Shape, grid: Grid) -> float:
    """Estimate how many of the grid's pixels a shape covers."""
    box = intersect_windows(shape.window, grid.window)
    if box is None:
        return 0
    if shape.geometry_type != POLYGON:
        return max(box.width, box.height)
    xs, ys = shape.rings[0].T
    shoelace_area = abs(xs[:-1] @ ys[1:] - xs[1:] @ ys[:-1]) / 2
    return min(box.width * box.height, shoelace_area + box.width + box.height)


def _choose_site_limit(site_sizes: np.ndarray, budget: int) -> float:
    """Choose the maximum pixel count of a site, so that the total is within `budget`."""
    limit = float(budget)
    while limit > 8 and np.minimum(site_sizes, limit).sum() > budget:
        limit *= 0.8
    return limit


def _ensure_nonempty(shape: Shape) -> Shape:
    """Replace a polygon that is too small to contain a pixel centre with the mean of its vertices."""
    box = shape.window
    if shape.geometry_type != POLYGON or min(box.width, box.height) > 3 or shape.rasterise(box).any():
        return shape
    return Shape(shape.feature_index, POINT, (shape.rings[0][:-1].mean(axis=0, keepdims=True),))
