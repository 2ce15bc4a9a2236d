"""The layers of DC-Unet: a U-Net (Ronneberger et al. 2015) with dilated convolutions in its bottleneck."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import torch
from torch import nn

from .settings import HALO

# A torch.Tensor in the forward pass, and the name of an ONNX tensor during export.
FeatureMap = TypeVar("FeatureMap")
ApplyLayer = Callable[[nn.Module, FeatureMap], FeatureMap]
AddFeatures = Callable[[FeatureMap, FeatureMap], FeatureMap]

WIDTHS = (16, 32, 64)
BOTTLENECK_WIDTH = 128
DECODER_DILATIONS = (1,), (1,), (1, 1)  # with fewer convolutions at full resolution, thin features are lost


def build_convolution_block(
    in_channels: int, out_channels: int, dilations: Sequence[int] = (1, 1)
) -> nn.Sequential:
    """Build a 3 x 3 convolution, a batch normalisation and a ReLU for each entry of `dilations`."""
    layers = []
    for dilation in dilations:
        convolution = nn.Conv2d(in_channels, out_channels, 3, padding=dilation, dilation=dilation, bias=False)
        layers += [convolution, nn.BatchNorm2d(out_channels), nn.ReLU(inplace=True)]
        in_channels = out_channels
    return nn.Sequential(*layers)


def build_upsampling_block(in_channels: int, out_channels: int) -> nn.Sequential:
    """Build a block that doubles the resolution. It projects the channels first, on a quarter of the pixels."""
    projection = nn.Conv2d(in_channels, out_channels, 1, bias=False)
    return nn.Sequential(
        projection, nn.BatchNorm2d(out_channels), nn.Upsample(scale_factor=2, mode="bilinear")
    )


class ExportableNetwork(nn.Module):
    """A network whose `connect_layers` defines both its forward pass and its ONNX graph."""

    def connect_layers(
        self, inputs: FeatureMap, apply: ApplyLayer[FeatureMap], add: AddFeatures[FeatureMap]
    ) -> FeatureMap:
        """Return the network's output, computed only with `apply(layer, features)` and `add(first, second)`."""
        raise NotImplementedError

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """Evaluate the network on a batch."""
        return self.connect_layers(inputs, lambda layer, features: layer(features), torch.add)


class UNet(ExportableNetwork):
    """Maps (batch_size, channel_count, height, width) to class logits. Height and width are multiples of 8.

    Skip connections are added, as in LinkNet, which halves the decoder's work compared with concatenation.

    Parameters
    ----------
    channel_count : int
        The number of bands, plus one for the nodata channel.
    class_count : int
        The number of output channels.
    dilations : sequence of int
        The dilation of each convolution in the bottleneck.
    rng : numpy.random.Generator
        Draws the initial weights.
    """

    halo = HALO

    def __init__(
        self, channel_count: int, class_count: int, dilations: Sequence[int], rng: np.random.Generator
    ) -> None:
        super().__init__()
        first_block, *deeper_blocks = map(build_convolution_block, (channel_count, *WIDTHS), WIDTHS)
        self.encoder = nn.ModuleList([first_block, *map(_with_max_pooling, deeper_blocks)])
        self.bottleneck = _with_max_pooling(build_convolution_block(WIDTHS[-1], BOTTLENECK_WIDTH, dilations))
        self.upsamplers = nn.ModuleList(build_upsampling_block(2 * width, width) for width in WIDTHS[::-1])
        self.decoder = nn.ModuleList(
            map(build_convolution_block, WIDTHS[::-1], WIDTHS[::-1], DECODER_DILATIONS)
        )
        self.head = nn.Conv2d(WIDTHS[0], class_count, 1)
        self.initialise_weights(rng)

    def initialise_weights(self, rng: np.random.Generator) -> None:
        """Draw the weights from `rng`. PyTorch's generator is global, so concurrent runs would interfere."""
        with torch.no_grad():
            for layer in self.modules():
                if isinstance(layer, nn.Conv2d):
                    bound = layer.weight[0].numel() ** -0.5
                    layer.weight.copy_(torch.from_numpy(rng.uniform(-bound, bound, layer.weight.shape)))
            self.head.bias.zero_()

    def connect_layers(
        self, inputs: FeatureMap, apply: ApplyLayer[FeatureMap], add: AddFeatures[FeatureMap]
    ) -> FeatureMap:
        """Return the class logits."""
        skips = self.encode(inputs, apply)
        features = apply(self.bottleneck, skips[-1])
        for upsampler, block in zip(self.upsamplers, self.decoder):
            features = apply(block, add(apply(upsampler, features), skips.pop()))
        return apply(self.head, features)

    def encode(self, inputs: FeatureMap, apply: ApplyLayer[FeatureMap]) -> list[FeatureMap]:
        """Return the encoder's features at full, half and quarter resolution."""
        skips = [inputs]
        for block in self.encoder:
            skips.append(apply(block, skips[-1]))
        return skips[1:]


def _with_max_pooling(block: nn.Sequential) -> nn.Sequential:
    return nn.Sequential(nn.MaxPool2d(2), block)
