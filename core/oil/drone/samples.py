"""Assignment of the user's samples to frames, and one correction for the whole flight."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...base.errors import TerraSiftError
from ...i18n import tr
from ...legend import make_name_key
from ...pipeline.run import Run
from ...raster.grid import Grid, transform_coordinates
from ...raster.shapes import LINE, POINT, iter_simple_geometries
from ...vector.features import Features, VectorLike
from ..constants import WGS84
from ..fitting import OilSettings
from ..method.sample_correction import SampleCorrection
from ..samples import LabelledCells, has_field, rasterise_samples, read_oil_codes
from .camera import apply_homography
from .flight import UNREADABLE_CAMERA, Flight


@dataclass(frozen=True)
class FrameSample:
    """A simple geometry in a frame's pixel coordinates. `code` is 1 for oil and 0 for background."""

    geometry_type: str
    rings: Sequence[np.ndarray]
    code: int

    def to_feature(self, grid: Grid) -> dict[str, object]:
        """Return a GeoJSON feature in the map coordinates of `grid`, with the code in the field "oil"."""
        rings = [np.column_stack(grid.to_map(*ring.T)).tolist() for ring in self.rings]
        coordinates = {POINT: rings[0][0], LINE: rings[0]}.get(self.geometry_type, rings)
        return {
            "geometry": {"type": self.geometry_type, "coordinates": coordinates},
            "properties": {"oil": self.code},
        }


def group_samples_by_frame(
    flight: Flight, samples: VectorLike | None, oil_field: str | None, run: Run
) -> dict[int, list[FrameSample]]:
    """Return the labelled samples by frame index.

    A sample with a value in the field "frame" is in the pixel coordinates of that frame. Any other sample is in
    map coordinates, and is assigned to the frame in which it is nearest to the centre.
    """
    features = Features.from_input([] if samples is None else samples)
    frame_names = (
        features.get_values("frame") if has_field(features, "frame") else [None] * len(features.items)
    )
    codes = read_oil_codes(features, oil_field, run.feedback) if features.items else []
    samples_by_frame: dict[int, list[FrameSample]] = {}
    for feature, frame_name, code in zip(features.items, frame_names, codes):
        if code is None:
            continue
        for geometry_type, rings in iter_simple_geometries(feature.get("geometry")):
            if frame_name:
                # QGIS displays an image that is not georeferenced with negative y coordinates.
                frame_index, pixel_rings = (
                    _find_named_frame(flight, str(frame_name)),
                    list(map(np.abs, rings)),
                )
            elif match := _project_to_nearest_frame(flight, rings, features.crs):
                frame_index, pixel_rings = match
            else:
                run.feedback.warn(tr("Some samples are outside every georeferenced frame, and are ignored."))
                continue
            samples_by_frame.setdefault(frame_index, []).append(FrameSample(geometry_type, pixel_rings, code))
    if features.items and not samples_by_frame:
        raise TerraSiftError(
            tr(
                "No feature of SAMPLES is inside a frame. Check their CRS or, for samples digitised on an image, "
                'put its name in the field "frame".'
            )
        )
    return samples_by_frame


def fit_flight_correction(
    flight: Flight, samples_by_frame: Mapping[int, Sequence[FrameSample]], settings: OilSettings, run: Run
) -> tuple[SampleCorrection | None, dict[int, LabelledCells]]:
    """Fit one correction to the samples of all frames.

    Returns
    -------
    correction : SampleCorrection or None
        None if there are no samples.
    labelled_cells : dict
        The labelled cells by frame index.
    """
    node_groups, labelled_cells = [], {}
    for (frame_index, samples), frame_run in zip(samples_by_frame.items(), run.split(len(samples_by_frame))):
        predictor = flight.fit_frame(frame_index, settings, frame_run)
        features = [sample.to_feature(predictor.scene.grid) for sample in samples]
        if cells := rasterise_samples(features, "oil", predictor.oil_scene, frame_run):
            labelled_cells[frame_index] = cells
            node_groups.append(predictor.label_nodes(cells))
    return predictor.fit_correction(node_groups) if node_groups else None, labelled_cells


def _find_named_frame(flight: Flight, name: str) -> int:
    """Find the index of the first readable frame with this relative path, file name or stem."""
    for frame_index, frame in enumerate(flight.frames):
        keys = map(make_name_key, (frame.name, frame.path.name, frame.path.stem))
        if frame.camera is not UNREADABLE_CAMERA and make_name_key(name) in keys:
            return frame_index
    raise TerraSiftError(
        tr(
            'The field "frame" of SAMPLES has the value "{name}"; expected the name of an image in FOLDER.',
            name=name,
        )
    )


def _project_to_nearest_frame(
    flight: Flight, rings: Sequence[np.ndarray], crs: object
) -> tuple[int, list[np.ndarray]] | None:
    """Find the frame in which a geometry is nearest to the centre, and project it to that frame's pixels."""
    if flight.crs is None:
        return None
    plane_rings = [
        np.column_stack(transform_coordinates(crs or WGS84, flight.crs, *ring.T)) for ring in rings
    ]
    nearest_index, min_offset = None, 0.5  # in frame sizes, so 0.5 is the edge
    for frame_index, frame in enumerate(flight.frames):
        if frame.camera.is_georeferenced:
            pixel = apply_homography(np.linalg.inv(frame.homography), plane_rings[0].mean(axis=0))
            if (offset := np.abs(pixel / frame.camera.size - 0.5).max()) < min_offset:
                nearest_index, min_offset = frame_index, offset
    if nearest_index is None:
        return None
    plane_to_pixels = np.linalg.inv(flight.frames[nearest_index].homography)
    return nearest_index, [apply_homography(plane_to_pixels, ring) for ring in plane_rings]
