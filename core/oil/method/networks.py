"""Inference with the convolutional networks in `weights/`, which `training/` produces."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...base.feedback import SILENT, Feedback
from ...numerics.onnx_session import create_onnx_session
from ...numerics.slices import PlaneSlices, expand_slices, iter_block_slices

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

WEIGHTS_DIRECTORY = Path(__file__).parent / "weights"
STRIDE = 16
_BLOCK_SIZE, _HALO = 768, 96
_MAX_PIXELS_FOR_ALL_ORIENTATIONS = 1_300_000  # a larger image is evaluated only at 0° and 180°


@lru_cache(maxsize=8)
def _load_session(path: Path, threads: int | None) -> InferenceSession:
    return create_onnx_session(path.read_bytes(), threads, use_memory_arena=False)


def apply_dihedral_transform(array: np.ndarray, orientation: int) -> np.ndarray:
    """Return a view of `array` with one of the eight rotations and flips applied to its last two axes.

    In `orientation`, bit 0 reverses the rows, bit 1 reverses the columns, and bit 2 then transposes.
    So 0 is the identity, and 3 is a rotation by 180°.
    """
    array = array[..., :: -1 if orientation & 1 else 1, :: -1 if orientation & 2 else 1]
    return array.swapaxes(-1, -2) if orientation & 4 else array


def invert_dihedral_transform(array: np.ndarray, orientation: int) -> np.ndarray:
    """Return a view of `array` with the effect of `apply_dihedral_transform` undone."""
    return apply_dihedral_transform(array.swapaxes(-1, -2) if orientation & 4 else array, orientation & 3)


@dataclass(frozen=True)
class StimulusNetworks:
    """The ONNX networks in `directory`, each identified by the stem of its file name."""

    directory: Path = WEIGHTS_DIRECTORY
    threads: int | None = None
    feedback: Feedback = SILENT

    def run(self, name: str, inputs: np.ndarray) -> np.ndarray:
        """Return the output planes of one network for (channels, rows, columns) `inputs`."""
        self.feedback.check_cancelled()
        batch = np.ascontiguousarray(inputs[None], np.float32)
        return _load_session(self.directory / f"{name}.onnx", self.threads).run(None, {"inputs": batch})[0][0]

    def run_padded(self, name: str, inputs: np.ndarray) -> np.ndarray:
        """Return the same as `run`, for `inputs` whose sizes need not be multiples of `STRIDE`."""
        _, row_count, column_count = inputs.shape
        padded = np.pad(inputs, ((0, 0), (0, -row_count % STRIDE), (0, -column_count % STRIDE)))
        return self.run(name, padded)[:, :row_count, :column_count]

    def predict_log_odds(
        self,
        name: str,
        build_inputs: Callable[[PlaneSlices], np.ndarray],
        shape: tuple[int, ...],
        output_count: int = 1,
    ) -> np.ndarray:
        """Run a network block by block, and average its output over rotations and flips.

        Parameters
        ----------
        name : str
        build_inputs : callable
            Returns the input planes of any slices of the image. The last plane is validity.
        shape : tuple of int
            The image's row and column counts.
        output_count : int
            The number of leading output planes to return.

        Returns
        -------
        (output_count, rows, columns) float16 array
            A block with no valid input is 0.
        """
        orientations = range(8) if np.prod(shape) <= _MAX_PIXELS_FOR_ALL_ORIENTATIONS else (0, 3)
        blocks = list(iter_block_slices(shape, _BLOCK_SIZE))
        log_odds = np.zeros((output_count, *shape), np.float16)
        for block_index, block in enumerate(blocks):
            self.feedback.set_progress(block_index / len(blocks))
            outer, inner = expand_slices(block, _HALO, shape)
            inputs = build_inputs(outer)
            if not inputs[-1].any():
                continue
            mean = np.mean(
                [self._run_oriented(name, inputs, orientation) for orientation in orientations], axis=0
            )
            log_odds[(..., *block)] = mean[:output_count][(..., *inner)]
        return log_odds

    def _run_oriented(self, name: str, inputs: np.ndarray, orientation: int) -> np.ndarray:
        outputs = self.run_padded(name, apply_dihedral_transform(inputs, orientation))
        return invert_dihedral_transform(outputs, orientation)
