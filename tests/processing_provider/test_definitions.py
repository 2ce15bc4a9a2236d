"""The dialogs agree with the specifications."""

import pytest
from qgis.core import QgsApplication, QgsProcessingContext


def get_algorithm(algorithm_id):
    return QgsApplication.processingRegistry().algorithmById(f"terrasift:{algorithm_id}")


@pytest.mark.parametrize(
    ("precision", "expected"),
    [(0.1, False), ("0.1", False), (0.2, True), (0, True), (None, True), (26, False)],
)
def test_dialog_accepts_the_precision_that_the_workflow_accepts(qgis, tmp_path, precision, expected):
    (tmp_path / "map.tif").touch()
    parameters = {"INPUT": str(tmp_path / "map.tif"), "PRECISION": precision, "OUTPUT": "TEMPORARY_OUTPUT"}
    is_valid, _ = get_algorithm("samplepoints").checkParameterValues(parameters, QgsProcessingContext())
    assert is_valid is expected


@pytest.mark.parametrize(
    ("algorithm_id", "method"),
    [("segmentoil", "PCNN-HSOA"), ("fuzzycluster", "PFC"), ("classifydesertification", "GA-PSO-BP")],
)
def test_tags_name_the_published_method(qgis, algorithm_id, method):
    assert method in get_algorithm(algorithm_id).tags()
