"""The frames of a drone flight, georeferenced on one local plane."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...base.errors import TerraSiftError
from ...base.limits import check_limit
from ...i18n import tr
from ...pipeline.opening import Imagery, open_scene
from ...pipeline.run import Run
from ...raster.grid import transform_coordinates
from ..constants import WGS84
from ..fitting import OilSettings, fit_oil
from ..predictor import OilPredictor
from .camera import Camera, apply_homography

MAX_FRAME_COUNT = 20_000
UNREADABLE_CAMERA = Camera((0, 0))
# The values of the column "status".
GEOREFERENCED, OBLIQUE, UNTAGGED, UNREADABLE = "placed", "oblique", "untagged", "unreadable"
_IMAGE_SUFFIXES = ".jpg", ".jpeg", ".tif", ".tiff", ".png"


@dataclass(frozen=True)
class DroneFrame:
    """One image of a flight.

    Attributes
    ----------
    path : Path
    name : str
        The path relative to the flight's directory.
    camera : Camera
        `UNREADABLE_CAMERA` if the file is not a readable image.
    homography : (3, 3) array
        From pixel coordinates to the flight's plane, if the camera is georeferenced.
    """

    path: Path
    name: str
    camera: Camera
    homography: np.ndarray

    @property
    def status(self) -> str:
        """`GEOREFERENCED`, or the reason why the frame is not."""
        if self.camera is UNREADABLE_CAMERA:
            return UNREADABLE
        if self.camera.is_oblique:
            return OBLIQUE
        return GEOREFERENCED if self.camera.is_georeferenced else UNTAGGED

    @property
    def footprint(self) -> np.ndarray:
        """The closed ring of the frame's corners on the flight's plane."""
        corners = np.array([(0, 0), (0, 1), (1, 1), (1, 0), (0, 0)]) * self.camera.size
        return apply_homography(self.homography, corners)


@dataclass(frozen=True)
class Flight:
    """The frames of a flight. `crs` is a plane in metres centred on the first georeferenced frame, if any."""

    frames: Sequence[DroneFrame]
    crs: str | None

    @classmethod
    def from_directory(cls, directory: Path, height: float | None, run: Run) -> Flight:
        """Read the tags of every image in `directory` and its subdirectories.

        `height`, in metres above the ground, overrides the height in the tags.
        """
        paths = _list_image_paths(directory)
        run.staging.register_inputs(list(map(str, paths)))
        frames, crs = [], None
        for path, camera in zip(paths, run.local.map(Camera.from_exif, paths)):
            camera = replace(camera, height=height) if camera and height else camera or UNREADABLE_CAMERA
            homography = np.eye(3)
            if camera.is_georeferenced:
                crs = crs or camera.local_crs
                homography = _compute_affine_approximation(camera.local_crs, crs) @ camera.homography
            frames.append(DroneFrame(path, path.relative_to(directory).as_posix(), camera, homography))
        return cls(frames, crs)

    @property
    def footprints(self) -> dict[int, np.ndarray]:
        """The footprint of each georeferenced frame, by frame index."""
        return {
            index: frame.footprint for index, frame in enumerate(self.frames) if frame.camera.is_georeferenced
        }

    def to_geographic(self, points: np.ndarray) -> np.ndarray:
        """Convert (point_count, 2) coordinates from the flight's plane to longitude and latitude."""
        return np.column_stack(transform_coordinates(self.crs, WGS84, *points.T))

    def fit_frame(self, frame_index: int, settings: OilSettings, run: Run) -> OilPredictor:
        """Fit the predictor of one frame, without samples."""
        frame = self.frames[frame_index]
        imagery = Imagery(frame.path, pixel_size=frame.camera.pixel_metres, keep_collar=True)
        predictor = fit_oil(open_scene(imagery, run, with_areas=False), settings, run)
        # Samples act by appearance throughout the flight, so all spatial distances are 0.
        return replace(predictor, nodes=replace(predictor.nodes, coordinate_transform=np.zeros((2, 3))))


def _list_image_paths(directory: Path) -> list[Path]:
    """List the images in sorted order, except hidden ones such as thumbnails."""
    if not directory.is_dir():
        raise TerraSiftError(tr('FOLDER="{path}" is not an existing directory.', path=directory))
    paths = sorted(
        path
        for path in directory.rglob("*")
        if path.suffix.lower() in _IMAGE_SUFFIXES
        and not any(name.startswith(".") for name in path.relative_to(directory).parts)
    )
    if not paths:
        raise TerraSiftError(tr('FOLDER="{path}" contains no JPEG, TIFF or PNG image.', path=directory))
    check_limit(len(paths), MAX_FRAME_COUNT, tr("frames"), tr("split the flight"))
    return paths


def _compute_affine_approximation(source_crs: str, target_crs: str) -> np.ndarray:
    """Approximate the transform between two local planes by a (3, 3) affine matrix at the source's origin."""
    origin, east, north = np.column_stack(
        transform_coordinates(source_crs, target_crs, np.array([0, 1, 0]), np.array([0, 0, 1]))
    )
    return np.vstack([np.column_stack([east - origin, north - origin, origin]), (0, 0, 1)])
