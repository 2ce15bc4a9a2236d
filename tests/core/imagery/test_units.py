import numpy as np
import pytest
import terrasift
from support.imagery import AMAZON_SCENE, compute_grades, read_raster
from support.rasters import write_raster
from support.scenes import make_logged_run
from terrasift import TerraSiftError

BRIGHT_SCENE = "cases/s2_offset_dryland/dry_2023.tif"  # has no dark surface that would reveal the offset


def test_ambiguous_sentinel_2_offset_is_rejected(data):
    with pytest.raises(TerraSiftError, match="set OFFSET"):
        compute_grades(data / BRIGHT_SCENE, scale=1e-4)


def test_explicit_sentinel_2_offset_is_applied(data):
    result = terrasift.desert_indices(data / BRIGHT_SCENE, scale=1e-4, offset=-0.1)
    assert result.areas.sum_km2([2]) == pytest.approx(21.55, abs=0.01)


def test_offset_is_not_applied_to_harmonised_scene(data, tmp_path):
    values, georeferencing, names = read_raster(data / AMAZON_SCENE)
    path = write_raster(tmp_path / "ee.tif", np.uint16(values * 1e4 - 999.5), names=names, **georeferencing)
    run, log = make_logged_run()
    actual = compute_grades(path, scale=1e-4, offset=-0.1, run=run)
    assert (actual == compute_grades(data / AMAZON_SCENE)).mean() > 0.999
    assert any("OFFSET is not applied" in line for line in log)
