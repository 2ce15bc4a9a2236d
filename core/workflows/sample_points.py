"""A stratified random sample of a class map, to be labelled for an accuracy assessment."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from rasterio.windows import Window

from ..accuracy.sampling_design import allocate_points, compute_sample_size
from ..base.change_scheme import CHANGE_SCHEME_TAG, ChangeScheme
from ..base.point_columns import CLASS, DATE_REFERENCES, NAME, PIXEL, POINT, REFERENCE, SCHEME, WEIGHT
from ..base.table import PointTable
from ..i18n import tr
from ..imagery.class_map import ClassMap
from ..legend import Legend
from ..pipeline.opening import make_no_valid_pixel_error, open_class_map
from ..pipeline.rasters import RasterLike
from ..pipeline.run import LOCAL, Run, workflow
from ..pipeline.steps import Step
from ..pipeline.zonal_areas import count_classes_by_zone
from ..raster.class_histogram import ClassHistogram
from ..raster.grid import Grid
from ..raster.pixel_areas import PixelAreas
from ..specifications.accuracy import EXPECTED_ACCURACY, POINT_COUNT, SAMPLE_POINTS
from ..specifications.common import SEED

# For each class code, positions along the cumulative area of that class's pixels in one tile.
_AreaOffsets = dict[int, np.ndarray]


@workflow(SAMPLE_POINTS)
def sample_points(
    class_map: RasterLike,
    *,
    count: int = POINT_COUNT.default,
    precision: float | None = None,
    expected_accuracy: float = EXPECTED_ACCURACY.default,
    seed: int = SEED.default,
    nodata: int | None = None,
    run: Run = LOCAL,
) -> PointTable:
    """Draw random points within each class of a map, to be labelled for an accuracy assessment.

    Parameters
    ----------
    class_map : raster
        A raster of class codes, or the result of another workflow.
    count : int
        The number of points.
    precision : float, optional
        Overrides `count` with the sample size that estimates the map's accuracy to ± this many percentage points,
        with 95 % confidence.
    expected_accuracy : float
        A prior estimate of that accuracy, in %. A lower value requires more points for the same `precision`.
    seed : int
        The random seed. The same seed gives the same points.
    nodata : int, optional
        The nodata value, if the map does not declare it.
    run : Run, optional
        Threads, a cluster, and callbacks for messages, progress and cancellation.

    Returns
    -------
    PointTable
        Points at pixel centres, in random order, with an empty `reference` column for the labels. Those of a change
        map also have `ref_before` and `ref_after`, for the class on each date.

    Examples
    --------
    >>> geopandas.GeoDataFrame.from_features(terrasift.sample_points("map.tif", count=300))
    """
    classes = open_class_map(class_map, run, nodata)
    pixel_areas, windows = PixelAreas.from_grid(classes.grid), classes.plan_tiling().windows
    measuring, locating = run.select_executor(classes.reader).steps(Step.MEASURE, Step.MEASURE)
    count_tile = partial(count_classes_by_zone, classes, pixel_areas, None)
    tile_histograms = [histograms[None] for histograms in measuring.map(count_tile, windows)]
    histogram = ClassHistogram.from_histograms(tile_histograms)
    if not histogram.pixel_counts:
        raise make_no_valid_pixel_error(classes.name)
    legend = classes.build_legend(set(histogram.pixel_counts))
    if precision is not None:
        count = compute_sample_size(histogram, precision / 100, expected_accuracy / 100)
        run.feedback.info(
            tr("PRECISION={precision:g} requires {count} points.", precision=precision, count=count)
        )

    rng = np.random.default_rng(seed)
    offsets_by_tile = _sample_area_offsets(histogram, tile_histograms, count, rng)
    requests = [(windows[tile_index], offsets_by_tile[tile_index]) for tile_index in sorted(offsets_by_tile)]
    pixels = np.vstack(list(locating.map(partial(_locate_pixels, classes, pixel_areas), requests)))
    points = _build_point_table(rng.permutation(pixels), histogram, legend, classes.grid)
    return _add_date_columns(points, ChangeScheme.from_json(classes.tags.get(CHANGE_SCHEME_TAG)), legend)


def _sample_area_offsets(
    histogram: ClassHistogram, tile_histograms: Sequence[ClassHistogram], count: int, rng: np.random.Generator
) -> dict[int, _AreaOffsets]:
    """Sample along each class's cumulative area, so that probability is proportional to area; group by tile."""
    offsets_by_tile: dict[int, _AreaOffsets] = defaultdict(dict)
    for code, point_count in allocate_points(histogram, count).items():
        ranks = rng.choice(histogram.pixel_counts[code], point_count, replace=False)
        offsets = (ranks + 0.5) / histogram.pixel_counts[code] * histogram.weights[code]
        tile_starts = np.cumsum([0.0, *(tile.weights[code] for tile in tile_histograms)])
        tile_indices = np.searchsorted(tile_starts, offsets).clip(1) - 1
        for tile_index in np.unique(tile_indices).tolist():
            offsets_by_tile[tile_index][code] = offsets[tile_indices == tile_index] - tile_starts[tile_index]
    return offsets_by_tile


def _locate_pixels(
    class_map: ClassMap, pixel_areas: PixelAreas, request: tuple[Window, _AreaOffsets]
) -> np.ndarray:
    """Return a row (code, column, row) for the pixel at each area offset of a tile."""
    window, offsets_by_code = request
    tile, weights = class_map.read(window), pixel_areas.compute_weights(window).ravel()
    pixels = []
    for code, offsets in offsets_by_code.items():
        flat_indices = np.flatnonzero(tile.indices == tile.codes.index(code))
        ranks = np.searchsorted(weights[flat_indices].cumsum(dtype=float), offsets).clip(
            0, len(flat_indices) - 1
        )
        rows, columns = np.divmod(flat_indices[ranks], window.width)
        pixels.append(
            np.column_stack([np.full(len(rows), code), columns + window.col_off, rows + window.row_off])
        )
    return np.vstack(pixels)


def _build_point_table(
    pixels: np.ndarray, histogram: ClassHistogram, legend: Legend, grid: Grid
) -> PointTable:
    """Tabulate rows of (code, column, row). Each point's weight is the fraction of the map that it represents."""
    codes, columns, rows = pixels[:, 0].tolist(), pixels[:, 1], pixels[:, 2]
    names = dict(zip(legend.codes, legend.names))
    point_counts, total_weight = Counter(codes), sum(histogram.weights.values())
    records = [
        (
            number,
            code,
            names[code],
            None,
            histogram.weights[code] / total_weight / point_counts[code],
            outline,
        )
        for number, (code, outline) in enumerate(zip(codes, _format_pixel_outlines(columns, rows, grid)), 1)
    ]
    centres = np.column_stack(grid.to_map(columns + 0.5, rows + 0.5)).tolist()
    column_types = {POINT: int, CLASS: int, NAME: str, REFERENCE: str, WEIGHT: float, PIXEL: str}
    return PointTable(column_types, records, centres, grid.crs)


def _add_date_columns(points: PointTable, scheme: ChangeScheme | None, legend: Legend) -> PointTable:
    """Add the columns for labelling both dates, if the map has a `scheme`. Renamed change classes keep their codes."""
    if scheme is None:
        return points
    names = dict(zip(legend.codes, legend.names))
    change_names = [names.get(code, name) for code, name in enumerate(scheme.change_names)]
    scheme_json = replace(scheme, change_names=change_names).to_json()
    return replace(
        points,
        columns={**points.columns, **dict.fromkeys([*DATE_REFERENCES, SCHEME], str)},
        rows=[(*row, None, None, scheme_json) for row in points.rows],
    )


def _format_pixel_outlines(columns: np.ndarray, rows: np.ndarray, grid: Grid) -> list[str]:
    """Format each pixel's footprint as a WKT polygon in map coordinates."""
    xs, ys = grid.to_map(
        columns[:, None] + np.array([0.0, 1, 1, 0, 0]), rows[:, None] + np.array([0.0, 0, 1, 1, 0])
    )
    rings = (", ".join(f"{x:.12g} {y:.12g}" for x, y in zip(*ring)) for ring in zip(xs.tolist(), ys.tolist()))
    return [f"POLYGON(({ring}))" for ring in rings]
