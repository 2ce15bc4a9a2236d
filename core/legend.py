"""The classes of a map: their codes, names and colours, and which of them are desert."""

from __future__ import annotations

import json
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

from .base.colours import choose_class_colours, get_default_colour
from .base.errors import TerraSiftError
from .i18n import list_translations, tr

LEGEND_TAG = "TERRASIFT_LEGEND"
MAX_CODE = 65534


def clean_name(name: str) -> str:
    """Return `name` in Unicode NFC form, without control characters or repeated spaces."""
    printable = "".join(
        " " if unicodedata.category(character) in ("Cc", "Cs") else character for character in name
    )
    return " ".join(unicodedata.normalize("NFC", printable).split())


def make_name_key(name: str) -> str:
    """Return a key that is equal for names that differ only in letter case or spacing."""
    return unicodedata.normalize("NFKC", clean_name(name)).casefold()


def parse_integer(value: object) -> int | None:
    """Return the integer that a value such as 3, 3.0 or " 3,0" represents, or None."""
    match = re.fullmatch(r"([+-]?\d{1,18})(?:[.,]0{1,2})?", str(value).strip())
    return int(match[1]) if match else None


def make_label_key(value: object) -> str:
    """Return a key that is equal for field values that denote the same class."""
    number = parse_integer(value)
    return make_name_key(str(value)) if number is None else str(number)


@dataclass(frozen=True)
class MapClass:
    """A class of a map: its pixel value, its name and its "#rrggbb" colour."""

    code: int
    name: str
    colour: str

    @property
    def rgb(self) -> tuple[int, ...]:
        return tuple(bytes.fromhex(self.colour[1:]))


@dataclass(frozen=True)
class Legend:
    """The classes of a map.

    Parameters
    ----------
    classes : tuple of MapClass
        The classes, in display order.
    desert : tuple of int
        The codes of the desert classes, from the least to the most severe.
    """

    classes: tuple[MapClass, ...]
    desert: tuple[int, ...] = ()

    @classmethod
    def numbered(cls, names: Sequence[str], colours: Sequence[str] = (), first: int = 1) -> Legend:
        """Return a legend with consecutive codes that start at `first`."""
        colours = colours or [get_default_colour(index) for index in range(len(names))]
        return cls(tuple(MapClass(first + index, name, colours[index]) for index, name in enumerate(names)))

    @classmethod
    def from_labels(cls, labels: Iterable[object], colours: Mapping[Any, str] | None = None) -> Legend:
        """Return the legend of a field's values. Integers from 0 to MAX_CODE keep their values as codes."""
        names_by_key: dict[str, str] = {}
        for label in labels:
            number = parse_integer(label)
            names_by_key.setdefault(
                make_label_key(label), clean_name(str(label)) if number is None else str(number)
            )
        is_numeric = all(parse_integer(key) is not None for key in names_by_key)
        keys = sorted(names_by_key, key=int) if is_numeric else sorted(names_by_key)
        keep_values = is_numeric and all(0 <= int(key) <= MAX_CODE for key in keys)
        colours_by_key = dict(zip(keys, choose_class_colours(keys)))
        colours_by_key.update((make_label_key(label), colour) for label, colour in (colours or {}).items())
        return cls(
            tuple(
                MapClass(int(key) if keep_values else index + 1, names_by_key[key], colours_by_key[key])
                for index, key in enumerate(keys)
            )
        )

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> Legend:
        """Parse the result of `to_dict`. Raise ValueError, KeyError or TypeError if `content` is invalid."""
        legend = cls(tuple(MapClass(**entry) for entry in content["classes"]), tuple(content["desert"]))
        is_valid = all(
            type(entry.code) is int
            and 0 <= entry.code <= MAX_CODE
            and isinstance(entry.name, str)
            and entry.name == clean_name(entry.name)
            and re.fullmatch("#[0-9a-fA-F]{6}", entry.colour)
            for entry in legend.classes
        )
        codes = set(legend.codes)
        if not (is_valid and codes and len(codes) == len(legend.classes) and codes.issuperset(legend.desert)):
            raise ValueError("legend")
        return legend

    @classmethod
    def from_tags(cls, tags: Mapping[str, str]) -> Legend | None:
        """Return the legend in a raster's tags, or None if there is no valid one."""
        with suppress(KeyError, TypeError, ValueError):
            return cls.from_dict(json.loads(tags[LEGEND_TAG]))
        return None

    def to_dict(self) -> dict[str, Any]:
        """Return the legend as JSON-compatible data."""
        return asdict(self)

    def to_tags(self) -> dict[str, str]:
        """Return the raster tags that store the legend."""
        return {LEGEND_TAG: json.dumps(self.to_dict())}

    @property
    def codes(self) -> list[int]:
        return [entry.code for entry in self.classes]

    @property
    def names(self) -> list[str]:
        return [entry.name for entry in self.classes]

    @property
    def colours(self) -> list[str]:
        return [entry.colour for entry in self.classes]

    @property
    def is_named(self) -> bool:
        return any(entry.name != str(entry.code) for entry in self.classes)

    @property
    def dtype(self) -> str:
        return "uint8" if max(self.codes) < 255 else "uint16"

    @property
    def nodata(self) -> int:
        return 255 if self.dtype == "uint8" else 65535

    def get_codes_by_label(self) -> dict[str, int]:
        """Return the code for each label key. A class is matched by its name, in any language, or else by its code."""
        by_name = {make_label_key(entry.name): entry.code for entry in self.classes}
        translated = {key: entry.code for entry in self.classes for key in find_synonyms(entry.name)}
        return {**{str(code): code for code in self.codes}, **translated, **by_name}

    def with_desert(self, labels: Sequence[object]) -> Legend:
        """Return a copy in which `labels`, which are names or codes, are the desert classes."""
        codes = self.get_codes_by_label()
        for label in labels:
            if make_label_key(label) not in codes:
                raise make_unknown_class_error(label, self.names)
        return replace(self, desert=tuple(dict.fromkeys(codes[make_label_key(label)] for label in labels)))

    def with_codes(self, codes: Iterable[int]) -> Legend:
        """Return a copy that has a class for each of `codes`. An added class is named after its code."""
        missing = sorted(set(codes) - set(self.codes))
        added = [
            MapClass(code, str(code), get_default_colour(len(self.classes) + index))
            for index, code in enumerate(missing)
        ]
        return replace(self, classes=tuple(sorted([*self.classes, *added], key=lambda entry: entry.code)))


def is_typo_of(label: str, name: str) -> bool:
    """Return whether `label` differs from `name` by one letter or by one transposition."""
    first, second = make_name_key(label), make_name_key(name)
    start = len(os.path.commonprefix([first, second]))
    end = len(os.path.commonprefix([first[start:][::-1], second[start:][::-1]]))
    label_difference, name_difference = first[start : len(first) - end], second[start : len(second) - end]
    is_single_edit = max(len(label_difference), len(name_difference)) == 1 or (
        len(label_difference) == 2 and label_difference == name_difference[::-1]
    )
    # A single trailing letter or digit distinguishes classes, as in "crop a" and "crop b".
    return (
        is_single_edit
        and len(second) > 3 + (start == 0)
        and (label_difference + name_difference).isalpha()
        and not re.search(r"[\W_].$", second[: start + 1])
    )


def make_mistyped_class_error(label: object, name: str) -> TerraSiftError:
    """Return the error for a `label` that is probably a typo of the class `name`."""
    return TerraSiftError(
        tr(
            '"{label}" looks like a mistyped "{name}"; correct it, or name that class more distinctly.',
            label=label,
            name=name,
        )
    )


def make_unknown_class_error(label: object, names: Sequence[str]) -> TerraSiftError:
    """Return the error for a `label` that is none of the class `names`."""
    return TerraSiftError(
        tr('There is no class "{label}"; choose from: {names}.', label=label, names=", ".join(names[:30]))
    )


def get_cover_grade_names() -> dict[str, str]:
    """Return the degree of desertification for each grade of vegetation cover, both by name."""
    return {
        tr("Dense cover"): tr("None"),
        tr("Fairly dense cover"): tr("Slight"),
        tr("Open cover"): tr("Moderate"),
        tr("Sparse cover"): tr("Severe"),
        tr("Bare or nearly bare"): tr("Very severe"),
    }


def find_synonyms(name: str) -> set[str]:
    """Return the label keys of a class's name in every language and, for a cover grade, of its other name."""
    keys = set(map(make_label_key, list_translations(name)))
    for names in get_cover_grade_names().items():
        if keys & (
            grade_keys := {
                make_label_key(translation)
                for grade_name in names
                for translation in list_translations(grade_name)
            }
        ):
            return keys | grade_keys
    return keys


def build_oil_legend() -> Legend:
    """Return the legend of an oil map: 0 is not oil, and 1 is oil."""
    return Legend.numbered([tr("Not oil"), tr("Oil")], ["#cfe3ee", "#b3261e"], first=0)
