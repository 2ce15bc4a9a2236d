"""Describing a QGIS raster layer as a file that core can open."""

from __future__ import annotations

import math
from pathlib import Path

from qgis.core import QgsProcessingContext, QgsRasterLayer, QgsRasterRange
from qgis.PyQt.QtXml import QDomDocument

from ..core.base.errors import TerraSiftError
from ..core.i18n import tr
from ..core.requests.messages import RasterReference


def build_raster_reference(layer: QgsRasterLayer, context: QgsProcessingContext) -> RasterReference:
    """Return the layer's file, with the CRS, nodata values and style that the user gave it in QGIS."""
    if layer.providerType() != "gdal":
        raise TerraSiftError(
            tr(
                "{name} is a web or virtual layer, not a file; save it as a GeoTIFF with Export > Save As.",
                name=layer.name(),
            )
        )
    provider = layer.dataProvider()
    bands = range(1, layer.bandCount() + 1)
    is_crs_overridden = layer.crs().isValid() and layer.crs() != provider.crs()
    is_temporary = context.temporaryLayerStore().mapLayer(layer.id()) is not None
    return RasterReference(
        layer.source(),
        crs=layer.crs().toWkt() if is_crs_overridden else None,
        nodata={
            band: tuple(map(_get_bounds, ranges))
            for band in bands
            if (ranges := provider.userNoDataValues(band))
        },
        ignored_nodata_bands=tuple(
            band
            for band in bands
            if provider.sourceHasNoDataValue(band) and not provider.useSourceNoDataValue(band)
        ),
        style=_serialise_renderer(layer, is_temporary),
    )


def _get_bounds(value_range: QgsRasterRange) -> tuple[float, float]:
    """Return a range's bounds. QGIS gives an open end as NaN."""
    minimum, maximum = value_range.min(), value_range.max()
    return -math.inf if math.isnan(minimum) else minimum, math.inf if math.isnan(maximum) else maximum


def _serialise_renderer(layer: QgsRasterLayer, is_temporary: bool) -> bytes | None:
    """Return the renderer's XML. Processing opens a file without its saved style, which core then reads itself."""
    if layer.renderer() is None or (is_temporary and Path(layer.source()).with_suffix(".qml").is_file()):
        return None
    document = QDomDocument()
    layer.renderer().writeXml(document, document.appendChild(document.createElement("pipe")).toElement())
    return document.toString().encode()
