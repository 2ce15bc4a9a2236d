from dataclasses import replace

import numpy as np
import pytest
from rasterio.transform import Affine
from scipy.ndimage import gaussian_filter
from skimage.transform import rescale
from support.oil import (
    SILENT_RUN,
    SOIL,
    TAR,
    compute_iou,
    make_ellipse_mask,
    simulate_rgb_image,
    simulate_sar,
)
from support.rasters import LEFT, PIXEL_KM2, TOP, make_box, make_point, read_band, write_raster
from terrasift.benchmarks import oil_accuracy
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.base.feedback import SILENT
from terrasift.core.pipeline.mapping import MapOutput
from terrasift.core.pipeline.opening import Imagery
from terrasift.core.pipeline.run import Run
from terrasift.core.workflows.segment_oil import segment_oil

SHAPE = 240, 300
SLICK, SECOND_SLICK = make_ellipse_mask(SHAPE, 80, 120, 18, 60), make_ellipse_mask(SHAPE, 180, 210, 25, 35)
BOTH_SLICKS, NO_OIL = SLICK | SECOND_SLICK, np.zeros(SHAPE, bool)
SEA, BROWN = (30, 90, 130), (115, 70, 40)
SIMULATORS = {
    "SAR": simulate_sar,
    "on water": lambda oil: simulate_rgb_image(SEA, (oil, BROWN)),
    "on ground": lambda oil: simulate_rgb_image(SOIL, (oil, TAR)),
}
# The encoder does not take a featureless ellipse on water for oil, so real images test it there.
ENCODERS = {"SAR": None, "on water": "none", "on ground": None}
for_each_scene_type = pytest.mark.parametrize("scene_type", SIMULATORS)


def read_oil_mask(result):
    return read_band(result.map.path) == 1


def make_log_normal_texture(shape, strength):
    return np.exp(strength * gaussian_filter(np.random.default_rng(1).standard_normal(shape), 2))


@pytest.fixture
def segment_array(tmp_path):
    """Return a function that writes an array with the options `profile`, and returns its `OilResult`."""

    def segment(values, profile=None, run=SILENT_RUN, **arguments):
        path = write_raster(tmp_path / "scene.tif", values, **(profile or {}))
        return segment_oil(path, tmp_path / "oil.tif", run=run, **arguments)

    return segment


@pytest.fixture
def detect_oil(segment_array):
    """Return a function like that of `segment_array`, which returns the oil mask."""
    return lambda *args, **kwargs: read_oil_mask(segment_array(*args, **kwargs))


# Every scene type


@pytest.fixture(scope="module", params=SIMULATORS)
def slick_case(request, tmp_path_factory):
    """A scene type, and the result for a scene of that type with one slick."""
    path = write_raster(tmp_path_factory.mktemp("slick") / "scene.tif", SIMULATORS[request.param](SLICK))
    return request.param, segment_oil(
        path, path.with_name("oil.tif"), encoder=ENCODERS[request.param], run=SILENT_RUN
    )


def test_scene_type_is_inferred(slick_case):
    scene_type, result = slick_case
    assert result.scene == scene_type


def test_slick_is_detected_as_one_patch(slick_case):
    _, result = slick_case
    assert compute_iou(read_oil_mask(result), SLICK) > 0.88
    assert result.patch_count == 1


def test_oil_area_matches_the_map(slick_case):
    _, result = slick_case
    assert result.oil_km2 == pytest.approx(read_oil_mask(result).sum() * PIXEL_KM2, rel=1e-5)


@for_each_scene_type
def test_nodata_margin_does_not_change_the_map(detect_oil, scene_type):
    values = SIMULATORS[scene_type](SLICK).astype(np.float32).reshape(-1, *SHAPE)
    padded = np.pad(values, [(0, 0), (37, 900), (5, 11)], constant_values=np.nan)
    assert (detect_oil(values) == detect_oil(padded)[37:-900, 5:-11]).all()


def test_rotated_image_gives_the_same_oil(slick_case, detect_oil):
    scene_type, result = slick_case
    rotated = detect_oil(np.rot90(SIMULATORS[scene_type](SLICK), axes=(-2, -1)), encoder=ENCODERS[scene_type])
    assert compute_iou(np.rot90(rotated, -1), read_oil_mask(result)) > 0.97


def test_mirrored_image_gives_the_same_oil(slick_case, detect_oil):
    scene_type, result = slick_case
    mirrored = detect_oil(SIMULATORS[scene_type](SLICK)[..., ::-1], encoder=ENCODERS[scene_type])
    assert compute_iou(mirrored[:, ::-1], read_oil_mask(result)) > 0.97


@for_each_scene_type
def test_clean_scene_has_no_oil(segment_array, scene_type):
    result = segment_array(SIMULATORS[scene_type](NO_OIL))
    assert not read_oil_mask(result).any()
    assert result.oil_km2 == 0
    assert result.patch_count == 0


@for_each_scene_type
@pytest.mark.parametrize("shape", [(1, 1), (2, 300), (40, 40)])
def test_tiny_constant_image_has_no_oil(detect_oil, scene_type, shape):
    assert not detect_oil(np.full((3, *shape), 90, np.uint8), scene=scene_type).any()


@pytest.mark.parametrize("with_samples", [False, True])
@for_each_scene_type
def test_confidence_matches_the_map_for_any_tile_size_and_thread_count(
    detect_oil, tmp_path, scene_type, with_samples
):
    values = SIMULATORS[scene_type](np.tile(BOTH_SLICKS, 2)).astype(np.float32)
    values[..., 70:90, 100:150] = np.nan
    samples = [make_point(200, 180, oil=1), make_point(20, 20, oil=0)] if with_samples else None
    confidences = []
    for run in (Run(SILENT, threads=1), Run(SILENT, threads=3, tile_size=128)):
        oil = detect_oil(
            values, run=run, scene=scene_type, samples=samples, confidence=tmp_path / "confidence.tif"
        )
        confidences.append(read_band(tmp_path / "confidence.tif"))
        assert oil.any()
        assert (oil == (confidences[-1] > 0.5)).all()
    np.testing.assert_allclose(*confidences, atol=1e-3)


@pytest.mark.parametrize("interpolation_order", [0, 3])
@for_each_scene_type
def test_fourfold_resolution_gives_the_same_area(segment_array, scene_type, interpolation_order):
    values = SIMULATORS[scene_type](SLICK).astype(np.float32).reshape(-1, *SHAPE)
    expected_km2 = segment_array(values, encoder=ENCODERS[scene_type]).oil_km2
    upsampled = rescale(values, 4, order=interpolation_order, channel_axis=0)
    result = segment_array(
        upsampled, {"transform": Affine(2.5, 0, LEFT, 0, -2.5, TOP)}, encoder=ENCODERS[scene_type]
    )
    assert result.oil_km2 == pytest.approx(expected_km2, rel=0.05)


# SAR


@pytest.mark.parametrize("look_count", [1, 4.4, 20])
def test_sar_units_do_not_change_the_map(detect_oil, look_count):
    power = simulate_sar(SLICK, look_count)
    expected = detect_oil(power)
    assert compute_iou(expected, SLICK) > 0.8
    amplitude = np.sqrt(power)
    assert compute_iou(detect_oil(amplitude), expected) > 0.99
    assert compute_iou(detect_oil(10 * np.log10(power)), expected) > 0.99
    assert compute_iou(detect_oil((2000 * amplitude).astype(np.uint16)), expected) > 0.99
    assert compute_iou(detect_oil(np.clip(600 * amplitude, 0, 255).astype(np.uint8)), expected) > 0.97
    assert compute_iou(detect_oil(power * 3e4, units="power"), expected) > 0.99


@pytest.mark.parametrize("steps_per_decibel", [10, 100])
def test_integer_scaled_decibels_give_the_same_map(detect_oil, steps_per_decibel):
    power = simulate_sar(SLICK)
    stored = np.rint(steps_per_decibel * 10 * np.log10(power)).astype(np.int16)
    assert compute_iou(detect_oil(stored), detect_oil(power)) > 0.99


@pytest.mark.parametrize("band_names", [None, ("Sigma0_VH", "Sigma0_VV")])
def test_co_polarised_band_is_selected(detect_oil, band_names):
    bands = [simulate_sar(SECOND_SLICK) / 20, simulate_sar(SLICK)]
    assert compute_iou(detect_oil(bands, {"names": band_names}), SLICK) > 0.88


def test_small_slick_is_detected_despite_a_range_trend(segment_array):
    slick = make_ellipse_mask((1200, 2400), 900, 300, 6, 40)
    result = segment_array(simulate_sar(slick) * np.geomspace(3, 0.3, 2400, dtype=np.float32), land=False)
    assert compute_iou(read_oil_mask(result), slick) > 0.6
    assert result.patch_count == 1


@pytest.mark.parametrize(("land_width", "texture_strength"), [(45, 0), (45, 4), (150, 4)])
def test_land_and_ships_do_not_bias_the_sea_level(detect_oil, land_width, texture_strength):
    power = simulate_sar(SECOND_SLICK)
    power[:, :land_width] *= 6 * make_log_normal_texture(SHAPE, texture_strength)[:, :land_width]
    power[30:34, 250:256] *= 500
    assert compute_iou(detect_oil(power), SECOND_SLICK) > 0.85


@pytest.mark.parametrize("wind", [None, 6])
def test_slick_wider_than_the_sea_window_has_no_holes(detect_oil, wind):
    slick = make_ellipse_mask((2000, 2000), 1000, 1000, 650, 700)
    assert compute_iou(detect_oil(simulate_sar(slick), land=False, wind=wind), slick) > 0.98


def test_report_does_not_deny_oil_if_there_are_look_alikes(tmp_path):
    path = write_raster(tmp_path / "scene.tif", simulate_sar(SLICK))
    result = segment_oil(path, MapOutput(report=tmp_path / "oil.html"), wind=1, run=SILENT_RUN)
    html = (tmp_path / "oil.html").read_text(encoding="utf-8")
    assert result.patch_count == 0
    assert "dark patches were found" in html
    assert "No oil was found" not in html


def test_darkest_slick_has_no_holes(detect_oil):
    amplitude = (600 * np.sqrt(simulate_sar(NO_OIL))).astype(np.uint8) * ~BOTH_SLICKS
    assert compute_iou(detect_oil(amplitude), BOTH_SLICKS) > 0.9


def test_bay_is_not_oil(detect_oil):
    bay = make_ellipse_mask((1000, 1000), 500, 500, 325, 350)
    power = simulate_sar(bay)
    land_power = power * make_log_normal_texture(bay.shape, 5).astype(np.float32)
    assert detect_oil(np.where(bay, power, land_power), land=False, wind=6).mean() < 0.01


def test_bay_among_cell_sized_fields_is_not_oil(detect_oil):
    bay = make_ellipse_mask((2000, 2000), 1000, 1000, 650, 700)
    fields = np.exp(0.7 * np.random.default_rng(1).standard_normal((250, 250), np.float32))
    power = simulate_sar(bay)
    assert (
        detect_oil(np.where(bay, power, power * np.kron(fields, np.ones((8, 8)))), land=False).mean() < 0.01
    )


@pytest.mark.parametrize("border_width", [1, 3])
def test_dark_border_of_a_resampled_scene_is_not_oil(detect_oil, border_width):
    rows, columns = np.indices(SHAPE)
    edge_distances = columns + rows / 5 - 50
    attenuation = np.minimum(edge_distances / border_width / 2, 1) ** 2
    power = np.where(edge_distances > 0, simulate_sar(SECOND_SLICK) * attenuation, np.nan)
    assert compute_iou(detect_oil(power.astype(np.float32)), SECOND_SLICK) > 0.85


def test_oil_area_increases_with_sensitivity(detect_oil):
    power = simulate_sar(SLICK) * np.where(SECOND_SLICK, 0.68, 1).astype(np.float32)
    low, medium, high = (detect_oil(power, sensitivity=sensitivity).sum() for sensitivity in (0.1, 0.5, 0.9))
    assert 0 < low < medium < high


def test_published_method_maps_much_of_a_clean_sea_as_oil(detect_oil):
    assert 0.2 < detect_oil(simulate_sar(NO_OIL), as_published=True).mean() < 0.8


def test_excluded_area_has_no_oil(tmp_path):
    path = write_raster(tmp_path / "scene.tif", simulate_sar(BOTH_SLICKS))
    result = segment_oil(
        Imagery(path, exclude=[make_box(150, 140, 300, 240)]), tmp_path / "oil.tif", run=SILENT_RUN
    )
    assert compute_iou(read_oil_mask(result), SLICK) > 0.88


def test_land_is_masked_by_the_coastline(tmp_path):
    """Sardinia has an area of 24,000 km², from about 8.1 to 9.8° E and from 38.9 to 41.3° N."""
    power = simulate_sar(make_ellipse_mask(SHAPE, 100, 150, 10, 30))
    path = write_raster(tmp_path / "scene.tif", power, "EPSG:4326", Affine(0.01, 0, 7.5, 0, -0.01, 41.2))
    masked, unmasked = (segment_oil(path, land=land, run=SILENT_RUN) for land in (True, False))
    assert masked.oil_km2 == 0
    assert unmasked.oil_km2 > 500
    assert unmasked.map.areas.total_km2 - masked.map.areas.total_km2 == pytest.approx(24_000, rel=0.04)


def test_scene_entirely_on_land_is_rejected(segment_array):
    sahara = {"crs": "EPSG:4326", "transform": Affine(0.01, 0, 7.5, 0, -0.01, 25)}
    with pytest.raises(TerraSiftError, match="LAND"):
        segment_array(simulate_sar(SLICK), sahara)


# Wind


@pytest.fixture(scope="module")
def two_slicks_path(tmp_path_factory):
    return write_raster(tmp_path_factory.mktemp("wind") / "scene.tif", simulate_sar(BOTH_SLICKS))


@pytest.fixture(scope="module")
def partly_low_wind_result(two_slicks_path):
    """The result for 7 m/s over the first slick, and 1 m/s over the second."""
    speeds = np.where(np.arange(24)[:, None] < 13, 7.0, 1.0) * np.ones(30)
    wind = write_raster(
        two_slicks_path.with_name("wind.tif"), speeds, transform=Affine(100, 0, LEFT, 0, -100, TOP)
    )
    return segment_oil(two_slicks_path, MapOutput(polygons=True), wind=wind, run=SILENT_RUN)


def test_slick_in_low_wind_is_excluded_from_the_map(partly_low_wind_result):
    assert compute_iou(partly_low_wind_result.map.read() == 1, SLICK) > 0.85
    assert partly_low_wind_result.patch_count == 1


def test_slick_in_low_wind_counts_as_look_alike_area(partly_low_wind_result):
    assert partly_low_wind_result.lookalike_km2 == pytest.approx(SECOND_SLICK.sum() * PIXEL_KM2, rel=0.1)


def test_slick_in_low_wind_is_listed_after_the_oil_as_a_look_alike(partly_low_wind_result):
    oil, look_alike = (patch.properties for patch in partly_low_wind_result.patches)
    assert oil["class"] == 1
    assert look_alike["class"] == 0
    assert look_alike["verdict"] == "look-alike"
    assert look_alike["score"] < 0.5 <= oil["score"]


def test_constant_low_wind_gives_no_oil(two_slicks_path):
    assert segment_oil(two_slicks_path, wind=1.5, run=SILENT_RUN).oil_km2 == 0


def test_light_wind_limits_verdicts_to_possible(two_slicks_path):
    result = segment_oil(two_slicks_path, MapOutput(polygons=True), wind=3, run=SILENT_RUN)
    assert {patch.properties["verdict"] for patch in result.patches} == {"possible"}


# Optical images


def test_named_rgb_bands_are_selected_in_any_order(detect_oil):
    red, green, blue = SIMULATORS["on ground"](SLICK).astype(np.uint16) * 12
    oil = detect_oil([blue, green, red, red * 2], {"names": ("B02", "B03", "B04", "B08")})
    assert compute_iou(oil, SLICK) > 0.85


def test_stain_covering_a_third_of_the_image_has_no_holes(detect_oil):
    stain = make_ellipse_mask((600, 800), 300, 400, 200, 250)
    assert compute_iou(detect_oil(simulate_rgb_image(SOIL, (stain, TAR))), stain) > 0.95


def test_shadows_and_vegetation_are_not_stains(detect_oil):
    vegetation = make_ellipse_mask(SHAPE, 190, 60, 25, 25), (35, 70, 30)
    values = simulate_rgb_image(SOIL, (SLICK, TAR), vegetation) * 1.0
    values[:, SECOND_SLICK] *= np.array([[0.33], [0.37], [0.46]])
    assert compute_iou(detect_oil(values.astype(np.uint8)), SLICK) > 0.88


@pytest.mark.parametrize("skylight", [(0.33, 0.37, 0.46), (0.25, 0.28, 0.32), (0.45, 0.5, 0.58)])
def test_blue_black_stain_is_distinguished_from_a_shadow(detect_oil, skylight):
    values = simulate_rgb_image(SOIL, (SLICK, np.multiply(SOIL, skylight) * 0.7)) * 1.0
    values[:, SECOND_SLICK] *= np.array(skylight)[:, None]
    assert compute_iou(detect_oil(values.astype(np.uint8)), SLICK) > 0.88


def test_lone_shadow_is_not_a_stain(detect_oil):
    values = SIMULATORS["on ground"](NO_OIL) * np.where(SECOND_SLICK, [[[0.33]], [[0.37]], [[0.46]]], 1)
    assert not detect_oil(values.astype(np.uint8)).any()


@pytest.mark.parametrize(
    ("colour", "noise", "radius"),
    [("black", 0, 25), ("grey", 4, 70), ("brown", 10, 8), ("blue-black", 20, 25)],
)
def test_disc_on_sand_has_its_true_area(detect_oil, colour, noise, radius):
    values, disc = oil_accuracy.simulate_disc(oil_accuracy.DISC_COLOURS[colour], noise, radius, seed=100)
    assert compute_iou(detect_oil(values), disc) > 0.85


def test_stain_smaller_than_an_overview_patch_is_detected(detect_oil):
    stain = make_ellipse_mask((750, 1000), 500, 300, 9, 11)
    assert compute_iou(detect_oil(simulate_rgb_image(SOIL, (stain, TAR))), stain) > 0.7


def test_ground_without_encoder_or_samples_is_rejected(segment_array):
    with pytest.raises(TerraSiftError, match=r"ENCODER.*SAMPLES"):
        segment_array(SIMULATORS["on ground"](SLICK), encoder="none")


def test_ground_without_encoder_is_mapped_from_samples(detect_oil):
    samples = [make_point(120, 80, oil=1), make_point(20, 200, oil=0)]
    assert (
        compute_iou(detect_oil(SIMULATORS["on ground"](SLICK), encoder="none", samples=samples), SLICK) > 0.8
    )


def test_water_is_mapped_with_a_warning_if_the_default_encoder_is_unreadable(
    detect_oil, tmp_path, monkeypatch
):
    (tmp_path / "model.safetensors").write_bytes(b"truncated")
    monkeypatch.setattr("terrasift.core.oil.encoder.ENCODER_MODEL_ID", str(tmp_path))
    warnings = []
    oil = detect_oil(SIMULATORS["on water"](SLICK), run=Run(replace(SILENT, warn=warnings.append)))
    assert compute_iou(oil, SLICK) > 0.88
    assert any("could not be read" in warning for warning in warnings)


def test_black_collar_is_not_oil(detect_oil):
    values = SIMULATORS["on ground"](SECOND_SLICK)
    values[:, np.indices(SHAPE).sum(axis=0) < 150] = 0
    assert compute_iou(detect_oil(values), SECOND_SLICK) > 0.88


def test_harbour_oil_is_detected_on_both_water_and_quay(detect_oil):
    oil = detect_oil(
        np.concatenate([SIMULATORS["on water"](SLICK), SIMULATORS["on ground"](SECOND_SLICK)], axis=2)
    )
    assert compute_iou(oil[:, :300], SLICK) > 0.7
    assert compute_iou(oil[:, 300:], SECOND_SLICK) > 0.7


def test_clustered_blue_black_stains_with_soot_are_detected_on_pink_soil(detect_oil):
    edge_noise = 6 * gaussian_filter(np.random.default_rng(3).standard_normal(SHAPE), 2)
    stains = [
        np.hypot(*(np.indices(SHAPE) - [[[row]], [[column]]])) + edge_noise * radius / 5 < radius
        for row, column, radius in [(60, 60, 22), (70, 105, 12), (105, 80, 8), (150, 200, 16), (175, 170, 5)]
    ]
    truth = np.any(stains, axis=0)
    soot = 0.9 * gaussian_filter(truth * 1.0, 5), (90, 88, 95)
    oil = detect_oil(simulate_rgb_image((222, 192, 184), soot, (truth, (44, 48, 66))))
    assert min(oil[stain].mean() for stain in stains) > 0.6
    assert compute_iou(oil, truth) > 0.7


# Samples

SHEEN_AND_MOUSSE = simulate_rgb_image(SEA, (SLICK, (150, 160, 165)), (SECOND_SLICK, BROWN))


def test_samples_select_one_of_two_candidate_patches(detect_oil):
    samples = [
        make_point(120, 80, label=1),
        make_box(200, 170, 220, 190, label=0),
        make_point(20, 200, label=0),
    ]
    assert (
        compute_iou(detect_oil(SHEEN_AND_MOUSSE, encoder="none", samples=samples, oil_field="label"), SLICK)
        > 0.8
    )


def test_single_oil_sample_selects_its_patch(detect_oil):
    assert (
        detect_oil(SHEEN_AND_MOUSSE, encoder="none", samples=[make_point(120, 80, label=1)])[SLICK].mean()
        > 0.75
    )


def test_single_oil_sample_does_not_select_clean_water(detect_oil):
    assert (
        detect_oil(SHEEN_AND_MOUSSE, encoder="none", samples=[make_point(120, 80)])[~BOTH_SLICKS].mean()
        < 0.02
    )


def test_background_sample_removes_only_the_labelled_slick(detect_oil):
    oil = detect_oil(simulate_sar(BOTH_SLICKS), samples=[make_box(180, 165, 240, 195, oil=0)])
    assert compute_iou(oil, SLICK) > 0.7


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"scene": "sky"}, "SCENE"),
        ({"wind": -3}, "WIND"),
        ({"sensitivity": 2}, "SENSITIVITY"),
        ({"samples": [make_point(5, 5, oil=2)]}, "use 1 for oil"),
        ({"samples": [make_point(-50, 5, oil=1)]}, "No labelled sample"),
        ({"samples": [make_point(5, 5, oil=1)], "as_published": True}, "PRESET"),
    ],
)
def test_invalid_arguments_are_rejected(segment_array, arguments, message):
    with pytest.raises(TerraSiftError, match=message):
        segment_array(simulate_sar(SLICK), **arguments)


# Patches and the report


@pytest.fixture(scope="module")
def polygonised_result(tmp_path_factory):
    path = write_raster(tmp_path_factory.mktemp("patches") / "scene.tif", simulate_sar(SLICK, look_count=20))
    return segment_oil(path, MapOutput(path.with_name("oil.tif"), polygons=True), run=SILENT_RUN)


def test_area_of_the_only_patch_equals_the_oil_area(polygonised_result):
    (patch,) = polygonised_result.patches
    assert patch.properties["area_km2"] == pytest.approx(polygonised_result.oil_km2)


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ("length_km", pytest.approx(1.2, rel=0.04)),
        # A rasterised convex outline has the perimeter of its bounding box.
        ("perimeter_km", pytest.approx(2 * (1.2 + 0.36), rel=0.08)),
        ("elongation", pytest.approx(120**2 / (np.pi * 18 * 60), rel=0.1)),
        ("lon", pytest.approx(123.0148, abs=2e-4)),
        ("lat", pytest.approx(43.3457, abs=2e-4)),
        ("contrast", pytest.approx(6, abs=0.8)),
    ],
)
def test_patch_measurement_matches_the_simulated_ellipse(polygonised_result, column, expected):
    (patch,) = polygonised_result.patches
    assert patch.properties[column] == expected


@pytest.mark.parametrize(
    ("oil", "expected_text", "image_count"),
    [(SLICK, "1. p", 2), (NO_OIL, "No oil was found.", 1)],
    ids=["slick", "clean"],
)
def test_report_has_an_overview_and_a_close_up_of_each_slick(tmp_path, oil, expected_text, image_count):
    path = write_raster(tmp_path / "scene.tif", simulate_sar(oil))
    segment_oil(path, MapOutput(report=tmp_path / "oil.html"), run=SILENT_RUN)
    html = (tmp_path / "oil.html").read_text(encoding="utf-8")
    assert expected_text in html
    assert html.count("data:image/jpeg") == image_count


# Real imagery


@pytest.mark.parametrize(
    ("dataset", "step", "min_iou"),
    [("sos", 12, 0.5), ("thin", 1, 0.55), ("float", 1, 0.9), ("picked", 4, 0.5)],
)
def test_mean_iou_on_real_images_exceeds_the_minimum(detect_oil, data, dataset, step, min_iou):
    images = [image for image in oil_accuracy.load_images(dataset) if image.oil.any()][::step]
    assert np.mean([compute_iou(detect_oil(image.values), image.oil) for image in images]) > min_iou


def test_real_stain_on_land_is_detected(detect_oil, data):
    image = next(image for image in oil_accuracy.load_images("stains") if image.path.stem == "scene3")
    (box,) = oil_accuracy.read_boxes(image.path)
    assert detect_oil(image.values)[box].mean() > 0.2


def test_real_unmasked_land_has_no_oil(data):
    amplitude = read_band(data / "oil-sar-scenes" / "india_mostly_land_vv.tif")
    assert (
        oil_accuracy.predict_mask(oil_accuracy.fit_predictor(np.ma.masked_equal(amplitude, 0), None)).mean()
        < 0.001
    )


def test_real_low_wind_area_is_mostly_look_alike(data, tmp_path):
    path, report = data / "oil-sar-scenes" / "hatteras_low_wind_vv.tif", tmp_path / "oil.html"
    result = segment_oil(path, MapOutput(report=report), run=SILENT_RUN)
    assert result.oil_km2 < 50
    assert result.lookalike_km2 > 2000
    assert "No listed patch is classified as probable oil." in report.read_text(encoding="utf-8")


def test_encoder_detects_real_oil_in_either_orientation(detect_oil, data):
    image = next(image for image in oil_accuracy.load_images("picked") if image.path.stem == "NAFTA-058")
    upright = detect_oil(image.values, encoder="facebook/dinov2-small")
    rotated = detect_oil(np.rot90(image.values, axes=(1, 2)), encoder="facebook/dinov2-small")
    assert compute_iou(upright, image.oil) > 0.6
    assert compute_iou(np.rot90(rotated, -1), upright) > 0.95


def test_encoder_with_other_weights_is_rejected(segment_array, tmp_path):
    from safetensors.numpy import save_file

    save_file({"conv1.weight": np.zeros(3, np.float32)}, tmp_path / "model.safetensors")
    with pytest.raises(TerraSiftError, match="dinov2-small"):
        segment_array(SIMULATORS["on water"](SLICK), encoder=tmp_path)
