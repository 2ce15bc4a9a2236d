"""The request with which the installer downloads the encoder."""

from __future__ import annotations

from ..base.feedback import Feedback
from ..oil.encoder import load_encoder
from .messages import DownloadEncoder


class EncoderHandler:
    """The handler that fills the Hugging Face cache, in the process that has the hub's client."""

    def __init__(self, feedback: Feedback) -> None:
        self._feedback = feedback

    def send(self, request: DownloadEncoder) -> None:
        """Download and validate the encoder, unless it is in the cache."""
        load_encoder(request.model_id, self._feedback)

    def close(self) -> None:
        """Do nothing, as there is nothing to release."""
