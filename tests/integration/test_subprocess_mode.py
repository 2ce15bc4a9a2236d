"""The algorithms give the same results with core in a subprocess as with core in QGIS's process."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from osgeo import gdal
from qgis.core import Qgis
from support.processes import get_parent_pid, list_child_pids
from support.processing import build_command_line
from support.profiles import QgisProfile
from support.rasters import make_class_blobs, read_band, simulate_imagery, write_raster


@pytest.fixture(scope="module")
def foreign_raster(tmp_path_factory):
    """A raster in a format that rasterio's wheel cannot read."""
    imagery = simulate_imagery(make_class_blobs((50, 70), 3))
    scene = write_raster(tmp_path_factory.mktemp("inputs") / "scene.tif", imagery)
    driver = next(name for name in ("HDF4Image", "KEA", "FITS") if gdal.GetDriverByName(name))
    path = str(scene.with_suffix(".foreign"))
    gdal.Translate(path, str(scene), format=driver)
    return path


def run_scenario(profile, foreign_raster):
    profile.environment["PYTHONPATH"] += os.pathsep + str(Path(__file__).parents[1])
    profile.run(sys.executable, Path(__file__).with_name("subprocess_scenario.py"), foreign_raster)
    return SimpleNamespace(root=profile.root, **json.loads((profile.root / "facts.json").read_text()))


@pytest.fixture(scope="module")
def expected(tmp_path_factory, foreign_raster):
    return run_scenario(QgisProfile(tmp_path_factory.mktemp("in_process")), foreign_raster)


@pytest.fixture(scope="module")
def actual(tmp_path_factory, foreign_raster):
    return run_scenario(QgisProfile(tmp_path_factory.mktemp("subprocess")).use_subprocess(), foreign_raster)


def test_qgis_imports_no_heavy_module(expected, actual):
    assert expected.heavy_modules
    assert actual.heavy_modules == []


def test_only_cancelled_and_invalid_runs_fail(actual):
    errors = {name: run["error"] for name, run in actual.runs.items() if "error" in run}

    assert set(errors) == {"cancelled", "invalid"}, errors


def test_subprocess_uses_language_of_qgis(actual):
    assert "banda" in actual.runs["invalid"]["error"]


def test_results_logs_and_errors_are_equal(expected, actual):
    assert actual.runs == expected.runs


def test_tables_and_geometries_are_equal(expected, actual):
    assert all(actual.tables.values())
    assert actual.tables == expected.tables


def test_file_names_are_equal(expected, actual):
    assert set(os.listdir(actual.root)) == set(os.listdir(expected.root))


def test_failed_runs_leave_no_files(actual):
    assert [
        name for name in os.listdir(actual.root) if name.startswith(("cancel", "invalid", ".terra"))
    ] == []


def test_rasters_are_equal(expected, actual):
    for path in expected.root.glob("*.tif"):
        actual_values = read_band(actual.root / path.name, None)
        assert np.array_equal(actual_values, read_band(path, None), equal_nan=True), path.name


def test_styles_are_equal(expected, actual):
    assert (actual.root / "land.qml").read_text() == (expected.root / "land.qml").read_text()


@pytest.mark.skipif(Qgis.QGIS_VERSION_INT < 34400, reason="slow, and independent of the QGIS version")
@pytest.mark.parametrize("is_killed", [False, True])
def test_subprocess_exits_with_qgis_and_removes_staged_files(tmp_path, is_killed):
    profile = QgisProfile(tmp_path).use_subprocess()
    scene = write_raster(tmp_path / "scene.tif", simulate_imagery(make_class_blobs((700, 700), 3), noise=200))
    command = build_command_line("fuzzycluster", INPUT=scene, CLUSTERS=3, OUTPUT=tmp_path / "map.tif")
    with subprocess.Popen(command, env=profile.environment, stdout=subprocess.DEVNULL) as qgis:
        while qgis.poll() is None and not list(tmp_path.glob(".terrasift-*")):
            time.sleep(0.005)
        (child_pid,) = list_child_pids(qgis.pid)
        if is_killed:
            qgis.kill()
    deadline = time.monotonic() + (30 if is_killed else 0)
    while get_parent_pid(child_pid) is not None:
        assert time.monotonic() < deadline
        time.sleep(0.05)

    assert (tmp_path / "map.tif").exists() != is_killed
    assert not list(tmp_path.glob(".terrasift-*"))
