"""Scenes: a reader with its area of interest, pixel areas and metadata."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from rasterio.windows import Window

from ..legend import make_name_key
from ..numerics.spectral_indices import ROLES
from ..raster.grid import Grid
from ..raster.pixel_areas import PixelAreas
from ..raster.shapes import ShapeIndex
from ..raster.tiling import Tiling, intersect_windows, pad_to_window
from .band_selection import make_unknown_band_error
from .dates import DATE_TAG, DATE_TAGS, SceneDate
from .reader import Reader
from .stored_raster import StoredRaster
from .views import clip_reader, regrid_reader, rescale_reader

SURFACE, TOP_OF_ATMOSPHERE = "surface", "top of atmosphere"
SENSOR_TAG, LEVEL_TAG, CLOUDS_TAG, UNITS_TAG = "SENSOR", "REFLECTANCE_LEVEL", "CLOUDS", "TERRASIFT_UNITS"
TIME_TAG, SAR_UNITS_TAG = "ACQUISITION_TIME", "SAR_UNITS"
_LEVEL_PATTERNS = {
    SURFACE: r"_L2S[PR]_|MSIL?2A|SR_B\d|\bSCL\b",
    TOP_OF_ATMOSPHERE: r"_L1(TP|GT|GS)_|MSIL?1C",
}


@dataclass(frozen=True)
class PixelBlock:
    """The pixels of one window of a scene.

    Attributes
    ----------
    values : (band_count, height, width) float32 array
        Invalid pixels are 0.
    valid : (height, width) bool array
    """

    values: np.ndarray
    valid: np.ndarray
    window: Window

    @property
    def columns(self) -> np.ndarray:
        """The values as a (band_count, pixel_count) array."""
        return self.values.reshape(len(self.values), -1)

    @property
    def valid_columns(self) -> np.ndarray:
        """The values as a (band_count, valid_pixel_count) array."""
        return self.columns if self.valid.all() else self.columns.compress(self.valid.ravel(), axis=1)


@dataclass(frozen=True)
class SceneMetadata:
    """The properties of imagery that were determined when it was opened.

    Attributes
    ----------
    roles : mapping of str to int
        Index of each band that is identified as blue, green, red, nir, swir1 or swir2.
    dates : tuple of SceneDate
        The acquisition date, or several candidates if the file name is ambiguous.
    level : str or None
        SURFACE or TOP_OF_ATMOSPHERE, if known.
    has_cloud_mask : bool
        Whether clouds have been masked.
    is_reflectance : bool
        Whether the values are known to need no further scale or offset.
    offset : float or None
        The reflectance offset, if the other scenes of a series have determined it.
    unmasked_reader : Reader or None
        The imagery before its cloud flags were applied.
    keeps_clouds : bool
        Whether the user has disabled cloud masking.
    band_numbers : tuple of int
        One-based number of each band that comes from the first file.
    """

    roles: Mapping[str, int] = field(default_factory=dict)
    dates: tuple[SceneDate, ...] = ()
    sensor: str | None = None
    level: str | None = None
    has_cloud_mask: bool = False
    is_reflectance: bool = False
    unmasked_reader: Reader | None = None
    keeps_clouds: bool = False
    band_numbers: tuple[int, ...] = ()
    tags: Mapping[str, str] = field(default_factory=dict)
    offset: float | None = None

    @classmethod
    def from_raster(cls, raster: StoredRaster) -> SceneMetadata:
        """Return the date, sensor, level and units that a raster's tags and names declare."""
        tags = {**raster.bands[0].tags, **raster.tags}
        tag_date = next(filter(None, (SceneDate.find_in_text(tags.get(key, "")) for key in DATE_TAGS)), None)
        names = " ".join([raster.name, tags.get("PRODUCT_TYPE", ""), *raster.band_names])
        levels = [level for level, pattern in _LEVEL_PATTERNS.items() if re.search(pattern, names)]
        # Scenes prepared by release 0.1.0 have only these two tags.
        is_prepared = {SENSOR_TAG, DATE_TAG} <= set(tags) and raster.band_names == ROLES
        return cls(
            dates=(tag_date,) if tag_date else SceneDate.find_all_in_text(raster.name),
            sensor=tags.get(SENSOR_TAG),
            level=tags.get(LEVEL_TAG) or (levels[0] if len(levels) == 1 else None),
            has_cloud_mask=tags.get(CLOUDS_TAG) == "masked",
            is_reflectance=raster.dtype.kind == "f" and (is_prepared or tags.get(UNITS_TAG) == "reflectance"),
            tags=tags,
        )

    def to_tags(self) -> dict[str, str]:
        """Return the raster tags from which `from_raster` restores this metadata."""
        tags = {
            UNITS_TAG: "reflectance" if self.is_reflectance else None,
            DATE_TAG: self.dates[0].label if len(self.dates) == 1 else None,
            SENSOR_TAG: self.sensor,
            LEVEL_TAG: self.level,
            CLOUDS_TAG: "masked" if self.has_cloud_mask else None,
            TIME_TAG: self.tags.get(TIME_TAG),
            SAR_UNITS_TAG: self.tags.get(SAR_UNITS_TAG),
        }
        return {key: value for key, value in tags.items() if value}


@dataclass(frozen=True)
class Scene:
    """A reader restricted to the inside of `area` and the outside of `exclude`.

    A scene is picklable and opens its files on demand.
    """

    reader: Reader
    pixel_areas: PixelAreas
    metadata: SceneMetadata = field(default_factory=SceneMetadata)
    area: ShapeIndex | None = None
    exclude: ShapeIndex | None = None

    def __repr__(self) -> str:
        return repr(self.reader)

    @property
    def grid(self) -> Grid:
        return self.reader.grid

    @property
    def name(self) -> str:
        return self.reader.name

    @property
    def band_names(self) -> tuple[str, ...]:
        return self.reader.band_names

    @property
    def full_extent(self) -> Scene:
        """The scene without `area` and `exclude`."""
        return replace(self, area=None, exclude=None)

    @property
    def clipped_reader(self) -> Reader:
        """The reader, valid only inside `area` and outside `exclude`."""
        return clip_reader(self.reader, self.area, self.exclude)

    @property
    def region(self) -> Window | None:
        """The bounding window of `area` within the grid."""
        return intersect_windows(self.area.window, self.grid.window) if self.area else None

    def find_band_index(self, band: int | str) -> int:
        """Return the zero-based index of a band specified by name, or by its number in the first file."""
        numbers, name_keys = self.metadata.band_numbers, [make_name_key(name) for name in self.band_names]
        if band in numbers:
            return numbers.index(band)
        if isinstance(band, int) and len(numbers) < band <= len(name_keys):
            return band - 1
        if make_name_key(str(band)) not in name_keys:
            raise make_unknown_band_error(band, self.band_names)
        return name_keys.index(make_name_key(str(band)))

    def with_bands(self, band_indices: Sequence[int]) -> Scene:
        """Return a scene of the bands at the zero-based `band_indices`, in that order."""
        roles = {
            role: list(band_indices).index(index)
            for role, index in self.metadata.roles.items()
            if index in band_indices
        }
        return replace(
            self,
            reader=self.reader.with_bands(band_indices),
            metadata=replace(self.metadata, roles=roles, band_numbers=()),
        )

    def rescale(self, scale: float, offset: float) -> Scene:
        """Return a scene of values × `scale` + `offset`."""
        return replace(self, reader=rescale_reader(self.reader, scale, offset))

    def align_to_scene(self, other: Scene) -> Scene:
        """Return this imagery on the grid of `other`, with the `area` and `exclude` of `other`."""
        return replace(other, reader=regrid_reader(self.reader, other.grid), metadata=self.metadata)

    def plan_tiling(self, halo: int = 0, extra_bands: int = 0, tile_size: int | None = None) -> Tiling:
        """Return a tiling of the area of interest that suits the storage layout.

        Parameters
        ----------
        halo : int
            Pixels of context that are read around each tile.
        extra_bands : int
            Number of result bands to include in each tile's memory budget.
        tile_size : int, optional
            Edge length of a tile in pixels; by default, derived from the memory budget.
        """
        storage = self.reader.storage
        return Tiling.plan(
            self.grid,
            depth=len(self.band_names) + extra_bands,
            halo=halo,
            is_striped=storage.is_striped,
            tile_size=tile_size,
            block_size=storage.block_size,
        ).clip_to_region(self.region)

    def can_contain_data(self, window: Window) -> bool:
        """Return whether `window` intersects both the grid and the bounds of a shape of `area`."""
        return bool(intersect_windows(window, self.grid.window)) and (
            self.area is None or len(self.area.find_intersecting(window)) > 0
        )

    def read(self, window: Window) -> PixelBlock:
        """Read any window. Pixels outside the grid are invalid."""
        if not self.can_contain_data(window):
            shape = window.height, window.width
            return PixelBlock(
                np.zeros((len(self.band_names), *shape), np.float32), np.zeros(shape, bool), window
            )
        intersection = intersect_windows(window, self.grid.window)
        values, valid = self.clipped_reader.read(intersection)
        values = pad_to_window(values.astype(np.float32, copy=False), intersection, window)
        valid = pad_to_window(valid, intersection, window, False)
        if not valid.all():
            np.copyto(values, 0, where=~valid)
        return PixelBlock(values, valid, window)
