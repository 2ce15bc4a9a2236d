"""Every workflow runs twice in a row into the same paths, and closes every file.

On Windows, a dataset that is still open can be neither replaced nor deleted.
"""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import terrasift
from support.oil import TAR, make_ellipse_mask, render_nadir_view, simulate_sar, write_drone_frame
from support.products import QA_CLEAR, write_landsat_product
from support.rasters import make_box, make_class_blobs, read_band, write_features, write_raster
from support.series import GRASS, make_area, write_months, write_observation
from support.training import make_training_sites
from support.unet import train_on_textures
from terrasift import MapOutput
from terrasift.core.legend import Legend

RELEASE_DIRECTORY = Path(__file__).parents[2] / "released" / "0.1.0"
DIRECTORY_NAME = "José's 沙漠 maps"  # cp1252 cannot encode it
CLASS_NAMES = ["grassland", "沙地", "páramo"]
SHAPE = (96, 96)
CLASSES = make_class_blobs(SHAPE, 3)
SITES = {"training": "sites.geojson", "class_field": "class"}
DATES = ["2015-08-15.tif", "2020-08-15.tif"]
MAP = MapOutput("out/map.tif", min_patch=300, polygons=True, report="out/report.html")
REPORT = {"report": "out/report.html"}


def make_case(workflow, *arguments, **options):
    return pytest.param(workflow, arguments, options, id=workflow)


# The paths are relative to the `working_directory` fixture. Every optional output is requested.
CASES = [
    make_case(
        "apply_classifier",
        "released_scene.tif",
        MAP,
        RELEASE_DIRECTORY / "classifier.json",
        confidence="out/confidence.tif",
    ),
    make_case(
        "apply_unet",
        "released_scene.tif",
        MAP,
        RELEASE_DIRECTORY / "unet.onnx",
        confidence="out/confidence.tif",
    ),
    make_case("assess_accuracy", "before.tif", reference_raster="after.tif", **REPORT),
    make_case("class_areas", "before.tif"),
    make_case(
        "classify_desertification",
        DATES[0],
        MAP,
        **SITES,
        method="BP",
        model="out/model.json",
        confidence="out/confidence.tif",
    ),
    make_case("compare_classifiers", DATES[0], **SITES, **REPORT),
    make_case("compare_optimisers", "sar.tif", runs=2, **REPORT),
    make_case("compare_segmentation", "before.tif", "after.tif"),
    make_case("composite", DATES, "out/composite.tif", count="out/count.tif", **REPORT),
    make_case("desert_indices", DATES[0], "out/indices.tif", grades="out/grades.tif", **REPORT),
    make_case(
        "detect_change",
        "before.tif",
        "after.tif",
        "out/change.tif",
        desert_classes=CLASS_NAMES[1:2],
        from_to="out/from_to.tif",
        **REPORT,
    ),
    make_case(
        "fuzzy_cluster", DATES[0], MAP, clusters=3, membership="out/membership.tif", uncertainty="out/u.tif"
    ),
    make_case("genetic_cluster", DATES[0], MAP, max_clusters=4),
    make_case(
        "land_degradation",
        "ndvi.tif",
        "out/map.tif",
        cover_before="cover_2001.tif",
        cover_after="cover_2016.tif",
        productivity="out/productivity.tif",
        **REPORT,
    ),
    make_case("monitor_desertification", DATES, "out", **REPORT),
    make_case("multi_threshold", "sar.tif", MAP),
    make_case("prepare_scene", "landsat.tar", "out/scene.tif"),
    make_case("relabel", "before.tif", MAP, samples="sites.geojson", class_field="class"),
    make_case("review_oil", "patches.geojson", **REPORT),
    make_case("sample_data", "out"),
    make_case("sample_points", "before.tif", count=30),
    make_case("segment_oil", "sar.tif", MAP, confidence="out/confidence.tif"),
    make_case("spectral_change", *DATES, "out/map.tif"),
    make_case("survey_oil", "flight", scene="on water", encoder="none", **REPORT),
    make_case("vegetation_trend", "ndvi.tif", "out/map.tif", statistics="out/statistics.tif"),
]


def simulate_reflectance(classes, rng):
    brightness = np.array([0, 0.2, 0.08])[classes] * np.array([1, 1.2, 1.5, 0.3, 1, 1.3])[:, None, None]
    return GRASS + brightness + rng.normal(0, 0.003, (6, *classes.shape))


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    directory, rng = tmp_path_factory.mktemp("inputs"), np.random.default_rng(0)
    for date, name, classes in zip(DATES, ("before.tif", "after.tif"), (CLASSES, np.roll(CLASSES, 5))):
        write_observation(directory / date, simulate_reflectance(classes, rng))
        write_raster(directory / name, np.uint8(classes + 1), tags=Legend.numbered(CLASS_NAMES).to_tags())
    write_features(directory / "sites.geojson", make_training_sites(CLASSES, CLASS_NAMES))
    write_features(directory / "patches.geojson", [make_box(0, 0, 9, 9, review="accepted")])
    write_raster(directory / "sar.tif", simulate_sar(make_ellipse_mask(SHAPE, 48, 48, 8, 25)), names=["VV"])
    write_months(directory / "ndvi.tif", rng.uniform(0.2, 0.6, (16 * 12, 8, 8)))
    for year in (2001, 2016):
        write_raster(directory / f"cover_{year}.tif", np.uint8(CLASSES[:8, :8] + 1))
    product = write_landsat_product(directory, simulate_reflectance(CLASSES, rng), np.full(SHAPE, QA_CLEAR))
    shutil.make_archive(str(directory / "landsat"), "tar", product)
    shutil.copy(RELEASE_DIRECTORY / "simulated_scene.tif", directory / "released_scene.tif")
    (directory / "flight").mkdir()
    write_drone_frame(directory / "flight" / "0.jpg", render_nadir_view([(0, 0, 3, TAR)]))
    return directory


@pytest.fixture
def working_directory(input_directory, tmp_path, monkeypatch):
    """A copy of the inputs, with the empty directory "out". It is the current directory."""
    directory = shutil.copytree(input_directory, tmp_path / DIRECTORY_NAME)
    (directory / "out").mkdir()
    monkeypatch.chdir(directory)
    return directory


def list_files(directory):
    return sorted(path for path in directory.rglob("*") if path.is_file())


def read_rasters(directory):
    return {path: read_band(path, None).tobytes() for path in directory.rglob("*.tif")}


def run_twice(call_workflow, directory):
    """Assert that a second call replaces each file in `directory` with the same rasters. Return the files."""
    results = [call_workflow()]  # as in a notebook, it stays referenced during the second run
    paths, expected_rasters = list_files(directory), read_rasters(directory)
    for path in paths:
        os.utime(path, (1e9, 1e9))
    results.append(call_workflow())

    assert list_files(directory) == paths
    assert [path for path in paths if path.stat().st_mtime == 1e9] == []
    assert read_rasters(directory) == expected_rasters
    return paths


@pytest.mark.parametrize(("workflow", "arguments", "options"), CASES)
def test_second_run_replaces_outputs_and_closes_files(working_directory, workflow, arguments, options):
    output_paths = run_twice(
        lambda: getattr(terrasift, workflow)(*arguments, **options), working_directory / "out"
    )

    assert bool(output_paths) == ("'out" in repr((arguments, options)))
    assert not list(working_directory.rglob(".terrasift-*"))
    for path in list_files(working_directory):
        path.unlink()


def test_second_search_finds_same_scenes(data, tmp_path):
    pytest.importorskip("pystac_client")
    from support.series import COLLECTION, publish_item, simulate_grassland
    from support.stac_server import serve_stac_catalogue

    with serve_stac_catalogue(tmp_path) as catalogue:
        scene = {"reflectance": simulate_grassland(SHAPE, 0), "cloud": np.zeros(SHAPE, bool)}
        catalogue.update_state(items=[publish_item(catalogue, data, "usgs", "a", "2020-08-15", **scene)])
        options = {"catalogue": catalogue.url, "collection": COLLECTION}

        def search_and_composite():
            scenes = terrasift.find_scenes(make_area(0, 0, *SHAPE), 2020, 2020, **options)
            return terrasift.composite(terrasift.Series(scenes=scenes), tmp_path / "out" / "composite.tif")

        assert run_twice(search_and_composite, tmp_path / "out")


@pytest.mark.optional
def test_second_training_replaces_model(tmp_path):
    assert tmp_path / "model.onnx" in run_twice(lambda: train_on_textures(tmp_path, steps=2).model, tmp_path)


def test_every_workflow_is_run_twice():
    workflows = {name for name in terrasift.__all__ if name.islower()}

    assert workflows == {"find_scenes", "train_unet", *(case.id for case in CASES)}
