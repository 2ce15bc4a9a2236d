"""A trained U-Net as a predictor for `map_scene`."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..base.feedback import SILENT, Feedback
from ..imagery.scene import PixelBlock
from ..pipeline.mapping import CLASSES
from ..pipeline.writing import Arrays
from .method.inference import UnetSession

_get_worker_session = lru_cache(maxsize=1)(UnetSession)


@dataclass(frozen=True)
class UnetPredictor:
    """Predicts the class and the confidence of each pixel of a tile.

    Attributes
    ----------
    content : bytes
        The model file.
    codes : (class_count,) array
        The class code of each output channel.
    halo : int
        The pixels of context that the network requires.
    session : UnetSession, optional
        A session for `content`. Without one, each process creates and caches its own.
    feedback : Feedback
        Polled for cancellation between the blocks of a tile, because a tile takes over a second.
    """

    content: bytes
    codes: np.ndarray
    halo: int
    session: UnetSession | None = None
    feedback: Feedback = SILENT
    depth = 16  # limits the tiles in flight: the network needs much memory, and processes one tile at a time

    def __reduce__(self) -> tuple[type[UnetPredictor], tuple[bytes, np.ndarray, int]]:
        """Pickle without the session and the feedback; a cluster worker creates its own session."""
        return UnetPredictor, (self.content, self.codes, self.halo)

    def predict(self, pixels: PixelBlock) -> Arrays:
        """Return the class codes, and the probability of each pixel's class as "confidence"."""
        session = self.session or _get_worker_session(self.content)
        class_indices, confidence = session.segment(
            pixels.values, pixels.valid, self.feedback.check_cancelled
        )
        return {CLASSES: self.codes[class_indices], "confidence": confidence}
