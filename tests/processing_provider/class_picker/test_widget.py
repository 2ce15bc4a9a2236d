import json
from pathlib import Path

import pytest
import terrasift
from support.desktop import run_gui_scenario
from support.rasters import make_box


@pytest.fixture(scope="module")
def facts(tmp_path_factory):
    root = tmp_path_factory.mktemp("class_picker")
    scene, training = terrasift.sample_data(root / "samples")["before"], root / "training.geojson"
    features = [
        make_box(0, 0, 5, 5, cover=name) for name in ("water", "sand, mobile", "gravel", "water", None)
    ]
    training.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    grades = terrasift.desert_indices(scene, grades=root / "grades.tif").map
    return run_gui_scenario(
        Path(__file__).with_name("scenario.py"),
        root,
        {"before": scene, "grades": grades, "training": training},
    )


def test_check_boxes_edit_typed_classes_in_order(facts):
    assert facts["classifydesertification_value"] == "sand, mobile; gravel;"


def test_cover_grades_are_listed(facts):
    assert facts["desertindices_value"] == "Sparse cover, Bare or nearly bare"


def test_classes_of_maps_are_listed(facts):
    assert facts["detectchange_value"] == "Bare or nearly bare"


def test_batch_dialog_has_picker(facts):
    assert facts["batch_picker_count"] >= 1


def test_model_designer_keeps_native_widget(facts):
    assert facts["model_picker_count"] == 0
    assert "DESERT_CLASSES" in facts["model_parameter_ids"]


def test_options_page_stores_author(facts):
    assert facts["stored_author"] == "A. Analyst"
