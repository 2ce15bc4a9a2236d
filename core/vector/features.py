"""Vector input as GeoJSON-like features with a CRS."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, Union

from ..base.colours import choose_class_colours
from ..base.errors import TerraSiftError
from ..base.limits import MAX_FEATURES, check_limit
from ..i18n import tr
from ..legend import Legend, MapClass, clean_name, make_label_key, make_name_key
from .files import extract_geojson_features, read_vector_file
from .point_tables import TEXT_TABLE_SUFFIXES, parse_row_points, read_text_points

_PRIMARY_KEY_NAMES = ("fid", "ogc_fid", "objectid", "oid", "gid")  # of GeoPackage, OGR, ArcGIS and PostGIS


class GeoInterface(Protocol):
    """An object that converts itself to GeoJSON, such as a GeoDataFrame or a Shapely geometry."""

    @property
    def __geo_interface__(self) -> Mapping[str, object]: ...


@dataclass(frozen=True)
class Features:
    """GeoJSON-like features with their CRS and, optionally, their QGIS symbology.

    Parameters
    ----------
    items : sequence of mappings
        The features, each with `geometry` and `properties`.
    crs : optional
        Any CRS that rasterio accepts; by default, the CRS of the raster that they are used with.
    colours, labels : mapping
        For each field, the colour and the label that QGIS displays for each of its values.
    path : Path, optional
        The file from which they were read, which no output may replace.
    """

    items: Sequence[Mapping[str, Any]]
    crs: Any = None
    colours: Mapping[str, Mapping[Any, str]] = field(default_factory=dict)
    labels: Mapping[str, Mapping[Any, str]] = field(default_factory=dict)
    path: Path | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        check_feature_count(len(self.items))

    def __repr__(self) -> str:
        return f"{len(self.items)} features"

    @classmethod
    def from_input(cls, vectors: VectorLike) -> Features:
        """Convert a path, a GeoDataFrame, a GeoJSON dictionary, or a list of features or geometries."""
        if isinstance(vectors, Features):
            return vectors
        if isinstance(vectors, (str, os.PathLike)):
            return cls.from_file(Path(vectors))
        crs = getattr(vectors, "crs", None)
        content: Any = getattr(vectors, "__geo_interface__", vectors)
        if isinstance(content, Mapping):
            content, named_crs = extract_geojson_features(content)
            crs = crs or named_crs
        items: list[Any] = (
            [getattr(item, "__geo_interface__", item) for item in content]
            if isinstance(content, Iterable)
            else [content]
        )
        if not all(isinstance(item, Mapping) and ("geometry" in item or "type" in item) for item in items):
            raise TerraSiftError(
                tr(
                    "Vectors must be a path, a GeoDataFrame, GeoJSON or a list of features, not {type_name}.",
                    type_name=type(vectors).__name__,
                )
            )
        return cls([item if "geometry" in item else {"geometry": item} for item in items], crs)

    @classmethod
    def from_file(cls, path: Path) -> Features:
        """Read a vector file, or a table with coordinate columns."""
        if path.suffix.lower() in TEXT_TABLE_SUFFIXES and path.is_file():
            return cls(*read_text_points(path), path=path)
        items, crs = read_vector_file(path)
        if items and not any(item.get("geometry") for item in items):
            items, crs = parse_row_points(items, path.name)
        return cls(items, crs, path=path)

    def find_field(self, field_name: str) -> str:
        """Return the name of the field that matches `field_name`, ignoring letter case and spacing."""
        names = list(dict.fromkeys(name for item in self.items for name in item.get("properties") or {}))
        matches = [name for name in names if make_name_key(name) == make_name_key(field_name)]
        if not matches:
            raise TerraSiftError(
                tr(
                    'There is no field "{field}"; choose from: {names}.',
                    field=field_name,
                    names=", ".join(names),
                )
            )
        return field_name if field_name in matches else matches[0]

    def get_values(self, field_name: str) -> list[Any]:
        """Return a field's value for each feature, with None where it is NULL or blank."""
        if not self.items:
            return []
        name = self.find_field(field_name)
        values = [(item.get("properties") or {}).get(name) for item in self.items]
        if undecodable := next(
            (value for value in values if isinstance(value, str) and "\ufffd" in value), None
        ):
            raise TerraSiftError(
                tr(
                    'The characters of "{text}" cannot be decoded; set the layer\'s encoding, or save it as UTF-8.',
                    text=undecodable,
                )
            )
        return [None if _is_blank(value) else value for value in values]

    def get_class_values(self, field_name: str) -> list[object]:
        """Return `get_values` of a class field, or raise TerraSiftError if the field is the layer's primary key."""
        values = self.get_values(field_name)
        if make_name_key(field_name) in _PRIMARY_KEY_NAMES and len(set(values)) == len(values) > 1:
            other_names = [
                name for name in self.items[0]["properties"] if name != self.find_field(field_name)
            ]
            raise TerraSiftError(
                tr(
                    'The class field "{field}" is the feature id, so each feature would be a class; set CLASS_FIELD '
                    "to the field that contains the classes. The other fields are: {names}.",
                    field=field_name,
                    names=", ".join(other_names) or "–",
                )
            )
        return values

    def get_labels(self, field_name: str) -> dict[str, str]:
        """Return the label that QGIS displays for each of a field's values, by label key."""
        labels = self.labels.get(self.find_field(field_name), {}) if self.labels else {}
        return {
            make_label_key(value): clean_name(label) for value, label in labels.items() if clean_name(label)
        }

    def build_legend(self, field_name: str, values: Sequence[object]) -> Legend:
        """Return the legend of a field's `values`, with the colours and code labels that QGIS displays."""
        colours = {make_label_key(value): colour for value, colour in self.get_colours(field_name).items()}
        legend, labels = Legend.from_labels(values, colours), self.get_labels(field_name)
        names = [labels.get(name, name) for name in legend.names]
        if legend.is_named or names == legend.names or len(set(map(make_name_key, names))) < len(names):
            return legend
        classes = zip(legend.codes, names, choose_class_colours(names))
        return Legend(
            tuple(
                MapClass(code, name, colours.get(str(code), default_colour))
                for code, name, default_colour in classes
            )
        )

    def get_colours(self, field_name: str) -> Mapping[Any, str]:
        """Return the colour that QGIS displays for each of a field's values."""
        return self.colours.get(self.find_field(field_name), {})


_GeoJsonLike = Union[Mapping[str, object], GeoInterface]
VectorLike = Union[str, os.PathLike, Features, _GeoJsonLike, Iterable[_GeoJsonLike]]


def check_feature_count(count: int) -> None:
    """Raise TerraSiftError if `count` exceeds MAX_FEATURES."""
    check_limit(count, MAX_FEATURES, tr("features"), tr("select fewer, or dissolve them"))


def _is_blank(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value)) or not clean_name(str(value))
