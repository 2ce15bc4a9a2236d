import numpy as np
import pytest
import rasterio
import terrasift
from support.processing import run_algorithm
from support.rasters import PIXEL_KM2, make_box, read_band, write_features, write_raster
from support.series import write_years
from support.unccd import (
    CLASS_NAMES,
    CROP_FACTORS,
    CUSTOM_SIGNS,
    DEGRADED,
    EFFECTS,
    IMPROVED,
    STABLE,
    get_carbon_factors,
)
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.legend import Legend
from terrasift.core.timeseries.inputs import Series

NODATA, NOT_ASSESSED, NOT_ASSESSED_DEGRADED = 255, 4, 5
TREES, GRASS, CROPS, OTHER_LAND, WATER = 1, 2, 3, 6, 7
# A pixel for each of the 49 land-cover transitions, and its status under the default table.
BEFORE, AFTER = np.indices((7, 7), np.uint8) + 1
DEFAULT_STATUSES = np.where(BEFORE == WATER, NODATA, EFFECTS)
FLUCTUATION = 0.002 * np.array([1, -1, -1, 1] * 4)  # 16 years without a trend
STANDARD_CODES = {  # indexed by UNCCD class
    "ESA CCI": np.array([0, 100, 150, 11, 170, 190, 220, 210]),
    "MODIS IGBP": np.array([0, 8, 7, 14, 11, 13, 16, 17]),
    "WorldCover": np.array([0, 10, 20, 40, 95, 50, 60, 80]),
}


def simulate_stable_ndvi(shape):
    return 0.5 + FLUCTUATION[:, None, None] + np.zeros(shape)


def write_inputs(directory, before, after, ndvi=None, years=(2000, 2015)):
    """Write two land-cover maps and an NDVI series that ends with the second, and return them as arguments."""
    before, after = np.atleast_2d(before, after)
    ndvi = simulate_stable_ndvi(before.shape) if ndvi is None else ndvi
    first_year, last_year = years
    return {
        "series": write_years(directory / "ndvi.tif", ndvi, range(last_year - len(ndvi) + 1, last_year + 1)),
        "cover_before": write_raster(directory / f"cover_{first_year}.tif", before.astype(np.uint8)),
        "cover_after": write_raster(directory / f"cover_{last_year}.tif", after.astype(np.uint8)),
    }


def assess(directory, before, after, ndvi=None, years=(2000, 2015), **options):
    return terrasift.land_degradation(
        **write_inputs(directory, before, after, ndvi=ndvi, years=years), **options
    )


def simulate_productivity_classes():
    """Return 16 years of NDVI for seven pixels, whose productivity classes are 1, 1, 2, 3, 4, 5 and 4."""
    years, recent_drop = np.arange(16), np.array([0] * 13 + [-0.012, -0.1, 0.004])
    alternation = 0.004 * (years % 2)
    pixels = [
        0.6 - 0.005 * years + alternation,
        0.2 + recent_drop + alternation,
        0.6 + recent_drop + alternation,
        0.2 + FLUCTUATION + alternation,
        0.6 + FLUCTUATION + alternation,
        0.5 + 0.005 * years + alternation,
        0.6 - 0.0005 * years,  # significant, but under the minimum slope
    ]
    return np.transpose(pixels)[:, None]


@pytest.mark.parametrize("scale", [1, 1e4])
def test_ndvi_series_gives_each_productivity_class(tmp_path, scale):
    cover, path = np.full(7, GRASS), tmp_path / "productivity.tif"
    result = assess(tmp_path, cover, cover, scale * simulate_productivity_classes(), productivity=path)
    assert read_band(path).tolist() == [[1, 1, 2, 3, 4, 5, 4]]
    assert result.map.read().tolist() == [[DEGRADED, DEGRADED, DEGRADED, STABLE, STABLE, IMPROVED, STABLE]]


def test_ndvi_of_unknown_scale_is_rejected(tmp_path):
    cover = np.full(7, GRASS)
    with pytest.raises(TerraSiftError, match="give its SCALE"):
        assess(tmp_path, cover, cover, 200 * simulate_productivity_classes())


@pytest.mark.parametrize("name", ["cover_before", "cover_after"])
def test_omitted_land_cover_is_rejected(tmp_path, name):
    inputs = write_inputs(tmp_path, BEFORE, AFTER)
    del inputs[name]
    with pytest.raises(TerraSiftError, match=f"{name} is missing"):
        terrasift.land_degradation(**inputs)


@pytest.fixture(scope="module")
def all_transitions(tmp_path_factory):
    return assess(tmp_path_factory.mktemp("transitions"), BEFORE, AFTER)


def test_map_follows_default_transition_table(all_transitions):
    assert np.array_equal(all_transitions.map.read(), DEFAULT_STATUSES)


def test_degraded_area_sums_degraded_pixels(all_transitions):
    assert all_transitions.degraded_km2 == pytest.approx((EFFECTS == DEGRADED).sum() * PIXEL_KM2, rel=1e-5)


def test_degraded_percent_excludes_water(all_transitions):
    assert all_transitions.degraded_percent == pytest.approx(100 * (EFFECTS == DEGRADED).sum() / 42, rel=1e-5)


@pytest.mark.parametrize("climate", CROP_FACTORS)
@pytest.mark.parametrize("period_years", [4, 15])
def test_soil_carbon_change_over_10_percent_sets_status(tmp_path, climate, period_years):
    change = ((get_carbon_factors(climate) - 1) * period_years / 2 / 20).round(9)
    is_degraded, is_improved = (change < -0.1) | (EFFECTS == DEGRADED), (change > 0.1) | (EFFECTS == IMPROVED)
    expected = np.select([BEFORE == WATER, is_degraded, is_improved], [NODATA, DEGRADED, IMPROVED], STABLE)
    result = assess(tmp_path, BEFORE, AFTER, years=(2015 - period_years, 2015), climate=climate)
    assert np.array_equal(result.map.read(), expected)


def test_stable_land_retains_baseline_status(tmp_path):
    statuses = np.tile(np.array([DEGRADED, STABLE, IMPROVED, NODATA], np.uint8), (3, 1))
    baseline = write_raster(tmp_path / "baseline.tif", statuses, nodata=NODATA)
    after = np.array([[OTHER_LAND], [GRASS], [TREES]]).repeat(4, axis=1)
    result = assess(tmp_path, np.full((3, 4), GRASS), after, baseline=baseline)
    assert result.map.read().tolist() == [
        [DEGRADED] * 4,
        [DEGRADED, STABLE, IMPROVED, STABLE],
        [IMPROVED] * 4,
    ]


def test_land_cover_map_is_rejected_as_baseline(tmp_path):
    cover = np.array([[OTHER_LAND], [GRASS], [TREES]]).repeat(4, axis=1)
    with pytest.raises(TerraSiftError, match=r'BASELINE="cover_2015\.tif" is not a status map'):
        assess(tmp_path, cover, cover, baseline=tmp_path / "cover_2015.tif")


@pytest.mark.parametrize("legend", STANDARD_CODES)
def test_standard_legend_gives_same_map_as_unccd_codes(tmp_path, legend):
    codes = STANDARD_CODES[legend]
    assert np.array_equal(
        assess(tmp_path, codes[BEFORE], codes[AFTER], legend=legend).map.read(), DEFAULT_STATUSES
    )


@pytest.mark.parametrize(
    ("actual_legend", "legend"),
    [("ESA CCI", "UNCCD"), ("ESA CCI", "WorldCover"), ("WorldCover", "UNCCD"), ("WorldCover", "ESA CCI")],
)
def test_codes_outside_legend_are_rejected(tmp_path, actual_legend, legend):
    codes = STANDARD_CODES[actual_legend]
    with pytest.raises(TerraSiftError, match="choose its LEGEND"):
        assess(tmp_path, codes[BEFORE], codes[AFTER], legend=legend)


def test_worldcover_file_is_rejected_as_esa_cci_despite_common_codes(tmp_path):
    series = write_years(tmp_path / "ndvi.tif", simulate_stable_ndvi((1, 2)))
    cover = write_raster(tmp_path / "ESA_WorldCover_10m_2021_v200.tif", np.array([[10, 40]], np.uint8))
    with pytest.raises(TerraSiftError, match="a map of WorldCover"):
        terrasift.land_degradation(series, cover_before=cover, cover_after=cover, legend="ESA CCI")


def assess_named_maps(directory, after_codes, after_names):
    """Assess the change from a map of sand, grassland and water, which are named in three languages."""

    def write_cover(file_name, codes, names):
        tags = Legend.numbered(names).to_tags()
        return write_raster(directory / file_name, np.array([codes], np.uint8), tags=tags)

    return terrasift.land_degradation(
        write_years(directory / "ndvi.tif", simulate_stable_ndvi((1, 3))),
        cover_before=write_cover("a.tif", [1, 2, 3], ["sand", "pastizal", "水体"]),
        cover_after=write_cover("b.tif", after_codes, after_names),
    )


def test_named_classes_are_matched_by_name_instead_of_code(tmp_path):
    result = assess_named_maps(tmp_path, [2, 1, 3], ["Sand", "grass", "water"])
    assert result.map.read().tolist() == [[IMPROVED, DEGRADED, NODATA]]


def test_unrecognised_class_name_is_rejected(tmp_path):
    with pytest.raises(TerraSiftError, match=r"Cluster 2.*relabel"):
        assess_named_maps(tmp_path, [1, 2, 2], ["sand", "Cluster 2"])


@pytest.mark.parametrize("extension", ["xlsx", "ods"])
def test_transition_table_is_read_from_spreadsheet(tmp_path, extension):
    from osgeo import gdal

    rows = [["from", *CLASS_NAMES], *([name, *row] for name, row in zip(CLASS_NAMES, CUSTOM_SIGNS))]
    csv_path, path = tmp_path / "table.csv", tmp_path / f"table.{extension}"
    csv_path.write_text("\n".join(",".join(row) for row in rows))
    gdal.VectorTranslate(str(path), str(csv_path), format=extension.upper())
    result = assess(tmp_path, [GRASS, GRASS], [CROPS, TREES], transition_table=path)
    assert result.map.read().tolist() == [[DEGRADED, IMPROVED]]


@pytest.fixture(scope="module")
def long_series(tmp_path_factory):
    """The inputs for 24 years, with an NDVI drop after the eighth, and no NDVI in the third pixel."""
    ndvi = np.concatenate([np.full((8, 1, 3), 0.9), simulate_stable_ndvi((1, 3))])
    ndvi[:, 0, 2] = np.nan
    return write_inputs(tmp_path_factory.mktemp("long"), [GRASS] * 3, [GRASS, OTHER_LAND, OTHER_LAND], ndvi)


@pytest.fixture(scope="module")
def long_series_result(long_series):
    return terrasift.land_degradation(**long_series, report=long_series["series"].with_name("report.html"))


def test_productivity_uses_only_last_16_years(long_series_result):
    assert long_series_result.map.read().tolist() == [[STABLE, DEGRADED, NOT_ASSESSED_DEGRADED]]


def test_pixel_without_ndvi_is_not_assessed(long_series_result):
    assert long_series_result.degraded_percent == pytest.approx(100 / 3)
    assert list(long_series_result.indicators)[-1]["no_data_km2"] == pytest.approx(PIXEL_KM2, rel=1e-5)


@pytest.mark.usefixtures("long_series_result")
def test_report_states_that_soil_carbon_was_not_assessed(long_series):
    assert "Soil carbon was not assessed" in long_series["series"].with_name("report.html").read_text()


def test_end_date_sets_productivity_period(long_series):
    result = terrasift.land_degradation(**{**long_series, "series": Series(long_series["series"], end=2007)})
    assert result.map.read()[0, 0] == DEGRADED


@pytest.fixture(scope="module")
def zonal_results(qgis, tmp_path_factory):
    """The results of the QGIS algorithm on all transitions, in two zones."""
    directory = tmp_path_factory.mktemp("algorithm")
    inputs = write_inputs(directory, BEFORE, AFTER)
    zones = [make_box(0, 0, 7, 2, name="North"), make_box(0, 2, 7, 7, name="South")]
    return run_algorithm(
        "landdegradation",
        INPUTS=[inputs["series"]],
        COVER_BEFORE=inputs["cover_before"],
        COVER_AFTER=inputs["cover_after"],
        CLIMATE=3,
        ZONES=write_features(directory / "zones.geojson", zones),
        ZONE_FIELD="name",
        OUTPUT=directory / "status.tif",
        REPORT=directory / "report.html",
        **{name: directory / f"{name}.gpkg" for name in ("AREAS", "INDICATORS", "TRANSITIONS")},
    )


def test_algorithm_tabulates_sub_indicators_by_zone(zonal_results):
    degraded_pixels = {
        row["indicator"]: row["degraded_km2"] / PIXEL_KM2
        for row in zonal_results.read_rows("INDICATORS")
        if row["zone"] == "North"
    }
    expected = {"Productivity": 0, "Land cover": 8, "Soil carbon": 6, "SDG 15.3.1": 9}
    assert degraded_pixels == pytest.approx(expected, rel=1e-5)


def test_algorithm_zonal_areas_sum_to_degraded_area(zonal_results):
    areas = [row["area_km2"] for row in zonal_results.read_rows("AREAS") if row["class"] == DEGRADED]
    assert sum(areas) == pytest.approx(zonal_results["DEGRADED_KM2"])


def test_algorithm_lists_every_transition(zonal_results):
    assert len(zonal_results.read_rows("TRANSITIONS")) == 49


def test_rainfall_removes_sample_drought_from_degraded_area(tmp_path):
    files = terrasift.sample_data(tmp_path)
    covers = {name: files[name] for name in ("cover_before", "cover_after")}
    unadjusted = terrasift.land_degradation(files["ndvi"], **covers)
    adjusted = terrasift.land_degradation(files["ndvi"], **covers, rainfall=files["rainfall"])
    converted_km2 = next(
        row["degraded_km2"] for row in adjusted.indicators if row["indicator"] == "Land cover"
    )
    by_deciles = terrasift.land_degradation(files["ndvi"], **covers, method="Trends.Earth")
    assert by_deciles.degraded_km2 > 2 * converted_km2
    assert unadjusted.degraded_km2 > 1.5 * converted_km2
    assert converted_km2 <= adjusted.degraded_km2 < 1.25 * converted_km2


@pytest.mark.parametrize("noise", [0.01, 0.02, 0.04])
def test_unchanged_land_is_under_4_percent_degraded(tmp_path, noise):
    ndvi, cover = np.random.default_rng(0).normal(0.4, noise, (16, 60, 60)), np.full((60, 60), GRASS)
    assert assess(tmp_path, cover, cover, ndvi).degraded_percent < 4


def test_trends_earth_method_degrades_a_quarter_of_noisy_unchanged_land(tmp_path):
    ndvi, cover = np.random.default_rng(0).normal(0.4, 0.04, (16, 60, 60)), np.full((60, 60), GRASS)
    assert assess(tmp_path, cover, cover, ndvi, method="Trends.Earth").degraded_percent == pytest.approx(
        25, abs=4
    )


def test_water_is_masked_by_initial_cover(tmp_path):
    drying = np.linspace(0.05, 0.5, 16)
    ndvi = np.column_stack([drying, drying[::-1]])[:, None]
    assert assess(tmp_path, [WATER, GRASS], [GRASS, WATER], ndvi).map.read().tolist() == [[NODATA, DEGRADED]]


def test_transition_table_can_count_dried_lake_as_degraded(tmp_path):
    (tmp_path / "table.csv").write_text("water,other land,-")
    result = assess(tmp_path, [WATER, WATER], [OTHER_LAND, WATER], transition_table=tmp_path / "table.csv")
    assert result.map.read().tolist() == [[DEGRADED, NODATA]]


@pytest.fixture(scope="module")
def half_assessed(tmp_path_factory):
    """The result for four pixels, of which the last two have no NDVI, and the second and the last became barren."""
    directory, ndvi = tmp_path_factory.mktemp("half"), simulate_stable_ndvi((1, 4))
    ndvi[:, :, 2:] = np.nan
    return assess(
        directory,
        [GRASS] * 4,
        [GRASS, OTHER_LAND] * 2,
        ndvi,
        output=directory / "status.tif",
        report=directory / "report.html",
    )


def test_indicator_is_over_total_land_area(half_assessed):
    assert half_assessed.degraded_percent == pytest.approx(25)
    assert half_assessed.indicators.column("degraded_percent") == pytest.approx([0, 50, None, 25])


def test_unassessed_land_has_classes_in_map(half_assessed):
    assert half_assessed.map.read().tolist() == [[STABLE, DEGRADED, NOT_ASSESSED, NOT_ASSESSED_DEGRADED]]


def test_report_states_unassessed_land_before_limitations(half_assessed):
    report = half_assessed.map.path.with_name("report.html").read_text(encoding="utf-8")
    limitation_index = report.index("Productivity is based on")
    assert report.index("could not be assessed") < report.index("would be degraded") < limitation_index


def test_earlier_output_is_read_as_baseline(half_assessed, tmp_path):
    result = assess(tmp_path, [GRASS] * 4, [GRASS] * 4, baseline=half_assessed.map.path)
    assert result.map.read().tolist() == [[STABLE, DEGRADED, STABLE, STABLE]]


def read_productivity(directory, cover, mean_ndvi, **options):
    ndvi, path = FLUCTUATION[:, None, None] + np.array([mean_ndvi]), directory / "productivity.tif"
    assess(directory, cover, cover, ndvi, productivity=path, **options)
    return read_band(path)[0].tolist()


def test_performance_is_compared_within_each_class_of_source_legend(tmp_path):
    actual = read_productivity(tmp_path, [150, 150, 120, 120], [0.15, 0.14, 0.5, 0.2], legend="ESA CCI")
    assert actual == [4, 4, 4, 3]


def test_performance_is_compared_within_land_units(tmp_path):
    soils = write_raster(tmp_path / "soils.tif", np.array([[900, 900, 12, 12]], np.int16))
    assert read_productivity(tmp_path, [GRASS] * 4, [0.15, 0.14, 0.5, 0.2], land_units=soils) == [4, 4, 4, 3]


def write_trends_earth_file(path, bands):
    """Write int16 rows as bands that have the keys of `bands` as their descriptions."""
    write_raster(path, np.array([[row] for row in bands.values()], np.int16), nodata=-32768)
    with rasterio.open(path, "r+") as dataset:
        dataset.descriptions = tuple(bands)
    return path


@pytest.mark.parametrize(
    ("codes", "expected"),
    [([-1, 0, 1], [DEGRADED, STABLE, IMPROVED]), ([1, 0, -32767], [IMPROVED, STABLE, STABLE])],
)
def test_trends_earth_baseline_is_read_by_its_codes(tmp_path, codes, expected):
    baseline = write_trends_earth_file(tmp_path / "baseline.tif", {"": codes})
    assert assess(tmp_path, [GRASS] * 3, [GRASS] * 3, baseline=baseline).map.read().tolist() == [expected]


def test_baseline_with_ambiguous_codes_is_rejected(tmp_path):
    baseline = write_raster(tmp_path / "baseline.tif", np.array([[0, 1]], np.int16))
    with pytest.raises(TerraSiftError, match=r"BASELINE.*\(0, 1\) are ambiguous"):
        assess(tmp_path, [GRASS] * 2, [GRASS] * 2, baseline=baseline)


def test_bands_of_trends_earth_file_are_selected_by_description(tmp_path):
    path = write_trends_earth_file(
        tmp_path / "trends_earth.tif",
        {
            "SDG_15_3_1_Indicator_status": [7, 7, 7, 7],
            "SDG_15_3_1_Indicator_2000_2015": [0, 0, -1, 0],
            "Land_Productivity_Dynamics_from_JRC_2008_2023": [2, 4, 4, 5],
            "Land_cover_7_class_2022": [GRASS, OTHER_LAND, GRASS, GRASS],
            "Land_cover_7_class_2015": [GRASS] * 4,
        },
    )
    result = terrasift.land_degradation(
        path, cover_before=path, cover_after=path, baseline=path, method="precomputed"
    )
    assert result.map.read().tolist() == [[DEGRADED, DEGRADED, DEGRADED, IMPROVED]]


def test_algorithm_accepts_precomputed_productivity_map(qgis, tmp_path):
    inputs = write_inputs(tmp_path, [GRASS] * 6, [GRASS] * 6)
    results = run_algorithm(
        "landdegradation",
        INPUTS=[write_raster(tmp_path / "lpd.tif", np.arange(6, dtype=np.uint8)[None])],
        METHOD=2,
        COVER_BEFORE=inputs["cover_before"],
        COVER_AFTER=inputs["cover_after"],
        OUTPUT=tmp_path / "status.tif",
        REPORT=tmp_path / "report.html",
    )
    assert read_band(results["OUTPUT"]).tolist() == [
        [NOT_ASSESSED, DEGRADED, DEGRADED, STABLE, STABLE, IMPROVED]
    ]


def test_precomputed_map_with_other_codes_is_rejected(tmp_path):
    inputs = write_inputs(tmp_path, [GRASS, WATER], [GRASS, WATER])
    with pytest.raises(TerraSiftError, match="contains the code 7; expected productivity classes"):
        terrasift.land_degradation(**{**inputs, "series": inputs["cover_before"]}, method="precomputed")


@pytest.mark.parametrize(("quantity", "scale"), [("GPP", 30_000), ("NPP", 0.01), ("NPP", 400)])
def test_primary_productivity_is_accepted_in_any_unit_and_named(tmp_path, quantity, scale):
    inputs, path = write_inputs(tmp_path, [GRASS] * 6, [GRASS] * 6), tmp_path / "productivity.tif"
    values = scale * simulate_productivity_classes()[..., :6]
    inputs["series"] = write_years(tmp_path / f"{quantity}.tif", values, range(2000, 2016))
    terrasift.land_degradation(**inputs, productivity=path, report=tmp_path / "report.html")
    assert read_band(path).tolist() == [[1, 1, 2, 3, 4, 5]]
    assert f"16 years of {quantity}" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_assaba_is_assessed_by_district_from_its_files_alone(data, tmp_path):
    """MODIS has no GPP on barren land, which includes 842 km² of the 1,016 km² that became barren."""
    directory = data / "productivity-assaba"
    result = terrasift.land_degradation(
        sorted(directory.glob("*_GP.tif")),
        tmp_path / "status.tif",
        cover_before=directory / "2010LCT.tif",
        cover_after=directory / "2023LCT.tif",
        zones=directory / "Assaba_Districts_layer.shp",
        zone_field="ADM3_EN",
    )
    gpp = np.array([read_band(path) for path in directory.glob("*_GP.tif")])
    has_productivity = (gpp < 65529).sum(axis=0) >= 8
    assert np.array_equal(result.map.read() <= IMPROVED, has_productivity)
    assert result.map.areas.sum_km2([NOT_ASSESSED_DEGRADED]) == pytest.approx(842, rel=0.02)
    assert sum(result.areas.column("area_km2")) == pytest.approx(result.map.areas.total_km2, rel=0.005)
