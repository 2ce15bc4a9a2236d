"""The sections of the U-Net's training report."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..accuracy.confusion_tables import build_accuracy_blocks
from ..base.table import Table
from ..i18n import tr
from ..legend import Legend
from ..metrics.accuracy import to_optional_float
from ..metrics.segmentation import compute_class_ious, compute_mean_iou
from ..report import charts
from ..report.images import encode_png_image
from ..report.page import ReportImage, Section
from .chips import ChipDataset
from .method.chips import UNLABELLED, Chip
from .method.inference import UnetSession

if TYPE_CHECKING:
    from .method.training import TrainedUnet

SAMPLE_COUNT = 4
WHITE = 255


def build_training_sections(
    trained: TrainedUnet,
    chips: ChipDataset,
    *,
    matrix: np.ndarray,
    session: UnetSession,
    band_indices: list[int],
) -> list[Section]:
    """Build the sections with the accuracy, the training curves and sample predictions.

    Parameters
    ----------
    matrix : (class_count, class_count) array
        The confusion matrix of the saved model on the validation chips.
    session : UnetSession
        The saved model.
    band_indices : list of int
        The bands to display: one for greyscale, or three for red, green and blue.
    """
    rgb_indices = band_indices * (3 // len(band_indices))
    samples = [
        _render_sample(
            chips.validation[index], session, chips.legend, rgb_indices=rgb_indices, ranges=trained.ranges
        )
        for index in range(min(SAMPLE_COUNT, len(chips.validation)))
    ]
    caption = tr("From left to right: the imagery, the validation labels and the prediction.")
    return [
        _build_accuracy_section(chips, matrix),
        _build_curves_section(trained),
        Section(tr("Sample predictions"), [caption, *samples]),
    ]


def describe_time_limit() -> str:
    """Return the message that training was shortened by MINUTES."""
    return tr(
        "The time limit shortened training, so the result is not reproducible; a higher MINUTES may improve accuracy."
    )


def _build_accuracy_section(chips: ChipDataset, matrix: np.ndarray) -> Section:
    legend = chips.legend
    summary = tr(
        "Mean IoU is {iou:.3f} on the validation set, which was excluded from training. That set also selected the "
        "checkpoint and is close to the training areas, so expect a lower score on another scene.",
        iou=compute_mean_iou(matrix),
    )
    training_counts = np.sum([chip.count_classes(len(matrix)) for chip in chips.training], axis=0).tolist()
    ious = map(to_optional_float, compute_class_ious(matrix))
    class_table = Table(
        {"class": int, "name": str, tr("Training pixels"): int, tr("Validation pixels"): int, "IoU": float},
        list(zip(legend.codes, legend.names, training_counts, matrix.sum(axis=0).tolist(), ious)),
    )
    return Section(tr("Accuracy"), [summary, class_table, *build_accuracy_blocks(matrix, legend)])


def _build_curves_section(trained: TrainedUnet) -> Section:
    summary = tr(
        "Training took {steps:,} steps and {seconds:.0f} s on {device}. The checkpoint of step {selected:,} was saved.",
        steps=trained.history[-1].step,
        seconds=trained.history[-1].seconds,
        device=trained.device,
        selected=trained.selected.step,
    )
    steps = [record.step for record in trained.history]
    curves = {
        tr("Training loss"): [record.loss for record in trained.history],
        tr("Validation mean IoU"): [record.mean_iou for record in trained.history],
    }
    plots = [
        charts.plot_lines([charts.Curve("", steps, values)], tr("Step"), name)
        for name, values in curves.items()
    ]
    notes = [describe_time_limit()] if trained.reached_time_limit else []
    return Section(tr("Training"), [summary, *notes, *plots])


def _render_sample(
    chip: Chip, session: UnetSession, legend: Legend, *, rgb_indices: list[int], ranges: np.ndarray
) -> ReportImage:
    """Render a chip's imagery, labels and prediction in a row."""
    low, high = ranges[rgb_indices].T
    stretched = (chip.bands[rgb_indices].transpose(1, 2, 0) - low) / np.where(high > low, high - low, 1)
    imagery = np.nan_to_num(255 * stretched.clip(0, 1), nan=WHITE).astype(np.uint8)
    palette = np.array([*(entry.rgb for entry in legend.classes), (WHITE,) * 3], np.uint8)
    predicted = np.where(np.isnan(chip.bands[0]), UNLABELLED, session.classify(chip.bands))
    separator = np.full((len(imagery), 1 + imagery.shape[1] // 40, 3), WHITE, np.uint8)
    panels = [imagery, separator, palette[chip.labels], separator, palette[predicted]]
    return encode_png_image(np.hstack(panels), legend=legend)
