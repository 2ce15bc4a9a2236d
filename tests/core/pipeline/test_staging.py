"""Protection of inputs, and replacement of earlier outputs."""

import errno
import os
import shutil
import time
from contextlib import ExitStack, nullcontext
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from support.outputs import USER_AUXILIARY_FILE, USER_STYLE, lock_file, read_tree, write_nested_vrt
from support.products import QA_CLEAR, write_landsat_product
from support.rasters import (
    make_box,
    make_class_blobs,
    read_band,
    simulate_imagery,
    write_features,
    write_raster,
)
from support.series import simulate_grassland, write_observation
from support.training import make_training_sites
from terrasift import (
    Imagery,
    MapOutput,
    Run,
    Series,
    TerraSiftError,
    classify_desertification,
    composite,
    fuzzy_cluster,
    monitor_desertification,
)
from terrasift.core.base.errors import FileAccessError, WriteError
from terrasift.core.raster.source import RUN_CACHES, RasterSource

CLASSES = make_class_blobs((150, 170), 4, sigma=9)
IMAGERY = simulate_imagery(CLASSES, noise=250)


@pytest.fixture
def scene(tmp_path):
    return write_raster(tmp_path / "scene.tif", IMAGERY)


@pytest.mark.parametrize("output_name", ["scene.tif", "link.tif"])
def test_output_that_is_an_input_is_rejected(scene, tmp_path, output_name):
    (os.link if os.name == "nt" else os.symlink)(scene, tmp_path / "link.tif")  # Wine has no symbolic links
    with pytest.raises(TerraSiftError, match="also an input"):
        fuzzy_cluster(scene, tmp_path / output_name)
    assert (read_band(scene, None) == IMAGERY).all()


def test_two_outputs_with_one_path_are_rejected(scene, tmp_path):
    with pytest.raises(TerraSiftError, match="Two outputs"):
        fuzzy_cluster(scene, tmp_path / "map.tif", uncertainty=tmp_path / "map.tif")


def test_output_that_would_replace_an_input_style_is_rejected(tmp_path):
    scene = write_raster(tmp_path / "scene.png", (IMAGERY[:3] // 12).astype(np.uint8), driver="PNG")
    (tmp_path / "scene.qml").write_text("custom style")
    with pytest.raises(TerraSiftError, match="an input's style"):
        fuzzy_cluster(scene, tmp_path / "scene.tif")
    assert (tmp_path / "scene.qml").read_text() == "custom style"


def test_commit_removes_sidecars_of_previous_output(scene, tmp_path):
    sites = make_training_sites(CLASSES, ["one", "two", "three", "older"])
    classify_desertification(scene, tmp_path / "map.tif", sites, "class")
    (tmp_path / "map.tif.ovr").write_bytes(b"older")
    fuzzy_cluster(scene, tmp_path / "map.tif", clusters=2)
    assert [path.name for path in tmp_path.glob("map*") if b"older" in path.read_bytes()] == []


def test_stage_removes_only_stale_staging_directories(scene, tmp_path):
    for name, age_seconds in ((".terrasift-stale", 3 * 86400), (".terrasift-active", 60)):
        (tmp_path / name).mkdir()
        os.utime(tmp_path / name, (time.time() - age_seconds,) * 2)
    fuzzy_cluster(scene, tmp_path / "map.tif", clusters=2)
    assert [path.name for path in tmp_path.glob(".*")] == [".terrasift-active"]


@pytest.mark.parametrize("is_scratch", [False, True])
def test_staging_closes_its_pooled_datasets_while_another_run_is_active(tmp_path, is_scratch):
    with RUN_CACHES:
        with Run().started() as run:
            staging = run.staging
            path = staging.make_scratch_path("a.tif") if is_scratch else staging.stage(tmp_path / "a.tif")
            with RasterSource(str(write_raster(path, CLASSES))).open() as dataset:
                pass
            assert not dataset.closed
        assert dataset.closed


def write_output(destination, suffixes=(), content=b"new"):
    """Run a staging that writes `destination`, and a sidecar for each of `suffixes`."""
    with Run().started() as run:
        path = run.staging.stage(destination)
        for suffix in (path.suffix, *suffixes):
            path.with_suffix(suffix).write_bytes(content)


@pytest.mark.parametrize("is_late", [False, True])
@pytest.mark.parametrize("suffix", [".shp", ".shx", ".dbf", ".prj"])
def test_locked_file_of_shapefile_leaves_all_files_intact(tmp_path, suffix, is_late):
    write_output(tmp_path / "a.shp", [".shx", ".dbf", ".prj"], b"old")
    expected = read_tree(tmp_path)
    with (
        lock_file(tmp_path / f"a{suffix}", is_late),
        pytest.raises(TerraSiftError, match=f"a{suffix}") as error,
    ):
        write_output(tmp_path / "a.shp", [".shx", ".dbf"])
    assert "space" not in str(error.value)
    assert read_tree(tmp_path) == expected


@pytest.mark.parametrize("is_late", [False, True])
@pytest.mark.parametrize("name", ["map.tif", "map.qml", "map.tif.aux.xml", "map.vrt.parts/row0_column0.tif"])
def test_locked_file_of_map_leaves_all_outputs_intact(scene, tmp_path, name, is_late):
    output, report = tmp_path / ("map.vrt" if "vrt" in name else "map.tif"), tmp_path / "report.html"
    fuzzy_cluster(scene, MapOutput(output, report=report), clusters=2)
    expected = read_tree(tmp_path)
    with lock_file(tmp_path / name, is_late), pytest.raises(TerraSiftError, match=Path(name).name):
        fuzzy_cluster(scene, MapOutput(output, report=report), clusters=3)
    assert read_tree(tmp_path) == expected


@pytest.mark.parametrize("error_type", [OSError, KeyboardInterrupt])
@pytest.mark.parametrize("failing_index", range(7))  # four files are moved out, and three in
def test_failure_of_any_rename_is_rolled_back(tmp_path, monkeypatch, failing_index, error_type):
    write_output(tmp_path / "a.shp", [".shx", ".dbf", ".prj"], b"old")
    expected, indices, replace = read_tree(tmp_path), count(), Path.replace

    def replace_or_fail(source, target):
        if next(indices) == failing_index:
            raise error_type
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_or_fail)
    with pytest.raises((TerraSiftError, KeyboardInterrupt)):
        write_output(tmp_path / "a.shp", [".shx", ".dbf"])
    assert read_tree(tmp_path) == expected


def test_failed_rollback_keeps_and_names_the_backup(tmp_path):
    write_output(tmp_path / "a.txt", content=b"old")
    with (
        ExitStack() as locks,
        pytest.raises(TerraSiftError, match="terrasift-backup-"),
        Run().started() as run,
    ):
        run.staging.stage(tmp_path / "a.txt").write_bytes(b"new")
        run.staging.prepare_commit()
        locks.enter_context(lock_file(next(tmp_path.glob("terrasift-backup-*/a.txt"))))
        raise RuntimeError
    assert [path.read_bytes() for path in tmp_path.glob("terrasift-backup-*/a.txt")] == [b"old"]


def test_failed_run_removes_the_directories_that_it_created(tmp_path):
    with pytest.raises(TerraSiftError, match="no valid pixel"):
        fuzzy_cluster(np.full((9, 9), np.nan), tmp_path / "a/b/map.tif")
    assert read_tree(tmp_path) == {}


@pytest.mark.parametrize(
    ("output", "name", "content"),
    [
        ("z.tif", "z.qml", USER_STYLE),
        ("z.vrt", "z.qml", USER_STYLE),
        ("z.tif", "z.tif.aux.xml", USER_AUXILIARY_FILE),
        ("z.tif", "z.tif.ovr", b"overviews of a raster that is elsewhere"),
        ("z.tif", "z.tif.msk", b"a mask"),
        ("z.tif", "z.tif.vat.dbf", b"class names"),
        ("z.shp", "z.dbf", b"a table of its own"),
        ("z.csv", "z.csvt", b"column types"),
    ],
)
def test_sidecar_of_user_is_preserved(tmp_path, output, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(TerraSiftError, match=f"did not write, in {name}"):
        write_output(tmp_path / output)
    assert read_tree(tmp_path) == {tmp_path / name: content}


@pytest.mark.parametrize("name", ["map.qml", "map.tif.aux.xml"])
def test_edited_class_name_in_generated_sidecar_is_preserved(scene, tmp_path, name):
    fuzzy_cluster(scene, tmp_path / "map.tif", clusters=2)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes().replace(b"Cluster 1", b"Dunes"))
    with pytest.raises(TerraSiftError, match=f"did not write, in {name}"):
        fuzzy_cluster(scene, tmp_path / "map.tif", clusters=2)


def test_style_saved_during_the_run_is_preserved(tmp_path):
    with pytest.raises(TerraSiftError, match="did not write"), Run().started() as run:
        fuzzy_cluster(IMAGERY, tmp_path / "map.tif", clusters=2, run=run)
        (tmp_path / "map.qml").write_bytes(USER_STYLE)
    assert read_tree(tmp_path) == {tmp_path / "map.qml": USER_STYLE}


@pytest.mark.parametrize("keeps_raster", [False, True])
def test_sidecars_of_release_0_2_0_are_replaced(scene, tmp_path, keeps_raster):
    for name in ["classes.qml", "classes.tif.aux.xml", *["classes.tif"] * keeps_raster]:
        shutil.copyfile(Path(__file__).parents[2] / "released/0.2.0" / name, tmp_path / name)
    fuzzy_cluster(scene, tmp_path / "classes.tif", clusters=2)
    assert all(b"forest" not in path.read_bytes() for path in tmp_path.glob("classes*"))


@pytest.mark.parametrize("names", [("map.tif", "MAP.TIF"), ("map.tif", "map.tiff"), ("a.shp", "a.dbf")])
def test_outputs_with_a_common_file_are_rejected(tmp_path, names):
    with pytest.raises(TerraSiftError, match="Two outputs"), Run().started() as run:
        for name in names:
            run.staging.stage(tmp_path / name)


def test_input_in_other_letter_case_is_preserved(scene, tmp_path):
    expected, is_same_file = scene.read_bytes(), (tmp_path / "SCENE.TIF").exists()
    with pytest.raises(TerraSiftError, match="also an input") if is_same_file else nullcontext():
        fuzzy_cluster(scene, tmp_path / "SCENE.TIF", clusters=2)
    assert scene.read_bytes() == expected


@pytest.mark.parametrize(
    "name",
    ["a" * 300 + ".tif", *(["q?.tif", "q*.tif", "ab:c.tif"] if os.name == "nt" else ["q\0.tif"])],
    ids=len,
)
def test_invalid_file_name_is_named_as_the_cause(tmp_path, name):
    with pytest.raises(TerraSiftError, match="not a usable file name"):
        write_output(tmp_path / name)
    assert read_tree(tmp_path) == {}


@pytest.mark.parametrize("tile_size", [37, 48, 8, 0, 64.0])
def test_invalid_tile_size_is_named_as_the_cause(tile_size):
    with pytest.raises(TerraSiftError, match=f"tile_size={tile_size} is invalid"):
        Run(tile_size=tile_size)


def test_errors_mention_disk_space_only_if_it_is_the_cause(tmp_path):
    assert (
        str(WriteError(tmp_path / "a.tif", "bad block size")) == "a.tif cannot be written (bad block size)."
    )
    assert "space" not in str(FileAccessError(OSError(errno.EACCES, "Permission denied")))
    assert "free disk space" in str(FileAccessError(OSError(errno.ENOSPC, "")))


@pytest.fixture
def dated_scenes(tmp_path):
    return [
        write_observation(tmp_path / f"scene_{year}.tif", simulate_grassland((32, 32), year))
        for year in (2015, 2018, 2020)
    ]


@pytest.mark.parametrize("is_nested", [False, True])
def test_input_outside_the_date_range_is_preserved(dated_scenes, tmp_path, is_nested):
    skipped, *others = dated_scenes
    first = write_nested_vrt(skipped, tmp_path / "first.vrt") if is_nested else skipped
    expected = read_tree(tmp_path)
    with pytest.raises(TerraSiftError, match="also an input"):
        composite(Series([first, *others], dates=[2015, 2018, 2020], start=2016), skipped)
    assert read_tree(tmp_path) == expected


def test_band_of_skipped_product_is_preserved_and_output_next_to_it_is_replaced(tmp_path):
    skipped, _ = (
        write_landsat_product(tmp_path, simulate_grassland((32, 32), 0), np.full((32, 32), QA_CLEAR), date)
        for date in ("2015-08-14", "2020-08-14")
    )
    series = Series(products=tmp_path, start=2016)
    for _ in range(2):
        composite(series, skipped / "composite.tif")
    with pytest.raises(TerraSiftError, match="also an input"):
        composite(series, next(skipped.glob("*_B4.TIF")))


def test_vector_inputs_of_python_calls_are_preserved(scene, dated_scenes, tmp_path):
    area = write_features(tmp_path / "area.geojson", [make_box(0, 0, 30, 30)])
    with pytest.raises(TerraSiftError, match="also an input"):
        fuzzy_cluster(Imagery(scene, area=area), MapOutput(report=area))
    with pytest.raises(TerraSiftError, match="also an input"):
        composite(Series(dated_scenes, area=area), report=area)


def test_monitoring_twice_replaces_its_maps(dated_scenes, tmp_path):
    monitor_desertification(dated_scenes, tmp_path / "out")
    (tmp_path / "out/classes_2020.qml").write_bytes(USER_STYLE)
    monitor_desertification(dated_scenes[:2], tmp_path / "out")
    assert {path.stem for path in tmp_path.glob("out/*.tif")} == {
        "classes_2015",
        "classes_2018",
        "change_2015_2018",
    }
    assert (tmp_path / "out/classes_2020.qml").read_bytes() == USER_STYLE


@pytest.mark.parametrize("name", ["report.html", "classes_2015.tif"])
def test_file_of_user_in_output_directory_is_preserved(dated_scenes, tmp_path, name):
    (tmp_path / "out").mkdir()
    shutil.copyfile(dated_scenes[0], tmp_path / "out" / name)
    expected = read_tree(tmp_path)
    with pytest.raises(TerraSiftError, match=f"did not write, in {name}"):
        monitor_desertification(dated_scenes, tmp_path / "out")
    assert read_tree(tmp_path) == expected


def test_named_file_in_output_directory_is_replaced(dated_scenes, tmp_path):
    (tmp_path / "draft.html").write_text("an earlier draft")
    monitor_desertification(dated_scenes[:2], tmp_path, report=tmp_path / "draft.html")
    assert "TerraSift" in (tmp_path / "draft.html").read_text("utf-8")
