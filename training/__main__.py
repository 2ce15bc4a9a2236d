"""Train every oil network and write it as ONNX.

    scripts/run python -m training
    scripts/run python -m training --open-only --step-fraction 0.25 --output-directory /tmp/open_weights

It needs PyTorch, the reference data, and the Hugging Face hub for DINOv2 and ResNet-18. It uses a CUDA GPU
if there is one. `benchmarks/oil_accuracy.py` evaluates the result.
"""

from __future__ import annotations

import argparse
from collections.abc import Collection
from functools import partial
from pathlib import Path

import torch
from terrasift.core.oil.method.networks import WEIGHTS_DIRECTORY

from .batches import RandomBatches
from .datasets import BSDS, CSIRO, DRONE, DUBAI, IMAGENET, NAFTA, SOS
from .encoder_head import encode_images, fit_head, iter_real_images, iter_simulated_images
from .export import export_network
from .ground_examples import GroundExampleGenerator
from .ground_head import encode_patches, fit_ground_head
from .network import StimulusNet, VerdictEnsemble, VerdictNet, fit_network
from .optical_examples import OpticalExampleGenerator, compute_water_loss
from .sar_examples import SarExampleGenerator, compute_outline_loss, compute_verdict_loss, load_outliner
from .water_network import WaterNet

STEP_COUNTS = {
    "radar_outline": 12_000,
    "radar_verdict": 18_000,
    "water": 2500,
    "ground_head": 50,
    "encoder_head": 1200,
}


def train_networks(
    names: Collection[str], output_directory: Path, open_only: bool, step_fraction: float
) -> None:
    """Train the named networks, and write each to `output_directory`.

    Parameters
    ----------
    names : collection of str
        Keys of `STEP_COUNTS`. "radar_verdict" needs "radar_outline" in `names` or in `output_directory`.
    output_directory : Path
    open_only : bool
        Use only openly licensed and simulated images.
    step_fraction : float
        The factor applied to each network's number of steps.
    """
    sar_datasets, optical_datasets, ground_datasets = (
        [dataset for dataset in datasets if dataset.is_open or not open_only]
        for datasets in ((SOS, CSIRO), (NAFTA, DUBAI, DRONE), (NAFTA, DUBAI, DRONE, BSDS))
    )
    output_directory.mkdir(parents=True, exist_ok=True)
    trainers = {
        "radar_outline": (_train_outline_network, sar_datasets),
        "radar_verdict": (
            partial(_train_verdict_ensemble, outliner_directory=output_directory),
            sar_datasets,
        ),
        "water": (_train_water_network, [*optical_datasets, IMAGENET]),
        "ground_head": (_train_ground_head, ground_datasets),
        "encoder_head": (_train_encoder_head, optical_datasets),
    }
    for name, (train, datasets) in trainers.items():
        if name in names:
            torch.manual_seed(0)  # so that a network does not depend on which others are trained
            step_count = round(step_fraction * STEP_COUNTS[name])
            export_network(
                train(step_count, open_only), output_directory / f"{name}.onnx", datasets, step_count
            )


def _train_outline_network(step_count: int, open_only: bool) -> torch.nn.Module:
    generator = SarExampleGenerator(0, open_only)
    batches = RandomBatches(generator.sampler, generator.sample_outline_example, step_count, batch_size=12)
    return fit_network(StimulusNet(3, 2), batches, compute_outline_loss)


def _train_verdict_ensemble(step_count: int, open_only: bool, outliner_directory: Path) -> VerdictEnsemble:
    generator = SarExampleGenerator(1, open_only, load_outliner(outliner_directory))
    ensemble = VerdictEnsemble()
    for _ in range(2):
        # With Muon, this network learns to identify the data source, and classifies wide slicks from any other
        # source as low-wind areas. So AdamW updates all its parameters.
        network = VerdictNet(3)
        ensemble.append(
            fit_network(
                network,
                RandomBatches(generator.sampler, generator.sample_verdict_example, step_count, batch_size=16),
                compute_verdict_loss,
                learning_rate=3e-3,
                adam_parameters=network.parameters(),
            )
        )
    return ensemble


def _train_water_network(step_count: int, open_only: bool) -> torch.nn.Module:
    generator = OpticalExampleGenerator(
        2, open_only, size=192, ground_probability=0.15, real_spill_probability=0.55
    )
    network = WaterNet()
    return fit_network(
        network,
        RandomBatches(generator.sampler, generator.sample_network_example, step_count, batch_size=8),
        compute_water_loss,
        learning_rate=2e-3,
        adam_parameters=network.pretrained.parameters(),
        adam_rate_factor=0.025,
    )


def _train_ground_head(step_count: int, open_only: bool) -> torch.nn.Module:
    generator = GroundExampleGenerator(3, open_only)
    batches = RandomBatches(generator.sampler, generator.sample_example, step_count, batch_size=24)
    return fit_ground_head(*encode_patches(batches))


def _train_encoder_head(step_count: int, open_only: bool) -> torch.nn.Module:
    real = [] if open_only else encode_images(iter_real_images(seed=0, round_count=3))
    simulated = encode_images(iter_simulated_images(0, step_count // 2, open_only))
    return fit_head(real, simulated, step_count)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=STEP_COUNTS, default=list(STEP_COUNTS))
    parser.add_argument(
        "--open-only", action="store_true", help="use only openly licensed and simulated images"
    )
    parser.add_argument(
        "--step-fraction", type=float, default=1.0, help="the fraction of the full number of steps"
    )
    parser.add_argument("--output-directory", type=Path, default=WEIGHTS_DIRECTORY)
    options = parser.parse_args()
    train_networks(options.only, options.output_directory, options.open_only, options.step_fraction)
