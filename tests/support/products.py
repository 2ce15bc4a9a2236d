"""Small simulated products with the file layout of the USGS and ESA."""

import numpy as np
from rasterio.transform import Affine

from .rasters import LEFT, TOP, write_raster

QA_CLEAR, QA_CLOUD, QA_SHADOW, QA_FILL = 21824, 22280, 23888, 1


def write_landsat_product(directory, reflectance, flags, date="2020-08-14", sensor="OLI_TIRS", level=2):
    """Write a Collection 2 product from six reflectance bands and QA_PIXEL `flags`, and return its directory.

    As in real products, a Level-2 MTL file also contains the Level-1 factors under the same keys.
    """
    mission, numbers = ("LC08", "234567") if sensor == "OLI_TIRS" else ("LT05", "123457")
    name = f"{mission}_{'L2SP' if level == 2 else 'L1TP'}_120030_{date.replace('-', '')}_20200920_02_T1"
    product = directory / name
    product.mkdir(parents=True)
    stored = (reflectance + 0.2) / 2.75e-5 if level == 2 else (reflectance * 0.5 + 0.1) / 2e-5
    files = {number: f"{name}_{'SR_' * (level == 2)}B{number}.TIF" for number in numbers}
    for file, band in zip(files.values(), stored):
        write_raster(product / file, np.where(flags == QA_FILL, 0, band.round()).astype(np.uint16))
    write_raster(product / f"{name}_QA_PIXEL.TIF", flags.astype(np.uint16))

    def make_factors(gain, offset):
        pairs = (("MULT", gain), ("ADD", offset))
        return {f"REFLECTANCE_{key}_BAND_{number}": value for key, value in pairs for number in numbers}

    groups = {
        "PRODUCT_CONTENTS": {f"FILE_NAME_BAND_{number}": f'"{file}"' for number, file in files.items()},
        "IMAGE_ATTRIBUTES": {
            "SPACECRAFT_ID": f'"LANDSAT_{mission[-1]}"',
            "SENSOR_ID": f'"{sensor}"',
            "DATE_ACQUIRED": date,
            "SUN_ELEVATION": 30,
        },
        **({"LEVEL2_SURFACE_REFLECTANCE_PARAMETERS": make_factors("2.75e-05", -0.2)} if level == 2 else {}),
        "LEVEL1_PROCESSING_RECORD": {f"FILE_NAME_BAND_{number}": f'"L1_B{number}.TIF"' for number in numbers},
        "LEVEL1_RADIOMETRIC_RESCALING": make_factors("2.0000E-05", -0.1),
    }
    body = "".join(
        f"  GROUP = {group}\n"
        + "".join(f"    {key} = {value}\n" for key, value in entries.items())
        + f"  END_GROUP = {group}\n"
        for group, entries in groups.items()
    )
    (product / f"{name}_MTL.txt").write_text(
        f"GROUP = LANDSAT_METADATA_FILE\n{body}END_GROUP = LANDSAT_METADATA_FILE\nEND\n"
    )
    return product


def write_sentinel_2_product(directory, reflectance, scene_classes, date="2023-08-20", offset=-1000):
    """Write a Level-2A product with the SWIR bands and SCL at 20 m, and return its SAFE directory."""
    timestamp = date.replace("-", "") + "T025551"
    product = directory / f"S2B_MSIL2A_{timestamp}_N0509_R032_T51TWH_{timestamp}.SAFE"
    image_directory = product / "GRANULE" / f"L2A_T51TWH_A033700_{timestamp}" / "IMG_DATA"
    stored = dict(
        zip(
            ["B02", "B03", "B04", "B08", "B11", "B12"], (reflectance * 1e4 - offset).round().astype(np.uint16)
        )
    )
    for resolution, bands in (
        (10, ["B02", "B03", "B04", "B08"]),
        (20, ["B02", "B11", "B12", "SCL"]),
        (60, ["B11", "SCL"]),
    ):
        (image_directory / f"R{resolution}m").mkdir(parents=True)
        for band in bands:
            values = {**stored, "SCL": scene_classes.astype(np.uint8)}[band][
                :: resolution // 10, :: resolution // 10
            ]
            path = image_directory / f"R{resolution}m" / f"T51TWH_{timestamp}_{band}_{resolution}m.jp2"
            write_raster(
                path,
                values,
                transform=Affine(resolution, 0, LEFT, 0, -resolution, TOP),
                driver="JP2OpenJPEG",
                reversible=True,
                quality=100,
            )
    offsets = "".join(
        f'<BOA_ADD_OFFSET band_id="{band}">{offset}</BOA_ADD_OFFSET>' for band in range(13) if offset
    )
    (product / "MTD_MSIL2A.xml").write_text(
        '<n1:Level-2A_User_Product xmlns:n1="https://psd-14.sentinel2.eo.esa.int/PSD/User_Product_Level-2A.xsd">'
        f"<n1:General_Info><Product_Info><PRODUCT_START_TIME>{date}T02:55:51.024Z</PRODUCT_START_TIME>"
        "<Datatake><SPACECRAFT_NAME>Sentinel-2B</SPACECRAFT_NAME></Datatake></Product_Info>"
        "<Product_Image_Characteristics><QUANTIFICATION_VALUES_LIST>"
        '<BOA_QUANTIFICATION_VALUE unit="none">10000</BOA_QUANTIFICATION_VALUE>'
        '<AOT_QUANTIFICATION_VALUE unit="none">1000.0</AOT_QUANTIFICATION_VALUE></QUANTIFICATION_VALUES_LIST>'
        f"<BOA_ADD_OFFSET_VALUES_LIST>{offsets}</BOA_ADD_OFFSET_VALUES_LIST>"
        "</Product_Image_Characteristics></n1:General_Info></n1:Level-2A_User_Product>"
    )
    return product
