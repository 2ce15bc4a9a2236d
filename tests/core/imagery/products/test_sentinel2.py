import re
import shutil

import numpy as np
import pytest
from support.imagery import DRYLAND_REFLECTANCE, compute_grades, read_raster
from support.products import write_sentinel_2_product
from support.rasters import write_raster
from support.scenes import read_valid_mask


def test_geotiff_product_matches_jpeg_2000_product(tmp_path):
    product = write_sentinel_2_product(tmp_path, DRYLAND_REFLECTANCE[:, :96, :96], np.full((96, 96), 4))
    expected = compute_grades(product)
    for path in list(product.rglob("*.jp2")):
        values, georeferencing, _ = read_raster(path)
        write_raster(path.with_suffix(".tif"), values, **georeferencing)
        path.unlink()
    assert (compute_grades(product) == expected).all()


def test_gml_cloud_mask_matches_declared_cloud_cover(data, tmp_path):
    archive = next((data / "products").glob("S2A_MSIL1C_2021*.zip"))
    shutil.unpack_archive(archive, tmp_path)
    [cloud_mask_path] = tmp_path.rglob("MSK_CLOUDS_B00.gml")
    cloud_mask_path.unlink()
    cloud_percent = 100 * (1 - read_valid_mask(archive).sum() / read_valid_mask(tmp_path).sum())
    metadata = next(tmp_path.rglob("MTD_MSIL1C.xml")).read_text()
    expected = float(re.search(r"Cloud_Coverage_Assessment>([\d.]+)", metadata)[1])
    assert cloud_percent == pytest.approx(expected, abs=2)
