"""The algorithm terrasift:geneticcluster."""

from pathlib import Path

import pytest
from support.processing import run_algorithm


@pytest.fixture(scope="module")
def results(sample_data, tmp_path_factory):
    report = tmp_path_factory.mktemp("geneticcluster") / "report.html"
    return run_algorithm(
        "geneticcluster", INPUT=sample_data["BEFORE"], OUTPUT="TEMPORARY_OUTPUT", REPORT=report
    )


def test_cluster_count_matches_sample_scene(results):
    assert results["CLUSTER_COUNT"] == 4


def test_report_is_complete_and_self_contained(results):
    html = Path(results["REPORT"]).read_text(encoding="utf-8")
    assert all(text in html for text in ("Cluster 4", "MAX_CLUSTERS", "Convergence", "data:image/png"))
    assert "http" not in html
