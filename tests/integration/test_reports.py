"""The content of the HTML reports that workflows write."""

import base64
import io
import re
from html import unescape

import numpy as np
import pytest
import terrasift
from PIL import Image
from rasterio.control import GroundControlPoint
from rasterio.transform import Affine
from support.rasters import (
    LEFT,
    TOP,
    make_box,
    make_class_blobs,
    simulate_imagery,
    to_map_coordinates,
    write_raster,
)
from support.scenes import make_logged_run
from terrasift import Imagery, MapOutput, Run
from terrasift.core.base.colours import get_default_colour
from terrasift.core.numerics.simulation import simulate_dryland
from terrasift.core.numerics.spectral_indices import ROLES
from terrasift.core.pipeline.reporting import write_report
from terrasift.core.report.page import build_summary_section

NORTH_WEST = np.zeros((80, 80), np.uint8)  # class 1 in the north-west quadrant
NORTH_WEST[:40, :40] = 1
ROTATED_GCPS = [
    GroundControlPoint(80 - y, 80 - x, *to_map_coordinates(x, y)) for x in (0, 80) for y in (0, 80)
]
# The same map in each orientation: its pixels and its georeferencing.
ORIENTATIONS = {
    "north-up": (NORTH_WEST, {}),
    "south-up": (NORTH_WEST[::-1], {"transform": Affine(10, 0, LEFT, 0, 10, TOP)}),
    "rotated": (NORTH_WEST[::-1].T, {"transform": Affine(0, 10, LEFT, 10, 0, TOP)}),
    "control points": (NORTH_WEST[::-1, ::-1], {"transform": None, "gcps": ROTATED_GCPS}),
}


def extract_images(report, image_format):
    """Return each image of `image_format` that is embedded in the file `report`, as an RGBA array."""
    matches = re.findall(rf'<image href="data:image/{image_format};base64,([^"]+)"', report.read_text())
    return [np.array(Image.open(io.BytesIO(base64.b64decode(match))).convert("RGBA")) for match in matches]


def extract_text(report):
    text = re.sub(r"<style.*?</style>|<[^>]+>", " ", report.read_text(), flags=re.DOTALL)
    return " ".join(unescape(text).split())


@pytest.mark.parametrize("orientation", ORIENTATIONS)
def test_map_and_imagery_are_rendered_north_up(tmp_path, orientation):
    classes, georeferencing = ORIENTATIONS[orientation]
    scene = write_raster(tmp_path / "scene.tif", simulate_imagery(classes), **georeferencing)
    report = tmp_path / "report.html"

    terrasift.fuzzy_cluster(scene, MapOutput(report=report), clusters=2)

    [class_map], [imagery] = extract_images(report, "png"), extract_images(report, "jpeg")
    quadrant_centres, expected = np.ix_([250, 750], [250, 750]), [[True, False], [False, False]]
    class_colour = list(bytes.fromhex(get_default_colour(1)[1:]))
    assert (class_map[quadrant_centres][..., :3] == class_colour).all(axis=2).tolist() == expected
    assert (imagery[quadrant_centres][..., 1] > 128).tolist() == expected


def test_change_one_pixel_wide_survives_downsampling(tmp_path):
    before, report = np.ones((3000, 3000), np.uint8), tmp_path / "report.html"
    after = before.copy()
    after[:, 300] = 2

    terrasift.detect_change(before, after, report=report)

    assert ((extract_images(report, "png")[0][..., 1] < 100).sum(axis=1) == 1).all()


def test_imagery_is_independent_of_tile_size(tmp_path):
    classes = np.kron(make_class_blobs((30, 130), 3, sigma=2), np.ones((9, 9), np.uint8))
    scene = write_raster(tmp_path / "scene.tif", simulate_imagery(classes))

    def render_imagery(tile_size):
        report = tmp_path / f"{tile_size}.html"
        terrasift.fuzzy_cluster(scene, MapOutput(report=report), clusters=3, run=Run(tile_size=tile_size))
        return extract_images(report, "jpeg")[0]

    assert (render_imagery(64) == render_imagery(1024)).all()


@pytest.fixture(scope="module")
def cloudy_run(tmp_path_factory):
    """Return the report and the log for a Sentinel-2 scene with cloud, a collar and an area of interest."""
    directory = tmp_path_factory.mktemp("cloudy")
    scene_classification = np.where(np.arange(80) < 20, 9, 4)[None, None].repeat(80, 1)  # 9 is cloud
    values = np.concatenate([simulate_imagery(NORTH_WEST), scene_classification]).astype(np.uint16)
    values[:4, 70:] = 0
    scene = write_raster(directory / "S2_2023-08-20.tif", values, names=["B2", "B3", "B4", "B8", "SCL"])
    report = directory / "report.html"
    run, log = make_logged_run()
    terrasift.fuzzy_cluster(
        Imagery(scene, area=[make_box(0, 0, 80, 75)]), MapOutput(report=report), clusters=2, run=run
    )
    return report, log


def test_report_starts_with_summary_and_limitations(cloudy_run):
    report, _ = cloudy_run
    assert re.findall(r"<h2>(.*)</h2>", report.read_text())[:3] == ["Summary", "Limitations", "Map"]


def test_report_states_valid_area_and_scene_metadata(cloudy_run):
    report, _ = cloudy_run
    assert "The map covers 0.4203 km²" in extract_text(report)
    assert "2023-08-20 Sentinel-2 surface 25.0 %" in extract_text(report)


def test_report_repeats_log_lines_about_excluded_pixels(cloudy_run):
    report, log = cloudy_run
    lines = [line for line in log if re.search("left out|excluded|masked", line, re.IGNORECASE)]
    assert lines
    assert all(line in extract_text(report) for line in lines)


def test_report_records_version_and_python_call(cloudy_run):
    text = extract_text(cloudy_run[0])
    assert f"TerraSift {terrasift.__version__}" in text
    assert re.search(r"terrasift\.fuzzy_cluster\(imagery=terrasift\.Imagery\(raster='.*clusters=2\)", text)


@pytest.fixture
def dated_scenes(tmp_path):
    (_, first), (_, later) = simulate_dryland(np.random.default_rng(7))
    return [
        write_raster(tmp_path / f"land_{2000 + 5 * index}.tif", values, names=ROLES)
        for index, values in enumerate([first, later, later])
    ]


def write_monitoring_report(scenes):
    zones = [make_box(0, 0, 400, 300)]
    return terrasift.monitor_desertification(scenes, desert_classes=[5], zones=zones).report


def test_monitoring_report_of_two_dates_has_no_trend(dated_scenes):
    text = extract_text(write_monitoring_report(dated_scenes[:2]))
    assert "Time series" not in text
    assert "Two dates cannot distinguish" in text


def test_monitoring_report_of_three_dates_has_trend_scenes_and_zones(dated_scenes):
    report = write_monitoring_report(dated_scenes)

    text = extract_text(report)
    assert re.search(r"the desert grew by .* The linear trend over all 3 dates is .* a year", text)
    assert "±" not in text
    assert all(scene.name in text for scene in dated_scenes)
    assert '<path d="M0 0l' in report.read_text()


@pytest.mark.parametrize(("is_masked", "expected"), [(True, 1), (False, 0)])
def test_legend_lists_nodata_only_if_map_has_it(tmp_path, is_masked, expected):
    classes, report = np.where(NORTH_WEST & is_masked, 255, 1).astype(np.uint8), tmp_path / "report.html"

    terrasift.relabel(
        write_raster(tmp_path / "map.tif", classes, nodata=255), MapOutput(report=report), classes="1=a"
    )

    assert report.read_text().count("No data</li>") == expected
    assert len(np.unique(extract_images(report, "png")[0][:400, :400, 0])) == 1 + expected  # hatching


def test_limitations_are_ordered_by_affected_area(tmp_path):
    with Run().started() as run:
        run.feedback.warn_about_area("One pixel.", 1e-6)
        run.feedback.warn_about_area("Half of the map.", 0.5)
        run.feedback.warn("The entire map.")
        write_report(tmp_path / "report.html", "Title", [build_summary_section("Summary.")], run)

    assert "The entire map. Half of the map. One pixel." in extract_text(tmp_path / "report.html")


def test_heading_uses_stored_defaults_unless_parameters_override_them(process, tmp_path):
    from terrasift.processing_provider.report_metadata import store_default

    report, class_map = tmp_path / "report.html", write_raster(tmp_path / "map.tif", NORTH_WEST)
    store_default("AUTHOR", "Stored author")
    store_default("ORGANISATION", "Survey <b> & Co")
    try:
        process(
            "relabel",
            INPUT=class_map,
            CLASSES="1=a",
            OUTPUT=tmp_path / "a.tif",
            REPORT=report,
            TITLE="Dunes",
            AUTHOR="李明",
        )
    finally:
        store_default("AUTHOR", "")
        store_default("ORGANISATION", "")

    assert "<h1>Dunes</h1>" in report.read_text()
    assert "Dunes Classes of map.tif 李明 · Survey <b> & Co" in extract_text(report)
