"""Selecting the coordinate reference system of a printed map."""

from __future__ import annotations

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsDistanceArea,
    QgsMapLayer,
    QgsPointXY,
    QgsProject,
    QgsRectangle,
    QgsUnitTypes,
)

MAX_SCALE_ERROR = 0.01  # relative
MAX_UTM_SPAN_DEGREES = 9
MAX_UTM_LATITUDE = 80
MAX_AZIMUTHAL_SPAN_DEGREES = 120


def get_geographic_crs(crs: QgsCoordinateReferenceSystem) -> QgsCoordinateReferenceSystem:
    """Return the geographic CRS on the datum of `crs`, so that no datum shift grid is needed.

    Returns WGS 84 if there is none in degrees from Greenwich.
    """
    geographic_crs = QgsCoordinateReferenceSystem(crs.geographicCrsAuthId())
    if (
        geographic_crs.isValid()
        and geographic_crs.mapUnits() == QgsUnitTypes.DistanceUnit.DistanceDegrees
        and "+pm=" not in geographic_crs.toProj()
    ):
        return geographic_crs
    return QgsCoordinateReferenceSystem("EPSG:4326")


def choose_print_crs(layer: QgsMapLayer, project: QgsProject) -> QgsCoordinateReferenceSystem:
    """Return a CRS in which one scale bar is valid for all of `layer`.

    That is the layer's CRS if its scale is true, or else a UTM zone or a Lambert azimuthal equal-area
    projection. A layer that is too wide for both keeps its CRS.
    """
    crs, extent = layer.crs(), layer.extent()
    if not crs.isValid():
        return crs
    to_degrees = QgsCoordinateTransform(crs, get_geographic_crs(crs), project)
    bounds, centre = to_degrees.transformBoundingBox(extent), to_degrees.transform(extent.center())
    if has_true_scale(crs, extent, project) or bounds.width() > MAX_AZIMUTHAL_SPAN_DEGREES:
        return crs
    if max(bounds.width(), bounds.height()) < MAX_UTM_SPAN_DEGREES and abs(centre.y()) < MAX_UTM_LATITUDE:
        zone = int((centre.x() + 180) % 360 // 6) + 1
        return QgsCoordinateReferenceSystem(f"EPSG:{(32600 if centre.y() >= 0 else 32700) + zone}")
    return QgsCoordinateReferenceSystem.fromProj(
        f"+proj=laea +lat_0={centre.y():.1f} +lon_0={centre.x():.1f} +datum=WGS84"
    )


def has_true_scale(crs: QgsCoordinateReferenceSystem, extent: QgsRectangle, project: QgsProject) -> bool:
    """Return whether the scale error at the centre of `extent` is below `MAX_SCALE_ERROR` in both x and y."""
    if not crs.isValid() or crs.isGeographic():
        return False
    geodesic = QgsDistanceArea()
    geodesic.setSourceCrs(crs, project.transformContext())
    geodesic.setEllipsoid("WGS84")
    centre, step = extent.center(), extent.width() / 100
    step_metres = step * QgsUnitTypes.fromUnitToUnitFactor(
        crs.mapUnits(), QgsUnitTypes.DistanceUnit.DistanceMeters
    )
    ends = QgsPointXY(centre.x() + step, centre.y()), QgsPointXY(centre.x(), centre.y() + step)
    return all(abs(geodesic.measureLine(centre, end) / step_metres - 1) < MAX_SCALE_ERROR for end in ends)
