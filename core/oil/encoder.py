"""Loading of DINOv2-small, which optical images use by default."""

from __future__ import annotations

import numpy as np

from ..base.errors import TerraSiftError
from ..base.feedback import Feedback
from ..i18n import tr
from ..pipeline.encoder_weights import read_encoder_weights
from ..raster.source import PathLike
from .constants import ENCODER_MODEL_ID, NO_ENCODER
from .method.dinov2 import Dinov2


class MissingEncoderError(TerraSiftError):
    """An image of the ground has neither an encoder nor samples, so nothing can identify its stains."""


def load_encoder(source: PathLike | Dinov2 | None, feedback: Feedback) -> Dinov2 | None:
    """Load the encoder from a model id or a directory, or return None for `NO_ENCODER`.

    An empty `source` means `ENCODER_MODEL_ID`. Only then is a failure a warning, with None as the result.
    """
    if isinstance(source, Dinov2):
        return source
    if source == NO_ENCODER:
        return None
    try:
        weights = read_encoder_weights(str(source or ENCODER_MODEL_ID), feedback)
    except TerraSiftError as error:
        if source:
            raise
        feedback.warn(str(error))
        return None
    encoder = Dinov2({name: array.astype(np.float32, copy=False) for name, array in weights.items()})
    if not encoder.is_complete:
        raise TerraSiftError(
            tr(
                'ENCODER="{value}" has no DINOv2-small weights; expected "{model_id}" or a directory that '
                "contains its model.safetensors.",
                value=source,
                model_id=ENCODER_MODEL_ID,
            )
        )
    return encoder
