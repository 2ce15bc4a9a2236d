import numpy as np
import pytest
from support.rasters import make_class_blobs
from terrasift.core.unet.method.chips import UNLABELLED, Chip
from terrasift.core.unet.method.patches import PatchSampler
from terrasift.core.unet.method.scaling import BandScaling


@pytest.fixture(scope="module", params=[1, 0.1], ids=["dense", "sparse"])
def batch(request):
    """Augmented patches of a chip whose one band determines the class."""
    rng = np.random.default_rng(0)
    classes = make_class_blobs((90, 200), 3).astype(np.int8)
    chip = Chip(np.float32([-20, 0, 20])[classes][None], classes)
    chip = chip.select_labels(rng.random(classes.shape) < request.param)
    scaling = BandScaling(np.zeros(1, np.float32), np.ones(1, np.float32))
    return PatchSampler([chip], chip.count_classes(3)[None], scaling, rng).sample_batch(32)


def test_batch_contains_every_class(batch):
    _, labels = batch
    assert set(labels[labels != UNLABELLED]) == {0, 1, 2}


def test_augmentation_keeps_labels_aligned_with_imagery(batch):
    inputs, labels = batch
    is_labelled = labels != UNLABELLED
    assert (np.digitize(inputs[:, 0], [-1.5, 1.5])[is_labelled] == labels[is_labelled]).all()


def test_pixels_outside_chip_are_nodata_and_unlabelled(batch):
    inputs, labels = batch
    is_nodata = inputs[:, 1]
    assert is_nodata.any()
    assert not is_nodata[labels != UNLABELLED].any()
