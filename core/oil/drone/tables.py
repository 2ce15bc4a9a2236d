"""The stains and the frames of a flight, as tables of polygons in longitude and latitude."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from rasterio.crs import CRS

from ...pipeline.patches.polygons import Patch
from ..attribution import ATTRIBUTION_COLUMNS, Attribution
from ..constants import WGS84
from ..patches import compute_diameter
from ..verdicts import classify_score
from .detection import Detection
from .flight import GEOREFERENCED, UNREADABLE, Flight

_STAIN_COLUMNS = {
    **dict.fromkeys(("area_m2", "area_km2", "length_km", "score"), float),
    "verdict": str,
    **dict.fromkeys(("lon", "lat"), float),
    "frame": str,
    "views": int,
    **ATTRIBUTION_COLUMNS,
}
_FRAME_COLUMNS = {
    **dict.fromkeys(("frame", "status", "time"), str),
    **dict.fromkeys(("lon", "lat", "height_m", "tilt", "pixel_m", "oil_percent", "oil_m2"), float),
}


@dataclass(frozen=True)
class PolygonTable:
    """An iterable of polygons in longitude and latitude. `columns` has the name and type of each property."""

    columns: dict[str, type]
    rows: Sequence[Patch]

    @property
    def crs(self) -> str:
        """WGS 84, as WKT."""
        return CRS.from_user_input(WGS84).to_wkt()

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"{len(self)} polygons"

    def __iter__(self) -> Iterator[Patch]:
        return iter(self.rows)

    @property
    def __geo_interface__(self) -> dict[str, object]:
        return {"type": "FeatureCollection", "features": [patch.__geo_interface__ for patch in self]}


def build_stain_table(flight: Flight, stains: Sequence[Detection], attribution: Attribution) -> PolygonTable:
    """Build the table of merged detections, in their given order."""
    rows = []
    for stain in stains:
        longitude, latitude = flight.to_geographic(stain.bounds.mean(axis=0, keepdims=True))[0].tolist()
        properties = {
            "area_m2": stain.area,
            "area_km2": stain.area / 1e6,
            "length_km": compute_diameter(stain.rings[0]) / 1000,
            "score": stain.score,
            "verdict": classify_score(stain.score),
            "lon": longitude,
            "lat": latitude,
            "frame": flight.frames[stain.frame_index].name,
            "views": stain.view_count,
        }
        rows.append(attribution.attribute_patch(_build_row(flight, properties, stain.rings)))
    return PolygonTable(_STAIN_COLUMNS, rows)


def build_frame_table(
    flight: Flight, oil_fractions: Mapping[int, float], detections: Sequence[Detection]
) -> PolygonTable:
    """Build the table of all frames. Only a georeferenced frame has a footprint and an oil area.

    Parameters
    ----------
    flight : Flight
    oil_fractions : mapping
        The fraction of oil cells, by frame index. A frame that is missing from it is listed as unreadable.
    detections : sequence of Detection
        The detections before merging.
    """
    oil_areas: dict[int, float] = defaultdict(float)
    for detection in detections:
        oil_areas[detection.frame_index] += detection.area
    rows = []
    for index, frame in enumerate(flight.frames):
        camera, status = frame.camera, frame.status if index in oil_fractions else UNREADABLE
        properties = {
            "frame": frame.name,
            "status": status,
            "time": camera.time,
            "lon": camera.longitude,
            "lat": camera.latitude,
            "height_m": camera.height,
            "tilt": camera.off_nadir,
            "pixel_m": camera.pixel_metres if camera.is_georeferenced else None,
            "oil_percent": 100 * oil_fractions[index] if index in oil_fractions else None,
            "oil_m2": oil_areas[index] if status == GEOREFERENCED else None,
        }
        rows.append(_build_row(flight, properties, [frame.footprint] if status == GEOREFERENCED else []))
    return PolygonTable(_FRAME_COLUMNS, rows)


def count_frames(frames: PolygonTable, status: str) -> int:
    """Count the rows of a frame table that have `status`."""
    return sum(frame.properties["status"] == status for frame in frames)


def _build_row(flight: Flight, properties: Mapping[str, object], rings: Sequence[np.ndarray]) -> Patch:
    return Patch(dict(properties), list(map(flight.to_geographic, rings)), pixel_rings=[], pixels=0, mean=0)
