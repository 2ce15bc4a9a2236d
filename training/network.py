"""The architectures of the stimulus networks, and their training loop."""

from __future__ import annotations

import copy
import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import torch
from terrasift.core.oil.method.networks import STRIDE
from terrasift.core.unet.method.export import OnnxGraph, add_layer, add_network
from terrasift.core.unet.method.muon import Muon
from terrasift.core.unet.method.network import ExportableNetwork, build_convolution_block
from torch import nn

from .batches import DEVICE, RandomBatches

if TYPE_CHECKING:
    from terrasift.core.unet.method.network import AddFeatures, ApplyLayer, FeatureMap


class OilSegmentationNet(ExportableNetwork):
    """The base of the encoder-decoder networks that `export_network` can write."""

    output_count: int

    def add_to_graph(self, graph: OnnxGraph) -> None:
        """Add the network's layers to an ONNX graph."""
        add_network(graph, self, "inputs")


class StimulusNet(OilSegmentationNet):
    """A U-Net whose features range from 1/2 to 1/16 of the input resolution, which makes it fast."""

    def __init__(
        self, input_count: int, output_count: int, widths: tuple[int, ...] = (16, 32, 48, 64)
    ) -> None:
        super().__init__()
        self.output_count = output_count
        dilations = [(), (1,), (1,), (1, 2, 4)]
        self.encoder = nn.ModuleList(
            map(_build_downsampling_block, (input_count, *widths), widths, dilations)
        )
        width_pairs = list(zip(widths[:0:-1], widths[-2::-1]))
        self.upsamplers = nn.ModuleList(
            nn.Sequential(nn.Conv2d(deeper_width, width, 1, bias=False), nn.Upsample(scale_factor=2))
            for deeper_width, width in width_pairs
        )
        self.decoder = nn.ModuleList(build_convolution_block(width, width, (1,)) for _, width in width_pairs)
        self.head = nn.Sequential(nn.Conv2d(widths[0], 4 * output_count, 3, padding=1), nn.PixelShuffle(2))
        # Oil is rare. With a bias of 0, the features learn only the background, and the log odds of oil stay near 0.
        nn.init.constant_(self.head[0].bias, -3)

    def connect_layers(
        self, inputs: FeatureMap, apply: ApplyLayer[FeatureMap], add: AddFeatures[FeatureMap]
    ) -> FeatureMap:
        """Return the log odds, at the input resolution."""
        skips = [inputs]
        for block in self.encoder:
            skips.append(apply(block, skips[-1]))
        features = skips.pop()
        for upsampler, block in zip(self.upsamplers, self.decoder):
            features = apply(block, add(apply(upsampler, features), skips.pop()))
        return apply(self.head, features)


class VerdictNet(nn.Sequential):
    """An encoder like that of `StimulusNet`, with one output for each 16 × 16 pixels and a wide receptive field."""

    def __init__(self, input_count: int, widths: tuple[int, ...] = (16, 32, 64, 64)) -> None:
        blocks = map(_build_downsampling_block, (input_count, *widths), widths, [(), (1,), (1,), (1, 2, 2)])
        super().__init__(*blocks, nn.Conv2d(widths[-1], 1, 1))


class VerdictEnsemble(nn.ModuleList):
    """Several `VerdictNet`s, whose log odds are averaged and upsampled to the input resolution."""

    output_count = 1

    def add_to_graph(self, graph: OnnxGraph) -> None:
        """Add the ensemble's layers to an ONNX graph."""
        mean = graph.add_node("Mean", *(add_layer(graph, network, "inputs") for network in self))
        add_layer(graph, nn.Upsample(scale_factor=STRIDE, mode="bilinear"), mean)


def _build_downsampling_block(
    in_channels: int, out_channels: int, dilations: tuple[int, ...]
) -> nn.Sequential:
    kernel_size = 4 if in_channels < 8 else 3
    return nn.Sequential(
        nn.Conv2d(in_channels, out_channels, kernel_size, stride=2, padding=1, bias=False),
        nn.BatchNorm2d(out_channels),
        nn.ReLU(inplace=True),
        *build_convolution_block(out_channels, out_channels, dilations),
    )


def fit_network(
    network: nn.Module,
    batches: RandomBatches,
    compute_loss: Callable[..., torch.Tensor],
    *,
    learning_rate: float = 4e-3,
    adam_parameters: Iterable[nn.Parameter] = (),
    adam_rate_factor: float = 1.0,
) -> nn.Module:
    """Train a network, and return a copy with the exponential moving average of its weights.

    Parameters
    ----------
    network : nn.Module
    batches : RandomBatches
        One for each step, with the input and then the targets.
    compute_loss : callable
        Takes the network's output, and then the targets.
    learning_rate : float
        The peak of a schedule with linear warm-up and decay.
    adam_parameters : iterable of nn.Parameter
        The parameters that AdamW updates. Muon updates all others.
    adam_rate_factor : float
        AdamW's learning rate, relative to Muon's.
    """
    network = network.to(DEVICE, memory_format=torch.channels_last).train()
    step_count = len(batches)
    adam_parameters = list(adam_parameters)
    adam_ids = set(map(id, adam_parameters))
    muon = Muon(
        [parameter for parameter in network.parameters() if id(parameter) not in adam_ids], weight_decay=0.03
    )
    adam = torch.optim.AdamW([{"params": adam_parameters}], weight_decay=0.03, fused=True)
    averaged_network, losses, start_time = copy.deepcopy(network), [], time.monotonic()
    tensor_pairs = list(zip(averaged_network.state_dict().values(), network.state_dict().values()))
    for step, (inputs, *targets) in enumerate(batches.iter_on_device(), 1):
        step_rate = learning_rate * min(step / 50, 1, 0.02 + 1.4 * (1 - step / step_count))
        adam.param_groups[0]["lr"] = adam_rate_factor * step_rate
        with torch.autocast(DEVICE.type, torch.bfloat16):
            logits = network(inputs.to(torch.bfloat16, memory_format=torch.channels_last))
        loss = compute_loss(logits.float().contiguous(), *targets)
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        muon.update_parameters(step_rate)
        adam.step()
        adam.zero_grad()
        losses.append(loss.detach())
        if step % 5 == 0:
            for average, current in tensor_pairs:
                if average.is_floating_point():
                    average.lerp_(current, max(0.03, 30 / (step + 25)))
        if step % 500 == 0 or step == 20:
            seconds = time.monotonic() - start_time
            print(f"step {step}, {seconds:.0f} s: loss {torch.stack(losses[-500:]).mean():.3f}", flush=True)
    return averaged_network.cpu().eval()


def compute_dice_loss(
    probabilities: torch.Tensor, targets: torch.Tensor, weights: torch.Tensor
) -> torch.Tensor:
    """Compute the mean over images of 1 - Dice, so that a thin slick counts as much as a wide one."""
    probabilities, targets = probabilities * weights, targets * weights
    pixel_axes, smoothing = (1, 2), 60
    intersections = (probabilities * targets).sum(pixel_axes)
    return (
        1 - (2 * intersections + smoothing) / ((probabilities + targets).sum(pixel_axes) + smoothing)
    ).mean()
