"""The classify_desertification and apply_classifier workflows, which share trained models."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support.rasters import (
    PIXEL_KM2,
    make_box,
    make_class_blobs,
    make_point,
    read_band,
    simulate_imagery,
    write_raster,
)
from support.scenes import make_logged_run
from support.training import make_training_sites, read_ogr_features
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.desertification.classifier.model import ClassifierModel
from terrasift.core.pipeline.opening import Imagery
from terrasift.core.pipeline.run import Run
from terrasift.core.specifications.desertification import TRAINING_METHOD
from terrasift.core.workflows.apply_classifier import apply_classifier
from terrasift.core.workflows.classify import classify_desertification

TRUTH = make_class_blobs((120, 130), 3, sigma=9)
VALUES = simulate_imagery(TRUTH, noise=30)
BAND_NAMES = ["blue", "green", "red", "nir"]
CLASS_NAMES = ["forest", "grass", "sand"]
VERSION_1_MODEL = Path(__file__).parents[2] / "released/classifier_v1.json"

# Two classes with the same mean, which differ only in variance.
TEXTURE_TRUTH = (np.indices((300, 330)) // 75).sum(axis=0) % 2
TEXTURE_NOISE = np.random.default_rng(0).standard_normal((3, 300, 330))
TEXTURE_VALUES = (1000 + np.where(TEXTURE_TRUTH, 160, 80) * TEXTURE_NOISE).astype("uint16")
TEXTURE_SITES = [
    make_box(x, y, x + 6, y + 6, code=int(TEXTURE_TRUTH[y, x]))
    for x in range(20, 300, 75)
    for y in (12, 50, 90, 125, 170, 205, 240)
]


@pytest.fixture(scope="module")
def spectral(tmp_path_factory):
    """A scene with spectrally distinct classes, and the model and result of classifying it."""
    directory = tmp_path_factory.mktemp("spectral")
    scene, model = write_raster(directory / "scene.tif", VALUES, names=BAND_NAMES), directory / "model.json"
    sites = make_training_sites(TRUTH, CLASS_NAMES)
    result = classify_desertification(
        scene, directory / "map.tif", sites, "class", desert_classes=["Sand"], model=model
    )
    return SimpleNamespace(scene=scene, model=model, result=result)


@pytest.fixture(scope="module")
def textured(tmp_path_factory):
    """A scene whose classes differ only in texture, and the model and result of classifying it."""
    directory = tmp_path_factory.mktemp("textured")
    scene, model = write_raster(directory / "scene.tif", TEXTURE_VALUES), directory / "model.json"
    result = classify_desertification(scene, training=TEXTURE_SITES, class_field="code", model=model)
    return SimpleNamespace(scene=scene, model=model, result=result)


@pytest.fixture(
    params=[(1e-4, 0, "blue"), (1, 1000, "nir"), (1, 300, "red"), ([1, 1, 10, 1], 0, "red")], ids=str
)
def rescaled(request, tmp_path):
    """The spectral scene with another gain or offset, and the name of an affected band."""
    gain, offset, band_name = request.param
    values = (VALUES * np.reshape(gain, (-1, 1, 1)) + offset).astype(np.float32)
    scene = write_raster(tmp_path / "scene.tif", values, names=BAND_NAMES)
    return SimpleNamespace(scene=scene, band_name=band_name)


def test_map_matches_truth(spectral):
    assert (read_band(spectral.result.map.path) == TRUTH + 1).all()


def test_accuracy_is_perfect_for_separable_classes(spectral):
    assert spectral.result.overall_accuracy == 1
    assert spectral.result.kappa == 1


def test_desert_area_matches_truth(spectral):
    assert spectral.result.map.areas.desert_km2 == pytest.approx((TRUTH == 2).sum() * PIXEL_KM2, rel=1e-6)


@pytest.mark.parametrize(
    ("method", "published"),
    [*((method, False) for method in TRAINING_METHOD.values[1:]), ("BP", True), ("GA-PSO-BP", True)],
)
def test_every_method_learns_from_one_point_per_class(spectral, method, published):
    points = [make_point(*np.argwhere(code == TRUTH)[0][::-1], code=code) for code in range(3)]
    result = classify_desertification(
        spectral.scene, training=points, class_field="code", method=method, published=published
    )
    assert (result.map.read() == TRUTH).mean() > 0.97
    assert result.overall_accuracy is None  # no sample can be held out


def test_accuracy_is_not_inflated_by_spatial_autocorrelation(tmp_path):
    """Each site has a unique spectrum and a random class, so holding out single pixels would score 100 %."""
    rng = np.random.default_rng(0)
    values = np.kron(rng.integers(500, 3000, (4, 6, 6)), np.ones((1, 12, 12))) + rng.normal(0, 5, (4, 72, 72))
    sites = [
        make_box(x, y, x + 8, y + 8, code=int(rng.integers(2)))
        for x in range(0, 72, 12)
        for y in range(0, 72, 12)
    ]
    scene = write_raster(tmp_path / "scene.tif", values.astype(np.uint16))
    assert classify_desertification(scene, training=sites, class_field="code").overall_accuracy < 0.75


def test_rare_class_has_high_recall(tmp_path):
    truth = np.zeros((200, 200), np.uint8)
    truth[100:], truth[20:30, 20:30] = 2, 1
    sites = [
        make_box(40, 0, 200, 95, code=0),
        make_box(0, 105, 200, 200, code=2),
        make_box(22, 22, 24, 24, code=1),
    ]
    scene = write_raster(tmp_path / "scene.tif", simulate_imagery(truth, noise=60))
    result = classify_desertification(scene, training=sites, class_field="code")
    assert (result.map.read()[truth == 1] == 1).mean() > 0.95


def test_mislabelled_site_is_listed(spectral):
    sites = make_training_sites(TRUTH, CLASS_NAMES, sites_per_class=6)
    sites[0] = {**sites[0], "id": 77, "properties": {"class": "sand"}}
    result = classify_desertification(spectral.scene, training=sites, class_field="class")
    assert result.misclassified_sites.rows == [("77", "sand", "forest", 25)]


def test_training_uses_samples_outside_area_of_interest(spectral):
    imagery = Imagery(spectral.scene, area=[make_box(0, 0, 10, 10)])
    classes = classify_desertification(
        imagery, training=make_training_sites(TRUTH), class_field="class"
    ).map.read()
    assert (classes[:10, :10] == TRUTH[:10, :10]).all()
    assert (classes != 255).sum() == 100


def test_small_colour_difference_is_detected_despite_brightness_variation(tmp_path):
    rng, truth = np.random.default_rng(0), make_class_blobs((150, 150), 2, sigma=9)
    values = rng.uniform(60, 200, truth.shape) + rng.normal(0, 0.5, (3, 150, 150))
    values[0] += 5 * truth
    sites = [make_box(x, y, x + 1, y + 1, code=int(truth[y, x])) for x, y in rng.integers(0, 150, (300, 2))]
    scene = write_raster(tmp_path / "scene.tif", values.astype(np.float32))
    result = classify_desertification(scene, training=sites, class_field="code", context="none")
    assert (result.map.read() == truth).mean() > 0.95


def test_texture_classes_are_confused_without_context(textured):
    result = classify_desertification(
        textured.scene, training=TEXTURE_SITES, class_field="code", context="none"
    )
    assert (result.map.read() == TEXTURE_TRUTH).mean() < 0.83


def test_context_is_selected_for_texture_classes(textured):
    assert (textured.result.map.read() == TEXTURE_TRUTH).mean() > 0.92
    assert json.loads(textured.model.read_text())["format_version"] == 2


def test_context_is_not_selected_if_bands_suffice(tmp_path):
    truth = make_class_blobs((200, 200), 3, sigma=9)
    run, log = make_logged_run()
    scene, model = write_raster(tmp_path / "scene.tif", simulate_imagery(truth)), tmp_path / "model.json"
    sites = make_training_sites(truth, "abc")
    classify_desertification(scene, training=sites, class_field="class", model=model, run=run)
    assert json.loads(model.read_text())["format_version"] == 1
    assert any("Context is not used" in line for line in log)


@pytest.mark.parametrize("context", [None, {}, {"projection": [[1]], "pixel_metres": 1}, "x"])
def test_saved_model_with_corrupt_context_is_rejected(textured, tmp_path, context):
    path = tmp_path / "model.json"
    path.write_text(json.dumps({**json.loads(textured.model.read_text()), "context": context}))
    with pytest.raises(TerraSiftError, match="damaged"):
        ClassifierModel.load(path)


def test_apply_matches_bands_by_name(spectral, tmp_path):
    names = ["NIR", "blue", "other", "red", "green"]
    shuffled = write_raster(tmp_path / "scene.tif", VALUES[[3, 0, 0, 2, 1]], names=names)
    areas = apply_classifier(shuffled, model=spectral.model).areas
    assert areas.table == spectral.result.map.areas.table
    assert areas.desert_km2 == spectral.result.map.areas.desert_km2


def test_apply_writes_confidence(spectral, tmp_path):
    apply_classifier(spectral.scene, model=spectral.model, confidence=tmp_path / "confidence.tif")
    assert 0.9 < read_band(tmp_path / "confidence.tif").mean() <= 1


def test_apply_reads_format_version_1(spectral):
    result = apply_classifier(spectral.scene, model=VERSION_1_MODEL)
    assert (result.read() == TRUTH + 1).all()
    assert result.areas.legend.names == CLASS_NAMES
    assert result.areas.legend.desert == (3,)


@pytest.mark.parametrize(
    ("values", "names"), [(VALUES[:3], None), (VALUES, ["green", "red", "nir", "swir1"])]
)
def test_apply_rejects_wrong_bands(spectral, tmp_path, values, names):
    scene = write_raster(tmp_path / "scene.tif", values, names=names)
    with pytest.raises(TerraSiftError, match=r"needs 4 bands \(blue, green, red, nir\)"):
        apply_classifier(scene, model=spectral.model)


def test_apply_rejects_different_radiometry(spectral, rescaled):
    with pytest.raises(TerraSiftError, match=f"far from.*{rescaled.band_name}.*NORMALISE"):
        apply_classifier(rescaled.scene, model=spectral.model)


def test_apply_normalises_different_radiometry(spectral, rescaled):
    assert (apply_classifier(rescaled.scene, model=spectral.model, normalise=True).read() == TRUTH + 1).all()


@pytest.mark.parametrize(
    "later_truth", [np.maximum(TRUTH, 1) - 1, np.full_like(TRUTH, 2)], ids=["greener", "all sand"]
)
def test_apply_accepts_land_cover_change(spectral, tmp_path, later_truth):
    values = simulate_imagery(np.vstack([later_truth, TRUTH]), seed=5, noise=30)[:, :120]
    scene = write_raster(tmp_path / "scene.tif", values, names=BAND_NAMES)
    assert (apply_classifier(scene, model=spectral.model).read() == later_truth + 1).all()


def test_apply_rejects_real_scene_in_other_units(data, tmp_path):
    directory, model = data / "change-costa-rica", tmp_path / "model.json"
    sites = read_ogr_features(directory / "training.gpkg")
    classify_desertification(
        directory / "landsat5_2001.tif", training=sites, class_field="class_2001", model=model
    )
    with pytest.raises(TerraSiftError, match=r"B1.*B2.*B3") as error:
        apply_classifier(directory / "landsat5_1986.tif", model=model)
    assert "B4" not in str(error.value)


def test_apply_accepts_real_scene_of_other_season(data, tmp_path):
    directory, model = data / "lc-chiapas-landsat7", tmp_path / "model.json"
    wet_season = Imagery(directory / "LE70220491999322EDC01_stack.tif", range(1, 7))
    sites = read_ogr_features(directory / "training_data.shp")
    classify_desertification(wet_season, training=sites, class_field="id", model=model)
    result = apply_classifier(directory / "LE70220492002106EDC00_stack.tif", model=model)
    assert result.areas.total_km2 == pytest.approx(41.158, abs=0.01)


@pytest.mark.parametrize("tile_size", [32, 128])
def test_apply_with_context_is_independent_of_tile_size(textured, tile_size):
    result = apply_classifier(textured.scene, model=textured.model, run=Run(tile_size=tile_size))
    assert (result.read() == textured.result.map.read()).all()


def test_apply_with_context_is_independent_of_area_of_interest(textured):
    result = apply_classifier(
        Imagery(textured.scene, area=[make_box(61, 70, 190, 161)]), model=textured.model
    )
    assert result.areas.table.column("pixels") != textured.result.map.areas.table.column("pixels")
    assert (result.read() == textured.result.map.read())[70:161, 61:190].all()


def test_apply_normalises_context_features(textured, tmp_path):
    brighter = write_raster(tmp_path / "brighter.tif", 3 * TEXTURE_VALUES + 500)
    result = apply_classifier(brighter, model=textured.model, normalise=True)
    assert (result.read() == textured.result.map.read()).mean() > 0.99
