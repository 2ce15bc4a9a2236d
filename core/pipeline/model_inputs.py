"""Opening a scene for a trained model, and checking that it resembles the training imagery."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..base.errors import TerraSiftError
from ..i18n import tr
from ..imagery.band_roles import identify_bands
from ..imagery.band_selection import is_unnamed
from ..imagery.scene import Scene
from ..legend import make_name_key
from ..numerics.domain_shift import (
    compute_band_percentiles,
    detect_shifted_bands,
    detect_unit_mismatch,
    estimate_common_gain,
    find_swapped_bands,
)
from .opening import Imagery, ImageryLike, open_scene
from .run import Run
from .sampling import sample_scene

SAMPLE_SIZE = 30_000
MAX_SCALE_RATIO = 1.5  # a U-Net's augmentation zooms by up to 1.35


def open_scene_for_model(
    imagery: ImageryLike, model_bands: Sequence[str], run: Run, with_areas: bool = True
) -> Scene:
    """Open imagery with the bands that a model was trained on, in the model's order.

    Bands are matched by name or by spectral role if the raster has all of them. Otherwise they must agree in
    number and order. See `open_scene` for `with_areas`.
    """
    expected_keys = [make_name_key(name) for name in model_bands]
    is_user_selection = isinstance(imagery, Imagery) and bool(imagery.bands)
    preferred_bands = () if any(map(is_unnamed, model_bands)) else model_bands
    scene = open_scene(imagery, run, with_areas, preferred_bands)

    model_roles = {index: role for role, index in identify_bands(model_bands).roles.items()}
    scene_roles = scene.metadata.roles
    has_all_roles = len(model_roles) == len(model_bands) and set(model_roles.values()) <= set(scene_roles)
    if has_all_roles and not is_user_selection:
        scene = scene.with_bands([scene_roles[model_roles[index]] for index in range(len(model_bands))])
        if [make_name_key(name) for name in scene.band_names] != expected_keys:
            run.feedback.note(
                tr(
                    "The bands are matched to the model's by spectral role: {pairs}.",
                    pairs=_format_band_pairs(scene, model_bands),
                )
            )
        return scene

    actual_keys = [make_name_key(name) for name in scene.band_names]
    is_misordered = any(
        actual in expected_keys and actual != expected and not is_unnamed(actual)
        for actual, expected in zip(actual_keys, expected_keys)
    )
    if len(actual_keys) != len(expected_keys) or (is_misordered and not is_user_selection):
        raise TerraSiftError(
            tr(
                "The model needs {expected_count} bands ({expected}), but {name} has {count} ({actual}); "
                "select the matching bands, in that order, with BANDS.",
                expected_count=len(expected_keys),
                expected=", ".join(model_bands[:15]),
                name=scene.name,
                count=len(actual_keys),
                actual=", ".join(scene.band_names[:15]),
            )
        )
    if actual_keys != expected_keys:
        run.feedback.warn(
            tr(
                "The bands' names differ from the model's, so they are taken in order: {pairs}.",
                pairs=_format_band_pairs(scene, model_bands),
            )
        )
    return scene


def check_value_ranges(
    scene: Scene, ranges: np.ndarray, seed: int, run: Run, training_percentiles: np.ndarray | None = None
) -> None:
    """Raise an error if a scene's values are incompatible with the training data.

    A warning is logged if most values of a band are outside its training range.

    Parameters
    ----------
    ranges : (band_count, 2) array
        The minimum and the maximum of each band in training.
    seed : int
        Seeds the sample of pixels.
    training_percentiles : array, optional
        The training scene's result of `compute_band_percentiles`, which enables tests of band order and gain.
    """
    sample = sample_scene(scene.full_extent, SAMPLE_SIZE, seed, run)
    minima, maxima = ranges.T
    if training_percentiles is not None:
        _check_calibration(scene, training_percentiles, ranges, sample)
    if detect_unit_mismatch(ranges, sample).mean() > 0.5:
        raise TerraSiftError(
            tr(
                "{name} has values near {median:.3g}, but the model was trained on {minimum:.3g} to {maximum:.3g}; "
                "convert it to the same units, or train on similar imagery.",
                name=scene.name,
                median=np.median(sample),
                minimum=minima.min(),
                maximum=maxima.max(),
            )
        )
    outside_fraction = ((sample < minima[:, None]) | (sample > maxima[:, None])).mean(axis=1).max()
    if outside_fraction > 0.5:
        run.feedback.warn_about_area(
            tr(
                "{share:.0%} of {name} is outside the values seen in training; check the map.",
                share=outside_fraction,
                name=scene.name,
            ),
            float(outside_fraction),
        )


def check_pixel_size(scene: Scene, trained_metres: float | None, run: Run) -> None:
    """Log a warning if the pixel size differs from that of training by a factor of MAX_SCALE_RATIO or more."""
    metres = scene.pixel_areas.pixel_metres
    if metres and trained_metres and not 1 / MAX_SCALE_RATIO < metres / trained_metres < MAX_SCALE_RATIO:
        run.feedback.warn(
            tr(
                "{name} has pixels of {metres:.3g} m, but the network was trained at {trained:.3g} m; "
                "resample it for a more accurate map.",
                name=scene.name,
                metres=metres,
                trained=trained_metres,
            )
        )


def _format_band_pairs(scene: Scene, model_bands: Sequence[str]) -> str:
    return ", ".join(f"{name} → {model_name}" for name, model_name in zip(scene.band_names[:15], model_bands))


def _check_calibration(
    scene: Scene, training_percentiles: np.ndarray, ranges: np.ndarray, sample: np.ndarray
) -> None:
    """Raise an error if the bands are swapped, shifted or scaled relative to the training scene."""
    percentiles, names = compute_band_percentiles(sample), scene.band_names
    if (swapped_bands := find_swapped_bands(training_percentiles, percentiles)).size:
        raise TerraSiftError(
            tr(
                "{bands} of {name} seem to be in another order than in training; put them in the model's order with BANDS.",
                bands=", ".join(names[band] for band in swapped_bands[:12]),
                name=scene.name,
            )
        )
    is_shifted = detect_shifted_bands(training_percentiles, ranges, percentiles)
    if is_shifted.any() or estimate_common_gain(training_percentiles, percentiles):
        bands = np.flatnonzero(is_shifted)[:12] if is_shifted.any() else np.arange(len(is_shifted))[:12]
        medians = (
            f"{names[band]} ({np.median(percentiles[band]):.4g} / {np.median(training_percentiles[band]):.4g})"
            for band in bands
        )
        raise TerraSiftError(
            tr(
                "The values of {name} lie far from the training scene's in {bands} (medians: input / training); "
                "set NORMALISE if it covers the same area, or train on this scene.",
                name=scene.name,
                bands=", ".join(medians),
            )
        )
