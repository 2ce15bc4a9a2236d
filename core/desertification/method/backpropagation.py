"""Gradient-based training of network weights: Adam, and the published adaptive gradient descent."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...base.feedback import Feedback
from ...numerics.jit import compile_kernel
from .network import Architecture, NetworkLoss

BATCH_SIZE = 128
NOISE_BATCH_COUNT = 61  # batches of input noise that are generated once and reused cyclically
LOSS_CURVE_LENGTH = 40


@dataclass(frozen=True)
class WeightedExamples:
    """Training examples with sampling weights.

    Attributes
    ----------
    inputs : (input_count, example_count) float32 array
        Scaled inputs.
    targets : (class_count, example_count) float32 array
    sampling_weights : (example_count,) array
        Proportional to each example's probability of being sampled.
    """

    inputs: np.ndarray
    targets: np.ndarray
    sampling_weights: np.ndarray

    def sample_indices(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Return `count` shuffled indices. Sampling is systematic, so rare classes are always represented."""
        cumulative = self.sampling_weights.cumsum()
        positions = (np.arange(count) + rng.random()) / count * cumulative[-1]
        return rng.permutation(np.searchsorted(cumulative, positions))

    def sample_batch(self, rng: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the inputs and targets of `count` sampled examples."""
        indices = self.sample_indices(rng, count)
        return self.inputs.take(indices, axis=1), self.targets.take(indices, axis=1)


@dataclass(frozen=True)
class Adam:
    """Mini-batch Adam with cosine learning-rate decay.

    Attributes
    ----------
    step_count : int
        A multiple of LOSS_CURVE_LENGTH.
    learning_rate : float
        The initial rate.
    weight_decay : float
        The L2 penalty on all weights except biases.
    input_noise : float
        The standard deviation of Gaussian noise that is added to the inputs.
    """

    step_count: int = 2000
    learning_rate: float = 0.01
    weight_decay: float = 1e-4
    input_noise: float = 0.1

    def train(
        self,
        architecture: Architecture,
        initial_weights: np.ndarray,
        examples: WeightedExamples,
        *,
        rng: np.random.Generator,
        feedback: Feedback,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the trained weights, and the loss at LOSS_CURVE_LENGTH points of the training."""
        weights, loss = initial_weights.astype(np.float32), NetworkLoss(architecture)
        moments = np.zeros((2, architecture.weight_count), np.float32)
        decays = np.zeros(architecture.weight_count, np.float32)
        for layer in architecture.split_layers(decays):
            layer[:, :-1] = self.weight_decay
        noise_shape = NOISE_BATCH_COUNT, architecture.input_count, BATCH_SIZE
        noise = self.input_noise * rng.standard_normal(noise_shape, np.float32)
        batches = examples.sample_indices(rng, self.step_count * BATCH_SIZE).reshape(-1, BATCH_SIZE)
        input_rows = np.ascontiguousarray(examples.inputs.T)
        target_rows = np.ascontiguousarray(examples.targets.T)
        inputs = np.empty((len(examples.inputs), BATCH_SIZE), np.float32)
        targets = np.empty((len(examples.targets), BATCH_SIZE), np.float32)
        losses = np.empty(self.step_count)
        for step, learning_rate in enumerate(self._compute_learning_rates().tolist()):
            if step % 50 == 0:
                feedback.set_progress(step / self.step_count)
            _fill_batch(
                input_rows=input_rows,
                target_rows=target_rows,
                indices=batches[step],
                noise=noise[step % NOISE_BATCH_COUNT],
                inputs=inputs,
                targets=targets,
            )
            losses[step] = loss(weights, inputs, targets, backward=True)
            _apply_adam_step(weights, loss.gradient, decays, moments, learning_rate=learning_rate)
        return weights, losses.reshape(LOSS_CURVE_LENGTH, -1).mean(axis=1)

    def _compute_learning_rates(self) -> np.ndarray:
        """Compute each step's rate, including Adam's bias correction."""
        steps = np.arange(1, self.step_count + 1)
        cosine_rates = self.learning_rate * (1 + np.cos(np.pi * steps / self.step_count)) / 2
        return cosine_rates * np.sqrt(1 - 0.999**steps) / (1 - 0.9**steps)


@dataclass(frozen=True)
class AdaptiveDescent:
    """The published method: full-batch gradient descent whose rate increases while the loss decreases."""

    step_count: int = 1000
    learning_rate: float = 0.01
    target_loss: float = 1e-6
    max_sample_count: int = 4000

    def train(
        self,
        architecture: Architecture,
        initial_weights: np.ndarray,
        examples: WeightedExamples,
        *,
        rng: np.random.Generator,
        feedback: Feedback,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the trained weights, and the loss at LOSS_CURVE_LENGTH points of the training."""
        sample_count = min(len(examples.sampling_weights), self.max_sample_count)
        inputs, targets = examples.sample_batch(rng, sample_count)
        weights, loss = initial_weights.astype(np.float32), NetworkLoss(architecture)
        learning_rate = self.learning_rate
        current_loss = loss(weights, inputs, targets, backward=True)
        gradient, losses = loss.gradient.copy(), [current_loss]
        while len(losses) <= self.step_count and current_loss > self.target_loss:
            feedback.set_progress(len(losses) / self.step_count)
            trial_weights = weights - np.float32(learning_rate) * gradient
            trial_loss = loss(trial_weights, inputs, targets, backward=True)
            if trial_loss <= 1.04 * current_loss:
                learning_rate *= 1.05 if trial_loss < current_loss else 1
                weights, gradient, current_loss = trial_weights, loss.gradient.copy(), trial_loss
            else:
                learning_rate *= 0.7
            losses.append(current_loss)
        curve_steps = np.linspace(0, self.step_count, LOSS_CURVE_LENGTH)
        return weights, np.interp(curve_steps, range(len(losses)), losses)


@compile_kernel
def _fill_batch(
    input_rows: np.ndarray,
    target_rows: np.ndarray,
    indices: np.ndarray,
    noise: np.ndarray,
    inputs: np.ndarray,
    targets: np.ndarray,
) -> None:
    """Gather the rows at `indices` into the columns of `inputs` and `targets`, and add noise to the inputs."""
    for i in range(len(indices)):
        for band in range(len(inputs)):
            inputs[band, i] = input_rows[indices[i], band] + noise[band, i]
        for label in range(len(targets)):
            targets[label, i] = target_rows[indices[i], label]


@compile_kernel
def _apply_adam_step(
    weights: np.ndarray, gradient: np.ndarray, decays: np.ndarray, moments: np.ndarray, learning_rate: float
) -> None:
    epsilon = np.float32(1e-12)  # prevents denormal numbers, which are very slow
    for i in range(len(weights)):
        slope = gradient[i] + decays[i] * weights[i] + epsilon
        first_moment = moments[0, i] = np.float32(0.9) * moments[0, i] + np.float32(0.1) * slope
        second_moment = moments[1, i] = (
            np.float32(0.999) * moments[1, i] + np.float32(0.001) * slope * slope + epsilon * epsilon
        )
        weights[i] -= np.float32(learning_rate) * first_moment / (np.sqrt(second_moment) + np.float32(1e-8))
