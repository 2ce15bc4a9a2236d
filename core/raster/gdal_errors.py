"""The exceptions through which rasterio reports GDAL's errors."""

from __future__ import annotations

from rasterio._err import CPLE_BaseError
from rasterio.errors import RasterioError, RasterioIOError

GDAL_ERRORS = (RasterioError, RasterioIOError, CPLE_BaseError)


def get_gdal_message(error: BaseException) -> str:
    """Return the message of an error's root cause, on one line and without a final full stop."""
    while error.__cause__ is not None:
        error = error.__cause__
    return " ".join(str(error).split()).rstrip(".")
