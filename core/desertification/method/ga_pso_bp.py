"""GA-PSO-BP: a metaheuristic selects a network's initial weights, and back-propagation trains them.

By default, several large networks (teachers) are trained this way and distilled into a small one (the
student), which is fast to apply. The published variant trains a single sigmoid network.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...base.feedback import SILENT, Feedback
from ...optimisers.ga import GA
from ...optimisers.gapso import GAPSO
from ...optimisers.interface import Optimiser, SearchBounds
from ...optimisers.pso import PSO
from .backpropagation import Adam, AdaptiveDescent, WeightedExamples
from .network import Architecture, Network, NetworkLoss

TEACHER_COUNT = 2
TEACHER_UNITS = 128
STUDENT_UNITS = (16, 32, 64, 128)
CONTEXT_STUDENT_UNITS = (
    32,
)  # with context there are many inputs; more units are slower and no more accurate
DRAFT_UNITS = 32
MAX_REGRET = 0.002  # the expected loss of accuracy that is accepted in a student
MIN_CLASS_FRACTION = 0.1  # the minimum sampling rate of a class, relative to balanced sampling
INPUT_NOISE = 0.2  # standard deviations
WHITENING_POWER = 0.25  # 0.5 would be full whitening
MIN_VARIANCE = 1e-3
# Input weights. A lower weight increases the relative strength of INPUT_NOISE.
BAND_WEIGHT, BAND_WEIGHT_WITH_CONTEXT, CONTEXT_WEIGHT = 0.8, 0.6, 0.5


@dataclass(frozen=True)
class TrainedNetwork:
    """A network, the metaheuristic's best cost by evaluation, and the loss during back-propagation."""

    network: Network
    swarm_curve: np.ndarray
    loss_curve: np.ndarray


@dataclass(frozen=True)
class NetworkTrainer:
    """The training configuration.

    Attributes
    ----------
    method : {"GA-PSO-BP", "PSO-BP", "GA-BP", "BP"}
        The optimiser of the initial weights. "BP" uses random ones.
    published : bool
        Use the paper's network and hyperparameters.
    """

    method: str = "GA-PSO-BP"
    published: bool = False

    def train(
        self,
        pixels: np.ndarray,
        labels: np.ndarray,
        class_count: int,
        scene_pixels: np.ndarray,
        rng: np.random.Generator,
        feedback: Feedback,
        context_feature_count: int = 0,
    ) -> TrainedNetwork:
        """Train a network on labelled pixels.

        Parameters
        ----------
        pixels : (feature_count, sample_count) float32 array
        labels : (sample_count,) int array
            Classes, from 0 to `class_count` - 1.
        class_count : int
        scene_pixels : (feature_count, pixel_count) float32 array
            Unlabelled pixels of the scene, on which the student must also agree with the teachers.
        rng : numpy.random.Generator
        feedback : Feedback
            Receives progress, and can cancel the training.
        context_feature_count : int
            The number of trailing rows of `pixels` and `scene_pixels` that are context features.
        """
        targets = _encode_targets(labels, class_count)
        if self.published:
            return self._train_published(pixels, targets, rng, feedback)
        transform = _InputTransform.fit(pixels, scene_pixels, context_feature_count)
        examples = WeightedExamples(transform.apply(pixels), targets, _compute_sampling_weights(labels))
        architecture = Architecture(len(pixels), TEACHER_UNITS, class_count)
        teachers = [
            self._train_teacher(
                architecture, examples, rng, feedback.with_progress_step(index, TEACHER_COUNT + 1)
            )
            for index in range(TEACHER_COUNT)
        ]
        student = _train_student(
            teachers=[teacher.network for teacher in teachers],
            examples=examples,
            unlabelled=transform.apply(scene_pixels[:, :12_000]),
            hidden_counts=CONTEXT_STUDENT_UNITS if context_feature_count else STUDENT_UNITS,
            rng=rng,
            feedback=feedback.with_progress_step(TEACHER_COUNT, TEACHER_COUNT + 1),
        )
        return replace(teachers[-1], network=transform.merge_into(student))

    def _train_teacher(
        self,
        architecture: Architecture,
        examples: WeightedExamples,
        rng: np.random.Generator,
        feedback: Feedback,
    ) -> TrainedNetwork:
        initial_weights, swarm_curve = self._search_initial_weights(
            architecture,
            bounds=_compute_glorot_bounds(architecture),
            batch=examples.sample_batch(rng, 256),
            rng=rng,
            feedback=feedback.with_progress_range(0, 0.5),
        )
        weights, loss_curve = Adam(input_noise=INPUT_NOISE).train(
            architecture, initial_weights, examples, rng=rng, feedback=feedback.with_progress_range(0.5, 1)
        )
        return TrainedNetwork(_build_unscaled_network(architecture, weights), swarm_curve, loss_curve)

    def _train_published(
        self, pixels: np.ndarray, targets: np.ndarray, rng: np.random.Generator, feedback: Feedback
    ) -> TrainedNetwork:
        """Train the paper's network: inputs scaled to [0, 1], and 2n + 1 sigmoid hidden units."""
        offset, scale = _compute_scaling(pixels.min(axis=1), np.ptp(pixels, axis=1), pixels)
        inputs = (pixels - offset[:, None]) * scale[:, None]
        examples = WeightedExamples(inputs, targets, np.ones(pixels.shape[1]))
        hidden_count = min(2 * len(pixels) + 1, TEACHER_UNITS)
        architecture = Architecture(len(pixels), hidden_count, len(targets), sigmoid=True)
        limit = np.full(architecture.weight_count, 1.0 if self.method == "BP" else 3.0)
        initial_weights, swarm_curve = self._search_initial_weights(
            architecture,
            bounds=SearchBounds(-limit, limit),
            batch=examples.sample_batch(rng, 300),
            rng=rng,
            feedback=feedback.with_progress_range(0, 0.9),
        )
        weights, loss_curve = AdaptiveDescent().train(
            architecture, initial_weights, examples, rng=rng, feedback=feedback.with_progress_range(0.9, 1)
        )
        return TrainedNetwork(Network(architecture, weights, offset, scale), swarm_curve, loss_curve)

    def _search_initial_weights(
        self,
        architecture: Architecture,
        bounds: SearchBounds,
        batch: tuple[np.ndarray, np.ndarray],
        rng: np.random.Generator,
        feedback: Feedback,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Minimise the loss on `batch`, and return the weights and the best cost by evaluation."""
        if self.method == "BP":
            return bounds.sample_uniform(rng, 1)[0], np.empty(0)
        population_size, iteration_count = (200, 500) if self.published else (24, 20)
        optimisers: dict[str, Optimiser] = {
            "GA-PSO-BP": GAPSO(population_size, iteration_count),
            "PSO-BP": PSO(population_size, iteration_count, 0.7, 0.7),  # constant inertia
            "GA-BP": GA(population_size, iteration_count),
        }
        loss = NetworkLoss(architecture)

        def compute_cost(weights: np.ndarray) -> float:
            feedback.check_cancelled()
            return loss(weights, *batch)

        optimum = optimisers[self.method].minimise(compute_cost, bounds, rng)
        return optimum.point, optimum.history


def train_draft_network(
    pixels: np.ndarray,
    labels: np.ndarray,
    class_count: int,
    scene_pixels: np.ndarray,
    rng: np.random.Generator,
    context_feature_count: int = 0,
) -> Network:
    """Train a small network directly, in about 5 % of the time, for previews and feature comparisons.

    The parameters are those of `NetworkTrainer.train`, except that `scene_pixels` needs only the bands.
    """
    transform = _InputTransform.fit(pixels, scene_pixels, context_feature_count)
    architecture = Architecture(len(pixels), DRAFT_UNITS, class_count)
    examples = WeightedExamples(
        transform.apply(pixels), _encode_targets(labels, class_count), _compute_sampling_weights(labels)
    )
    initial_weights = _compute_glorot_bounds(architecture).sample_uniform(rng, 1)[0]
    optimiser = Adam(step_count=600, learning_rate=0.02, input_noise=INPUT_NOISE)
    weights, _ = optimiser.train(architecture, initial_weights, examples, rng=rng, feedback=SILENT)
    return transform.merge_into(_build_unscaled_network(architecture, weights))


@dataclass(frozen=True)
class _InputTransform:
    """Standardises the features, and partially whitens the bands with the matrix `mixing`.

    Bands are strongly correlated through brightness. Colour is in their small differences, which INPUT_NOISE
    would mask without whitening.
    """

    offset: np.ndarray
    scale: np.ndarray
    mixing: np.ndarray

    @classmethod
    def fit(cls, pixels: np.ndarray, scene_pixels: np.ndarray, context_feature_count: int) -> _InputTransform:
        mean, standard_deviation = pixels.mean(axis=1, dtype=float), pixels.std(axis=1, dtype=float)
        offset, scale = _compute_scaling(mean, standard_deviation, pixels)
        band_count = len(pixels) - context_feature_count
        subsample = np.hstack(
            [values[:band_count, :: 1 + values.shape[1] // 4000] for values in (pixels, scene_pixels)]
        )
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(subsample * scale[:band_count, None])))
        mixing = CONTEXT_WEIGHT * np.eye(len(pixels))
        mixing[:band_count, :band_count] = axes * variances.clip(MIN_VARIANCE, 1) ** -WHITENING_POWER @ axes.T
        mixing[:band_count] *= BAND_WEIGHT_WITH_CONTEXT if context_feature_count else BAND_WEIGHT
        return cls(offset, scale, mixing.astype(np.float32))

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        return self.mixing @ ((pixels - self.offset[:, None]) * self.scale[:, None])

    def merge_into(self, network: Network) -> Network:
        """Convert a network that takes transformed inputs to one that takes raw features."""
        weights = network.weights.copy()
        hidden_layer = network.architecture.split_layers(weights)[0]
        hidden_layer[:, :-1] = hidden_layer[:, :-1] @ self.mixing
        return Network(network.architecture, weights, self.offset, self.scale)


def _encode_targets(labels: np.ndarray, class_count: int) -> np.ndarray:
    """Encode labels as one-hot columns."""
    return np.eye(class_count, dtype=np.float32).take(labels, axis=1)


def _compute_scaling(
    offset: np.ndarray, divisor: np.ndarray, pixels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return a float32 offset and scale. A band that is constant in `pixels` gets a scale of 0."""
    scale = np.divide(1, divisor, out=np.zeros(len(divisor)), where=np.ptp(pixels, axis=1) > 0)
    return offset.astype(np.float32), scale.astype(np.float32)


def _compute_sampling_weights(labels: np.ndarray) -> np.ndarray:
    """Weight samples equally, but oversample rare classes up to MIN_CLASS_FRACTION."""
    counts = np.bincount(labels)
    return np.maximum(1, MIN_CLASS_FRACTION * len(labels) / np.count_nonzero(counts) / counts[labels])


def _compute_glorot_bounds(architecture: Architecture) -> SearchBounds:
    """Compute the bounds of Glorot uniform initialisation."""
    limit = np.empty(architecture.weight_count)
    for layer in architecture.split_layers(limit):
        layer[:] = np.sqrt(6 / (sum(layer.shape) - 1))
    return SearchBounds(-limit, limit)


def _build_unscaled_network(architecture: Architecture, weights: np.ndarray) -> Network:
    count = architecture.input_count
    return Network(architecture, weights, np.zeros(count, np.float32), np.ones(count, np.float32))


def _train_student(
    teachers: list[Network],
    examples: WeightedExamples,
    unlabelled: np.ndarray,
    hidden_counts: tuple[int, ...],
    rng: np.random.Generator,
    feedback: Feedback,
) -> Network:
    """Distil the teachers into the smallest network that is within MAX_REGRET, or else the largest.

    The student is trained on labelled samples, perturbed copies of them, and unlabelled pixels.
    """
    labelled = examples.sample_batch(rng, 12_000)[0]
    perturbed = labelled + INPUT_NOISE * rng.standard_normal(labelled.shape, np.float32)
    inputs = np.hstack([labelled[:, :4000], perturbed, unlabelled.clip(-8, 8)])
    soft_targets = np.mean([teacher.predict_probabilities(inputs)[1] for teacher in teachers], axis=0)
    transfer_set = WeightedExamples(inputs, soft_targets, np.ones(inputs.shape[1]))
    optimiser = Adam(step_count=3000, learning_rate=0.03, weight_decay=0, input_noise=0)
    for index, hidden_count in enumerate(hidden_counts):
        architecture = replace(teachers[0].architecture, hidden_count=hidden_count)
        initial_weights = _compute_glorot_bounds(architecture).sample_uniform(rng, 1)[0]
        step_feedback = feedback.with_progress_step(index, len(hidden_counts))
        weights, _ = optimiser.train(
            architecture, initial_weights, transfer_set, rng=rng, feedback=step_feedback
        )
        student = _build_unscaled_network(architecture, weights)
        predicted_class_targets = soft_targets[student.predict_labels(inputs), np.arange(inputs.shape[1])]
        if (soft_targets.max(axis=0) - predicted_class_targets).mean() <= MAX_REGRET:
            break
    return student
