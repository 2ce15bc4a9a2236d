"""The nearest candidate source of each patch, and whether an earlier run had the patch."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..base.errors import TerraSiftError
from ..i18n import tr
from ..imagery.scene import Scene
from ..pipeline.patches.polygons import Patch
from ..raster.grid import CrsInput, transform_coordinates
from ..raster.shapes import POLYGON, iter_simple_geometries
from ..vector.features import Features, VectorLike
from .constants import WGS84
from .method.proximity import GeometryIndex, Rings
from .verdicts import is_counted

ATTRIBUTION_COLUMNS = {"source": str, "source_distance_m": float, "is_new": int, "review": str}
_MAX_TARGET_OFFSET = 300.0  # m; a bright target this close to a feature of SOURCES is that feature


@dataclass(frozen=True)
class MetricPlane:
    """A plane on which distances and areas near the patches are measured.

    Attributes
    ----------
    map_crs : CRS or None
        The CRS of the patches, and of any vectors that have none.
    plane_crs : str or None
        A local equal-area projection. If it is None, the plane is that of the map coordinates.
    unit_metres : float or None
        The length of the plane's unit, or None if it is unknown.
    """

    map_crs: CrsInput | None
    plane_crs: str | None = None
    unit_metres: float | None = None

    @classmethod
    def from_point(cls, map_crs: CrsInput, x: float, y: float) -> MetricPlane:
        """Create the plane that is centred on a point of `map_crs`. It has no unit if that is not on the Earth."""
        centre = np.ravel(transform_coordinates(map_crs, WGS84, np.array([x]), np.array([y])))
        if not np.isfinite(centre).all():
            return cls(map_crs)
        return cls(map_crs, f"+proj=laea +lon_0={centre[0]:.6f} +lat_0={centre[1]:.6f} +datum=WGS84", 1.0)

    @classmethod
    def from_scene(cls, scene: Scene) -> MetricPlane:
        """Create the plane of a scene."""
        grid, pixel_metres = scene.grid, scene.pixel_areas.pixel_metres
        xs, ys = grid.to_map(grid.width / 2 + np.arange(2), np.full(2, grid.height / 2))
        if scene.pixel_areas.ellipsoid:
            return cls.from_point(grid.crs, xs[0], ys[0])
        return cls(
            grid.crs, None, pixel_metres and pixel_metres / float(np.hypot(xs[1] - xs[0], ys[1] - ys[0]))
        )

    def project(self, rings: Rings, crs: CrsInput | None = None) -> list[np.ndarray]:
        """Project rings from `crs`, by default `map_crs`, in one call."""
        if self.plane_crs is None or not rings:
            return list(rings)
        points = np.column_stack(
            transform_coordinates(crs or self.map_crs, self.plane_crs, *np.vstack(rings).T)
        )
        return np.split(points, np.cumsum([len(ring) for ring in rings[:-1]], dtype=int))

    def iter_geometries(self, features: Features, parameter_id: str) -> Iterator[tuple[int, bool, Rings]]:
        """Yield the feature index, whether it is a polygon, and the projected rings of each simple geometry."""
        if features.crs and not self.map_crs:
            raise TerraSiftError(
                tr(
                    "{parameter} has a CRS, but the imagery has none; georeference the imagery.",
                    parameter=parameter_id,
                )
            )
        members = [
            (index, geometry_type == POLYGON, rings)
            for index, item in enumerate(features.items)
            for geometry_type, rings in iter_simple_geometries(item["geometry"])
        ]
        projected = iter(self.project([ring for *_, rings in members for ring in rings], features.crs))
        for index, is_polygon, rings in members:
            plane_rings = [next(projected) for _ in rings]
            if not all(np.isfinite(ring).all() for ring in plane_rings):
                raise TerraSiftError(
                    tr(
                        "Feature {number} of {parameter} cannot be transformed to the imagery's CRS; check the layer's CRS.",
                        number=index + 1,
                        parameter=parameter_id,
                    )
                )
            yield index, is_polygon, plane_rings


@dataclass(frozen=True)
class Attribution:
    """The candidate sources and the earlier patches, on a plane.

    Attributes
    ----------
    plane : MetricPlane
    sources : sequence of tuples
        The name of each index of geometries, and the index: SOURCES, and then any bright targets.
    previous : GeometryIndex or None
    tolerance : float
        A patch within this distance of an earlier one, in the plane's units, is not new.
    """

    plane: MetricPlane
    sources: Sequence[tuple[Sequence[str], GeometryIndex]]
    previous: GeometryIndex | None
    tolerance: float

    @classmethod
    def from_inputs(
        cls,
        plane: MetricPlane,
        sources: VectorLike | None,
        previous: VectorLike | None,
        tolerance_metres: float,
    ) -> Attribution:
        """Read SOURCES and PREVIOUS. The look-alikes and the rejected patches of PREVIOUS are ignored."""
        named_sources, previous_index = [], None
        if sources is not None:
            features = Features.from_input(sources)
            members, names = list(plane.iter_geometries(features, "SOURCES")), _get_feature_names(features)
            named_sources.append(([names[index] for index, *_ in members], _build_index(members)))
        if previous is not None:
            features = Features.from_input(previous)
            previous_index = _build_index(
                [
                    member
                    for member in plane.iter_geometries(features, "PREVIOUS")
                    if is_counted(features.items[member[0]].get("properties") or {})
                ]
            )
        return cls(plane, named_sources, previous_index, tolerance_metres / (plane.unit_metres or 1))

    def with_bright_targets(self, map_points: np.ndarray) -> Attribution:
        """Add the (count, 2) targets that are not already in SOURCES, named by their position."""
        if not len(map_points):
            return self
        (points,) = self.plane.project([map_points])
        if self.plane.plane_crs:
            positions = zip(*transform_coordinates(self.plane.map_crs, WGS84, *map_points.T))
            names = [
                f"bright target (lon {longitude:.5f}, lat {latitude:.5f})"
                for longitude, latitude in positions
            ]
        else:
            names = [f"bright target (x {x:g}, y {y:g})" for x, y in map_points]
        max_offset = _MAX_TARGET_OFFSET / self.plane.unit_metres if self.plane.unit_metres else 0
        indices = [
            index
            for index, point in enumerate(points)
            if not any(features.find_nearest([point[None]], max_offset) for _, features in self.sources)
        ]
        targets = _build_index([(index, False, [points[index, None]]) for index in indices])
        return replace(self, sources=[*self.sources, ([names[index] for index in indices], targets)])

    def attribute_patch(self, patch: Patch) -> Patch:
        """Return the patch with `ATTRIBUTION_COLUMNS` added to its properties. "review" is for the analyst."""
        values: dict[str, object] = dict.fromkeys(ATTRIBUTION_COLUMNS)
        rings = self.plane.project(patch.rings) if self.sources or self.previous else []
        matches = [
            (match[1], names[match[0]])
            for names, index in self.sources
            if (match := index.find_nearest(rings))
        ]
        if matches:
            distance, values["source"] = min(matches, key=lambda match: match[0])
            values["source_distance_m"] = self.plane.unit_metres and distance * self.plane.unit_metres
        if self.previous:
            values["is_new"] = int(self.previous.find_nearest(rings, self.tolerance) is None)
        return replace(patch, properties={**patch.properties, **values})


def _build_index(members: Sequence[tuple[int, bool, Rings]]) -> GeometryIndex:
    return GeometryIndex([rings for *_, rings in members], [is_polygon for _, is_polygon, _ in members])


def _get_feature_names(features: Features) -> list[str]:
    """Name each feature by its first field that has "name" in its name, or else its first text, or its number."""
    names = []
    for number, item in enumerate(features.items, 1):
        properties = item.get("properties") or {}
        candidates = [value for field, value in properties.items() if "name" in field.lower()]
        candidates += [value for value in properties.values() if isinstance(value, str)]
        names.append(
            next((str(value) for value in candidates if value not in (None, "")), f"feature {number}")
        )
    return names
