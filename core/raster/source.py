"""Opening a local or remote raster file, with the overrides that its QGIS layer defines."""

from __future__ import annotations

import os
import re
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePath
from typing import TypeVar, Union
from urllib.parse import unquote

import numpy as np
import rasterio
from rasterio.enums import Interleaving
from rasterio.env import GDALVersion, get_gdal_config, set_gdal_config, setenv
from rasterio.errors import NotGeoreferencedWarning
from rasterio.windows import Window

from ..base.errors import TerraSiftError
from ..base.redaction import redact_secrets
from ..i18n import tr
from ..legend import Legend
from .caches import DatasetPool, DiskBlockCache, MemoryBlockCache
from .gdal_errors import GDAL_ERRORS, get_gdal_message

GDAL_CACHE_BYTES = 64 * 2**20
RETRY_DELAYS_SECONDS = (0.0, 0.5, 2.0, 6.0)  # before each retry of a remote file
MIN_BLOCK_VALUES = 2**16  # smaller blocks, such as thin strips, are fetched several at a time
MAX_BLOCK_VALUES = 2**25  # larger blocks are not cached
# Before GDAL 3.10, a truncated JPEG is padded with grey and gives only a warning.
_STRICT_CONFIG = {} if GDALVersion.runtime().at_least("3.10") else {"GDAL_ERROR_ON_LIBJPEG_WARNING": "YES"}
_REMOTE_PATTERN = re.compile(r"/vsi(curl|s3|gs|az|adls|oss|swift)|\b(https?|ftp|s3|gs|az)://")
_PERMANENT_HTTP_ERROR = re.compile(r"code: 4(?!08|29)")  # any 4xx but a timeout or a rate limit
_HTTP_CONFIG = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GDAL_INGESTED_BYTES_AT_OPEN": "16384",
    "GDAL_HTTP_MERGE_CONSECUTIVE_RANGES": "YES",
    "GDAL_HTTP_MAX_RETRY": "3",
    "GDAL_HTTP_RETRY_DELAY": "0.5",
    "GDAL_HTTP_CONNECTTIMEOUT": "30",
    "GDAL_HTTP_LOW_SPEED_TIME": "60",
    "GDAL_HTTP_LOW_SPEED_LIMIT": "1",
}
# GDAL caches the failure of a URL. Closing a file that was opened with this option clears that entry.
_UNCACHED_CONFIG = {"CPL_VSIL_CURL_NON_CACHED": "/vsi"}

# Images without georeferencing are valid input, and the log explains the consequences.
warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)
# With numpy 2.5, rasterio 1.5 emits this at every single-band read, and QGIS would log each one.
warnings.filterwarnings("ignore", "Setting the shape on a NumPy array", DeprecationWarning)

PathLike = Union[str, os.PathLike]
Result = TypeVar("Result")


@dataclass(frozen=True)
class RasterSource:
    """A GDAL path, with overrides of the file's metadata. It is picklable.

    Parameters
    ----------
    path : str
        A file path, a URL or a GDAL connection string.
    crs : str, optional
        Replaces the file's CRS.
    nodata : mapping of int to ranges
        For each band number, inclusive (minimum, maximum) ranges of additional nodata values.
    ignored_nodata_bands : tuple of int
        The numbers of the bands whose declared nodata value is valid data.
    legend : Legend, optional
        The classes that the QGIS layer displays.
    open_options : mapping
        GDAL open options.
    credentials : mapping
        GDAL configuration options for access to cloud storage.
    resolve_url : callable, optional
        Returns the current URL of a file whose signed URLs expire. Its argument is True if the previous
        URL failed.
    scene_name : str
        The catalogue scene that the file belongs to, for error messages.
    """

    path: str
    crs: str | None = None
    nodata: Mapping[int, tuple[tuple[float, float], ...]] = field(default_factory=dict)
    ignored_nodata_bands: tuple[int, ...] = ()
    legend: Legend | None = None
    open_options: Mapping[str, str] = field(default_factory=dict)
    credentials: Mapping[str, str] = field(default_factory=dict)
    resolve_url: Callable[[bool], str] | None = None
    scene_name: str = ""

    @classmethod
    def from_path(cls, raster: PathLike | RasterSource) -> RasterSource:
        """Parse a path or a QGIS source string, such as `path|option:KEY=VALUE|credential:KEY=VALUE`."""
        if isinstance(raster, RasterSource):
            return raster
        path, *suffixes = re.split(r"\|(?=option:|credential:)", os.fspath(raster))
        settings: dict[str, dict[str, str]] = {"option": {}, "credential": {}}
        for prefix, key, value in re.findall(r"(?m)^(\w+):([^=]+)=(.*)$", "\n".join(suffixes)):
            settings[prefix][key] = value
        # A cluster's workers have a different working directory.
        path = os.path.abspath(path) if os.path.exists(path) else path
        return cls(path, open_options=settings["option"], credentials=settings["credential"])

    @property
    def name(self) -> str:
        """The file name, without the URL's query string, which may contain a token."""
        url = unquote(self.path) if self.path.startswith("/vsicurl?") else self.path
        return redact_secrets(PurePath(re.sub(r"(://[^?]*)\?.*", r"\1", url)).name)

    @property
    def is_remote(self) -> bool:
        """Whether the file is read over a network."""
        return _REMOTE_PATTERN.search(self.path) is not None

    def __repr__(self) -> str:
        return redact_secrets(self.path)

    @contextmanager
    def open(self) -> Iterator[rasterio.DatasetReader]:
        """Open the dataset for the exclusive use of this thread. During a run, it is pooled for reuse.

        A GDAL error inside the block is converted to a `TerraSiftError`.
        """
        try:
            with rasterio.Env(**_STRICT_CONFIG, **self._get_http_config()):
                setenv(**self.credentials)  # `Env` rejects AWS credentials as keyword arguments
                with _DatasetLease(self) as lease:
                    yield lease if lease.is_expensive else lease.dataset
        except GDAL_ERRORS as error:
            # The cause is dropped because it contains the unredacted URL.
            raise self.make_read_error(get_gdal_message(error)) from None

    def make_read_error(self, reason: str) -> TerraSiftError:
        """Return the error for a file that cannot be read."""
        if self.scene_name:
            return TerraSiftError(
                tr(
                    "The scene {name} cannot be read ({path}: {reason}); try again later, or leave it out of SCENES.",
                    name=self.scene_name,
                    path=self.path,
                    reason=reason,
                )
            )
        return TerraSiftError(
            tr(
                "{path} cannot be read ({reason}); check that it is a complete raster file.",
                path=self.path,
                reason=reason,
            )
        )

    def _get_http_config(self) -> dict[str, str]:
        """Return the HTTP options for a remote file, except those that the user has configured."""
        if not self.is_remote:
            return {}
        # Other formats than GeoTIFF may need sidecar files, so the directory listing stays enabled for them.
        is_self_contained = self.resolve_url is not None or re.search(r"(?i)\.tiff?(?:\?|$)", self.path)
        return {
            key: value
            for key, value in _HTTP_CONFIG.items()
            if (is_self_contained or "READDIR" not in key) and get_gdal_config(key) is None
        }


class _DatasetLease:
    """A dataset checked out of the run's pool, and returned to it on exit.

    It is also a proxy for a dataset that is expensive to read, to which it adds retries and a block cache.
    """

    def __init__(self, source: RasterSource) -> None:
        self._source, self._block_cache = source, RUN_CACHES.disk_blocks
        # An in-memory file has no modification time by which to detect that it has been replaced.
        self._pool = None if source.path.startswith("/vsimem/") else RUN_CACHES.datasets
        self._key: tuple[object, ...] = (source.path, *sorted(source.open_options.items()))
        with suppress(OSError):
            status = os.stat(source.path)
            self._key += (status.st_mtime_ns, status.st_size)
        self.dataset: rasterio.DatasetReader = self._pool.pop(self._key) if self._pool else None
        self._call_with_retries(lambda: None)  # opens the dataset

    def __enter__(self) -> _DatasetLease:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if self._pool and self._pool is RUN_CACHES.datasets and error_type is None:
            self._pool.put(self._key, self.dataset)
        elif self.dataset:
            self.dataset.close()

    def __getattr__(self, name: str) -> object:
        return getattr(self.dataset, name)

    @property
    def is_expensive(self) -> bool:
        """Whether blocks are slow to fetch (a remote file) or to decode (JPEG 2000)."""
        return self._source.is_remote or self.dataset.driver.startswith("JP2")

    def read(
        self, indexes: int | Sequence[int] | None = None, window: Window | None = None, **options: object
    ) -> np.ndarray:
        """Read as `DatasetReader.read` does. A full-resolution window goes through the block cache."""
        dataset, (block_height, block_width) = self.dataset, self.dataset.block_shapes[0]
        # Pixel-interleaved bands are decoded together, so they are cached together.
        is_interleaved = dataset.interleaving == Interleaving.pixel and len(set(dataset.dtypes)) == 1
        block_values = block_height * block_width * (dataset.count if is_interleaved else 1)
        if (
            options
            or not (window and self._block_cache and isinstance(indexes, Sequence))
            or block_values > MAX_BLOCK_VALUES
        ):
            return self._fetch(indexes, window, **options)
        shapes = (block_height * max(1, MIN_BLOCK_VALUES // block_values), block_width), dataset.shape
        band_groups = [dataset.indexes] if is_interleaved else [(number,) for number in indexes]
        arrays = [
            self._block_cache.read((self._key, bands), window, shapes, partial(self._fetch, bands))
            for bands in band_groups
        ]
        if is_interleaved:
            return arrays[0][[number - 1 for number in indexes]]
        return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)

    def read_masks(self, *arguments: object, **options: object) -> np.ndarray:
        """Read as `DatasetReader.read_masks` does, with retries."""
        return self._call_with_retries(lambda: self.dataset.read_masks(*arguments, **options))

    def _fetch(
        self, indexes: int | Sequence[int] | None, window: Window | None, **options: object
    ) -> np.ndarray:
        return self._call_with_retries(lambda: self.dataset.read(indexes, window=window, **options))

    def _call_with_retries(self, call: Callable[[], Result]) -> Result:
        """Open the dataset if necessary and call `call`. After a failure of a remote file, reopen and retry.

        GDAL itself retries some server errors, but not a dropped connection or an expired URL.
        """
        delays = iter(RETRY_DELAYS_SECONDS if self._source.is_remote else ())
        is_retry = False
        while True:
            try:
                if not self.dataset:
                    self.dataset = self._open_dataset(is_retry)
                return call()
            except GDAL_ERRORS as error:
                delay = next(delays, None)
                if delay is None or (is_retry and _PERMANENT_HTTP_ERROR.search(get_gdal_message(error))):
                    raise
                if self.dataset:
                    self.dataset.close()
                self.dataset, is_retry = None, True
                time.sleep(delay)

    def _open_dataset(self, is_retry: bool) -> rasterio.DatasetReader:
        source = self._source
        url = source.resolve_url(is_retry) if source.resolve_url else source.path
        if is_retry:
            with rasterio.Env(**_UNCACHED_CONFIG), suppress(*GDAL_ERRORS):
                rasterio.open(url, **source.open_options).close()
        return rasterio.open(url, **source.open_options)


class _RunCaches:
    """The caches that all runs of a process share. They exist while at least one run has entered this context.

    For that time, GDAL's own block cache is limited too; by default it grows to 5 % of the memory.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._run_count = 0
        self._previous_gdal_cache_bytes = 0
        self.datasets: DatasetPool | None = None
        self.disk_blocks: DiskBlockCache | None = None
        self.memory_blocks: MemoryBlockCache | None = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._run_count:
                self._previous_gdal_cache_bytes = get_gdal_config("GDAL_CACHEMAX")
                set_gdal_config("GDAL_CACHEMAX", GDAL_CACHE_BYTES)
                self.datasets = DatasetPool()
                self.disk_blocks, self.memory_blocks = DiskBlockCache(), MemoryBlockCache()
            self._run_count += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._run_count -= 1
            if not self._run_count:
                set_gdal_config("GDAL_CACHEMAX", self._previous_gdal_cache_bytes)
                for cache in (self.datasets, self.disk_blocks, self.memory_blocks):
                    if cache:
                        cache.close()
                self.datasets = self.disk_blocks = self.memory_blocks = None


RUN_CACHES = _RunCaches()


def close_pooled_datasets(path: Path | None = None) -> None:
    """Close the pooled datasets of a file, or of every file below a directory; by default, all.

    Call this before moving or deleting a raster that has been read. On Windows an open file cannot be moved or
    deleted, and elsewhere its disk space would not be freed.
    """
    if pool := RUN_CACHES.datasets:
        pool.close(path)
