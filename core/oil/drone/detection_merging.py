"""Merging of the detections of overlapping frames, so that each stain is counted once.

All coordinates are metres east and north on one plane. A camera's position has an error of a few metres, so two
detections of a stain need not coincide. A stain that is complete in some frame is taken from its most central
detection. One that every frame truncates is mosaicked, with each point taken from the nearest frame.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from rasterio.windows import Window
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from ...base.feedback import Feedback
from ...raster.shapes import POLYGON, Shape
from ..patches import compute_polygon_area, trace_outlines
from .detection import Detection

POSITION_ERROR_METRES = 3.0  # between two frames' projections of one point, with uncorrected GNSS
_MAX_AREA_RATIO = 3  # between two detections of one stain
_MAX_MOSAIC_SIZE = 2500  # cells
_MIN_MOSAIC_PATCH_CELLS = 10


def merge_detections(
    detections: Sequence[Detection],
    footprints: Mapping[int, np.ndarray],
    cell_size: float,
    feedback: Feedback,
) -> list[Detection]:
    """Return one detection for each stain, largest first.

    Parameters
    ----------
    detections : sequence of Detection
    footprints : mapping
        The closed ring of each frame, by frame index.
    cell_size : float
        The edge length of the frames' cells, in metres.
    feedback : Feedback
    """
    complete = _remove_duplicates(
        [detection for detection in detections if not detection.is_truncated], footprints, feedback
    )
    fragments = _select_unmatched_fragments(
        [detection for detection in detections if detection.is_truncated], complete
    )
    mosaicked = []
    for group in _group_adjacent_fragments(fragments):
        feedback.check_cancelled()
        mosaicked += _merge_fragments(group, complete, footprints, cell_size)
    return sorted([*complete, *mosaicked], key=lambda detection: -detection.area)


def _compute_footprint_centre(footprint: np.ndarray) -> np.ndarray:
    return footprint[:-1].mean(axis=0)


def _remove_duplicates(
    detections: Sequence[Detection], footprints: Mapping[int, np.ndarray], feedback: Feedback
) -> list[Detection]:
    """Keep the most central detection of each stain.

    It absorbs the nearest detection of similar area in each other frame, and smaller ones within its radius.
    Two detections of the same frame never match each other.
    """
    if not detections:
        return []
    centres = np.array([detection.bounds.mean(axis=0) for detection in detections])
    areas = np.array([detection.area for detection in detections])
    frame_indices = [detection.frame_index for detection in detections]
    frame_centres = [_compute_footprint_centre(footprints[frame_index]) for frame_index in frame_indices]
    tree, is_matched, retained = cKDTree(centres), np.zeros(len(detections), bool), []
    for index in np.argsort(np.linalg.norm(centres - frame_centres, axis=1), kind="stable"):
        feedback.check_cancelled()
        if is_matched[index]:
            continue
        is_matched[index] = True
        matched_frames, radius = {frame_indices[index]}, np.sqrt(areas[index] / np.pi)
        neighbours = tree.query_ball_point(centres[index], POSITION_ERROR_METRES + radius / 2)
        distances = {other: np.linalg.norm(centres[other] - centres[index]) for other in neighbours}
        for other in sorted(neighbours, key=distances.__getitem__):
            if is_matched[other] or frame_indices[other] == frame_indices[index]:
                continue
            is_similar = max(areas[index], areas[other]) < _MAX_AREA_RATIO * min(areas[index], areas[other])
            is_contained = areas[other] < areas[index] and distances[other] < radius
            if is_contained or (is_similar and frame_indices[other] not in matched_frames):
                is_matched[other] = True
                matched_frames.add(frame_indices[other])
        retained.append(replace(detections[index], view_count=len(matched_frames)))
    return retained


def _select_unmatched_fragments(
    fragments: Sequence[Detection], complete: Sequence[Detection]
) -> list[Detection]:
    """Select the truncated detections that no complete detection of another frame contains."""
    bounds = np.array([detection.bounds for detection in complete]).reshape(-1, 2, 2)
    lower, upper = bounds[:, 0] - POSITION_ERROR_METRES, bounds[:, 1] + POSITION_ERROR_METRES
    frame_indices = np.array([detection.frame_index for detection in complete])
    areas = np.array([detection.area for detection in complete])

    def is_matched(fragment: Detection) -> bool:
        contains = ((lower <= fragment.bounds[0]) & (upper >= fragment.bounds[1])).all(axis=1)
        return bool(
            (contains & (frame_indices != fragment.frame_index) & (1.5 * areas > fragment.area)).any()
        )

    return [fragment for fragment in fragments if not is_matched(fragment)]


def _group_adjacent_fragments(fragments: Sequence[Detection]) -> list[list[Detection]]:
    """Group the fragments whose bounds intersect, to within the position error."""
    if not fragments:
        return []
    bounds = np.array([fragment.bounds for fragment in fragments])
    # If two boxes intersect, their centres are no further apart than the longer side of the larger box.
    centres, sizes = bounds.mean(axis=1), np.ptp(bounds, axis=1).max(axis=1)
    neighbours = cKDTree(centres).query_ball_point(centres, sizes + POSITION_ERROR_METRES, p=np.inf)
    pairs = np.array(
        [np.repeat(np.arange(len(neighbours)), list(map(len, neighbours))), np.concatenate(neighbours)]
    )
    intersects = (bounds[pairs, 0] <= bounds[pairs[::-1], 1] + POSITION_ERROR_METRES).all(axis=(0, 2))
    graph = coo_matrix((intersects[intersects], tuple(pairs[:, intersects])), shape=(len(fragments),) * 2)
    groups = defaultdict(list)
    for fragment, label in zip(fragments, connected_components(graph, directed=False)[1].tolist()):
        groups[label].append(fragment)
    return list(groups.values())


def _merge_fragments(
    fragments: Sequence[Detection],
    complete: Sequence[Detection],
    footprints: Mapping[int, np.ndarray],
    cell_size: float,
) -> list[Detection]:
    """Mosaic adjacent fragments on one grid, subtract the complete detections, and trace the result."""
    corners = np.vstack([fragment.bounds for fragment in fragments])
    origin, extent = corners.min(axis=0), np.ptp(corners, axis=0)
    cell_size = max(cell_size, extent.max() / _MAX_MOSAIC_SIZE)
    window = Window(0, 0, *(np.ceil(extent / cell_size).astype(int) + 1).tolist())

    def rasterise(rings: Sequence[np.ndarray]) -> np.ndarray:
        return Shape(0, POLYGON, tuple((ring - origin) / cell_size for ring in rings)).rasterise(window)

    north, east = np.ogrid[: window.height, : window.width]
    min_distances = np.full((window.height, window.width), np.inf, np.float32)
    is_oil = np.zeros((window.height, window.width), bool)
    for frame_index in sorted({fragment.frame_index for fragment in fragments}):
        x, y = (_compute_footprint_centre(footprints[frame_index]) - origin) / cell_size
        distances = ((east - x) ** 2).astype(np.float32) + ((north - y) ** 2).astype(np.float32)
        is_nearest = rasterise([footprints[frame_index]]) & (distances < min_distances)
        min_distances[is_nearest] = distances[is_nearest]
        is_oil[is_nearest] = np.logical_or.reduce(
            [
                rasterise(fragment.rings)[is_nearest]
                for fragment in fragments
                if fragment.frame_index == frame_index
            ]
        )
    for detection in complete:
        if (detection.bounds[0] < origin + extent).all() and (detection.bounds[1] > origin).all():
            is_oil &= ~rasterise(detection.rings)

    merged = []
    for cell_rings in trace_outlines(is_oil):
        rings = [ring * cell_size + origin for ring in cell_rings]
        lower, upper = rings[0].min(axis=0), rings[0].max(axis=0)
        sources = [
            fragment
            for fragment in fragments
            if (fragment.bounds[0] <= upper).all() and (fragment.bounds[1] >= lower).all()
        ]
        if sources and compute_polygon_area(cell_rings) >= _MIN_MOSAIC_PATCH_CELLS:
            largest = max(sources, key=lambda source: source.area)
            merged.append(
                replace(largest, rings=rings, view_count=len({source.frame_index for source in sources}))
            )
    return merged
