import sys

import numpy as np
import pytest
import terrasift
from support.rasters import PIXEL_KM2, make_box, make_point, write_raster
from support.scenes import make_logged_run
from terrasift import Run, TerraSiftError
from terrasift.core.desertification.comparison import candidate_areas
from terrasift.core.desertification.comparison.candidates import Candidate, list_methods
from terrasift.core.pipeline.opening import open_scene

NAMES = ["dune", "sand", "water"]
SITES = [
    make_box(30 * index + 10, top, 30 * index + 16, top + 6, cover=name)
    for index, name in enumerate(NAMES)
    for top in (4, 24, 44, 64)
]


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """Three vertical stripes, of which dune and sand overlap spectrally."""
    means = np.array([[100, 110, 20], [120, 125, 30], [150, 150, 10]]).repeat(30, axis=1)[:, None]
    values = means + np.random.default_rng(0).normal(0, 5, (3, 80, 90))
    return write_raster(tmp_path_factory.mktemp("scene") / "scene.tif", values.astype(np.float32))


@pytest.fixture(scope="module")
def comparison(scene):
    return terrasift.compare_classifiers(scene, SITES, "cover", report=scene.with_name("report.html"))


def test_table_has_every_method(comparison):
    expected = ["BP", "GA-BP", "PSO-BP", "GA-PSO-BP", "Random forest", "Maximum likelihood"]
    assert comparison.table.column("method") == expected


def test_every_method_approaches_bayes_accuracy(comparison):
    # Dune and sand are 2.24 standard deviations apart, so 13.2 % of each is misclassified at best.
    assert comparison.table.column("overall_accuracy") == pytest.approx([1 - 0.132 * 2 / 3] * 6, abs=0.05)
    assert comparison.table.column("f1_water") == [1] * 6


def test_ga_pso_bp_row_equals_classify_desertification(comparison, scene):
    result = terrasift.classify_desertification(scene, None, SITES, "cover", context="none")
    row = list(comparison.table)[3]
    assert (row["overall_accuracy"], row["kappa"]) == (result.overall_accuracy, result.kappa)
    assert [row[f"km2_{name}"] for name in NAMES] == pytest.approx(result.map.areas.table.column("area_km2"))


def test_least_separable_pair_is_first(comparison):
    expected = 2 * (1 - np.exp(-5 / 8))  # the squared Mahalanobis distance is 5
    assert comparison.separability.rows[0] == ("dune", "sand", pytest.approx(expected, abs=0.2))


def test_report_names_overlapping_classes(comparison, scene):
    assert "least separable classes are “dune” and “sand”" in scene.with_name("report.html").read_text()


def test_sampled_areas_sum_to_valid_area_for_any_tile_size(scene, monkeypatch):
    monkeypatch.setattr(candidate_areas, "MAX_CLASSIFIED_PIXELS", 300)
    candidate = Candidate("threshold", lambda pixels: (pixels[0] < 60).astype(int), 0, np.empty(0))
    for tile_size in (16, 256):
        with Run(tile_size=tile_size).started() as run:
            [areas_km2] = candidate_areas.measure_candidate_areas(open_scene(scene, run), [candidate], 2, run)
        assert areas_km2 == pytest.approx([4800 * PIXEL_KM2, 2400 * PIXEL_KM2], rel=1e-3)


def test_forest_is_omitted_without_scikit_learn(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    run, log = make_logged_run()
    assert "Random forest" not in list_methods(run.feedback)
    assert "install scikit-learn" in log[0]


def test_one_point_per_class_is_rejected(scene):
    points = [make_point(5, 5, cover="dune"), make_point(80, 5, cover="water")]
    with pytest.raises(TerraSiftError, match="too few samples for cross-validation"):
        terrasift.compare_classifiers(scene, points, "cover")
