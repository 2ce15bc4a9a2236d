"""Boundary tracing: chains of pixel edges within a tile, and their assembly into polygon rings.

A chain has its patch on its right, with the y axis pointing down. A vertex is packed into one integer,
`y * ROW_STRIDE + x`, so that vertices sort in row-major order. Where a patch touches itself diagonally, its
outline turns left, so that each interior ring encloses exactly one hole.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...numerics.jit import compile_kernel

_FIELD_BITS = 21  # enough for each of a column, a row and a patch rank within their limits
ROW_STRIDE = 2**_FIELD_BITS
# Indexed by heading: 0 is east (a pixel's top edge), 1 is south, 2 is west and 3 is north.
_DX, _DY = (1, 0, -1, 0), (0, 1, 0, -1)
_CORNER_X, _CORNER_Y = (0, 1, 1, 0), (0, 0, 1, 1)  # the corner of a pixel at which that edge starts


class PackedRings(NamedTuple):
    """The closed rings of several patches. A patch's exterior ring is first, and no ring touches itself.

    Attributes
    ----------
    patch_ids : (patch_count,) array
        The patches, in ascending order.
    vertices : array
        The packed vertices of all rings, concatenated.
    ring_ends : (ring_count,) array
        Exclusive end of each ring in `vertices`.
    patch_ends : (patch_count,) array
        Exclusive end of each patch in `ring_ends`.
    """

    patch_ids: np.ndarray
    vertices: np.ndarray
    ring_ends: np.ndarray
    patch_ends: np.ndarray


@dataclass(frozen=True)
class Chains:
    """Directed polylines along patch boundaries.

    Attributes
    ----------
    patch_ids : (chain_count,) array
        The patch that each chain bounds.
    vertex_counts : (chain_count,) array
        Number of vertices in each chain.
    vertices : array
        The packed vertices of all chains, concatenated.
    """

    patch_ids: np.ndarray
    vertex_counts: np.ndarray
    vertices: np.ndarray

    @classmethod
    def trace(cls, classes: np.ndarray, labels: np.ndarray, left: int, top: int) -> Chains:
        """Trace the boundaries in one tile.

        Parameters
        ----------
        classes : (height + 2, width + 2) array
            Class codes, with a halo of one pixel.
        labels : (height, width) array
            Patch id of each pixel; 0 for nodata.
        left, top : int
            Column and row offsets of the tile in the map.
        """
        differs_vertically = classes[1:, 1:-1] != classes[:-1, 1:-1]
        differs_horizontally = classes[1:-1, 1:] != classes[1:-1, :-1]
        # The edge between two classes is traced once for each of them.
        edge_count = 2 * (np.count_nonzero(differs_vertically) + np.count_nonzero(differs_horizontally))
        max_chain_count = edge_count // 2 + 8 * sum(classes.shape)
        patch_ids, vertex_counts = np.empty((2, max_chain_count), np.int64)
        vertices = np.empty(edge_count + max_chain_count, np.int64)
        chain_count = _trace_chains(
            classes=classes,
            labels=labels,
            is_untraced=differs_vertically[:-1] & (labels > 0),
            patch_ids=patch_ids,
            vertex_counts=vertex_counts,
            vertices=vertices,
        )
        vertex_counts, origin = vertex_counts[:chain_count], top * ROW_STRIDE + left
        return cls(patch_ids[:chain_count], vertex_counts, vertices[: vertex_counts.sum()] + origin)

    @classmethod
    def concatenate(cls, collections: Sequence[Chains]) -> Chains:
        """Return the chains of all `collections`, in order."""
        return cls(
            np.concatenate([chains.patch_ids for chains in collections]),
            np.concatenate([chains.vertex_counts for chains in collections]),
            np.concatenate([chains.vertices for chains in collections]),
        )

    def select(self, mask: np.ndarray) -> Chains:
        """Return the chains for which the boolean array `mask` is true."""
        vertex_mask = np.repeat(mask, self.vertex_counts)
        return Chains(self.patch_ids[mask], self.vertex_counts[mask], self.vertices[vertex_mask])

    def assemble_rings(self) -> PackedRings:
        """Link the chains into the rings of valid polygons. Each patch must have all of its chains."""
        patch_ids, patch_ranks = np.unique(self.patch_ids, return_inverse=True)
        last_indices = np.cumsum(self.vertex_counts) - 1
        first_indices = last_indices + 1 - self.vertex_counts
        # Keys sort by patch and then by vertex, so a patch's first chain starts at its top-left vertex, which
        # is on the exterior ring. A chain's successor is the one whose start key equals its end key.
        start_keys, end_keys = (
            (patch_ranks << 2 * _FIELD_BITS) | self.vertices[indices]
            for indices in (first_indices, last_indices)
        )
        order = np.argsort(start_keys)
        start_keys = start_keys[order]
        ring_vertices = np.empty_like(self.vertices)
        ring_ends = np.empty(len(order), np.int64)
        patch_ends = np.empty(len(patch_ids), np.int64)
        vertex_count, ring_count = _link_chains(
            chain_vertices=self.vertices,
            first_indices=first_indices[order],
            last_indices=last_indices[order],
            start_keys=start_keys,
            successors=np.searchsorted(start_keys, end_keys[order]),
            ring_vertices=ring_vertices,
            ring_ends=ring_ends,
            patch_ends=patch_ends,
        )
        return PackedRings(patch_ids, ring_vertices[:vertex_count], ring_ends[:ring_count], patch_ends)


def unpack_vertices(vertices: np.ndarray) -> np.ndarray:
    """Return packed `vertices` as a (vertex_count, 2) array of pixel coordinates (x, y)."""
    coordinates = np.empty((len(vertices), 2), np.int32)
    coordinates[:, 0] = vertices & (ROW_STRIDE - 1)
    coordinates[:, 1] = vertices >> _FIELD_BITS
    return coordinates


@compile_kernel
def _trace_chains(
    classes: np.ndarray,
    labels: np.ndarray,
    is_untraced: np.ndarray,
    patch_ids: np.ndarray,
    vertex_counts: np.ndarray,
    vertices: np.ndarray,
) -> int:
    """Fill `patch_ids`, `vertex_counts` and `vertices` as in `Chains`, and return the number of chains.

    `is_untraced` is true for each pixel whose top edge is a boundary that no chain covers yet.
    """
    height, width = labels.shape
    # With a literal 0, numba would compile the called kernels a second time for the literal type.
    zero: int = np.int64(0)  # type: ignore[assignment]
    chain_count = offset = zero
    # Trace the chains that start on the tile's border: visit the first and last rows and columns.
    for row in range(height):
        column_step = 1 if row == 0 or row == height - 1 else max(1, width - 1)
        for column in range(0, width, column_step):
            for heading in range(4):
                x, y = column + _CORNER_X[heading], row + _CORNER_Y[heading]
                code_on_left = classes[row + 1 - _DX[heading], column + 1 + _DY[heading]]
                is_boundary = labels[row, column] > 0 and code_on_left != classes[row + 1, column + 1]
                if not is_boundary or (0 < x < width and 0 < y < height):
                    continue
                length = _follow_boundary(labels, is_untraced, row, column, heading, vertices[offset:])
                chain_count, offset = _record_chain(
                    labels[row, column], length, chain_count, offset, patch_ids, vertex_counts, vertices
                )
    # Any remaining top edge belongs to a closed chain in the interior.
    for row in range(height):
        for column in range(width):
            if is_untraced[row, column]:
                length = _follow_boundary(labels, is_untraced, row, column, zero, vertices[offset:])
                chain_count, offset = _record_chain(
                    labels[row, column], length, chain_count, offset, patch_ids, vertex_counts, vertices
                )
    return chain_count


@compile_kernel
def _record_chain(
    patch_id: int,
    length: int,
    chain_count: int,
    offset: int,
    patch_ids: np.ndarray,
    vertex_counts: np.ndarray,
    vertices: np.ndarray,
) -> tuple[int, int]:
    """Record the chain `vertices[offset:offset + length]`, and return the new `chain_count` and `offset`.

    The chain is split at its top-left vertex, so that a ring can start there whatever the tiling.
    """
    top_index, end = offset, offset + length
    for index in range(offset, end):
        top_index = index if vertices[index] < vertices[top_index] else top_index
    if offset < top_index < end - 1:
        # Duplicate the vertex: it ends one half and starts the other.
        for index in range(end, top_index, -1):
            vertices[index] = vertices[index - 1]
        patch_ids[chain_count], vertex_counts[chain_count] = patch_id, top_index + 1 - offset
        chain_count, offset, end = chain_count + 1, top_index + 1, end + 1
    patch_ids[chain_count], vertex_counts[chain_count] = patch_id, end - offset
    return chain_count + 1, end


@compile_kernel
def _follow_boundary(
    labels: np.ndarray, is_untraced: np.ndarray, row: int, column: int, heading: int, vertices: np.ndarray
) -> int:
    """Follow a boundary from a pixel's edge until it closes or reaches the tile's border.

    Writes its end points and corners to `vertices`, and returns their number. (`row`, `column`) is always the
    pixel on the right of the current edge.
    """
    height, width = labels.shape
    label, dx, dy = labels[row, column], _DX[heading], _DY[heading]
    x, y = column + _CORNER_X[heading], row + _CORNER_Y[heading]
    vertices[0], count = y * ROW_STRIDE + x, 1
    while True:
        is_untraced[np.uint32(row), np.uint32(column)] &= dx != 1
        x, y = x + dx, y + dy
        # Only a turn advances `count`, so the next vertex overwrites a collinear one.
        vertices[np.uint32(count)] = vertex = y * ROW_STRIDE + x
        if not (0 < x < width and 0 < y < height) or vertex == vertices[0]:
            return count + 1
        if labels[np.uint32(row + dy - dx), np.uint32(column + dx + dy)] == label:  # turn left
            row, column = row + dy - dx, column + dx + dy
            dx, dy, count = dy, -dx, count + 1
        elif labels[np.uint32(row + dy), np.uint32(column + dx)] == label:  # go straight
            row, column = row + dy, column + dx
        else:  # turn right
            dx, dy, count = -dy, dx, count + 1


@compile_kernel
def _link_chains(
    chain_vertices: np.ndarray,
    first_indices: np.ndarray,
    last_indices: np.ndarray,
    start_keys: np.ndarray,
    successors: np.ndarray,
    ring_vertices: np.ndarray,
    ring_ends: np.ndarray,
    patch_ends: np.ndarray,
) -> tuple[int, int]:
    """Fill the last three arrays as in `PackedRings`, and return the numbers of vertices and rings.

    The four arrays after `chain_vertices` are indexed by chain, in ascending order of `start_keys`.
    `successors` is overwritten with -1 for each visited chain.
    """
    vertex_count = ring_count = 0
    for start_chain in range(len(start_keys)):
        if successors[start_chain] < 0:
            continue
        chain, heading = start_chain, -1
        while successors[chain] >= 0:
            first, last, successor = first_indices[chain], last_indices[chain], successors[chain]
            # Omit the first vertex if it is collinear, and the last because it starts the successor.
            for index in range(first + (_compute_heading(chain_vertices, first) == heading), last):
                ring_vertices[vertex_count] = chain_vertices[index]
                vertex_count += 1
            heading, successors[chain] = _compute_heading(chain_vertices, last - 1), -1
            # Two chains start where the patch touches itself diagonally; select the one that turns left.
            is_fork = successor + 1 < len(start_keys) and start_keys[successor + 1] == start_keys[successor]
            left_heading = (heading + 3) % 4
            chain = successor + (
                is_fork and _compute_heading(chain_vertices, first_indices[successor]) != left_heading
            )
        ring_vertices[vertex_count] = chain_vertices[first_indices[start_chain]]
        vertex_count += 1
        ring_ends[ring_count] = vertex_count
        ring_count += 1
        patch_ends[start_keys[start_chain] >> 2 * _FIELD_BITS] = ring_count
    return vertex_count, ring_count


@compile_kernel
def _compute_heading(vertices: np.ndarray, index: int) -> int:
    """Return the heading, 0 to 3, of the segment that starts at `vertices[index]`."""
    step = vertices[index + 1] - vertices[index]
    return (abs(step) >= ROW_STRIDE) + 2 * (step < 0)
