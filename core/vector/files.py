"""Reading a vector file without QGIS."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..base import gdal_bindings
from ..base.errors import TerraSiftError
from ..base.packages import require_packages
from ..i18n import tr


def read_vector_file(path: Path) -> tuple[list[dict[str, Any]], str | None]:
    """Return the GeoJSON-like features of a file's only layer, and their CRS.

    GeoJSON needs no package. Other formats are read with GDAL's Python bindings, which QGIS has, or with pyogrio.
    """
    if not path.exists():
        raise TerraSiftError(tr("{name} is missing or cannot be opened; check its path.", name=path))
    try:
        if path.suffix.lower() in (".geojson", ".json"):
            content = json.loads(path.read_bytes())
            if content.get("type", "Topology") != "Topology":  # Esri's JSON and TopoJSON are left to GDAL
                items, crs = extract_geojson_features(content)
                return items, crs or "OGC:CRS84"
        return _read_with_ogr(path) if gdal_bindings.is_available() else _read_with_pyogrio(path)
    except (RuntimeError, ValueError, AttributeError) as error:
        raise TerraSiftError(
            tr("{name} cannot be read as a vector file; check that it is one.", name=path.name)
        ) from error


def extract_geojson_features(content: Mapping[str, Any]) -> tuple[list[Any], str | None]:
    """Return the features of a collection, a feature or a geometry, and the CRS if it names one."""
    crs = (content.get("crs") or {}).get("properties", {}).get("name")
    is_geometry = "type" in content and "geometry" not in content
    return content.get("features", [{"geometry": content} if is_geometry else content]), crs


def _read_with_ogr(path: Path) -> tuple[list[dict[str, Any]], str | None]:
    layer_name = _select_single_layer(gdal_bindings.list_vector_layers(str(path)), path)
    return gdal_bindings.read_vector_layer(str(path), layer_name)


def _read_with_pyogrio(path: Path) -> tuple[list[dict[str, Any]], str | None]:
    require_packages("pyogrio", "shapely")
    import pyogrio
    import shapely

    layer = _select_single_layer(pyogrio.list_layers(path)[:, 0].tolist(), path)
    metadata, ids, shapes, columns = pyogrio.raw.read(path, layer=layer, return_fids=True)
    shapes = [None] * len(ids) if shapes is None else shapely.from_wkb(shapes)
    values = [column.tolist() for column in columns]
    return [
        {
            "id": feature_id,
            "geometry": shape and shape.__geo_interface__,
            "properties": dict(zip(metadata["fields"], row)),
        }
        for feature_id, shape, *row in zip(ids.tolist(), shapes, *values)
    ], metadata["crs"]


def _select_single_layer(names: list[str], path: Path) -> str:
    names = [name for name in names if name != "layer_styles"]  # where QGIS keeps styles in a GeoPackage
    if len(names) != 1:
        raise TerraSiftError(
            tr(
                "{name} contains several layers ({layers}); read one of them, and pass its features.",
                name=path.name,
                layers=", ".join(names[:20]),
            )
        )
    return names[0]
