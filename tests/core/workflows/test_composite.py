import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import rasterio
import terrasift
from rasterio.transform import from_origin
from rasterio.warp import transform as transform_points
from scipy import ndimage
from support.processing import run_algorithm
from support.products import QA_CLEAR, QA_CLOUD, write_landsat_product
from support.rasters import LEFT, PIXEL_KM2, TOP, UTM, write_raster
from support.scenes import make_logged_run
from support.series import GRASS, make_area, read_all_bands, simulate_grassland, write_observation
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.imagery import composite as composite_reader
from terrasift.core.numerics.spectral_indices import ROLES
from terrasift.core.pipeline.run import Run
from terrasift.core.timeseries.inputs import Series

pytestmark = pytest.mark.filterwarnings("ignore:All-NaN slice")


@pytest.fixture(
    scope="module",
    params=[(None, 2**30), (32, 2**30), (64, 0)],
    ids=["default tiles", "small tiles", "buffered on disk"],
)
def overlapping(request, tmp_path_factory):
    """The composite of seven offset scenes with missing pixels, and their stack on the common grid."""
    tile_size, buffer_bytes = request.param
    directory, rng = tmp_path_factory.mktemp("overlapping"), np.random.default_rng(0)
    stack, paths = np.full((7, 6, 110, 150), np.nan, np.float32), []
    for index, (left, top) in enumerate([(0, 0), (50, 30), *rng.integers(0, 30, (5, 2)).tolist()]):
        observation = np.where(rng.random((80, 100)) < 0.3, np.nan, simulate_grassland((80, 100), index))
        stack[index, :, top : top + 80, left : left + 100] = observation
        transform = from_origin(LEFT + 10 * left, TOP - 10 * top, 10, 10)
        paths.append(
            write_observation(directory / f"2020-07-0{index + 1}.tif", observation, transform=transform)
        )
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(composite_reader, "MAX_BUFFER_BYTES", buffer_bytes)
        result = terrasift.composite(paths, count=directory / "count.tif", run=Run(tile_size=tile_size))
    return SimpleNamespace(
        result=result,
        count_path=directory / "count.tif",
        stack=stack,
        expected_counts=np.isfinite(stack[:, 0]).sum(axis=0),
    )


def test_median_equals_numpy_nanmedian(overlapping):
    assert np.array_equal(overlapping.result.read(), np.nanmedian(overlapping.stack, axis=0), equal_nan=True)


def test_count_is_number_of_valid_observations(overlapping):
    assert np.array_equal(read_all_bands(overlapping.count_path)[0], overlapping.expected_counts)


def test_coverage_counts_pixels_with_any_observation(overlapping):
    is_covered = overlapping.expected_counts > 0
    assert overlapping.result.valid_km2 == pytest.approx(is_covered.sum() * PIXEL_KM2, rel=1e-5)
    assert overlapping.result.covered_percent == pytest.approx(100 * is_covered.mean(), rel=1e-5)


def test_nodata_in_one_band_file_masks_all_bands(tmp_path):
    observations = np.array([simulate_grassland((20, 30), seed) for seed in range(4)])
    flags = np.full((4, 20, 30), QA_CLEAR)
    flags[0, :5], flags[3] = QA_CLOUD, QA_CLOUD
    observations[1, 4, 3:9], observations[2, 5, :, :4] = -0.2, -0.2  # stored as 0
    products = [
        write_landsat_product(tmp_path, observations[index], flags[index], f"2020-08-1{index}")
        for index in range(4)
    ]
    result = terrasift.composite(products, count=tmp_path / "count.tif")
    clear = (flags == QA_CLEAR) & (observations > 0).all(axis=1)
    expected = np.nanmedian(np.where(clear[:, None], observations, np.nan), axis=0)
    assert np.allclose(result.read(), expected, atol=2e-5, equal_nan=True)
    assert np.array_equal(read_all_bands(tmp_path / "count.tif")[0], clear.sum(axis=0))


def simulate_smooth_reflectance(crs, transform, shape):
    """Return reflectance that depends only on longitude and latitude."""
    columns, rows = np.meshgrid(np.arange(shape[1]) + 0.5, np.arange(shape[0]) + 0.5)
    xs, ys = transform.c + transform.a * columns, transform.f + transform.e * rows
    longitudes, latitudes = np.reshape(
        transform_points(crs, "EPSG:4326", xs.ravel(), ys.ravel()), (2, *shape)
    )
    return GRASS * (1 + 0.3 * np.sin(300 * longitudes) * np.cos(300 * latitudes))


@pytest.fixture(scope="module")
def two_utm_zones(tmp_path_factory):
    """The composite of two overlapping tiles of one day, in adjacent UTM zones."""
    directory, paths = tmp_path_factory.mktemp("utm_zones"), []
    for crs, longitude in (("EPSG:32650", 119.96), ("EPSG:32651", 119.995)):
        (x,), (y,) = transform_points("EPSG:4326", crs, [longitude], [43])
        transform = from_origin(round(x), round(y), 30, 30)
        reflectance = simulate_smooth_reflectance(crs, transform, (90, 120))
        path = directory / f"{crs[5:]}_2020-07-01.tif"
        paths.append(write_observation(path, reflectance, crs=crs, transform=transform))
    result = terrasift.composite(paths, count=directory / "count.tif")
    with rasterio.open(result.path) as dataset:
        return SimpleNamespace(
            values=dataset.read(),
            expected=simulate_smooth_reflectance(dataset.crs, dataset.transform, dataset.shape),
            counts=read_all_bands(directory / "count.tif"),
        )


def test_mosaic_of_two_utm_zones_has_no_holes(two_utm_zones):
    valid = np.isfinite(two_utm_zones.values[0])
    assert np.array_equal(ndimage.binary_fill_holes(valid), valid)
    assert valid[45].mean() > 0.97


def test_mosaic_of_two_utm_zones_preserves_reflectance(two_utm_zones):
    interior = ndimage.binary_erosion(np.isfinite(two_utm_zones.values[0]))
    assert np.abs(two_utm_zones.values / two_utm_zones.expected - 1)[:, interior].max() < 0.012


def test_tiles_of_one_day_count_as_one_observation(two_utm_zones):
    assert np.nanmax(two_utm_zones.counts) == 1


def test_coarse_resolution_averages_valid_pixels(tmp_path):
    observation = simulate_grassland((60, 90), 0)
    observation[:, ::3, ::3] = np.nan
    series = Series([write_observation(tmp_path / "a.tif", observation)], resolution=30)
    expected = np.nanmean(observation.reshape(6, 20, 3, 30, 3), axis=(2, 4))
    assert np.allclose(terrasift.composite(series).read(), expected, atol=1e-6)


def test_slovenian_composite_uses_only_three_cloud_free_dates(data, tmp_path):
    pytest.importorskip("ukis_csmask")
    paths = [
        *sorted((data / "clouds-slovenia").glob("*.tif")),
        data / "lc-slovenia-sentinel2/sentinel2_l1c.tif",
    ]
    result = terrasift.composite(paths, count=tmp_path / "count.tif")
    cloud_free = [read_all_bands(path)[[1, 2, 3, 7, 11, 12]] for path in paths[2:]]
    assert np.array_equal(result.read(), np.median(cloud_free, axis=0))
    assert (read_all_bands(tmp_path / "count.tif") == 3).all()


def test_maximum_ndvi_composite_rejects_shadow_artefacts_and_haze(tmp_path):
    fallow, crop = [0.1, 0.14, 0.2, 0.28, 0.35, 0.3], [0.04, 0.08, 0.07, 0.36, 0.2, 0.1]
    shadow, artefact = [0.01, 0.015, 0.008, 0.1, 0.05, 0.02], [0.03, 0.05, -0.01, 0.3, 0.2, 0.1]
    water, haze = [0.05, 0.06, 0.04, 0.02, 0.01, 0.01], [0.11, 0.11, 0.1, 0.11, 0.06, 0.05]
    pixels = [
        [fallow, crop, fallow],
        [fallow, shadow, crop],
        [artefact, fallow, crop],
        [water, haze, water],
        [water, crop, water],
    ]
    observations = np.array(pixels).transpose(1, 2, 0)[:, :, None]
    paths = [
        write_observation(tmp_path / f"{index}.tif", values) for index, values in enumerate(observations)
    ]
    actual = terrasift.composite(paths, method="greenest").read()[:, 0].T
    assert np.allclose(actual, [crop, crop, crop, water, crop])


@pytest.fixture(scope="module")
def two_sensors(tmp_path_factory):
    """The summer composite of a Landsat scene, a Sentinel-2 scene and a winter scene."""
    directory = tmp_path_factory.mktemp("sensors")
    reflectance = np.broadcast_to(GRASS, (6, 30, 30)) + np.linspace(0, 0.002, 30)
    landsat = np.concatenate([(reflectance[:, 1::3, 1::3] + 0.2) / 2.75e-5, np.full((1, 10, 10), 21824)])
    paths = [
        write_raster(
            directory / "LC08_2020-07-01.tif",
            landsat.astype(np.uint16),
            names=[*(f"SR_B{number}" for number in range(2, 8)), "QA_PIXEL"],
            transform=from_origin(LEFT, TOP, 30, 30),
        ),
        write_raster(
            directory / "S2_2020-07-09.tif",
            (reflectance * 1e4).astype(np.uint16),
            names=["B2", "B3", "B4", "B8", "B11", "B12"],
        ),
        write_observation(directory / "winter_2020-01-09.tif", 2 * reflectance),
    ]
    return SimpleNamespace(result=terrasift.composite(Series(paths, months="6-8")), reflectance=reflectance)


def test_landsat_and_sentinel_2_are_combined_as_reflectance(two_sensors):
    assert np.allclose(two_sensors.result.read(), two_sensors.reflectance, atol=2e-4)


def test_composite_metadata_names_bands_date_and_scenes(two_sensors):
    with rasterio.open(two_sensors.result.path) as dataset:
        band_names, tags = dataset.descriptions, dataset.tags()
    assert band_names == ROLES
    assert tags["ACQUISITION_DATE"].startswith("2020-07")
    scene_names = [scene["name"] for scene in json.loads(tags["TERRASIFT_SCENES"])]
    assert scene_names == ["LC08_2020-07-01.tif", "S2_2020-07-09.tif"]


@pytest.fixture
def downloads(tmp_path):
    """A directory with two extracted products, the archive of the first, and the archive of a third."""
    directory, flags = tmp_path / "downloads", np.full((20, 20), QA_CLEAR)
    products = [
        write_landsat_product(tmp_path, simulate_grassland((20, 20), index), flags, f"2020-08-0{index + 1}")
        for index in range(3)
    ]
    for product in products[:2]:
        shutil.copytree(product, directory, dirs_exist_ok=True)
    shutil.make_archive(directory / products[0].name, "tar", products[0])
    shutil.make_archive(directory / "2020", "zip", products[2])
    return SimpleNamespace(directory=directory, names=[products[0].name, products[1].name, "2020.zip"])


def test_each_product_in_directory_is_used_once(downloads):
    assert terrasift.composite(Series(products=downloads.directory)).scenes.column("Scene") == downloads.names


def test_dates_apply_to_inputs_and_not_to_products(downloads, tmp_path):
    path = write_observation(tmp_path / "extra.tif", simulate_grassland((20, 20), 3))
    result = terrasift.composite(Series([path], downloads.directory, dates=["2020-09-01"]))
    assert result.scenes.column("date")[2:] == ["2020-08-03", "2020-09-01"]


@pytest.fixture
def real_products(data):
    return sorted((data / "products").glob("L*_090084_*"))


def test_real_products_are_listed_by_date(real_products):
    result = terrasift.composite([path for path in real_products if "L2SP" in path.name])
    assert result.scenes.column("date") == ["1998-03-08", "2021-03-31"]


def test_mixed_processing_levels_are_rejected(real_products):
    with pytest.raises(TerraSiftError, match="one level"):
        terrasift.composite(real_products)


def test_date_range_selects_one_real_product(data, real_products):
    actual = terrasift.composite(Series(products=data / "products", start=1998, end=1998)).read()
    assert np.allclose(actual, terrasift.prepare_scene(real_products[2]).read(), equal_nan=True, atol=1e-6)


def test_area_beyond_scenes_counts_as_uncovered(tmp_path):
    path = write_observation(tmp_path / "a.tif", simulate_grassland((40, 40), 0))
    result = terrasift.composite(Series([path], area=make_area(20, 10, 100, 30)))
    assert result.read().shape == (6, 20, 20)
    assert result.covered_percent == pytest.approx(25, abs=0.1)


def test_shifted_scene_is_registered_to_majority(data, tmp_path):
    scene = read_all_bands(next((data / "lc-chiapas-landsat7").glob("*1999*.tif")))[:6] / 1e4
    crops = [scene[:, 2:242, 0:240], scene[:, 4:244, 3:243], scene[:, 4:244, 3:243]]
    paths = [
        write_observation(tmp_path / f"{index}.tif", crop, tags={"CLOUDS": "masked"})
        for index, crop in enumerate(crops)
    ]
    run, log = make_logged_run()
    assert np.allclose(terrasift.composite(paths, method="greenest", run=run).read(), crops[1])
    assert [line for line in log if "shifted" in line] == [
        "0.tif is shifted relative to the other scenes, and is moved by -3.0 columns and -2.0 rows."
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"months": "13"}, "not a month"),
        ({"start": 2021, "end": 2020}, "swap them"),
        ({"start": 2021}, "No scene intersects"),
        ({"crs": "nowhere"}, 'CRS="nowhere" is not'),
        ({"resolution": 1e-5}, "raise RESOLUTION"),
        ({"area": make_area(900, 0, 990, 9)}, "No scene intersects"),
    ],
)
def test_invalid_series_options_are_rejected(tmp_path, options, message):
    path = write_observation(tmp_path / "2020-07-01.tif", simulate_grassland((9, 9), 0))
    with pytest.raises(TerraSiftError, match=message):
        terrasift.composite(Series([path], **options))


@pytest.mark.parametrize("workflow_name", ["composite", "monitor_desertification"])
def test_vegetation_index_is_rejected_as_imagery(tmp_path, workflow_name):
    paths = [
        write_raster(tmp_path / f"{year}.tif", simulate_grassland((9, 9), year)[3], names=["ndvi"])
        for year in (2019, 2020)
    ]
    with pytest.raises(TerraSiftError, match="do not identify red and near infrared"):
        getattr(terrasift, workflow_name)(paths)


@pytest.fixture(scope="module")
def algorithm_run(qgis, tmp_path_factory):
    """The results of the QGIS algorithm on two UTM scenes, with a geographic output CRS."""
    directory = tmp_path_factory.mktemp("algorithm")
    paths = [
        write_observation(directory / f"2020-07-0{day}.tif", simulate_grassland((40, 40), day))
        for day in (1, 2)
    ]
    outputs = {"OUTPUT": directory / "composite.tif", "REPORT": directory / "composite.html"}
    results = run_algorithm("composite", INPUTS=paths, CRS="EPSG:4326", RESOLUTION=20, METHOD=1, **outputs)
    return SimpleNamespace(results=results, report=outputs["REPORT"].read_text())


def test_algorithm_reprojects_to_requested_crs(algorithm_run):
    with rasterio.open(algorithm_run.results["OUTPUT"]) as dataset:
        assert dataset.crs.to_epsg() == 4326
        assert dataset.crs != UTM


def test_algorithm_returns_valid_area(algorithm_run):
    assert algorithm_run.results["VALID_KM2"] == pytest.approx(1600 * PIXEL_KM2, rel=0.06)


def test_algorithm_report_counts_contributing_scenes(algorithm_run):
    assert "2 of 2 scenes have cloud-free pixels" in algorithm_run.report
