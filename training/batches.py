"""The training device, and the parallel generation of batches."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from .random_fields import FieldSampler

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


@dataclass
class RandomBatches(Dataset):
    """A sequence of random batches. Each has its own seed, so the number of workers does not affect it.

    Attributes
    ----------
    sampler : FieldSampler
        The source of all randomness in `sample_example`.
    sample_example : callable
        Returns the arrays of one example.
    batch_count, batch_size : int
    """

    sampler: FieldSampler
    sample_example: Callable[[], tuple[np.ndarray, ...]]
    batch_count: int
    batch_size: int

    def __post_init__(self) -> None:
        self._seed = int(self.sampler.rng.integers(2**32))

    def __len__(self) -> int:
        return self.batch_count

    def __getitem__(self, index: int) -> list[torch.Tensor]:
        self.sampler.rng = np.random.default_rng([self._seed, index])
        examples = [self.sample_example() for _ in range(self.batch_size)]
        return [torch.from_numpy(np.stack(arrays)) for arrays in zip(*examples)]

    def iter_on_device(self) -> Iterator[list[torch.Tensor]]:
        """Yield each batch on `DEVICE`. With a GPU on Linux, forked workers generate them."""
        uses_workers = DEVICE.type == "cuda" and sys.platform == "linux"
        loader = DataLoader(
            self,
            batch_size=None,
            num_workers=min(8, os.cpu_count() or 1) if uses_workers else 0,
            multiprocessing_context="fork" if uses_workers else None,
            pin_memory=uses_workers,
        )
        for batch in loader:
            yield [tensor.to(DEVICE, non_blocking=True) for tensor in batch]
