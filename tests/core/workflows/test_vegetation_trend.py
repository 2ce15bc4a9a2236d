import csv
import datetime
from types import SimpleNamespace

import numpy as np
import pytest
import rasterio
import terrasift
from rasterio.transform import from_origin
from scipy import stats
from support.processing import run_algorithm
from support.rasters import LEFT, PIXEL_KM2, TOP, make_box, write_features, write_raster
from support.scenes import make_logged_run
from support.series import YEARS, make_area, read_all_bands, write_months, write_observation, write_years
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.pipeline.run import Run
from terrasift.core.timeseries import dated_bands
from terrasift.core.timeseries.inputs import Series

DECLINING, NO_TREND, IMPROVING = 1, 3, 5
SLOPE, P_VALUE, YEAR_COUNT = range(3)  # the bands of the statistics
ELAPSED_YEARS = np.arange(20.0)[:, None, None]
MONTHLY_NDVI = 0.3 + 0.2 * np.sin(np.arange(12) * np.pi / 6)


def simulate_noise(shape, seed=0, correlation=0.0):
    """Return an AR(1) process along the first axis, after a burn-in of nine steps."""
    noise = np.random.default_rng(seed).standard_normal((shape[0] + 9, *shape[1:]))
    for index in range(1, len(noise)):
        noise[index] += correlation * noise[index - 1]
    return noise[9:]


# NDVI × 10,000 for 20 years of 12 × 16 pixels, and a mask of the western half in its last five years.
DECLINING_NDVI = np.rint(4000 - 30 * ELAPSED_YEARS + 200 * simulate_noise((20, 12, 16))).astype(np.int16)
LATE_WEST = (ELAPSED_YEARS > 14) & (np.arange(16) < 8) & np.ones((12, 1), bool)


def compute_statistics(series, directory, **options):
    terrasift.vegetation_trend(series, statistics=directory / "statistics.tif", **options)
    return read_all_bands(directory / "statistics.tif")


def get_class_percent(result, code):
    return result.map.areas.table.column("percent")[code - 1]


def simulate_reflectance(ndvi):
    reflectance = np.array([0.04, 0.07, 0.1, 0, 0.2, 0.1])[:, None, None] + np.zeros_like(ndvi)
    reflectance[3] = 0.1 * (1 + ndvi) / (1 - ndvi)
    return reflectance


@pytest.fixture(scope="module")
def stack_statistics(tmp_path_factory):
    """The statistics of `DECLINING_NDVI` as one file with a band for each year."""
    directory = tmp_path_factory.mktemp("stack")
    return compute_statistics(write_years(directory / "stack.tif", DECLINING_NDVI), directory)


@pytest.fixture(scope="module")
def masked_statistics(tmp_path_factory):
    """The same, with NaN in `LATE_WEST`."""
    directory, values = tmp_path_factory.mktemp("masked"), np.where(LATE_WEST, np.nan, DECLINING_NDVI)
    return compute_statistics(write_years(directory / "stack.tif", values), directory)


@pytest.fixture(scope="module")
def chile(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("chile") / "statistics.tif"
    result = terrasift.vegetation_trend(data / "ndvi-series/chile_modis_ndvi.tif", statistics=path)
    slopes, p_values, _ = read_all_bands(path)
    return SimpleNamespace(result=result, slopes=slopes, p_values=p_values)


def test_chile_series_uses_complete_years(chile):
    assert chile.result.years == tuple(range(2001, 2021))


def test_chile_statistics_match_reference_values(chile):
    significant_slopes = chile.slopes[chile.p_values <= 0.05]
    assert np.median(chile.slopes) == pytest.approx(-30.3, abs=0.05)
    assert (significant_slopes < 0).sum() == 41
    assert (significant_slopes > 0).sum() == 3


def test_chile_map_has_significant_pixels_in_trend_classes(chile):
    classes = chile.result.map.read()
    assert (classes < NO_TREND).sum() == 41
    assert (classes > NO_TREND).sum() == 3


def test_somalia_peak_slopes_equal_scipy(data, tmp_path):
    path = data / "ndvi-series/somalia_modis_ndvi.tif"  # with band names as R writes them: X2000.02.18
    with rasterio.open(path) as dataset:
        values, years = dataset.read(), np.array([int(name[1:5]) for name in dataset.descriptions])
    peaks = [np.nanmax(values[years == year], axis=0) for year in range(2001, 2012)]
    expected = np.apply_along_axis(lambda column: stats.theilslopes(column)[0], 0, peaks)
    assert np.allclose(compute_statistics(path, tmp_path, yearly="peak")[SLOPE], expected, atol=1e-3)


def test_australia_residual_trend_equals_scipy(data, tmp_path):
    with (data / "ndvi-series/australia_ndvi_rainfall.csv").open() as file:
        rows = [[row["ndvi"] or "nan", row["rainfall_mm"] or "nan"] for row in csv.DictReader(file)]
    ndvi, rainfall = np.array(rows, float).T
    ndvi_path = write_months(tmp_path / "ndvi.tif", ndvi[24:, None, None], 1982)
    rainfall_path = write_months(tmp_path / "rain.tif", rainfall[:, None, None], 1980)
    annual_ndvi = ndvi[24:].reshape(-1, 12).mean(axis=1)
    annual_rainfall = rainfall[24:].reshape(-1, 12).sum(axis=1)
    residuals = annual_ndvi - stats.linregress(annual_rainfall, annual_ndvi).slope * annual_rainfall
    actual = compute_statistics(ndvi_path, tmp_path, rainfall=rainfall_path)[SLOPE, 0, 0]
    assert actual == pytest.approx(stats.theilslopes(residuals)[0], rel=1e-3)


@pytest.mark.parametrize(("year_count", "correlation"), [(20, 0), (20, 0.3), (40, 0.3)])
def test_noise_is_not_classified_as_declining(tmp_path, year_count, correlation):
    values = 0.4 + 0.03 * simulate_noise((year_count, 150, 150), correlation=correlation)
    result = terrasift.vegetation_trend(write_years(tmp_path / "a.tif", values, range(1981, 2021)))
    assert get_class_percent(result, DECLINING) < 0.5


@pytest.mark.parametrize("correlation", [0, 0.3])
def test_declining_area_matches_simulated_decline(tmp_path, correlation):
    values = 0.4 + 0.02 * simulate_noise((20, 150, 150), correlation=correlation)
    values[:, :30] -= 0.006 * ELAPSED_YEARS
    result = terrasift.vegetation_trend(write_years(tmp_path / "a.tif", values))
    assert result.declining_km2 == pytest.approx(30 * 150 * PIXEL_KM2, rel=0.1)


def test_significant_classes_follow_benjamini_hochberg(tmp_path):
    values = 0.4 + 0.02 * simulate_noise((20, 60, 60)) - np.linspace(-0.001, 0.003, 60) * ELAPSED_YEARS
    path = tmp_path / "statistics.tif"
    result = terrasift.vegetation_trend(write_years(tmp_path / "a.tif", values), statistics=path)
    p_values = read_all_bands(path)[P_VALUE].ravel()
    ordered = np.sort(p_values)
    threshold = ordered[ordered <= 0.1 * np.arange(1, 3601) / 3600].max()
    is_significant = np.isin(result.map.read().ravel(), (DECLINING, IMPROVING))
    assert np.array_equal(is_significant, p_values <= min(threshold, 0.05))


DROUGHT_RAINFALL = 400 - 9 * ELAPSED_YEARS + 25 * simulate_noise((20, 1, 1), 3) + np.zeros((3, 3))


@pytest.fixture(scope="module")
def drought_ndvi_path(tmp_path_factory):
    values = 0.001 * DROUGHT_RAINFALL[:, :1, :1] + 0.01 * simulate_noise((20, 60, 60))
    return write_years(tmp_path_factory.mktemp("drought") / "ndvi.tif", values)


@pytest.fixture(scope="module", params=["annual", "monthly"])
def adjusted_drought(request, drought_ndvi_path):
    """The trend of the drought, given its rainfall on a coarse geographic grid."""
    path = drought_ndvi_path.with_name(f"{request.param}.tif")
    profile = {"crs": "EPSG:4326", "transform": from_origin(122.3, 44, 0.5, 0.5)}
    if request.param == "annual":
        write_years(path, DROUGHT_RAINFALL, **profile)
    else:
        write_months(path, DROUGHT_RAINFALL.repeat(12, axis=0) / 12, **profile)
    return terrasift.vegetation_trend(drought_ndvi_path, rainfall=path)


def test_drought_is_declining_without_rainfall(drought_ndvi_path):
    assert get_class_percent(terrasift.vegetation_trend(drought_ndvi_path), DECLINING) > 95


def test_drought_is_not_declining_with_rainfall(adjusted_drought):
    assert get_class_percent(adjusted_drought, DECLINING) < 0.5


def test_curves_contain_annual_rainfall_totals(adjusted_drought):
    assert np.allclose(adjusted_drought.curves.column("rainfall"), DROUGHT_RAINFALL[:, 0, 0], rtol=1e-4)


def test_spring_season_is_adjusted_by_previous_autumn_rainfall(tmp_path):
    rainfall = np.full((21, 12, 1, 1), 5.0)
    rainfall[:, 10] = 200 - 6 * np.arange(21)[:, None, None] + 30 * simulate_noise((21, 1, 1))
    response = np.broadcast_to(0.002 * rainfall[:-1, 10, None], (20, 12, 1, 1)).reshape(-1, 1, 1)
    ndvi_path = write_months(tmp_path / "ndvi.tif", response + 0.01 * simulate_noise((240, 20, 20), 1))
    rainfall_path = write_months(
        tmp_path / "rain.tif", rainfall.reshape(-1, 1, 1), 2000, transform=from_origin(LEFT, TOP, 200, 200)
    )
    result = terrasift.vegetation_trend(Series(ndvi_path, months="3-5"), rainfall=rainfall_path)
    assert get_class_percent(result, DECLINING) < 1


def test_incomplete_first_and_last_years_cause_no_trend(tmp_path):
    values = np.tile(MONTHLY_NDVI, 11)[6:-6, None, None] + 0.01 * simulate_noise((120, 30, 30))
    names = [f"X{2001 + index // 12}.{index % 12 + 1:02}.01" for index in range(6, 126)]
    result = terrasift.vegetation_trend(
        write_raster(tmp_path / "a.tif", values.astype(np.float32), names=names)
    )
    assert result.years == tuple(range(2002, 2011))
    assert get_class_percent(result, NO_TREND) > 90


@pytest.mark.parametrize("statistic", ["mean", "peak"])
def test_cloud_in_growing_season_of_later_years_causes_no_decline(tmp_path, statistic):
    values = MONTHLY_NDVI[:, None, None] + 0.01 * simulate_noise((20, 12, 30, 30))
    values[10:, 2:5, :, :15] = np.nan
    path = write_months(tmp_path / "a.tif", values.reshape(240, 30, 30))
    assert get_class_percent(terrasift.vegetation_trend(path, yearly=statistic), DECLINING) < 0.5


def test_season_across_new_year_belongs_to_its_first_year(tmp_path):
    values = np.arange(144.0)[:, None, None] * np.ones((2, 2)) + 1
    result = terrasift.vegetation_trend(Series(write_months(tmp_path / "a.tif", values), months="11-2"))
    assert result.years == tuple(range(2001, 2012))
    assert result.curves.column("vegetation")[0] == pytest.approx(12.5)


def test_modis_files_in_any_order_match_band_stack(tmp_path, stack_statistics):
    paths = [
        write_raster(tmp_path / f"MOD13Q1.A{year}193.h26v04.061.2021010203040.tif", band)
        for year, band in zip(YEARS, DECLINING_NDVI)
    ]
    assert np.allclose(compute_statistics(paths[::-1], tmp_path), stack_statistics)


def test_adjacent_tiles_match_band_stack(tmp_path, stack_statistics):
    paths = [
        write_years(tmp_path / "west.tif", DECLINING_NDVI[..., :8]),
        write_years(
            tmp_path / "east.tif", DECLINING_NDVI[..., 8:], transform=from_origin(LEFT + 80, TOP, 10, 10)
        ),
    ]
    assert np.allclose(compute_statistics(paths, tmp_path), stack_statistics)


def test_earth_engine_export_with_evi_matches_band_stack(tmp_path, stack_statistics):
    values = np.stack([DECLINING_NDVI, DECLINING_NDVI // 2], axis=1).reshape(40, 12, 16)
    names = [f"{year}_07_12_{name}" for year in YEARS for name in ("NDVI", "EVI")]
    path = write_raster(tmp_path / "export.tif", values, names=names)
    assert np.allclose(compute_statistics(path, tmp_path), stack_statistics)


@pytest.mark.parametrize("dates", ["2001-2020", YEARS], ids=["range", "array"])
def test_unnamed_bands_with_dates_match_band_stack(tmp_path, stack_statistics, dates):
    series = Series(write_raster(tmp_path / "unnamed.tif", DECLINING_NDVI), dates=dates)
    assert np.allclose(compute_statistics(series, tmp_path), stack_statistics)


def test_unnamed_bands_without_dates_are_rejected(tmp_path):
    with pytest.raises(TerraSiftError, match="give DATES"):
        terrasift.vegetation_trend(write_raster(tmp_path / "unnamed.tif", DECLINING_NDVI))


def test_reflectance_gives_slopes_of_its_ndvi(tmp_path, stack_statistics):
    paths = [
        write_observation(tmp_path / f"{year}-07-12.tif", simulate_reflectance(ndvi))
        for year, ndvi in zip(YEARS, DECLINING_NDVI / 1e4)
    ]
    assert np.allclose(compute_statistics(paths, tmp_path)[SLOPE], stack_statistics[SLOPE] / 1e4, atol=1e-6)


def test_xarray_with_time_axis_matches_band_stack(tmp_path, stack_statistics):
    xarray = pytest.importorskip("xarray")
    coordinates = {
        "time": np.array([f"{year}-07-01" for year in YEARS], "datetime64[ns]"),
        "lat": -np.arange(12.0),
        "lon": np.arange(16.0),
    }
    actual = compute_statistics(xarray.DataArray(DECLINING_NDVI, coordinates), tmp_path)
    assert np.array_equal(actual, stack_statistics)


@pytest.fixture(
    params=[
        ("days since 2001-07-01", 365),
        ("hours since 2001-07-01 00:00:00", 8766),
        ("months since 2001-07-01", 12),
        ("milliseconds since 2001-07-01", 8766 * 3.6e6),
    ],
    ids=lambda parameter: parameter[0].split()[0],
)
def netcdf_path(request, tmp_path):
    """A netCDF file with `DECLINING_NDVI` as the variable `ndvi`, and a constant variable `quality`."""
    from scipy.io import netcdf_file

    time_units, units_per_year = request.param
    axes = {
        "time": (time_units, units_per_year * np.arange(20)),
        "lat": ("degrees_north", 40 - np.arange(12) / 20),
        "lon": ("degrees_east", 100 + np.arange(16) / 20),
    }
    with netcdf_file(tmp_path / "series.nc", "w") as file:
        for name, (units, coordinates) in axes.items():
            file.createDimension(name, len(coordinates))
            axis = file.createVariable(name, "d", (name,))
            axis[:], axis.units = coordinates, units
        for name, values in (("ndvi", DECLINING_NDVI), ("quality", 1)):
            variable = file.createVariable(name, "h", tuple(axes))
            variable[:], variable.scale_factor = values, 1e-4
    return tmp_path / "series.nc"


def test_netcdf_ndvi_variable_is_dated_and_scaled(tmp_path, netcdf_path, stack_statistics):
    path = tmp_path / "statistics.tif"
    result = terrasift.vegetation_trend(netcdf_path, statistics=path)
    assert result.years == tuple(YEARS)
    assert result.declining_km2 > 1000
    assert np.allclose(read_all_bands(path)[SLOPE], stack_statistics[SLOPE] / 1e4, atol=1e-6)


def test_bands_select_netcdf_variable(tmp_path, netcdf_path):
    assert not compute_statistics(terrasift.Imagery(netcdf_path, ["quality"]), tmp_path)[SLOPE].any()


@pytest.mark.parametrize("is_reflectance", [False, True])
def test_area_and_exclude_of_one_input_mask_only_its_date(tmp_path, is_reflectance):
    inputs = []
    for year, ndvi in zip(YEARS, DECLINING_NDVI / 1e4):
        path = tmp_path / f"{year}-07-12.tif"
        inputs.append(
            write_observation(path, simulate_reflectance(ndvi))
            if is_reflectance
            else write_raster(path, ndvi)
        )
    inputs[0] = terrasift.Imagery(inputs[0], exclude=make_area(0, 0, 4, 12))
    inputs[1] = terrasift.Imagery(inputs[1], area=make_area(2, 0, 16, 12))
    assert (compute_statistics(inputs, tmp_path)[YEAR_COUNT] == [18] * 2 + [19] * 2 + [20] * 12).all()


def test_bands_select_index(tmp_path, stack_statistics):
    inputs = [
        terrasift.Imagery(
            write_raster(tmp_path / f"{year}.tif", [ndvi, -ndvi], names=["NDVI", "EVI"]), ["EVI"]
        )
        for year, ndvi in zip(YEARS, DECLINING_NDVI)
    ]
    assert np.allclose(compute_statistics(inputs, tmp_path)[SLOPE], -stack_statistics[SLOPE])


@pytest.mark.parametrize("resolution", [None, 40])
def test_format_that_only_gdal_bindings_read_matches_geotiff(tmp_path, monkeypatch, resolution):
    """rasterio uses QGIS's GDAL here, so its HFA driver is disabled, as HDF4 is in rasterio's wheels."""
    values = (4000 + 200 * simulate_noise((40, 12, 16))).astype(np.int16)
    paths = write_raster(tmp_path / "a.tif", values), write_raster(tmp_path / "a.img", values, driver="HFA")
    open_dataset, list_drivers = rasterio.open, rasterio.Env.drivers

    def open_without_hfa(path, *arguments, **options):
        if str(path).endswith(".img"):
            raise rasterio.RasterioIOError("not a supported file format")
        return open_dataset(path, *arguments, **options)

    monkeypatch.setattr(rasterio, "open", open_without_hfa)
    monkeypatch.setattr(rasterio.Env, "drivers", lambda self: set(list_drivers(self)) - {"HFA"})
    expected, actual = (
        compute_statistics(Series(path, dates=range(1981, 2021), resolution=resolution), tmp_path)
        for path in paths
    )
    assert np.array_equal(actual, expected)


def test_missing_values_reduce_year_count(masked_statistics):
    assert set(masked_statistics[YEAR_COUNT].ravel()) == {15, 20}


@pytest.mark.parametrize("fill_value", [0, -3000, -9999])
def test_undeclared_fill_masks_only_its_date(tmp_path, masked_statistics, fill_value):
    values = np.where(LATE_WEST, fill_value, DECLINING_NDVI).astype(np.int16)
    path = write_raster(tmp_path / "a.tif", values, names=list(map(str, YEARS)))
    assert np.array_equal(compute_statistics(path, tmp_path), masked_statistics)


@pytest.mark.parametrize(("name", "clear_flag", "cloud_flag"), [("SummaryQA", 1, 3), ("SCL", 4, 9)])
def test_quality_band_masks_index(tmp_path, masked_statistics, name, clear_flag, cloud_flag):
    ndvi, flags = np.where(LATE_WEST, 300, DECLINING_NDVI), np.where(LATE_WEST, cloud_flag, clear_flag)
    paths = [
        write_raster(tmp_path / f"{year}.tif", bands, names=["NDVI", name])
        for year, bands in zip(YEARS, np.stack([ndvi, flags], axis=1).astype(np.int16))
    ]
    assert np.array_equal(compute_statistics(paths, tmp_path), masked_statistics)


def test_years_on_different_scales_are_rejected(tmp_path):
    path = write_years(tmp_path / "a.tif", DECLINING_NDVI / np.where(ELAPSED_YEARS < 9, 1, 1e4))
    with pytest.raises(TerraSiftError, match="expected the same scale"):
        terrasift.vegetation_trend(path)


def test_series_of_seven_years_is_rejected(tmp_path):
    with pytest.raises(TerraSiftError, match="needs at least 8 complete years"):
        terrasift.vegetation_trend(Series(write_years(tmp_path / "a.tif", DECLINING_NDVI), start=2014))


@pytest.fixture(scope="module", params=["band", "pixel"])
def dense_series(request, tmp_path_factory):
    """The statistics of 1,217 dates: for a window in small tiles, and for the full extent on one thread."""
    directory = tmp_path_factory.mktemp("dense")
    days = [datetime.date(2001, 1, 1) + datetime.timedelta(3 * index) for index in range(1217)]
    values = (3000 + 300 * simulate_noise((1217, 40, 40))).astype(np.int16)
    profile = {"interleave": request.param, "tiled": True, "blockxsize": 32, "blockysize": 32}
    path = write_raster(directory / "a.tif", values, names=[day.isoformat() for day in days], **profile)
    months = np.array([12 * (day.year - 2001) + day.month - 1 for day in days])
    monthly_means = np.array([values[months == month].mean(axis=0) for month in range(120)])
    run, log = make_logged_run(tile_size=16)
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(dated_bands, "LARGE_BLOCK_BYTES", 0)
        return SimpleNamespace(
            window=compute_statistics(Series(path, area=make_area(5, 10, 35, 30)), directory, run=run),
            full_extent=compute_statistics(path, directory, run=Run(threads=1)),
            annual_means=monthly_means.reshape(10, 12, 40, 40).mean(axis=1),
            log=log,
        )


def test_dense_series_slope_is_that_of_mean_of_monthly_means(dense_series):
    expected = stats.theilslopes(dense_series.annual_means[:, 10, 5])[0]
    assert dense_series.window[SLOPE, 0, 0] == pytest.approx(expected, abs=1e-3)


def test_dense_series_statistics_are_independent_of_tiles_and_area(dense_series):
    assert np.array_equal(dense_series.window, dense_series.full_extent[:, 10:30, 5:35])


def test_dense_series_logs_date_count(dense_series):
    assert any("1,217 dates in 10 years" in line for line in dense_series.log)


def test_zone_curve_is_mean_of_its_pixels(tmp_path):
    features = [make_box(0, 0, 4, 12, name="a"), make_box(2, 3, 16, 9, name="b")]
    zones = write_features(tmp_path / "zones.geojson", features)
    path = write_years(tmp_path / "a.tif", DECLINING_NDVI)
    curves = terrasift.vegetation_trend(path, zones=zones, zone_field="name").curves
    actual = [row["vegetation"] for row in curves if row["zone"] == "b"]
    assert np.allclose(actual, DECLINING_NDVI[:, 3:9, 2:].mean(axis=(1, 2)))


@pytest.fixture(scope="module")
def sample_run(qgis, tmp_path_factory):
    """The results of the QGIS algorithm on the sample series, with rainfall and zones."""
    directory = tmp_path_factory.mktemp("algorithm")
    files = terrasift.sample_data(directory)
    results = run_algorithm(
        "vegetationtrend",
        INPUTS=[files["ndvi"]],
        RAINFALL=[files["rainfall"]],
        ZONES=files["zones"],
        ZONE_FIELD="zone",
        OUTPUT=directory / "trend.tif",
        CURVES=directory / "curves.csv",
        AREAS=directory / "areas.gpkg",
        REPORT=directory / "trend.html",
    )
    before, after = (read_all_bands(files[name])[0, 2::5, 2::5] for name in ("cover_before", "cover_after"))
    return SimpleNamespace(
        files=files,
        results=results,
        report=(directory / "trend.html").read_text(),
        new_sand_km2=((before != 6) & (after == 6)).sum() * 0.15**2,
    )


def test_algorithm_with_rainfall_finds_area_of_new_sand(sample_run):
    assert sample_run.results["DECLINING_KM2"] == pytest.approx(sample_run.new_sand_km2, rel=0.15)


def test_algorithm_without_rainfall_includes_drought(sample_run, tmp_path):
    results = run_algorithm(
        "vegetationtrend", INPUTS=[sample_run.files["ndvi"]], OUTPUT=tmp_path / "trend.tif"
    )
    assert results["DECLINING_KM2"] > 2 * sample_run.new_sand_km2


def test_algorithm_splits_declining_area_by_zone(sample_run):
    rows = sample_run.results.read_rows("AREAS")
    declining_km2 = {row["zone"]: row["area_km2"] for row in rows if row["class"] == DECLINING}
    assert declining_km2["East"] > 5 * declining_km2["West"]
    assert sum(declining_km2.values()) == pytest.approx(sample_run.results["DECLINING_KM2"])


def test_algorithm_writes_curves_for_region_and_each_zone(sample_run):
    assert len(sample_run.results.read_rows("CURVES")) == 3 * 20


def test_algorithm_report_states_limitation_of_rainfall_adjustment(sample_run):
    assert "hides some true decline" in sample_run.report
