"""Conversion of the plain values of a request to the arguments of a workflow."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ..imagery.legend_discovery import parse_style_legend
from ..pipeline.mapping import MapOutput
from ..pipeline.opening import Imagery
from ..raster.source import RasterSource
from .messages import RasterReference

Arguments = dict[str, Any]  # by keyword; the workflow's specification validates them


def build_arguments(entries: Iterable[tuple[str, object]]) -> Arguments:
    """Return a workflow's keyword arguments from pairs of a dotted name and a value.

    Names with a common prefix become one object: "imagery.raster" and "imagery.bands" give an `Imagery`.
    Dictionaries of the same name are merged.
    """
    arguments: Arguments = {}
    nested_entries = defaultdict(list)
    for dotted_name, value in entries:
        name, _, field_name = dotted_name.partition(".")
        if field_name:
            nested_entries[name].append((field_name, value))
        elif isinstance(value, dict):
            arguments.setdefault(name, {}).update(value)
        else:
            arguments[name] = _resolve_rasters(value)
    for name, field_entries in nested_entries.items():
        fields = build_arguments(field_entries)
        if name == "inputs":  # the fields apply to each raster
            arguments[name] = [Imagery(raster, **fields) for raster in arguments[name]]
        elif name == "before":  # the fields apply to both dates
            arguments[name] = Imagery(**fields)
            arguments["after"] = replace(arguments[name], raster=arguments["after"])
        elif name == "series":
            from ..timeseries.inputs import Series  # slow to import, and few workflows need it

            arguments[name] = Series(**fields)
        else:
            arguments[name] = {"imagery": Imagery, "output": MapOutput}[name](**fields)
    return arguments


def to_raster_source(reference: RasterReference) -> RasterSource:
    """Return the source with which core opens a raster that QGIS describes."""
    return replace(
        RasterSource.from_path(reference.source),
        crs=reference.crs,
        nodata=reference.nodata,
        ignored_nodata_bands=reference.ignored_nodata_bands,
        legend=parse_style_legend(reference.style) if reference.style else None,
    )


def _resolve_rasters(value: object) -> object:
    if isinstance(value, list):
        return [_resolve_rasters(item) for item in value]
    return to_raster_source(value) if isinstance(value, RasterReference) else value
