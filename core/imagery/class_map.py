"""Reading a categorical raster."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from rasterio.windows import Window

from ..base.colours import format_hex_colour
from ..base.errors import TerraSiftError
from ..base.feedback import Feedback
from ..base.limits import MAX_CLASSES
from ..i18n import tr
from ..legend import Legend, make_name_key
from ..raster.grid import Grid
from ..raster.tiling import Tiling, intersect_windows, pad_to_window
from .reader import Reader
from .stored_raster import NODATA_SENTINELS, StoredRaster, can_represent
from .views import regrid_reader

_IMPLICIT_NODATA_CODES = (*NODATA_SENTINELS, -999, 65535)
_SAMPLE_TILE_SIZE = 256


@dataclass(frozen=True)
class ClassBlock:
    """The pixels of one window of a class map.

    Attributes
    ----------
    indices : (height, width) uint16 array
        Each pixel's index into `codes`; `len(codes)` is nodata.
    codes : list of int
        Class codes in increasing order. Some may not occur in the window.
    """

    indices: np.ndarray
    codes: list[int]

    @property
    def valid(self) -> np.ndarray:
        return self.indices < len(self.codes)

    def map_codes(self, values_by_code: dict[int, int], default: int, dtype: str = "int32") -> np.ndarray:
        """Return each pixel's entry in `values_by_code`, or `default` for nodata and unlisted codes."""
        lookup_table = np.array([*(values_by_code.get(code, default) for code in self.codes), default], dtype)
        return lookup_table.take(self.indices)


@dataclass(frozen=True)
class ClassMap:
    """A single-band reader of class codes with a legend. It is picklable and opens its file on demand.

    Attributes
    ----------
    stored_legend : Legend
        The classes that the map declares.
    palette : dict of int to str
        Hex colour of each code in the raster's colour table.
    nodata : tuple of int
        Codes that are nodata although the raster does not declare them.
    merged_codes : mapping of int to int
        Codes that share a name are one class; this maps each duplicate to the first.
    region : Window or None
        If set, there is no data outside it.
    tags : mapping
        The raster's metadata.
    """

    reader: Reader
    stored_legend: Legend
    palette: dict[int, str]
    nodata: tuple[int, ...] = ()
    merged_codes: Mapping[int, int] = field(default_factory=dict)
    region: Window | None = None
    tags: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def from_raster(cls, raster: StoredRaster, legend: Legend) -> ClassMap:
        """Return the class map of a raster that has exactly one non-alpha band, merging classes by name."""
        band_indices = [index for index, band in enumerate(raster.bands) if not band.is_alpha]
        if len(band_indices) != 1 or raster.dtype.kind == "c":
            raise _make_not_class_map_error(raster.name, tr("it has {count} bands", count=len(raster.bands)))
        first_codes = {make_name_key(entry.name): entry.code for entry in reversed(legend.classes)}
        canonical_codes = {entry.code: first_codes[make_name_key(entry.name)] for entry in legend.classes}
        classes = sorted(
            (entry for entry in legend.classes if canonical_codes[entry.code] == entry.code),
            key=lambda entry: entry.code,
        )
        desert_codes = tuple(dict.fromkeys(canonical_codes[code] for code in legend.desert))
        return cls(
            reader=raster.reader.with_bands(band_indices),
            stored_legend=Legend(tuple(classes), desert_codes),
            palette={code: format_hex_colour(rgba[:3]) for code, rgba in raster.bands[0].palette.items()},
            nodata=tuple(
                code
                for code in _IMPLICIT_NODATA_CODES
                if can_represent(raster.dtype, code) and code not in canonical_codes
            ),
            merged_codes={code: target for code, target in canonical_codes.items() if code != target},
            tags=raster.tags,
        )

    @property
    def grid(self) -> Grid:
        return self.reader.grid

    @property
    def name(self) -> str:
        return self.reader.name

    def align_to_grid(self, grid: Grid) -> ClassMap:
        """Return the map on another grid, resampled by nearest neighbour."""
        return replace(
            self, reader=regrid_reader(self.reader, grid), region=self.region if grid == self.grid else None
        )

    def with_nodata(self, code: int | None) -> ClassMap:
        """Return the map with `code` as an additional nodata value, or unchanged if `code` is None."""
        if code is None:
            return self
        classes = tuple(entry for entry in self.stored_legend.classes if entry.code != code)
        return replace(
            self, nodata=(*self.nodata, code), stored_legend=replace(self.stored_legend, classes=classes)
        )

    def plan_tiling(self, tile_size: int | None = None) -> Tiling:
        """Return a tiling of `region` that suits the storage layout, or has `tile_size` pixels per edge."""
        tiling = Tiling.plan(self.grid, is_striped=self.reader.storage.is_striped, tile_size=tile_size)
        return tiling.clip_to_region(self.region)

    def build_legend(self, observed_codes: set[int]) -> Legend:
        """Return the stored legend extended with `observed_codes`, which take their colours from the palette."""
        self.check_class_count(len(observed_codes))
        stored_codes = set(self.stored_legend.codes)
        legend = self.stored_legend.with_codes(observed_codes)
        classes = (
            entry
            if entry.code in stored_codes
            else replace(entry, colour=self.palette.get(entry.code, entry.colour))
            for entry in legend.classes
        )
        return replace(legend, classes=tuple(classes))

    def read(self, window: Window) -> ClassBlock:
        """Read any window. Pixels outside the grid are nodata."""
        intersection = intersect_windows(window, self.grid.window)
        if intersection is None:
            return ClassBlock(np.zeros((window.height, window.width), np.uint16), [])
        stored, valid = self.reader.read(intersection)
        if self.nodata:
            minimum, maximum = stored.min(), stored.max()
            for code in self.nodata:
                if not (code < minimum or code > maximum):  # also true if the extremes are NaN
                    valid &= stored[0] != code
        values = pad_to_window(stored, intersection, window)[0]
        valid = pad_to_window(valid, intersection, window, False)
        if not valid.any():
            return ClassBlock(np.zeros(valid.shape, np.uint16), [])
        has_nodata = not valid.all()
        if has_nodata:  # substitute a valid code, so that nodata does not widen the range of codes
            values = np.where(valid, values, values.flat[valid.argmax()])
        indices, codes = self._encode_values(values)
        if has_nodata:
            indices[~valid] = len(codes)
        return ClassBlock(indices, codes)

    def _encode_values(self, values: np.ndarray) -> tuple[np.ndarray, list[int]]:
        """Return each pixel's index into a list of class codes, and that list."""
        if values.dtype.kind == "f" and (values != np.rint(values)).any():
            raise _make_not_class_map_error(self.name, tr("its values are not integers"))
        minimum, maximum = int(values.min()), int(values.max())
        if maximum - minimum < 256:
            codes = list(range(minimum, maximum + 1))
            indices = (values - values.dtype.type(minimum)).astype(np.uint16) & 255
        else:
            distinct_values = np.unique(values)
            self.check_class_count(len(distinct_values))
            codes = [int(code) for code in distinct_values]
            indices = np.searchsorted(distinct_values, values).astype(np.uint16)
        if self.merged_codes.keys() & codes:
            canonical_codes = [self.merged_codes.get(code, code) for code in codes]
            unique_codes, inverse = np.unique(canonical_codes, return_inverse=True)
            return inverse.astype(np.uint16).take(indices), unique_codes.tolist()
        return indices, codes

    def check_values(self, feedback: Feedback, warn_about_fill: bool) -> None:
        """Sample up to nine tiles, and raise TerraSiftError if the raster is continuous imagery.

        Imagery has many values, which change between most adjacent pixels.

        Parameters
        ----------
        warn_about_fill : bool
            Whether to warn if 0 or 255 occurs without a legend entry, because it may be undeclared nodata.
        """
        has_legend = self.stored_legend.classes or self.palette
        if has_legend and not warn_about_fill:
            return
        tiling = Tiling(self.grid, _SAMPLE_TILE_SIZE, _SAMPLE_TILE_SIZE)
        last_row = (self.grid.height - 1) // _SAMPLE_TILE_SIZE
        last_column = (self.grid.width - 1) // _SAMPLE_TILE_SIZE
        tiles = {(last_row * row // 2, last_column * column // 2) for row in range(3) for column in range(3)}
        observed_codes: set[int] = set()
        for row, column in tiles:
            block = self.read(tiling.get_window(row, column))
            codes = [code for code, count in zip(block.codes, np.bincount(block.indices.ravel())) if count]
            observed_codes.update(codes)
            is_valid_pair = block.valid[:, 1:] & block.valid[:, :-1]
            differs = (block.indices[:, 1:] != block.indices[:, :-1])[is_valid_pair]
            if not has_legend and differs.size > 1000 and differs.mean() > 0.5 and len(codes) > 32:
                raise _make_not_class_map_error(self.name, tr("its values vary like continuous imagery"))
        if not warn_about_fill or len(observed_codes) <= 2:
            return
        for code in sorted(observed_codes & ({0, 255} - set(self.stored_legend.codes))):
            feedback.warn(
                tr(
                    "The value {code} in {name} is counted as a class; if it is nodata, set NODATA to {code}.",
                    code=code,
                    name=self.name,
                )
            )

    def check_class_count(self, count: int) -> None:
        """Raise TerraSiftError if `count` exceeds MAX_CLASSES."""
        if count > MAX_CLASSES:
            raise _make_not_class_map_error(self.name, tr("it has over {limit:,} values", limit=MAX_CLASSES))


def _make_not_class_map_error(name: str, reason: str) -> TerraSiftError:
    return TerraSiftError(
        tr("{name} is not a class map ({reason}); classify or cluster it first.", name=name, reason=reason)
    )
