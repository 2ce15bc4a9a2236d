"""Properties of every workflow that maps a scene."""

import os
import subprocess

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from rasterio.transform import Affine
from rasterio.windows import Window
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
from support.training import make_training_sites
from terrasift import Feedback, Imagery, MapOutput, Run
from terrasift.core.base.errors import RunCancelledError
from terrasift.core.workflows.classify import classify_desertification
from terrasift.core.workflows.fuzzy_cluster import fuzzy_cluster
from terrasift.core.workflows.genetic_cluster import genetic_cluster
from terrasift.core.workflows.multi_threshold import multi_threshold

CLASSES = make_class_blobs((150, 170), 4, sigma=9)
IMAGERY = simulate_imagery(CLASSES, noise=250)
WORKFLOWS = {
    "fuzzy": fuzzy_cluster,
    "smoothed": lambda *paths, run: fuzzy_cluster(*paths, clusters=4, smoothing=2, every_pixel=True, run=run),
    "genetic": genetic_cluster,
    "thresholds": multi_threshold,
    "classifier": lambda *paths, run: classify_desertification(
        *paths, make_training_sites(CLASSES), "class", run=run
    ),
}


@pytest.fixture
def scene(tmp_path):
    return write_raster(tmp_path / "scene.tif", IMAGERY)


@pytest.fixture(scope="module")
def area_maps(tmp_path_factory):
    """The maps of one area of interest in a small scene, and in a huge VRT that contains only that scene."""
    directory = tmp_path_factory.mktemp("area")
    scene = write_raster(
        directory / "scene.tif", simulate_imagery(make_class_blobs((300, 300), 3), noise=100)
    )
    bounds = [str(edge) for edge in (LEFT - 409_000, TOP - 300_000, LEFT + 300_000, TOP + 307_000)]
    subprocess.run(["gdalbuildvrt", "-q", "-te", *bounds, directory / "mosaic.vrt", scene], check=True)
    output = MapOutput(min_patch=2000, polygons=True, report=directory / "report.html")
    return [
        multi_threshold(Imagery(path, area=[make_box(10, 5, 290, 280)]), output).map
        for path in (scene, directory / "mosaic.vrt")
    ]


@pytest.mark.parametrize("name", WORKFLOWS)
def test_map_is_independent_of_tile_size_and_thread_count(scene, tmp_path, name):
    expected = WORKFLOWS[name](scene, tmp_path / "single.tif", run=Run(threads=1)).map
    actual = WORKFLOWS[name](scene, tmp_path / "tiled.tif", run=Run(threads=3, tile_size=32)).map
    assert (actual.read() == expected.read()).all()
    assert actual.areas.table == expected.areas.table


@given(margins=st.tuples(*[st.integers(0, 40)] * 4), seed=st.integers(0, 99))
def test_map_and_areas_are_independent_of_nodata_padding(tmp_path_factory, margins, seed):
    directory, (top, bottom, left, right) = tmp_path_factory.mktemp("run"), margins
    values = IMAGERY[:, :50, :60].clip(1) * (make_class_blobs((50, 60), 4, seed, 2) > 0)
    scene = write_raster(directory / "scene.tif", values, nodata=0)
    padded_scene = write_raster(
        directory / "padded_scene.tif",
        np.pad(values, ((0, 0), (top, bottom), (left, right))),
        transform=Affine(10, 0, LEFT - 10 * left, 0, -10, TOP + 10 * top),
        nodata=0,
    )
    expected = fuzzy_cluster(scene, directory / "map.tif", clusters=3, smoothing=1).map
    actual = fuzzy_cluster(padded_scene, directory / "padded_map.tif", clusters=3, smoothing=1).map
    assert (read_band(actual.path)[top : top + 50, left : left + 60] == read_band(expected.path)).all()
    areas_km2 = actual.areas.table.column("area_km2")
    assert areas_km2 == pytest.approx(expected.areas.table.column("area_km2"), rel=1e-7)
    assert sum(areas_km2) == pytest.approx(np.count_nonzero(values[0]) * PIXEL_KM2, rel=1e-6)


def test_progress_reaches_one_in_many_steps(scene, tmp_path):
    fractions = []
    output = MapOutput(tmp_path / "map.tif", min_patch=500, polygons=True)
    fuzzy_cluster(scene, output, run=Run(Feedback(on_progress=fractions.append)))
    assert len(set(fractions)) > 20
    assert fractions[-1] == pytest.approx(1)


@pytest.mark.parametrize("name", ["fuzzy", "classifier"])
@pytest.mark.parametrize("cancel_fraction", [0.05, 0.3, 0.6, 0.8, 1])
def test_cancellation_preserves_previous_output(scene, tmp_path, name, cancel_fraction):
    (tmp_path / "map.tif").write_bytes(b"earlier result")
    fractions = [0]
    feedback = Feedback(
        on_progress=fractions.append, is_cancelled=lambda: max(fractions) >= cancel_fraction - 1e-9
    )
    output = MapOutput(tmp_path / "map.tif", min_patch=500, polygons=True)
    with pytest.raises(RunCancelledError):
        WORKFLOWS[name](scene, output, run=Run(feedback, tile_size=64))
    assert sorted(os.listdir(tmp_path)) == ["map.tif", "scene.tif"]
    assert (tmp_path / "map.tif").read_bytes() == b"earlier result"


def test_area_in_huge_raster_gives_same_classes(area_maps):
    small, huge = area_maps
    with rasterio.open(huge.path) as dataset:
        actual = dataset.read(1, window=Window(40_890, 30_690, 320, 320))
    assert (actual == np.pad(small.read(), 10, constant_values=255)).all()


def test_area_in_huge_raster_gives_same_patches(area_maps):
    small, huge = area_maps
    assert huge.patches == small.patches
    assert len(huge.polygons) == len(small.polygons)


def test_area_in_huge_raster_gives_same_total_area(area_maps):
    small, huge = area_maps
    assert huge.areas.total_km2 == pytest.approx(small.areas.total_km2, rel=1e-5)


def test_area_in_huge_raster_gives_sparse_file(area_maps):
    assert area_maps[1].path.stat().st_size < 2e6
