"""DC-Unet whose encoder is the first stages of a ResNet-18 (He et al. 2016), pretrained on RGB images."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import nn

from ...base.errors import TerraSiftError
from ...i18n import tr
from .network import (
    BOTTLENECK_WIDTH,
    ApplyLayer,
    FeatureMap,
    UNet,
    build_convolution_block,
    build_upsampling_block,
)


class ResidualBlock(nn.Module):
    """ResNet's basic block. The attribute names are the keys of its pretrained weights."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        stride = out_channels // in_channels
        self.conv1 = nn.Conv2d(in_channels, out_channels, 3, stride=stride, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(out_channels)
        self.conv2 = nn.Conv2d(out_channels, out_channels, 3, stride=1, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(out_channels)
        shortcut = [
            nn.Conv2d(in_channels, out_channels, 1, stride=stride, bias=False),
            nn.BatchNorm2d(out_channels),
        ]
        self.downsample = nn.Sequential(*shortcut if stride > 1 else ())

    @property
    def branch(self) -> nn.Sequential:
        """The layers of the residual branch."""
        return nn.Sequential(self.conv1, self.bn1, nn.ReLU(), self.conv2, self.bn2)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """Return the rectified sum of the residual branch and the shortcut."""
        return (self.branch(features) + self.downsample(features)).relu()


class PretrainedUNet(UNet):
    """A U-Net in which ResNet's stem and first stage are the second and third blocks of the encoder.

    ResNet's second stage is the start of the bottleneck. `weights` is a ResNet-18 state dictionary in timm's
    layout; the other parameters are those of `UNet`.
    """

    halo = 128

    def __init__(
        self,
        weights: Mapping[str, np.ndarray],
        channel_count: int,
        class_count: int,
        dilations: Sequence[int],
        rng: np.random.Generator,
    ) -> None:
        super().__init__(channel_count, class_count, dilations, rng)
        resnet = build_resnet_stages(channel_count)
        self.encoder[1] = nn.Sequential(resnet["conv1"], resnet["bn1"], nn.ReLU())
        self.encoder[2] = nn.Sequential(nn.MaxPool2d(3, stride=2, padding=1), resnet["layer1"])
        self.bottleneck = nn.Sequential(
            resnet["layer2"], build_convolution_block(BOTTLENECK_WIDTH, BOTTLENECK_WIDTH, dilations)
        )
        self.upsamplers[1] = build_upsampling_block(64, 64)
        self.decoder[1] = build_convolution_block(64, 32, dilations=[1])
        self.initialise_weights(rng)
        try:
            state = {
                **weights,
                "conv1.weight": _adapt_stem_filters(weights["conv1.weight"], channel_count - 1),
            }
            resnet.load_state_dict({name: torch.tensor(state[name]) for name in resnet.state_dict()})
        except (KeyError, RuntimeError) as error:
            raise TerraSiftError(
                tr("ENCODER is not a ResNet-18 in timm's layout; use one such as timm/resnet18.a1_in1k.")
            ) from error

    def encode(self, inputs: FeatureMap, apply: ApplyLayer[FeatureMap]) -> list[FeatureMap]:
        """Return the encoder's features at full, half and quarter resolution."""
        stem_features = apply(self.encoder[1], inputs)
        return [apply(self.encoder[0], inputs), stem_features, apply(self.encoder[2], stem_features)]


def build_resnet_stages(channel_count: int) -> nn.ModuleDict:
    """Build the stem and the first two stages of a ResNet-18 for inputs with `channel_count` channels."""
    return nn.ModuleDict(
        {
            "conv1": nn.Conv2d(channel_count, 64, 7, stride=2, padding=3, bias=False),
            "bn1": nn.BatchNorm2d(64),
            "layer1": nn.Sequential(ResidualBlock(64, 64), ResidualBlock(64, 64)),
            "layer2": nn.Sequential(ResidualBlock(64, 128), ResidualBlock(128, 128)),
        }
    )


def _adapt_stem_filters(rgb_filters: np.ndarray, band_count: int) -> np.ndarray:
    """Adapt the stem to the input: three bands are RGB, and any other number are averaged to grey."""
    grey_filters = rgb_filters.sum(axis=1, keepdims=True)
    filters = rgb_filters if band_count == 3 else np.repeat(grey_filters / band_count, band_count, axis=1)
    return np.concatenate([filters, np.zeros_like(grey_filters)], axis=1)  # zeros for the nodata channel
