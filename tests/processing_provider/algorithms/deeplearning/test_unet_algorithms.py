"""The algorithms terrasift:trainunet and terrasift:applyunet."""

from importlib.util import find_spec

import numpy as np
import pytest
from qgis.core import QgsProcessingException
from support.processing import run_algorithm
from support.rasters import (
    PIXEL_KM2,
    make_box,
    make_class_blobs,
    read_band,
    simulate_imagery,
    write_features,
    write_raster,
)

TRUTH = make_class_blobs((96, 128), 2, sigma=10)

without_optional_packages = pytest.mark.skipif(
    find_spec("onnxruntime") is not None, reason="requires an environment without the optional packages"
)


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return write_raster(tmp_path_factory.mktemp("unet") / "场景 a.tif", simulate_imagery(TRUTH))


@pytest.fixture(scope="module")
def training_results(qgis, scene):
    squares = [
        make_box(left, top, left + 8, top + 8, cover=["crop", "dune"][TRUTH[top, left]])
        for top in range(0, 96, 16)
        for left in range(0, 128, 16)
        if np.ptp(TRUTH[top : top + 8, left : left + 8]) == 0
    ]
    return run_algorithm(
        "trainunet",
        INPUTS=[scene],
        TRAINING=write_features(scene.with_name("fields.geojson"), squares),
        CLASS_FIELD="cover",
        STEPS=40,
        MODEL=scene.with_name("model.onnx"),
    )


@pytest.fixture
def small_raster(tmp_path):
    return write_raster(tmp_path / "scene.tif", make_class_blobs((32, 32), 2))


@pytest.mark.optional
def test_trainunet_learns_from_polygons_and_logs_loss(training_results):
    assert training_results["MEAN_IOU"] > 0.9
    assert "loss" in training_results.log


@pytest.mark.optional
def test_applyunet_maps_scene_and_measures_classes(process, scene, training_results, tmp_path):
    results = process(
        "applyunet",
        INPUT=scene,
        MODEL=training_results["MODEL"],
        OUTPUT=tmp_path / "map.tif",
        AREAS="memory:",
    )

    classes = read_band(results["OUTPUT"])
    assert (classes == TRUTH + 1).mean() > 0.9
    assert {row["name"]: row["area_km2"] for row in results.read_rows("AREAS")} == pytest.approx(
        {"crop": (classes == 1).sum() * PIXEL_KM2, "dune": (classes == 2).sum() * PIXEL_KM2}, rel=1e-4
    )


@pytest.mark.optional
@pytest.mark.parametrize(
    ("label_count", "message"), [(0, "either LABELS or TRAINING"), (2, "1 INPUTS but 2 LABELS")]
)
def test_trainunet_rejects_unpaired_labels(process, small_raster, tmp_path, label_count, message):
    parameters = {"LABELS": [small_raster] * label_count} if label_count else {}
    with pytest.raises(QgsProcessingException, match=message):
        process("trainunet", INPUTS=[small_raster], MODEL=tmp_path / "model.onnx", **parameters)


@without_optional_packages
def test_trainunet_names_missing_packages(process, small_raster, tmp_path):
    with pytest.raises(QgsProcessingException, match=r"missing.*torch.*checksetup"):
        process("trainunet", INPUTS=[small_raster], LABELS=[small_raster], MODEL=tmp_path / "model.onnx")


@without_optional_packages
def test_applyunet_names_missing_package(process, small_raster, tmp_path):
    with pytest.raises(QgsProcessingException, match=r"\(onnxruntime\).*checksetup"):
        process("applyunet", INPUT=small_raster, MODEL=small_raster, OUTPUT=tmp_path / "map.tif")
