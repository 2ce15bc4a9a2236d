"""Two class maps on one grid, and the correspondence between their classes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from rasterio.windows import Window

from ..base.errors import TerraSiftError
from ..i18n import tr
from ..legend import Legend, find_synonyms, make_label_key, make_unknown_class_error, parse_integer
from ..metrics.correspondence import are_classes_unrelated
from .class_map import ClassMap
from .reader import Reader


@dataclass(frozen=True)
class ClassPairBlock:
    """The pixels of one window of two class maps.

    Attributes
    ----------
    indices : (height, width) int array
        Each pixel's flat index into a table of `first_codes` by `second_codes`, which has an extra last row
        and column for nodata.
    """

    indices: np.ndarray
    first_codes: list[int]
    second_codes: list[int]

    @property
    def size(self) -> int:
        """The number of cells in the table, including nodata."""
        return (len(self.first_codes) + 1) * (len(self.second_codes) + 1)

    def decode_index(self, index: int) -> tuple[int, int] | None:
        """Return the pair of class codes at a flat index, or None if either is nodata."""
        row, column = divmod(index, len(self.second_codes) + 1)
        if row == len(self.first_codes) or column == len(self.second_codes):
            return None
        return self.first_codes[row], self.second_codes[column]

    def map_code_pairs(self, table: np.ndarray, nodata: int) -> np.ndarray:
        """Return each pixel's entry in a (len(first_codes), len(second_codes)) table, or `nodata`."""
        return np.pad(table, (0, 1), constant_values=nodata).take(self.indices)


@dataclass(frozen=True)
class ClassMapPair:
    """Two class maps on one grid, whose classes correspond if they have the same key.

    A class's key is its normalised name if both maps name their classes, and otherwise its code.

    Attributes
    ----------
    match : {"name", "value", None}
        The user's choice of key. With None, the key is chosen automatically and `check_related` verifies it.
    """

    first: ClassMap
    second: ClassMap
    match: str | None = None

    @classmethod
    def from_maps(cls, first: ClassMap, second: ClassMap, match: str | None = None) -> ClassMapPair:
        """Pair two maps on the grid of `first`. Maps that are matched by name must share a name."""
        pair = cls(first, second.align_to_grid(first.grid), match)
        first_keys, second_keys = pair._name_keys
        if pair.matches_by_name and not set(first_keys.values()) & set(second_keys.values()):
            raise TerraSiftError(
                tr(
                    "{first} and {second} have no class name in common; give their classes the same names with "
                    "Relabel (terrasift:relabel).",
                    first=first.name,
                    second=second.name,
                )
            )
        return pair

    @property
    def readers(self) -> tuple[Reader, Reader]:
        return self.first.reader, self.second.reader

    @property
    def matches_by_name(self) -> bool:
        return (
            self.match != "value" and self.first.stored_legend.is_named and self.second.stored_legend.is_named
        )

    def get_class_keys(self, map_index: int, codes: Iterable[int]) -> list[str]:
        """Return the keys of `codes` in the first map (`map_index` 0) or the second (1)."""
        return [self._get_class_key(map_index, code) for code in codes]

    def _get_class_key(self, map_index: int, code: int) -> str:
        return self._name_keys[map_index].get(code, str(code))

    def resolve_desert_keys(self, labels: Sequence[object]) -> list[str]:
        """Return the keys of `labels` (class names or codes), or of the maps' desert classes if it is empty."""
        legends = [self.first.stored_legend, self.second.stored_legend]
        if not labels:
            keys = [*self.get_class_keys(0, legends[0].desert), *self.get_class_keys(1, legends[1].desert)]
            return list(dict.fromkeys(keys))
        keys_by_label = {
            label: self._get_class_key(map_index, code)
            for map_index in (1, 0)  # the first map has priority
            for label, code in legends[map_index].get_codes_by_label().items()
        }
        for label in labels:
            if make_label_key(label) not in keys_by_label and parse_integer(label) is None:
                raise make_unknown_class_error(label, legends[0].names or legends[1].names)
        return list(dict.fromkeys(keys_by_label.get(key, key) for key in map(make_label_key, labels)))

    def read(self, window: Window) -> ClassPairBlock:
        """Read any window of both maps. Pixels outside the grid are nodata."""
        first, second = self.first.read(window), self.second.read(window)
        column_count = len(second.codes) + 1
        dtype = np.uint16 if (len(first.codes) + 1) * column_count <= 2**16 else np.int32
        return ClassPairBlock(first.indices * dtype(column_count) + second.indices, first.codes, second.codes)

    def check_related(self, pixel_counts: Mapping[tuple[int, int], int]) -> None:
        """Raise TerraSiftError if `match` is None and the cross-tabulation suggests unrelated legends.

        Parameters
        ----------
        pixel_counts : mapping
            Number of pixels for each pair of codes in the first and second map.
        """
        if self.match:
            return
        counts: Counter[tuple[str, str]] = Counter()
        for (first_code, second_code), count in pixel_counts.items():
            counts[self._get_class_key(0, first_code), self._get_class_key(1, second_code)] += count
        first_keys, second_keys = (
            {*self._name_keys[map_index].values(), *(pair[map_index] for pair in counts)}
            for map_index in (0, 1)
        )
        keys = sorted(first_keys | second_keys)
        indices = {key: index for index, key in enumerate(keys)}
        table = np.zeros((len(keys), len(keys)))
        for (first_key, second_key), count in counts.items():
            table[indices[first_key], indices[second_key]] = count
        are_clusters = self.matches_by_name and all(
            _are_cluster_names(name_keys.values()) for name_keys in self._name_keys
        )
        is_common = np.array([key in first_keys and key in second_keys for key in keys])
        have_different_clusters = are_clusters and table.trace() < 0.99 * table.sum()
        if have_different_clusters or are_classes_unrelated(table, is_common, self.matches_by_name):
            raise TerraSiftError(
                tr(
                    "The classes of {first} do not seem to be those of {second}; give both one legend with Relabel "
                    "(terrasift:relabel), or set MATCH if they do mean the same.",
                    first=self.first.name,
                    second=self.second.name,
                )
            )

    def build_joint_legend(self, code_pairs: Iterable[tuple[int, int]]) -> tuple[Legend, dict[str, int]]:
        """Return one legend for both maps, which retains the first map's codes, and the code of each key.

        Parameters
        ----------
        code_pairs : iterable of (int, int)
            The pairs of codes that occur in the first and second map.
        """
        pairs = list(code_pairs)
        first = self.first.build_legend({code for code, _ in pairs})
        second = self.second.build_legend({code for _, code in pairs})
        entries = dict(zip(self.get_class_keys(0, first.codes), first.classes))
        for key, entry in zip(self.get_class_keys(1, second.codes), second.classes):
            used_codes = {existing.code for existing in entries.values()}
            if key not in entries:
                entries[key] = replace(entry, code=max(used_codes) + 1) if entry.code in used_codes else entry
            elif not first.is_named:
                entries[key] = entry
        legend = Legend(tuple(sorted(entries.values(), key=lambda entry: entry.code)))
        return legend, {key: entry.code for key, entry in entries.items()}

    def to_joint_codes(self, codes_by_key: Mapping[str, int], pair: tuple[int, int]) -> tuple[int, int]:
        """Convert a pair of the maps' codes to codes of the legend from `build_joint_legend`."""
        return codes_by_key[self._get_class_key(0, pair[0])], codes_by_key[self._get_class_key(1, pair[1])]

    def get_keys_by_code(self, joint_legend: Legend) -> dict[int, str]:
        """Return the key of each code of the joint legend."""
        return {
            entry.code: make_label_key(entry.name) if self.matches_by_name else str(entry.code)
            for entry in joint_legend.classes
        }

    def describe_matching(self, joint_legend: Legend) -> str:
        """Return a log message that lists the corresponding classes, up to 100 of them."""
        if not self.matches_by_name:
            codes = ", ".join(map(str, joint_legend.codes[:100]))
            return tr("Classes are matched by value: {classes}.", classes=codes)
        first_codes, second_codes = ({key: code for code, key in keys.items()} for keys in self._name_keys)
        descriptions = [
            f"{name} ({first_codes.get(key, '–')} = {second_codes.get(key, '–')})"
            for name, key in zip(joint_legend.names[:100], self.get_keys_by_code(joint_legend).values())
        ]
        return tr("Classes are matched by name: {classes}.", classes=", ".join(descriptions))

    @cached_property
    def _name_keys(self) -> tuple[dict[int, str], dict[int, str]]:
        """The key of each named class by code, for each map; empty if classes are matched by value.

        A class that TerraSift named in another language or release takes the key of its synonym in the
        first map.
        """
        first, second = (
            {entry.code: make_label_key(entry.name) for entry in legend.classes if self.matches_by_name}
            for legend in (self.first.stored_legend, self.second.stored_legend)
        )
        unmatched_keys = set(first.values()) - set(second.values())
        for code, key in second.items():
            if key not in first.values() and (synonyms := unmatched_keys & find_synonyms(key)):
                second[code] = min(synonyms)
                unmatched_keys.remove(second[code])
        return first, second


def _are_cluster_names(names: Iterable[str]) -> bool:
    """Detect generated cluster names, whose numbers do not correspond between runs."""
    return all("cluster 1" in find_synonyms(re.sub(r"\d+$", "1", name)) for name in names)
