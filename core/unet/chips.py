"""Extraction of training and validation chips from labelled scenes. Chips are stored on disk to bound memory."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from rasterio.windows import Window

from ..base.errors import TerraSiftError
from ..i18n import tr
from ..imagery.scene import Scene
from ..legend import Legend
from ..pipeline.run import Run
from .labels import LabelSource, make_too_few_classes_error
from .method.chips import UNLABELLED, Chip, select_validation_groups
from .method.settings import HALO, select_block_size

MAX_SCRATCH_BYTES = 2_000_000_000  # a larger labelled area is subsampled
MAX_VALIDATION_PIXELS = 3_000_000  # every evaluation classifies all of them


@dataclass(frozen=True)
class LabelledScene:
    """A scene, and the source of the labels on its grid."""

    scene: Scene
    labels: LabelSource


SceneWindow = tuple[LabelledScene, Window]


class ChipStore(Sequence):
    """A sequence of chips in a new `directory`. They are memory-mapped, so only accessed pixels use memory."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir()
        self._directory, self._count = directory, 0

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> Chip:  # type: ignore[override]
        if index >= self._count:
            raise IndexError(index)
        return Chip(*(np.asarray(np.load(path, mmap_mode="r")) for path in self._get_paths(index)))

    def append(self, chip: Chip) -> None:
        """Write a chip to disk as the last item."""
        for path, array in zip(self._get_paths(self._count), (chip.bands, chip.labels)):
            np.save(path, np.ascontiguousarray(array))
        self._count += 1

    def _get_paths(self, index: int) -> list[Path]:
        return [self._directory / f"{index}-{name}.npy" for name in ("bands", "labels")]


@dataclass(frozen=True)
class ChipDataset:
    """Training and validation chips. Labels are indices into `legend`, whose classes all occur on valid pixels."""

    legend: Legend
    training: ChipStore
    validation: ChipStore


def extract_chips(
    scenes: Sequence[LabelledScene], legend: Legend, rng: np.random.Generator, run: Run
) -> ChipDataset:
    """Cut the labelled areas into chips, and split them so that no training chip contains a validation pixel.

    `legend` has the classes that the labels index. Those with no valid pixel are dropped, with a warning.
    """
    run = run.select_executor(*(labelled.scene.reader for labelled in scenes))
    counting, grouping, splitting = run.split(3)
    class_count = len(legend.classes)
    scene_windows = _select_windows(scenes, class_count, rng, counting)

    group_counts: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(class_count, np.int64))
    for window_counts in grouping.map(partial(_count_groups, class_count), scene_windows):
        for group, counts in window_counts:
            group_counts[group] += counts
    is_present = sum(group_counts.values(), np.zeros(class_count)) > 0
    legend = _drop_missing_classes(legend, is_present, run)
    validation_groups = np.array(select_validation_groups(group_counts, rng))
    if not validation_groups.size:
        raise TerraSiftError(
            tr("There are too few labelled pixels for a validation set; label a larger area.")
        )

    chips = ChipDataset(
        legend,
        training=ChipStore(run.staging.make_scratch_path("training")),
        validation=ChipStore(run.staging.make_scratch_path("validation")),
    )
    # The appended entry is looked up by UNLABELLED, which is -1.
    new_indices = np.append(np.where(is_present, np.cumsum(is_present) - 1, UNLABELLED), UNLABELLED).astype(
        np.int8
    )
    remaining_pixels, is_validated = MAX_VALIDATION_PIXELS, np.zeros(len(legend.classes), bool)
    task = partial(_split_window, validation_groups, new_indices)
    for training_chip, validation_chip in splitting.map(task, scene_windows):
        if training_chip:
            chips.training.append(training_chip)
        if validation_chip:
            has_class = validation_chip.count_classes(len(is_validated)) > 0
            if remaining_pixels > 0 or (has_class & ~is_validated).any():
                chips.validation.append(validation_chip)
                remaining_pixels -= validation_chip.labels.size
                is_validated |= has_class
    return chips


def _select_windows(
    scenes: Sequence[LabelledScene], class_count: int, rng: np.random.Generator, run: Run
) -> list[SceneWindow]:
    """Return the windows that contain labels, in random order, up to MAX_SCRATCH_BYTES."""
    band_count = len(scenes[0].scene.band_names)
    max_size = select_block_size(band_count)
    scene_windows = [
        (labelled, window) for labelled in scenes for window in _iter_windows(labelled.scene, max_size)
    ]
    counts = np.array(list(run.map(partial(_count_classes, class_count), scene_windows))).reshape(
        -1, class_count
    )
    byte_counts = [window.width * window.height * (4 * band_count + 1) for _, window in scene_windows]
    selected_indices = _sample_round_robin(counts, byte_counts, MAX_SCRATCH_BYTES, rng)
    if len(selected_indices) < counts.any(axis=1).sum():
        run.feedback.info(
            tr(
                "The labelled area is large, so a sample of {count} chips is used.",
                count=len(selected_indices),
            )
        )
    return [scene_windows[index] for index in selected_indices]


def _iter_windows(scene: Scene, max_size: int) -> Iterator[Window]:
    """Yield windows of nearly equal size, so that none is too narrow to provide context."""
    row_edges, column_edges = (
        np.linspace(0, length, -(-length // max_size) + 1).astype(int).tolist()
        for length in (scene.grid.height, scene.grid.width)
    )
    for top, bottom in zip(row_edges, row_edges[1:]):
        for left, right in zip(column_edges, column_edges[1:]):
            yield Window(left, top, right - left, bottom - top)


def _sample_round_robin(
    class_counts: np.ndarray, byte_counts: Sequence[int], max_bytes: int, rng: np.random.Generator
) -> list[int]:
    """Sample labelled windows up to `max_bytes`, round-robin over the classes, so that rare ones are included."""
    order = rng.permutation(np.flatnonzero(class_counts.any(axis=1)))
    has_class = class_counts[order] > 0
    first_round = np.where(has_class, has_class.cumsum(axis=0), len(order) + 1).min(axis=1)
    order = order[np.argsort(first_round, kind="stable")]
    return order[np.cumsum(np.take(byte_counts, order)) <= max_bytes].tolist()


def _read_chip(scene_window: SceneWindow) -> tuple[Chip, np.ndarray]:
    """Read a window as a chip, and the group of each of its pixels."""
    labelled, window = scene_window
    pixels = labelled.scene.read(window)
    labels, groups = labelled.labels.read(window)
    return Chip(pixels.values, labels).mask_pixels(~pixels.valid), groups


def _count_classes(class_count: int, scene_window: SceneWindow) -> np.ndarray:
    """Count the valid pixels of each class. The imagery is read only if the window has labels."""
    labelled, window = scene_window
    if not labelled.scene.can_contain_data(window) or (labelled.labels.read(window)[0] == UNLABELLED).all():
        return np.zeros(class_count, np.int64)
    return _read_chip(scene_window)[0].count_classes(class_count)


def _count_groups(class_count: int, scene_window: SceneWindow) -> list[tuple[int, np.ndarray]]:
    """Count the pixels of each class in each group of a window."""
    chip, groups = _read_chip(scene_window)
    is_labelled = chip.labels != UNLABELLED
    unique_groups, group_indices = np.unique(groups[is_labelled], return_inverse=True)
    cell_indices = group_indices * class_count + chip.labels[is_labelled]
    counts = np.bincount(cell_indices, minlength=len(unique_groups) * class_count)
    return list(zip(unique_groups.tolist(), counts.reshape(-1, class_count)))


def _split_window(
    validation_groups: np.ndarray, new_indices: np.ndarray, scene_window: SceneWindow
) -> list[Chip | None]:
    """Return a training chip with the validation pixels masked, and a validation chip; None for an unlabelled one."""
    chip, groups = _read_chip(scene_window)
    chip, is_validation = replace(chip, labels=new_indices[chip.labels]), np.isin(groups, validation_groups)
    subsets = chip.mask_pixels(is_validation), chip.select_labels(is_validation)
    return [
        subset.crop_to_labels(HALO) if (subset.labels != UNLABELLED).any() else None for subset in subsets
    ]


def _drop_missing_classes(legend: Legend, is_present: np.ndarray, run: Run) -> Legend:
    retained = tuple(entry for entry, present in zip(legend.classes, is_present) if present)
    if len(retained) < 2:
        raise make_too_few_classes_error()
    if dropped_names := [entry.name for entry in legend.classes if entry not in retained]:
        run.feedback.warn(
            tr(
                "These classes are excluded, because they label no valid pixel: {names}.",
                names=", ".join(dropped_names),
            )
        )
    retained_codes = {entry.code for entry in retained}
    return Legend(retained, tuple(code for code in legend.desert if code in retained_codes))
