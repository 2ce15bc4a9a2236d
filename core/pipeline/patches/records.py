"""Serialisation of patches to built-in values and WKB, for a writer that may be in another process."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Protocol

import numpy as np

BATCH_SIZE = 200  # larger batches outlive the young generation, and trigger full garbage collections
_WKB_LITTLE_ENDIAN, _WKB_POLYGON = 1, 3


class PatchLike(Protocol):
    """Attribute values by column name, and the closed rings of a polygon, which may be empty."""

    @property
    def properties(self) -> Mapping[str, object]: ...

    @property
    def rings(self) -> Sequence[np.ndarray]: ...


class PatchCollection(Protocol):
    """An iterable of patches, with the type of each of their properties."""

    @property
    def columns(self) -> Mapping[str, type]: ...

    def __iter__(self) -> Iterator[PatchLike]: ...


def iter_record_batches(
    patches: PatchCollection, with_polygons: bool = True
) -> Iterator[list[tuple[list[object], bytes | None]]]:
    """Yield lists of up to `BATCH_SIZE` records, one record for each patch.

    A record is the patch's values in the order of `patches.columns`, and its polygon as WKB. The polygon is
    None if the patch has no rings or `with_polygons` is false.
    """
    columns = list(patches.columns)
    records = (
        ([patch.properties[name] for name in columns], _encode_wkb(patch.rings) if with_polygons else None)
        for patch in patches
    )
    while batch := list(islice(records, BATCH_SIZE)):
        yield batch


def _encode_wkb(rings: Sequence[np.ndarray]) -> bytes | None:
    if not rings:
        return None
    buffers: list[bytes | np.ndarray] = [struct.pack("<BII", _WKB_LITTLE_ENDIAN, _WKB_POLYGON, len(rings))]
    for ring in rings:
        buffers += struct.pack("<I", len(ring)), np.ascontiguousarray(ring, "<f8")
    return b"".join(buffers)
