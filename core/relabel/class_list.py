"""Parsing of the CLASSES parameter, a list such as `1=water; 2,3=sand`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any, Union

from ..base.errors import TerraSiftError
from ..base.feedback import Feedback
from ..i18n import tr
from ..legend import (
    Legend,
    clean_name,
    is_typo_of,
    make_label_key,
    make_mistyped_class_error,
    make_unknown_class_error,
)

# A key is a code, a name or a tuple of either. It is Any because Mapping is invariant in its key type.
ClassList = Union[str, Mapping[Any, object]]

_FULL_WIDTH_PUNCTUATION = str.maketrans("，、；＝", ",,;=")
_COLOUR_SUFFIX = re.compile(r"\s+(#[0-9a-fA-F]{6})$")
_NAME_THEN_CODES = re.compile(r"([^,]*(?:,\s*[^\d\s][^,]*)*),(\s*\d[\d\s,-]*)")
_CODE_RANGE = re.compile(r"(\d{1,9})\s*[-–]\s*(\d{1,9})")


def list_new_names(class_list: ClassList) -> list[str]:
    """Return the name after the equals sign of each entry, without its colour."""
    return [_COLOUR_SUFFIX.split(target)[0] for _, target in _iter_entries(class_list)]


def parse_class_list(
    class_list: ClassList, legend: Legend, feedback: Feedback
) -> tuple[dict[int, str], dict[str, str]]:
    """Return the new name of each listed code, and the colour of each name that is followed by `#rrggbb`.

    Parameters
    ----------
    class_list : str or mapping
        Entries that map old codes, ranges of codes or names to a new name.
    legend : Legend
        The classes of the map.
    feedback : Feedback
        Receives a warning about listed classes that the map lacks, since one list may serve several dates. If it
        lacks all of them, or one looks like a typo, TerraSiftError is raised instead.
    """
    codes_by_label = legend.get_codes_by_label()
    names: dict[int, str] = {}
    colours: dict[str, str] = {}
    missing_labels: list[str] = []
    for source, target in _iter_entries(class_list):
        name, *colour_suffix = _COLOUR_SUFFIX.split(target)[:2]
        if colour_suffix:
            colours[name] = colour_suffix[0].lower()
        for label in _iter_labels(source, codes_by_label, legend):
            code = codes_by_label.get(make_label_key(label))
            if code is None:
                if intended_name := next((name for name in legend.names if is_typo_of(label, name)), None):
                    raise make_mistyped_class_error(label, intended_name)
                missing_labels.append(label)
            elif make_label_key(names.setdefault(code, name)) != make_label_key(name):
                raise TerraSiftError(
                    tr(
                        'CLASSES maps {label} to both "{first}" and "{second}"; expected one name.',
                        label=label,
                        first=names[code],
                        second=name,
                    )
                )
    if missing_labels and not names:
        raise make_unknown_class_error(
            missing_labels[0], [f"{entry.code} ({entry.name})" for entry in legend.classes]
        )
    if missing_labels:
        feedback.warn_about_area(
            tr("The map has no pixel of the listed values {values}.", values=", ".join(missing_labels[:30])),
            0,
        )
    return names, colours


def _iter_entries(class_list: ClassList) -> Iterator[tuple[str, str]]:
    """Yield the text before and after the equals sign of each entry."""
    if isinstance(class_list, Mapping):
        for codes, name in class_list.items():
            source = ",".join(map(str, codes)) if isinstance(codes, tuple) else str(codes)
            yield _clean_entry(source, str(name), f"{source}={name}")
        return
    for line in filter(str.strip, re.split(r"[;\r\n]", class_list.translate(_FULL_WIDTH_PUNCTUATION))):
        # A comma also separates entries if a code follows it: 1=water, 2,3=sand.
        source, *segments = line.split("=")
        for segment in segments[:-1]:
            match = _NAME_THEN_CODES.fullmatch(segment)
            if not match:
                raise _make_syntax_error(line)
            yield _clean_entry(source, match[1], line)
            source = match[2]
        yield _clean_entry(source, segments[-1] if segments else "", line)


def _clean_entry(source: str, target: str, line: str) -> tuple[str, str]:
    source, target = clean_name(source), clean_name(target).strip("\"'“”, ")
    if not (source and target):
        raise _make_syntax_error(line)
    return source, target


def _iter_labels(source: str, codes_by_label: Mapping[str, int], legend: Legend) -> Iterator[str]:
    """Split comma-separated labels and expand ranges, unless `source` is a class name that contains a comma."""
    if make_label_key(source) in codes_by_label and not re.fullmatch(r"[\d\s,]+", source):
        yield source
        return
    for label in filter(None, map(str.strip, source.split(","))):
        if make_label_key(label) not in codes_by_label and (match := _CODE_RANGE.fullmatch(label)):
            first, last = sorted(map(int, match.groups()))
            yield from [str(code) for code in legend.codes if first <= code <= last] or [label]
        else:
            yield label


def _make_syntax_error(line: str) -> TerraSiftError:
    return TerraSiftError(
        tr(
            'The entry "{entry}" in CLASSES cannot be parsed; expected a list such as 1=water; 2,3=sand.',
            entry=clean_name(line)[:80],
        )
    )
