"""The algorithm terrasift:compareoptimisers."""

from pathlib import Path

import pytest
from scipy.stats import mannwhitneyu
from support.oil import SILENT_RUN, make_ellipse_mask, simulate_sar
from support.processing import run_algorithm
from support.rasters import write_raster
from terrasift.core.workflows.compare_optimisers import compare_optimisers


@pytest.fixture(scope="module")
def sar_scene(tmp_path_factory):
    slick = make_ellipse_mask((120, 160), 60, 70, 14, 40)
    return write_raster(tmp_path_factory.mktemp("scene") / "sea.tif", simulate_sar(slick))


@pytest.fixture(scope="module")
def results(qgis, sar_scene):
    report = sar_scene.with_name("report.html")
    return run_algorithm("compareoptimisers", INPUT=sar_scene, RUNS=4, OUTPUT="memory:", REPORT=report)


@pytest.fixture
def rows(results):
    return {row["optimiser"]: row for row in results.read_rows("OUTPUT")}


def test_every_optimiser_has_same_evaluation_budget(rows):
    assert list(rows) == ["HSOA", "SOA", "TEO", "WOA", "FPA", "PSO", "BA", "HSOA as published"]
    assert {(row["runs"], row["evaluations"]) for row in rows.values()} == {(4, 252)}


def test_statistics_match_scipy(rows, sar_scene):
    trials = compare_optimisers(sar_scene, runs=4, run=SILENT_RUN).trials
    assert rows["BA"]["mean"] == pytest.approx(trials["BA"].costs.mean())
    assert rows["BA"]["p_value"] == pytest.approx(
        mannwhitneyu(trials["HSOA"].costs, trials["BA"].costs).pvalue
    )


def test_report_embeds_chart(results):
    assert "data:image/svg+xml" in Path(results["REPORT"]).read_text(encoding="utf-8")
