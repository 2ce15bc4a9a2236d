"""Joint classification of dates: false change is removed, real change remains, and areas have intervals."""

import numpy as np
import pytest
from support.rasters import PIXEL_KM2, make_box, make_class_blobs, read_band, write_raster
from support.training import make_training_sites
from terrasift import Run, TerraSiftError, monitor_desertification

NAMES = ("crop", "grass", "sand")
SPECTRA = np.array([[400, 700, 450, 4200], [700, 1050, 1150, 2700], [1700, 2500, 3300, 4000]]).T
CLASSES = make_class_blobs((120, 120), 3, sigma=8)
ROWS, COLUMNS = np.indices(CLASSES.shape)
STABLE_SITES = [  # in the southern half, which never changes
    site
    for site in make_training_sites(np.where(ROWS < 60, 3, CLASSES), [*NAMES, None], sites_per_class=5)
    if site["properties"]["class"]
]
OPTIONS = {"training": STABLE_SITES, "class_fields": "class", "desert_classes": "sand"}


def simulate_scene(sand_fraction, seed):
    """Mix sand into CLASSES, and apply noise and a gain that depend on `seed`."""
    values = (1 - sand_fraction) * SPECTRA[:, CLASSES] + sand_fraction * SPECTRA[:, 2, None, None]
    return np.float32(
        (values + np.random.default_rng(seed).normal(0, 120, values.shape)) * (1 + seed % 3 / 10)
    )


def write_scenes(directory, scenes):
    return [write_raster(directory / f"{2000 + index}.tif", values) for index, values in enumerate(scenes)]


def make_northern_mask(pixel_count):
    """Select the first `pixel_count` grass pixels, row by row."""
    is_grass = (CLASSES == 1) & (ROWS < 60)
    return is_grass & (is_grass.cumsum().reshape(is_grass.shape) <= pixel_count)


@pytest.fixture(scope="module")
def ambiguous_paths(tmp_path_factory):
    """Two dates without change. The northern grass is half sand, so noise determines its class."""
    sand_fraction = 0.5 * make_northern_mask(np.inf)
    return write_scenes(
        tmp_path_factory.mktemp("ambiguous"), [simulate_scene(sand_fraction, seed) for seed in (0, 1)]
    )


@pytest.fixture(scope="module")
def unchanged_result(ambiguous_paths):
    return monitor_desertification(ambiguous_paths, **OPTIONS)


@pytest.fixture(scope="module")
def patch_paths(tmp_path_factory):
    """Three dates. 1 % of the scene becomes sand on the second, on which half of the scene is nodata."""
    scenes = [simulate_scene(make_northern_mask(count), seed) for seed, count in enumerate([0, 144, 144])]
    scenes[1][:, (COLUMNS < 60) & (ROWS < 60)] = np.nan
    return write_scenes(tmp_path_factory.mktemp("patch"), scenes)


@pytest.fixture(scope="module")
def patch_result(patch_paths):
    zones = [make_box(0, 0, 120, 60, name="north"), make_box(0, 60, 120, 120, name="south")]
    return monitor_desertification(patch_paths, zones=zones, zone_field="name", **OPTIONS)


def test_joint_default_removes_false_change_of_independent_dates(ambiguous_paths, unchanged_result):
    independent = monitor_desertification(ambiguous_paths, temporal="independent", classifier="BP", **OPTIONS)
    assert independent.overall.total.changed_km2 > 100 * PIXEL_KM2
    assert independent.net_interval.includes_zero
    assert unchanged_result.overall.total.changed_km2 < 10 * PIXEL_KM2


def test_summary_shows_no_change_if_interval_includes_zero(unchanged_result):
    report = unchanged_result.report.read_text()
    assert unchanged_result.net_interval.includes_zero
    assert "No change was shown" in report
    assert "the desert grew" not in report and "the desert shrank" not in report


def test_ambiguous_classes_have_wider_area_intervals(unchanged_result):
    widths = {row["name"]: row["high_km2"] - row["low_km2"] for row in unchanged_result.areas}
    assert widths["sand"] > 100 * PIXEL_KM2 > widths["crop"]


def test_one_percent_patch_is_measured_across_nodata(patch_result):
    assert patch_result.overall.total.net_km2 == pytest.approx(144 * PIXEL_KM2, rel=0.1)
    assert patch_result.net_interval.low > 0
    assert (patch_result.maps[1].read()[:60, :60] == 255).all()


def test_each_zone_has_an_interval(patch_result):
    *_, north, south = patch_result.changes
    assert 0 < north["net_low_km2"] <= north["net_km2"] <= north["net_high_km2"]
    assert south["net_low_km2"] <= 0 <= south["net_high_km2"]


def test_report_has_accuracy_of_each_date_in_pixels_and_polygons(patch_paths):
    sections = []
    monitor_desertification(patch_paths, min_patch=500, run=Run(on_report=sections.extend), **OPTIONS)
    blocks = {section.title: section.blocks for section in sections}
    for year in (2000, 2001, 2002):
        classes, matrix = blocks[f"Accuracy on {year}"]
        assert classes.column("Polygons") == classes.column("Polygons correct") == [5, 5, 5]
        assert classes.column("users_accuracy") == classes.column("producers_accuracy") == [1, 1, 1]
        assert matrix.column("sand") == [0, 0, 5 * 25]


def test_slow_encroachment_over_ten_dates_is_measured(tmp_path):
    is_encroached = make_northern_mask(np.inf)
    scenes = [simulate_scene(is_encroached * 0.7 * index / 9, index) for index in range(10)]
    result = monitor_desertification(write_scenes(tmp_path, scenes), **OPTIONS)
    assert result.overall.total.net_km2 == pytest.approx(is_encroached.sum() * PIXEL_KM2, rel=0.1)


def test_shared_clusters_have_the_same_meaning_on_each_date(patch_paths):
    result = monitor_desertification(patch_paths, clusters=3, desert_classes=[3])
    assert result.overall.total.changed_km2 == pytest.approx(144 * PIXEL_KM2, rel=0.1)
    assert result.overall.total.net_km2 == pytest.approx(144 * PIXEL_KM2, rel=0.1)
    assert result.net_interval is None


def test_joint_maps_do_not_depend_on_tile_size(patch_paths):
    small, large = (
        monitor_desertification(patch_paths, clusters=6, run=Run(tile_size=size)) for size in (32, 256)
    )
    for actual, expected in zip(small.maps, large.maps):
        assert (actual.read() == expected.read()).all()


def test_minimum_mapping_unit_applies_to_joint_maps(patch_paths):
    raw, sieved = (
        monitor_desertification(patch_paths, clusters=6, min_patch=area).maps[0] for area in (0, 900)
    )
    assert np.count_nonzero(np.diff(sieved.read())) < np.count_nonzero(np.diff(raw.read())) / 2
    assert sieved.areas.table.column("pixels") == np.bincount(sieved.read().ravel(), minlength=7)[1:].tolist()


def test_clusters_with_training_are_rejected(patch_paths):
    with pytest.raises(TerraSiftError, match="CLUSTERS=3 cannot be combined with TRAINING"):
        monitor_desertification(patch_paths, clusters=3, **OPTIONS)


def test_real_unchanged_pixels_keep_their_cluster(data):
    paths = sorted((data / "change-taizhou").glob("landsat_*.tif"))
    is_changed = monitor_desertification(paths, clusters=4).overall.map.read() == 1
    reference = read_band(data / "change-taizhou/reference.tif")
    assert is_changed[reference == 1].mean() < 0.015
    assert is_changed[reference == 2].mean() > 0.85


@pytest.mark.optional
def test_dask_matches_local_maps_and_intervals(patch_paths, patch_result):
    from support.clusters import start_dask_cluster

    with start_dask_cluster(1) as (address, _):
        result = monitor_desertification(patch_paths, run=Run(scheduler=address, tile_size=64), **OPTIONS)
    assert result.net_interval == pytest.approx(patch_result.net_interval)
    for actual, expected in zip(result.maps, patch_result.maps):
        assert (actual.read() == expected.read()).all()


@pytest.mark.parametrize(
    ("parameters", "is_valid"), [({}, True), ({"CLUSTERS": "4"}, True), ({"CLUSTERS": 1}, False)]
)
def test_algorithm_checks_cluster_count(qgis, tmp_path, parameters, is_valid):
    from qgis.core import QgsApplication, QgsProcessingContext

    algorithm = QgsApplication.processingRegistry().algorithmById("terrasift:monitordesertification")
    values = {"OUTPUT_FOLDER": str(tmp_path), **parameters}
    assert algorithm.checkParameterValues(values, QgsProcessingContext())[0] == is_valid
