"""The camera geometry of a drone frame, from its EXIF and XMP tags. The terrain is assumed to be flat."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ...raster.grid import Coordinates, transform_coordinates
from ..method.networks import apply_dihedral_transform

MAX_OFF_NADIR_DEGREES = 10  # beyond this, relief makes areas unreliable

_ExifDirectory = Mapping[int, Any]  # each tag has its own type, and a file need not respect it
_EXIF_IFD, _GPS_IFD, _ORIENTATION_TAG, _MODEL_TAG, _TIME_TAG = 0x8769, 0x8825, 0x0112, 0x0110, 0x9003
_FOCAL_LENGTH_TAG, _FOCAL_LENGTH_35MM_TAG, _DIGITAL_ZOOM_TAG = 0x920A, 0xA405, 0xA404
_FOCAL_PLANE_RESOLUTION_TAG, _FOCAL_PLANE_UNIT_TAG = 0xA20E, 0xA210
_ORIGINAL_WIDTH_TAG, _ORIGINAL_HEIGHT_TAG = 0xA002, 0xA003
_GPS_LATITUDE_TAG, _GPS_LONGITUDE_TAG, _GPS_DIRECTION_TAG = 2, 4, 17
_MILLIMETRES_PER_UNIT = {2: 25.4, 3: 10, 4: 1, 5: 0.001}
_FILM_DIAGONAL_MM = math.hypot(36, 24)
# The dihedral transform that makes the image upright, by EXIF orientation.
_TRANSFORMS_BY_EXIF_ORIENTATION = {2: 2, 3: 3, 4: 1, 5: 4, 6: 5, 7: 7, 8: 6}
_XMP_SEARCH_BYTES = 2**19
_MAX_OPTICAL_CENTRE_ERROR = 0.03  # relative to the centre of the image
_MAX_35MM_ERROR = 0.12  # relative; the equivalent focal length is nominal, and rounded to 1 mm


@dataclass(frozen=True)
class Camera:
    """The camera of one frame. An attribute is None if the tags do not give it.

    Attributes
    ----------
    size : tuple of int
        The stored width and height, in pixels.
    orientation : int
        The argument of `apply_dihedral_transform` that makes the stored image upright.
    time, model : str or None
    longitude, latitude : float or None
    height : float or None
        Metres above the ground.
    focal_length : float or None
        In pixels.
    heading : float or None
        The azimuth of the upright image's top, in degrees.
    tilt : float or None
        The pitch from nadir, in degrees.
    roll : float
        In degrees.
    """

    size: tuple[int, int]
    orientation: int = 0
    time: str | None = None
    model: str | None = None
    longitude: float | None = None
    latitude: float | None = None
    height: float | None = None
    focal_length: float | None = None
    heading: float | None = None
    tilt: float | None = None
    roll: float = 0

    @classmethod
    def from_exif(cls, path: Path) -> Camera | None:
        """Read the camera from an image's tags, or return None if the file is not a readable image."""
        try:
            with Image.open(path) as image, path.open("rb") as file:
                tags, xmp = image.getexif(), file.read(_XMP_SEARCH_BYTES).decode("latin-1")
                size, exif, gps = image.size, tags.get_ifd(_EXIF_IFD), tags.get_ifd(_GPS_IFD)
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
            return None
        gimbal_pitch = _find_xmp_number(xmp, "GimbalPitchDegree")  # -90 is nadir
        height = _find_xmp_number(xmp, "AboveGroundAltitude", "RelativeAltitude")
        heading = _find_xmp_number(xmp, "GimbalYawDegree", "Camera:Yaw", "FlightYawDegree")
        longitude, latitude = _parse_degrees(gps, _GPS_LONGITUDE_TAG), _parse_degrees(gps, _GPS_LATITUDE_TAG)
        has_position = (
            longitude is not None and latitude is not None and (longitude or latitude) and abs(latitude) <= 90
        )
        return cls(
            size=size,
            orientation=_TRANSFORMS_BY_EXIF_ORIENTATION.get(tags.get(_ORIENTATION_TAG, 1), 0),
            time=re.sub(r"^(\d{4}):(\d\d):", r"\1-\2-", str(exif.get(_TIME_TAG, "")).strip("\0 ")) or None,
            model=str(tags.get(_MODEL_TAG, "")).strip("\0 ") or None,
            longitude=longitude if has_position else None,
            latitude=latitude if has_position else None,
            height=height if height and height > 0 else None,
            focal_length=_compute_focal_length(exif, xmp, size),
            heading=_parse_number(gps.get(_GPS_DIRECTION_TAG)) if heading is None else heading,
            tilt=_find_xmp_number(xmp, "Camera:Pitch") if gimbal_pitch is None else gimbal_pitch + 90,
            roll=_find_xmp_number(xmp, "GimbalRollDegree", "Camera:Roll") or 0,
        )

    @property
    def off_nadir(self) -> float | None:
        """The angle between the optical axis and nadir, in degrees."""
        return None if self.tilt is None else math.degrees(math.acos(min(1, -self._rotation[2, 2])))

    @property
    def pixel_metres(self) -> float | None:
        """The ground sample distance at nadir."""
        return self.height / self.focal_length if self.height and self.focal_length else None

    @property
    def is_oblique(self) -> bool:
        """Whether the off-nadir angle exceeds `MAX_OFF_NADIR_DEGREES`."""
        return (self.off_nadir or 0) > MAX_OFF_NADIR_DEGREES

    @property
    def is_georeferenced(self) -> bool:
        """Whether the tags determine the footprint, and the frame is not oblique."""
        return (
            None not in (self.longitude, self.heading, self.tilt, self.pixel_metres) and not self.is_oblique
        )

    @property
    def local_crs(self) -> str:
        """The PROJ string of a plane in metres east and north of the camera."""
        return f"+proj=aeqd +lat_0={self.latitude:.9f} +lon_0={self.longitude:.9f} +datum=WGS84"

    @property
    def orientation_matrix(self) -> np.ndarray:
        """The (2, 2) matrix from a (column, row) offset in the stored image to one in the upright image."""
        stored = apply_dihedral_transform(np.indices((2, 2))[::-1], self.orientation)
        return np.linalg.inv(
            np.column_stack([stored[:, 0, 1] - stored[:, 0, 0], stored[:, 1, 0] - stored[:, 0, 0]])
        )

    @property
    def homography(self) -> np.ndarray:
        """The (3, 3) matrix from a stored (column, row, 1) to metres east and north of the camera."""
        matrix = self.orientation_matrix
        rays = np.vstack([np.column_stack([matrix, -matrix @ self.size / 2]) / self.focal_length, [0, 0, 1]])
        return np.diag([self.height, self.height, -1]) @ self._rotation @ rays

    def locate(self, columns: np.ndarray, rows: np.ndarray) -> Coordinates:
        """Return the longitudes and latitudes of pixel coordinates. The camera must be georeferenced."""
        points = apply_homography(self.homography, np.column_stack([columns, rows]))
        return transform_coordinates(self.local_crs, "EPSG:4326", *points.T)

    @property
    def _rotation(self) -> np.ndarray:
        """The matrix from the camera's axes (right, down, forward) to east, north and up."""
        heading, tilt = math.radians(self.heading or 0), math.radians(self.tilt or 0)
        # At nadir, a DJI gimbal records a yaw of 180° as a roll of 180°.
        flip_count = round(self.roll / 180)
        roll = math.radians(self.roll - 180 * flip_count)
        yaw_matrix = np.array(
            [[math.cos(heading), math.sin(heading), 0], [-math.sin(heading), math.cos(heading), 0], [0, 0, 1]]
        )
        pitch_matrix = np.array(
            [[1, 0, 0], [0, -math.cos(tilt), math.sin(tilt)], [0, -math.sin(tilt), -math.cos(tilt)]]
        )
        roll_matrix = np.array(
            [[math.cos(roll), 0, -math.sin(roll)], [0, 1, 0], [math.sin(roll), 0, math.cos(roll)]]
        )
        return yaw_matrix @ pitch_matrix @ roll_matrix @ np.diag([(-1) ** flip_count, (-1) ** flip_count, 1])


def apply_homography(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Transform (..., 2) points by a (3, 3) homography."""
    homogeneous = points @ homography[:, :2].T + homography[:, 2]
    return homogeneous[..., :2] / homogeneous[..., 2:]


def _find_xmp_number(xmp: str, *names: str) -> float | None:
    """Find the value of the first of `names` that is present, as an attribute or as an element."""
    matches = (
        re.search(rf"{name}\s*(?:=\s*[\"']|>)\s*([-+]?\d+\.?\d*)(?:/([1-9]\d*))?", xmp) for name in names
    )
    return next((float(match[1]) / int(match[2] or 1) for match in matches if match), None)


def _parse_number(value: object) -> float | None:
    try:
        number = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, ZeroDivisionError):
        return None
    return number if math.isfinite(number) else None


def _parse_degrees(gps: _ExifDirectory, tag: int) -> float | None:
    """Convert degrees, minutes and seconds to decimal degrees, signed by the hemisphere in the preceding tag."""
    if not isinstance(gps.get(tag), tuple):
        return None
    components = [number for value in gps[tag] if (number := _parse_number(value)) is not None]
    if len(components) < len(gps[tag]):
        return None
    sign = -1 if str(gps.get(tag - 1)).startswith(("S", "W")) else 1
    return sum(component / 60**exponent for exponent, component in enumerate(components)) * sign


def _compute_focal_length(exif: _ExifDirectory, xmp: str, size: tuple[int, int]) -> float | None:
    """Compute the focal length in stored pixels.

    The precise tags are in pixels of the original image, whose size an editor may overwrite when it resizes the
    image. They are therefore used only if they agree with the 35 mm equivalent, which does not depend on the size.
    """
    original_size = max(
        _parse_number(exif.get(tag)) or 0 for tag in (_ORIGINAL_WIDTH_TAG, _ORIGINAL_HEIGHT_TAG)
    )
    scale = max(size) / (original_size or max(size))
    estimates = []
    if calibrated := _find_xmp_number(xmp, "CalibratedFocalLength"):
        estimates.append(calibrated * _infer_calibration_scale(xmp, size, scale))
    millimetres = _parse_number(exif.get(_FOCAL_LENGTH_TAG))
    resolution = _parse_number(exif.get(_FOCAL_PLANE_RESOLUTION_TAG))
    if millimetres and resolution:
        unit_millimetres = _MILLIMETRES_PER_UNIT.get(exif.get(_FOCAL_PLANE_UNIT_TAG, 2), 25.4)
        estimates.append(millimetres * resolution / unit_millimetres * scale)
    if equivalent_millimetres := _parse_number(exif.get(_FOCAL_LENGTH_35MM_TAG)):
        # A wide image is a crop of a 4:3 sensor, and the equivalent focal length refers to the entire sensor.
        sensor_height = min(size) if max(size) < 1.6 * min(size) else 0.75 * max(size)
        nominal = equivalent_millimetres * math.hypot(max(size), sensor_height) / _FILM_DIAGONAL_MM
        estimates = [*(value for value in estimates if abs(value / nominal - 1) <= _MAX_35MM_ERROR), nominal]
    digital_zoom = max(_parse_number(exif.get(_DIGITAL_ZOOM_TAG)) or 1, 1)  # 0 means that it was not used
    return estimates[0] * digital_zoom if estimates else None


def _infer_calibration_scale(xmp: str, size: tuple[int, int], exif_scale: float) -> float:
    """Return the ratio of the stored to the calibrated image's size, from the optical centre or `exif_scale`."""
    centre = [_find_xmp_number(xmp, f"CalibratedOpticalCenter{axis}") or 0 for axis in "XY"]
    if min(centre) <= 0:
        return exif_scale
    long_scale, short_scale = max(size) / (2 * max(centre)), min(size) / (2 * min(centre))
    has_same_aspect = abs(long_scale / short_scale - 1) <= _MAX_OPTICAL_CENTRE_ERROR
    is_resized = abs(long_scale / exif_scale - 1) > _MAX_OPTICAL_CENTRE_ERROR
    return long_scale if has_same_aspect and is_resized else exif_scale
