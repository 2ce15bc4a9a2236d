"""Precomputed maps for SDG 15.3.1, from TerraSift or Trends.Earth: a baseline status, or productivity classes."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from rasterio.windows import Window

from ..base.errors import TerraSiftError
from ..i18n import list_translations, tr
from ..imagery.class_map import ClassMap
from ..imagery.scene import Scene
from ..legend import Legend, make_name_key
from ..pipeline.opening import Imagery
from ..pipeline.rasters import RasterLike, get_raster_source, open_raster
from ..pipeline.run import Run
from ..pipeline.zonal_areas import measure_areas
from . import trends_earth
from .degradation import build_status_legend
from .grids import open_region
from .inputs import Series
from .method import sdg_rules as rules
from .transition_tables import match_effect


@dataclass(frozen=True)
class RecodedMap:
    """A class map, and the status or productivity class of each of its codes."""

    map: ClassMap
    classes: Mapping[int, int]

    def read(self, window: Window) -> np.ndarray:
        """Return each pixel's class as uint8, with 0 for nodata."""
        return self.map.read(window).map_codes(dict(self.classes), 0, "uint8")


def open_baseline(raster: RasterLike, region: Scene, run: Run) -> RecodedMap:
    """Open BASELINE on the grid of `region`, by its class names, as 1, 2, 3, or as Trends.Earth's -1, 0, 1."""
    baseline = trends_earth.open_band(raster, trends_earth.INDICATOR_BAND, run, prefers_latest=False)
    baseline = baseline.align_to_grid(region.grid)
    codes = _find_codes(baseline, region, run)
    if baseline.stored_legend.is_named:
        statuses = _match_statuses_by_name(baseline.stored_legend)
    else:
        statuses = _infer_statuses(raster, codes, run)
    if rules.DEGRADED not in statuses.values() or not codes <= {0, *statuses}:
        raise TerraSiftError(
            tr(
                'BASELINE="{name}" is not a status map, or its codes ({codes}) are ambiguous; expected 1 degraded, '
                "2 stable and 3 improved, or Trends.Earth's -1, 0 and 1 with the nodata value -32768.",
                name=baseline.name,
                codes=", ".join(map(str, sorted(codes)[:10])),
            )
        )
    if statuses == trends_earth.STATUSES:
        run.feedback.note(tr("BASELINE is read as -1 degraded, 0 stable and 1 improved."))
    return RecodedMap(baseline, statuses)


def open_productivity_map(series: Series, run: Run) -> tuple[RecodedMap, Scene]:
    """Open the only input of `series` as the five productivity classes; return it and the region to assess."""
    item = series.inputs[0] if len(series.inputs) == 1 else None
    if item is None or isinstance(item, Scene) or series.products or series.scenes is not None:
        raise TerraSiftError(
            tr("With a precomputed productivity map, INPUTS must be one raster, without PRODUCTS or SCENES.")
        )
    imagery = Imagery.coerce(item)
    productivity = trends_earth.open_band(
        imagery.raster, trends_earth.PRODUCTIVITY_BAND, run, prefers_latest=True
    ).with_nodata(None if imagery.nodata is None else int(imagery.nodata))
    region = open_region([productivity.reader], series, run)
    productivity = productivity.align_to_grid(region.grid)
    classes = {code: code for code in range(rules.INCREASING + 1)}
    if invalid_codes := _find_codes(productivity, region, run) - classes.keys():
        raise TerraSiftError(
            tr(
                "{name} contains the code {code}; expected productivity classes from 1 (declining) to 5 "
                "(increasing). If it is nodata, set NODATA.",
                name=productivity.name,
                code=min(invalid_codes),
            )
        )
    return RecodedMap(productivity, classes), region


def _find_codes(class_map: ClassMap, region: Scene, run: Run) -> set[int]:
    areas = measure_areas(class_map, region.pixel_areas, None, run.without_progress)
    return set(areas.whole.histogram.pixel_counts)


def _match_statuses_by_name(legend: Legend) -> dict[int, int]:
    """Return the status of each code whose name denotes one, with 0 for land that was not assessed."""
    status_by_name = {
        make_name_key(name): entry.code if entry.code <= rules.IMPROVED else 0
        for entry in build_status_legend().classes
        for name in list_translations(entry.name)
    }
    statuses = {}
    for entry in legend.classes:
        name = make_name_key(entry.name)
        status = 0 if re.fullmatch(r"no ?data", name) else status_by_name.get(name, match_effect(name))
        if status is not None:
            statuses[entry.code] = status
    return statuses


def _infer_statuses(raster: RasterLike, codes: set[int], run: Run) -> dict[int, int]:
    """Return the status of each code of a map without class names; {} if 1 may be degraded or improved."""
    if codes <= trends_earth.STATUSES.keys():
        if -1 in codes or _read_nodata(raster) == trends_earth.NODATA:
            return trends_earth.STATUSES
        if 0 in codes and open_raster(raster, run, is_class_map=True).dtype.kind != "u":
            return {}
    return {code: code for code in (rules.DEGRADED, rules.STABLE, rules.IMPROVED)}


def _read_nodata(raster: RasterLike) -> float | None:
    if (source := get_raster_source(raster)) is None:
        return None
    with source.open() as dataset:
        return dataset.nodata
