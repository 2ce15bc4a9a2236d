"""The detect_change workflow, and the class areas that its transitions must sum to."""

import csv

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from rasterio.transform import Affine
from support.rasters import (
    LEFT,
    PIXEL_KM2,
    TOP,
    make_box,
    make_class_blobs,
    read_band,
    simulate_imagery,
    write_raster,
)
from support.scenes import make_logged_run
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.legend import Legend
from terrasift.core.pipeline.run import Run
from terrasift.core.workflows.class_areas import class_areas
from terrasift.core.workflows.detect_change import detect_change

BEFORE = np.array([[1, 1, 1, 2, 2, 2, 3, 3, 3, 255, 1]], np.uint8)
AFTER = np.array([[1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 255]], np.uint8)
CHANGE_CODE_CASES = [
    ({}, [0, 1, 1, 1, 0, 1, 1, 1, 0]),
    ({"desert_classes": [2, "3", 7]}, [0, 2, 2, 3, 1, 1, 3, 1, 1]),
    ({"desert_classes": [2, 3], "graded": True}, [0, 2, 2, 3, 1, 4, 3, 5, 1]),
    ({"desert_classes": [3, 2], "graded": True}, [0, 2, 2, 3, 1, 5, 3, 4, 1]),
]
OPTION_CASES = [options for options, _ in CHANGE_CODE_CASES]


def write_map_pair(directory, before=BEFORE, after=AFTER, legends=(None, None)):
    return [
        write_raster(directory / name, classes, nodata=255, tags=legend and legend.to_tags())
        for name, classes, legend in zip(("before.tif", "after.tif"), (before, after), legends)
    ]


@pytest.fixture
def named_maps(tmp_path):
    """Maps whose classes have the same names, but other codes and letter case."""
    legends = (
        Legend.numbered(["grass", "sand"]).with_desert(["sand"]),
        Legend.numbered(["crop", "Grass", "SAND"]),
    )
    return write_map_pair(tmp_path, np.uint8([[1, 2, 1, 2]]), np.uint8([[2, 3, 3, 1]]), legends)


@pytest.mark.parametrize(("options", "expected"), CHANGE_CODE_CASES)
def test_change_map_has_expected_codes(tmp_path, options, expected):
    detect_change(*write_map_pair(tmp_path), tmp_path / "change.tif", **options)
    assert read_band(tmp_path / "change.tif").tolist() == [[*expected, 255, 255]]


@pytest.mark.parametrize("options", OPTION_CASES)
def test_from_to_map_numbers_each_transition(tmp_path, options):
    detect_change(*write_map_pair(tmp_path), from_to=tmp_path / "from_to.tif", **options)
    assert read_band(tmp_path / "from_to.tif").tolist() == [[*range(1, 10), 255, 255]]


@pytest.mark.parametrize("options", OPTION_CASES)
def test_changed_area_counts_every_class_change(tmp_path, options):
    assert detect_change(*write_map_pair(tmp_path), **options).changed_km2 == pytest.approx(6 * PIXEL_KM2)


@pytest.mark.parametrize("options", OPTION_CASES[1:])
def test_gain_and_net_change_follow_desert_classes(tmp_path, options):
    result = detect_change(*write_map_pair(tmp_path), **options)
    assert result.gain_km2 == pytest.approx(2 * PIXEL_KM2, abs=1e-9)
    assert result.net_km2 == pytest.approx(0, abs=1e-9)


def test_gain_and_net_change_are_none_without_desert_classes(tmp_path):
    result = detect_change(*write_map_pair(tmp_path))
    assert result.gain_km2 is None
    assert result.net_km2 is None


def test_gain_is_red_and_loss_is_blue(tmp_path):
    detect_change(*write_map_pair(tmp_path), tmp_path / "change.tif", desert_classes=[3])
    with rasterio.open(tmp_path / "change.tif") as dataset:
        assert [np.argmax(dataset.colormap(1)[code][:3]) for code in (2, 3)] == [0, 2]


def test_named_classes_are_matched_by_name(named_maps):
    run, log = make_logged_run()
    table = detect_change(*named_maps, run=run).table
    transitions = [(row["from_name"], row["to_name"]) for row in table if row["pixels"]]
    assert transitions == [("grass", "grass"), ("grass", "sand"), ("sand", "sand"), ("sand", "crop")]
    assert any("sand (2 = 3)" in line for line in log)


def test_desert_classes_default_to_stored_legend(named_maps):
    assert detect_change(*named_maps).map.read().tolist() == [[0, 1, 2, 3]]


def test_later_map_is_resampled_without_new_classes(tmp_path):
    classes = make_class_blobs((30, 40), 3, sigma=2) * np.uint8(10)
    finer_map = write_raster(
        tmp_path / "after.tif",
        np.kron(classes, np.ones((4, 4), np.float32))[:, 20:],
        transform=Affine(2.5, 0, LEFT + 50, 0, -2.5, TOP),
    )
    result = detect_change(write_raster(tmp_path / "before.tif", classes), finer_map)
    assert result.changed_km2 == 0
    assert result.legend.codes == [0, 10, 20]
    assert result.areas.total_km2 == pytest.approx(30 * 35 * PIXEL_KM2, rel=1e-6)


@given(
    seed=st.integers(0, 999),
    dtype=st.sampled_from(["int8", "int16", "int32", "float32"]),
    code_step=st.sampled_from([1, 60]),
)
def test_transitions_sum_to_class_areas_of_both_dates(tmp_path_factory, seed, dtype, code_step):
    directory = tmp_path_factory.mktemp("run")
    if dtype != "int8":
        code_step **= 2
    elif rasterio.__gdal_version__ < "3.7" and rasterio.__version__ < "1.4":
        dtype = "int16"
    paths = []
    for date_index in (0, 1):
        classes = (make_class_blobs((40, 50), 4, seed + date_index, 2).astype(int) - 2) * code_step
        transform = Affine(0.5, 0, 10, 0, -0.5, 70)
        paths.append(
            write_raster(directory / f"{date_index}.tif", classes.astype(dtype), "EPSG:4326", transform)
        )
    transitions = detect_change(*paths, directory / "change.tif", run=Run(tile_size=16)).table
    for path, column in zip(paths, ("from_class", "to_class")):
        for row in class_areas(path).table:
            assert row["class"] % code_step == 0
            total_km2 = sum(cell["area_km2"] for cell in transitions if cell[column] == row["class"])
            assert total_km2 == pytest.approx(row["area_km2"], rel=1e-12)


def test_transitions_match_published_plum_island_table(data):
    directory = data / "change-plum-island"
    table = detect_change(directory / "landuse_1985.tif", directory / "landuse_1991.tif").table
    with (directory / "published_transitions_1985_1991.csv").open() as file:
        assert table.column("pixels") == [int(cell) for row in list(csv.reader(file))[1:] for cell in row[1:]]


def test_disjoint_maps_are_rejected(tmp_path):
    before, _ = write_map_pair(tmp_path)
    after = write_raster(tmp_path / "far.tif", AFTER, transform=Affine(10, 0, LEFT + 9999, 0, -10, TOP))
    with pytest.raises(TerraSiftError, match="no valid area in common"):
        detect_change(before, after, tmp_path / "change.tif")
    assert not (tmp_path / "change.tif").exists()


def test_unknown_desert_class_is_rejected(tmp_path):
    with pytest.raises(TerraSiftError, match='no class "9"'):
        detect_change(*write_map_pair(tmp_path), tmp_path / "change.tif", desert_classes=[9])
    assert not (tmp_path / "change.tif").exists()


def test_unrelated_legends_are_rejected(tmp_path):
    paths = write_map_pair(tmp_path, legends=(Legend.numbered("abc"), Legend.numbered("xyz")))
    with pytest.raises(TerraSiftError, match="no class name in common"):
        detect_change(*paths, tmp_path / "change.tif")
    assert not (tmp_path / "change.tif").exists()


@pytest.mark.parametrize(
    "values",
    [
        simulate_imagery(make_class_blobs((60, 60), 3)),
        simulate_imagery(make_class_blobs((60, 60), 3), 1, noise=100) // 10,
        np.full((9, 9), 0.5, np.float32),
    ],
    ids=["bands", "grey", "fractions"],
)
def test_class_areas_rejects_imagery(tmp_path, values):
    with pytest.raises(TerraSiftError, match="is not a class map"):
        class_areas(write_raster(tmp_path / "scene.tif", values))


def test_class_areas_supports_overlapping_and_multipart_zones(tmp_path):
    classes = make_class_blobs((40, 50), 3, sigma=2)
    zones = [
        make_box(0, 0, 20, 40, name="a"),
        make_box(10, 0, 30, 40, name="a"),
        make_box(25, 0, 40, 10, name="b"),
        make_box(900, 0, 910, 9, name="outside"),
    ]
    result = class_areas(
        write_raster(tmp_path / "map.tif", classes), zones=zones, zone_field="name", run=Run(tile_size=16)
    )
    for name, zone_classes in (("a", classes[:, :30]), ("b", classes[:10, 25:40]), ("outside", classes[:0])):
        expected = np.bincount(zone_classes.ravel(), minlength=3).tolist()
        assert [row["pixels"] for row in result.table if row["zone"] == name] == expected
    assert result.whole.total_km2 == pytest.approx(1300 * PIXEL_KM2, rel=1e-6)
