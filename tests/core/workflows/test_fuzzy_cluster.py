"""The fuzzy_cluster workflow."""

from types import SimpleNamespace

import numpy as np
import pytest
import rasterio
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from support.clustering import MIXTURE_SIZES, simulate_mixture
from support.rasters import make_class_blobs, read_band, simulate_imagery, write_raster
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.pipeline.opening import Imagery
from terrasift.core.workflows.fuzzy_cluster import fuzzy_cluster

TRUTH = make_class_blobs((90, 100), 4, sigma=8)


@pytest.fixture(scope="module", params=[False, True], ids=["sample", "every pixel"])
def low_noise_result(request, tmp_path_factory):
    scene = write_raster(tmp_path_factory.mktemp("low_noise") / "scene.tif", simulate_imagery(TRUTH))
    return fuzzy_cluster(scene, clusters=4, every_pixel=request.param)


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    """A noisy scene, its unsmoothed cluster map, and the paths of the optional outputs."""
    directory = tmp_path_factory.mktemp("noisy")
    scene = write_raster(directory / "scene.tif", simulate_imagery(TRUTH, noise=200))
    outputs = {"membership": directory / "membership.tif", "uncertainty": directory / "uncertainty.tif"}
    return SimpleNamespace(
        scene=scene, classes=fuzzy_cluster(scene, clusters=4, **outputs).map.read(), **outputs
    )


@pytest.mark.parametrize(("class_count", "band_count"), MIXTURE_SIZES)
def test_automatic_count_recovers_gaussian_mixture(tmp_path, class_count, band_count):
    truth, values = simulate_mixture(class_count, band_count)
    result = fuzzy_cluster(write_raster(tmp_path / "scene.tif", values))
    assert result.count == class_count
    assert adjusted_rand_score(truth.ravel(), result.map.read().ravel()) > 0.995


def test_clusters_are_numbered_darkest_first(low_noise_result):
    assert (low_noise_result.map.read() == TRUTH + 1).all()


def test_centres_are_in_input_units(low_noise_result):
    values = simulate_imagery(TRUTH)
    expected = np.array([values[:, code == TRUTH].mean(axis=1) for code in range(4)])
    assert np.array([row[2:] for row in low_noise_result.centres.rows]) == pytest.approx(expected, abs=0.05)


def test_map_is_independent_of_units_and_redundant_bands(tmp_path):
    values = simulate_imagery(TRUTH, noise=200).astype(np.float32)
    rescaled = values * np.float32([1e-4, 1, 1e3, 1])[:, None, None]
    redundant = np.concatenate([rescaled, values[[0, 0]], np.full_like(values[:1], 5)])
    expected = fuzzy_cluster(write_raster(tmp_path / "scene.tif", values), clusters=4).map.read()
    actual = fuzzy_cluster(write_raster(tmp_path / "redundant.tif", redundant), clusters=4).map.read()
    assert adjusted_rand_score(expected.ravel(), actual.ravel()) > 0.995


def test_hyperspectral_scene_is_clustered(tmp_path):
    result = fuzzy_cluster(write_raster(tmp_path / "scene.tif", simulate_imagery(TRUTH, 200, noise=300)))
    assert adjusted_rand_score(TRUTH.ravel(), result.map.read().ravel()) > 0.99


def test_memberships_sum_to_one(noisy):
    assert read_band(noisy.membership, None).sum(axis=0) == pytest.approx(1, abs=1e-5)


def test_map_has_largest_membership(noisy):
    assert (read_band(noisy.membership, None).argmax(axis=0) + 1 == noisy.classes).all()


def test_high_confusion_index_predicts_errors(noisy):
    is_error, confusion = noisy.classes != TRUTH + 1, read_band(noisy.uncertainty)
    assert is_error[confusion > 0.5].mean() > 3 * is_error[confusion <= 0.5].mean()


def test_uncertainty_bands_are_named(noisy):
    with rasterio.open(noisy.uncertainty) as dataset:
        assert dataset.descriptions == ("confusion", "refusal", "neutral")


def test_smoothing_halves_error_rate(noisy):
    smoothed = fuzzy_cluster(noisy.scene, clusters=4, smoothing=1).map.read()
    assert (smoothed != TRUTH + 1).mean() < (noisy.classes != TRUTH + 1).mean() / 2


def test_fcm_and_pfc_give_same_map(noisy):
    assert (fuzzy_cluster(noisy.scene, clusters=4, method="FCM").map.read() == noisy.classes).all()


def test_more_clusters_than_distinct_values_are_rejected(tmp_path):
    with pytest.raises(TerraSiftError, match="at most 4"):
        fuzzy_cluster(write_raster(tmp_path / "scene.tif", TRUTH + 1), clusters=6)


def test_real_scene_agrees_with_labels_better_than_kmeans(data):
    path = data / "lc-chiapas-landsat7/LE70220491999322EDC01_stack.tif"
    reference = read_band(path.with_name("training_data.tif"))
    pixels = read_band(path, range(1, 8)).reshape(7, -1).T.astype(float)
    is_labelled = reference > 0
    kmeans_classes = KMeans(5, n_init=5, random_state=0).fit_predict(pixels).reshape(reference.shape)
    classes = fuzzy_cluster(Imagery(path), clusters=5).map.read()
    kmeans_score = adjusted_rand_score(reference[is_labelled], kmeans_classes[is_labelled])
    assert adjusted_rand_score(reference[is_labelled], classes[is_labelled]) > kmeans_score
