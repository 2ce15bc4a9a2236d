"""Outputs with the extension .vrt, which are written as mosaics."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import rasterio
from rasterio.control import GroundControlPoint
from support.rasters import UTM, make_class_blobs, read_band, simulate_imagery, write_raster
from support.series import make_area
from terrasift import Feedback, Imagery, MapOutput, Run, TerraSiftError, class_areas, fuzzy_cluster
from terrasift.core.base.errors import RunCancelledError

IMAGERY = simulate_imagery(make_class_blobs((300, 530), 3, sigma=9), noise=150)
SIX_FILE_RUN = Run(tile_size=16)


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return write_raster(tmp_path_factory.mktemp("scene") / "scene.tif", IMAGERY)


@pytest.fixture(scope="module", params=[("membership.tif", 0), ("membership.vrt", 900)], ids=str)
def outputs(request, scene, tmp_path_factory):
    """One clustering as single files, and as a mosaic whose directory has since been moved."""
    root, (membership_name, min_patch) = tmp_path_factory.mktemp("outputs"), request.param

    def cluster(directory, map_name, membership_name):
        output = MapOutput(directory / map_name, min_patch, polygons=True, report=directory / "report.html")
        membership = directory / membership_name
        return fuzzy_cluster(
            scene, output, clusters=3, smoothing=1, membership=membership, run=SIX_FILE_RUN
        ).map

    return SimpleNamespace(
        single=cluster(root / "single", "map.tif", "membership.tif"),
        mosaic=cluster(root / "mosaic", "map.vrt", membership_name),
        directory=shutil.move(root / "mosaic", root / "moved"),
        membership_name=membership_name,
    )


@pytest.fixture(scope="module")
def mosaic_template(scene, tmp_path_factory):
    directory = tmp_path_factory.mktemp("template")
    fuzzy_cluster(scene, directory / "map.vrt", clusters=3, run=SIX_FILE_RUN)
    (directory / "map.vrt.parts" / "notes.txt").write_text("unrelated")
    return directory


@pytest.fixture
def existing_mosaic(mosaic_template, tmp_path):
    """A mosaic of six files, with an unrelated file among them."""
    return shutil.copytree(mosaic_template, tmp_path / "output") / "map.vrt"


def test_mosaic_has_same_areas_and_polygons_as_single_file(outputs):
    assert outputs.mosaic.areas.table == outputs.single.areas.table
    assert len(outputs.mosaic.polygons) == len(outputs.single.polygons)


def test_relocated_mosaic_has_same_classes_as_single_file(outputs):
    assert (read_band(outputs.directory / "map.vrt") == outputs.single.read()).all()


def test_extra_layer_of_mosaic_has_same_values_as_single_file(outputs):
    expected = read_band(outputs.single.path.with_name("membership.tif"), None)
    assert (read_band(outputs.directory / outputs.membership_name, None) == expected).all()


def test_relocated_mosaic_is_valid_input(outputs):
    assert class_areas(outputs.directory / "map.vrt").table == outputs.single.areas.table


def test_mosaic_has_same_style_as_single_file(outputs):
    assert (outputs.directory / "map.qml").read_bytes() == outputs.single.path.with_suffix(
        ".qml"
    ).read_bytes()


def test_mosaic_leaves_no_intermediate_directory(outputs):
    names = {path.name for path in outputs.directory.iterdir() if path.is_dir()}
    assert names <= {"map.vrt.parts", f"{outputs.membership_name}.parts"}


def test_mosaic_has_one_file_for_each_tile_group(outputs):
    assert len(list((outputs.directory / "map.vrt.parts").iterdir())) == 6


def test_mosaic_tile_is_georeferenced_cog_with_colour_table(outputs):
    with (
        rasterio.open(outputs.directory / "map.vrt.parts" / "row256_column256.tif") as tile,
        rasterio.open(outputs.single.path) as single,
    ):
        assert tile.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert tile.xy(0, 0) == single.xy(256, 256)
        assert tile.crs == single.crs
        assert tile.colormap(1) == single.colormap(1)


def test_cancellation_preserves_existing_mosaic(scene, existing_mosaic):
    expected, fractions = read_files(existing_mosaic.parent), [0]
    feedback = Feedback(on_progress=fractions.append, is_cancelled=lambda: fractions[-1] > 0.9)
    with pytest.raises(RunCancelledError):
        fuzzy_cluster(scene, existing_mosaic, clusters=2, run=Run(feedback, tile_size=16))
    assert read_files(existing_mosaic.parent) == expected


def test_mosaic_that_contains_the_input_is_rejected(existing_mosaic):
    expected = read_files(existing_mosaic.parent)
    with pytest.raises(TerraSiftError, match="also an input"):
        fuzzy_cluster(existing_mosaic.parent / "map.vrt.parts/row0_column0.tif", existing_mosaic, clusters=2)
    assert read_files(existing_mosaic.parent) == expected


def test_new_mosaic_replaces_previous_tiles_and_keeps_unrelated_files(scene, existing_mosaic):
    imagery = Imagery(scene, area=make_area(0, 0, 100, 80))
    classes = fuzzy_cluster(imagery, existing_mosaic, clusters=2, run=SIX_FILE_RUN).map.read()
    assert (classes[:80, :100] < 3).all()
    assert (classes != 255).sum() == 8000
    names = {path.name for path in existing_mosaic.with_name("map.vrt.parts").iterdir()}
    assert names == {"row0_column0.tif", "notes.txt"}


def test_mosaic_preserves_ground_control_points(tmp_path):
    gcps = [GroundControlPoint(y, x, 4e5 + 10 * x, 4e6 - 10 * y) for y, x in [(0, 0), (0, 530), (300, 0)]]
    scene = write_raster(tmp_path / "scene.tif", IMAGERY.astype(np.float32), UTM, None, gcps=gcps)
    result = fuzzy_cluster(scene, tmp_path / "map.vrt", clusters=3, run=SIX_FILE_RUN).map
    assert class_areas(result).table == result.areas.table
    with rasterio.open(tmp_path / "map.vrt.parts" / "row256_column256.tif") as tile:
        origin = tile.gcps[0][0]
    assert (origin.row, origin.col, origin.x) == (-256, -256, 4e5)


def test_qgis_displays_mosaic_classes(process, scene, tmp_path):
    from qgis.core import QgsRasterLayer

    results = process("fuzzycluster", INPUT=scene, CLUSTERS=3, OUTPUT=tmp_path / "map.vrt")
    layer = QgsRasterLayer(results["OUTPUT"])
    assert [entry.label for entry in layer.renderer().classes()] == ["Cluster 1", "Cluster 2", "Cluster 3"]
