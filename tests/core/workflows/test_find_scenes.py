"""Searches and remote reads, against a mock catalogue on the loopback address."""

import uuid

import numpy as np
import pytest
import terrasift
from support.rasters import make_box, write_features, write_raster
from support.scenes import make_logged_run
from support.series import COLLECTION, DIALECTS, make_area, publish_item, read_all_bands, simulate_grassland
from support.stac_server import make_http_error, serve_stac_catalogue
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.imagery.catalogue import client, links
from terrasift.core.raster import source
from terrasift.core.timeseries.inputs import Series

pytestmark = pytest.mark.optional
SHAPE = (60, 80)
FULL_EXTENT = make_area(0, 0, 80, 60)
TREND_YEARS = range(2013, 2021)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serve_stac_catalogue(tmp_path_factory.mktemp("catalogue")) as catalogue:
        yield catalogue


@pytest.fixture
def catalogue(server, monkeypatch):
    """An empty catalogue, and clients that retry without delay."""
    monkeypatch.setattr(client, "BACKOFF_SECONDS", 0)
    monkeypatch.setattr(source, "RETRY_DELAYS_SECONDS", (0, 0, 0))
    monkeypatch.setitem(source._HTTP_CONFIG, "GDAL_HTTP_RETRY_DELAY", "0.01")
    server.reset()
    return server


def publish_scene(catalogue, data, dialect, day, reflectance, cloud=None, **options):
    """Publish one scene under a unique name, and return its item."""
    cloud = np.zeros(reflectance.shape[1:], bool) if cloud is None else cloud
    return publish_item(
        catalogue,
        data,
        dialect,
        name=uuid.uuid4().hex,
        day=day,
        reflectance=reflectance,
        cloud=cloud,
        **options,
    )


def publish_three_scenes(catalogue, data, dialect="earth search 0", shape=SHAPE, **options):
    """Return the items of two partly cloudy scenes and a clear one, and the median of their cloud-free values."""
    observations = np.array([simulate_grassland(shape, seed) for seed in range(3)])
    clouds = np.zeros((3, *shape), bool)
    clouds[0, :20], clouds[1, 10:30] = True, True
    items = [
        publish_scene(
            catalogue,
            data,
            dialect,
            day=f"2020-07-0{index + 1}",
            reflectance=np.where(cloud, 0.6, observation),
            cloud=cloud,
            **options,
        )
        for index, (observation, cloud) in enumerate(zip(observations, clouds))
    ]
    return items, np.nanmedian(np.where(clouds[:, None], np.nan, observations), axis=0)


def search(catalogue, area=FULL_EXTENT, start=2020, collection=COLLECTION, **options):
    return terrasift.find_scenes(area, start, 2020, catalogue=catalogue.url, collection=collection, **options)


def count_fetched_bytes(catalogue):
    return sum(entry["bytes"] for entry in catalogue.list_file_requests())


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_dialect_gives_median_despite_paging_throttling_and_token_change(catalogue, data, dialect):
    items, median = publish_three_scenes(catalogue, data, dialect)
    errors = [
        make_http_error("/search", 429),
        make_http_error("/search", 503, skip=1),
        make_http_error("/files/", 429, skip=3),
        make_http_error("/files/", 503, count=2, skip=20),
    ]
    catalogue.update_state(
        items=items, errors=errors, signs_links=True, token=1, supports_post=dialect != "usgs"
    )
    scenes = search(catalogue)
    catalogue.update_state(token=2)
    result = terrasift.composite(scenes)
    assert np.allclose(result.read(), median, atol=1e-4)
    assert {429, 503} <= {entry["status"] for entry in catalogue.list_requests()}
    assert "secret" not in str(scenes.__geo_interface__)
    assert b"secret" not in result.path.read_bytes()


def test_link_that_expires_during_read_is_renewed(catalogue, data, monkeypatch):
    monkeypatch.setattr(links, "MIN_REFRESH_INTERVAL_SECONDS", 0)
    items, median = publish_three_scenes(catalogue, data, shape=(300, 520))
    catalogue.update_state(items=items, signs_links=True, token=1, token_uses=50)
    result = terrasift.composite(search(catalogue, make_area(0, 0, 520, 300)))
    assert catalogue.update_state()["token"] == 2
    assert 403 in {entry["status"] for entry in catalogue.list_file_requests()}
    assert np.allclose(result.read(), median, atol=1e-4)


@pytest.fixture
def scenes_with_credentials(catalogue, data):
    """Three items whose self links contain a password and a key, and their median."""
    items, median = publish_three_scenes(catalogue, data)
    host = catalogue.url.removeprefix("http://")
    for item in items:
        item["links"] = [{"rel": "self", "href": f"http://me:secret@{host}/items/{item['id']}?key=secret"}]
    catalogue.update_state(items=items, signs_links=True, token=1)
    return items, median


@pytest.mark.usefixtures("scenes_with_credentials")
def test_credentials_in_item_url_are_not_saved(catalogue):
    assert "secret" not in str(search(catalogue).__geo_interface__)


def test_credentials_in_item_url_are_used_to_renew_links(catalogue, scenes_with_credentials):
    items, median = scenes_with_credentials
    layer = search(catalogue).__geo_interface__
    assert np.allclose(terrasift.composite(Series(scenes=layer)).read(), median, atol=1e-4)
    paths = [entry["path"] for entry in catalogue.list_requests() if "/items/" in entry["path"]]
    assert sorted(paths) == sorted(f"/items/{item['id']}?key=secret" for item in items)


@pytest.mark.usefixtures("scenes_with_credentials")
def test_failed_link_renewal_is_reported_without_credentials(catalogue):
    layer = search(catalogue).__geo_interface__
    catalogue.update_state(errors=[make_http_error("/items/", 401, count=99)])
    with pytest.raises(TerraSiftError, match=r"no new links.*Find scenes again.*HTTP 401") as error:
        terrasift.composite(Series(scenes=layer))
    assert "secret" not in str(error.value)


def test_planetary_computer_files_are_signed_when_read(catalogue, data, monkeypatch):
    from planetary_computer import sas, settings

    mock_settings = settings.Settings(subscription_key=None, sas_url=f"{catalogue.url}/token")
    monkeypatch.setattr(settings.Settings, "get", lambda: mock_settings)
    host = catalogue.url.removeprefix("http://")
    monkeypatch.setattr(sas, "BLOB_STORAGE_DOMAIN", host)
    monkeypatch.setattr(links, "AZURE_BLOB_HOST_SUFFIX", host)
    baseline = {"s2:processing_baseline": "05.09"}  # the item declares no offset, but its files have one
    items, median = publish_three_scenes(catalogue, data, "planetary computer", offset=-0.1, **baseline)
    catalogue.update_state(items=items, token=1, token_uses=15)
    scenes = search(catalogue)
    assert "secret" not in str(scenes.__geo_interface__)
    assert np.allclose(terrasift.composite(scenes).read(), median, atol=1e-4)


@pytest.mark.parametrize(("is_declared_removed", "offset"), [(True, 0), (False, 0), (False, -0.1)])
def test_earth_search_offset_is_applied_only_if_files_have_it(catalogue, data, is_declared_removed, offset):
    properties = {"earthsearch:boa_offset_applied": is_declared_removed}
    items, median = publish_three_scenes(catalogue, data, "stactools", offset=offset, **properties)
    catalogue.update_state(items=items)
    assert np.allclose(terrasift.composite(search(catalogue)).read(), median, atol=1e-4)


@pytest.fixture(scope="module")
def searchable_items(server, data):
    """A cloudy and a clear scene in July, and a clear scene in the last hour of the year."""
    items, _ = publish_three_scenes(server, data)
    items[1]["properties"].update({"datetime": "2020-12-31T23:00:00Z", "eo:cloud_cover": 0})
    return items


@pytest.mark.parametrize(
    ("filters", "expected_dates"),
    [
        ({}, ["2020-07-01", "2020-07-03", "2020-12-31"]),
        ({"months": "Nov-Feb"}, ["2020-12-31"]),
        ({"months": "6-8", "max_cloud": 20}, ["2020-07-03"]),
    ],
)
def test_search_filters_by_months_and_cloud_cover(catalogue, searchable_items, filters, expected_dates):
    catalogue.update_state(items=searchable_items)
    assert search(catalogue, **filters).table.column("date") == expected_dates


def test_search_outside_footprints_warns_and_returns_no_scenes(catalogue, searchable_items):
    catalogue.update_state(items=searchable_items)
    run, log = make_logged_run()
    assert len(search(catalogue, make_area(900, 0, 990, 50), run=run)) == 0
    assert "No scene was found" in log[-1]


def test_unknown_collection_error_lists_available_collections(catalogue, searchable_items):
    catalogue.update_state(items=searchable_items)
    with pytest.raises(TerraSiftError, match=rf'COLLECTION="other" is not in the catalogue.*{COLLECTION}'):
        search(catalogue, collection="other")


def test_url_that_is_not_stac_api_is_rejected(catalogue, searchable_items):
    catalogue.update_state(items=searchable_items)
    with pytest.raises(TerraSiftError, match="is not a STAC API"):
        terrasift.find_scenes(FULL_EXTENT, 2020, 2020, catalogue=f"{catalogue.url}/collections")


def test_failure_on_second_page_raises_instead_of_truncating(catalogue, searchable_items):
    catalogue.update_state(items=searchable_items, errors=[make_http_error("/search", 503, count=99, skip=1)])
    with pytest.raises(TerraSiftError, match="HTTP 503"):
        search(catalogue)


def test_unreadable_scene_is_named_without_signature(catalogue, data):
    items, _ = publish_three_scenes(catalogue, data)
    missing_file = make_http_error(f"{items[1]['id'][-32:]}/B04", 404, count=99)
    catalogue.update_state(items=items, signs_links=True, token=1, errors=[missing_file])
    with pytest.raises(TerraSiftError, match=items[1]["id"]) as error:
        terrasift.composite(search(catalogue))
    assert "secret" not in str(error.value)


@pytest.fixture(scope="module")
def large_scene(server, data):
    """The item, the reflectance and the total file size of a scene of 2560 × 2560 pixels."""
    reflectance = simulate_grassland((2560, 2560), 0)
    item = publish_scene(server, data, "earth search 0", day="2020-07-01", reflectance=reflectance)
    file_bytes = sum(path.stat().st_size for path in (server.directory / item["id"][-32:]).iterdir())
    return item, reflectance, file_bytes


def test_small_area_fetches_under_5_percent_of_scene(catalogue, large_scene):
    item, reflectance, file_bytes = large_scene
    catalogue.update_state(items=[item])
    area = make_area(1100, 900, 1356, 1156)
    actual = terrasift.composite(Series(scenes=search(catalogue, area), area=area)).read()
    assert np.allclose(actual, reflectance[:, 900:1156, 1100:1356], atol=1e-4)
    assert count_fetched_bytes(catalogue) < 0.05 * file_bytes


def test_coarse_resolution_fetches_under_5_percent_of_scene(catalogue, large_scene):
    item, reflectance, file_bytes = large_scene
    catalogue.update_state(items=[item])
    actual = terrasift.composite(Series(scenes=search(catalogue), resolution=80)).read()
    assert np.allclose(actual, reflectance.reshape(6, 320, 8, 320, 8).mean(axis=(2, 4)), atol=3e-4)
    assert count_fetched_bytes(catalogue) < 0.05 * file_bytes


def test_clustering_fetches_remote_cog_once(catalogue):
    stored = (1e4 * simulate_grassland((1536, 1536), 0)[:4]).astype(np.uint16)
    path = write_raster(
        catalogue.directory / "scene.tif", stored, driver="COG", compress="none", overviews="none"
    )
    terrasift.fuzzy_cluster(f"{catalogue.url}/files/scene.tif", clusters=2)
    assert count_fetched_bytes(catalogue) < 1.1 * path.stat().st_size
    assert len(catalogue.list_file_requests()) <= 4 * 9 + 4  # the blocks of its bands, and its header


@pytest.fixture(params=["gpkg", "geojson"])
def footprint_layer(request, catalogue, data, process, tmp_path):
    """The results of the QGIS algorithm on three scenes with signed links, and the paths of its layer and area."""
    items, _ = publish_three_scenes(catalogue, data)
    catalogue.update_state(items=items, signs_links=True, token=1)
    area_path = write_features(tmp_path / "area.geojson", [make_box(0, 0, 80, 60)])
    layer_path = tmp_path / f"scenes.{request.param}"
    results = process(
        "findscenes",
        CATALOGUE=catalogue.url,
        COLLECTION=COLLECTION,
        AREA=area_path,
        START="2020",
        END="2020-08",
        OUTPUT=layer_path,
    )
    return results, layer_path, area_path


def test_algorithm_writes_footprints_without_signatures(footprint_layer):
    results, layer_path, _ = footprint_layer
    assert results["SCENE_COUNT"] == 3
    assert b"secret" not in layer_path.read_bytes()


def test_filtered_footprint_layer_is_composited_in_qgis(catalogue, footprint_layer, process, tmp_path):
    from qgis.core import QgsVectorLayer

    search_results, _, area_path = footprint_layer
    catalogue.update_state(token=2)
    layer = QgsVectorLayer(search_results["OUTPUT"], "scenes")
    layer.setSubsetString("cloud < 10")
    results = process("composite", SCENES=layer, AREA=area_path, OUTPUT=tmp_path / "clear.tif")
    assert results["COVERED_PERCENT"] == 100
    assert np.allclose(read_all_bands(results["OUTPUT"]), simulate_grassland(SHAPE, 2), atol=1e-4)


def test_trend_fetches_only_red_near_infrared_and_quality_bands(catalogue, data):
    items = []
    for index, year in enumerate(TREND_YEARS):
        reflectance = simulate_grassland(SHAPE, 0)
        reflectance[3, :30] -= 0.01 * index
        items.append(publish_scene(catalogue, data, "usgs", day=f"{year}-07-01", reflectance=reflectance))
    catalogue.update_state(items=items)
    classes = terrasift.vegetation_trend(search(catalogue, start=TREND_YEARS[0])).map.read()
    assert (classes[:30] == 1).all()
    assert (classes[30:] == 3).all()
    file_names = {entry["path"].rpartition("/")[2] for entry in catalogue.list_file_requests()}
    assert file_names == {"red.tif", "nir08.tif", "qa_pixel.tif"}


@pytest.fixture(scope="module")
def ndvi_items(server, data):
    """Eight years of items whose only asset is a declining NDVI."""
    items = []
    for index, year in enumerate(TREND_YEARS):
        reflectance = simulate_grassland(SHAPE, 0) - 0.001 * index
        item = publish_scene(server, data, "usgs", day=f"{year}-07-01", reflectance=reflectance)
        items.append({**item, "assets": {"250m_16_days_NDVI": {"href": item["assets"]["nir08"]["href"]}}})
    return items


def test_ndvi_collection_gives_trend(catalogue, ndvi_items):
    catalogue.update_state(items=ndvi_items)
    assert (terrasift.vegetation_trend(search(catalogue, start=TREND_YEARS[0])).map.read() == 1).all()


def test_ndvi_collection_is_rejected_for_composite(catalogue, ndvi_items):
    catalogue.update_state(items=ndvi_items)
    scenes = search(catalogue, start=TREND_YEARS[0])
    with pytest.raises(TerraSiftError, match="has no red and near-infrared bands"):
        terrasift.composite(scenes)


def publish_product(catalogue, template, name, day, bands, **properties):
    """Return `template` as the item `name`, with an asset for each of `bands` and no band metadata."""
    directory = catalogue.directory / uuid.uuid4().hex
    directory.mkdir()
    for key, values in bands.items():
        write_raster(directory / f"{key}.tif", values)
    assets = {key: {"href": f"{catalogue.url}/files/{directory.name}/{key}.tif"} for key in bands}
    return {
        **template,
        "id": name,
        "assets": assets,
        "properties": {"datetime": f"{day}T00:00:00Z", **properties},
    }


def test_modis_index_items_give_map_of_their_files(catalogue, ndvi_items, tmp_path):
    rng, items, paths = np.random.default_rng(0), [], []
    for index, year in enumerate(range(2005, 2021)):
        is_cloud = rng.random(SHAPE) < 0.03 * index
        ndvi = rng.normal(5000, 100, SHAPE) - 3000 * is_cloud - 60 * index * (np.arange(80) < 20)
        ndvi[rng.random(SHAPE) < 0.02] = -3000
        bands = {
            "250m_16_days_NDVI": ndvi.astype(np.int16),
            "250m_16_days_pixel_reliability": np.int16(3) * is_cloud,
        }
        name = f"MOD13Q1.A{year}193.h26v04.061"
        items.append(
            publish_product(catalogue, ndvi_items[0], name, f"{year}-07-12", bands, platform="terra")
        )
        paths.append(write_raster(tmp_path / f"{name}.tif", list(bands.values()), names=list(bands)))
    catalogue.update_state(items=items)
    classes = terrasift.vegetation_trend(search(catalogue, start=2005)).map.read()
    assert np.array_equal(classes, terrasift.vegetation_trend(paths).map.read())
    assert (classes[:, 20:] == 1).mean() < 0.02


@pytest.mark.parametrize(
    ("name", "platform", "keys", "flags", "scale", "offset"),
    [
        (
            "MOD09A1.A2020185",
            "terra",
            ["sur_refl_b01", "sur_refl_b02", "sur_refl_state_500m"],
            (8, 9),
            1e-4,
            0,
        ),
        ("HLS.S30.T51TVH.2020185T024551.v2.0", "sentinel-2a", ["B04", "B8A", "Fmask"], (64, 66), 1e-4, 0),
        ("HLS.L30.T51TVH.2020185T024551.v2.0", "landsat-8", ["B04", "B05", "Fmask"], (64, 72), 1e-4, 0),
        (
            "LC08_L2SP_120030_20200703",
            "landsat-8",
            ["red", "nir08", "qa_pixel"],
            (21824, 22280),
            2.75e-5,
            -0.2,
        ),
    ],
)
def test_product_table_decodes_items_without_band_metadata(
    catalogue, ndvi_items, name, platform, keys, flags, scale, offset
):
    stored = np.rint((np.full((*SHAPE, 2), [0.24, 0.33]).transpose(2, 0, 1) - offset) / scale).astype(
        np.uint16
    )
    stored[0, 10:20] = 65535
    quality = np.full(SHAPE, flags[0], np.uint16)
    quality[:10] = flags[1]
    properties = {"platform": platform, "s2:processing_baseline": "05.09"}
    bands = dict(zip(keys, [*stored, quality]))
    catalogue.update_state(
        items=[publish_product(catalogue, ndvi_items[0], name, "2020-07-03", bands, **properties)]
    )
    reflectance = terrasift.composite(search(catalogue)).read()
    assert np.isnan(reflectance[:, :20]).all()
    assert np.allclose(reflectance[:, 20:].T, [0.24, 0.33], atol=1e-4)


def search_misreported_sand(catalogue, data, blue, red):
    """Publish a scene without the offset, as an Earth Search item that declares it, and search for it."""
    reflectance = np.array([blue, 0.2, red, 1.375 * red, 0.45, 0.4])[:, None, None] + np.zeros(SHAPE)
    properties = {"earthsearch:boa_offset_applied": False}
    item = publish_scene(catalogue, data, "stactools", "2020-07-01", reflectance, offset=0, **properties)
    catalogue.update_state(items=[item])
    return search(catalogue)


def test_misreported_offset_is_not_applied_to_sand(catalogue, data):
    _, _, red, nir, _, _ = terrasift.composite(search_misreported_sand(catalogue, data, 0.13, 0.24)).read()
    assert np.allclose((nir - red) / (nir + red), 0.158, atol=1e-3)


def test_undecidable_offset_names_other_collection(catalogue, data):
    with pytest.raises(TerraSiftError, match="COLLECTION=sentinel-2-c1-l2a"):
        terrasift.composite(search_misreported_sand(catalogue, data, 0.24, 0.45))
