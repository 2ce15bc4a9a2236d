"""Encoding of arrays as report images."""

from __future__ import annotations

import io

import numpy as np

from ..legend import Legend
from .page import ReportImage


def encode_png_image(pixels: np.ndarray, caption: str = "", legend: Legend | None = None) -> ReportImage:
    """Encode uint8 `pixels` of shape (row_count, column_count, 3 or 4) losslessly."""
    from PIL import Image

    image, buffer = Image.fromarray(pixels), io.BytesIO()
    colours = image.getcolors(256) if image.mode == "RGBA" else None
    if colours:  # a palette makes a map much smaller
        palette = np.sort(np.array([colour for _, colour in colours], np.uint8).view(np.uint32).ravel())
        image = Image.fromarray(
            np.searchsorted(palette, np.ascontiguousarray(pixels).view(np.uint32)[..., 0]).astype(np.uint8)
        )
        image.putpalette(palette.tobytes(), "RGBA")
    image.save(buffer, "PNG")
    return ReportImage(buffer.getvalue(), "image/png", caption, legend.classes if legend else ())


def hatch_nodata(rgba: np.ndarray) -> np.ndarray:
    """Return an RGBA image with diagonal hatching, which no class colour resembles, in its transparent pixels."""
    rows, columns = np.ogrid[: rgba.shape[0], : rgba.shape[1]]
    period = max(4, max(rgba.shape[:2]) // 60)
    is_line = (rows + columns) % period < max(1, period // 6)
    hatching = np.array([(255, 255, 255, 255), (153, 153, 153, 255)], np.uint8)[is_line.astype(np.uint8)]
    return np.where(rgba[..., 3:] > 0, rgba, hatching)


def encode_photo_image(rgba: np.ndarray) -> ReportImage:
    """Encode an RGBA array as JPEG, with white in place of transparent pixels."""
    from PIL import Image

    buffer = io.BytesIO()
    Image.fromarray(np.where(rgba[..., 3:] > 0, rgba[..., :3], np.uint8(255))).save(
        buffer, "JPEG", quality=80, subsampling=0
    )
    return ReportImage(buffer.getvalue(), "image/jpeg")


def colour_classes(class_indices: np.ndarray, legend: Legend) -> np.ndarray:
    """Return the RGBA colour of each index into `legend.classes`. The index after the last class is transparent."""
    return np.array([*((*entry.rgb, 255) for entry in legend.classes), (0, 0, 0, 0)], np.uint8)[class_indices]
