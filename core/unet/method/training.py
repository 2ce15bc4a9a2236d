"""The training loop and the loss."""

from __future__ import annotations

import copy
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from ...base.errors import TerraSiftError
from ...base.feedback import Feedback
from ...i18n import tr
from .chips import UNLABELLED, Chip, compute_chip_confusion
from .early_stopping import ValidationRecord, is_significantly_worse, should_stop
from .muon import Muon
from .network import UNet
from .patches import PatchSampler
from .pretrained import PretrainedUNet
from .scaling import BandScaling, append_nodata_channel
from .settings import DILATIONS, STRIDE, UnetSettings

BATCH_SIZE = 8
LEARNING_RATE, WEIGHT_DECAY, WARM_UP_STEPS = 2e-3, 0.05, 30
AVERAGED_STEPS = 200  # the time constant of the exponential moving average of the weights
VALIDATION_COUNT = 20  # in a run that completes all of its steps
TIME_DECAY_START = 0.8  # from this fraction of the time limit, the learning rate decays linearly to 0
SCALING_SAMPLE_SIZE = 50_000  # pixels


@dataclass(frozen=True)
class TrainedUnet:
    """The result of training.

    Attributes
    ----------
    network : UNet
        The selected checkpoint, on the CPU and in evaluation mode.
    scaling : BandScaling
        The normalisation of the network's input.
    ranges : (band_count, 2) array
        The 1st and 99th percentile of each band over the labelled pixels.
    history : tuple of ValidationRecord
        Every evaluation, in order.
    selected : ValidationRecord
        The evaluation of the selected checkpoint.
    reached_time_limit : bool
        Whether the time limit altered the schedule, in which case the result is not reproducible.
    device : str
        The device and the precision, for display.
    """

    network: UNet
    scaling: BandScaling
    ranges: np.ndarray
    history: tuple[ValidationRecord, ...]
    selected: ValidationRecord
    reached_time_limit: bool
    device: str


def train_network(
    training: Sequence[Chip],
    validation: Sequence[Chip],
    class_count: int,
    settings: UnetSettings,
    feedback: Feedback,
    encoder_weights: Mapping[str, np.ndarray] | None = None,
) -> TrainedUnet:
    """Train a U-Net, and return the latest checkpoint that is not significantly worse than the best.

    Parameters
    ----------
    training : sequence of Chip
        Must contain labels of every class.
    validation : sequence of Chip
        Used only for checkpoint selection and early stopping.
    class_count : int
        The number of classes.
    settings : UnetSettings
        The architecture, the limits on steps and time, and the seed.
    feedback : Feedback
        Receives progress and a log line for each evaluation, and can cancel.
    encoder_weights : mapping, optional
        The state dictionary of a pretrained ResNet-18 with which to initialise the encoder.
    """
    rng = np.random.default_rng(settings.seed)
    class_counts, pixel_sample = _scan_chips(training, class_count, rng, feedback)
    scaling = BandScaling.fit(pixel_sample)
    sampler = PatchSampler(training, class_counts, scaling, rng)
    build_network = UNet if encoder_weights is None else partial(PretrainedUNet, encoder_weights)
    trainer = _UnetTrainer(
        build_network(len(scaling.centre) + 1, class_count, DILATIONS[settings.architecture], rng)
    )
    feedback.info(tr("Training on {device}.", device=trainer.device_name))

    history: list[ValidationRecord] = []
    losses: list[float] = []
    reached_time_limit, start_time = False, time.monotonic()
    for step in range(1, settings.steps + 1):
        time_fraction = (time.monotonic() - start_time) / (60 * settings.minutes)
        cosine_decay = (1 + math.cos(math.pi * (step - 1) / settings.steps)) / 2
        time_decay = max(0.0, 1 - time_fraction) / (1 - TIME_DECAY_START)
        reached_time_limit |= time_decay < cosine_decay
        learning_rate = LEARNING_RATE * min(step / WARM_UP_STEPS, cosine_decay, time_decay)
        losses.append(trainer.train_batch(*sampler.sample_batch(BATCH_SIZE), learning_rate, step))
        feedback.set_progress(min(1.0, max(step / settings.steps, time_fraction)))
        is_last_step = time_fraction >= 1 or step == settings.steps
        if not (is_last_step or step * VALIDATION_COUNT // settings.steps > len(history)):
            continue

        matrices = []
        for chip in validation:
            feedback.check_cancelled()
            matrices.append(compute_chip_confusion(chip.labels, trainer.classify(chip, scaling), class_count))
        record = ValidationRecord(
            step, time.monotonic() - start_time, float(np.mean(losses)), np.array(matrices)
        )
        history.append(record)
        losses.clear()
        _log_validation(record, feedback)
        if not math.isfinite(record.loss):
            raise TerraSiftError(
                tr(
                    "Training diverged with SEED={seed}: the loss is not finite. Try another SEED.",
                    seed=settings.seed,
                )
            )
        if not is_significantly_worse(record, history):
            selected, checkpoint = record, copy.deepcopy(trainer.averaged_network)
        if is_last_step or should_stop(history):
            break
    return TrainedUnet(
        network=checkpoint.cpu(),
        scaling=scaling,
        ranges=np.percentile(pixel_sample, [1, 99], axis=1).T,
        history=tuple(history),
        selected=selected,
        reached_time_limit=reached_time_limit,
        device=trainer.device_name,
    )


def compute_segmentation_loss(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """Compute cross-entropy + 1 - mean Dice coefficient, over the labelled pixels.

    Parameters
    ----------
    logits : (batch_size, class_count, height, width) tensor
    labels : (batch_size, height, width) tensor
        Class indices, or UNLABELLED.
    """
    class_indices = torch.arange(logits.shape[1], device=logits.device)
    one_hot, is_labelled = labels[:, None] == class_indices[:, None, None], (labels != UNLABELLED)[:, None]
    log_probabilities = logits.float().contiguous().log_softmax(dim=1)
    predicted, pixel_axes = log_probabilities.exp() * is_labelled, (0, 2, 3)
    dice = (2 * (predicted * one_hot).sum(pixel_axes) + 1) / (
        predicted.sum(pixel_axes) + one_hot.sum(pixel_axes) + 1
    )
    cross_entropy = -(log_probabilities * one_hot).sum() / is_labelled.sum().clamp(min=1)
    return cross_entropy + 1 - dice.mean()


class _UnetTrainer:
    """A network, its optimiser, and an exponential moving average of its weights, which is more stable."""

    def __init__(self, network: UNet) -> None:
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._use_bfloat16 = self._device.type == "cpu" and _has_native_bfloat16()
        self._network = network.to(self._device, memory_format=torch.channels_last)
        self._optimiser = Muon(network.parameters(), WEIGHT_DECAY)
        self.averaged_network = copy.deepcopy(self._network).eval()
        self.device_name = f"{self._device.type.upper()} ({'bfloat16' if self._use_bfloat16 else 'float32'})"

    def train_batch(self, inputs: np.ndarray, labels: np.ndarray, learning_rate: float, step: int) -> float:
        """Apply one optimisation step, update the moving average, and return the loss."""
        logits = self._compute_logits(self._network, inputs)
        loss = compute_segmentation_loss(logits, torch.from_numpy(labels).to(self._device))
        loss.backward()
        self._optimiser.update_parameters(learning_rate)
        weight = max(
            1 / AVERAGED_STEPS, 10 / (step + 9)
        )  # large at first, to discard the random initialisation
        for average, latest in zip(
            self.averaged_network.state_dict().values(), self._network.state_dict().values()
        ):
            if average.is_floating_point():
                average.lerp_(latest, weight)
        return loss.item()

    def classify(self, chip: Chip, scaling: BandScaling) -> np.ndarray:
        """Return the class index that the averaged network predicts for each pixel of a chip."""
        height, width = chip.labels.shape
        padding = (0, 0), (0, -height % STRIDE), (0, -width % STRIDE)
        inputs = append_nodata_channel(np.pad(scaling.apply(chip.bands), padding, constant_values=np.nan))
        with torch.no_grad():
            logits = self._compute_logits(self.averaged_network, inputs[None])
        return logits[0].argmax(dim=0).cpu().numpy()[:height, :width]

    def _compute_logits(self, network: UNet, inputs: np.ndarray) -> torch.Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=self._use_bfloat16):
            return network(torch.from_numpy(inputs).to(self._device, memory_format=torch.channels_last))


def _has_native_bfloat16() -> bool:
    """Detect native bfloat16, which nearly halves the time of a step; emulation is slower than float32."""
    # Older releases of PyTorch do not have this function, and `bool()` is False.
    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


def _scan_chips(
    chips: Sequence[Chip], class_count: int, rng: np.random.Generator, feedback: Feedback
) -> tuple[np.ndarray, np.ndarray]:
    """Return the class counts of each chip, and a random sample of the labelled pixels' band values."""
    class_counts, samples = [], []
    for chip in chips:
        feedback.check_cancelled()
        class_counts.append(chip.count_classes(class_count))
        rows, columns = np.nonzero(chip.labels != UNLABELLED)
        sampled_indices = rng.permutation(len(rows))[: 1 + SCALING_SAMPLE_SIZE // len(chips)]
        samples.append(chip.bands[:, rows[sampled_indices], columns[sampled_indices]])
    return np.array(class_counts), np.hstack(samples)


def _log_validation(record: ValidationRecord, feedback: Feedback) -> None:
    feedback.info(
        tr(
            "Step {step}, {seconds:.0f} s: loss {loss:.3f}, validation mean IoU {iou:.3f}",
            step=record.step,
            seconds=record.seconds,
            loss=record.loss,
            iou=record.mean_iou,
        )
    )
