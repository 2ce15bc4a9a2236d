"""A series gives the same trend in every form in which its product is distributed."""

import datetime
import itertools

import numpy as np
import pytest
import rasterio
import terrasift
from rasterio.transform import from_origin
from support.rasters import LEFT, TOP, write_raster
from support.series import YEARS, read_all_bands, write_netcdf, write_years
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.imagery.dates import SceneDate
from terrasift.core.pipeline.run import Run
from terrasift.core.timeseries.index_series import open_index_series
from terrasift.core.timeseries.inputs import Series

DECLINING, NO_TREND, IMPROVING = 1, 3, 5
DAYS = [datetime.date(year, 7, 12) for year in YEARS]
GEOGRAPHIC = {"crs": "EPSG:4326", "transform": from_origin(10, 15, 0.1, 0.1)}
SENTINEL_2_BANDS = ["B02", "B03", "B04", "B08", "B11", "B12"]
SAND = np.array([1600, 2200, 2800, 3400, 4200, 3800])[:, None, None]


@pytest.fixture(scope="module")
def cases(data):
    return data / "cases/series"


def list_files(directory, pattern="*"):
    return sorted(directory.glob(pattern))


def map_trend(series, **options):
    return terrasift.vegetation_trend(series, **options).map.read()


def assert_only_west_declines(classes):
    assert (classes[:, :3] == DECLINING).all()
    assert (classes[:, 3:] == DECLINING).sum() <= 1
    assert not (classes == IMPROVING).any()


def simulate_modis(seed):
    """Return NDVI × 10,000 with a decline, fill and more cloud in later years, and its pixel reliability."""
    rng = np.random.default_rng(seed)
    ndvi = rng.normal(5000, 100, (20, 5, 7))
    ndvi[:, :2, :3] -= 60 * np.arange(20)[:, None, None]
    is_cloud = rng.random(ndvi.shape) < np.linspace(0, 0.5, 20)[:, None, None]
    ndvi = np.where(rng.random(ndvi.shape) < 0.03, -3000, np.where(is_cloud, ndvi - 3000, ndvi))
    return ndvi.astype(np.int16), np.where(is_cloud, 3, 0).astype(np.int16)


def compute_statistics(series, directory):
    terrasift.vegetation_trend(series, statistics=directory / "statistics.tif")
    with rasterio.open(directory / "statistics.tif") as dataset:
        return np.concatenate([dataset.read().ravel(), np.round(dataset.transform[:6], 4)])


def write_product(file_format, ndvi, reliability, directory):
    """Write the series in one of its forms, and return the paths."""
    if isinstance(file_format, tuple):
        order, latitude_step = file_format
        coordinates = {
            "time": [(day - datetime.date(2000, 1, 1)).days for day in DAYS],
            "lat": (14.95 - 0.1 * np.arange(5))[::latitude_step],
            "lon": 10.05 + 0.1 * np.arange(7),
        }
        variables = {"_250m_16_days_NDVI": ndvi, "_250m_16_days_pixel_reliability": reliability}
        variables = {name: values[:, ::latitude_step] for name, values in variables.items()}
        return [write_netcdf(directory / "MOD13Q1.061_250m_aid0001.nc", variables, coordinates, order)]
    layers = {"NDVI": ndvi, "EVI": ndvi // 2, "pixel_reliability": reliability}
    if file_format == "one stack":
        names = [f"{day:%Y_%m_%d}_{name}" for name in layers for day in DAYS]
        return [
            write_raster(directory / "a.tif", np.vstack(list(layers.values())), names=names, **GEOGRAPHIC)
        ]
    if file_format == "a stack for each layer":
        return [
            write_raster(directory / f"{name}.tif", values, names=list(map(str, DAYS)), **GEOGRAPHIC)
            for name, values in layers.items()
        ]
    layers["composite_day_of_the_year"] = np.full_like(ndvi, 200)
    return [
        write_raster(
            directory / f"MOD13Q1.061__250m_16_days_{name}_doy{day:%Y%j}000000_aid0001.tif",
            band,
            **GEOGRAPHIC,
        )
        for name, values in layers.items()
        for day, band in zip(DAYS, values)
    ][::-1]


@pytest.mark.parametrize(
    ("seed", "file_format"),
    list(
        enumerate(
            [
                "one stack",
                "a stack for each layer",
                "a file for each layer and date",
                *itertools.product(itertools.permutations(["time", "lat", "lon"]), [1, -1]),
            ]
        )
    ),
    ids=str,
)
def test_every_format_gives_statistics_of_masked_stack(tmp_path, seed, file_format):
    ndvi, reliability = simulate_modis(seed)
    masked = np.where((reliability == 3) | (ndvi == -3000), np.nan, ndvi)
    expected = compute_statistics(write_years(tmp_path / "masked.tif", masked, **GEOGRAPHIC), tmp_path)
    actual = compute_statistics(write_product(file_format, ndvi, reliability, tmp_path), tmp_path)
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("latitude_step", [1, -1])
@pytest.mark.parametrize("order", [("time", "lat", "lon"), ("time", "lon", "lat")])
def test_square_netcdf_keeps_its_orientation(tmp_path, order, latitude_step):
    ndvi = simulate_modis(0)[0][..., :5]
    coordinates = {
        "time": 365.25 * np.arange(1.5, 21),
        "lat": (14.95 - 0.1 * np.arange(5))[::latitude_step],
        "lon": 10.05 + 0.1 * np.arange(5),
    }
    path = write_netcdf(tmp_path / "a.nc", {"ndvi": ndvi[:, ::latitude_step]}, coordinates, order)
    expected = compute_statistics(write_years(tmp_path / "a.tif", ndvi, **GEOGRAPHIC), tmp_path)
    np.testing.assert_array_equal(compute_statistics(path, tmp_path), expected)


@pytest.mark.parametrize("latitude_step", [1, -1])
def test_float32_axes_keep_north_up(tmp_path, latitude_step):
    ndvi = simulate_modis(0)[0]
    coordinates = {
        "time": 365.25 * np.arange(1.5, 21),
        "lat": (43.1 - 0.00025 * np.arange(0.5, 5))[::latitude_step],
        "lon": 121.3 + 0.00025 * np.arange(0.5, 7),
    }
    path = write_netcdf(
        tmp_path / "a.nc", {"ndvi": ndvi[:, ::latitude_step]}, coordinates, coordinate_type="f"
    )
    assert np.array_equal(map_trend(path), map_trend(write_years(tmp_path / "a.tif", ndvi)))


def test_float32_axes_are_georeferenced(cases):
    result = terrasift.vegetation_trend(cases / "float32_axes/ndvi.nc")
    with rasterio.open(result.map.path) as dataset:
        assert (dataset.bounds.left, dataset.bounds.top) == pytest.approx((121.3, 43.1), abs=2e-5)
    assert result.declining_km2 == pytest.approx(36 * 0.0278 * 0.0203, rel=0.05)


@pytest.mark.parametrize("directory", ["summary", "apart", "detailed"])
def test_modis_quality_masks_index(cases, directory):
    assert_only_west_declines(map_trend(list_files(cases / "modis_quality_files" / directory)))


def test_rainfall_from_0_to_360_degrees_matches_rainfall_from_minus_180(cases):
    directory = cases / "rain_across_greenwich"
    actual, expected = (
        map_trend(directory / "veg.tif", rainfall=directory / name)
        for name in ("rain_0_360.nc", "rain_180.nc")
    )
    assert (actual == DECLINING).sum() == (expected == DECLINING).sum() == 36


def test_gimms_has_two_dates_a_month(cases):
    paths = list_files(cases / "gimms_half_years")
    with Run().started() as run:
        batches = open_index_series(Series(paths), run).batches
    assert len({date for batch in batches for date in batch.dates}) == 384
    curves = terrasift.vegetation_trend(Series(paths, months="7")).curves
    assert curves.column("vegetation")[0] == pytest.approx(5039, abs=2)


def test_cube_with_variable_for_each_band_gives_trend(cases):
    assert_only_west_declines(map_trend(cases / "band_cube/cube.nc"))


@pytest.mark.optional
@pytest.mark.parametrize("is_reflectance", [False, True])
def test_xarray_dataset_gives_trend_of_its_ndvi(tmp_path, is_reflectance):
    xarray = pytest.importorskip("xarray")
    ndvi, reliability = simulate_modis(0)
    masked = np.where((reliability == 3) | (ndvi == -3000), np.nan, ndvi / 1e4)
    variables = {"ndvi": ndvi, "pixel_reliability": reliability}
    if is_reflectance:
        variables = {"red": 0.1 + 0 * masked, "nir": 0.1 * (1 + masked) / (1 - masked)}
    dataset = xarray.Dataset(
        {name: (("time", "lat", "lon"), values) for name, values in variables.items()},
        {"time": np.array(DAYS, "datetime64[ns]"), "lat": -np.arange(5.0), "lon": np.arange(7.0)},
    )
    assert np.array_equal(map_trend(dataset), map_trend(write_years(tmp_path / "a.tif", masked)))


def test_water_code_in_percent_cover_is_no_improvement(cases):
    assert not (map_trend(cases / "cover_codes/percent_tree_cover.tif") == IMPROVING).any()


def test_gpp_is_named_and_its_fill_codes_are_masked(data):
    paths = list_files(data / "productivity-assaba", "*_GP.tif")
    with Run().started() as run:
        index = open_index_series(Series(paths), run)
        [values] = index.batches[0].iter_planes(index.batches[0].reader.grid.window)
    assert index.quantity == "GPP"
    assert np.array_equal(np.isnan(values), read_all_bands(paths[0])[0] >= 65529)


def test_appeears_name_is_dated():
    name = "MOD13Q1.061__250m_16_days_NDVI_doy2010177000000_aid0001.tif"
    assert SceneDate.find_in_text(name).label == "2010-06-26"


def test_hls_stacks_of_both_sensors_give_six_bands(cases):
    paths = list_files(cases / "hls_l30_s30")
    expected = np.mean([read_all_bands(path)[:6] for path in paths], axis=0) / 1e4
    assert np.allclose(terrasift.composite(paths).read(), expected, atol=1e-6)


def test_hls_band_files_give_composite_of_stacks(cases, tmp_path):
    stack_paths = list_files(cases / "hls_l30_s30")
    for path in stack_paths:
        with rasterio.open(path) as dataset:
            for name, band in zip(dataset.descriptions, dataset.read()):
                write_raster(tmp_path / f"{path.stem}.{name}.tif", band, transform=dataset.transform)
    assert np.array_equal(
        terrasift.composite(list_files(tmp_path)).read(), terrasift.composite(stack_paths).read()
    )


def test_landsat_band_files_give_trend_of_their_ndvi(tmp_path):
    ndvi, reliability = simulate_modis(0)
    masked = np.where((reliability == 3) | (ndvi == -3000), np.nan, ndvi / 1e4)
    bands = {
        "SR_B4": np.full(ndvi.shape, 0.3 / 2.75e-5),
        "SR_B5": (np.nan_to_num(0.1 * (1 + masked) / (1 - masked), nan=0.5) + 0.2) / 2.75e-5,
        "QA_PIXEL": np.where(np.isnan(masked), 22280, 21824),
        "ST_QA": np.full(ndvi.shape, 300),
    }
    for name, values in bands.items():
        for day, band in zip(DAYS, np.rint(values).astype(np.uint16)):
            write_raster(tmp_path / f"LC08_L2SP_120030_{day:%Y%m%d}_20210101_02_T1_{name}.TIF", band)
    assert np.array_equal(map_trend(list_files(tmp_path)), map_trend(write_years(tmp_path / "a.tif", masked)))


@pytest.mark.parametrize("is_flagged", [False, True])
def test_saturated_landsat_pixels_are_masked(tmp_path, is_flagged):
    stored = np.random.default_rng(0).integers(12_000, 20_000, (4, 8, 8)).astype(np.uint16)
    stored[2], stored[3] = 21824, 0
    stored[3 if is_flagged else 0, :2] = 1 << 3 if is_flagged else 65535
    names = ["SR_B4", "SR_B5", "QA_PIXEL", "QA_RADSAT"]
    path = write_raster(tmp_path / "LC08_L2SP_120030_20200712_20210101_02_T1.tif", stored, names=names)
    assert np.isnan(terrasift.composite(path).read()[0]).all(axis=1).tolist() == [True] * 2 + [False] * 6


@pytest.mark.parametrize("offset", [None, 0, -0.1])
def test_step_in_sentinel_2_series_determines_each_offset(cases, offset):
    result = terrasift.vegetation_trend(Series(list_files(cases / "s2_offset_sand"), offset=offset))
    assert np.ptp(result.curves.column("vegetation")) < 0.005
    assert (result.map.read() == NO_TREND).mean() > 0.9


def test_baseline_in_name_determines_each_offset(tmp_path):
    stored = SAND + np.random.default_rng(0).integers(0, 300, (6, 8, 8))
    paths = [
        write_raster(
            tmp_path / f"S2A_MSIL2A_{year}0701T024551_N{baseline}_R132_T51TVH.tif",
            (stored + added).astype(np.uint16),
            names=SENTINEL_2_BANDS,
        )
        for year, baseline, added in [(2018, "0500", 1000), (2019, "0212", 0)]
    ]
    for series in (paths[:1], paths[1:], Series(paths, offset=-0.1)):
        assert np.allclose(terrasift.composite(series).read(), stored / 1e4, atol=1e-6)


def test_harmonised_sentinel_2_series_keeps_its_values(tmp_path):
    stored = (SAND + np.random.default_rng(0).integers(0, 300, (6, 8, 8))).astype(np.uint16)
    paths = [
        write_raster(tmp_path / f"{year}-07-01.tif", stored, names=SENTINEL_2_BANDS) for year in (2021, 2023)
    ]
    with pytest.raises(TerraSiftError, match="set OFFSET"):
        terrasift.composite(paths)
    assert np.allclose(terrasift.composite(Series(paths, offset=0)).read(), stored / 1e4, atol=1e-6)


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_pixel_size_gives_areas_of_trend_and_composite(tmp_path):
    unreferenced = {"crs": None, "transform": None}
    ndvi_path = write_years(tmp_path / "a.tif", simulate_modis(0)[0], **unreferenced)
    trend = terrasift.vegetation_trend(terrasift.Imagery(ndvi_path, pixel_size=1000))
    assert trend.map.areas.total_km2 == pytest.approx(35)
    reflectance = np.random.default_rng(0).uniform(0.05, 0.3, (2, 5, 7))
    path = write_raster(tmp_path / "b.tif", reflectance, names=["red", "nir"], **unreferenced)
    assert terrasift.composite(terrasift.Imagery(path, pixel_size=1000)).valid_km2 == pytest.approx(35)


def test_grid_is_independent_of_input_order(tmp_path):
    paths = [
        write_raster(
            tmp_path / f"{year}.tif", band, transform=from_origin(LEFT + 5 * (year % 2), TOP, 10, 10)
        )
        for year, band in zip(YEARS, simulate_modis(0)[0])
    ]
    np.testing.assert_array_equal(
        compute_statistics(paths[::-1], tmp_path), compute_statistics(paths, tmp_path)
    )
