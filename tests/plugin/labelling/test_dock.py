import shutil
from pathlib import Path

import pytest
import terrasift
from support.desktop import run_gui_scenario
from support.rasters import make_class_blobs, simulate_imagery, write_raster


@pytest.fixture(scope="module")
def facts(tmp_path_factory):
    root, classes = tmp_path_factory.mktemp("labelling"), make_class_blobs((90, 90), 3)
    class_map = root / "map.tif"
    terrasift.relabel(
        write_raster(root / "truth.tif", classes), class_map, classes="0=forest; 1=grass; 2=sand"
    )
    imagery = write_raster(root / "simulated.tif", simulate_imagery(classes, noise=60))
    later_map = terrasift.relabel(
        write_raster(root / "truth2.tif", classes.T), classes="0=forest; 1=grass; 2=sand"
    )
    config = {
        "imagery": imagery,
        "class_map": class_map,
        "later_imagery": write_raster(root / "later.tif", simulate_imagery(classes.T, noise=60)),
        "change_map": terrasift.detect_change(
            class_map, later_map, root / "change.tif", desert_classes=["sand"]
        ).map,
        "released_points": shutil.copy(
            Path(__file__).parents[2] / "released/0.2.0/accuracy_points.gpkg", root
        ),
    }
    return run_gui_scenario(Path(__file__).with_name("scenario.py"), root, config)


def test_dock_displays_and_lists_only_imagery(facts):
    assert facts["displayed_layers"] == ["imagery"]
    assert facts["selectable_layers"] == ["imagery"]


def test_class_map_is_hidden_until_dock_closes(facts):
    assert not facts["is_map_visible_while_open"]
    assert facts["is_map_visible_after_closing"]


def test_unlabelled_point_has_no_selected_class(facts):
    assert not facts["has_selected_class"]


def test_outline_marks_pixel_of_point(facts):
    assert facts["outline_width_in_pixels"] == pytest.approx(1, abs=1e-3)
    assert facts["outline_distance_from_point"] == pytest.approx(0, abs=1e-3)


def test_canvas_is_centred_on_point(facts):
    assert facts["canvas_distance_from_point"] == pytest.approx(0, abs=1e-3)


def test_class_list_shows_shortcut_keys(facts):
    assert facts["class_list_texts"] == ["forest  (1)", "grass  (2)", "sand  (3)", "Unsure  (U)"]


def test_each_key_saves_label_immediately(facts):
    assert facts["labels_after_keys"] == ["grass", "unsure", None, "forest", None]


def test_previous_label_can_be_corrected(facts):
    assert facts["labels_after_correction"] == ["grass", "unsure", None, "sand", None]


def test_reopened_dock_resumes_at_first_unlabelled_point(facts):
    assert facts["index_after_reopening"] == 2


def test_queue_visits_every_point(facts):
    assert len(facts["final_labels"]) == 12
    assert all(facts["final_labels"])


def test_assessment_has_one_row_per_class_in_both_tables(facts):
    assert facts["assessment_row_counts"] == [3, 3]


def test_removing_imagery_clears_canvas(facts):
    assert facts["displayed_layers_after_removal"] == []


def test_key_after_removing_points_changes_no_label(facts):
    assert facts["labels_after_unload"] == facts["final_labels"]


def test_unload_closes_dock(facts):
    assert facts["dock_count_after_unload"] == 0


def test_change_points_show_both_dates_at_same_scale(facts):
    assert facts["date_layers"] == [["imagery"], ["later"]]
    assert facts["date_scales"][0] == pytest.approx(facts["date_scales"][1], rel=0.01)


def test_change_class_is_derived_from_both_dates(facts):
    assert facts["change_labels"] == [
        ["forest", "sand", "Desert gain"],
        ["sand", "forest", "Desert loss"],
        ["sand", "sand", "Stable desert"],
        ["grass", "unsure", "unsure"],
        ["forest", "grass", "Stable other"],
    ]


def test_change_points_are_assessed_against_change_map(facts):
    assert facts["change_assessment_row_counts"] == [4, 4]


def test_points_of_release_0_2_0_open_with_one_date(facts):
    assert facts["released_point_count"] == 60
    assert facts["released_pane_count"] == 1
