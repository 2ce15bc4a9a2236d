import numpy as np
import pytest
from rasterio.transform import Affine
from support.rasters import LEFT, TOP, make_box, make_class_blobs, write_raster
from terrasift.core.base.feedback import SILENT
from terrasift.core.pipeline.opening import open_scene
from terrasift.core.pipeline.run import Run
from terrasift.core.unet import chips as chips_module
from terrasift.core.unet.chips import LabelledScene, extract_chips
from terrasift.core.unet.labels import open_feature_labels, open_raster_labels
from terrasift.core.vector.features import Features

SIZE = 96
NO_GEOREFERENCE = {"crs": None, "transform": None}


@pytest.fixture
def run():
    with Run(SILENT).started() as started:
        yield started


def open_indexed_scene(path, run, first_id=1, size=SIZE, **profile):
    """Open a scene in which each pixel's value is a unique identifier."""
    values = np.arange(first_id, first_id + size**2, dtype=np.float32).reshape(size, size)
    return open_scene(write_raster(path, values, **profile), run)


def extract_from_sources(scenes, legend, sources, run):
    return extract_chips(list(map(LabelledScene, scenes, sources)), legend, np.random.default_rng(0), run)


def extract_from_rasters(scenes, rasters, run, unlabelled=None):
    return extract_from_sources(scenes, *open_raster_labels(scenes, rasters, unlabelled, run), run)


def get_labels_by_pixel_id(store):
    return {
        int(pixel_id): int(label)
        for chip in store
        for pixel_id, label in zip(chip.bands[0][chip.labels >= 0], chip.labels[chip.labels >= 0])
    }


def count_two_classes(*stores):
    return sum(chip.count_classes(2) for store in stores for chip in store).tolist()


def assert_no_leakage(chips):
    training_ids = np.concatenate([chip.bands.ravel() for chip in chips.training])
    validation_ids = list(get_labels_by_pixel_id(chips.validation))
    assert validation_ids
    assert not np.isin(validation_ids, training_ids).any()


def split_images(directory, run, image_count):
    """Return the chips of fully labelled images that have no CRS, and the true classes."""
    scenes = [
        open_indexed_scene(directory / f"{index}.tif", run, 1 + index * SIZE**2, **NO_GEOREFERENCE)
        for index in range(image_count)
    ]
    truth = np.array([make_class_blobs((SIZE, SIZE), 3, seed) for seed in range(image_count)])
    rasters = [
        write_raster(directory / f"labels{index}.tif", classes, **NO_GEOREFERENCE)
        for index, classes in enumerate(truth)
    ]
    return extract_from_rasters(scenes, rasters, run), truth


@pytest.fixture
def polygon_chips(tmp_path, run):
    """Chips from six field polygons, one sea polygon, one outside the scene and one with no class."""
    scenes = [open_indexed_scene(tmp_path / "scene.tif", run)]
    features = [
        make_box(0, 32, 64, 96, cover="sea"),
        make_box(500, 500, 510, 510, cover="outside"),
        make_box(0, 9, 5, 20, cover=None),
        *(make_box(12 * index, 0, 12 * index + 10, 7, cover="field") for index in range(6)),
    ]
    return extract_from_sources(
        scenes, *open_feature_labels(scenes, Features.from_input(features), "cover"), run
    )


@pytest.mark.parametrize("image_count", [1, 6])
def test_training_chips_exclude_validation_pixels(tmp_path, run, image_count):
    chips, _ = split_images(tmp_path, run, image_count)
    assert_no_leakage(chips)


@pytest.mark.parametrize("image_count", [1, 6])
def test_split_preserves_every_label(tmp_path, run, image_count):
    chips, truth = split_images(tmp_path, run, image_count)
    labels = {**get_labels_by_pixel_id(chips.training), **get_labels_by_pixel_id(chips.validation)}
    assert labels == dict(enumerate(truth.ravel().tolist(), 1))


@pytest.mark.parametrize("image_count", [1, 6])
def test_validation_set_reaches_target_fraction(tmp_path, run, image_count):
    chips, truth = split_images(tmp_path, run, image_count)
    assert 0.15 <= len(get_labels_by_pixel_id(chips.validation)) / truth.size < 0.35


def test_many_images_are_split_by_image(tmp_path, run):
    chips, _ = split_images(tmp_path, run, 6)
    assert len(get_labels_by_pixel_id(chips.validation)) % SIZE**2 == 0


def test_scenes_on_same_grid_have_same_validation_area(tmp_path, run):
    scenes = [open_indexed_scene(tmp_path / f"{index}.tif", run) for index in range(6)]
    rasters = [write_raster(tmp_path / "labels.tif", make_class_blobs((SIZE, SIZE), 2))] * 6
    assert_no_leakage(extract_from_rasters(scenes, rasters, run))


def test_class_outside_scene_is_dropped(polygon_chips):
    assert polygon_chips.legend.names == ["field", "sea"]


def test_training_chips_exclude_validation_polygons(polygon_chips):
    assert_no_leakage(polygon_chips)


def test_many_polygons_are_split_by_feature_and_single_polygon_by_block(polygon_chips):
    assert count_two_classes(polygon_chips.validation) == [70, 3 * 16**2]
    assert count_two_classes(polygon_chips.training) == [350, 13 * 16**2]


def test_coarser_label_raster_retains_codes_and_ignores_unlabelled_value(tmp_path, run):
    scenes = [open_indexed_scene(tmp_path / "scene.tif", run)]
    coarse = np.float32([0, 311, 9, np.nan])[make_class_blobs((SIZE // 2, SIZE // 2), 4, sigma=3)]
    raster = write_raster(tmp_path / "labels.tif", coarse, transform=Affine(20, 0, LEFT, 0, -20, TOP))
    chips = extract_from_rasters(scenes, [raster], run, unlabelled=9)
    assert chips.legend.codes == [0, 311]
    assert count_two_classes(chips.training, chips.validation) == [
        4 * (coarse == 0).sum(),
        4 * (coarse == 311).sum(),
    ]


def test_subsampling_retains_rare_class(tmp_path, run, monkeypatch):
    monkeypatch.setattr(chips_module, "MAX_SCRATCH_BYTES", 2 * 5 * 512**2)
    scenes = [open_indexed_scene(tmp_path / "scene.tif", run, size=1536)]
    truth = np.zeros((1536, 1536), np.uint8)
    truth[1400:1410, 700:710] = 1
    chips = extract_from_rasters(scenes, [write_raster(tmp_path / "labels.tif", truth)], run)
    assert count_two_classes(chips.training, chips.validation) == [2 * 512**2 - 100, 100]
