"""A view of a class map with new codes and polygon corrections, and the table of the resulting changes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from rasterio.windows import Window

from ..base.table import Table
from ..imagery.class_map import ClassBlock, ClassMap
from ..imagery.reader import Reader
from ..imagery.scene import PixelBlock
from ..pipeline.labelled_samples import UNLABELLED, LabelledShapes
from ..pipeline.mapping import CLASSES
from ..pipeline.run import Run
from ..pipeline.writing import Arrays
from ..raster.alignment import MaskedValues
from ..raster.class_histogram import Areas, ClassHistogram
from ..raster.pixel_areas import PixelAreas
from .recoding import Recoding

CHANGE_COLUMNS = {
    "from_class": int,
    "from_name": str,
    "to_class": int,
    "to_name": str,
    "pixels": int,
    "area_km2": float,
    "by": str,
}


@dataclass(frozen=True, eq=False, repr=False)
class RecodedMap(Reader):
    """A reader that applies `new_codes` to `source`, and then burns in the `corrections`.

    Where corrections overlap, the last one applies. Pixels that are nodata in `source` remain nodata.
    """

    source: ClassMap
    new_codes: Mapping[int, int]
    corrections: LabelledShapes | None = None

    def read(self, window: Window) -> MaskedValues:
        """Return the new codes of a window as one band, and their validity."""
        codes = self.recode_tile(self.source.read(window), window)
        return codes[None], codes != UNLABELLED

    def recode_tile(self, tile: ClassBlock, window: Window) -> np.ndarray:
        """Return the new code of each pixel of a tile of `source`, with UNLABELLED for nodata."""
        codes = tile.map_codes(dict(self.new_codes), UNLABELLED)
        if self.corrections:
            valid = tile.valid
            for shape_index, slices, mask in self.corrections.shapes.iter_masks(window):
                codes[slices][mask & valid[slices]] = self.corrections.codes[shape_index]
        return codes


@dataclass(frozen=True)
class IdentityPredictor:
    """The predictor for a scene whose only band already contains class codes."""

    halo: int = 0

    def predict(self, pixels: PixelBlock) -> Arrays:
        """Return the band as the classes."""
        return {CLASSES: pixels.values[0]}


def tabulate_changes(
    recoded: RecodedMap, recoding: Recoding, old_areas: Areas, *, get_cause: Callable[[int], str], run: Run
) -> Table:
    """Tabulate the classes that were renamed, merged or dropped, followed by the corrections.

    `get_cause` returns the value of the column `by` for an old code. Corrected pixels are counted only once, in the
    rows of the corrections.
    """
    corrections = recoded.corrections
    windows = [
        window
        for window in recoded.source.plan_tiling().windows
        if corrections and corrections.shapes.find_intersecting(window).size
    ]
    task = partial(_count_corrected_pixels, recoded, old_areas.pixel_areas)
    corrected = ClassHistogram.from_histograms(run.select_executor(recoded).map(task, windows))
    corrected_by_old_code = corrected.group_by(lambda codes: codes[0])
    old_names, new_names = (dict(zip(legend.codes, legend.names)) for legend in (recoding.old, recoding.new))

    changes = []
    for old_code, old_name in old_names.items():
        new_code = recoding.new_codes.get(old_code)
        if new_code != old_code or new_names[old_code] != old_name:
            pixel_count = (
                old_areas.histogram.pixel_counts[old_code] - corrected_by_old_code.pixel_counts[old_code]
            )
            weight = old_areas.histogram.weights[old_code] - corrected_by_old_code.weights[old_code]
            changes.append((old_code, new_code, pixel_count, weight, get_cause(old_code)))
    for codes in sorted(corrected.pixel_counts):
        old_code, new_code = codes
        changes.append(
            (old_code, new_code, corrected.pixel_counts[codes], corrected.weights[codes], "correction")
        )

    rows = []
    for old_code, new_code, pixel_count, weight, cause in changes:
        new_name = None if new_code is None else new_names[new_code]
        area_km2 = old_areas.pixel_areas.to_km2(weight)
        rows.append((old_code, old_names[old_code], new_code, new_name, pixel_count, area_km2, cause))
    return Table(CHANGE_COLUMNS, rows)


def _count_corrected_pixels(recoded: RecodedMap, pixel_areas: PixelAreas, window: Window) -> ClassHistogram:
    """Count the pixels of a tile that the corrections change, by (old code, new code)."""
    tile = recoded.source.read(window)
    codes = recoded.recode_tile(tile, window)
    is_corrected = codes != tile.map_codes(dict(recoded.new_codes), UNLABELLED)
    keys, key_indices = np.unique(
        tile.indices[is_corrected].astype(np.int64) << 16 | codes[is_corrected], return_inverse=True
    )
    histogram = ClassHistogram.from_indices(
        key_indices, pixel_areas.compute_weights(window)[is_corrected], len(keys)
    )
    return histogram.group_by(lambda index: (tile.codes[keys[index] >> 16], int(keys[index] & 0xFFFF)))
