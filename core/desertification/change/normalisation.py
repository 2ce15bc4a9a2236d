"""The radiometric relation of each date of a time stack to the first."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ...base.errors import NoValidPixelError
from ...imagery.time_stack import TimeStack
from ...numerics import spectral_indices
from ...numerics.radiometry import MIN_STABLE_FRACTION, RadiometricChange, RadiometricTransform
from ...pipeline.run import Run
from ...pipeline.sampling import sample_scene
from ..classifier.training import SCENE_SAMPLE_SIZE


def sample_date_pair(
    stack: TimeStack, indices: tuple[int, int], seed: int, run: Run
) -> tuple[np.ndarray, np.ndarray] | None:
    """Sample co-located pixels of two dates over the full extent, regardless of AREA.

    The result is None if the dates have different band counts, or no valid pixel in common.
    """
    first_count, second_count = (len(stack.scenes[index].band_names) for index in indices)
    if first_count == second_count:
        with suppress(NoValidPixelError):
            sample = sample_scene(
                replace(stack.stack_dates(*indices), area=None), SCENE_SAMPLE_SIZE, seed, run
            )
            return sample[:first_count], sample[first_count:]
    return None


def fit_radiometric_changes(stack: TimeStack, seed: int, run: Run) -> list[RadiometricChange | None]:
    """Fit each later date's relation to the first. The entry is None for the first, and if there is no sample."""
    changes: list[RadiometricChange | None] = [None]
    for index, date_run in enumerate(run.split(len(stack) - 1), 1):
        sample = sample_date_pair(stack, (0, index), seed, date_run)
        changes.append(RadiometricChange.fit(later=sample[1], earlier=sample[0]) if sample else None)
    return changes


def is_illumination_only(change: RadiometricChange, stack: TimeStack) -> bool:
    """Test for a difference in haze or illumination only. Bands without roles are taken in wavelength order."""
    roles = stack.scenes[0].metadata.roles
    band_order: Sequence[int] = range(len(change.standard_deviations))
    if len(roles) > 1:
        band_order = [roles[role] for role in spectral_indices.ROLES if role in roles]
    return change.is_mostly_unchanged and change.is_illumination(band_order)


def find_uniformly_changed_dates(changes: Sequence[RadiometricChange | None], stack: TimeStack) -> set[int]:
    """Find the dates with a scene-wide difference that neither another sensor nor illumination explains.

    Normalising such a date would remove a real change of cover, and IR-MAD cannot detect it.
    """
    return {
        index
        for index, change in enumerate(changes)
        if change
        and change.is_mostly_unchanged
        and change.has_similar_gains
        and not is_illumination_only(change, stack)
    }


def list_scene_transforms(
    changes: Sequence[RadiometricChange | None], stack: TimeStack
) -> list[RadiometricTransform]:
    """List each date's normalisation to the first: the identity if it is unknown or would remove real change."""
    uniform_indices = find_uniformly_changed_dates(changes, stack)
    return [
        change.transform
        if change and index not in uniform_indices
        else RadiometricTransform(np.ones(len(scene.band_names)), np.zeros(len(scene.band_names)))
        for index, (change, scene) in enumerate(zip(changes, stack.scenes))
    ]


def select_least_changed(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Return a mask of the MIN_STABLE_FRACTION of normalised, co-located pixels that differ least."""
    deviations = before.std(axis=1, keepdims=True)
    distances = np.square((after - before) / np.where(deviations > 0, deviations, np.inf)).sum(axis=0)
    return distances <= np.quantile(distances, MIN_STABLE_FRACTION)
