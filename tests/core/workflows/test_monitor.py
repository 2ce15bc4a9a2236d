"""The monitor_desertification workflow: real change is detected, and radiometric differences are not."""

import shutil

import numpy as np
import pytest
import rasterio
import terrasift
from rasterio.features import rasterize
from rasterio.transform import Affine
from scipy import stats
from support.rasters import LEFT, PIXEL_KM2, TOP, make_box, read_band, write_raster
from support.scenes import make_logged_run
from support.training import make_training_sites, read_ogr_features
from terrasift import Features, Imagery, TerraSiftError, monitor_desertification
from terrasift.core.numerics.simulation import LAND_CLASSES, simulate_dryland
from terrasift.core.numerics.spectral_indices import ROLES

(TRUTH, FIRST), (LATER_TRUTH, LATER) = simulate_dryland(np.random.default_rng(7))
TRAINING_OPTIONS = {
    "training": make_training_sites(TRUTH, LAND_CLASSES, sites_per_class=8),
    "class_fields": ["class"],
    "desert_classes": ["sand"],
}
SMALL_TRUTH, SMALL_SCENE = TRUTH[::2, ::2], FIRST[:, ::2, ::2]
SMALL_SITES = make_training_sites(SMALL_TRUTH, LAND_CLASSES)
SAND = SMALL_SCENE[:, SMALL_TRUTH == 3].mean(axis=1)[:, None, None]
VEGETATION = SMALL_SCENE[:, SMALL_TRUTH == 1].mean(axis=1)[:, None, None]
DECADES = range(2000, 2100, 10)
FRONT_YEARS, FRONT_COLUMNS = [2000, 2004, 2010, 2013], [10, 35, 55, 80]
ZONE_COLUMN_KM2 = 50 * PIXEL_KM2


def write_dated_scenes(directory, scenes, years=range(2000, 2100, 5)):
    return [
        write_raster(directory / f"{year}.tif", np.float32(values), names=ROLES)
        for year, values in zip(years, scenes)
    ]


def simulate_sand_front(column):
    """Simulate a scene with sand to the left of `column`, and vegetation from there on."""
    return np.where(np.arange(200) < column, SAND, VEGETATION) + np.zeros_like(SMALL_SCENE)


@pytest.fixture(scope="module")
def zoned_run(tmp_path_factory):
    """The result and log of two classified dates, given in reverse order, with two zones."""
    run, log = make_logged_run()
    inputs = write_dated_scenes(tmp_path_factory.mktemp("zoned"), [FIRST, LATER], DECADES)[::-1]
    zones = [make_box(0, 0, 200, 400, name="west"), make_box(200, 0, 400, 400, name="east")]
    return monitor_desertification(inputs, zones=zones, zone_field="name", run=run, **TRAINING_OPTIONS), log


@pytest.fixture
def zoned_result(zoned_run):
    return zoned_run[0]


@pytest.fixture(scope="module")
def front_result(tmp_path_factory):
    """An advancing sand front, with nodata on the intermediate dates, in a zone of 50 rows."""
    scenes = [simulate_sand_front(column) for column in FRONT_COLUMNS]
    scenes[1][:, :, 100:] = scenes[2][:, :, 150:] = np.nan
    inputs = write_dated_scenes(tmp_path_factory.mktemp("front"), scenes, FRONT_YEARS)
    zones = [make_box(0, 0, 200, 50, name="north")]
    return monitor_desertification(inputs, desert_classes=[4, 5], offset=0, zones=zones, zone_field="name")


@pytest.fixture
def products_directory(data, tmp_path):
    """Real Landsat products of one path and row, at two processing levels."""
    for product in (data / "products").glob("*_090084_*"):
        shutil.copytree(product, tmp_path / "downloads" / product.name)
    return tmp_path / "downloads"


@pytest.mark.parametrize(
    "options", [{"desert_classes": [2, 3, 4, 5]}, TRAINING_OPTIONS], ids=["grades", "trained"]
)
@pytest.mark.parametrize(("gain", "offset"), [(1.25, 0), (1.1, 0.03)])
def test_only_new_sand_is_change_despite_illumination_and_nodata(tmp_path, options, gain, offset):
    is_new_sand = np.zeros(TRUTH.shape, bool)
    is_new_sand[150:] = TRUTH[150:] == 1
    is_new_sand &= is_new_sand.cumsum().reshape(is_new_sand.shape) <= 900
    with_sand = FIRST.copy()
    with_sand[:, is_new_sand] = FIRST[:, TRUTH == 3].mean(axis=1, keepdims=True)
    unchanged, changed = (np.float32((gain * values + offset).round(4)) for values in (FIRST, with_sand))
    unchanged[:, :90, 200:] = changed[:, :90, 200:] = np.nan
    inputs = write_dated_scenes(tmp_path, [FIRST, unchanged, changed], DECADES)
    result = monitor_desertification(inputs, **options)
    overall = result.overall.total
    assert result.periods[0].total.changed_km2 == 0
    assert overall.changed_km2 == pytest.approx(900 * PIXEL_KM2, rel=0.05)
    assert overall.net_km2 == pytest.approx(900 * PIXEL_KM2, rel=0.05)
    assert overall.areas.total_km2 == pytest.approx((400 * 400 - 90 * 200) * PIXEL_KM2, rel=1e-5)


def test_clouds_flagged_by_scl_band_are_excluded(tmp_path):
    cloudy = np.concatenate([FIRST, np.full_like(FIRST[:1], 4)])
    cloudy[:, :50] = np.float32([0.7] * 6 + [9])[:, None, None]
    later = write_raster(tmp_path / "2020.tif", cloudy, names=[*ROLES, "SCL"])
    overall = monitor_desertification([*write_dated_scenes(tmp_path, [FIRST]), later]).overall.total
    assert overall.changed_km2 == 0
    assert overall.areas.total_km2 == pytest.approx(350 * 400 * PIXEL_KM2, rel=1e-5)


def test_greening_is_not_normalised(tmp_path):
    greener = FIRST * np.float32([0.9, 0.95, 0.8, 1.2, 0.9, 0.85])[:, None, None]
    assert (
        monitor_desertification(write_dated_scenes(tmp_path, [FIRST, greener])).overall.total.changed_km2 > 4
    )


@pytest.mark.parametrize("sand_fraction", [0.1, 0.2, 0.4])
@pytest.mark.parametrize("is_reversed", [False, True])
def test_uniform_sand_cover_is_not_normalised_as_haze(tmp_path, sand_fraction, is_reversed):
    scenes = [SMALL_SCENE, (1 - sand_fraction) * SMALL_SCENE + sand_fraction * SAND]
    inputs = write_dated_scenes(tmp_path, scenes[::-1] if is_reversed else scenes)
    result = monitor_desertification(inputs, offset=0)
    for path, map_result in zip(inputs, result.maps):
        assert (map_result.read() == terrasift.desert_indices(path, offset=0).map.read()).all()
    assert result.overall.total.changed_km2 > 0.1


def test_uniform_sand_cover_is_detected_by_classifier(tmp_path):
    inputs = write_dated_scenes(tmp_path, [SMALL_SCENE, 0.6 * SMALL_SCENE + 0.4 * SAND])
    result = monitor_desertification(
        inputs, training=SMALL_SITES, class_fields="class", desert_classes="sand"
    )
    assert result.overall.total.net_km2 > 0.05


def test_changed_training_sites_are_logged(zoned_run):
    _, log = zoned_run
    assert any("training sites changed" in line for line in log)


def test_class_without_stable_sites_is_rejected(tmp_path):
    inputs = write_dated_scenes(tmp_path, [SMALL_SCENE, np.where(SMALL_TRUTH == 2, SAND, SMALL_SCENE)])
    with pytest.raises(TerraSiftError, match=r"every site of .* has changed"):
        monitor_desertification(inputs, training=SMALL_SITES, class_fields="class")


def test_changes_table_is_keyed_by_sorted_dates_and_zone(zoned_result):
    west, _ = zoned_result.changes
    assert (west["from_date"], west["to_date"], west["zone"]) == ("2000", "2010", "west")


def test_zone_net_change_matches_truth(zoned_result):
    growth = (LATER_TRUTH == 3).astype(int) - (TRUTH == 3)
    _, east = zoned_result.changes
    assert east["net_km2"] == pytest.approx(growth[:, 200:].sum() * PIXEL_KM2, rel=0.03)


def test_annual_rate_is_net_change_over_years(zoned_result):
    _, east = zoned_result.changes
    assert east["net_km2_per_year"] == pytest.approx(east["net_km2"] / 10)


def test_zone_changes_sum_to_total(zoned_result):
    west, east = zoned_result.changes
    assert zoned_result.overall.total.net_km2 == pytest.approx(west["net_km2"] + east["net_km2"])


def test_zone_areas_match_class_map(zoned_result):
    key = "2010", "east", "sand"
    counts = [row["pixels"] for row in zoned_result.areas if (row["date"], row["zone"], row["name"]) == key]
    assert counts == [(read_band(zoned_result.class_maps[1])[:, 200:] == 3).sum()]


def test_transitions_table_has_zone_column(zoned_result):
    assert list(zoned_result.transitions.columns)[:3] == ["from_date", "to_date", "zone"]


def test_each_period_has_separate_valid_area(front_result):
    expected = np.array([100, 100, 150, 200]) * ZONE_COLUMN_KM2
    assert front_result.changes.column("valid_km2") == pytest.approx(expected, rel=1e-5)


def test_fitted_rate_matches_linear_regression(front_result):
    line = stats.linregress(FRONT_YEARS, np.array(FRONT_COLUMNS) * ZONE_COLUMN_KM2)
    *_, overall = front_result.changes
    assert overall["fitted_km2_per_year"] == pytest.approx(line.slope, rel=1e-4)
    assert overall["fitted_ci95_km2_per_year"] == pytest.approx(stats.t.ppf(0.975, 2) * line.stderr, rel=1e-3)


def test_fitted_rate_interpolates_intermediate_nodata(tmp_path):
    scenes = [simulate_sand_front(column) for column in (20, 60, 100)]
    scenes[1][:, :100] = np.nan
    result = monitor_desertification(write_dated_scenes(tmp_path, scenes), desert_classes=[4, 5], offset=0)
    rate = result.fitted_rate()
    assert rate.per_year == pytest.approx(8 * 200 * PIXEL_KM2, abs=1e-5)
    assert rate.ci95 == pytest.approx(0, abs=1e-5)


def test_rerun_removes_stale_maps_but_not_user_files(tmp_path):
    inputs, output_directory = write_dated_scenes(tmp_path, [SMALL_SCENE] * 3), tmp_path / "out"
    monitor_desertification(inputs, output_directory)
    shutil.copy(output_directory / "classes_2010.tif", output_directory / "classes_user.tif")
    monitor_desertification(inputs[:2], output_directory)
    expected = {"classes_2000", "classes_2005", "change_2000_2005", "classes_user", "report"}
    assert {path.name.split(".")[0] for path in output_directory.iterdir()} == expected


def test_disjoint_dates_are_rejected(tmp_path):
    transform = Affine(10, 0, LEFT + 50_000, 0, -10, TOP)
    later = write_raster(tmp_path / "2020.tif", SMALL_SCENE, transform=transform, names=ROLES)
    with pytest.raises(TerraSiftError, match="do not overlap"):
        monitor_desertification([*write_dated_scenes(tmp_path, [SMALL_SCENE]), later])


@pytest.mark.parametrize("row_count", [250, 200, 120])
def test_real_clearing_is_measured_despite_changed_forest_sites(data, tmp_path, row_count):
    path = data / "lc-para-landsat5/landsat5_1988.tif"
    sites = Features.from_input(data / "lc-para-landsat5/training.gpkg")
    first_map = terrasift.classify_desertification(path, training=sites, class_field="class").map
    with rasterio.open(path) as dataset:
        values, crs, transform = dataset.read(), dataset.crs, dataset.transform
    cleared_sites = [site["geometry"] for site in sites.items if site["properties"]["class"] == "cleared"]
    is_cleared_site = rasterize(cleared_sites, values.shape[1:], transform=transform) > 0
    is_deforested, rng = first_map.read() == 3, np.random.default_rng(0)
    is_deforested[row_count:] = False
    values[:, is_deforested] = rng.choice(values[:, is_cleared_site], is_deforested.sum(), axis=1)
    values = (values + rng.integers(-1, 2, values.shape)).clip(1).astype(np.uint8)
    later = write_raster(tmp_path / "later.tif", values, crs=crs, transform=transform)
    result = monitor_desertification(
        [path, later], dates=[1988, 1998], training=sites, class_fields="class", desert_classes="cleared"
    )
    assert result.overall.total.net_km2 == pytest.approx(is_deforested.sum() * 9e-4, rel=0.03)


def test_real_dates_in_different_units_give_similar_change_from_either_labelling(data):
    directory = data / "change-costa-rica"
    inputs = [directory / "landsat5_2001.tif", directory / "landsat5_1986.tif"]
    options = {"training": read_ogr_features(directory / "training.gpkg"), "desert_classes": ["NonForest"]}
    labelled_by_date = monitor_desertification(
        inputs, class_fields=["class_2001", "class_1986"], **options
    ).overall
    labelled_once = monitor_desertification(inputs, class_fields=["class_1986"], **options).overall
    assert 0.05 < labelled_by_date.total.changed_km2 / labelled_by_date.total.areas.total_km2 < 0.3
    assert (labelled_by_date.map.read() == labelled_once.map.read()).mean() > 0.85


def test_real_scenes_without_scale_are_rejected(data):
    with pytest.raises(TerraSiftError, match="SCALE"):
        monitor_desertification(sorted((data / "change-walker-lake").glob("*.tif")))


def test_real_scenes_of_two_sensors_and_grids_are_compared(data):
    inputs = [Imagery(path) for path in sorted((data / "change-walker-lake").glob("*.tif"))]
    result = monitor_desertification(inputs, scale=1e-4)
    before, after = map(read_band, result.class_maps)
    assert before.shape == (72, 80)
    assert ((result.overall.map.read() == 255) == ((before == 255) | (after == 255))).all()
    assert 0 < (after == 6).sum() <= (before == 6).sum() + 3
    assert np.isin(after[after != 255], [3, 4, 5]).mean() > 0.8


def test_cloudy_product_is_excluded(products_directory):
    run, log = make_logged_run()
    result = monitor_desertification(products=products_directory, run=run)
    assert [date.label for date in result.dates] == ["1998-03-08", "2021-03-31"]
    assert any("2016-01-21" in line and "left out" in line for line in log)
    [row] = result.changes
    assert row["valid_km2"] == pytest.approx(19_442, rel=0.01)
    assert row["net_km2"] is row["net_km2_per_year"] is None


def test_mixed_processing_levels_are_rejected(products_directory):
    inputs = [terrasift.prepare_scene(product) for product in sorted(products_directory.iterdir())[:2]]
    with pytest.raises(TerraSiftError, match="one level"):
        monitor_desertification(inputs)
