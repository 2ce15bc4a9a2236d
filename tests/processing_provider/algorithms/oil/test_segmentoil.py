"""The algorithm terrasift:segmentoil."""

from pathlib import Path

import numpy as np
import pytest
from support.oil import compute_iou, make_ellipse_mask, simulate_rgb_image, simulate_sar
from support.processing import run_algorithm, run_qgis_process
from support.rasters import make_point, read_band, write_features, write_raster

SLICK = make_ellipse_mask((120, 160), 60, 70, 14, 40)
UTM_SCALE_FACTOR = 0.9996


@pytest.fixture(scope="module")
def sar_scene(tmp_path_factory):
    return write_raster(tmp_path_factory.mktemp("scene") / "sea.tif", simulate_sar(SLICK))


@pytest.fixture(scope="module")
def results(qgis, sar_scene, tmp_path_factory):
    directory = tmp_path_factory.mktemp("segmentoil")
    return run_algorithm(
        "segmentoil",
        INPUT=sar_scene,
        OUTPUT=directory / "oil.tif",
        CONFIDENCE=directory / "confidence.tif",
        POLYGONS="memory:",
        REPORT=directory / "oil.html",
    )


def compute_slick_iou(path):
    return compute_iou(read_band(path) == 1, SLICK)


def test_sar_slick_is_one_patch(results):
    assert (results["SCENE_USED"], results["PATCHES"]) == ("SAR", 1)


def test_oil_pixel_count_matches_confidence_raster(results):
    assert results["OIL_PIXELS"] == (read_band(results["CONFIDENCE"]) > 0.5).sum()


def test_polygon_has_geodesic_area_and_perimeter(results):
    (row,) = results.read_rows("POLYGONS")
    (feature,) = results.get_layer("POLYGONS").getFeatures()
    assert row["area_km2"] == pytest.approx(results["OIL_KM2"])
    assert row["perimeter_km"] == pytest.approx(
        feature.geometry().length() / 1000 / UTM_SCALE_FACTOR, rel=1e-5
    )


def test_log_and_report_state_inferred_scene_type(results):
    for text in (results.log, Path(results["REPORT"]).read_text(encoding="utf-8")):
        assert "inferred from the image: SAR" in text


def test_comparesegmentation_scores_output(process, results, sar_scene, tmp_path):
    reference = write_raster(tmp_path / "reference.tif", SLICK * np.uint8(255))

    scores = process("comparesegmentation", INPUT=results["OUTPUT"], REFERENCE=reference, IMAGE=sar_scene)

    assert scores["IOU"] == pytest.approx(compute_slick_iou(results["OUTPUT"]))
    assert all(scores[name] > 0 for name in ("F1", "PRI", "VOI", "GCE", "BDE", "PSNR", "FSIM"))


@pytest.mark.parametrize("optimiser", range(7))
def test_every_optimiser_segments_slick(process, sar_scene, tmp_path, optimiser):
    process("segmentoil", INPUT=sar_scene, SCENE=3, OPTIMISER=optimiser, OUTPUT=tmp_path / "oil.tif")
    assert compute_slick_iou(tmp_path / "oil.tif") > 0.85


def test_samples_guide_rgb_segmentation_from_command_line(tmp_path):
    image = write_raster(tmp_path / "sheen.tif", simulate_rgb_image((30, 90, 130), (SLICK, (60, 120, 140))))
    points = [make_point(70, 60, observed=1), make_point(10, 10, observed=0)]
    samples = write_features(tmp_path / "samples.geojson", points)

    outputs = run_qgis_process(
        "segmentoil",
        INPUT=image,
        SAMPLES=samples,
        OIL_FIELD="observed",
        ENCODER="none",
        OUTPUT=tmp_path / "oil.tif",
    )

    assert outputs["SCENE_USED"] == "on water"
    assert compute_slick_iou(tmp_path / "oil.tif") > 0.85


@pytest.mark.parametrize(("wind", "is_oil"), [(8, True), ("1,5", False), ("raster", False)])
def test_wind_accepts_number_text_or_raster(process, sar_scene, tmp_path, wind, is_oil):
    if wind == "raster":
        wind = write_raster(tmp_path / "low_wind.tif", np.ones(SLICK.shape, np.float32))

    outputs = process(
        "segmentoil", INPUT=sar_scene, WIND=wind, OUTPUT=tmp_path / "oil.tif", POLYGONS="memory:"
    )

    assert (outputs["OIL_KM2"] > 0) == is_oil
    assert (outputs["LOOKALIKE_KM2"] == 0) == is_oil
    assert [row["verdict"] != "look-alike" for row in outputs.read_rows("POLYGONS")] == [is_oil]


def test_sources_previous_and_review_work_on_polygons_of_an_earlier_run(
    process, results, sar_scene, tmp_path
):
    sources = write_features(tmp_path / "sources.geojson", [make_point(70, 60, name="Alpha")])
    outputs = process(
        "segmentoil",
        INPUT=sar_scene,
        SOURCES=sources,
        PREVIOUS=results.get_layer("POLYGONS"),
        OUTPUT=tmp_path / "oil.tif",
        POLYGONS=tmp_path / "patches.gpkg",
    )
    (row,) = outputs.read_rows("POLYGONS")
    assert (row["source"], row["source_distance_m"], row["is_new"]) == ("Alpha", 0, 0)

    review = process("reviewoil", INPUT=tmp_path / "patches.gpkg", REPORT=tmp_path / "review.html")
    assert review["OIL_KM2"] == pytest.approx(outputs["OIL_KM2"], rel=1e-4)
    assert review["PROBABLE_KM2"] == pytest.approx(outputs["PROBABLE_KM2"], rel=1e-4)
