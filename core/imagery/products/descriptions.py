"""The encoding of each supported product, and the names of the quantities that a time series can contain.

One description applies whether the data arrive as a stack, as separate files, as netCDF or as a STAC item. The
quality bands are described in `cloud_flags`.
"""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

from ..stored_raster import ValueRanges

SENTINEL_2, LANDSAT_TM, LANDSAT_OLI, MODIS = "Sentinel-2", "Landsat 4 to 7", "Landsat 8 or 9", "MODIS"
# The Sentinel-2 offset applies from processing baseline 04.00, which new acquisitions have had since this date.
SENTINEL_2_OFFSET, FIRST_OFFSET_BASELINE, FIRST_OFFSET_DATE = -0.1, 4.0, "2022-01-25"


@dataclass(frozen=True)
class ProductDescription:
    """The encoding that a product's maker documents.

    Attributes
    ----------
    pattern : str
        Matches the product's file names, variable names, or STAC ids, in lower case.
    scale, offset : float
        A physical value is ``stored * scale + offset``.
    valid_range : (minimum, maximum)
        Inclusive. Any other stored value is fill, a class code or saturation.
    is_reflectance : bool
        False for a vegetation index.
    role_bands : str
        The space-separated numbers of the blue, green, red, NIR, SWIR 1 and SWIR 2 bands, if the product
        determines them.
    sensor : str, optional
        The sensor name of a scene with `role_bands`.
    """

    pattern: str
    scale: float
    valid_range: tuple[float, float]
    offset: float = 0.0
    is_reflectance: bool = False
    role_bands: str = ""
    sensor: str | None = None

    @property
    def nodata_ranges(self) -> ValueRanges:
        """The stored integers outside `valid_range`."""
        return (-math.inf, self.valid_range[0] - 1), (self.valid_range[1] + 1, math.inf)


def _describe_reflectance(
    pattern: str, valid_range: tuple[float, float], role_bands: str = "", sensor: str | None = None
) -> ProductDescription:
    """Describe a product that stores reflectance × 10,000."""
    return ProductDescription(
        pattern, 1e-4, valid_range, is_reflectance=True, role_bands=role_bands, sensor=sensor
    )


LANDSAT_LEVEL_2 = ProductDescription(
    r"l2s[pr]|landsat.*(c2.?l2|surface)", 2.75e-5, (1, 65534), offset=-0.2, is_reflectance=True
)
SENTINEL_2_PRODUCT = _describe_reflectance(
    r"sentinel.?2|msil(1c|2a)", (1, 65534), "2 3 4 8 11 12", SENTINEL_2
)
# The first match applies, so a derived product precedes the product of its sensor.
PRODUCTS = (
    _describe_reflectance(r"hls.?l30", (-9998, 32767), "2 3 4 5 6 7", "HLS L30"),
    _describe_reflectance(r"hls.?s30", (-9998, 32767), "2 3 4 8a 11 12", "HLS S30"),
    _describe_reflectance(r"nbart", (-998, 32767)),  # Digital Earth Australia
    ProductDescription(r"m[oy]d13|vnp13|modis.13[acq]", 1e-4, (-2000, 10_000)),
    ProductDescription(r"m[oyc]d15|modis.15a", 0.1, (0, 100)),
    ProductDescription(r"m[oy]d17|modis.17a", 1e-4, (-30_000, 65_500)),
    ProductDescription(r"mod44b|modis.44b|percent.(non)?(tree|veg)", 1, (0, 100)),
    _describe_reflectance(
        r"m[oy]d09|mcd43|modis.(09[agq]|43a)|sur.refl.b", (-100, 16_000), "3 4 1 2 6 7", MODIS
    ),
    ProductDescription(r"gimms|ndvi3g", 1e-4, (-2999, 10_000)),
    LANDSAT_LEVEL_2,
    SENTINEL_2_PRODUCT,
)

NDVI, GPP, NPP = "NDVI", "GPP", "NPP"
# In order of preference, for inputs that contain several.
QUANTITY_PATTERNS = {
    NDVI: r"ndvi",
    "EVI": r"(?<![a-z])evi(?![a-z])",
    "SAVI": r"(?<![a-z])m?savi(?![a-z])",
    GPP: r"(?<![a-z])gpp?(?![a-z])|gross.primary",
    NPP: r"(?<![a-z])npp(?![a-z])|net.primary",
    "LAI": r"(?<![a-z])lai(?![a-z])",
    "FPAR": r"(?<![a-z])fa?par(?![a-z])|(?<![a-z])apar(?![a-z])",
    "cover": r"(tree|vegetation|percent|fractional).?cover|fcover|(?<![a-z])fvc(?![a-z])",
}
_QUALITY_PATTERN = r"(?<![a-z])(q[ac]|qual(ity)?|q?flags?|unc(ertainty)?|std(dev)?|sd)(?![a-z])"


def find_product(text: str) -> ProductDescription | None:
    """Return the product that a file name, variable name or STAC id denotes, or None."""
    return next((product for product in PRODUCTS if re.search(product.pattern, text.lower())), None)


def find_quantity(name: str) -> str | None:
    """Return the key of `QUANTITY_PATTERNS` that `name` denotes; None also for the quality layer of a quantity."""
    matches = (
        quantity for quantity, pattern in QUANTITY_PATTERNS.items() if re.search(pattern, name.lower())
    )
    return None if is_quality_name(name) else next(matches, None)


def is_quality_name(name: str) -> bool:
    """Return whether `name` denotes the quality flags or the uncertainty of another layer."""
    return re.search(_QUALITY_PATTERN, name.lower()) is not None


def find_baseline_offset(text: str) -> float | None:
    """Return the offset of the Sentinel-2 processing baseline in a product id, as in "_N0400_", or None."""
    match = re.search(r"_N(\d\d)\.?(\d\d)(?!\d)", text)
    return match and SENTINEL_2_OFFSET * (float(f"{match[1]}.{match[2]}") >= FIRST_OFFSET_BASELINE) + 0.0
