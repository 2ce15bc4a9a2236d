"""The classifier's training data: labelled pixels, a sample of the scene, and optional context features."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...base.errors import TerraSiftError
from ...base.feedback import Feedback
from ...i18n import tr
from ...imagery.scene import Scene
from ...numerics.domain_shift import compute_band_percentiles
from ...pipeline.labelled_samples import LabelledPixels
from ...pipeline.run import Run
from ...pipeline.training_sites import TrainingSites
from ...specifications.desertification import CONTEXT
from ..method.context import ContextExtractor
from ..method.context_gain import MIN_SITE_COUNT, ContextGain, estimate_context_gain
from ..method.ga_pso_bp import NetworkTrainer, TrainedNetwork, train_draft_network
from ..method.network import Network
from .context_sampling import compute_sample_context, sample_with_context
from .model import ClassifierModel

CHOOSE, NONE, ALWAYS = CONTEXT.values


@dataclass(frozen=True)
class TrainingData:
    """The inputs of training.

    Attributes
    ----------
    sites : TrainingSites
    samples : LabelledPixels
        The pixels under the sites. With `context`, its features follow the bands in `samples.values`.
    scene_pixels : (band_count, pixel_count) array
        A random sample of the scene's bands.
    band_names : tuple of str
    seed : int
    context : ContextExtractor or None
    unlabelled : (feature_count, pixel_count) array or None
        A random sample of the scene's bands and context features.
    pixel_metres : float or None
        The pixel size at which the context was computed.
    """

    sites: TrainingSites
    samples: LabelledPixels
    scene_pixels: np.ndarray
    band_names: tuple[str, ...]
    seed: int
    context: ContextExtractor | None = None
    unlabelled: np.ndarray | None = None
    pixel_metres: float | None = None

    def __post_init__(self) -> None:
        if len(np.unique(self.samples.codes)) < 2:
            raise TerraSiftError(
                tr("The samples on the imagery are all of one class; add samples of another.")
            )

    @cached_property
    def labels(self) -> np.ndarray:
        """Each sample's 0-based index in the legend."""
        return np.searchsorted(self.sites.legend.codes, self.samples.codes)

    @property
    def band_values(self) -> np.ndarray:
        """The samples' values without context features."""
        return self.samples.values[: len(self.band_names)]

    @property
    def context_feature_count(self) -> int:
        return len(self.samples.values) - len(self.band_names)

    def add_context(self, scene: Scene, context_mode: str, run: Run, for_draft: bool = False) -> TrainingData:
        """Return the data with context features, or unchanged if they are not to be used.

        Parameters
        ----------
        scene : Scene
        context_mode : {NONE, ALWAYS, CHOOSE}
            CHOOSE adds the features only if they improve cross-validated predictions significantly.
        run : Run
        for_draft : bool
            Omit `unlabelled`, which `train_draft_model` does not use.
        """
        if context_mode == NONE:
            return self
        reading_run, sampling_run = run.split(2)
        context, samples = ContextExtractor.fit(self.scene_pixels), self.samples
        features = np.vstack([samples.values, compute_sample_context(scene, context, samples, reading_run)])
        if context_mode == CHOOSE:
            gain = estimate_context_gain(
                features,
                labels=self.labels,
                sites=samples.sites,
                coordinates=np.array([samples.rows, samples.columns]),
                scene_pixels=self.scene_pixels,
                rng=np.random.default_rng(self.seed),
            )
            run.feedback.note(_describe_context_gain(gain))
            if not gain.is_significant:
                return self
        return replace(
            self,
            samples=replace(samples, values=features),
            context=context,
            unlabelled=None if for_draft else sample_with_context(scene, context, self.seed, sampling_run),
            pixel_metres=scene.pixel_areas.pixel_metres,
        )

    def train_network(
        self,
        trainer: NetworkTrainer,
        feedback: Feedback,
        fold_number: int = 0,
        selection: slice | np.ndarray = slice(None),
    ) -> TrainedNetwork:
        """Train a network on all samples, or on one cross-validation fold.

        Parameters
        ----------
        trainer : NetworkTrainer
        feedback : Feedback
        fold_number : int
            The 1-based fold, or 0 for the final model. It selects the random stream.
        selection : slice or bool array
            The samples to train on.
        """
        return trainer.train(
            pixels=np.ascontiguousarray(self.samples.values[:, selection]),
            labels=self.labels[selection],
            class_count=len(self.sites.legend.classes),
            scene_pixels=self.scene_pixels if self.unlabelled is None else self.unlabelled,
            rng=np.random.default_rng([self.seed, fold_number]),
            feedback=feedback,
            context_feature_count=self.context_feature_count,
        )

    def train_draft_model(self) -> ClassifierModel:
        """Train a less accurate model quickly, for a preview."""
        network = train_draft_network(
            pixels=self.samples.values,
            labels=self.labels,
            class_count=len(self.sites.legend.classes),
            scene_pixels=self.scene_pixels,
            rng=np.random.default_rng(self.seed),
            context_feature_count=self.context_feature_count,
        )
        return self.build_model(network)

    def build_model(self, network: Network) -> ClassifierModel:
        """Combine a network that was trained on this data with its legend and band statistics."""
        ranges = np.column_stack([self.band_values.min(axis=1), self.band_values.max(axis=1)])
        return ClassifierModel(
            network=network,
            legend=self.sites.legend,
            band_names=self.band_names,
            training_ranges=ranges.astype(float),
            scene_percentiles=compute_band_percentiles(self.scene_pixels),
            context=self.context,
            pixel_metres=self.pixel_metres,
        )


def _describe_context_gain(gain: ContextGain) -> str:
    if gain.site_count < MIN_SITE_COUNT:
        return tr("Context is not used: too few samples are spatially independent for cross-validation.")
    if gain.is_significant:
        return tr(
            "Context is used: in cross-validation on {count} samples, it raised the probability of the true "
            "class by {gain} percentage points.",
            count=gain.site_count,
            gain=round(100 * gain.mean),
        )
    return tr(
        "Context is not used: it gave no significant improvement in cross-validation on {count} samples.",
        count=gain.site_count,
    )
