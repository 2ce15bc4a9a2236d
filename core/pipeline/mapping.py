"""Applying a fitted model to a scene, to produce a class map with its areas and polygons."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Optional, Protocol, Union

import numpy as np
from rasterio.windows import Window

from ..base.feedback import Feedback
from ..base.parameters import validate_fields
from ..i18n import tr
from ..imagery.class_map import ClassMap
from ..imagery.scene import PixelBlock, Scene
from ..legend import Legend
from ..raster.class_histogram import Areas, ClassHistogram
from ..raster.source import PathLike
from ..raster.styles import ColourRamp
from ..raster.tiling import crop_halo, expand_window
from ..raster.writer import OutputLayer
from ..raster.zones import Zones
from ..specifications.common import MAP_OUTPUT_FIELDS
from ..vector.features import VectorLike
from .opening import make_no_valid_pixel_error
from .patches.patch_index import WrittenMap, build_patch_index
from .patches.polygons import trace_polygons
from .patches.sieve import sieve_patches
from .rasters import open_raster
from .results import MapResult
from .run import Run
from .steps import Step
from .thumbnails import CellSums, Thumbnail, ThumbnailGrid, sum_colours
from .writing import Arrays, fill_nodata, write_tiles
from .zonal_areas import measure_areas

CLASSES = "classes"
LARGE_MAP_PIXELS = 10_000_000

# A tile's histogram for each class layer, and its contribution to the thumbnail; None if it has no valid pixel.
_TileSummary = Optional[tuple[dict[str, ClassHistogram], Optional[CellSums]]]


class Predictor(Protocol):
    """A fitted model. It must be picklable and thread-safe.

    A predictor that allocates many tile-sized arrays declares their number as `depth`, to get smaller tiles.
    """

    @property
    def halo(self) -> int:
        """The distance, in pixels, up to which a pixel's result depends on its neighbours."""

    def predict(self, pixels: PixelBlock) -> Arrays:
        """Return the legend's codes under the key CLASSES, and any extra layers, all including the halo."""


@dataclass(frozen=True)
class MapOutput:
    """Where to write a class map, and how to post-process it.

    Parameters
    ----------
    path : path, optional
        The GeoTIFF to write. By default, a temporary file that is deleted when the process exits.
    min_patch : float
        The minimum mapping unit: smaller patches are merged into their surroundings. In m², or in pixels
        if the scale is unknown.
    polygons : bool
        Whether to trace each patch as a polygon.
    report : path, optional
        The HTML report to write.
    zones : vectors, optional
        Polygons in which the class areas are also measured. They do not clip the map.
    zone_field : str, optional
        The field that contains the zone names.
    """

    path: PathLike | None = None
    min_patch: float = 0
    polygons: bool = False
    report: PathLike | None = None
    zones: VectorLike | None = None
    zone_field: str | None = None

    def __post_init__(self) -> None:
        validate_fields(self, MAP_OUTPUT_FIELDS)

    @classmethod
    def coerce(cls, output: OutputLike) -> MapOutput:
        """Return a `MapOutput` unchanged, or wrap a path or None in one."""
        return output if isinstance(output, MapOutput) else cls(output)


OutputLike = Union[PathLike, MapOutput, None]


@dataclass(frozen=True)
class MapTarget:
    """A `MapOutput` with the staged paths of its raster and its report, and the raster's tags."""

    output: MapOutput
    raster: Path
    report: Path | None
    tags: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def stage(cls, output: OutputLike, run: Run) -> MapTarget:
        """Stage the output's files. Call this first, so that an invalid path fails before any computation."""
        output = MapOutput.coerce(output)
        raster = run.stage_raster(output.path)
        return cls(output, raster, run.staging.stage(output.report) if output.report else None)


def stage_float_layer(
    path: PathLike | None, band_names: Sequence[str], ramp: ColourRamp, run: Run, is_noisy: bool = False
) -> OutputLayer | None:
    """Stage an optional Float32 output; None if it has no `path`. See `OutputLayer` for `is_noisy`."""
    if not path:
        return None
    return OutputLayer(run.stage_raster(path), tuple(band_names), style=ramp, is_noisy=is_noisy)


def map_scene(
    scene: Scene,
    predictor: Predictor,
    legend: Legend,
    target: MapTarget,
    run: Run,
    extras: Mapping[str, OutputLayer | None] | None = None,
    count_patches: bool = False,
    patch_mean: str | None = None,
) -> MapResult:
    """Classify a scene tile by tile, and return the written map with its areas.

    Parameters
    ----------
    scene : Scene
        The imagery.
    predictor : Predictor
        The fitted model.
    legend : Legend
        The classes whose codes the predictor returns.
    target : MapTarget
        The staged output, with its minimum mapping unit and whether to trace polygons.
    run : Run
        A started run.
    extras : mapping of str to OutputLayer or None, optional
        Layers to write from the predictor's arrays of the same names. Those that are None are skipped.
    count_patches : bool
        Whether to count each class's patches even if no polygons are traced.
    patch_mean : str, optional
        The name of the predictor's array whose mean is computed for each polygon.
    """
    output = target.output
    zones = Zones.from_vectors(output.zones, output.zone_field, scene.grid)
    final_layer = raw_layer = OutputLayer(target.raster, legend=legend, tags=target.tags)
    if output.min_patch:
        raw_layer = replace(final_layer, path=run.staging.make_scratch_path("raw.tif"), is_scratch=True)
    layers = {CLASSES: raw_layer, **{name: layer for name, layer in (extras or {}).items() if layer}}
    if output.polygons and patch_mean and patch_mean not in layers:
        layers[patch_mean] = OutputLayer(run.staging.make_scratch_path("measure.tif"), is_scratch=True)
    extent = scene.region or scene.grid.window
    is_large = extent.width * extent.height > LARGE_MAP_PIXELS
    if is_large and output.polygons and not output.min_patch and len(legend.classes) > 2:
        run.feedback.warn(
            tr("A map this large may have millions of patches; MIN_PATCH makes fewer polygons.")
        )
    map_run, sieve_run, zone_run, patch_run = run.steps(
        Step.MAP,
        Step.SIEVE if output.min_patch else None,
        Step.MEASURE if zones else None,
        Step.TRACE if output.polygons else None,
    )

    thumbnail = Thumbnail(scene, ThumbnailGrid.from_scene(scene)) if target.report else None
    histogram = write_predictions(scene, predictor, layers, run=map_run, thumbnail=thumbnail)[CLASSES]
    if output.min_patch:
        raw_map = WrittenMap(raw_layer, scene.pixel_areas, scene.region)
        histogram = sieve_patches(raw_map, output.min_patch, final_layer, sieve_run)
    result = MapResult(
        path=run.staging.get_destination(target.raster),
        staged_path=target.raster,
        areas=Areas(legend, histogram, scene.pixel_areas),
        thumbnail=thumbnail,
    )
    log_areas(result.areas, run.feedback)
    result = measure_zones(result, zones, zone_run)

    if output.polygons or count_patches:
        final_map = WrittenMap(final_layer, scene.pixel_areas, scene.region)
        index_run, trace_run = patch_run.split(2)
        patch_index = build_patch_index(final_map, index_run)
        result = replace(result, patches=patch_index.counts)
        if output.polygons:
            mean_layer = layers[patch_mean] if patch_mean else None
            result = replace(result, polygons=trace_polygons(final_map, patch_index, mean_layer, trace_run))
    return result


def measure_zones(result: MapResult, zones: Zones | None, run: Run) -> MapResult:
    """Return a map with its class areas in each of `zones`, or unchanged if there are none."""
    if zones is None:
        return result
    class_map = ClassMap.from_raster(open_raster(result, run), result.areas.legend)
    zonal_areas = measure_areas(class_map, result.areas.pixel_areas, zones, run.local)
    return replace(result, zones=zones, areas_by_zone=zonal_areas.by_zone)


def write_predictions(
    scene: Scene,
    predictor: Predictor,
    layers: Mapping[str, OutputLayer],
    run: Run,
    thumbnail: Thumbnail | None = None,
) -> dict[str, ClassHistogram]:
    """Write the predictor's arrays to the layers of the same names; return each class layer's histogram.

    The imagery is accumulated in `thumbnail` in the same pass.
    """
    float_band_count = sum(len(layer.band_names) for layer in layers.values() if not layer.legend)
    extra_bands = float_band_count + getattr(predictor, "depth", 0)
    totals = {name: ClassHistogram() for name, layer in layers.items() if layer.legend}
    has_valid_pixel = False

    def collect(summary: _TileSummary) -> None:
        nonlocal has_valid_pixel
        if summary is None:
            return
        has_valid_pixel = True
        histograms, colour_sums = summary
        if thumbnail:
            thumbnail.add(colour_sums)
        for name, histogram in histograms.items():
            totals[name].add(histogram)

    write_tiles(
        partial(_predict_tile, scene, predictor, layers, thumbnail.grid if thumbnail else None),
        scene.plan_tiling(predictor.halo, extra_bands, run.tile_size),
        layers,
        run=run.select_executor(scene.reader),
        collect=collect,
    )
    if not has_valid_pixel:
        raise make_no_valid_pixel_error(scene)
    return totals


def log_areas(areas: Areas, feedback: Feedback) -> None:
    """Log the area, pixel count and percentage of each class."""
    for row in areas.table:
        feedback.info(
            tr(
                "{name}: {km2} km² ({pixels:,} pixels, {share:.2f} %)",
                name=row["name"],
                km2="NULL" if row["area_km2"] is None else f"{row['area_km2']:.9g}",
                pixels=row["pixels"],
                share=row["percent"] or 0,
            )
        )


def predict_window(scene: Scene, predictor: Predictor, window: Window) -> tuple[Arrays, np.ndarray]:
    """Return the predictor's arrays for one window, identical to those of the entire map, and the valid mask.

    There are no arrays if no pixel is valid.
    """
    return _predict_block(predictor, scene.read(expand_window(window, predictor.halo)))


def _predict_block(predictor: Predictor, pixels: PixelBlock) -> tuple[Arrays, np.ndarray]:
    """Predict on a block that includes the halo, and crop the halo from the results."""
    valid = crop_halo(pixels.valid, predictor.halo)
    predictions = predictor.predict(pixels) if valid.any() else {}
    return {name: crop_halo(array, predictor.halo) for name, array in predictions.items()}, valid


def _predict_tile(
    scene: Scene,
    predictor: Predictor,
    layers: Mapping[str, OutputLayer],
    thumbnail_grid: ThumbnailGrid | None,
    window: Window,
) -> tuple[Arrays, _TileSummary]:
    pixels = scene.read(expand_window(window, predictor.halo))
    predictions, valid = _predict_block(predictor, pixels)
    if not predictions:
        return {}, None
    arrays = {name: fill_nodata(predictions[name], valid, layer) for name, layer in layers.items()}
    histograms = {
        name: WrittenMap(layer, scene.pixel_areas).compute_histogram(arrays[name], window)
        for name, layer in layers.items()
        if layer.legend
    }
    colour_sums = sum_colours(scene, thumbnail_grid, pixels, window) if thumbnail_grid else None
    return arrays, (histograms, colour_sums)
