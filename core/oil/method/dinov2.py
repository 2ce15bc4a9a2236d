"""The vision transformer DINOv2-small (Oquab et al. 2024), in numpy so that it needs no PyTorch."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

PATCH_SIZE, EMBEDDING_SIZE, HEAD_COUNT = 14, 384, 6
FEATURE_LAYERS = (4, 8, 12)  # counted from 1
_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)[:, None, None]
_IMAGENET_STD = np.array([0.229, 0.224, 0.225], np.float32)[:, None, None]
_POSITION_EMBEDDINGS = "embeddings.position_embeddings"


def standardise_image(rgb_image: np.ndarray) -> np.ndarray:
    """Standardise an RGB image in [0, 1] with ImageNet's statistics. Nodata becomes 0."""
    return np.nan_to_num((rgb_image - _IMAGENET_MEAN) / _IMAGENET_STD)


@dataclass(frozen=True)
class Dinov2:
    """The DINOv2-small encoder. `weights` has the keys of the model's file on the Hugging Face hub."""

    weights: Mapping[str, np.ndarray]

    @property
    def is_complete(self) -> bool:
        """Whether `weights` has the depth and the embedding size of DINOv2-small."""
        last_key = f"encoder.layer.{FEATURE_LAYERS[-1] - 1}.layer_scale2.lambda1"
        return all(
            key in self.weights and self.weights[key].shape[-1] == EMBEDDING_SIZE
            for key in (_POSITION_EMBEDDINGS, last_key)
        )

    def extract_features(self, rgb_image: np.ndarray, check_cancelled: Callable[[], None]) -> np.ndarray:
        """Extract the normalised patch tokens of each layer in `FEATURE_LAYERS`.

        Parameters
        ----------
        rgb_image : (3, height, width) array
            Values in [0, 1]. Both sizes must be multiples of `PATCH_SIZE`.
        check_cancelled : callable
            Called before each layer.

        Returns
        -------
        (feature_count, height / PATCH_SIZE, width / PATCH_SIZE) array
        """
        row_count, column_count = (size // PATCH_SIZE for size in rgb_image.shape[1:])
        patches = standardise_image(rgb_image).reshape(3, row_count, PATCH_SIZE, column_count, PATCH_SIZE)
        patches = patches.transpose(1, 3, 0, 2, 4).reshape(row_count * column_count, -1)
        tokens = self._apply_linear(patches, "embeddings.patch_embeddings.projection")
        tokens = np.vstack([self.weights["embeddings.cls_token"][0], tokens])
        tokens = tokens + self._interpolate_positions(row_count, column_count)
        features = []
        for layer_index in range(FEATURE_LAYERS[-1]):
            check_cancelled()
            layer = f"encoder.layer.{layer_index}"
            tokens += self._apply_attention(tokens, layer) * self.weights[f"{layer}.layer_scale1.lambda1"]
            tokens += self._apply_mlp(tokens, layer) * self.weights[f"{layer}.layer_scale2.lambda1"]
            if layer_index + 1 in FEATURE_LAYERS:
                features.append(_normalise_tokens(tokens[1:]))
        return np.hstack(features).T.reshape(-1, row_count, column_count)

    def _apply_attention(self, tokens: np.ndarray, layer: str) -> np.ndarray:
        normalised = self._apply_layer_norm(tokens, f"{layer}.norm1")
        projections = (
            self._apply_linear(normalised, f"{layer}.attention.attention.{name}")
            for name in ("query", "key", "value")
        )
        head_outputs = []
        for query, key, value in zip(*(np.hsplit(projection, HEAD_COUNT) for projection in projections)):
            scores = (query * (EMBEDDING_SIZE // HEAD_COUNT) ** -0.5) @ key.T
            scores -= scores.max(axis=1, keepdims=True)
            np.exp(scores, out=scores)
            head_outputs.append(scores @ value / scores.sum(axis=1, keepdims=True))
        return self._apply_linear(np.hstack(head_outputs), f"{layer}.attention.output.dense")

    def _apply_mlp(self, tokens: np.ndarray, layer: str) -> np.ndarray:
        normalised = self._apply_layer_norm(tokens, f"{layer}.norm2")
        hidden = _apply_gelu(self._apply_linear(normalised, f"{layer}.mlp.fc1"))
        return self._apply_linear(hidden, f"{layer}.mlp.fc2")

    def _interpolate_positions(self, row_count: int, column_count: int) -> np.ndarray:
        """Resample the stored position embeddings to the patch grid, after that of the class token."""
        stored = self.weights[_POSITION_EMBEDDINGS][0]
        stored_size = round((len(stored) - 1) ** 0.5)
        resampled = _build_bicubic_matrix(stored_size, row_count) @ stored[1:].reshape(stored_size, -1)
        resampled = resampled.reshape(row_count, stored_size, EMBEDDING_SIZE)
        resampled = _build_bicubic_matrix(stored_size, column_count) @ resampled
        return np.vstack([stored[:1], resampled.reshape(-1, EMBEDDING_SIZE)])

    def _apply_linear(self, values: np.ndarray, name: str) -> np.ndarray:
        weight = self.weights[f"{name}.weight"]
        return values @ weight.reshape(len(weight), -1).T + self.weights[f"{name}.bias"]

    def _apply_layer_norm(self, tokens: np.ndarray, name: str) -> np.ndarray:
        return _normalise_tokens(tokens) * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]


def _normalise_tokens(tokens: np.ndarray) -> np.ndarray:
    return (tokens - tokens.mean(axis=1, keepdims=True)) / np.sqrt(tokens.var(axis=1, keepdims=True) + 1e-6)


def _apply_gelu(values: np.ndarray) -> np.ndarray:
    return 0.5 * values * (1 + np.tanh(values * (0.7978846 + 0.0356774 * values * values)))


def _build_bicubic_matrix(input_size: int, output_size: int) -> np.ndarray:
    """Build the matrix of Keys's cubic convolution with a = -0.75, which the model was trained with."""
    coordinates = (np.arange(output_size) + 0.5) * input_size / output_size - 0.5
    taps = np.floor(coordinates)[:, None] + np.arange(-1, 3)
    d = np.abs(taps - coordinates[:, None])
    weights = np.where(d <= 1, (1.25 * d - 2.25) * d * d + 1, -0.75 * (((d - 5) * d + 8) * d - 4))
    one_hot_taps = np.eye(input_size)[np.clip(taps, 0, input_size - 1).astype(int)]
    return np.einsum("nt,nto->no", weights, one_hot_taps).astype(np.float32)
