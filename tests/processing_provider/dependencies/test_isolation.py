import json
import sys
from pathlib import Path

import pytest
import rasterio
from support.profiles import QgisProfile
from support.rasters import make_class_blobs, simulate_imagery, write_raster

# Runs in the profile's root, which has rasterio's wheel in "wheel" and an invalid proj.db.
SCRIPT = """
import json, os, sys
from qgis.core import QgsApplication
from terrasift.processing_provider.dependencies.directories import get_profile_directory
from terrasift.processing_provider.dependencies.isolation import isolate_rasterio

application = QgsApplication([], False)
application.initQgis()
get_profile_directory().symlink_to(os.path.abspath("wheel"))
sys.path.insert(0, str(get_profile_directory()))
os.environ["PROJ_DATA"] = os.environ["PROJ_LIB"] = os.getcwd()
isolate_rasterio()

import rasterio, terrasift
from osgeo import gdal

facts = {"rasterio_path": rasterio.__file__}
with rasterio.Env():
    facts["crs_units"] = rasterio.crs.CRS.from_epsg(32651).linear_units
driver = next(name for name in ("HDF4Image", "KEA", "FITS") if gdal.GetDriverByName(name))
gdal.Translate("scene.foreign", gdal.Translate("", "scene.tif", format="MEM"), format=driver)
with rasterio.Env() as environment:
    facts["rasterio_has_driver"] = driver in environment.drivers()
expected, actual = (terrasift.multi_threshold(name).map for name in ("scene.tif", "scene.foreign"))
facts["differing_pixel_count"] = int((expected.read() != actual.read()).sum())
facts["area_ratio"] = expected.areas.total_km2 / actual.areas.total_km2
print(json.dumps(facts))
"""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("isolation")


@pytest.fixture(scope="module")
def facts(qgis, root):
    profile = QgisProfile(root)
    requirement = f"rasterio=={rasterio.__version__}"
    profile.run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", root / "wheel", requirement)
    (root / "proj.db").touch()
    write_raster(root / "scene.tif", simulate_imagery(make_class_blobs((50, 70), 3)))
    return json.loads(profile.run(sys.executable, "-c", SCRIPT))


def test_rasterio_wheel_uses_bundled_proj_database(root, facts):
    assert root / "wheel" in Path(facts["rasterio_path"]).resolve().parents
    assert facts["crs_units"] == "metre"


def test_format_missing_from_rasterio_wheel_is_read_by_qgis_gdal(facts):
    assert not facts["rasterio_has_driver"]
    assert facts["differing_pixel_count"] == 0
    assert facts["area_ratio"] == pytest.approx(1, abs=1e-6)
