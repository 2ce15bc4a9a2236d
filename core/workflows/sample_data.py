"""Small simulated, georeferenced scenes, with training polygons and zones."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import rasterio
from rasterio.crs import CRS
from rasterio.transform import Affine

from ..imagery.dates import DATE_TAG
from ..numerics import simulation
from ..numerics.spectral_indices import ROLES
from ..pipeline.run import LOCAL, Run, workflow
from ..pipeline.staging import make_temporary_path
from ..raster.grid import Grid, transform_coordinates
from ..raster.source import PathLike
from ..raster.styles import TRUE_COLOUR_STYLE, write_class_style, write_true_colour_style
from ..specifications.setup import SAMPLE_DATA
from ..timeseries.land_cover import build_cover_legend
from ..timeseries.method.sdg_rules import CROPS, GRASS, OTHER_LAND, WATER

SITES_PER_CLASS, SITE_SIZE = 6, 8
_UTM = CRS.from_epsg(32651).to_wkt()


@workflow(SAMPLE_DATA)
def sample_data(output_folder: PathLike | None = None, *, run: Run = LOCAL) -> dict[str, Path]:
    """Write small simulated scenes, with training polygons and zones. None shows a real location.

    Parameters
    ----------
    output_folder : path, optional
        The output directory; by default, a temporary one.
    run : Run, optional
        Threads, a cluster, and callbacks for messages, progress and cancelling.

    Returns
    -------
    dict[str, Path]
        The files by name: before, after, training, zones, sar, water and ground; and for the series, ndvi,
        rainfall, cover_before and cover_after.

    Examples
    --------
    >>> files = terrasift.sample_data("samples")
    """
    directory = Path(output_folder or make_temporary_path("samples"))
    rng, files = np.random.default_rng(7), {}

    def stage_file(name: str, file_name: str) -> Path:
        files[name] = directory / f"simulated_{file_name}"
        return run.staging.stage(files[name])

    land_grid, dates = _make_grid(30, 420_000, 4_780_000), simulation.simulate_dryland(rng)
    for name, year, (_, reflectance) in zip(("before", "after"), (2015, 2025), dates):
        path = stage_file(name, f"land_{year}.tif")
        _write_raster(path, reflectance, land_grid, names=ROLES, tags={DATE_TAG: f"{year}-08-15"})
        write_true_colour_style(path, TRUE_COLOUR_STYLE)
    _write_boxes(
        stage_file("training", "training.geojson"),
        _sample_stable_sites(dates[0][0], dates[1][0], rng),
        land_grid,
    )
    half_size, size = simulation.SCENE_SIZE // 2, simulation.SCENE_SIZE
    zones = [((0, 0, half_size, size), {"zone": "West"}), ((half_size, 0, size, size), {"zone": "East"})]
    _write_boxes(stage_file("zones", "zones.geojson"), zones, land_grid, segment_count=32)

    oil, colours = simulation.simulate_slick(rng), ("red", "green", "blue")
    _write_raster(
        stage_file("sar", "oil_sar.tif"),
        simulation.simulate_sar_sea(oil, rng),
        _make_grid(20, 300_000, 4_300_000),
        ("VV",),
    )
    _write_raster(
        stage_file("water", "oil_on_water.tif"),
        simulation.simulate_optical_sea(oil, rng),
        _make_grid(1, 310_000, 4_300_000),
        colours,
    )
    _write_raster(
        stage_file("ground", "oil_on_ground.tif"),
        simulation.simulate_stained_soil(rng),
        _make_grid(0.1, 400_000, 4_560_000),
        colours,
    )
    _write_series(stage_file, [classes for classes, _ in dates], rng)
    return files


def _write_series(
    stage_file: Callable[[str, str], Path], classes: list[np.ndarray], rng: np.random.Generator
) -> None:
    """Write the dryland's monthly NDVI and rainfall, and its land cover in the first and last years."""
    ndvi, rain = simulation.simulate_dryland_series(classes, rng)
    months = [f"{year}-{month:02}" for year in simulation.YEARS for month in range(1, 13)]
    for name, values in (("ndvi", ndvi.round(3)), ("rainfall", rain.round(1))):
        grid = _make_grid(30 * simulation.SCENE_SIZE / len(values[0]), 420_000, 4_780_000, len(values[0]))
        _write_raster(stage_file(name, f"{name}.tif"), values.astype(np.float32), grid, months)
    codes, legend = np.array([WATER, CROPS, GRASS, OTHER_LAND], np.uint8), build_cover_legend()
    for name, year, date_classes in zip(
        ("cover_before", "cover_after"), (simulation.YEARS[0], simulation.YEARS[-1]), classes
    ):
        path = stage_file(name, f"cover_{year}.tif")
        _write_raster(
            path,
            codes[date_classes][None],
            _make_grid(30, 420_000, 4_780_000),
            names=("class",),
            tags=legend.to_tags(),
        )
        write_class_style(path, legend)


def _make_grid(pixel_size: float, left: float, top: float, size: int = simulation.SCENE_SIZE) -> Grid:
    return Grid(size, size, Affine(pixel_size, 0, left, 0, -pixel_size, top), _UTM)


def _write_raster(
    path: Path, values: np.ndarray, grid: Grid, names: Sequence[str], tags: dict[str, str] | None = None
) -> None:
    layout = {"driver": "GTiff", "count": len(values), "dtype": values.dtype, "compress": "deflate"}
    with rasterio.open(path, "w", **layout, **grid.to_profile()) as dataset:
        dataset.write(values)
        dataset.descriptions = tuple(names)
        dataset.update_tags(SOURCE="Simulated by TerraSift; not a real place", **(tags or {}))


def _sample_stable_sites(
    before: np.ndarray, after: np.ndarray, rng: np.random.Generator
) -> list[tuple[tuple[int, ...], dict[str, str]]]:
    """Select squares that contain a single class on both dates."""
    cell_count = simulation.SCENE_SIZE // SITE_SIZE
    cells = np.array([before, after]).reshape(2, cell_count, SITE_SIZE, cell_count, SITE_SIZE)
    return [
        ((left, top, left + SITE_SIZE, top + SITE_SIZE), {"class": name})
        for label, name in enumerate(simulation.LAND_CLASSES)
        for top, left in (
            SITE_SIZE * rng.permutation(np.argwhere((cells == label).all(axis=(0, 2, 4))))[:SITES_PER_CLASS]
        ).tolist()
    ]


def _write_boxes(
    path: Path, boxes: Sequence[tuple[tuple[int, ...], dict[str, str]]], grid: Grid, segment_count: int = 1
) -> None:
    """Write boxes in degrees. A long edge needs a `segment_count` over 1 to stay straight on the grid."""
    features, positions = [], np.linspace(0, 4, 4 * segment_count + 1)
    for (left, top, right, bottom), properties in boxes:
        corners = grid.to_map(
            np.interp(positions, range(5), [left, left, right, right, left]),
            np.interp(positions, range(5), [top, bottom, bottom, top, top]),
        )
        ring = np.column_stack(transform_coordinates(grid.crs, "EPSG:4326", *corners)).round(8).tolist()
        features.append(
            {
                "type": "Feature",
                "properties": properties,
                "geometry": {"type": "Polygon", "coordinates": [ring]},
            }
        )
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:OGC:1.3:CRS84"}}
    path.write_text(
        json.dumps({"type": "FeatureCollection", "crs": crs, "features": features}), encoding="utf-8"
    )
