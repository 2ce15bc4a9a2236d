"""The ellipsoidal area of each class of a map, in total or by zone."""

from __future__ import annotations

from ..pipeline.mapping import log_areas
from ..pipeline.opening import open_class_map, open_pixel_areas
from ..pipeline.rasters import RasterLike
from ..pipeline.run import LOCAL, Run, workflow
from ..pipeline.zonal_areas import ZonalAreas, measure_areas
from ..raster.zones import Zones
from ..specifications.accuracy import CLASS_AREAS
from ..vector.features import VectorLike


@workflow(CLASS_AREAS)
def class_areas(
    class_map: RasterLike,
    *,
    zones: VectorLike | None = None,
    zone_field: str | None = None,
    pixel_size: float | None = None,
    nodata: int | None = None,
    run: Run = LOCAL,
) -> ZonalAreas:
    """Measure the area of each class of a map on the ellipsoid, in total or by zone.

    A pixel belongs to the zones that contain its centre.

    Parameters
    ----------
    class_map : raster
        A raster of class codes, or the result of another workflow.
    zones : vectors, optional
        Polygons for which to measure the areas separately.
    zone_field : str, optional
        The field that contains the zone names.
    pixel_size : float, optional
        The pixel size in metres, for a map with no CRS.
    nodata : int, optional
        The nodata value, if the map does not declare it.
    run : Run, optional
        Threads, a cluster, and callbacks for messages, progress and cancellation.

    Returns
    -------
    ZonalAreas
        `table`, the areas of the entire map in `whole`, and those of each zone in `by_zone`.

    Examples
    --------
    >>> terrasift.class_areas("map.tif", zones="districts.gpkg", zone_field="name").table
    """
    classes = open_class_map(class_map, run, nodata)
    pixel_areas = open_pixel_areas(classes.grid, pixel_size, run)
    areas = measure_areas(classes, pixel_areas, Zones.from_vectors(zones, zone_field, classes.grid), run)
    log_areas(areas.whole, run.feedback)
    return areas
