"""The pixel size of a single drone frame that is not georeferenced, from its tags."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from ...base.feedback import Feedback
from ...i18n import tr
from ...imagery.scene import Scene
from ...pipeline.opening import Imagery, ImageryLike
from ...pipeline.rasters import get_raster_source
from .camera import Camera

_MAX_UNIFORM_SCALE_DEGREES = 5  # off nadir; beyond this, the pixel size varies too much across a frame


def apply_camera_pixel_size(imagery: ImageryLike, feedback: Feedback) -> tuple[ImageryLike, Camera | None]:
    """Set the pixel size of a nadir frame that has no CRS, no control points and no given pixel size.

    Returns
    -------
    imagery : imagery
        With the camera's ground sample distance as its pixel size, or otherwise unchanged.
    camera : Camera or None
        None unless the imagery is a local image file.
    """
    if isinstance(imagery, Scene):
        return imagery, None
    imagery = Imagery.coerce(imagery)
    source = get_raster_source(imagery.raster)
    if source is None or not Path(source.path).is_file():
        return imagery, None
    camera = Camera.from_exif(Path(source.path))
    if camera is None or imagery.pixel_size or not camera.pixel_metres or camera.off_nadir is None:
        return imagery, camera
    with source.open() as dataset:
        if dataset.crs or dataset.gcps[1]:
            return imagery, camera
    if camera.off_nadir > _MAX_UNIFORM_SCALE_DEGREES:
        feedback.warn(
            tr(
                "The camera is {angle:.0f}° off nadir, so the frame has no uniform pixel size.",
                angle=camera.off_nadir,
            )
        )
        return imagery, camera
    feedback.note(
        tr(
            "The frame's tags give a height of {height:.1f} m, so the pixel size is {size:.3g} m. "
            "Set PIXEL_SIZE to override this.",
            height=camera.height,
            size=camera.pixel_metres,
        )
    )
    return replace(imagery, pixel_size=camera.pixel_metres), camera
