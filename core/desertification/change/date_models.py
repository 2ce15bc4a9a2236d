"""The models that map the dates of a time stack, and those that grade vegetation cover."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...i18n import tr
from ...imagery.scene import PixelBlock, Scene
from ...imagery.time_stack import TimeStack
from ...legend import Legend
from ...numerics import spectral_indices
from ...numerics.radiometry import RadiometricChange, RadiometricTransform
from ...pipeline.mapping import CLASSES, Predictor
from ...pipeline.reporting import build_limitations_section
from ...pipeline.run import Run
from ...pipeline.writing import Arrays
from ...report.page import Section
from .date_maps import IndependentMapper, JointMapper
from .grades import describe_grades
from .intervals import Bootstrap
from .normalisation import fit_radiometric_changes, is_illumination_only


@dataclass(frozen=True)
class DateModels:
    """The `mapper` of all dates, its legend and report sections, and a `bootstrap` if it was trained on samples."""

    mapper: IndependentMapper | JointMapper
    legend: Legend
    sections: list[Section]
    bootstrap: Bootstrap | None = None


def build_grade_models(
    stack: TimeStack, cuts: tuple[float, ...], legend: Legend, seed: int, run: Run
) -> DateModels:
    """Build predictors that grade each date by fractional vegetation cover.

    A date is normalised to the first only if it differs by haze or illumination alone, because any other
    difference in reflectance may be real change.

    Parameters
    ----------
    stack : TimeStack
        Reflectance scenes.
    cuts : tuple of float
        Four ascending cover thresholds, from 0 to 1.
    legend : Legend
        The grades' legend.
    seed : int
    run : Run
    """
    roles_by_date = [tuple(scene.metadata.roles) for scene in stack.scenes]
    changes = [
        change if change and roles == roles_by_date[0] and is_illumination_only(change, stack) else None
        for change, roles in zip(fit_radiometric_changes(stack, seed, run), roles_by_date)
    ]
    for date, change in zip(stack.dates, changes):
        if change and change.is_noticeable:
            run.feedback.note(
                tr(
                    "{date} differs from the first date only by haze or illumination, and is normalised to it.",
                    date=date.label,
                )
            )
    predictors = [
        _GradePredictor(roles, cuts, change.transform if change else None)
        for roles, change in zip(roles_by_date, changes)
    ]
    limitations = build_limitations_section(describe_grades(cuts))
    return DateModels(IndependentMapper(add_change_masks(predictors, stack, changes)), legend, [limitations])


@dataclass(frozen=True)
class _GradePredictor:
    roles: tuple[str, ...]
    cuts: tuple[float, ...]
    correction: RadiometricTransform | None = None
    halo: int = 0

    def predict(self, pixels: PixelBlock) -> Arrays:
        values = self.correction(pixels.columns) if self.correction else pixels.columns
        grades = spectral_indices.classify_grades(dict(zip(self.roles, values)), self.cuts)
        return {CLASSES: grades.reshape(pixels.valid.shape)}


@dataclass(frozen=True)
class _ChangeMaskedPredictor:
    """Predicts a later date, but keeps the first date's class at spectrally unchanged pixels.

    Two models never have identical decision boundaries, and their disagreement would be counted as change.
    """

    later_predictor: Predictor
    first_predictor: Predictor
    first_scene: Scene
    change: RadiometricChange

    @property
    def halo(self) -> int:
        return max(self.later_predictor.halo, self.first_predictor.halo)

    def predict(self, pixels: PixelBlock) -> Arrays:
        first_pixels = self.first_scene.read(pixels.window)
        is_similar = self.change.find_unchanged_pixels(pixels.columns, first_pixels.columns)
        is_unchanged = first_pixels.valid & is_similar.reshape(first_pixels.valid.shape)
        first_classes = self.first_predictor.predict(first_pixels)[CLASSES]
        later_classes = self.later_predictor.predict(pixels)[CLASSES]
        return {CLASSES: np.where(is_unchanged, first_classes, later_classes)}


def add_change_masks(
    predictors: Sequence[Predictor], stack: TimeStack, changes: Sequence[RadiometricChange | None]
) -> list[Predictor]:
    """Wrap the predictor of each date that has a radiometric relation to the first."""
    return [
        _ChangeMaskedPredictor(predictor, predictors[0], stack.scenes[0], change) if change else predictor
        for predictor, change in zip(predictors, changes)
    ]
