"""The algorithm terrasift:surveyoil."""

from pathlib import Path

import pytest
from support.oil import make_ellipse_mask, simulate_rgb_image, write_drone_frame
from support.processing import run_algorithm

SPILL = make_ellipse_mask((300, 400), 150, 200, 20, 30)
PIXELS_PER_M2 = 100


@pytest.fixture(scope="module")
def results(qgis, tmp_path_factory):
    """Return the outputs for a flight with one nadir frame and one oblique frame."""
    flight_directory, output_directory = tmp_path_factory.mktemp("flight"), tmp_path_factory.mktemp("outputs")
    image = simulate_rgb_image((200, 175, 140), (SPILL, (40, 32, 26)))
    write_drone_frame(flight_directory / "nadir.jpg", image)
    write_drone_frame(flight_directory / "oblique.jpg", image, pitch=-45)
    return run_algorithm(
        "surveyoil",
        FOLDER=flight_directory,
        FRAMES=output_directory / "frames.gpkg",
        POLYGONS="memory:",
        REPORT=output_directory / "flight.html",
    )


def test_oil_area_matches_simulated_spill(results):
    assert results["OIL_KM2"] * 1e6 == pytest.approx(SPILL.sum() / PIXELS_PER_M2, rel=0.1)


def test_oblique_frame_is_listed_without_area(results):
    frames = [(row["status"], row["oil_m2"] is None) for row in results.read_rows("FRAMES")]
    assert frames == [("placed", False), ("oblique", True)]


def test_polygon_names_its_frame(results):
    assert [row["frame"] for row in results.read_rows("POLYGONS")] == ["nadir.jpg"]


def test_report_states_acquisition_time(results):
    assert "2024-05-06 10:11:12" in Path(results["REPORT"]).read_text(encoding="utf-8")
