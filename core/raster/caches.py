"""Caches for reading rasters during a run: open datasets and decoded blocks."""

from __future__ import annotations

import shutil
import tempfile
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
from rasterio import DatasetReader
from rasterio.windows import Window, union

from .tiling import get_relative_slices, list_intersecting_blocks

MAX_IDLE_DATASETS = 16  # each has a file descriptor and a block buffer
MAX_DISK_CACHE_BYTES = 4 * 2**30
MAX_MEMORY_CACHE_BYTES = 64 * 2**20  # more than one row of blocks of four bands of a Sentinel-2 tile

Value = TypeVar("Value")


class LruCache(Generic[Value]):
    """A thread-safe cache that evicts its least recently used entries when it exceeds `max_bytes`.

    `on_evict(key, value)` is called for each entry that is evicted or replaced.
    """

    def __init__(
        self, max_bytes: int, on_evict: Callable[[Hashable, Value], object] = lambda key, value: None
    ) -> None:
        self.max_bytes = max_bytes
        self._on_evict = on_evict
        self._lock = threading.Lock()
        self._entries: OrderedDict[Hashable, tuple[Value, int]] = OrderedDict()
        self._total_bytes = 0

    def get(self, key: Hashable) -> Value | None:
        """Return the cached value and mark it as recently used, or return None."""
        with self._lock:
            if key not in self._entries:
                return None
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def put(self, key: Hashable, value: Value, byte_count: int) -> None:
        """Cache a value that occupies `byte_count` bytes."""
        with self._lock:
            if key in self._entries:
                self._evict(key)
            self._entries[key] = value, byte_count
            self._total_bytes += byte_count
            while self._total_bytes > self.max_bytes:
                self._evict(next(iter(self._entries)))

    def _evict(self, key: Hashable) -> None:
        value, byte_count = self._entries.pop(key)
        self._total_bytes -= byte_count
        self._on_evict(key, value)


class DatasetPool:
    """Open datasets that no thread is using."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[tuple[Hashable, DatasetReader]] = []

    def pop(self, key: Hashable) -> DatasetReader | None:
        """Remove and return the most recently used dataset with this key, or return None."""
        with self._lock:
            indices = [index for index, (idle_key, _) in enumerate(self._idle) if idle_key == key]
            return self._idle.pop(indices[-1])[1] if indices else None

    def put(self, key: Hashable, dataset: DatasetReader) -> None:
        """Add a dataset, and close the least recently used one if the pool is full."""
        with self._lock:
            self._idle.append((key, dataset))
            if len(self._idle) > MAX_IDLE_DATASETS:
                self._idle.pop(0)[1].close()

    def close(self, path: Path | None = None) -> None:
        """Close the datasets of the file or directory at `path`; by default, all datasets."""
        with self._lock:
            for _, dataset in self._idle:
                if path is None or Path(dataset.name).is_relative_to(path):
                    dataset.close()
            self._idle = [(key, dataset) for key, dataset in self._idle if not dataset.closed]


class BlockCache:
    """Assembles windows from the internal blocks of rasters, and fetches each block only once.

    A subclass stores the blocks.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._fetch_locks: defaultdict[Hashable, threading.Lock] = defaultdict(threading.Lock)

    def read(
        self,
        key: Hashable,
        window: Window,
        blocks: tuple[tuple[int, int], tuple[int, int]],
        fetch: Callable[[Window], np.ndarray],
    ) -> np.ndarray:
        """Return the values (bands, rows, columns) of a window.

        Parameters
        ----------
        key : hashable
            Identifies the raster and its bands.
        window : Window
            A window inside the raster.
        blocks : ((rows, columns), (rows, columns))
            The shape of a block, and the shape of the raster.
        fetch : callable
            Reads a window of entire blocks from the raster.
        """
        intersections = list_intersecting_blocks(window, *blocks)
        block_windows = [block for block, _, _ in intersections]
        arrays = self._read_blocks(key, block_windows, fetch)
        if block_windows == [window]:
            return arrays[0]
        values = np.empty((len(arrays[0]), window.height, window.width), arrays[0].dtype)
        for array, (_, block_slices, window_slices) in zip(arrays, intersections):
            values[(..., *window_slices)] = array[(..., *block_slices)]
        return values

    def _read_blocks(
        self, key: Hashable, blocks: Sequence[Window], fetch: Callable[[Window], np.ndarray]
    ) -> list[np.ndarray]:
        """Load the cached blocks, and fetch and store the others."""
        block_keys = [(key, block.flatten()) for block in blocks]
        with self._lock:
            locks = [self._fetch_locks[block_key] for block_key in block_keys]
        with ExitStack() as stack:
            for lock in locks:  # a second thread waits for a block instead of fetching it again
                stack.enter_context(lock)
            cached = [self._load(block_key) for block_key in block_keys]
            # Missing blocks that form a rectangle are fetched together, which takes fewer HTTP requests.
            rectangle = _merge_to_rectangle([block for block, array in zip(blocks, cached) if array is None])
            merged = fetch(rectangle) if rectangle else None
            arrays = []
            for block, block_key, array in zip(blocks, block_keys, cached):
                if array is None:
                    array = fetch(block) if merged is None else _crop(merged, block, rectangle)
                    self._store(block_key, array)
                arrays.append(array)
            return arrays

    def _discard_fetch_lock(self, key: Hashable) -> None:
        with self._lock:
            self._fetch_locks.pop(key, None)

    def _load(self, key: Hashable) -> np.ndarray | None:
        raise NotImplementedError

    def _store(self, key: Hashable, values: np.ndarray) -> None:
        raise NotImplementedError


class MemoryBlockCache(BlockCache):
    """Recently decoded blocks, in memory.

    Each thread has its own dataset, so GDAL's block cache shares nothing between threads.
    """

    def __init__(self) -> None:
        super().__init__()
        self._arrays: LruCache[np.ndarray] = LruCache(
            MAX_MEMORY_CACHE_BYTES, on_evict=lambda key, _: self._discard_fetch_lock(key)
        )

    def close(self) -> None:
        """Release the blocks now; the eviction callback is a reference cycle, which would delay that."""
        self._arrays = LruCache(0)

    def _load(self, key: Hashable) -> np.ndarray | None:
        return self._arrays.get(key)

    def _store(self, key: Hashable, values: np.ndarray) -> None:
        self._arrays.put(key, values, values.nbytes)


class DiskBlockCache(BlockCache):
    """Decoded blocks in temporary files, which use at most a quarter of the free disk space."""

    def __init__(self) -> None:
        super().__init__()
        self._paths: LruCache[Path] = LruCache(MAX_DISK_CACHE_BYTES, on_evict=self._delete_file)
        self._file_numbers = count()
        self._directory: Path | None = None

    def close(self) -> None:
        """Delete the files."""
        if self._directory:
            shutil.rmtree(self._directory, ignore_errors=True)

    def _load(self, key: Hashable) -> np.ndarray | None:
        if path := self._paths.get(key):
            with suppress(FileNotFoundError, PermissionError):  # another thread has just evicted it
                return np.load(path)
        return None

    def _store(self, key: Hashable, values: np.ndarray) -> None:
        with self._lock:
            if self._directory is None:
                self._directory = Path(tempfile.mkdtemp(prefix="terrasift-blocks-"))
                free_bytes = shutil.disk_usage(self._directory).free
                self._paths.max_bytes = min(MAX_DISK_CACHE_BYTES, free_bytes // 4)
            path = self._directory / f"{next(self._file_numbers)}.npy"
        np.save(path, values)
        self._paths.put(key, path, values.nbytes)

    def _delete_file(self, key: Hashable, path: Path) -> None:
        self._discard_fetch_lock(key)
        with suppress(PermissionError):  # on Windows, while another thread reads the file
            path.unlink()


def _crop(values: np.ndarray, inner: Window, outer: Window) -> np.ndarray:
    """Return the values of `inner`, contiguous, from an array that covers `outer`."""
    return np.ascontiguousarray(values[(..., *get_relative_slices(inner, outer))])


def _merge_to_rectangle(blocks: Sequence[Window]) -> Window | None:
    """Return the union of disjoint blocks if they fill a rectangle, or None."""
    if not blocks:
        return None
    bounds = Window(*map(int, union(*blocks).flatten()))
    is_filled = bounds.width * bounds.height == sum(block.width * block.height for block in blocks)
    return bounds if is_filled else None
