"""Oil patches and look-alikes as polygons, each with its measurements, score and verdict."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from rasterio import features
from rasterio.transform import Affine
from rasterio.windows import Window
from scipy import ndimage
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist

from ..i18n import tr
from ..numerics.slices import PlaneSlices, expand_slices
from ..pipeline.patches.polygons import Patch, Polygons
from ..pipeline.run import Run
from ..raster.grid import Coordinates, transform_coordinates
from ..raster.shapes import POLYGON, Shape
from .attribution import ATTRIBUTION_COLUMNS, Attribution
from .constants import ON_WATER, WGS84
from .predictor import OilPredictor
from .samples import OIL
from .verdicts import MIN_POSSIBLE_SCORE, classify_score

MEASUREMENT_COLUMNS = {
    **dict.fromkeys(("perimeter_km", "length_km", "elongation", "contrast", "score"), float),
    "verdict": str,
    **dict.fromkeys(("lon", "lat"), float),
}
Locator = Callable[[np.ndarray, np.ndarray], Coordinates]  # from columns and rows to longitudes and latitudes


@dataclass(frozen=True)
class OilPatches:
    """An iterable of measured patches: first the oil, and then the look-alikes.

    `locate` geolocates the patches of an image that has no CRS, such as a drone frame.
    """

    polygons: Polygons
    oil_count: int
    look_alikes: Sequence[Patch]
    predictor: OilPredictor
    attribution: Attribution
    locate: Locator | None = None

    @property
    def columns(self) -> dict[str, type]:
        """The name and type of each property of a patch."""
        return {**self.polygons.columns, **MEASUREMENT_COLUMNS, **ATTRIBUTION_COLUMNS}

    @property
    def crs(self) -> str | None:
        """The CRS of the polygons as WKT, or None."""
        return self.polygons.crs

    def __len__(self) -> int:
        return self.oil_count + len(self.look_alikes)

    def __repr__(self) -> str:
        return f"{len(self)} patches"

    def __iter__(self) -> Iterator[Patch]:
        yield from self.iter_oil()
        yield from map(self.measure_patch, self.look_alikes)

    @property
    def __geo_interface__(self) -> dict[str, object]:
        return {"type": "FeatureCollection", "features": [patch.__geo_interface__ for patch in self]}

    def iter_oil(self) -> Iterator[Patch]:
        """Yield the measured patches of oil."""
        return (self.measure_patch(patch) for patch in self.polygons if patch.properties["class"] == OIL)

    def measure_patch(self, patch: Patch) -> Patch:
        """Return the patch with `MEASUREMENT_COLUMNS` and `ATTRIBUTION_COLUMNS` added to its properties.

        The length is the diameter of the patch, and the elongation is the length over the mean width.
        """
        rings, area_km2 = patch.pixel_rings, patch.properties["area_km2"]
        metric_points = self.polygons.pixel_areas.to_cartesian(*np.vstack(rings).T.astype(float))
        metric_rings = _split_into_rings(metric_points, rings)
        perimeter = sum(float(np.linalg.norm(np.diff(ring, axis=0), axis=1).sum()) for ring in metric_rings)
        length = compute_diameter(rings[0], metric_rings[0])
        slices, inside = rasterise_patch(self.predictor, rings)
        score = compute_patch_score(self.predictor, slices, inside, is_oil=patch.properties["class"] == OIL)
        longitude, latitude = self._locate_representative_point(slices, inside)
        measurements = {
            "perimeter_km": None if area_km2 is None else perimeter / 1000,
            "length_km": None if area_km2 is None else length / 1000,
            "elongation": length**2 / (area_km2 * 1e6 if area_km2 else patch.pixels),
            "contrast": _measure_contrast(self.predictor, slices, inside),
            "score": score,
            "verdict": classify_score(score),
            "lon": longitude,
            "lat": latitude,
        }
        return self.attribution.attribute_patch(
            replace(patch, properties={**patch.properties, **measurements})
        )

    def _locate_representative_point(
        self, slices: PlaneSlices, inside: np.ndarray
    ) -> tuple[float | None, float | None]:
        """Geolocate the interior cell nearest to the centroid, which may itself lie outside a curved trail."""
        interior = ndimage.binary_erosion(inside)
        indices, grid = np.argwhere(interior if interior.any() else inside), self.predictor.scene.grid
        row, column = indices[((indices - indices.mean(axis=0)) ** 2).sum(axis=1).argmin()]
        cell_centre = np.array([[column + slices[1].start, row + slices[0].start]]) + 0.5
        pixel = self.predictor.oil_scene.cells.to_pixels(cell_centre).T
        if self.locate:
            longitude, latitude = self.locate(*pixel)
        elif self.polygons.pixel_areas.ellipsoid:
            longitude, latitude = transform_coordinates(grid.crs, WGS84, *grid.to_map(*pixel))
        else:
            return None, None
        return float((longitude[0] + 180) % 360 - 180), float(latitude[0])


def rasterise_patch(predictor: OilPredictor, rings: Sequence[np.ndarray]) -> tuple[PlaneSlices, np.ndarray]:
    """Rasterise a polygon, given in pixel coordinates, on the predictor's cells.

    Returns
    -------
    slices : tuple of slice
        The polygon's bounding box in cells, with a margin.
    inside : bool array
        The cells of `slices` that the polygon covers. At least one is set.
    """
    cells = predictor.oil_scene.cells
    origin = cells.to_pixels(np.zeros(2))
    outline = Shape(0, POLYGON, tuple((ring - origin) / cells.cell_size for ring in rings))
    slices = expand_slices(outline.window.toslices(), 6, cells.shape)[0]
    inside = outline.rasterise(Window.from_slices(*slices))
    if not inside.any():
        centre = outline.rings[0][:-1].mean(axis=0).astype(int)
        column, row = np.minimum(centre, np.array(cells.shape[::-1]) - 1)
        inside[row - slices[0].start, column - slices[1].start] = True
    return slices, inside


def compute_patch_score(
    predictor: OilPredictor, slices: PlaneSlices, inside: np.ndarray, is_oil: bool = True
) -> float:
    """Compute the score, in [0, 1], of a patch that `rasterise_patch` has rasterised.

    In SAR it is the dark patch's score. For an optical image, or for oil after a correction by samples, it is
    the mean stimulus.
    """
    if predictor.scores is not None and not (is_oil and predictor.correction):
        scores = predictor.scores[slices][inside]
        scores = scores[(scores > 0) & ((scores >= 100 * MIN_POSSIBLE_SCORE) == is_oil)]
        if scores.size:
            return round(float(scores.mean()) / 100, 2)
    mean_stimulus = float(predictor.compute_stimulus(slices).mean(axis=0)[inside].mean())
    return round(max(MIN_POSSIBLE_SCORE, mean_stimulus), 2)


def _measure_contrast(predictor: OilPredictor, slices: PlaneSlices, inside: np.ndarray) -> float | None:
    """Measure the darkening against the surroundings in dB, or on water the CIELAB colour difference."""
    image = predictor.oil_scene.image[(..., *slices)].astype(np.float32)
    valid = np.isfinite(image[0])
    surroundings = ndimage.maximum_filter(inside, 13) & ~ndimage.maximum_filter(inside, 3) & valid
    if not surroundings.any() or not (inside & valid).any():
        return None
    foreground, background = image[:, inside & valid].mean(axis=1), np.median(image[:, surroundings], axis=1)
    if predictor.scene_type == ON_WATER:
        from skimage.color import rgb2lab

        return float(np.linalg.norm(np.diff(rgb2lab(np.array([[foreground, background]])), axis=1)))
    return float(20 * np.log10((background.mean() + 1e-4) / (foreground.mean() + 1e-4)))


def trace_outlines(mask: np.ndarray) -> Iterator[list[np.ndarray]]:
    """Yield the rings of each 4-connected patch of a boolean mask, as (column, row) coordinates."""
    for polygon, _ in features.shapes(mask.view(np.uint8), mask, 4, Affine.identity()):
        yield [np.array(ring) for ring in polygon["coordinates"]]


def compute_polygon_area(rings: Sequence[np.ndarray]) -> float:
    """Compute the planar area of a polygon's exterior ring minus its holes, in squared coordinate units."""
    exterior_area, *hole_areas = (
        abs(xs[:-1] @ ys[1:] - xs[1:] @ ys[:-1]) / 2 for xs, ys in ((ring - ring[0]).T for ring in rings)
    )
    return float(exterior_area - sum(hole_areas))


def compute_diameter(ring: np.ndarray, metric_ring: np.ndarray | None = None) -> float:
    """Compute the greatest distance between two vertices of a ring.

    If `metric_ring` has the same vertices in metres, the distance is measured there.
    """
    return float(pdist((ring if metric_ring is None else metric_ring)[ConvexHull(ring).vertices]).max())


def _split_into_rings(points: np.ndarray, rings: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Split `points` by the lengths of `rings`, so that callers can transform all rings in one call."""
    return np.split(points, np.cumsum([len(ring) for ring in rings[:-1]], dtype=int))


def find_look_alikes(predictor: OilPredictor, min_patch: float, run: Run) -> list[Patch]:
    """Trace the dark patches of a SAR scene that are not mapped as oil.

    `min_patch` is the minimum mapping unit: in m², or in pixels if the scene has no pixel size.
    """
    if predictor.scores is None:
        return []
    cells, pixel_areas = predictor.oil_scene.cells, predictor.scene.pixel_areas
    is_look_alike = (predictor.scores > 0) & (predictor.scores < 100 * MIN_POSSIBLE_SCORE)
    if predictor.correction:
        is_look_alike &= ~predictor.segment_cells(run)
    bottom_right = cells.window.col_off + cells.window.width, cells.window.row_off + cells.window.height
    look_alikes = []
    for outline in trace_outlines(is_look_alike):
        run.feedback.check_cancelled()
        rings = [np.minimum(cells.to_pixels(ring), bottom_right) for ring in outline]
        pixel_count = compute_polygon_area(rings)
        column, row = np.minimum(rings[0].mean(axis=0), np.array(bottom_right) - 1).astype(int).tolist()
        pixel_weight = float(pixel_areas.compute_weights(Window(column, row, 1, 1))[0, 0])
        area_km2 = pixel_areas.to_km2(pixel_count * pixel_weight)
        if (pixel_count if area_km2 is None else area_km2 * 1e6) >= min_patch:
            map_points = np.column_stack(pixel_areas.grid.to_map(*np.vstack(rings).T))
            look_alikes.append(
                Patch(
                    properties={"class": 0, "name": tr("look-alike"), "area_km2": area_km2},
                    rings=_split_into_rings(map_points, rings),
                    pixel_rings=rings,
                    pixels=round(pixel_count),
                    mean=0,
                )
            )
    return look_alikes
