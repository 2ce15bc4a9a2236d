"""Random sampling and augmentation of training patches."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .chips import UNLABELLED, Chip
from .scaling import BandScaling, append_nodata_channel

PATCH_SIZE = 128
JITTER = 0.05  # the standard deviation of the brightness and contrast changes, in scaled units
SPARSE_LABEL_FRACTION = 0.5  # a patch with a smaller labelled fraction gets copy-paste augmentation
PASTED_PATCH_COUNT = 2


class PatchSampler:
    """Samples augmented patches around labelled pixels.

    Parameters
    ----------
    chips : sequence of Chip
        The training data.
    class_counts : (chip_count, class_count) array
        The labelled pixels of each class in each chip.
    scaling : BandScaling
        Applied to each patch.
    rng : numpy.random.Generator
        The source of all random draws.
    """

    def __init__(
        self, chips: Sequence[Chip], class_counts: np.ndarray, scaling: BandScaling, rng: np.random.Generator
    ) -> None:
        self._chips, self._class_counts, self._scaling, self._rng = chips, class_counts, scaling, rng
        # A compromise: sampling by area undersamples a rare class, and equal sampling oversamples it.
        self._class_weights = np.sqrt(class_counts.sum(axis=0))

    def sample_batch(self, batch_size: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the network's input, shaped (batch_size, channel_count, height, width), and the labels."""
        patches = [self._sample_patch() for _ in range(batch_size)]
        patches = [self._apply_copy_paste(patch, patches) for patch in patches]
        inputs = np.stack([append_nodata_channel(patch.bands) for patch in patches])
        return inputs, np.stack([patch.labels for patch in patches])

    def _sample_patch(self) -> Chip:
        """Sample a scaled, warped and jittered patch near a random pixel of a random class."""
        class_index = self._sample_index(self._class_weights)
        chip = self._chips[self._sample_index(self._class_counts[:, class_index])]
        shape = np.array(chip.labels.shape)
        anchor = np.array(divmod(self._rng.choice(np.flatnonzero(chip.labels == class_index)), shape[1]))
        inset = np.minimum(PATCH_SIZE // 4, shape // 2)  # a patch may extend past the chip, to train on edges
        displacement = self._rng.integers(-PATCH_SIZE // 4, PATCH_SIZE // 4 + 1, 2)
        centre = np.clip(anchor + displacement, inset, shape - inset)

        # The imagery is also resampled by nearest neighbour: interpolation would smooth class-specific speckle.
        offsets = np.indices((PATCH_SIZE, PATCH_SIZE)) - PATCH_SIZE // 2
        transform = _sample_linear_transform(self._rng)[:, :, None, None]
        rows, columns = np.rint((transform * offsets).sum(axis=1)).astype(np.intp) + centre[:, None, None]
        is_inside = (rows >= 0) & (rows < shape[0]) & (columns >= 0) & (columns < shape[1])
        flat_indices = np.where(is_inside, rows * shape[1] + columns, 0)
        bands = chip.bands.reshape(len(chip.bands), -1).take(flat_indices, axis=1)

        log_gain, bias = self._rng.normal(0, JITTER, 2).astype(np.float32)
        jittered = self._scaling.apply(bands) * np.exp(log_gain) + bias
        return Chip(jittered, chip.labels.take(flat_indices)).mask_pixels(~is_inside)

    def _apply_copy_paste(self, patch: Chip, donors: Sequence[Chip]) -> Chip:
        """Paste the labelled pixels of random donors into a sparsely labelled patch.

        Polygons digitised inside homogeneous areas contain no class boundary. A network that is trained without
        boundaries predicts round blobs around its training sites.
        """
        if (patch.labels != UNLABELLED).sum() >= SPARSE_LABEL_FRACTION * np.isfinite(patch.bands[0]).sum():
            return patch
        bands, labels = patch.bands.copy(), patch.labels.copy()
        for donor_index in self._rng.integers(len(donors), size=PASTED_PATCH_COUNT):
            donor, shift = donors[donor_index], self._rng.integers(PATCH_SIZE, size=(2, 1))
            source = np.array(np.nonzero(donor.labels != UNLABELLED))
            rows, columns = (source + shift) % PATCH_SIZE
            bands[:, rows, columns] = donor.bands[:, source[0], source[1]]
            labels[rows, columns] = donor.labels[source[0], source[1]]
        return Chip(bands, labels)

    def _sample_index(self, weights: np.ndarray) -> int:
        return int(self._rng.choice(len(weights), p=weights / weights.sum()))


def _sample_linear_transform(rng: np.random.Generator) -> np.ndarray:
    """Sample a flip and a rotation by a multiple of 90°; or, in half of the cases, any angle, zoom and shear."""
    angle, zoom, shear = int(rng.integers(4)) * np.pi / 2, 1.0, 0.0
    if rng.random() < 0.5:
        angle, zoom, shear = rng.uniform(0, 2 * np.pi), np.exp(rng.uniform(-0.3, 0.3)), rng.uniform(-0.2, 0.2)
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    return zoom * rotation @ np.array([[rng.choice([-1, 1]), shear], [0, 1]])
