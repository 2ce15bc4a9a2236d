"""Application of the encoder and its two heads to an RGB image of any size."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .dinov2 import PATCH_SIZE, Dinov2
from .networks import StimulusNetworks, apply_dihedral_transform, invert_dihedral_transform

FRAME_SIZE = 28 * PATCH_SIZE  # the square root of the pixel count at which the encoder sees one frame


class EncodedImage(NamedTuple):
    """The log odds that the heads give each patch of an image, and the patch's embedding."""

    stain: np.ndarray
    water: np.ndarray
    oil_on_water: np.ndarray
    embedding: np.ndarray


def encode_image(rgb_image: np.ndarray, encoder: Dinov2, networks: StimulusNetworks) -> EncodedImage:
    """Encode an image whose sizes are multiples of `PATCH_SIZE`, one frame at a time."""

    def split_axis(size: int) -> list[slice]:
        groups = np.array_split(np.arange(size // PATCH_SIZE), math.ceil(size / (1.7 * FRAME_SIZE)))
        return [slice(group[0] * PATCH_SIZE, (group[-1] + 1) * PATCH_SIZE) for group in groups]

    row_slices, column_slices = map(split_axis, rgb_image.shape[1:])
    planes = np.block(
        [
            [_encode_frame(rgb_image[:, rows, columns], encoder, networks) for columns in column_slices]
            for rows in row_slices
        ]
    )
    return EncodedImage(stain=planes[0], water=planes[1], oil_on_water=planes[2], embedding=planes[3:])


def find_canonical_orientation(rgb_image: np.ndarray) -> int:
    """Find the rotation or flip that points the brightness gradient in a fixed direction.

    The encoder is too slow to average over all eight orientations. In this one, its result does not depend on
    the image's own orientation.
    """
    brightness = np.nan_to_num(rgb_image.mean(axis=0))

    def compute_gradient_score(orientation: int) -> float:
        view = apply_dihedral_transform(brightness, orientation)
        return float(
            2 * np.linspace(1, -1, len(view)) @ view.mean(axis=1) / len(view)
            + np.linspace(1, -1, view.shape[1]) @ view.mean(axis=0) / view.shape[1]
        )

    return max(range(8), key=compute_gradient_score)


def _encode_frame(rgb_image: np.ndarray, encoder: Dinov2, networks: StimulusNetworks) -> np.ndarray:
    """Average the outputs of both heads over two orientations."""
    canonical_orientation, outputs = find_canonical_orientation(rgb_image), []
    for orientation in (canonical_orientation, canonical_orientation ^ 7):
        view = apply_dihedral_transform(rgb_image, orientation)
        features = encoder.extract_features(view, networks.feedback.check_cancelled)
        planes = np.concatenate([networks.run(name, features) for name in ("ground_head", "encoder_head")])
        outputs.append(invert_dihedral_transform(planes, orientation))
    return np.mean(outputs, axis=0)
