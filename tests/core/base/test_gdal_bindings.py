import os
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from support.rasters import write_raster
from support.rpc_handler import HANDLER_NAME
from terrasift.core.base import gdal_bindings
from terrasift.core.base.feedback import SILENT
from terrasift.processing_provider.rpc import client

gdal = pytest.importorskip("osgeo.gdal")

PIXELS = np.arange(12, dtype=np.int16).reshape(3, 4)
GEOJSON = (
    '{"type": "Feature", "properties": {"name": "a"}, "geometry": {"type": "Point", "coordinates": [1, 2]}}'
)


@pytest.fixture(scope="module", params=["local", "delegated"])
def call(request):
    """Return a function that calls a function of `gdal_bindings` by name: here, or from a subprocess."""
    if request.param == "local":
        yield lambda name, *arguments: getattr(gdal_bindings, name)(*arguments)
        return
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    with closing(client.RemoteSession(HANDLER_NAME, SILENT, Path(sys.executable), environment)) as session:
        yield lambda name, *arguments: session.send((f"{gdal_bindings.__name__}:{name}", *arguments))
    client.stop_subprocess()


@pytest.fixture
def raster_path(tmp_path):
    return str(write_raster(tmp_path / "scene.tif", PIXELS))


def test_identify_driver_returns_short_name(call, raster_path):
    assert call("identify_driver", raster_path) == "GTiff"


def test_raster_with_bands_has_no_subdatasets(call, raster_path):
    assert call("list_subdatasets", raster_path, {}) == []


def test_vrt_has_size_of_raster(call, raster_path):
    assert 'rasterXSize="4" rasterYSize="3"' in call("describe_as_vrt", raster_path, {})


def test_read_bands_returns_window_without_mask(call, raster_path):
    assert call("read_bands", raster_path, {}, [1], (1, 0, 2, 3)) == [(PIXELS[:, 1:3].tobytes(), None)]


def test_read_bands_returns_per_dataset_mask(call, raster_path):
    dataset = gdal.Open(raster_path, gdal.GA_Update)
    dataset.CreateMaskBand(gdal.GMF_PER_DATASET)
    dataset.GetRasterBand(1).GetMaskBand().WriteRaster(0, 0, 2, 1, b"\xff\x00")
    del dataset
    [(_, mask)] = call("read_bands", raster_path, {}, [1], (0, 0, 2, 1))

    assert mask == b"\xff\x00"


def test_missing_raster_raises_runtime_error(call, tmp_path):
    with pytest.raises(RuntimeError):
        call("describe_as_vrt", str(tmp_path / "missing.tif"), {})


def test_vector_layer_is_read_as_geojson_features(call, tmp_path):
    path = tmp_path / "points.geojson"
    path.write_text(GEOJSON)
    [layer_name] = call("list_vector_layers", str(path))
    [feature], crs = call("read_vector_layer", str(path), layer_name)

    assert feature["properties"] == {"name": "a"}
    assert feature["geometry"]["coordinates"] == [1, 2]
    assert "WGS 84" in crs
