"""The menu, the dialogs and the life cycle, in the QGIS desktop."""

from pathlib import Path

import pytest
from support.desktop import run_gui_scenario


@pytest.fixture(scope="module")
def facts(tmp_path_factory):
    return run_gui_scenario(
        Path(__file__).with_name("desktop_scenario.py"), tmp_path_factory.mktemp("desktop")
    )


def test_start_up_imports_no_heavy_module(facts):
    assert facts["heavy_modules_at_start"] == []


def test_menu_lists_every_algorithm(facts):
    assert facts["algorithms_missing_from_menu"] == []


def test_dialog_opened_from_menu_runs(facts):
    assert facts["layers_from_menu_dialog"] == ["Training samples"]


def test_sample_data_loads_every_layer(facts):
    assert len(facts["sample_renderers"]) == 7


def test_sample_data_is_styled(facts):
    assert facts["sample_renderers"]["Training samples"] == "categorizedSymbol"
    assert facts["scene_red_band"] == 3


def test_sample_data_sets_crs_of_empty_project(facts):
    assert facts["project_has_scene_crs"]


def test_algorithm_outputs_load_with_names_and_styles(facts):
    assert facts["cluster_renderers"] == {
        "Clusters": "paletted",
        "Uncertainty": "singlebandpseudocolor",
        "Patches": "categorizedSymbol",
        "Areas": None,
    }


def test_model_outputs_load_with_names_and_styles(facts):
    assert facts["model_renderers"] == {"Oil": "paletted", "Patches": "categorizedSymbol"}


def test_training_layer_loads_with_name_and_style(facts):
    assert facts["training_layer_renderers"] == {"Training samples": "categorizedSymbol"}


def test_batch_outputs_load_with_names_and_styles(facts):
    assert facts["batch_renderers"] == {"k2": "paletted", "k3": "paletted"}


@pytest.mark.parametrize("expected", [["Clusters", "Uncertainty", "Areas", "Patches"], ["Oil", "Patches"]])
def test_outputs_load_in_one_group_with_main_output_first(facts, expected):
    assert expected in facts["layer_groups"]


def test_monitoring_group_starts_with_change_map(facts):
    expected = ["change_2015_2025", "classes_2025", "classes_2015"]

    assert expected in [layer_names[:3] for layer_names in facts["layer_groups"]]


def test_reload_leaves_one_menu(facts):
    assert facts["menu_count_after_reload"] == 1


def test_algorithm_runs_after_reload(facts):
    assert "paletted" in facts["renderers_after_reload"].values()


def test_unload_removes_menu_and_provider(facts):
    assert facts["menu_count_after_unload"] == 0
    assert not facts["has_provider_after_unload"]
