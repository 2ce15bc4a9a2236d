"""Writing a GeoTIFF tile by tile, verifying it, and reading it back."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import numpy as np
import rasterio
from rasterio.windows import Window

from ..base.errors import WriteError
from ..i18n import tr
from ..legend import Legend
from .gdal_errors import GDAL_ERRORS, get_gdal_message
from .source import RasterSource, close_pooled_datasets
from .styles import ColourRamp, TrueColourStyle, write_class_style, write_ramp_style, write_true_colour_style
from .tiling import Tiling, intersect_windows, pad_to_window

SPARSE_THRESHOLD_PIXELS = 200_000_000  # up to this size, nodata is fast to write, and some programs need it
UNCOMPRESSED_THRESHOLD_PIXELS = 16_000_000
# Zstandard is faster, but the official QGIS builds for macOS cannot read it.
_DEFLATE_OPTIONS = {"compress": "deflate", "zlevel": 1, "num_threads": "all_cpus"}
if hasattr(os, "register_at_fork"):
    # A forked child inherits GDAL's thread pool without its threads, and would wait for them indefinitely.
    os.register_at_fork(after_in_child=lambda: _DEFLATE_OPTIONS.update(num_threads="1"))


@dataclass(frozen=True)
class OutputLayer:
    """The description of a raster to write.

    Parameters
    ----------
    path : Path
        Where to write it.
    band_names : tuple of str
        One description for each band.
    legend : Legend, optional
        Makes it a class map. Without a legend, it is Float32 with NaN as nodata.
    style : ColourRamp or TrueColourStyle, optional
        The style of a Float32 raster.
    tags : mapping
        Dataset metadata.
    is_scratch : bool
        An intermediate result of the run, which is not compressed and gets no class style.
    is_noisy : bool
        Deflate shrinks its values by at most a third and makes writing over ten times slower, so a large
        layer is left uncompressed.
    """

    path: Path
    band_names: tuple[str, ...] = ("class",)
    legend: Legend | None = None
    style: ColourRamp | TrueColourStyle | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    is_scratch: bool = False
    is_noisy: bool = False

    @property
    def dtype(self) -> str:
        return self.legend.dtype if self.legend else "float32"

    @property
    def nodata(self) -> float:
        return self.legend.nodata if self.legend else float("nan")


@contextmanager
def open_layer(layer: OutputLayer, tiling: Tiling) -> Iterator[rasterio.io.DatasetWriter]:
    """Create the layer's GeoTIFF for writing. On exit, verify that it is complete and write its style."""
    block_height, block_width = tiling.block_shape
    close_pooled_datasets(layer.path)
    try:
        with rasterio.open(
            layer.path,
            "w",
            driver="GTiff",
            count=len(layer.band_names),
            dtype=layer.dtype,
            nodata=layer.nodata,
            tiled=True,
            blockxsize=block_width,
            blockysize=block_height,
            interleave="band",
            bigtiff="if_safer",
            sparse_ok=_is_sparse(tiling),
            **({} if _is_uncompressed(layer, tiling) else _DEFLATE_OPTIONS),
            **tiling.grid.to_profile(),
        ) as dataset:
            write_metadata(dataset, layer)
            yield dataset
        check_complete(layer.path, tiling)
    except GDAL_ERRORS as error:
        raise WriteError(layer.path, get_gdal_message(error)) from error
    write_style(layer)


def read_layer(layer: OutputLayer, window: Window) -> np.ndarray:
    """Read a window of the first band of a written layer, padded with nodata beyond the grid."""
    with RasterSource(str(layer.path)).open() as dataset:
        clipped = intersect_windows(window, Window(0, 0, dataset.width, dataset.height))
        return pad_to_window(dataset.read(1, window=clipped), clipped, window, layer.nodata)


def write_metadata(dataset: rasterio.io.DatasetWriter, layer: OutputLayer) -> None:
    """Write the layer's band names, tags and colour table to an open dataset."""
    dataset.descriptions = layer.band_names
    dataset.update_tags(**layer.tags, **(layer.legend.to_tags() if layer.legend else {}))
    if layer.legend:
        dataset.write_colormap(1, {entry.code: (*entry.rgb, 255) for entry in layer.legend.classes})


def write_style(layer: OutputLayer) -> None:
    """Write the layer's style sidecars, if it has a legend or a style."""
    if layer.legend and not layer.is_scratch:
        write_class_style(layer.path, layer.legend)
    elif isinstance(layer.style, TrueColourStyle):
        write_true_colour_style(layer.path, layer.style)
    elif layer.style:
        write_ramp_style(layer.path, layer.style)


def check_complete(path: Path, tiling: Tiling) -> None:
    """Raise `WriteError` if a block of a GeoTIFF is missing or truncated.

    GDAL does not report every failure of a deferred write.
    """
    file_size, is_sparse = path.stat().st_size, _is_sparse(tiling)
    (top, bottom), (left, right) = (
        tiling.region if is_sparse and tiling.region else tiling.grid.window
    ).toranges()
    with rasterio.open(path) as dataset:
        block_height, block_width = dataset.block_shapes[0]
        rows = range(top // block_height, -(-bottom // block_height))
        columns = range(left // block_width, -(-right // block_width))
        for band, row, column in product(dataset.indexes, rows, columns):
            offset = dataset.get_tag_item(f"BLOCK_OFFSET_{column}_{row}", "TIFF", bidx=band)
            size = dataset.get_tag_item(f"BLOCK_SIZE_{column}_{row}", "TIFF", bidx=band)
            is_intact = int(offset) + int(size) <= file_size if offset and size else is_sparse
            if not is_intact:
                raise WriteError(path, tr("part of it is missing"))


def _is_uncompressed(layer: OutputLayer, tiling: Tiling) -> bool:
    # A larger grid, or one that AREA clips, may be mostly nodata, which compresses well even if noisy.
    pixel_count = tiling.grid.width * tiling.grid.height
    is_single_scene = UNCOMPRESSED_THRESHOLD_PIXELS < pixel_count <= SPARSE_THRESHOLD_PIXELS
    return layer.is_scratch or (layer.is_noisy and is_single_scene and tiling.region is None)


def _is_sparse(tiling: Tiling) -> bool:
    """Return whether blocks of only nodata are omitted, which they are for a small region of a large grid."""
    region, pixel_count = tiling.region, tiling.grid.width * tiling.grid.height
    return region is not None and pixel_count > max(SPARSE_THRESHOLD_PIXELS, 4 * region.width * region.height)
