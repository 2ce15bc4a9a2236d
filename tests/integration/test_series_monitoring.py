"""Monitoring from many scenes: compositing, co-registration, and cloud detection without a mask."""

import re

import numpy as np
import pytest
import terrasift
from rasterio.transform import Affine
from scipy import ndimage
from support.rasters import LEFT, PIXEL_KM2, TOP, make_box, make_class_blobs, write_features
from support.scenes import make_logged_run
from support.series import GRASS, publish_item, read_all_bands, write_observation
from support.stac_server import serve_stac_catalogue
from terrasift import Imagery, TerraSiftError, monitor_desertification
from terrasift.core.pipeline import clouds

SAND = np.array([0.17, 0.25, 0.33, 0.40, 0.52, 0.48])[:, None, None]
SALT = np.array([0.52, 0.58, 0.63, 0.66, 0.56, 0.44])[:, None, None]
BARE_GRADES = [5]


def simulate_reflectance(is_sand, seed):
    return np.where(is_sand, SAND, GRASS) + np.random.default_rng(seed).normal(0, 0.003, (6, *is_sand.shape))


def mask_left_columns(column_count):
    return np.broadcast_to(np.arange(80) < column_count, (60, 80))


@pytest.fixture
def without_cloud_model(monkeypatch):
    monkeypatch.setattr(clouds, "find_spec", lambda name: None)


@pytest.fixture
def seasonal_scenes(tmp_path):
    """For each of two years, three summer scenes with complementary nodata and an all-sand December scene."""
    paths = []
    for year, sand_columns in ((2015, 20), (2020, 30)):
        for month in (6, 7, 8, 12):
            values = simulate_reflectance(mask_left_columns(80 if month == 12 else sand_columns), month)
            values[:, 20 * (month - 6) : 20 * (month - 5)] = np.nan
            paths.append(write_observation(tmp_path / f"{year}-{month:02}-10.tif", values))
    return paths


@pytest.fixture
def unmasked_cloud_scenes(data, tmp_path):
    """Real scenes without a cloud mask: clear, half cloudy and fully cloudy."""
    pytest.importorskip("ukis_csmask")
    clear, cloudy = (
        read_all_bands(data / f"clouds-slovenia/scene{number}.tif")[[1, 2, 3, 7, 11, 12]] for number in (2, 0)
    )
    half_cloudy = np.where(np.arange(100) < 50, cloudy, clear)
    return [
        write_observation(tmp_path / f"{year}.tif", values)
        for year, values in ((2015, clear), (2020, half_cloudy), (2021, cloudy))
    ]


def test_months_composite_each_season(seasonal_scenes, tmp_path):
    result = monitor_desertification(
        seasonal_scenes, tmp_path / "out", months="6-8", desert_classes=BARE_GRADES
    )
    assert [date.label for date in result.dates] == ["2015", "2020"]
    assert result.overall.compute_net_km2_per_year() == pytest.approx(600 * PIXEL_KM2 / 5, rel=1e-4)
    assert np.isfinite(read_all_bands(tmp_path / "out/composite_2020.tif")).all()


def test_scenes_of_several_years_are_composited_by_year(seasonal_scenes):
    assert len(monitor_desertification(seasonal_scenes).dates) == 2


def test_scenes_of_one_year_remain_separate_dates(seasonal_scenes):
    assert len(monitor_desertification(seasonal_scenes[:3]).dates) == 3


def test_season_truncated_by_date_range_is_excluded(tmp_path):
    days = [f"{year}-{month}-10" for year in (2018, 2019, 2020) for month in ("01", "12")]
    values = simulate_reflectance(mask_left_columns(20), 0)
    paths = [write_observation(tmp_path / f"{day}.tif", values) for day in days]
    result = monitor_desertification(paths, start=2018, end=2020, months="12-1")
    assert [date.label for date in result.dates] == ["2018", "2019"]


@pytest.mark.optional
def test_catalogue_model_runs_from_area_to_report(process, data, tmp_path):
    (tmp_path / "files").mkdir()
    with serve_stac_catalogue(tmp_path / "files") as catalogue:
        items = []
        for year, sand_columns in ((2018, 20), (2019, 99), (2020, 30)):
            for day in (1, 2):
                is_cloud = mask_left_columns(40) ^ (day == 2) | (year == 2019)
                values = np.where(is_cloud, 0.6, simulate_reflectance(mask_left_columns(sand_columns), day))
                item = "usgs", f"{year}{day}", f"{year}-07-0{day}", values, is_cloud
                items.append(publish_item(catalogue, data, *item))
        catalogue.update_state(items=items)
        outputs = {
            "monitor:OUTPUT_FOLDER": tmp_path / "out",
            "monitor:REPORT": tmp_path / "report.html",
            "monitor:CHANGES": tmp_path / "changes.gpkg",
        }
        results = process(
            "monitorfromcatalogue",
            CATALOGUE=catalogue.url,
            COLLECTION="own",
            AREA=write_features(tmp_path / "area.geojson", [make_box(0, 0, 80, 30)]),
            START="2018",
            END="2020",
            MONTHS="6-8",
            MAX_CLOUD=100,
            RESOLUTION=10,
            DESERT_CLASSES="5",
            **outputs,
        )
    [change] = results.read_rows("monitor:CHANGES")
    assert change["gain_km2"] == pytest.approx(300 * PIXEL_KM2, rel=1e-4)
    assert change["loss_km2"] == 0
    assert "2019 is left out" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("shift", [(1, 0), (-2, 3), (1.5, -0.6)])
def test_registration_removes_false_change_of_shifted_date(tmp_path, shift):
    fine_classes = make_class_blobs((500, 500), 2, sigma=14).astype(float)
    paths = []
    for year, offset in ((2015, (0, 0)), (2020, shift)):
        shifted = ndimage.shift(fine_classes, 2 * np.array(offset), order=1, mode="nearest")
        sand_fraction = shifted.reshape(250, 2, 250, 2).mean(axis=(1, 3))
        values = sand_fraction * SAND + (1 - sand_fraction) * GRASS
        paths.append(write_observation(tmp_path / f"{year}.tif", values))
    run, log = make_logged_run()
    transitions = monitor_desertification(paths, run=run, desert_classes=BARE_GRADES).overall.total
    was_bare, is_bare = (terrasift.desert_indices(path).map.read() == 5 for path in paths)
    unregistered_gain_km2 = (is_bare & ~was_bare).sum() * PIXEL_KM2
    assert transitions.gain_km2 <= (0.2 * unregistered_gain_km2 if shift[0] % 1 else 0)
    assert any("is shifted" in line for line in log)


@pytest.mark.parametrize("slope", [0, 1, 0.3])
def test_registration_preserves_advancing_sand_front(tmp_path, slope):
    rows, columns = np.indices((200, 200))
    distance = columns + slope * (rows - 100) + 3 * np.sin(rows / 9)
    paths = [
        write_observation(tmp_path / f"{year}.tif", simulate_reflectance(distance < front, year))
        for year, front in ((2015, 100), (2020, 104))
    ]
    gain_km2 = monitor_desertification(paths, desert_classes=BARE_GRADES).overall.total.gain_km2
    assert gain_km2 == pytest.approx(((distance >= 100) & (distance < 104)).sum() * PIXEL_KM2, rel=1e-2)


def test_registration_leaves_aligned_real_scenes_unchanged(data):
    run, log = make_logged_run()
    scenes = sorted((data / "change-taizhou").glob("*200*.tif"))
    terrasift.composite(terrasift.Series(scenes, scale=0.002, bands={"red": 3, "nir": 4}), run=run)
    assert not any("is shifted" in line for line in log)


def test_real_mosaic_is_registered_and_cloud_masked(data, tmp_path):
    pytest.importorskip("ukis_csmask")
    wet, dry = (read_all_bands(path) for path in sorted((data / "lc-chiapas-landsat7").glob("LE7*.tif")))
    shifted = np.roll(dry[:6], (2, -1), (1, 2)) / 1e4
    west, east = Affine(30, 0, LEFT, 0, -30, TOP), Affine(30, 0, LEFT + 30 * 110, 0, -30, TOP)
    paths = [
        write_observation(tmp_path / "1999-04-16.tif", wet[:6] / 1e4, transform=west),
        write_observation(tmp_path / "west_2002-04-16.tif", shifted[..., :140], transform=west),
        write_observation(tmp_path / "east_2002-04-16.tif", shifted[..., 110:], transform=east),
    ]
    run, log = make_logged_run()
    later_classes = monitor_desertification(paths, run=run).maps[1].read()
    [shift] = [re.findall(r"-?\d+\.\d", line)[-2:] for line in log if "is shifted" in line]
    assert np.allclose(np.array(shift, float), [1, -2], atol=0.3)
    assert (later_classes[:, 140:][dry[7, :, 140:] == 4] == 255).mean() > 0.5


def test_unmasked_cloud_is_not_desert_gain(unmasked_cloud_scenes):
    transitions = monitor_desertification(unmasked_cloud_scenes[:2], desert_classes=[3, 4, 5]).overall.total
    assert transitions.gain_km2 == 0
    assert 0.2 < transitions.areas.total_km2 < 0.51


def test_fully_cloudy_date_is_rejected(unmasked_cloud_scenes):
    with pytest.raises(TerraSiftError, match="all cloud"):
        monitor_desertification(unmasked_cloud_scenes[::2])


@pytest.mark.parametrize("number", [0, 1])
def test_cloudy_scene_is_rejected_without_cloud_model(data, without_cloud_model, number):
    with pytest.raises(TerraSiftError, match=r"install ukis-csmask.*KEEP_CLOUDS"):
        terrasift.desert_indices(data / f"clouds-slovenia/scene{number}.tif")


@pytest.mark.parametrize("number", [0, 1])
def test_keep_clouds_accepts_cloudy_scene(data, without_cloud_model, number):
    imagery = Imagery(data / f"clouds-slovenia/scene{number}.tif", keep_clouds=True)
    assert terrasift.desert_indices(imagery).map.areas.total_km2 > 1


def test_sand_and_salt_are_not_detected_as_cloud(tmp_path, without_cloud_model):
    values = simulate_reflectance(mask_left_columns(60), 0)
    values[:, :30, :30] += SALT - SAND
    assert (
        terrasift.desert_indices(write_observation(tmp_path / "scene.tif", values)).map.read() < 255
    ).all()


def test_supervised_monitoring_detects_cloud(tmp_path, without_cloud_model):
    cloudy = simulate_reflectance(mask_left_columns(30), 1)
    cloudy[:, 40:] = 0.5 + np.random.default_rng(0).normal(0, 0.003, (6, 20, 80))
    paths = [
        write_observation(tmp_path / "2015.tif", simulate_reflectance(mask_left_columns(30), 0)),
        write_observation(tmp_path / "2020.tif", cloudy),
    ]
    sites = [make_box(0, 0, 9, 9, cover="sand"), make_box(60, 0, 69, 9, cover="grass")]
    with pytest.raises(TerraSiftError, match="looks like cloud"):
        monitor_desertification(paths, training=sites, class_fields=["cover"])


@pytest.mark.optional
def test_dask_matches_local_composite_trend_and_degradation(tmp_path):
    from support.clusters import start_dask_cluster

    files = terrasift.sample_data(tmp_path)
    covers = {name: files[name] for name in ("cover_before", "cover_after")}

    def compute_rasters(scheduler):
        run = terrasift.Run(scheduler=scheduler, tile_size=64)
        series = terrasift.Series([files["before"], files["after"]], resolution=70)
        return [
            terrasift.composite(series, run=run).read(),
            terrasift.vegetation_trend(files["ndvi"], rainfall=files["rainfall"], run=run).map.read(),
            terrasift.land_degradation(files["ndvi"], **covers, climate="temperate dry", run=run).map.read(),
        ]

    with start_dask_cluster(1) as (address, _):
        for actual, expected in zip(compute_rasters(address), compute_rasters(None)):
            assert np.array_equal(actual, expected, equal_nan=True)
