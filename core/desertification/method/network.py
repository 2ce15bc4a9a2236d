"""A neural network with one hidden layer: prediction, loss and gradient.

The default network has ReLU hidden units, a softmax output and cross-entropy loss. The published network has
sigmoid units in both layers and squared-error loss.

Pixels are float32 (input_count, pixel_count), and targets are float32 (class_count, pixel_count).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...numerics.jit import compile_kernel, compile_reduction_kernel

BLOCK_SIZE = 256  # pixels in one forward pass
CHUNK_SIZE = 128 * BLOCK_SIZE  # pixels whose class probabilities are in memory at once

Layers = tuple[np.ndarray, np.ndarray]
Workspace = tuple[np.ndarray, ...]


@dataclass(frozen=True)
class Architecture:
    """The layer sizes. `sigmoid` selects the published activations and loss."""

    input_count: int
    hidden_count: int
    class_count: int
    sigmoid: bool = False

    @property
    def weight_count(self) -> int:
        return self.hidden_count * (self.input_count + 1) + self.class_count * (self.hidden_count + 1)

    def split_layers(self, weights: np.ndarray) -> Layers:
        """Return the hidden and output layers as views of a flat vector: one row per unit, bias last."""
        split = self.hidden_count * (self.input_count + 1)
        return weights[:split].reshape(self.hidden_count, -1), weights[split:].reshape(self.class_count, -1)

    def allocate_workspace(self) -> Workspace:
        """Allocate one block's inputs, hidden activations, output scores and hidden-unit errors."""
        row_counts = self.input_count, self.hidden_count, self.class_count, self.hidden_count
        return tuple(np.zeros((row_count, BLOCK_SIZE), np.float32) for row_count in row_counts)


@dataclass(frozen=True)
class Network:
    """A trained network. Its first layer receives `(pixel - offset) * scale`."""

    architecture: Architecture
    weights: np.ndarray
    offset: np.ndarray
    scale: np.ndarray

    def predict_labels(self, pixels: np.ndarray) -> np.ndarray:
        """Return each pixel's 0-based class, as uint8."""
        return self._predict(pixels, with_scores=False)[0]

    def predict_probabilities(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the labels, and the (class_count, pixel_count) probabilities."""
        labels, scores = self._predict(pixels, with_scores=True)
        if self.architecture.sigmoid:
            scores = -np.logaddexp(np.float32(0), -scores)
        scores -= scores.max(axis=0)
        np.exp(scores.clip(-60, out=scores), out=scores)
        scores /= scores.sum(axis=0)
        return labels, scores

    def predict_with_confidence(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the labels, and the probability of each pixel's predicted class."""
        label_chunks, confidence_chunks = [], []
        for start in range(0, pixels.shape[1], CHUNK_SIZE):
            labels, probabilities = self.predict_probabilities(pixels[:, start : start + CHUNK_SIZE])
            label_chunks.append(labels)
            confidence_chunks.append(probabilities.max(axis=0))
        return np.concatenate(label_chunks), np.concatenate(confidence_chunks)

    def _predict(self, pixels: np.ndarray, with_scores: bool) -> tuple[np.ndarray, np.ndarray]:
        pixel_count, architecture = pixels.shape[1], self.architecture
        labels = np.empty(pixel_count, np.uint8)
        scores = np.empty((architecture.class_count, pixel_count if with_scores else 0), np.float32)
        _predict_blocks(
            pixels=np.ascontiguousarray(pixels),
            offset=self.offset,
            scale=self.scale,
            layers=architecture.split_layers(self.weights),
            sigmoid=architecture.sigmoid,
            workspace=architecture.allocate_workspace(),
            labels=labels,
            all_scores=scores,
        )
        return labels, scores


class NetworkLoss:
    """The mean loss as a function of the weights. It reuses its workspace, so it is not thread-safe."""

    def __init__(self, architecture: Architecture) -> None:
        self.architecture = architecture
        self.gradient = np.zeros(architecture.weight_count, np.float32)
        self._layer_gradients = architecture.split_layers(self.gradient)
        self._workspace = architecture.allocate_workspace()

    def __call__(
        self, weights: np.ndarray, inputs: np.ndarray, targets: np.ndarray, backward: bool = False
    ) -> float:
        """Compute the loss on scaled `inputs`. With `backward`, also overwrite `self.gradient`."""
        if backward:
            self.gradient.fill(0)
        return _compute_loss(
            pixels=inputs,
            targets=targets,
            layers=self.architecture.split_layers(weights.astype(np.float32, copy=False)),
            sigmoid=self.architecture.sigmoid,
            workspace=self._workspace,
            gradients=self._layer_gradients,
            backward=backward,
        )


@compile_kernel
def _apply_layer(layer: np.ndarray, inputs: np.ndarray, count: int, out: np.ndarray) -> None:
    """Compute a layer's weighted sums. The loop is bound by its stores, so each pass adds four inputs."""
    input_count = len(inputs)
    for unit in range(len(layer)):
        bias = layer[unit, input_count]
        for i in range(count):
            out[unit, i] = bias
        for group in range(input_count // 4):
            j = 4 * group
            a, b, c, d = layer[unit, j], layer[unit, j + 1], layer[unit, j + 2], layer[unit, j + 3]
            first, second, third, fourth = inputs[j], inputs[j + 1], inputs[j + 2], inputs[j + 3]
            for i in range(count):
                out[unit, i] = out[unit, i] + a * first[i] + b * second[i] + c * third[i] + d * fourth[i]
        for j in range(input_count - input_count % 4, input_count):
            a, first = layer[unit, j], inputs[j]
            for i in range(count):
                out[unit, i] += a * first[i]


@compile_kernel
def _propagate_forward(layers: Layers, sigmoid: bool, workspace: Workspace, count: int) -> None:
    """Fill the workspace's hidden activations and output scores from its inputs."""
    inputs, hidden, scores, _ = workspace
    _apply_layer(layers[0], inputs, count, hidden)
    for unit in range(len(hidden)):
        if sigmoid:
            for i in range(count):
                hidden[unit, i] = np.float32(1) / (np.float32(1) + np.exp(-hidden[unit, i]))
        else:
            for i in range(count):
                hidden[unit, i] = hidden[unit, i] if hidden[unit, i] > 0 else np.float32(0)
    _apply_layer(layers[1], hidden, count, scores)


@compile_kernel
def _predict_blocks(
    pixels: np.ndarray,
    offset: np.ndarray,
    scale: np.ndarray,
    layers: Layers,
    sigmoid: bool,
    workspace: Workspace,
    labels: np.ndarray,
    all_scores: np.ndarray,
) -> None:
    """Fill `labels`, and `all_scores` unless it is empty."""
    inputs, hidden, scores, scratch = workspace
    best_scores, best_labels = hidden[0], scratch[0]
    for start in range(0, len(labels), BLOCK_SIZE):
        count = min(BLOCK_SIZE, len(labels) - start)
        for band in range(len(inputs)):
            values, band_offset, band_scale = pixels[band, start : start + count], offset[band], scale[band]
            for i in range(count):
                inputs[band, i] = (values[i] - band_offset) * band_scale
        _propagate_forward(layers, sigmoid, workspace, count)
        for i in range(count):
            best_scores[i], best_labels[i] = -np.inf, 0
        for label in range(len(scores)):
            for i in range(count):
                score, best_score, best_label = scores[label, i], best_scores[i], best_labels[i]
                best_labels[i] = np.float32(label) if score > best_score else best_label
                best_scores[i] = score if score > best_score else best_score
            for i in range(count if all_scores.size else 0):
                all_scores[label, start + i] = scores[label, i]
        out = labels[start : start + count]
        for i in range(count):
            out[i] = np.int32(best_labels[i])


@compile_reduction_kernel
def _accumulate_gradient(errors: np.ndarray, inputs: np.ndarray, count: int, gradient: np.ndarray) -> None:
    """Add one block's contribution to a layer's gradient."""
    for unit in range(len(errors)):
        for j in range(len(inputs)):
            total = np.float32(0)
            for i in range(count):
                total += errors[unit, i] * inputs[j, i]
            gradient[unit, j] += total
        total = np.float32(0)
        for i in range(count):
            total += errors[unit, i]
        gradient[unit, len(inputs)] += total


@compile_kernel
def _compute_loss(
    pixels: np.ndarray,
    targets: np.ndarray,
    layers: Layers,
    sigmoid: bool,
    workspace: Workspace,
    gradients: Layers,
    backward: bool,
) -> float:
    """Return the mean loss. With `backward`, also add its gradient to `gradients`."""
    inputs, hidden, scores, hidden_errors = workspace
    class_count, sample_count = targets.shape
    loss = 0.0
    for start in range(0, sample_count, BLOCK_SIZE):
        count = min(BLOCK_SIZE, sample_count - start)
        for band in range(len(inputs)):
            values = pixels[band, start : start + count]
            for i in range(count):
                inputs[band, i] = values[i]
        _propagate_forward(layers, sigmoid, workspace, count)
        for i in range(count):  # each score is replaced by the derivative of the loss with respect to it
            if sigmoid:
                for label in range(class_count):
                    output = 1 / (1 + np.exp(-scores[label, i]))
                    error = output - targets[label, start + i]
                    loss += error * error / class_count
                    scores[label, i] = 2 * error * output * (1 - output) / targets.size
                continue
            max_score, total = scores[0, i], np.float32(0)
            for label in range(class_count):
                max_score = max(max_score, scores[label, i])
            for label in range(class_count):
                loss += targets[label, start + i] * (max_score - scores[label, i])
                scores[label, i] = np.exp(max(scores[label, i] - max_score, np.float32(-30)))
                total += scores[label, i]
            loss += np.log(total)
            for label in range(class_count):
                residual = scores[label, i] / total - targets[label, start + i]
                scores[label, i] = residual / np.float32(sample_count)
        if not backward:
            continue
        for unit in range(len(hidden)):
            for i in range(count):
                hidden_errors[unit, i] = 0
            for label in range(class_count):
                weight = layers[1][label, unit]
                for i in range(count):
                    hidden_errors[unit, i] += weight * scores[label, i]
            for i in range(count):
                activation = hidden[unit, i]
                hidden_errors[unit, i] *= (
                    activation * (np.float32(1) - activation) if sigmoid else np.float32(activation > 0)
                )
        _accumulate_gradient(scores, hidden, count, gradients[1])
        _accumulate_gradient(hidden_errors, inputs, count, gradients[0])
    return loss / sample_count
