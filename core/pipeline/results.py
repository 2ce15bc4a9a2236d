"""The rasters that workflows return. Each is path-like, so it can be the input of another workflow."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from ..base.summary import SummaryMixin
from ..base.table import Table
from ..raster.class_histogram import Areas
from ..raster.source import RasterSource
from ..raster.zones import Zones
from ..report.plots import plot_raster
from .patches.polygons import Polygons
from .thumbnails import Thumbnail
from .zonal_areas import ZonalAreas

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False)
class RasterResult(SummaryMixin):
    """A raster that a workflow has written.

    Attributes
    ----------
    path : Path
        The file's location once its run has ended.
    staged_path : Path
        Its location until then, which `os.fspath` returns to the run's other workflows.
    """

    summary_fields: ClassVar[Sequence[str]] = ("path",)

    path: Path
    staged_path: Path

    def __fspath__(self) -> str:
        return str(self.staged_path if self.staged_path.exists() else self.path)

    def read(self) -> np.ndarray:
        """Read the entire raster: (rows, columns) if it has one band, otherwise (bands, rows, columns).

        Nodata is 255 in a class map (65535 if its codes need 16 bits), and NaN in other rasters.
        """
        with RasterSource.from_path(self).open() as dataset:
            return dataset.read(1) if dataset.count == 1 else dataset.read()

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot the raster, downsampled to screen size, and return the matplotlib axes.

        Parameters
        ----------
        ax : matplotlib axes, optional
            The axes to draw on. By default, those of a new figure.
        """
        return plot_raster(RasterSource.from_path(self), ax)


@dataclass(frozen=True, repr=False)
class MapResult(RasterResult):
    """A class map that a workflow has written.

    Attributes
    ----------
    areas : Areas
        The area of each class.
    polygons : Polygons or None
        One polygon for each patch, if they were requested.
    patches : mapping of int to int, or None
        The number of patches of each class code, if they were counted.
    thumbnail : Thumbnail or None
        The downsampled input imagery, if a report was requested.
    zones : Zones or None
        The zones, if any were given.
    areas_by_zone : dict of str to Areas
        The area of each class in each zone.
    """

    summary_fields = ("path", "areas")

    areas: Areas
    polygons: Polygons | None = None
    patches: Mapping[int, int] | None = None
    thumbnail: Thumbnail | None = field(default=None, compare=False)
    zones: Zones | None = field(default=None, compare=False)
    areas_by_zone: dict[str, Areas] = field(default_factory=dict)

    @property
    def area_table(self) -> Table:
        """One row for each class or, with zones, for each zone and class."""
        return ZonalAreas(self.areas, self.areas_by_zone).table
