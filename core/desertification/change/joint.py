"""Joint classification: one model for all dates, with spectral change as the evidence for a change of class."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, Protocol

import numpy as np
from rasterio.windows import Window

from ...imagery.scene import PixelBlock, Scene
from ...imagery.time_stack import TimeStack
from ...numerics.radiometry import RadiometricTransform
from ...pipeline.run import Run
from ...raster.tiling import crop_halo, expand_window
from ..method.irmad import HALO, ChangeScorer
from ..method.viterbi import ViterbiDecoder, compute_change_probabilities
from .normalisation import sample_date_pair, select_least_changed

MIN_UNCHANGED_PIXELS = (
    200  # two dates with fewer sampled pixels of the same class are classified independently
)


def list_periods(date_count: int) -> list[tuple[int, int]]:
    """List the indices of consecutive dates, followed by the first and last if there are more than two."""
    last = date_count - 1
    return [(index, index + 1) for index in range(last)] + [(0, last)] * (last > 1)


class ProbabilityModel(Protocol):
    """A classifier of normalised pixels. It must be picklable and thread-safe."""

    def predict_probabilities(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the 0-based labels, and the float32 (class_count, pixel_count) probabilities."""


class Observations(NamedTuple):
    """One date's pixels, and the probability that each has changed since its previous observation."""

    values: np.ndarray  # (band_count, pixel_count), not normalised
    valid: np.ndarray
    change_probabilities: np.ndarray

    def select(self, indices: np.ndarray) -> Observations:
        """Return the pixels at `indices`."""
        return Observations(*(array.take(indices, axis=-1) for array in self))


@dataclass(frozen=True)
class JointClassifier:
    """A `model` of the first date's radiometry, and each date's normalisation to it."""

    model: ProbabilityModel
    class_count: int
    transforms: Sequence[RadiometricTransform]

    def classify_sequence(self, dates: Iterable[Observations]) -> np.ndarray:
        """Return each pixel's most probable 0-based classes, as a (date_count, pixel_count) uint8 array."""
        iterator = iter(dates)
        first = next(iterator)
        decoder = ViterbiDecoder(self.class_count, len(first.valid))
        for observations, transform in zip(chain([first], iterator), self.transforms):
            probabilities = self.model.predict_probabilities(transform(observations.values))[1]
            decoder.add_date(probabilities, observations.change_probabilities, observations.valid)
        return decoder.decode_labels()


@dataclass(frozen=True)
class ObservationReader:
    """Reads each date of a window with its change probabilities, which are 1 where there is no scorer.

    Attributes
    ----------
    scenes : sequence of Scene
    transforms : sequence of RadiometricTransform
        The normalisations that the scorers were fitted with.
    step_scorers : sequence of ChangeScorer or None
        For each date, the scorer of its change since the previous one. Empty for independent dates.
    span_scorer : ChangeScorer or None
        The scorer from the first date to the last. Its probability is a lower bound for every step, because
        no single step of a gradual change is detectable.
    """

    scenes: Sequence[Scene]
    transforms: Sequence[RadiometricTransform] = ()
    step_scorers: Sequence[ChangeScorer | None] = ()
    span_scorer: ChangeScorer | None = None

    @classmethod
    def fit(
        cls, stack: TimeStack, classifier: JointClassifier, uniform_indices: set[int], seed: int, run: Run
    ) -> ObservationReader:
        """Fit the scorers to the pixels that `classifier` assigns to the same class on both dates.

        The dates at `uniform_indices` have changed as a whole, so they get no scorer.
        """
        last = len(stack) - 1
        index_pairs = list_periods(len(stack))
        scorers: list[ChangeScorer | None] = []
        for indices, pair_run in zip(index_pairs, run.split(len(index_pairs))):
            is_comparable = uniform_indices.isdisjoint(indices)
            sample = sample_date_pair(stack, indices, seed, pair_run) if is_comparable else None
            scorers.append(_fit_scorer(classifier, indices, sample) if sample else None)
        return cls(
            stack.scenes, classifier.transforms, [None, *scorers[:last]], scorers[-1] if last > 1 else None
        )

    def iter_dates(self, window: Window) -> Iterator[Observations]:
        """Yield each date's observations. A pixel that was under cloud is compared with its last valid value."""
        if not self.step_scorers:
            for scene in self.scenes:
                block = scene.read(window)
                yield Observations(block.columns, block.valid.ravel(), np.ones(block.valid.size, np.float32))
            return
        padded_window, last = expand_window(window, HALO), len(self.scenes) - 1
        blocks = {index: self.scenes[index].read(padded_window) for index in (0, last)}
        previous = self._normalise(blocks[0], 0)
        min_probabilities: np.ndarray | np.float32 = np.float32(0)
        if self.span_scorer:
            min_probabilities = _estimate_change(
                self.span_scorer, previous, self._normalise(blocks[last], last), 0
            )
        for index, scorer in enumerate(self.step_scorers):
            block = blocks.pop(index) if index in blocks else self.scenes[index].read(padded_window)
            current = self._normalise(block, index) if index else previous
            probabilities = np.ones((window.height, window.width), np.float32)
            if scorer:
                probabilities = np.maximum(_estimate_change(scorer, previous, current, 1), min_probabilities)
            values, valid = crop_halo(block.values, HALO), crop_halo(block.valid, HALO)
            yield Observations(values.reshape(len(values), -1), valid.ravel(), probabilities.ravel())
            if not current.valid.all():
                np.copyto(current.values, previous.values, where=~current.valid)
            previous = PixelBlock(current.values, current.valid | previous.valid, padded_window)

    def _normalise(self, block: PixelBlock, index: int) -> PixelBlock:
        values = self.transforms[index](block.columns).reshape(block.values.shape)
        return PixelBlock(values, block.valid, block.window)


def _estimate_change(
    scorer: ChangeScorer, before: PixelBlock, after: PixelBlock, default: float
) -> np.ndarray:
    """Return the change probabilities without the halo; `default` where either date is not valid."""
    valid = before.valid & after.valid
    probabilities = compute_change_probabilities(scorer.score_image(before.values, after.values, valid))
    return crop_halo(np.where(valid, probabilities, np.float32(default)), HALO)


def _fit_scorer(
    classifier: JointClassifier, indices: tuple[int, int], sample: tuple[np.ndarray, np.ndarray]
) -> ChangeScorer | None:
    before, after = (classifier.transforms[index](pixels) for index, pixels in zip(indices, sample))
    before_labels, after_labels = (
        classifier.model.predict_probabilities(pixels)[0] for pixels in (before, after)
    )
    is_same_class = before_labels == after_labels
    if is_same_class.sum() < MIN_UNCHANGED_PIXELS:
        return None
    before, after = before[:, is_same_class], after[:, is_same_class]
    return ChangeScorer.fit(before, after, np.vstack([before, after])[:, select_least_changed(before, after)])
