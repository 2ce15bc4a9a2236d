"""Detections: the oil patches of one frame, on the flight's plane."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ...numerics.slices import PlaneSlices, expand_slices
from ...report.images import encode_photo_image
from ...report.page import ReportImage
from ..method.networks import apply_dihedral_transform
from ..method.resampling import resize_planes
from ..patches import compute_patch_score, compute_polygon_area, rasterise_patch, trace_outlines
from ..predictor import OilPredictor
from .camera import apply_homography
from .flight import Flight

_CLOSE_UPS_PER_FRAME = 3  # the report selects from these
_CLOSE_UP_SIZE = 400  # pixels
_OUTLINE_RGBA = 255, 61, 0, 255


@dataclass(frozen=True)
class Detection:
    """An oil patch in one frame.

    Attributes
    ----------
    frame_index : int
    rings : list of (point_count, 2) arrays
        In metres on the flight's plane, with the exterior ring first.
    score : float
    is_truncated : bool
        Whether the patch touches the edge of the frame.
    close_up : ReportImage or None
    view_count : int
        After merging, the number of frames that show the patch.
    """

    frame_index: int
    rings: list[np.ndarray]
    score: float
    is_truncated: bool
    close_up: ReportImage | None = None
    view_count: int = 1

    @property
    def area(self) -> float:
        """The area in m²."""
        return compute_polygon_area(self.rings)

    @property
    def bounds(self) -> np.ndarray:
        """The array ((west, south), (east, north))."""
        return np.array([self.rings[0].min(axis=0), self.rings[0].max(axis=0)])


def detect_patches(
    flight: Flight, frame_index: int, *, predictor: OilPredictor, is_oil: np.ndarray, with_close_ups: bool
) -> list[Detection]:
    """Return the patches of a georeferenced frame, largest first.

    `is_oil` is the result of `predictor.segment_cells`. If `with_close_ups`, the three largest get a close-up.
    """
    frame = flight.frames[frame_index]
    polygons = [
        [np.minimum(predictor.oil_scene.cells.to_pixels(ring), frame.camera.size) for ring in rings]
        for rings in trace_outlines(is_oil)
    ]
    detections = []
    for rank, rings in enumerate(sorted(polygons, key=compute_polygon_area, reverse=True)):
        slices, inside = rasterise_patch(predictor, rings)
        close_up = None
        if with_close_ups and rank < _CLOSE_UPS_PER_FRAME:
            close_up = _render_close_up(predictor.oil_scene.image, is_oil, slices, frame.camera.orientation)
        detections.append(
            Detection(
                frame_index=frame_index,
                rings=[apply_homography(frame.homography, ring) for ring in rings],
                score=compute_patch_score(predictor, slices, inside),
                is_truncated=bool((rings[0] <= 0).any() or (rings[0] >= frame.camera.size).any()),
                close_up=close_up,
            )
        )
    return detections


def _render_close_up(
    rgb_image: np.ndarray, is_oil: np.ndarray, slices: PlaneSlices, orientation: int
) -> ReportImage:
    """Render the cells around `slices` upright, with the oil outlined."""
    row, column = ((span.start + span.stop) // 2 for span in slices)
    radius = max(40, *(int(0.7 * (span.stop - span.start)) for span in slices))
    window = expand_slices((slice(row, row), slice(column, column)), radius, is_oil.shape)[0]
    planes = np.nan_to_num([*rgb_image[(..., *window)], is_oil[window]])
    shape = tuple(round(_CLOSE_UP_SIZE * size / max(planes.shape[1:])) or 1 for size in planes.shape[1:])
    *rgb, coverage = apply_dihedral_transform(resize_planes(planes, shape), orientation)
    rgba = (255 * np.dstack([*rgb, np.ones_like(coverage)])).astype(np.uint8)
    rgba[ndimage.binary_dilation(coverage > 0.5, iterations=2) & (coverage <= 0.5)] = _OUTLINE_RGBA
    return encode_photo_image(rgba)
