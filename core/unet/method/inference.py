"""Inference with onnxruntime, in overlapping blocks that join without seams."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable

import numpy as np

from ...numerics.onnx_session import create_onnx_session
from .settings import HALO, STRIDE, select_block_size

INPUT_NAME, OUTPUT_NAME = "bands", "probabilities"
# The halo adds 41 % to the work on a block of 1024 pixels, and 89 % on one of 512, which needs a third of the memory.
LARGE_BLOCK_SIZE = 1024
MAX_LARGE_BLOCK_CHANNELS = 6  # bands or classes, whichever are more


class UnetSession:
    """An exported U-Net, loaded for inference.

    It is thread-safe. Calls to `segment` process one block at a time, on all of the session's threads, so memory
    use does not grow with the number of callers.

    Parameters
    ----------
    model : bytes
        The serialised ONNX model.
    threads : int, optional
        The number of inference threads. The default is one for each core.
    """

    def __init__(self, model: bytes, threads: int | None = None) -> None:
        self._session = create_onnx_session(model, threads)
        self._lock = threading.Lock()
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self.halo = int(self.metadata["halo"])
        self.band_count: int = self._session.get_inputs()[0].shape[1]
        self.class_count: int = self._session.get_outputs()[0].shape[1]
        channel_count = max(self.band_count, self.class_count)
        fits_large_block = channel_count <= MAX_LARGE_BLOCK_CHANNELS and self.halo <= HALO
        self.block_size = LARGE_BLOCK_SIZE if fits_large_block else select_block_size(channel_count)

    def predict_probabilities(self, bands: np.ndarray) -> np.ndarray:
        """Return the class probabilities, shaped (class_count, height, width).

        Parameters
        ----------
        bands : (band_count, height, width) float32 array
            Band values, with NaN for nodata.
        """
        _, height, width = bands.shape
        if height % STRIDE or width % STRIDE:
            bands = np.pad(
                bands, ((0, 0), (0, -height % STRIDE), (0, -width % STRIDE)), constant_values=np.nan
            )
        return self._session.run([OUTPUT_NAME], {INPUT_NAME: bands[None]})[0][0, :, :height, :width]

    def classify(self, bands: np.ndarray) -> np.ndarray:
        """Return the class index of each pixel of a small image, which is treated as surrounded by nodata."""
        halo = self.halo
        padded = np.pad(bands, ((0, 0), (halo, halo), (halo, halo)), constant_values=np.nan)
        return self.predict_probabilities(padded)[:, halo:-halo, halo:-halo].argmax(axis=0)

    def segment(
        self, bands: np.ndarray, valid: np.ndarray, check_cancelled: Callable[[], None]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the class index of each pixel of a tile, and that class's probability.

        Parameters
        ----------
        bands : (band_count, height, width) float32 array
            The tile with its halo. The halo is only context, and both results are 0 there.
        valid : (height, width) bool array
            The pixels that have data.
        check_cancelled : callable
            Called before each block; it raises an exception to cancel.
        """
        class_indices, confidence = np.zeros(valid.shape, np.uint8), np.zeros(valid.shape, np.float32)
        halo, block_size = self.halo, self.block_size
        interior = (slice(halo, -halo),) * 2
        for top, left in itertools.product(
            *(range(0, length - 2 * halo, block_size) for length in valid.shape)
        ):
            block = slice(top, top + block_size + 2 * halo), slice(left, left + block_size + 2 * halo)
            if not valid[block][interior].any():
                continue
            with self._lock:
                check_cancelled()
                block_valid, block_bands = valid[block], bands[(..., *block)]
                probabilities = self.predict_probabilities(
                    block_bands
                    if block_valid.all()
                    else np.where(block_valid, block_bands, np.float32("nan"))
                )
            class_indices[block][interior] = probabilities[(..., *interior)].argmax(axis=0)
            confidence[block][interior] = probabilities[(..., *interior)].max(axis=0)
        return class_indices, confidence
