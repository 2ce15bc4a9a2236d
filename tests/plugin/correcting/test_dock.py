from pathlib import Path

import numpy as np
import pytest
import terrasift
from qgis.core import Qgis
from scipy import ndimage
from support.desktop import run_gui_scenario
from support.rasters import make_class_blobs, simulate_imagery, write_raster


def run_correction_scenario(root, use_subprocess=False):
    truth = make_class_blobs((400, 500), 3, sigma=25)
    np.save(root / "truth.npy", truth + 1)
    interiors = (ndimage.minimum_filter(truth == code, 15, mode="constant") for code in range(3))
    config = {
        "imagery": write_raster(root / "simulated.tif", simulate_imagery(truth, noise=60)),
        "oil_imagery": terrasift.sample_data(root / "samples")["sar"],
        "truth": root / "truth.npy",
        "class_names": ["forest", "grass", "sand"],
        "sample_pixels": [
            np.random.default_rng(1).choice(np.argwhere(interior)[:, ::-1], 2).tolist()
            for interior in interiors
        ],
        "window_size": [1400, 900],
        "stop_subprocess": use_subprocess,
    }
    return run_gui_scenario(Path(__file__).with_name("scenario.py"), root, config, use_subprocess)


@pytest.fixture(scope="module")
def facts(tmp_path_factory):
    return run_correction_scenario(tmp_path_factory.mktemp("correcting"))


@pytest.fixture(scope="module")
def subprocess_facts(tmp_path_factory):
    if Qgis.QGIS_VERSION_INT < 34400:
        pytest.skip("slow, and independent of the QGIS version")
    return run_correction_scenario(tmp_path_factory.mktemp("subprocess"), use_subprocess=True)


def test_each_click_adds_one_sample(facts):
    assert facts["sample_count"] == 6


def test_samples_of_missing_class_correct_preview(facts):
    assert facts["accuracy_without_last_class"] < 0.8
    assert facts["accuracy_with_all_classes"] > 0.99


def test_land_preview_equals_algorithm_output(facts):
    assert facts["land_pixels_unlike_algorithm"] == 0


def test_loop_adds_enclosed_polygon(facts):
    assert facts["loop_area_in_pixels"] == pytest.approx(np.pi * 90**2, rel=0.05)


def test_loop_changes_preview(facts):
    assert facts["pixels_changed_by_loop"] > 1000


def test_undo_restores_land_preview(facts):
    assert facts["pixels_changed_after_undo"] == 0


def test_right_click_deletes_sample(facts):
    assert facts["sample_count_after_right_click"] == 5


def test_preview_covers_only_visible_extent(facts):
    assert max(facts["zoomed_preview_shape"]) < 250


def test_uncertain_area_button_centres_canvas_on_marker(facts):
    assert facts["screen_pixels_from_marker"] < 1


def test_review_starts_at_first_patch(facts):
    assert facts["first_patch_status"].startswith("Patch 1 of")


def test_rejecting_patch_removes_its_oil(facts):
    assert facts["oil_pixel_count_after_reject"] < 0.6 * facts["initial_oil_pixel_count"]


def test_undo_restores_rejected_oil(facts):
    assert facts["oil_pixel_count_after_undo"] == facts["initial_oil_pixel_count"]


def test_accepted_patch_and_clicks_become_samples(facts):
    assert facts["oil_layer_feature_count"] == 4
    assert facts["oil_sample_count"] == 1
    assert facts["not_oil_sample_count"] == 3


def test_oil_preview_equals_algorithm_output(facts):
    assert facts["oil_pixels_unlike_algorithm"] == 0


def test_removing_sample_layer_saves_features_and_style(facts):
    assert facts["saved_sample_count_after_removal"] == 7
    assert facts["saved_style_labels"] == ["forest", "grass", "sand"]


def test_removing_sample_layer_clears_preview(facts):
    assert not facts["has_preview_without_samples"]


def test_removing_imagery_clears_preview(facts):
    assert not facts["has_preview_without_imagery"]


def test_unload_saves_samples(facts):
    assert facts["saved_sample_count_after_unload"] == 9


def test_unload_closes_dock(facts):
    assert facts["dock_count_after_unload"] == 0


def test_unload_restores_canvas(facts):
    assert facts["added_canvas_item_count_after_unload"] == 0
    assert not facts["is_brush_active_after_unload"]


def test_unload_deletes_temporary_files(facts):
    assert facts["temporary_files_after_unload"] == []


def test_preview_works_in_subprocess(subprocess_facts):
    assert subprocess_facts["child_count_before_exit"] == 1
    assert subprocess_facts["accuracy_before_exit"] > 0.99


def test_preview_recovers_after_subprocess_exits(subprocess_facts):
    assert subprocess_facts["accuracy_after_restart"] > 0.99


def test_subprocess_preview_imports_no_heavy_module_in_qgis(subprocess_facts):
    assert subprocess_facts["heavy_modules_in_qgis"] == []


def test_unload_stops_subprocess(subprocess_facts):
    assert subprocess_facts["child_count_after_unload"] == 0
