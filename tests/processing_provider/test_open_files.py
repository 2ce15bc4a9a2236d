"""QGIS has closed every output when a run commits, as Windows cannot move or replace an open file."""

import os
from contextlib import suppress
from pathlib import Path

import pytest
from support.rasters import make_class_blobs, write_raster
from terrasift.core.pipeline.staging import Staging


def list_open_files(directory):
    paths = []
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(OSError):  # the descriptor of the listing itself
            paths.append(Path(os.readlink(descriptor)))
    return [path for path in paths if directory in path.parents]


@pytest.fixture
def open_files_by_commit(tmp_path, monkeypatch):
    """The files under tmp_path/out that are open just after each commit. Linux follows a file that has moved."""
    records, commit = [], Staging.prepare_commit

    def commit_and_record(staging):
        commit(staging)
        records.append(list_open_files(tmp_path / "out"))

    monkeypatch.setattr(Staging, "prepare_commit", commit_and_record)
    return records


@pytest.mark.parametrize(
    ("algorithm", "file_names"),
    [
        ("relabel", {"OUTPUT": "map.tif", "POLYGONS": "a.gpkg", "AREAS": "b.csv", "WORKBOOK": "c.xlsx"}),
        ("relabel", {"OUTPUT": "map.tif", "POLYGONS": "a.shp", "AREAS": "b.xlsx"}),
        ("samplepoints", {"OUTPUT": "points.gpkg"}),
        ("printmap", {"OUTPUT": "map.pdf"}),
    ],
)
def test_no_output_is_open_at_commit_of_two_runs(
    process, open_files_by_commit, tmp_path, algorithm, file_names
):
    class_map = write_raster(tmp_path / "classes.tif", make_class_blobs((40, 50), 3).astype("uint8"))
    outputs = {name: tmp_path / "out" / file_name for name, file_name in file_names.items()}
    options = {"CLASSES": "0=sea; 1,2=land"} if algorithm == "relabel" else {}
    for _ in range(2):
        process(algorithm, INPUT=class_map, **options, **outputs)

    assert all(path.is_file() for path in outputs.values())
    assert open_files_by_commit == [[], []]


def test_training_layer_is_closed_at_commit(process, open_files_by_commit, tmp_path):
    process("traininglayer", CLASSES="sand, grass", OUTPUT=tmp_path / "out" / "samples.gpkg")

    assert open_files_by_commit == [[]]
