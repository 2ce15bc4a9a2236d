"""Rasterisation of the user's samples to cells labelled as oil or background."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from rasterio.windows import Window

from ..base.errors import TerraSiftError
from ..base.feedback import Feedback
from ..i18n import tr
from ..imagery.reader import Reader, Storage
from ..legend import build_oil_legend, make_label_key
from ..numerics.slices import PlaneSlices, expand_slices
from ..pipeline.labelled_samples import LabelledShapes, sample_labels
from ..pipeline.run import Run
from ..raster.alignment import MaskedValues
from ..raster.tiling import get_relative_slices, intersect_windows, pad_to_window
from ..vector.features import Features, VectorLike
from .scene import OilScene

OIL = 1
_CODES_BY_LABEL = {
    **dict.fromkeys(("1", "true", "yes", "oil"), OIL),
    **dict.fromkeys(("0", "false", "no", "not oil"), 0),
}
_MAX_OIL_WINDOWS, _OIL_WINDOW_RADIUS = 6, 24


@dataclass(frozen=True)
class LabelledCells:
    """Parallel arrays with one element for each labelled cell. A site is one point, line or polygon."""

    rows: np.ndarray
    columns: np.ndarray
    is_oil: np.ndarray
    site_ids: np.ndarray

    def crop(self, slices: PlaneSlices) -> LabelledCells:
        """Return the cells inside `slices`, with indices relative to its top left corner."""
        rows, columns = slices
        inside = (
            (self.rows >= rows.start)
            & (self.rows < rows.stop)
            & (self.columns >= columns.start)
            & (self.columns < columns.stop)
        )
        return LabelledCells(
            self.rows[inside] - rows.start,
            self.columns[inside] - columns.start,
            self.is_oil[inside],
            self.site_ids[inside],
        )

    def select_oil_windows(self, shape: tuple[int, ...]) -> list[PlaneSlices]:
        """Return a tuning window, clipped to `shape`, around the first cell of each of the first six oil sites."""
        first_indices = np.unique(self.site_ids, return_index=True)[1]
        oil_indices = first_indices[self.is_oil[first_indices]][:_MAX_OIL_WINDOWS]
        return [
            expand_slices((slice(row, row), slice(column, column)), _OIL_WINDOW_RADIUS, shape)[0]
            for row, column in zip(self.rows[oil_indices].tolist(), self.columns[oil_indices].tolist())
        ]


def rasterise_samples(
    samples: VectorLike | None, oil_field: str | None, oil_scene: OilScene, run: Run
) -> LabelledCells | None:
    """Return the valid cells that `samples` cover, or None if there are no samples."""
    if samples is None:
        return None
    features, scene, cells = Features.from_input(samples), oil_scene.scene, oil_scene.cells
    if not features.items:
        run.feedback.warn(tr("SAMPLES has no features, so no correction is applied."))
        return None
    codes = read_oil_codes(features, oil_field, run.feedback)
    shapes = LabelledShapes.from_features(features, codes, build_oil_legend(), scene.grid)
    reader = _CellValidityReader(
        name=scene.name,
        grid=scene.grid,
        band_names=("",),
        storage=Storage(is_local=True),
        oil_scene=oil_scene,
    )
    pixels = sample_labels(replace(scene.full_extent, reader=reader), shapes, run.local.without_progress)
    rows = (pixels.rows - cells.window.row_off) // cells.cell_size
    columns = (pixels.columns - cells.window.col_off) // cells.cell_size
    keys = (pixels.sites.astype(np.int64) * cells.shape[0] + rows) * cells.shape[1] + columns
    _, indices = np.unique(keys, return_index=True)
    return LabelledCells(rows[indices], columns[indices], pixels.codes[indices] == OIL, pixels.sites[indices])


def read_oil_codes(features: Features, oil_field: str | None, feedback: Feedback) -> list[int | None]:
    """Return the code of each feature: 1 for oil, 0 for background, or None if it has no label.

    If `oil_field` is empty, a field named "oil" is used, because treating its zeros as oil would corrupt the
    map. Without that field, every feature is oil.
    """
    if not oil_field and not has_field(features, "oil"):
        feedback.warn(tr("OIL_FIELD is not set, so every sample is treated as oil."))
        return [OIL] * len(features.items)
    field_name = oil_field or "oil"
    values = features.get_values(field_name)
    for value in values:
        if value is not None and make_label_key(value) not in _CODES_BY_LABEL:
            raise TerraSiftError(
                tr(
                    'The field "{field}" of SAMPLES has the value "{value}"; use 1 for oil and 0 for not oil.',
                    field=field_name,
                    value=value,
                )
            )
    return [None if value is None else _CODES_BY_LABEL[make_label_key(value)] for value in values]


def has_field(features: Features, name: str) -> bool:
    """Return whether any feature has a field whose normalised name is `name`."""
    return any(make_label_key(key) == name for item in features.items for key in item.get("properties") or {})


@dataclass(frozen=True, eq=False, repr=False)
class _CellValidityReader(Reader):
    """A reader of zeros with the validity of the cells, so that sampling does not read the file again."""

    oil_scene: OilScene

    def read(self, window: Window) -> MaskedValues:
        cells, valid = self.oil_scene.cells, np.zeros((window.height, window.width), bool)
        if overlap := intersect_windows(window, cells.window):
            slices = cells.to_slices(overlap)
            valid_cells = np.isfinite(self.oil_scene.image[0][slices])
            valid_pixels = valid_cells.repeat(cells.cell_size, 0).repeat(cells.cell_size, 1)
            valid = pad_to_window(
                valid_pixels[get_relative_slices(overlap, cells.to_window(slices))], overlap, window
            )
        return np.zeros((1, *valid.shape), np.float32), valid
