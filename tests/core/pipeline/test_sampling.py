import numpy as np
import pytest
from support.rasters import write_raster
from terrasift import Run
from terrasift.core.pipeline.opening import open_scene
from terrasift.core.pipeline.sampling import sample_scene


def test_sample_scene_is_uniform_when_half_of_a_large_scene_is_mostly_nodata(tmp_path):
    values = np.zeros((4000, 4000), np.uint8)
    values[:2000], values[2000::4] = 1, 2
    with Run().started() as run:
        scene = open_scene(write_raster(tmp_path / "scene.tif", values, nodata=0, tiled=True), run)
        sample = sample_scene(scene, 50_000, 0, run)
    assert sample.shape == (1, 50_000)
    assert (sample == 2).mean() == pytest.approx(0.2, abs=0.01)
