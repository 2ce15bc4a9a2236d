"""Errors, full disks, termination and resource limits: existing files must stay intact."""

import os
import resource
import signal
import subprocess
import time

import numpy as np
import pytest
from qgis.core import QgsProcessingException, QgsRasterLayer, QgsVectorLayer
from support.processing import build_command_line, run_qgis_process
from support.rasters import (
    make_box,
    make_class_blobs,
    read_band,
    simulate_imagery,
    write_features,
    write_raster,
)

TRUTH = make_class_blobs((200, 220), 3)


@pytest.fixture
def scene(tmp_path):
    return write_raster(tmp_path / "scene.tif", simulate_imagery(TRUTH))


def read_directory(directory):
    """Return the content of each file by name, and None for each subdirectory."""
    return {path.name: path.read_bytes() if path.is_file() else None for path in directory.iterdir()}


def test_paths_may_contain_spaces_and_chinese_characters(tmp_path):
    directory = tmp_path / "沙漠 化"
    directory.mkdir()
    scene = write_raster(directory / "影像 1.tif", simulate_imagery(TRUTH))
    results = run_qgis_process(
        "fuzzycluster",
        INPUT=scene,
        BANDS="1,2,3",
        OUTPUT=directory / "新 directory/结果.tif",
        AREAS=directory / "面 积.csv",
    )
    assert (read_band(results["OUTPUT"]) == TRUTH + 1).all()
    assert len((directory / "面 积.csv").read_text().splitlines()) == 4


def test_failed_run_preserves_existing_outputs(process, scene, tmp_path):
    outputs = {
        "OUTPUT": tmp_path / "map.tif",
        "AREAS": tmp_path / "areas.csv",
        "POLYGONS": tmp_path / "patches.shp",
        "REPORT": tmp_path / "report.html",
    }
    process("fuzzycluster", INPUT=scene, **outputs)
    nodata_scene = write_raster(tmp_path / "empty.tif", np.zeros((9, 9), np.uint8), nodata=0)
    snapshot = read_directory(tmp_path)
    with pytest.raises(QgsProcessingException, match="no valid pixel") as error:
        process("fuzzycluster", INPUT=nodata_scene, **outputs)
    assert "Traceback" not in str(error.value)
    assert read_directory(tmp_path) == snapshot


def test_vector_input_is_not_overwritten(process, scene, tmp_path):
    area = write_features(tmp_path / "area.geojson", [make_box(0, 0, 99, 99)])
    snapshot = read_directory(tmp_path)
    with pytest.raises(QgsProcessingException, match="also an input"):
        process("fuzzycluster", INPUT=scene, AREA=area, POLYGONS=area, OUTPUT=tmp_path / "map.tif")
    assert read_directory(tmp_path) == snapshot


def test_outputs_open_in_qgis_are_replaced_completely(process, scene, tmp_path):
    outputs = {"OUTPUT": tmp_path / "map.tif", "POLYGONS": tmp_path / "patches.gpkg"}
    process("fuzzycluster", INPUT=scene, CLUSTERS=2, **outputs)
    raster, vector = QgsRasterLayer(str(outputs["OUTPUT"])), QgsVectorLayer(str(outputs["POLYGONS"]))
    assert raster.dataProvider().bandStatistics(1).maximumValue == max(vector.uniqueValues(1)) == 2
    process("fuzzycluster", INPUT=scene, CLUSTERS=3, **outputs)
    assert QgsVectorLayer(str(outputs["POLYGONS"])).uniqueValues(1) == {1, 2, 3}
    del raster, vector
    assert (read_band(outputs["OUTPUT"]) == TRUTH + 1).all()
    assert QgsRasterLayer(str(outputs["OUTPUT"])).dataProvider().bandStatistics(1).maximumValue == 3
    assert QgsVectorLayer(str(outputs["POLYGONS"])).uniqueValues(1) == {1, 2, 3}


def test_unwritable_directory_is_rejected(process, scene):
    with pytest.raises(QgsProcessingException, match=r"The directory /proc\S* is not writable"):
        process("fuzzycluster", INPUT=scene, OUTPUT="/proc/map.tif")


@pytest.mark.parametrize(
    "extra_outputs",
    [
        {},
        {"MEMBERSHIP": "memberships.tif"},
        {"POLYGONS": "patches.gpkg"},
        {"POLYGONS": "patches.geojson"},
        {"POLYGONS": "patches.csv"},
        {"REPORT": "report.html"},
    ],
    ids=str,
)
def test_full_disk_preserves_existing_outputs(process, tmp_path, extra_outputs):
    """RLIMIT_FSIZE simulates the full disk, both early in the largest output and at its end."""
    size = 120 if extra_outputs else 900
    scene = write_raster(tmp_path / "scene.tif", simulate_imagery(make_class_blobs((size, size), 3, sigma=0)))
    parameters = {
        "INPUT": scene,
        "CLUSTERS": 3,
        "OUTPUT": tmp_path / "map.tif",
        **{name: tmp_path / file for name, file in extra_outputs.items()},
    }
    process("fuzzycluster", **parameters)
    snapshot, original_limits = read_directory(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    max_file_size = max(len(content) for name, content in snapshot.items() if name != "scene.tif")
    for size_limit in (max_file_size // 3, max_file_size - 20):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit, original_limits[1]))
        try:
            with pytest.raises(
                QgsProcessingException, match=r"free some disk space|check the free disk space"
            ):
                process("fuzzycluster", **parameters)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, original_limits)
        assert read_directory(tmp_path) == snapshot


def test_killed_run_preserves_existing_output(tmp_path):
    scene = write_raster(
        tmp_path / "scene.tif", simulate_imagery(np.kron(TRUTH, np.ones((12, 12), np.uint8)), noise=200)
    )
    (tmp_path / "map.tif").write_bytes(b"previous result")
    command = build_command_line(
        "fuzzycluster", INPUT=scene, OUTPUT=tmp_path / "map.tif", UNCERTAINTY=tmp_path / "uncertainty.tif"
    )
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as subprocess_handle:
        while subprocess_handle.poll() is None and not list(tmp_path.glob(".terrasift-*/map.tif")):
            time.sleep(0.005)
        subprocess_handle.send_signal(signal.SIGKILL)
    assert subprocess_handle.returncode == -signal.SIGKILL
    assert sorted(name for name in os.listdir(tmp_path) if name[0] != ".") == ["map.tif", "scene.tif"]
    assert (tmp_path / "map.tif").read_bytes() == b"previous result"


@pytest.mark.parametrize(
    ("size", "band_count", "message"),
    [(3_000_000, 1, "pixels a side"), (1_500_000, 1, "pixels are more"), (10, 1001, "1,001 bands")],
)
def test_oversized_input_is_rejected_within_memory_and_cpu_limits(tmp_path, size, band_count, message):
    (tmp_path / "huge.vrt").write_text(
        f'<VRTDataset rasterXSize="{size}" rasterYSize="{size}">'
        + '<VRTRasterBand dataType="Byte"/>' * band_count
        + "</VRTDataset>"
    )
    script = "import sys, terrasift; terrasift.fuzzy_cluster(*sys.argv[1:])"
    limited_command = 'ulimit -d 1500000 -t 30; OPENBLAS_NUM_THREADS=1 exec python -c "$@"'
    completed = subprocess.run(
        ["bash", "-c", limited_command, "-", script, tmp_path / "huge.vrt", tmp_path / "map.tif"],
        capture_output=True,
        text=True,
    )
    assert message in completed.stderr.splitlines()[-1]


def test_kernel_compiles_without_writable_cache(tmp_path):
    """Numba cannot cache a function with no file, and fails as in a read-only plugin directory."""
    script = (
        "from terrasift.core.numerics.jit import compile_kernel\n"
        "exec('def double(x): return 2 * x')\n"
        "print(compile_kernel(double)(21))"
    )
    completed = subprocess.run(["python", "-c", script], capture_output=True, text=True, cwd=tmp_path)
    assert completed.stdout == "42\n"
