"""Worker checks and result compression that the Dask and Spark executors share."""

from __future__ import annotations

import sys
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..base.errors import TerraSiftError
from ..i18n import tr
from .interface import Item

COMPRESSION_THRESHOLD_BYTES = 4096


def make_unreachable_error(address: str) -> TerraSiftError:
    """Return the error for a scheduler that accepts no connection."""
    return TerraSiftError(
        tr(
            'SCHEDULER="{address}" accepts no connection; start the cluster, or leave SCHEDULER empty.',
            address=address,
        )
    )


def make_no_workers_error(address: str) -> TerraSiftError:
    """Return the error for a cluster with no available worker."""
    return TerraSiftError(tr("The cluster at {address} has no free worker; start one.", address=address))


def make_cluster_error(error: BaseException) -> TerraSiftError:
    """Return a one-line error for an exception of the cluster client.

    Spark's messages contain a Java stack trace, whose last line that names an error is the cause.
    """
    lines = [
        line.strip() for line in str(error).splitlines() if "Error" in line and not line.startswith("\t")
    ]
    reason = " ".join((lines[-1] if lines else str(error) or type(error).__name__).split())[:300]
    return TerraSiftError(
        tr("The cluster failed ({reason}); see its logs, or leave SCHEDULER empty.", reason=reason)
    )


def compute_code_version() -> str:
    """Return a string that identifies the Python version and the source of TerraSift's core."""
    checksum = 0
    for file in sorted(Path(__file__).parent.parent.rglob("*.py"), key=Path.as_posix):
        checksum = zlib.crc32(file.read_bytes().replace(b"\r", b""), checksum)
    return f"Python {sys.version_info[0]}.{sys.version_info[1]}, TerraSift {checksum:08x}"


def make_version_probe() -> Callable[..., str | None]:
    """Return a function that gives a worker's code version, or None if TerraSift cannot be imported there.

    A nested function is pickled by value, so it also runs on a worker without TerraSift.
    """
    module_name = __name__

    def probe_version(*_: object) -> str | None:
        from importlib import import_module

        try:
            import_module(module_name.replace("executors.cluster", "pipeline.mapping"))
            return import_module(module_name).compute_code_version()
        except ImportError:
            return None

    return probe_version


def check_versions(worker_versions: Iterable[str | None]) -> None:
    """Raise TerraSiftError unless every worker has the client's code version."""
    client_version = compute_code_version()
    for version in worker_versions:
        if version is None:
            raise TerraSiftError(
                tr("A worker lacks TerraSift or its packages; pip install TerraSift on every worker.")
            )
        if version != client_version:
            raise make_version_mismatch_error(version, client_version)


def make_version_mismatch_error(cluster_version: str, client_version: str) -> TerraSiftError:
    """Return the error for a cluster whose software differs from the client's."""
    return TerraSiftError(
        tr(
            "The cluster has {cluster_version}, but this computer has {client_version}; install the same versions on both.",
            cluster_version=cluster_version,
            client_version=client_version,
        )
    )


@dataclass(frozen=True)
class _CompressedArray:
    content: bytes
    dtype: str
    shape: tuple[int, ...]


def run_task(task: Callable[[Item], object], item: Item) -> object:
    """Run `task` on a worker, and return its result with compressed arrays, or its TerraSiftError."""
    try:
        return _convert_nested(task(item), np.ndarray, _compress_array)
    except TerraSiftError as error:
        return error


def unpack_result(result: object) -> Any:
    """Decompress the arrays in a result of `run_task`, or raise the error that it contains."""
    if isinstance(result, TerraSiftError):
        raise TerraSiftError(
            tr(
                "Workers must see each input at the same path or URL as this computer, but one reports: {error}",
                error=result,
            )
        )
    return _convert_nested(result, _CompressedArray, _decompress_array)


def _compress_array(array: np.ndarray) -> np.ndarray | _CompressedArray:
    is_uncompressed = array.nbytes <= COMPRESSION_THRESHOLD_BYTES or array.dtype.kind == "O"
    return (
        array
        if is_uncompressed
        else _CompressedArray(zlib.compress(array.tobytes(), 1), array.dtype.str, array.shape)
    )


def _decompress_array(compressed: _CompressedArray) -> np.ndarray:
    return np.frombuffer(bytearray(zlib.decompress(compressed.content)), compressed.dtype).reshape(
        compressed.shape
    )


def _convert_nested(value: object, value_type: type[Item], convert: Callable[[Item], object]) -> object:
    """Apply `convert` to each instance of `value_type` in nested tuples, lists and dictionaries."""
    if isinstance(value, value_type):
        return convert(value)
    if type(value) is tuple or type(value) is list:
        return type(value)(_convert_nested(item, value_type, convert) for item in value)
    if type(value) is dict:
        return {key: _convert_nested(item, value_type, convert) for key, item in value.items()}
    return value
