"""Fitting of an oil predictor to a scene: run the networks, tune the PCNN, and suppress the look-alikes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import numpy as np

from ..base.feedback import Feedback
from ..base.parameters import validate_fields
from ..i18n import tr
from ..imagery.scene import Scene
from ..pipeline.rasters import RasterLike
from ..pipeline.run import LOCAL, Run
from ..raster.source import PathLike
from ..specifications.common import SEED
from ..specifications.oil import OPTIMISER, SCENE, SENSITIVITY, UNITS
from .constants import ENCODER_MODEL_ID, NO_ENCODER, ON_GROUND, ON_WATER, SAR
from .encoder import MissingEncoderError, load_encoder
from .method.dinov2 import Dinov2
from .method.hsoa_tuning import select_tuning_windows
from .method.networks import WEIGHTS_DIRECTORY, StimulusNetworks
from .method.optical_stimulus import compute_optical_stimulus
from .method.optimisers import OPTIMISERS, PUBLISHED_HSOA
from .method.sample_correction import NodeGrid
from .method.sar_stimulus import compute_sar_stimulus
from .method.stimulus import Stimulus, compute_published_stimulus
from .predictor import OilPredictor
from .scene import OilScene
from .scoring import score_patches, suppress_rejected_patches
from .wind import read_wind_speeds

_SENSITIVITY_LOG_ODDS_RANGE = 8.0  # the change in log odds from a sensitivity of 0 to one of 1


@dataclass(frozen=True)
class OilSettings:
    """The arguments of `segment_oil` that control the fit. That function describes them.

    Attributes
    ----------
    encoder : str, path, Dinov2 or None
        `with_loaded_encoder` replaces a model id or a directory with the loaded encoder.
    is_optical : bool
        Never infer that the scene is SAR, even if it is grey.
    expects_samples : bool
        Samples will be added, so an image of the ground is accepted even if there is no encoder.
    weights_directory : Path
        The directory of the ONNX networks.
    """

    scene: str | None = None
    sensitivity: float = SENSITIVITY.default
    units: str | None = None
    optimiser: str = OPTIMISER.default
    as_published: bool = False
    land: bool | PathLike = True
    wind: float | RasterLike | None = None
    encoder: PathLike | Dinov2 | None = None
    seed: int = SEED.default
    is_optical: bool = False
    weights_directory: Path = WEIGHTS_DIRECTORY
    expects_samples: bool = False

    def __post_init__(self) -> None:
        validate_fields(self, (OPTIMISER, SENSITIVITY, SCENE, UNITS))

    @property
    def is_sar(self) -> bool | None:
        """Whether the scene is SAR, or None if that must be inferred from the image."""
        return self.scene == SAR if self.scene or self.is_optical else None

    def with_loaded_encoder(self, feedback: Feedback) -> OilSettings:
        """Return settings whose encoder is loaded, so that several fits read its weights only once."""
        return replace(self, encoder=load_encoder(self.encoder, feedback) or NO_ENCODER)


def fit_oil(scene: Scene, settings: OilSettings | None = None, run: Run = LOCAL) -> OilPredictor:
    """Fit the predictor of a scene, without samples.

    This is the expensive step. `OilPredictor.with_samples` then refits the result quickly.

    Parameters
    ----------
    scene : Scene
        The result of `open_scene`.
    settings : OilSettings, optional
    run : Run, optional
        Threads, and callbacks for messages, progress and cancellation.

    Returns
    -------
    OilPredictor
        It is picklable.
    """
    settings = settings or OilSettings()
    with run.started() as active_run:
        reading_run, fitting_run = active_run.split(2)
        oil_scene = OilScene.from_scene(
            scene, is_sar=settings.is_sar, units=settings.units, land=settings.land, run=reading_run
        )
        wind = settings.wind if oil_scene.is_sar else None
        wind_speeds = read_wind_speeds(wind, oil_scene, active_run.without_progress)
        stimulus = _compute_stimulus(oil_scene, settings, fitting_run)
        scene_type = SAR if oil_scene.is_sar else ON_WATER if stimulus.is_on_water else ON_GROUND
        active_run.feedback.note(_describe_scene_type(scene_type, is_inferred=settings.scene is None))
        bias = _SENSITIVITY_LOG_ODDS_RANGE * (settings.sensitivity - 0.5)
        np.add(stimulus.log_odds, bias, out=stimulus.log_odds)

        optimiser = OPTIMISERS[settings.optimiser]
        if settings.as_published:
            published_stimulus = compute_published_stimulus(oil_scene.image)
            tuning_windows = select_tuning_windows(published_stimulus[0], np.median(published_stimulus[0]))
            optimiser = PUBLISHED_HSOA if settings.optimiser == "HSOA" else optimiser
        else:
            published_stimulus, tuning_windows = None, select_tuning_windows(stimulus.log_odds, 0)
        predictor = OilPredictor(
            oil_scene=oil_scene,
            scene_type=scene_type,
            log_odds=stimulus.log_odds,
            tuning_windows=tuning_windows,
            optimiser=optimiser,
            seed=settings.seed,
            nodes=cast(NodeGrid, None),  # built below, from the final log odds
            published_stimulus=published_stimulus,
            bias=bias,
        ).tune(active_run)
        if settings.as_published:
            return predictor

        fired = predictor.segment_cells(active_run.without_progress)
        cell_metres = oil_scene.cells.cell_size * (scene.pixel_areas.pixel_metres or 0)
        scores = score_patches(fired, stimulus, bias=bias, wind_speeds=wind_speeds, cell_metres=cell_metres)
        suppress_rejected_patches(stimulus.log_odds, fired, scores)  # the predictor has the same array
        return replace(
            predictor, scores=scores if stimulus.is_sar else None, nodes=NodeGrid.from_stimulus(stimulus)
        )


def _compute_stimulus(oil_scene: OilScene, settings: OilSettings, run: Run) -> Stimulus:
    networks = StimulusNetworks(settings.weights_directory, run.threads, run.feedback)
    if oil_scene.is_sar:
        return compute_sar_stimulus(oil_scene.image, networks)
    if settings.wind is not None:
        run.feedback.warn(tr("WIND is used only for SAR."))
    encoder = None if settings.as_published else load_encoder(settings.encoder, run.feedback)
    stimulus = compute_optical_stimulus(
        oil_scene.image,
        networks,
        encoder,
        on_water=settings.scene != ON_GROUND,
        on_ground=settings.scene != ON_WATER,
    )
    if encoder or settings.as_published:
        return stimulus
    if not (stimulus.is_on_water or settings.expects_samples):
        raise MissingEncoderError(
            tr(
                "Oil on the ground cannot be detected without the encoder. Set ENCODER to a directory that "
                "contains the model.safetensors of {model_id}, or provide SAMPLES.",
                model_id=ENCODER_MODEL_ID,
            )
        )
    run.feedback.warn(
        tr(
            "Without the encoder, oil on water is detected less accurately, and oil on the ground only from SAMPLES."
        )
    )
    return stimulus


def _describe_scene_type(scene_type: str, is_inferred: bool) -> str:
    name = {ON_GROUND: tr("on ground"), ON_WATER: tr("on water"), SAR: tr("SAR")}[scene_type]
    if not is_inferred:
        return tr("Scene type: {scene_type}.", scene_type=name)
    if scene_type == SAR:
        return tr(
            "Scene type, inferred from the image: {scene_type}. Set SCENE to override this.", scene_type=name
        )
    return tr(
        "The image is mainly {scene_type}, but oil is detected on both ground and water. Set SCENE to override this.",
        scene_type=name,
    )
