"""Neither the sampling of a series nor its sensors create or hide a trend."""

import csv
import datetime

import numpy as np
import pytest
import terrasift
from rasterio.transform import from_origin
from support.rasters import LEFT, TOP, write_raster
from support.scenes import make_logged_run
from support.series import YEARS, read_all_bands, write_months, write_observation, write_years
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.pipeline.opening import open_scene
from terrasift.core.timeseries.inputs import Series
from terrasift.core.timeseries.method.sensor_steps import SensorStep, estimate_sensor_step
from terrasift.core.timeseries.registration import MIN_CHANGE_DETECTION_SHIFT, register_scenes

DECLINING, IMPROVING = 1, 5
SHAPE = (40, 50)
PLANTED_ROWS = 8
ELAPSED_YEARS, MONTH_INDICES = np.mgrid[:20, :12]
SEASONAL_CYCLE = 0.35 - 0.2 * np.cos((np.arange(12) - 0.3) * np.pi / 6)


def simulate_months(rng, slope=0.0):
    """Return (20, 12, height, width) NDVI with monthly and annual noise, and `slope` in the planted rows."""
    values = SEASONAL_CYCLE[:, None, None] * rng.uniform(0.7, 1.3, SHAPE) + rng.normal(
        0, 0.01, (20, 1, *SHAPE)
    )
    values[:, :, :PLANTED_ROWS] += slope * ELAPSED_YEARS[:, :, None, None]
    return values + rng.normal(0, 0.01, values.shape)


def write_observed_months(path, values, is_observed):
    """Write the months of the (20, 12) mask `is_observed`."""
    names = [f"{2001 + year}-{month + 1:02}-15" for year, month in np.argwhere(is_observed)]
    return write_raster(path, values[is_observed].astype(np.float32), names=names)


def measure_trend_fraction(classes):
    return np.isin(classes, (DECLINING, IMPROVING)).mean()


def sample_months(pattern, rng):
    """Return a mask of the observed months that broadcasts to (20, 12, height, width)."""
    if pattern == "random gaps in each pixel":
        return rng.random((20, 12, *SHAPE)) < rng.uniform(0.2, 0.9, (1, 12, 1, 1))
    if pattern == "more cloud in the growing season each year":
        return (
            rng.random((20, 12, *SHAPE))
            > (ELAPSED_YEARS / 20 * (abs(MONTH_INDICES - 6) < 3))[..., None, None]
        )
    is_observed = {
        "summer and then monthly": (ELAPSED_YEARS > 10) | np.isin(MONTH_INDICES, (6, 7)),
        "2 months rising to 12": rng.random((20, 12)).argsort(axis=1) < 2 + ELAPSED_YEARS * 10 // 19,
        "one random month": rng.integers(4, 9, (20, 1)) == MONTH_INDICES,
        "sliding window": abs(MONTH_INDICES - 5 - ELAPSED_YEARS / 4) < 2,
        "two seasons and one year with both": np.where(
            MONTH_INDICES == 6, ELAPSED_YEARS <= 10, (MONTH_INDICES == 9) & (ELAPSED_YEARS >= 10)
        ),
    }[pattern]
    return is_observed[..., None, None]


@pytest.mark.parametrize("yearly", ["mean", "peak"])
@pytest.mark.parametrize(
    ("seed", "pattern"),
    list(
        enumerate(
            [
                "random gaps in each pixel",
                "more cloud in the growing season each year",
                "summer and then monthly",
                "2 months rising to 12",
                "one random month",
                "sliding window",
                "two seasons and one year with both",
            ]
        )
    ),
)
def test_missing_months_neither_create_nor_hide_trend(tmp_path, seed, pattern, yearly):
    rng = np.random.default_rng(seed)
    is_observed = sample_months(pattern, rng)
    unchanged, planted = (
        terrasift.vegetation_trend(
            write_months(
                tmp_path / f"{slope}.tif",
                np.where(is_observed, simulate_months(rng, slope), np.nan).reshape(240, *SHAPE),
            ),
            yearly=yearly,
        ).map.read()
        for slope in (0, -0.008)
    )
    assert measure_trend_fraction(unchanged) < 0.01
    assert (planted[:PLANTED_ROWS] == DECLINING).mean() > 0.95


@pytest.mark.parametrize("yearly", ["mean", "peak"])
def test_noiseless_cycle_with_missing_months_has_no_trend(tmp_path, yearly):
    values = np.broadcast_to(SEASONAL_CYCLE[:, None, None] * np.linspace(0.7, 1.3, 50), (20, 12, 2, 50))
    path = write_observed_months(
        tmp_path / "a.tif",
        values,
        sample_months("summer and then monthly", np.random.default_rng(0))[..., 0, 0],
    )
    assert (terrasift.vegetation_trend(path, yearly=yearly).map.read() == 3).all()


def test_decline_in_years_with_two_months_is_detected(tmp_path):
    rng = np.random.default_rng(0)
    values = simulate_months(rng) - 0.12 * np.minimum(ELAPSED_YEARS / 8, 1)[..., None, None]
    is_observed = (ELAPSED_YEARS > 8) | np.isin(MONTH_INDICES, (6, 7))
    result = terrasift.vegetation_trend(write_observed_months(tmp_path / "a.tif", values, is_observed))
    assert result.years == tuple(YEARS)
    assert (result.map.read() == DECLINING).mean() > 0.99


def test_one_scene_a_year_in_drifting_months_has_no_trend(tmp_path):
    months = np.array([5, 6, 5, 7, 6, 5, 8, 6, 7, 9, 8, 6, 10, 9, 7, 8, 10, 9, 11, 10])
    is_observed = months[:, None] == MONTH_INDICES
    is_observed[3, 6] = True
    path = write_observed_months(tmp_path / "a.tif", simulate_months(np.random.default_rng(0)), is_observed)
    assert measure_trend_fraction(terrasift.vegetation_trend(path).map.read()) < 0.01


def test_change_of_season_is_rejected_with_months_that_give_true_slope(tmp_path):
    is_observed = np.isin(MONTH_INDICES - 2 * (ELAPSED_YEARS > 10), (5, 6))
    path = write_observed_months(
        tmp_path / "a.tif", simulate_months(np.random.default_rng(0), -0.005), is_observed
    )
    with pytest.raises(TerraSiftError, match="set MONTHS=6,7, which 11 years have"):
        terrasift.vegetation_trend(path)
    terrasift.vegetation_trend(Series(path, months="6,7"), statistics=tmp_path / "statistics.tif")
    assert np.median(read_all_bands(tmp_path / "statistics.tif")[0, :PLANTED_ROWS]) == pytest.approx(
        -0.005, rel=0.1
    )


def test_months_that_advance_with_years_are_rejected(tmp_path):
    is_observed = MONTH_INDICES == 1 + ELAPSED_YEARS // 2
    path = write_observed_months(tmp_path / "a.tif", simulate_months(np.random.default_rng(0)), is_observed)
    with pytest.raises(TerraSiftError, match="at least 8 years have the same MONTHS"):
        terrasift.vegetation_trend(path)


@pytest.mark.parametrize(
    ("seed", "years_by_sensor", "intercept", "slope"),
    [
        (0, {"LT05": range(2001, 2013), "LC08": range(2013, 2021)}, 0.017, 0),
        (1, {"LT05": range(2001, 2013), "LC08": range(2013, 2021)}, 0, 0),
        (2, {"LE07": range(2001, 2017), "LC08": range(2013, 2021)}, 0.01, 0.05),
        (3, {"LT05": range(2001, 2008), "LE07": range(2008, 2014), "LC08": range(2014, 2021)}, 0.03, -0.03),
        (4, {"LC08": range(2001, 2011), "S2A": range(2011, 2021)}, -0.03, 0),
        (5, {"AVHRR": range(2001, 2011), "MOD13Q1": range(2011, 2021)}, 0.05, 0.1),
    ],
)
def test_change_of_sensor_neither_creates_nor_hides_trend(tmp_path, seed, years_by_sensor, intercept, slope):
    rng = np.random.default_rng(seed)
    level, classes = rng.uniform(0.15, 0.6, SHAPE), []
    for planted_slope in (0, -0.005):
        paths = []
        for rank, (sensor, years) in enumerate(years_by_sensor.items()):
            for year in years:
                ndvi = level + planted_slope * (year - 2001) * (np.arange(40) < PLANTED_ROWS)[:, None]
                ndvi = ndvi + rank * (intercept + slope * ndvi) + rng.normal(0, 0.01, SHAPE)
                paths.append(write_raster(tmp_path / f"{sensor}_{year}07{10 + 8 * rank}_NDVI.tif", ndvi))
        classes.append(terrasift.vegetation_trend(paths).map.read())
    assert measure_trend_fraction(classes[0]) < 0.01
    assert (classes[1][:PLANTED_ROWS] == DECLINING).mean() > 0.99


def test_landsat_reflectance_is_harmonised(tmp_path):
    rng, paths = np.random.default_rng(0), []
    for year in YEARS:
        ndvi = rng.normal(0.25 + 0.017 * (year >= 2013), 0.01, SHAPE)
        reflectance = np.array([0.04, 0.07, 0.1, 0, 0.2, 0.1])[:, None, None] + 0 * ndvi
        reflectance[3] = 0.1 * (1 + ndvi) / (1 - ndvi)
        tags = {"SENSOR": "Landsat 8" if year >= 2013 else "Landsat 5", "CLOUDS": "masked"}
        paths.append(write_observation(tmp_path / f"{year}-07-12.tif", reflectance, tags=tags))
    run, log = make_logged_run()
    assert measure_trend_fraction(terrasift.vegetation_trend(paths, run=run).map.read()) < 0.01
    assert any("Landsat TM is harmonised with Landsat OLI" in line for line in log)


def test_published_step_prevails_over_weather():
    rng, days = np.random.default_rng(0), np.array([f"{year}-07-12" for year in YEARS], "datetime64[D]")
    errors = []
    for _ in range(30):
        values = (
            0.3
            + 0.017 * (YEARS >= 2013)[:, None]
            + rng.normal(0, 0.04, (20, 1))
            + rng.normal(0, 0.01, (20, 50))
        )
        errors.append(
            estimate_sensor_step(values, days, YEARS < 2013, SensorStep(0.017), 0.015).intercept - 0.017
        )
    assert np.std(errors) < 0.01  # a regression alone has 0.035


@pytest.mark.parametrize("sensor", ["L5", "L7"])
def test_step_from_florida_pairs_of_even_years_removes_bias_of_odd_years(data, sensor):
    with (data / "ndvi-series/florida_sensor_pairs.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["scene_a"].startswith(sensor)]
    scenes = sorted({row[f"scene_{key}"] for row in rows for key in "ab"})
    values = np.full((len(scenes), 1 + max(int(row["point"]) for row in rows)), np.nan)
    for row in rows:
        for key in "ab":
            red, nir = float(row[f"red_{key}"]), float(row[f"nir_{key}"])
            values[scenes.index(row[f"scene_{key}"]), int(row["point"])] = (nir - red) / (nir + red)
    days = np.array([datetime.datetime.strptime(scene[3:], "%Y%m%d") for scene in scenes], "datetime64[D]")
    is_source, is_training = (
        np.char.startswith(scenes, sensor),
        days.astype("datetime64[Y]").astype(int) % 2 == 0,
    )
    step = estimate_sensor_step(
        values[is_training], days[is_training], is_source[is_training], SensorStep(), 0.015
    )
    source, reference = np.array(
        [
            [values[scenes.index(row[f"scene_{key}"]), int(row["point"])] for key in "ab"]
            for row in rows
            if not is_training[scenes.index(row["scene_a"])]
        ]
    ).T
    bias, residual_bias = (
        np.median(reference - source),
        np.median(reference - source * (1 + step.slope) - step.intercept),
    )
    assert abs(residual_bias) < 0.5 * bias


@pytest.mark.parametrize("scales", [(10_000, 1000), (1, 100), (100, 10_000)])
@pytest.mark.parametrize("sensors", [("ndvi", "ndvi"), ("LT05", "LC08")])
def test_change_of_scale_is_rejected(tmp_path, scales, sensors):
    ndvi = np.random.default_rng(0).normal(0.4, 0.02, (20, 6, 6))
    paths = [
        write_raster(tmp_path / f"{sensors[int(year > 2010)]}_{year}.tif", band * scales[int(year > 2010)])
        for year, band in zip(YEARS, ndvi)
    ]
    with pytest.raises(TerraSiftError, match=r"expected the same (quantity and )?scale"):
        terrasift.vegetation_trend(paths)


def test_half_without_rainfall_is_not_assessed(tmp_path):
    rng = np.random.default_rng(0)
    rainfall = (400 - 9 * np.arange(20) + rng.normal(0, 25, 20))[:, None, None]
    ndvi_path = write_years(tmp_path / "ndvi.tif", 0.001 * rainfall + rng.normal(0, 0.01, (20, *SHAPE)))
    rainfall_path = write_years(tmp_path / "rain.tif", rainfall, transform=from_origin(LEFT, TOP, 250, 400))
    run, log = make_logged_run()
    result = terrasift.vegetation_trend(ndvi_path, rainfall=rainfall_path, run=run)
    assert sum(result.map.areas.table.column("pixels")) == 40 * 25
    assert result.declining_km2 == 0
    assert any("RAINFALL does not cover 50" in line for line in log)


def test_migrating_dunes_do_not_shift_scene(data):
    with terrasift.Run().started() as run:
        scenes = [open_scene(data / f"dunes-abqaiq/L20_{year}.tif", run) for year in (2019, 2026)]
        registered = register_scenes(scenes, scenes[0], MIN_CHANGE_DETECTION_SHIFT, run)
    assert [scene.reader for scene in registered] == [scene.reader for scene in scenes]
