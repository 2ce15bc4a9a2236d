"""Scripts equivalent to a composite and a trend. Each reads the same files as TerraSift, and writes the same format."""

from __future__ import annotations

import datetime
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import rasterio
from rasterio.windows import Window

BANDS = ("B02", "B03", "B04", "B08", "B11", "B12")
CLEAR_SCL_CODES = (2, 4, 5, 6, 7)
GEOTIFF_OPTIONS = {
    "driver": "GTiff",
    "tiled": True,
    "compress": "deflate",
    "zlevel": 1,
    "num_threads": "all_cpus",
}
FLOAT_OPTIONS = {
    **GEOTIFF_OPTIONS,
    "dtype": "float32",
    "nodata": np.nan,
    "interleave": "band",
    "bigtiff": "if_safer",
}


def find_band_files(directory: str) -> list[dict[str, Path]]:
    """Return the paths of each product in `directory`, by band name."""
    return [
        {file.stem.split("_")[-2]: file for file in product.rglob("*_*0m.*")}
        for product in sorted(Path(directory).resolve().iterdir())
    ]


def read_window(path: Path | str, window: Window, band: int | None = 1) -> np.ndarray:
    """Read a window of one band, or of all bands if `band` is None."""
    with rasterio.open(path) as dataset:
        return dataset.read(band, window=window)


def write_tiles(
    compute_tile: Callable[[Window], np.ndarray],
    template_path: Path | str,
    tile_size: int,
    output: str,
    band_count: int,
) -> None:
    """Compute tiles in a thread pool, and write them to a float32 GeoTIFF on the grid of `template_path`."""
    with rasterio.open(template_path) as template:
        grid = {key: template.profile[key] for key in ("crs", "transform", "width", "height")}
    windows = [
        Window(left, top, min(tile_size, grid["width"] - left), min(tile_size, grid["height"] - top))
        for top in range(0, grid["height"], tile_size)
        for left in range(0, grid["width"], tile_size)
    ]
    with (
        rasterio.Env(GDAL_CACHEMAX=64 * 2**20),
        ThreadPoolExecutor(os.cpu_count()) as pool,
        rasterio.open(output, "w", count=band_count, **grid, **FLOAT_OPTIONS) as destination,
    ):
        for window, values in zip(windows, pool.map(compute_tile, windows)):
            destination.write(values, window=window)


def composite_with_bottleneck(directory: str, output: str) -> None:
    """Write the median reflectance of the cloud-free observations, tile by tile."""
    import bottleneck

    scenes = find_band_files(directory)

    def compute_tile(window: Window) -> np.ndarray:
        scl_window = Window(*(value // 2 for value in window.flatten()))
        cloudy = (
            np.array([~np.isin(read_window(scene["SCL"], scl_window), CLEAR_SCL_CODES) for scene in scenes])
            .repeat(2, 1)
            .repeat(2, 2)
        )
        medians = []
        for band in BANDS:
            observations = np.array([read_window(scene[band], window) for scene in scenes], np.float32)
            observations[cloudy | (observations == 0)] = np.nan
            medians.append(bottleneck.nanmedian(observations, axis=0) * np.float32(1e-4))
        return np.array(medians)

    write_tiles(compute_tile, scenes[0]["B02"], tile_size=1024, output=output, band_count=len(BANDS))


def composite_with_odc(directory: str, output: str) -> None:
    """Write the median reflectance of the cloud-free observations, with odc-stac and Dask."""
    import odc.stac
    import pystac
    from pystac.extensions.projection import ProjectionExtension

    items = []
    for day, files in enumerate(find_band_files(directory)):
        item = pystac.Item(
            str(day),
            geometry=None,
            bbox=None,
            datetime=datetime.datetime(2020, 1, 1) + datetime.timedelta(day),
            properties={},
        )
        for band, file in files.items():
            item.add_asset(band, pystac.Asset(str(file), media_type=pystac.MediaType.COG, roles=["data"]))
            with rasterio.open(file) as dataset:
                ProjectionExtension.ext(item.assets[band], add_if_missing=True).apply(
                    epsg=dataset.crs.to_epsg(), shape=list(dataset.shape), transform=list(dataset.transform)
                )
        items.append(item)
    stac_config = {"*": {"assets": {"*": {"data_type": "uint16", "nodata": 0}}}}
    cube = odc.stac.load(items, chunks={"x": 1024, "y": 1024}, resolution=10, stac_cfg=stac_config)
    observations = cube[list(BANDS)].to_array("band")
    median = (
        observations.where(cube.SCL.isin(CLEAR_SCL_CODES) & (observations > 0))
        .astype("float32")
        .median("time")
        * 1e-4
    ).values
    grid = {
        "crs": str(cube.odc.crs),
        "transform": cube.odc.transform,
        "height": median.shape[1],
        "width": median.shape[2],
    }
    with rasterio.open(output, "w", count=len(BANDS), **grid, **FLOAT_OPTIONS) as destination:
        destination.write(median)


def fit_trend_with_bottleneck(path: str, output: str) -> None:
    """Write Sen's slope, the Mann-Kendall p-value and the count of valid values. There is no tie correction or class map."""
    import bottleneck
    from scipy.special import erfc

    def compute_tile(window: Window) -> np.ndarray:
        stored = read_window(path, window, None)
        values = np.where(stored == -3000, np.nan, stored).astype(np.float32).reshape(len(stored), -1).T
        earlier, later = np.triu_indices(len(stored), 1)
        statistics = []
        for block in np.array_split(values, max(1, len(values) // 4096)):
            differences = block.take(later, axis=1) - block.take(earlier, axis=1)
            score, count = bottleneck.nansum(np.sign(differences), axis=1), np.isfinite(block).sum(axis=1)
            z = (score - np.sign(score)) / np.sqrt(count * (count - 1) * (2 * count + 5) / 18)
            slopes = bottleneck.nanmedian(differences / (later - earlier).astype(np.float32), axis=1)
            statistics.append(np.array([slopes, erfc(np.abs(z) / np.sqrt(2)), count], np.float32))
        return np.hstack(statistics).reshape(3, window.height, window.width)

    write_tiles(compute_tile, path, tile_size=512, output=output, band_count=3)
