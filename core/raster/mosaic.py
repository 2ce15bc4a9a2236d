"""Writing a raster as a mosaic: a directory of Cloud Optimised GeoTIFFs, referenced by one VRT."""

from __future__ import annotations

import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, parse  # nosec B405  # parses only GDAL's own output

import rasterio
import rasterio.shutil
from rasterio.windows import Window

from ..base.errors import WriteError
from .alignment import crop_grid
from .gdal_errors import GDAL_ERRORS, get_gdal_message
from .grid import Grid
from .styles import add_category_names
from .tiling import OUTPUT_BLOCK_SIZE, Tiling
from .writer import OutputLayer, check_complete, open_layer, write_metadata, write_style

MOSAIC_SUFFIX = ".vrt"
MOSAIC_TILE_GLOB = "row*_column*.tif"
_COG_OPTIONS = {
    "driver": "COG",
    "bigtiff": "if_safer",
    "compress": "deflate",
    "level": 1,
    "blocksize": OUTPUT_BLOCK_SIZE,
    "resampling": "nearest",
}


def is_mosaic(layer: OutputLayer) -> bool:
    """Return whether the layer is written as a VRT of several files."""
    return layer.path.suffix.lower() == MOSAIC_SUFFIX and not layer.is_scratch


def get_mosaic_directory(mosaic_path: Path) -> Path:
    """Return the directory that contains the files of the VRT at `mosaic_path`."""
    return mosaic_path.with_name(f"{mosaic_path.name}.parts")


def get_mosaic_tile_path(directory: Path, mosaic_tile: Window) -> Path:
    """Return the path of the file that covers one window of a mosaic."""
    return directory / f"row{mosaic_tile.row_off}_column{mosaic_tile.col_off}.tif"


@contextmanager
def open_mosaic_tile(
    layer: OutputLayer, tiling: Tiling, mosaic_tile: Window, directory: Path
) -> Iterator[rasterio.io.DatasetWriter]:
    """Open the file for one window of a mosaic for writing.

    The file is moved into `directory` atomically on exit, because a cluster may run a task twice.
    """
    file_tiling = Tiling(crop_grid(tiling.grid, mosaic_tile), tiling.width, tiling.height)
    path = get_mosaic_tile_path(directory, mosaic_tile)
    partial_path = directory / f"{uuid.uuid4().hex}.tif"
    with tempfile.TemporaryDirectory() as scratch_directory:
        uncompressed = replace(layer, path=Path(scratch_directory, path.name), is_scratch=True)
        with open_layer(uncompressed, file_tiling) as dataset:
            yield dataset
        try:
            rasterio.shutil.copy(uncompressed.path, partial_path, **_COG_OPTIONS)
            check_complete(partial_path, file_tiling)
            partial_path.replace(path)
        except (*GDAL_ERRORS, OSError) as error:
            raise WriteError(layer.path, get_gdal_message(error)) from error


def write_mosaic(layer: OutputLayer, grid: Grid, mosaic_tiles: Sequence[Window]) -> None:
    """Write the VRT and the style of a mosaic whose files exist. Pixels outside `mosaic_tiles` are nodata."""
    band_profile = {"count": len(layer.band_names), "dtype": layer.dtype, "nodata": layer.nodata}
    with rasterio.open(layer.path, "w", driver="VRT", **band_profile, **grid.to_profile()) as dataset:
        write_metadata(dataset, layer)
    document = parse(layer.path)  # nosec B314
    relative_directory = Path(get_mosaic_directory(layer.path).name)
    for band in document.findall("VRTRasterBand"):
        if layer.legend:
            add_category_names(band, layer.legend)
        for mosaic_tile in mosaic_tiles:
            _add_source(band, get_mosaic_tile_path(relative_directory, mosaic_tile), mosaic_tile)
    document.write(layer.path, encoding="utf-8", xml_declaration=False)
    write_style(layer)


def _add_source(band: Element, relative_path: Path, window: Window) -> None:
    """Add the file that covers `window` to a band of a VRT."""
    source, width, height = SubElement(band, "SimpleSource"), str(window.width), str(window.height)
    SubElement(source, "SourceFilename", relativeToVRT="1").text = relative_path.as_posix()
    SubElement(source, "SourceBand").text = band.get("band")
    # With SourceProperties, GDAL defers opening the file until it is read.
    data_type = band.attrib["dataType"]
    SubElement(source, "SourceProperties", RasterXSize=width, RasterYSize=height, DataType=data_type)
    for name, left, top in (("SrcRect", 0, 0), ("DstRect", window.col_off, window.row_off)):
        SubElement(source, name, xOff=str(left), yOff=str(top), xSize=width, ySize=height)
