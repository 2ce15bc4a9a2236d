"""DINOv2-small in PyTorch, for batches. Its features equal those of `Dinov2`, to the precision of bfloat16."""

from __future__ import annotations

import torch
from terrasift.core.base.feedback import SILENT
from terrasift.core.oil.constants import ENCODER_MODEL_ID
from terrasift.core.oil.method.dinov2 import EMBEDDING_SIZE, FEATURE_LAYERS, HEAD_COUNT, PATCH_SIZE
from terrasift.core.pipeline.encoder_weights import read_encoder_weights
from torch.nn import functional

from .batches import DEVICE

FEATURE_COUNT = EMBEDDING_SIZE * len(FEATURE_LAYERS)


class BatchEncoder:
    """The frozen encoder, on `DEVICE`."""

    def __init__(self) -> None:
        weights = read_encoder_weights(ENCODER_MODEL_ID, SILENT)
        self._weights = {
            name: torch.from_numpy(array).to(DEVICE, torch.float32) for name, array in weights.items()
        }

    @torch.no_grad()
    def extract_features(self, images: torch.Tensor) -> torch.Tensor:
        """Return the (images, `FEATURE_COUNT`, rows, columns) bfloat16 features of standardised images."""
        weights, features = self._weights, []
        patches = functional.conv2d(
            images.to(DEVICE), *self._get_parameters("embeddings.patch_embeddings.projection"), PATCH_SIZE
        )
        grid_shape, positions = patches.shape[2:], weights["embeddings.position_embeddings"]
        stored_size = round((positions.shape[1] - 1) ** 0.5)
        position_grid = positions[:, 1:].mT.unflatten(2, (stored_size, stored_size))
        patches = patches + functional.interpolate(position_grid, grid_shape, mode="bicubic")
        class_tokens = (weights["embeddings.cls_token"] + positions[:, :1]).expand(len(images), -1, -1)
        tokens = torch.cat([class_tokens, patches.flatten(2).mT], dim=1)
        for layer_index in range(FEATURE_LAYERS[-1]):
            with torch.autocast(DEVICE.type, torch.bfloat16, enabled=DEVICE.type == "cuda"):
                tokens = self._apply_layer(tokens, f"encoder.layer.{layer_index}")
            if layer_index + 1 in FEATURE_LAYERS:
                features.append(functional.layer_norm(tokens[:, 1:], (EMBEDDING_SIZE,), eps=1e-6))
        return torch.cat(features, dim=2).mT.unflatten(2, grid_shape).bfloat16()

    def _get_parameters(self, name: str) -> tuple[torch.Tensor, torch.Tensor]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]

    def _apply_layer(self, tokens: torch.Tensor, layer: str) -> torch.Tensor:
        def apply_linear(values: torch.Tensor, name: str) -> torch.Tensor:
            return functional.linear(values, *self._get_parameters(f"{layer}.{name}"))

        def apply_norm(values: torch.Tensor, name: str) -> torch.Tensor:
            return functional.layer_norm(
                values, (EMBEDDING_SIZE,), *self._get_parameters(f"{layer}.{name}"), 1e-6
            )

        normalised = apply_norm(tokens, "norm1")
        query, key, value = (
            apply_linear(normalised, f"attention.attention.{name}")
            .unflatten(2, (HEAD_COUNT, -1))
            .transpose(1, 2)
            for name in ("query", "key", "value")
        )
        attended = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        tokens = (
            tokens
            + apply_linear(attended, "attention.output.dense")
            * self._weights[f"{layer}.layer_scale1.lambda1"]
        )
        hidden = functional.gelu(apply_linear(apply_norm(tokens, "norm2"), "mlp.fc1"))
        return tokens + apply_linear(hidden, "mlp.fc2") * self._weights[f"{layer}.layer_scale2.lambda1"]
