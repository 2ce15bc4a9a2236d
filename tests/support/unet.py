"""Untrained networks and simulated training data for the U-Net's tests. PyTorch is imported on first use."""

import numpy as np
from terrasift.core.legend import Legend
from terrasift.core.unet.method.settings import DILATED, DILATIONS

from .rasters import make_class_blobs, write_raster

PRETRAINED = "pretrained"
BAND_NAMES = ("VV", "VH")
CLASS_NAMES = ["<b>沙</b>", "=1+1"]  # they must not be interpreted as HTML or as a formula


def make_resnet_weights():
    """Return random weights in the layout of a pretrained ResNet-18."""
    import torch
    from terrasift.core.unet.method.pretrained import build_resnet_stages

    torch.manual_seed(0)
    return {name: weight.numpy() for name, weight in build_resnet_stages(3).state_dict().items()}


def build_network(architecture):
    """Return an untrained network for two bands and four classes. `architecture` is in DILATIONS, or PRETRAINED."""
    from terrasift.core.unet.method.network import UNet
    from terrasift.core.unet.method.pretrained import PretrainedUNet

    rng = np.random.default_rng(0)
    if architecture == PRETRAINED:
        return PretrainedUNet(
            make_resnet_weights(), channel_count=3, class_count=4, dilations=DILATIONS[DILATED], rng=rng
        )
    return UNet(3, 4, DILATIONS[architecture], rng)


def simulate_textures(shape, seed):
    """Return two bands and the classes 1 and 2, which have the same values and differ only in texture."""
    classes, rng = make_class_blobs(shape, 2, seed, sigma=14), np.random.default_rng(seed)
    stripes, noise = np.indices(shape)[1] // 2 % 2, rng.integers(2, size=shape)
    band = 100 + 50 * np.where(classes, stripes, noise) + rng.normal(0, 3, shape)
    return np.float32([band, rng.normal(500, 20, shape)]), classes + 1


def train_on_textures(directory, **options):
    """Write scene.tif and labels.tif to `directory`, train model.onnx on them, and return the result."""
    from terrasift.core.workflows.train_unet import train_unet

    bands, classes = simulate_textures((160, 160), 0)
    labels = write_raster(directory / "labels.tif", classes, tags=Legend.numbered(CLASS_NAMES).to_tags())
    scene = write_raster(directory / "scene.tif", bands, names=BAND_NAMES)
    return train_unet([scene], directory / "model.onnx", labels=[labels], **options)
