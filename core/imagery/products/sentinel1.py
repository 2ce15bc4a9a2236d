"""Sentinel-1 GRD products as calibrated backscatter, with thermal and border noise removed.

sigma0 = (DN² - noise) / A², where the noise and A are interpolated from the product's annotation tables. The
noise is a range table multiplied, in products since 2018, by an azimuth profile for each swath.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from rasterio.crs import CRS
from rasterio.windows import Window

from ...base.errors import TerraSiftError
from ...i18n import tr
from ...raster.alignment import MaskedValues
from ...raster.grid import Grid
from ...raster.tiling import expand_window, get_relative_slices, intersect_windows
from ..dates import SceneDate
from ..reader import Reader, select_items
from ..scene import SAR_UNITS_TAG, TIME_TAG, SceneMetadata
from .product_files import ProductFiles, make_damaged_metadata_error

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element  # nosec B405

ANNOTATION_PATTERN = r"(?<![\w-])s1[a-z]-\w\w-grd-[hv]{2}-[\w-]+\.xml"
_BORDER_WIDTH = 2000  # pixels from the product's edges within which border noise occurs
# In DN². Border noise is below half of the thermal noise, clipped to this range.
_MIN_BORDER_THRESHOLD, _MAX_BORDER_THRESHOLD = 15**2, 30**2
_BORDER_FILTER_SIZE = 7
_MIN_SIGMA0 = 1e-5  # -50 dB, for backscatter below the noise floor


@dataclass(frozen=True)
class AnnotationTable:
    """A calibration or noise lookup table, in the line and pixel coordinates of the full-size product.

    Attributes
    ----------
    lines : (vector_count,) array
        Line of each vector.
    pixels, values : sequence of arrays
        Pixel coordinates and values of each vector.
    """

    lines: np.ndarray
    pixels: Sequence[np.ndarray]
    values: Sequence[np.ndarray]

    @classmethod
    def from_vectors(cls, vectors: Sequence[Element], name: str) -> AnnotationTable:
        """Parse XML vector elements whose values are in the child element `name`."""
        if not vectors:
            raise ValueError(f"no vector contains {name}")
        return cls(
            lines=np.array([float(_require_text(vector, "line")) for vector in vectors]),
            pixels=[_parse_numbers(vector, "pixel") for vector in vectors],
            values=[_parse_numbers(vector, name) for vector in vectors],
        )

    def drop_zeros(self) -> AnnotationTable:
        """Return the table without zeros, except in vectors that are entirely zero.

        A noise table is 0 beyond the swath's edge. That step would leave a dark line that resembles oil.
        """
        masks = [(values > 0) | (not values.any()) for values in self.values]
        return AnnotationTable(
            lines=self.lines,
            pixels=[pixels[mask] for pixels, mask in zip(self.pixels, masks)],
            values=[values[mask] for values, mask in zip(self.values, masks)],
        )

    def interpolate(self, lines: np.ndarray, pixels: np.ndarray) -> np.ndarray:
        """Interpolate bilinearly at increasing coordinates, giving a (len(lines), len(pixels)) float32 array."""
        positions = np.interp(lines, self.lines, np.arange(len(self.lines)))
        indices = np.arange(int(positions[0]), min(int(positions[-1]) + 2, len(self.lines)))
        profiles = np.array(
            [np.interp(pixels, self.pixels[index], self.values[index]) for index in indices.tolist()],
            np.float32,
        )
        weights = np.maximum(1 - np.abs(positions[:, None] - indices), 0).astype(np.float32)
        return np.einsum("ln,np->lp", weights, profiles)


class AzimuthNoiseProfile(NamedTuple):
    """The noise factors of one swath at selected `lines`."""

    bounds: Sequence[float]  # first line, last line, first pixel, last pixel
    lines: np.ndarray
    factors: np.ndarray


@dataclass(frozen=True)
class PolarisationBand:
    """The digital numbers of one polarisation, with its tables. `noise` is None if it is already denoised."""

    reader: Reader
    calibration: AnnotationTable
    noise: AnnotationTable | None
    swaths: Sequence[AzimuthNoiseProfile]

    def interpolate_noise(self, lines: np.ndarray, pixels: np.ndarray) -> np.ndarray:
        """Return the thermal noise power in DN², as a (len(lines), len(pixels)) float32 array."""
        if self.noise is None:
            return np.zeros((len(lines), len(pixels)), np.float32)
        noise = self.noise.interpolate(lines, pixels)
        for swath in self.swaths:
            top, bottom, left, right = swath.bounds
            rows = slice(*np.searchsorted(lines, (top - 0.5, bottom + 0.5)))
            columns = slice(*np.searchsorted(pixels, (left - 0.5, right + 0.5)))
            factors = np.interp(lines[rows], swath.lines, swath.factors)
            noise[rows, columns] *= factors.astype(np.float32)[:, None]
        return noise


@dataclass(frozen=True, eq=False, repr=False)
class Sentinel1Reader(Reader):
    """Sigma nought as linear power, with one band per polarisation.

    Attributes
    ----------
    co_polarised : PolarisationBand
        The band in which border noise is detected, whichever bands are selected.
    full_shape : (int, int)
        Number of lines and pixels of the full-size product.
    """

    bands: tuple[PolarisationBand, ...]
    co_polarised: PolarisationBand
    full_shape: tuple[int, int]

    def read(self, window: Window) -> MaskedValues:
        """Read calibrated backscatter, which is invalid at zeros and border noise."""
        lines, pixels = self._to_product_coordinates(window)
        valid = ~self._detect_border_noise(window)
        values = []
        for band in self.bands:
            stored, band_valid = band.reader.read(window)
            amplitude = stored[0]
            power = np.square(amplitude, dtype=np.float32) - band.interpolate_noise(lines, pixels)
            sigma0 = power / np.square(band.calibration.interpolate(lines, pixels))
            values.append(np.maximum(sigma0, np.float32(_MIN_SIGMA0)))
            valid &= band_valid & (amplitude > 0)
        return np.array(values), valid

    def with_bands(self, band_indices: Sequence[int]) -> Reader:
        """Return a reader of the polarisations at `band_indices`."""
        return replace(
            self,
            band_names=select_items(self.band_names, band_indices),
            bands=select_items(self.bands, band_indices),
        )

    def _to_product_coordinates(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """Convert rows and columns to product lines and pixels, which differ if the file is downsampled."""
        shape = self.grid.height, self.grid.width
        lines, pixels = (
            (np.arange(*bounds) + 0.5) * full_length / length - 0.5
            for bounds, full_length, length in zip(window.toranges(), self.full_shape, shape)
        )
        return lines, pixels

    def _detect_border_noise(self, window: Window) -> np.ndarray:
        """Mask the pixels near the edges that are darker than the thermal noise, and so were not measured."""
        from scipy import ndimage  # every workflow imports this module, and few need scipy

        is_border_row, is_border_column = (
            np.minimum(axis, full_length - axis) < _BORDER_WIDTH
            for axis, full_length in zip(self._to_product_coordinates(window), self.full_shape)
        )
        if not (is_border_row.any() or is_border_column.any()):
            return np.zeros((window.height, window.width), bool)
        expanded = intersect_windows(expand_window(window, _BORDER_FILTER_SIZE), self.grid.window)
        power = np.square(self.co_polarised.reader.read(expanded)[0][0], dtype=np.float32)
        run_sums = np.add.reduceat(power[::3], np.arange(0, power.shape[1], 4), axis=1)
        if run_sums.min() >= 4 * _MAX_BORDER_THRESHOLD:  # no run of four pixels is dark enough
            return np.zeros((window.height, window.width), bool)
        noise = self.co_polarised.interpolate_noise(*self._to_product_coordinates(expanded))
        thresholds = np.clip(noise / 2, _MIN_BORDER_THRESHOLD, _MAX_BORDER_THRESHOLD)
        is_noise = ndimage.uniform_filter(power, _BORDER_FILTER_SIZE) < thresholds
        if is_noise.any():
            is_noise = ndimage.maximum_filter(is_noise, _BORDER_FILTER_SIZE) & (power < _MAX_BORDER_THRESHOLD)
        return is_noise[get_relative_slices(window, expanded)] & (is_border_row[:, None] | is_border_column)


def read_sentinel_1(files: ProductFiles, open_file: Callable[[Path], Reader]) -> tuple[Reader, SceneMetadata]:
    """Return a reader of sigma nought for each available polarisation, co-polarised first, and its metadata.

    Parameters
    ----------
    open_file : callable
        Returns a single-band reader of the digital numbers in a measurement file.
    """
    measurements_by_annotation = {
        name: matches[0]
        for name in files.names
        if re.search(f"{ANNOTATION_PATTERN}$", name, re.IGNORECASE)
        and (matches := files.find_files(re.escape(PurePosixPath(name).stem) + r"\.tiff?"))
    }
    if not measurements_by_annotation:
        raise files.make_missing_file_error(tr("its measurement files"))
    # VV and HH have one distinct letter, so they sort before VH and HV.
    names = sorted(measurements_by_annotation, key=lambda name: len(set(_get_polarisation(name))))
    polarisations = tuple(map(_get_polarisation, names))
    if len(set(polarisations)) < len(names):
        raise TerraSiftError(
            tr(
                "{name} contains several Sentinel-1 products; expected the directory or archive of one product.",
                name=files.name,
            )
        )
    paths = files.extract_files(list(measurements_by_annotation.values()))
    try:
        annotation = files.read_xml(names[0])
        is_denoised = annotation.findtext(".//thermalNoiseCorrectionPerformed") == "true"
        bands = tuple(
            _read_band(files, name, open_file(paths[measurements_by_annotation[name]]), is_denoised)
            for name in names
        )
        line_count = int(_require_text(annotation, ".//imageInformation/numberOfLines"))
        pixel_count = int(_require_text(annotation, ".//imageInformation/numberOfSamples"))
        grid = bands[0].reader.grid
        if not grid.crs:
            grid = _add_control_points(grid, annotation, line_count, pixel_count)
        time, mission = (_require_text(annotation, f"adsHeader/{tag}") for tag in ("startTime", "missionId"))
        metadata = SceneMetadata(
            dates=(SceneDate.parse(time[:10]),),
            sensor=f"Sentinel-{mission[1:]}",
            tags={TIME_TAG: f"{time[:19]}Z", SAR_UNITS_TAG: "power"},
        )
    except (AttributeError, TypeError, ValueError, SyntaxError) as error:
        raise make_damaged_metadata_error(names[0]) from error
    reader = Sentinel1Reader(
        name=files.name,
        grid=grid,
        band_names=polarisations,
        storage=bands[0].reader.storage,
        bands=bands,
        co_polarised=bands[0],
        full_shape=(line_count, pixel_count),
    )
    return reader, metadata


def _get_polarisation(annotation_name: str) -> str:
    return PurePosixPath(annotation_name).name.split("-")[3].upper()


def _read_band(
    files: ProductFiles, annotation_name: str, reader: Reader, is_denoised: bool
) -> PolarisationBand:
    """Read the calibration and noise tables that belong to an annotation file."""

    def read_table_file(prefix: str) -> Element:
        name = f"{prefix}-{PurePosixPath(annotation_name).name}"
        return files.read_xml(files.require_file(re.escape(name), name))

    calibration_root, noise_root = read_table_file("calibration"), read_table_file("noise")
    calibration = AnnotationTable.from_vectors(
        calibration_root.findall(".//calibrationVector"), "sigmaNought"
    )
    if is_denoised:
        return PolarisationBand(reader, calibration, None, ())
    if legacy_vectors := noise_root.findall(".//noiseVector"):  # before 2018
        range_noise = AnnotationTable.from_vectors(legacy_vectors, "noiseLut")
    else:
        range_noise = AnnotationTable.from_vectors(noise_root.findall(".//noiseRangeVector"), "noiseRangeLut")
    bound_tags = "firstAzimuthLine", "lastAzimuthLine", "firstRangeSample", "lastRangeSample"
    swaths = [
        AzimuthNoiseProfile(
            bounds=[float(_require_text(vector, tag)) for tag in bound_tags],
            lines=_parse_numbers(vector, "line"),
            factors=_parse_numbers(vector, "noiseAzimuthLut"),
        )
        for vector in noise_root.findall(".//noiseAzimuthVector")
    ]
    return PolarisationBand(reader, calibration, range_noise.drop_zeros(), swaths)


def _add_control_points(grid: Grid, annotation: Element, line_count: int, pixel_count: int) -> Grid:
    """Georeference a measurement file that has lost its control points with those of the annotation."""
    tags = "line", "pixel", "longitude", "latitude", "height"
    scales = grid.height / line_count, grid.width / pixel_count, 1, 1, 1
    points = [
        [float(_require_text(point, tag)) for tag in tags]
        for point in annotation.findall(".//geolocationGridPoint")
    ]
    return Grid(
        grid.width,
        grid.height,
        crs=CRS.from_epsg(4326).to_wkt(),
        gcps=tuple(map(tuple, (np.array(points) * scales).tolist())),
    )


def _require_text(element: Element, path: str) -> str:
    text = element.findtext(path)
    if text is None:
        raise ValueError(f"<{element.tag}> has no element {path}")
    return text


def _parse_numbers(element: Element, tag: str) -> np.ndarray:
    return np.array(_require_text(element, tag).split(), float)
