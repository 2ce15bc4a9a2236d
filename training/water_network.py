"""The network that detects oil on water: a ResNet-18 pretrained on ImageNet, with a light decoder."""

from __future__ import annotations

from typing import TYPE_CHECKING

from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from terrasift.core.unet.method.network import build_convolution_block
from terrasift.core.unet.method.pretrained import ResidualBlock, build_resnet_stages
from torch import nn

from .network import OilSegmentationNet

if TYPE_CHECKING:
    from terrasift.core.unet.method.network import AddFeatures, ApplyLayer, FeatureMap

RESNET_MODEL_ID = "timm/resnet18.tv_in1k"
_INPUT_COUNT, _DECODER_WIDTH = 7, 48
_RGB_GAIN = 1.48  # from the scale of `build_optical_inputs` to ImageNet's


class WaterNet(OilSegmentationNet):
    """A network with two outputs: the log odds of oil on water, and of the image showing mainly water.

    Its first stage is frozen, as a few hundred images are too few to learn waves, boats and shores.
    """

    output_count = 2

    def __init__(self) -> None:
        super().__init__()
        resnet = build_resnet_stages(_INPUT_COUNT)
        weights = load_file(hf_hub_download(RESNET_MODEL_ID, "model.safetensors"))
        resnet["layer3"] = nn.Sequential(ResidualBlock(128, 256), ResidualBlock(256, 256))
        weights["conv1.weight"] = nn.functional.pad(_RGB_GAIN * weights["conv1.weight"], (0, 0, 0, 0, 0, 4))
        resnet.load_state_dict(
            {name: weights.get(name, initial) for name, initial in resnet.state_dict().items()}
        )
        first_stage = nn.Sequential(
            resnet["conv1"], resnet["bn1"], nn.ReLU(), nn.MaxPool2d(3, 2, 1), resnet["layer1"]
        )
        self.pretrained = nn.ModuleList(
            [first_stage.requires_grad_(False), resnet["layer2"], resnet["layer3"]]
        )
        self.colour_branch = nn.Sequential(nn.Conv2d(_INPUT_COUNT, _DECODER_WIDTH, 4, 4), nn.ReLU())
        self.laterals = nn.ModuleList(
            nn.Sequential(nn.Dropout2d(0.15), nn.Conv2d(width, _DECODER_WIDTH, 1)) for width in (64, 128, 256)
        )
        self.decoder = nn.ModuleList(
            build_convolution_block(_DECODER_WIDTH, _DECODER_WIDTH, dilations)
            for dilations in ((1,), (1,), (1, 2, 4))
        )
        self.head = nn.Sequential(
            nn.Conv2d(_DECODER_WIDTH, self.output_count, 1), nn.Upsample(scale_factor=4, mode="bilinear")
        )
        nn.init.constant_(self.head[0].bias, -2)

    def train(self, mode: bool = True) -> WaterNet:
        """Set the training mode, but keep the pretrained batch normalisation statistics fixed."""
        super().train(mode)
        self.pretrained.eval()
        return self

    def connect_layers(
        self, inputs: FeatureMap, apply: ApplyLayer[FeatureMap], add: AddFeatures[FeatureMap]
    ) -> FeatureMap:
        """Return the log odds, at the input resolution."""
        skips, features = [], inputs
        for stage, lateral in zip(self.pretrained, self.laterals):
            features = apply(stage, features)
            skips.append(apply(lateral, features))
        skips[0] = add(skips[0], apply(self.colour_branch, inputs))
        features = add(skips[2], apply(self.decoder[2], skips[2]))
        for level in (1, 0):
            upsampled = apply(nn.Upsample(scale_factor=2), features)
            features = apply(self.decoder[level], add(upsampled, skips[level]))
        return apply(self.head, features)
