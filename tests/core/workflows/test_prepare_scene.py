import shutil
from pathlib import Path

import numpy as np
import pytest
import rasterio
from support.products import (
    QA_CLEAR,
    QA_CLOUD,
    QA_FILL,
    QA_SHADOW,
    write_landsat_product,
    write_sentinel_2_product,
)
from support.rasters import read_band
from support.scenes import read_full_scene
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.workflows.monitor import monitor_desertification
from terrasift.core.workflows.prepare_scene import prepare_scene

REFLECTANCE = np.kron(np.random.default_rng(0).uniform(0.02, 0.5, (6, 18, 18)), np.ones((2, 2)))
STRIPES = np.arange(36)[:, None].repeat(36, axis=1) // 6
QA = np.array([QA_CLEAR, QA_CLOUD, QA_SHADOW, QA_FILL, QA_CLEAR, QA_CLEAR])[STRIPES]
SCL = np.array([4, 9, 3, 0, 5, 6])[STRIPES]
EXPECTED = np.where(QA == QA_CLEAR, REFLECTANCE, np.nan)


def pack_product(product, packaging, base_directory=None):
    """Return a product's directory, its metadata file, or a new archive of it in the format `packaging`."""
    if packaging == "directory":
        return product
    if packaging == "metadata":
        return next(product.glob("*MT[LD]*"))
    root = product.parent if base_directory else product
    return shutil.make_archive(str(product.parent / "download"), packaging, root, base_directory)


@pytest.mark.parametrize(
    ("packaging", "options"),
    [("directory", {}), ("tar", {}), ("gztar", {"sensor": "TM"}), ("metadata", {"level": 1})],
)
def test_landsat_product_becomes_masked_reflectance(tmp_path, packaging, options):
    product = write_landsat_product(tmp_path, REFLECTANCE, QA, **options)
    result = prepare_scene(pack_product(product, packaging), tmp_path / "scene.tif")
    assert read_band(result.path, None) == pytest.approx(EXPECTED, abs=3e-5, nan_ok=True)
    with rasterio.open(result.path) as dataset:
        assert dataset.descriptions == ("blue", "green", "red", "nir", "swir1", "swir2")
        assert dataset.tags()["ACQUISITION_DATE"] == "2020-08-14"


@pytest.mark.parametrize(("packaging", "offset"), [("directory", -1000), ("zip", -1000), ("metadata", 0)])
def test_sentinel_2_product_becomes_masked_reflectance(tmp_path, packaging, offset):
    product = write_sentinel_2_product(tmp_path, REFLECTANCE, SCL, offset=offset)
    result = prepare_scene(pack_product(product, packaging, product.name), tmp_path / "scene.tif")
    assert read_band(result.path, None) == pytest.approx(EXPECTED, abs=6e-5, nan_ok=True)
    assert result.date == "2023-08-20"
    assert result.sensor == "Sentinel-2B"


@pytest.mark.parametrize(
    ("name", "date", "level"),
    [
        ("LC09_L1TP_112081_20220209_20220209_02_T1.tar", "2022-02-09", "top of atmosphere"),
        ("LE07_L1TP_107068_20220310_20220405_02_T1.tar", "2022-03-10", "top of atmosphere"),
        ("LE07_L2SP_090084_20210331_20210426_02_T1", "2021-03-31", "surface"),
        (
            "S2A_MSIL1C_20180629T000241_N0206_R030_T56JMM_20180629T012042.zip",
            "2018-06-29",
            "top of atmosphere",
        ),
    ],
)
def test_real_product_has_date_level_and_plausible_reflectance(data, name, date, level):
    scene, pixels = read_full_scene(prepare_scene(data / "products" / name))
    assert scene.metadata.dates[0].label == date
    assert scene.metadata.level == level
    assert 0.01 < np.median(pixels.valid_columns[2]) < 0.4


def test_landsat_collection_1_is_rejected(data):
    with pytest.raises(TerraSiftError, match="not Collection 2"):
        prepare_scene(data / "products/LE07_L1TP_104078_20130429_20161124_01_T1.tar")


def test_truncated_archive_is_rejected(tmp_path):
    archive = Path(pack_product(write_landsat_product(tmp_path, REFLECTANCE, QA), "zip"))
    archive.write_bytes(archive.read_bytes()[:2000])
    with pytest.raises(TerraSiftError, match="damaged or incomplete"):
        prepare_scene(archive, tmp_path / "scene.tif")


@pytest.mark.parametrize(("pattern", "message"), [("*B5.TIF", r"lacks .*SR_B5"), ("*MTL.txt", "contains 0")])
def test_product_with_missing_file_is_rejected(tmp_path, pattern, message):
    product = write_landsat_product(tmp_path, REFLECTANCE, QA)
    next(product.glob(pattern)).unlink()
    with pytest.raises(TerraSiftError, match=message):
        prepare_scene(product, tmp_path / "scene.tif")


@pytest.fixture(scope="module")
def monitoring_result(tmp_path_factory):
    """Monitoring of a directory with a Landsat product, and a Sentinel-2 product next to its archive."""
    directory = tmp_path_factory.mktemp("monitoring")
    downloads = directory / "downloads"
    product = write_sentinel_2_product(downloads, REFLECTANCE, np.full_like(SCL, 4), "2019-02-01")
    shutil.make_archive(str(downloads / product.stem), "zip", downloads, product.name)
    write_landsat_product(downloads, REFLECTANCE, QA)
    return monitor_desertification([], directory / "out", products=downloads)


def test_product_directory_is_monitored_once_per_product_in_date_order(monitoring_result):
    assert [date.label for date in monitoring_result.dates] == ["2019-02-01", "2020-08-14"]


def test_equal_reflectance_from_two_sensors_shows_no_change(monitoring_result):
    assert monitoring_result.overall.total.changed_km2 == 0


def test_product_cloud_flags_mask_change_map(monitoring_result):
    assert ((monitoring_result.overall.map.read() != 255) == (QA == QA_CLEAR)).all()


def test_report_mentions_products_from_different_seasons(monitoring_result):
    assert "different seasons" in monitoring_result.report.read_text()
