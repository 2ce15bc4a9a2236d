import numpy as np
import pytest
from rasterio.transform import Affine
from support.rasters import TOP, make_class_blobs, write_raster
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.base.feedback import Feedback
from terrasift.core.legend import Legend
from terrasift.core.pipeline.opening import open_scene
from terrasift.core.pipeline.run import Run
from terrasift.core.unet.labels import open_feature_labels, open_raster_labels
from terrasift.core.vector.features import Features

SHAPE = (96, 96)
TRUTH = make_class_blobs(SHAPE, 2)


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def run(warnings):
    with Run(Feedback(warn=warnings.append)).started() as started:
        yield started


@pytest.fixture
def scenes(tmp_path, run):
    values = np.arange(1, 1 + TRUTH.size, dtype=np.float32).reshape(SHAPE)
    return [open_scene(write_raster(tmp_path / name, values), run) for name in ("a.tif", "b.tif")]


def test_named_classes_are_matched_by_name(tmp_path, run, scenes):
    rasters = [
        write_raster(tmp_path / "first.tif", TRUTH + 1, tags=Legend.numbered(["oil", "sea"]).to_tags()),
        write_raster(tmp_path / "second.tif", 2 - TRUTH, tags=Legend.numbered(["Sea", "Oil"]).to_tags()),
    ]
    legend, sources = open_raster_labels(scenes, rasters, None, run)
    assert legend.names == ["oil", "sea"]
    assert all((source.read(scenes[0].grid.window)[0] == TRUTH).all() for source in sources)


def test_label_rasters_in_different_order_are_rejected(tmp_path, run, scenes):
    rasters = [write_raster(tmp_path / name, TRUTH) for name in ("b.tiff", "a.tiff")]
    with pytest.raises(TerraSiftError, match="different order"):
        open_raster_labels(scenes, rasters, None, run)


def test_single_class_is_rejected(tmp_path, run, scenes):
    raster = write_raster(tmp_path / "constant.tif", TRUTH * 0)
    with pytest.raises(TerraSiftError, match="Fewer than two classes"):
        open_raster_labels(scenes, [raster] * 2, None, run)


def test_label_raster_outside_scene_is_rejected(tmp_path, run, scenes):
    raster = write_raster(tmp_path / "disjoint.tif", TRUTH, transform=Affine(10, 0, 3e5, 0, -10, TOP))
    with pytest.raises(TerraSiftError, match="No label of"):
        open_raster_labels(scenes, [raster] * 2, None, run)


def test_features_without_class_are_rejected(scenes):
    with pytest.raises(TerraSiftError, match="No training feature has a class"):
        open_feature_labels(scenes, Features([]), "cover")


@pytest.mark.parametrize(("unlabelled", "codes", "warning_count"), [(None, [0, 1, 2], 1), (0, [1, 2], 0)])
def test_zero_is_class_with_warning_unless_declared_unlabelled(
    tmp_path, run, scenes, warnings, unlabelled, codes, warning_count
):
    raster = write_raster(tmp_path / "labels.tif", make_class_blobs(SHAPE, 3, sigma=9).astype(np.uint8))
    legend, _ = open_raster_labels(scenes[:1], [raster], unlabelled, run)
    assert legend.codes == codes
    assert sum("counted as a class" in message for message in warnings) == warning_count
