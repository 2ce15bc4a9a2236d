"""Metadata of Landsat 4 to 9 products: Collection 2, Level 1 or 2."""

from __future__ import annotations

import math
import re

from ...base.errors import TerraSiftError
from ...i18n import tr
from ..cloud_flags import QA_PIXEL
from ..scene import SURFACE, TOP_OF_ATMOSPHERE
from .product import OpticalProduct, ProductBand
from .product_files import ProductFiles

METADATA_PATTERN = r"_MTL\.txt"
_BAND_NUMBERS = {"TM": "123457", "ETM": "123457", "OLI": "234567", "OLI_TIRS": "234567"}


def read_landsat(files: ProductFiles, metadata_name: str) -> OpticalProduct:
    """Read a product's MTL file. Level-1 scales and offsets include the sun elevation correction."""
    groups = _parse_mtl_groups(files.read(metadata_name).decode("latin-1"))
    if "PRODUCT_CONTENTS" not in groups or groups["IMAGE_ATTRIBUTES"]["SENSOR_ID"] not in _BAND_NUMBERS:
        raise TerraSiftError(
            tr("{name} is not Collection 2 from TM, ETM+ or OLI; download such a product.", name=files.name)
        )
    contents, attributes = groups["PRODUCT_CONTENTS"], groups["IMAGE_ATTRIBUTES"]
    # A Level-2 file repeats the Level-1 factors under the same keys, in another group.
    surface_factors = groups.get("LEVEL2_SURFACE_REFLECTANCE_PARAMETERS")
    factors = surface_factors or groups["LEVEL1_RADIOMETRIC_RESCALING"]
    illumination = 1 if surface_factors else math.sin(math.radians(float(attributes["SUN_ELEVATION"])))

    def read_band(number: str) -> ProductBand:
        file_name = contents[f"FILE_NAME_BAND_{number}"]
        return ProductBand(
            file=files.require_file(re.escape(file_name), file_name),
            scale=float(factors[f"REFLECTANCE_MULT_BAND_{number}"]) / illumination,
            offset=float(factors[f"REFLECTANCE_ADD_BAND_{number}"]) / illumination,
        )

    flags_pattern = re.escape(metadata_name[: -len("_MTL.txt")]) + r"_QA_PIXEL\.TIF"
    return OpticalProduct(
        sensor=attributes["SPACECRAFT_ID"].replace("_", " ").title(),
        date=attributes["DATE_ACQUIRED"],
        level=SURFACE if surface_factors else TOP_OF_ATMOSPHERE,
        bands=[read_band(number) for number in _BAND_NUMBERS[attributes["SENSOR_ID"]]],
        flags_file=files.require_file(flags_pattern, "QA_PIXEL"),
        flag_scheme=QA_PIXEL,
    )


def _parse_mtl_groups(text: str) -> dict[str, dict[str, str]]:
    groups: dict[str, dict[str, str]] = {}
    group: dict[str, str] = {}
    for key, value in re.findall(r'(?m)^[ \t]*(\w+) *= *"?([^"\r\n]*)', text):
        if key == "GROUP":
            group = groups.setdefault(value.strip(), {})
        else:
            group[key] = value.strip()
    return groups
