"""Writing the cloud-free composite of several acquisitions, and building its report."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from rasterio.windows import Window

from ..base.errors import TerraSiftError
from ..base.number_format import format_percent
from ..base.table import Table
from ..i18n import tr
from ..imagery.composite import MEDIAN, CompositeReader, Observation
from ..imagery.reader import Reader
from ..imagery.scene import Scene, SceneMetadata
from ..legend import Legend
from ..numerics.spectral_indices import ROLES
from ..pipeline.map_views import MapView
from ..pipeline.rasters import open_raster
from ..pipeline.reporting import build_limitations_section
from ..pipeline.results import RasterResult
from ..pipeline.run import Run
from ..pipeline.writing import Arrays, fill_nodata, write_tiles
from ..raster.class_histogram import Areas, ClassHistogram
from ..raster.styles import TRUE_COLOUR_STYLE, TrueColourStyle
from ..raster.tiling import Tiling
from ..raster.writer import OutputLayer
from ..report.page import Section, build_summary_section
from .inputs import Acquisition

SCENES_TAG = "TERRASIFT_SCENES"
COUNT_LAYER = "count"
COUNT_CLASS_LAYER = "count_classes"
_BANDS_LAYER = "bands"
_COUNT_CLASS_BREAKS = (1, 2, 3, 5, 10)  # the lowest observation count of each class after class 0
_OUTSIDE_AREA = 255

# The area of each count class, and the number of pixels that each observation contributes to.
_TileSummary = tuple[ClassHistogram, np.ndarray]


class NoValidObservationError(TerraSiftError):
    """Every scene is cloud or nodata in the entire area of interest."""

    def __init__(self) -> None:
        super().__init__(
            tr("No scene has cloud-free pixels in the area of interest; add scenes, or widen the date range.")
        )


@dataclass(frozen=True, repr=False)
class CompositeResult(RasterResult):
    """A cloud-free composite.

    Attributes
    ----------
    scenes : Table
        Each scene's date and sensor, and the cloud-free pixels that it contributed.
    observation_areas : Areas
        The area in each class of observation count.
    covered_percent : float
        The percentage of the area of interest that has at least one cloud-free observation.
    method : str
        "median" or "greenest".
    """

    summary_fields = ("path", "valid_km2", "covered_percent", "scenes")

    scenes: Table
    observation_areas: Areas
    covered_percent: float
    method: str

    @property
    def valid_km2(self) -> float | None:
        """The area that has at least one cloud-free observation; None if the pixel size is unknown."""
        return self.observation_areas.sum_km2(self.observation_areas.legend.codes[1:])

    def build_report_sections(self, count_class_layer: OutputLayer, run: Run) -> list[Section]:
        """Build the report, with the map of observation counts from `count_class_layer`."""
        coverage = tr(
            "{used} of {count} scenes have cloud-free pixels. Together they cover {percent} of the area of "
            "interest.",
            used=sum(map(bool, self.scenes.column("pixels"))),
            count=len(self.scenes),
            percent=format_percent(self.covered_percent),
        )
        if self.method == MEDIAN:
            method = tr("Each band is the median of the pixel's cloud-free observations.")
        else:
            method = tr(
                "This is a maximum-NDVI composite: each pixel is its cloud-free observation with the highest "
                "NDVI, excluding shadow and haze over water."
            )
        limitation = tr("Where a pixel has only one or two observations, undetected cloud remains in it.")
        reader = open_raster(self, run).reader
        roles = {role: band_index for band_index, role in enumerate(reader.band_names)}
        view = MapView(
            count_class_layer.path,
            self.observation_areas,
            tr("Cloud-free observations"),
            scene=Scene(reader, self.observation_areas.pixel_areas, SceneMetadata(roles)),
        )
        return [
            build_summary_section(coverage, method),
            build_limitations_section(limitation),
            Section(tr("Coverage"), [view, self.observation_areas.table]),
            Section(tr("Scenes"), [self.scenes]),
        ]


def write_composite(
    acquisitions: Sequence[Acquisition],
    region: Scene,
    method: str,
    path: Path,
    extra_layers: Mapping[str, OutputLayer],
    run: Run,
    requested_km2: float | None = None,
    tags: Mapping[str, str] | None = None,
) -> CompositeResult:
    """Write the composite of `acquisitions` on the grid of `region` to the staged `path`.

    Parameters
    ----------
    method : {"median", "greenest"}
    extra_layers : mapping
        Optional outputs: `COUNT_LAYER` for the observation count, and `COUNT_CLASS_LAYER` for its classes.
    requested_km2 : float, optional
        The size of the entire area of interest, if it extends beyond the grid.
    tags : mapping, optional
        Additional raster tags.

    Raises
    ------
    NoValidObservationError
        If no acquisition has a cloud-free pixel in the region.
    """
    if not acquisitions:
        raise NoValidObservationError
    roles = find_common_roles([acquisition.scene for acquisition in acquisitions], run)
    observations = [
        Observation.from_reader(_select_roles(acquisition.scene, roles), region.grid, acquisition.overpass)
        for acquisition in acquisitions
    ]
    composite = CompositeReader.from_observations(
        name=path.name, grid=region.grid, band_names=roles, observations=observations, method=method
    )
    style = TRUE_COLOUR_STYLE if roles[:3] == ROLES[:3] else _build_false_colour_style(roles)
    all_tags = {**_build_tags(acquisitions, method), **(tags or {})}
    layers = {_BANDS_LAYER: OutputLayer(path, roles, style=style, tags=all_tags), **extra_layers}
    histogram, contributions = ClassHistogram(), np.zeros(len(observations), np.int64)

    def collect(summary: _TileSummary | None) -> None:
        if summary:
            histogram.add(summary[0])
            contributions[:] += summary[1]

    write_tiles(
        task=partial(_composite_tile, composite, region, layers),
        tiling=_plan_tiling(composite, run.tile_size),
        layers=layers,
        run=run.select_executor(composite),
        collect=collect,
    )
    if not contributions.any():
        raise NoValidObservationError

    areas = Areas(build_observation_count_legend(), histogram, region.pixel_areas)
    covered_fraction = 1 - histogram.weights[0] / sum(histogram.weights.values())
    if requested_km2 and areas.total_km2:
        covered_fraction *= min(1, areas.total_km2 / requested_km2)
    unused_names = [
        acquisition.scene.name for acquisition, count in zip(acquisitions, contributions) if not count
    ]
    if unused_names:
        run.feedback.note(
            tr("These scenes contribute no cloud-free pixels: {names}.", names=", ".join(unused_names))
        )
    return CompositeResult(
        path=run.staging.get_destination(path),
        staged_path=path,
        scenes=_tabulate_scenes(acquisitions, contributions.tolist(), sum(histogram.pixel_counts.values())),
        observation_areas=areas,
        covered_percent=100 * covered_fraction,
        method=method,
    )


def find_common_roles(scenes: Sequence[Scene], run: Run) -> tuple[str, ...]:
    """Return the band roles that all `scenes` have, and warn about those that only some have."""
    roles = tuple(role for role in ROLES if all(role in scene.metadata.roles for scene in scenes))
    for role in ROLES:
        incomplete_names = [scene.name for scene in scenes if role not in scene.metadata.roles]
        if 0 < len(incomplete_names) < len(scenes):
            run.feedback.warn(
                tr("The band {band} is left out, as {name} lacks it.", band=role, name=incomplete_names[0])
            )
    return roles


def build_observation_count_legend() -> Legend:
    """Return the legend of the classes of observation count. Code 0 is no observation."""
    names = [tr("No cloud-free observation"), "1", "2", "3–4", "5–9", "≥ 10"]
    return Legend.numbered(names, ["#d7301f", "#fdcc8a", "#ffffb2", "#a1dab4", "#41b6c4", "#225ea8"], first=0)


def _plan_tiling(composite: CompositeReader, tile_size: int | None) -> Tiling:
    """Choose tiles that contain entire blocks of the files, so that each block is decoded once."""
    band_count = len(composite.band_names)
    if composite.storage.is_striped and not tile_size:
        tiling = Tiling.plan(composite.grid, band_count, is_striped=True)
    else:
        tile_size = tile_size or (1024 if composite.storage.block_size > 512 else 512)
        tiling = Tiling(composite.grid, tile_size, tile_size)
    return replace(tiling, depth=2 * band_count)  # the buffered observations weigh as much as the result


def _composite_tile(
    composite: CompositeReader, region: Scene, layers: Mapping[str, OutputLayer], window: Window
) -> tuple[Arrays, _TileSummary | None]:
    in_area = region.read(window).valid
    if not in_area.any():
        return {}, None
    values, counts, contributions = composite.compose(window, in_area)
    possible_counts = np.arange(len(composite.observations) + 1)
    class_by_count = np.searchsorted(_COUNT_CLASS_BREAKS, possible_counts, "right").astype(np.uint8)
    classes = np.where(in_area, class_by_count.take(counts), np.uint8(_OUTSIDE_AREA))
    arrays = {
        name: fill_nodata(array, in_area, layers[name])
        for name, array in ((COUNT_LAYER, counts), (COUNT_CLASS_LAYER, classes))
        if name in layers
    }
    if contributions.any():
        arrays[_BANDS_LAYER] = values
    histogram = ClassHistogram.from_indices(classes, region.pixel_areas.compute_weights(window), 256)
    return arrays, (histogram.group_by(lambda code: None if code == _OUTSIDE_AREA else code), contributions)


def _select_roles(scene: Scene, roles: Sequence[str]) -> Reader:
    """Return a reader of the bands with `roles`, in that order, clipped to the scene's area."""
    band_indices = [scene.metadata.roles[role] for role in roles]
    if band_indices != list(range(len(scene.band_names))):
        scene = scene.with_bands(band_indices)
    return scene.clipped_reader


def _build_false_colour_style(roles: Sequence[str]) -> TrueColourStyle:
    return TrueColourStyle(roles.index("nir") + 1, roles.index("red") + 1, 1, 0.5)


def _build_tags(acquisitions: Sequence[Acquisition], method: str) -> dict[str, str]:
    """Describe the composite, which takes the median date of its acquisitions."""
    dates = [acquisition.date for acquisition in acquisitions if acquisition.date]
    sources = [acquisition.scene.metadata for acquisition in acquisitions]
    metadata = SceneMetadata(
        dates=(dates[(len(dates) - 1) // 2],) if dates else (),
        sensor=", ".join(sorted({source.sensor for source in sources if source.sensor})) or None,
        level=min((source.level for source in sources if source.level is not None), default=None),
        has_cloud_mask=not any(source.keeps_clouds for source in sources),
        is_reflectance=True,
    )
    scenes = [
        {"name": acquisition.scene.name, "date": acquisition.date_label} for acquisition in acquisitions
    ]
    return {**metadata.to_tags(), "COMPOSITE_METHOD": method, SCENES_TAG: json.dumps(scenes)}


def _tabulate_scenes(
    acquisitions: Sequence[Acquisition], pixel_counts: Sequence[int], total_pixel_count: int
) -> Table:
    rows = [
        (
            acquisition.scene.name,
            acquisition.date_label,
            acquisition.scene.metadata.sensor,
            count,
            100 * count / total_pixel_count,
        )
        for acquisition, count in zip(acquisitions, pixel_counts)
    ]
    return Table({tr("Scene"): str, "date": str, tr("Sensor"): str, "pixels": int, "percent": float}, rows)
