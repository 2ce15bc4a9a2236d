"""Temporal compositing: one cloud-free image from many observations of an area."""

from __future__ import annotations

import tempfile
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, cast

import numpy as np
from rasterio.windows import Window

from ..numerics.maximum_ndvi import compute_maximum_ndvi_composite
from ..numerics.medians import compute_median_composite
from ..raster.alignment import MaskedValues
from ..raster.grid import Grid
from ..raster.tiling import intersect_windows, pad_to_window
from .reader import Reader, Storage
from .resampling import compute_footprint, resample_reader

MEDIAN = "median"  # the other method, "greenest", is the maximum-NDVI composite
MAX_BUFFER_BYTES = 80 * 2**20  # per tile; observations that could exceed it are spilled to a temporary file
MAX_SORTED_VALUE_COUNT = 2**21  # per strip of pixels


@dataclass(frozen=True)
class Observation:
    """One scene on the grid of a composite.

    Attributes
    ----------
    reader : Reader
        The stored values. Reflectance is value × scale + offset.
    scales, offsets : (band_count,) arrays
    window : Window or None
        The scene's footprint on the grid, or None if it is outside the grid.
    overpass : hashable
        Identifies the acquisition. Where scenes of one overpass overlap, only the first clear one is used.
    masks : tuple of Reader
        Further validity masks, which are read before the values.
    band_readers : tuple of Reader
        One reader per band if reading the bands separately costs no more, and otherwise empty.
    """

    reader: Reader
    scales: np.ndarray
    offsets: np.ndarray
    window: Window | None
    overpass: Hashable
    masks: tuple[Reader, ...] = ()
    band_readers: tuple[Reader, ...] = ()

    @classmethod
    def from_reader(cls, reader: Reader, grid: Grid, overpass: Hashable) -> Observation:
        """Resample a reflectance reader to `grid`, and separate its scaling and masks from its values."""
        stored, scales, offsets = reader.split_scaling()
        window = compute_footprint(reader, grid)
        stored, masks = (resample_reader(stored, grid) if window else stored).split_masks()
        return cls(
            reader=stored,
            scales=scales,
            offsets=offsets,
            window=window,
            overpass=overpass,
            masks=masks,
            band_readers=stored.split_band_files(),
        )


@dataclass(frozen=True, eq=False, repr=False)
class CompositeReader(Reader):
    """The median or maximum-NDVI composite of observations that have the same bands.

    Attributes
    ----------
    observations : tuple of Observation
        Those of one overpass must be consecutive.
    method : {"median", "greenest"}
    """

    observations: tuple[Observation, ...]
    method: str

    @classmethod
    def from_observations(
        cls,
        name: str,
        grid: Grid,
        band_names: Sequence[str],
        observations: Sequence[Observation],
        method: str,
    ) -> CompositeReader:
        """Return the composite of `observations`, which must be on `grid`."""
        storage = Storage.combine(
            reader.storage
            for observation in observations
            for reader in (observation.reader, *observation.masks)
        )
        return cls(name, grid, tuple(band_names), storage, observations=tuple(observations), method=method)

    def read(self, window: Window) -> MaskedValues:
        """Read the composite, which is valid where at least one observation is clear."""
        values, observation_counts, _ = self.compose(window, np.ones((window.height, window.width), bool))
        return values, observation_counts > 0

    def compose(self, window: Window, requested: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Compute the composite of a window, with the counts of its clear observations.

        Parameters
        ----------
        requested : (height, width) bool array
            The pixels to compute. Only their bounding box is read.

        Returns
        -------
        values : (band_count, height, width) float32 array
            Reflectance; NaN where no observation is clear.
        observation_counts : (height, width) uint16 array
            Number of clear observations of each pixel.
        pixel_counts : (observation_count,) int64 array
            Number of clear pixels that each observation contributes.
        """
        values = np.empty((len(self.band_names), requested.size), np.float32)
        tile = _CompositeTile(self.observations, window, requested)
        # Compositing six bands separately needs a sixth of the memory.
        if self.method == MEDIAN and all(self.observations[index].band_readers for index in tile.windows):
            band_groups = [slice(index, index + 1) for index in range(len(values))]
        else:
            band_groups = [slice(None)]
        while True:
            versions = {self._composite_bands(tile, bands, values[bands]) for bands in band_groups}
            # Different versions mean that a later band revealed nodata, so the earlier bands are stale.
            if len(versions) == 1:
                return values.reshape(-1, *requested.shape), tile.observation_counts, tile.pixel_counts

    def _composite_bands(self, tile: _CompositeTile, bands: slice, output: np.ndarray) -> int:
        """Write the composite of `bands` to `output`, and return the version of the masks that were used."""
        capacity = max(1, len(tile.windows))
        strip_length = max(1024, MAX_SORTED_VALUE_COUNT // (capacity * len(output)) // 64 * 64)
        observations = []
        with _ObservationBuffer(output.shape[1], strip_length, capacity) as buffer:
            for index, stored, clear in tile.iter_clear_observations(bands):
                observations.append(self.observations[index])
                buffer.add(stored.reshape(len(stored), -1), clear.ravel())
            scales = np.array([observation.scales[bands] for observation in observations], np.float32)
            offsets = np.array([observation.offsets[bands] for observation in observations], np.float32)
            if not observations:
                output[:] = np.nan
            for strip, stored, clear in buffer.iter_strips():
                if self.method == MEDIAN:
                    output[:, strip] = compute_median_composite(stored, clear, scales, offsets)
                else:
                    red, nir = map(self.band_names.index, ("red", "nir"))
                    output[:, strip] = compute_maximum_ndvi_composite(
                        stored, clear, scales, offsets, red=red, nir=nir
                    )
        return tile.mask_version


class _CompositeTile:
    """The validity of each observation in a window, according to its masks and the bands read so far.

    `mask_version` is incremented whenever a band reveals nodata that the masks did not include.
    """

    def __init__(self, observations: Sequence[Observation], window: Window, requested: np.ndarray) -> None:
        self._observations, self._window, self._requested = observations, window, requested
        self._packed_masks: dict[int, np.ndarray] = {}
        self.observation_counts = np.zeros(requested.shape, np.uint16)
        self.pixel_counts = np.zeros(len(observations), np.int64)
        self.mask_version = 0
        self.windows: dict[int, Window] = {}  # the window to read, by observation index
        rows, columns = (np.flatnonzero(requested.any(axis=axis)).tolist() for axis in (1, 0))
        if rows:
            left, top = window.col_off + columns[0], window.row_off + rows[0]
            bounds = Window(left, top, columns[-1] - columns[0] + 1, rows[-1] - rows[0] + 1)
            for index, observation in enumerate(observations):
                if observation.window and (intersection := intersect_windows(observation.window, bounds)):
                    self.windows[index] = intersection

    def iter_clear_observations(self, bands: slice) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Yield each observation's index, stored values and clear mask, without reading fully cloudy ones."""
        overpass, uncovered = object(), self._requested
        includes_last_band = bands.stop in (None, len(self._observations[0].scales))
        self.observation_counts[:], self.pixel_counts[:] = 0, 0
        for index, window in self.windows.items():
            observation = self._observations[index]
            if observation.overpass != overpass:
                overpass, uncovered = observation.overpass, self._requested
            mask = self._load_mask(index, window)
            clear = mask & uncovered
            if not clear.any():
                continue
            reader = observation.reader if bands.start is None else observation.band_readers[bands.start]
            stored, valid = reader.read(window)
            if (
                not valid.all()
                and (missing := mask & ~pad_to_window(valid, window, self._window, True)).any()
            ):
                self._packed_masks[index], clear = np.packbits(mask ^ missing), clear & ~missing
                self.mask_version += 1
            if clear.any():
                uncovered = uncovered ^ clear
                if includes_last_band:
                    self.observation_counts += clear
                    self.pixel_counts[index] = np.count_nonzero(clear)
                yield index, pad_to_window(stored, window, self._window), clear

    def _load_mask(self, index: int, window: Window) -> np.ndarray:
        """Return an observation's validity over the tile, reading its masks on first use."""
        if index in self._packed_masks:
            bits = np.unpackbits(self._packed_masks[index], count=self._requested.size)
            return bits.view(bool).reshape(self._requested.shape)
        valid = np.ones((window.height, window.width), bool)
        for mask in self._observations[index].masks:
            valid &= mask.read(window)[1]
        valid = pad_to_window(valid, window, self._window, False)
        self._packed_masks[index] = np.packbits(valid)
        return valid


class _ObservationBuffer:
    """A buffer that receives up to `capacity` observations of a tile and returns them by strips of pixels.

    If they could exceed MAX_BUFFER_BYTES, all but the first are spilled to a temporary file.
    """

    def __init__(self, pixel_count: int, strip_length: int, capacity: int) -> None:
        self._strips = [
            slice(start, min(start + strip_length, pixel_count))
            for start in range(0, pixel_count, strip_length)
        ]
        self._capacity = capacity
        self._in_memory: list[tuple[np.ndarray, np.ndarray]] = []
        self._file: IO[bytes] | None = None
        self._spilled: list[tuple[int, np.dtype]] = []  # file offset and data type

    def __enter__(self) -> _ObservationBuffer:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            self._file.close()

    def add(self, stored: np.ndarray, clear: np.ndarray) -> None:
        """Add (band_count, pixel_count) values and their (pixel_count,) clear mask."""
        fits_in_memory = self._capacity * (stored.nbytes + clear.nbytes) <= MAX_BUFFER_BYTES
        if not self._in_memory or (fits_in_memory and not self._spilled):
            self._in_memory.append((stored, clear))
            return
        self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
        self._spilled.append((self._file.tell(), stored.dtype))
        for strip in self._strips:
            self._file.write(np.ascontiguousarray(stored[:, strip]).data)
            self._file.write(clear[strip].data)

    def iter_strips(self) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """Yield each strip's slice, (observations, bands, pixels) values and (observations, pixels) mask."""
        dtypes = [*(stored.dtype for stored, _ in self._in_memory), *(dtype for _, dtype in self._spilled)]
        if not dtypes:
            return
        common_dtype = dtypes[0] if set(dtypes) in ({np.dtype("uint16")}, {np.dtype("int16")}) else np.float32
        band_count = len(self._in_memory[0][0])
        for strip in self._strips:
            pixel_count = strip.stop - strip.start
            values = np.empty((len(dtypes), band_count, pixel_count), common_dtype)
            masks = np.empty((len(dtypes), pixel_count), bool)
            with np.errstate(over="ignore"):  # nodata sentinels can overflow float32
                for index, (stored, clear) in enumerate(self._in_memory):
                    values[index], masks[index] = stored[:, strip], clear[strip]
                for index, (offset, dtype) in enumerate(self._spilled, len(self._in_memory)):
                    values[index], masks[index] = self._read_spilled_strip(offset, dtype, band_count, strip)
            yield strip, values, masks

    def _read_spilled_strip(
        self, offset: int, dtype: np.dtype, band_count: int, strip: slice
    ) -> tuple[np.ndarray, np.ndarray]:
        file, pixel_count = cast("IO[bytes]", self._file), strip.stop - strip.start
        bytes_per_pixel = band_count * dtype.itemsize + 1
        file.seek(offset + strip.start * bytes_per_pixel)
        content = file.read(pixel_count * bytes_per_pixel)
        stored = np.frombuffer(content, dtype, band_count * pixel_count).reshape(band_count, pixel_count)
        return stored, np.frombuffer(content, bool, pixel_count, stored.nbytes)
