import numpy as np
import rasterio
from support.rasters import write_raster
from terrasift.core.pipeline.run import Run
from terrasift.core.timeseries.rainfall import open_rainfall


def test_open_rainfall_decodes_months_since_1901(tmp_path):
    tags = {"time#units": "months since 1901-01-01"}
    path = write_raster(tmp_path / "rain.tif", np.ones((2, 1, 1)), tags=tags)
    with rasterio.open(path, "r+") as dataset:
        dataset.update_tags(1, NETCDF_DIM_time=1)
        dataset.update_tags(2, NETCDF_DIM_time=1213)
    with Run().started() as run:
        [batch] = open_rainfall([path], run)
    assert [date.label for date in batch.dates] == ["1901-02", "2002-02"]


def test_open_rainfall_masks_negative_values_by_scale_of_each_band(tmp_path):
    stored = np.array([[[-50, -150]], [[-50, 255]]], np.int16)
    path = write_raster(tmp_path / "rain.tif", stored, names=["2001", "2002"])
    with rasterio.open(path, "r+") as dataset:
        dataset.scales, dataset.offsets = (2, 1), (200, 0)
    with Run().started() as run:
        batches = open_rainfall([path], run)
        planes = [plane for batch in batches for plane in batch.iter_planes(batch.reader.grid.window)]
    np.testing.assert_array_equal(planes, [[[100, np.nan]], [[np.nan, 255]]])
