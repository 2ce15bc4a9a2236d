"""The pixel interface shared by files, arrays, products and views of them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from rasterio.windows import Window

from ..raster.alignment import MaskedValues
from ..raster.grid import Grid

Item = TypeVar("Item")


@dataclass(frozen=True)
class Storage:
    """The storage layout of a raster, which determines its tile shape and where tiles can be read.

    Attributes
    ----------
    is_8_bit : bool
        Whether every band is stored as uint8.
    is_striped : bool
        Whether blocks span the full width of the raster.
    block_size : int
        Edge length in pixels of the largest block that is decoded at once, or 0 if there are no blocks.
    is_local : bool
        Whether the data is inaccessible to the workers of a cluster.
    is_remote : bool
        Whether the data is read over a network.
    """

    is_8_bit: bool = False
    is_striped: bool = False
    block_size: int = 0
    is_local: bool = False
    is_remote: bool = False

    @classmethod
    def combine(cls, storages: Iterable[Storage]) -> Storage:
        """Return the layout of a reader that reads from all of `storages`."""
        storages = list(storages)
        return cls(
            is_8_bit=all(storage.is_8_bit for storage in storages),
            is_striped=any(storage.is_striped for storage in storages),
            block_size=max(storage.block_size for storage in storages),
            is_local=any(storage.is_local for storage in storages),
            is_remote=any(storage.is_remote for storage in storages),
        )


@dataclass(frozen=True, eq=False, repr=False)
class Reader:
    """Named bands on a grid. A reader is immutable, picklable and thread-safe.

    A subclass must implement `read`. The other methods have correct defaults, which a subclass overrides
    if it can supply the same pixels at a lower cost.
    """

    name: str
    grid: Grid
    band_names: tuple[str, ...]
    storage: Storage

    def __repr__(self) -> str:
        return f"{self.name} ({self.grid.width} × {self.grid.height} × {len(self.band_names)})"

    @property
    def header(self) -> tuple[str, Grid, tuple[str, ...], Storage]:
        """The leading constructor arguments of a reader that wraps this one."""
        return self.name, self.grid, self.band_names, self.storage

    def read(self, window: Window) -> MaskedValues:
        """Read a window that lies inside the grid into new arrays.

        Returns
        -------
        values : (band_count, height, width) array
        valid : (height, width) bool array
        """
        raise NotImplementedError

    def with_bands(self, band_indices: Sequence[int]) -> Reader:
        """Return a reader of the bands at the zero-based `band_indices`, in that order."""
        return _BandSubsetReader(
            name=self.name,
            grid=self.grid,
            band_names=select_items(self.band_names, band_indices),
            storage=self.storage,
            source=self,
            band_indices=tuple(band_indices),
        )

    def with_names(self, name: str, band_names: Sequence[str]) -> Reader:
        """Return a copy with another name and other band names."""
        return replace(self, name=name, band_names=tuple(band_names))

    def to_overview(self, factor: float) -> Reader:
        """Return this reader on the grid of its files' coarsest suitable overviews, if they have any.

        Parameters
        ----------
        factor : float
            Maximum ratio of the overview's pixel size to this reader's.
        """
        return self._select_overview(factor) if self.grid.transform else self

    def _select_overview(self, factor: float) -> Reader:
        """Implement `to_overview` for a grid that has an affine transform."""
        return self

    def split_scaling(self) -> tuple[Reader, np.ndarray, np.ndarray]:
        """Return a reader of the stored values, and the scale and offset of each band.

        Stored 16-bit integers need half the memory of the rescaled float32 values.
        """
        return self, np.ones(len(self.band_names)), np.zeros(len(self.band_names))

    def split_masks(self) -> tuple[Reader, tuple[Reader, ...]]:
        """Return this reader without its flag masks, and the masks as zero-band readers on its grid."""
        return self, ()

    def split_band_files(self) -> tuple[Reader, ...]:
        """Return one reader per band if each band has its own file, and otherwise an empty tuple."""
        return ()


@dataclass(frozen=True, eq=False, repr=False)
class _BandSubsetReader(Reader):
    """Selected bands of a source that cannot skip reading the others."""

    source: Reader
    band_indices: tuple[int, ...]

    def read(self, window: Window) -> MaskedValues:
        values, valid = self.source.read(window)
        return values[list(self.band_indices)], valid


def select_items(items: Sequence[Item], indices: Sequence[int]) -> tuple[Item, ...]:
    """Return the items at `indices`, in that order."""
    return tuple(items[index] for index in indices)
