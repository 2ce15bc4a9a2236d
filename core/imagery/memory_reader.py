"""An in-memory copy of a reader whose pixels are needed repeatedly."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from rasterio.windows import Window

from ..raster.alignment import MaskedValues
from .block_sampling import TileMapper
from .reader import Reader, select_items


@dataclass(frozen=True, eq=False, repr=False)
class _MemoryReader(Reader):
    bands: tuple[np.ndarray, ...]
    valid: np.ndarray

    def read(self, window: Window) -> MaskedValues:
        slices = window.toslices()
        return np.array([band[slices] for band in self.bands]), self.valid[slices].copy()

    def with_bands(self, band_indices: Sequence[int]) -> Reader:
        return replace(
            self,
            band_names=select_items(self.band_names, band_indices),
            bands=select_items(self.bands, band_indices),
        )


def load_into_memory(reader: Reader, windows: list[Window], map_tiles: TileMapper) -> Reader:
    """Read `windows`, which must cover the reader's grid, and return a reader of the float32 copy."""
    shape = reader.grid.height, reader.grid.width
    values, valid = np.zeros((len(reader.band_names), *shape), np.float32), np.zeros(shape, bool)
    for window, (tile_values, tile_valid) in zip(windows, map_tiles(reader.read, windows)):
        rows, columns = window.toslices()
        values[:, rows, columns], valid[rows, columns] = tile_values, tile_valid
    return _MemoryReader(*reader.header, tuple(values), valid)
