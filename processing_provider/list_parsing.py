"""Parsing of the lists that users type into a text box."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from ..core.legend import parse_integer

_FULL_WIDTH_SEPARATORS = str.maketrans("，、；", ",,;")
_NUMBERS_AND_RANGES = re.compile(r"(\d{1,4}\s*-\s*\d{1,4}(?!\d)|\d+(?!\d)(\.0)?|[\s,])+")
_NUMBER_OR_RANGE = re.compile(r"(\d+)(?:\.0|\s*-\s*(\d+))?")


def to_list(value: object) -> list:
    """Return a list's items, a single value as a list of one, or an empty list for None."""
    if isinstance(value, (list, tuple)):
        return list(value)
    return [] if value is None else [value]


def split_items(value: object) -> list[str]:
    """Split a text, or each text of a list, at semicolons or, if it has none, at commas."""
    texts = [str(item).translate(_FULL_WIDTH_SEPARATORS) for item in to_list(value)]
    items = [item.strip() for text in texts for item in text.split(";" if ";" in text else ",")]
    return [item for item in items if item]


def join_items(items: Sequence[str]) -> str:
    """Return the text that `split_items` splits into `items`, which may contain commas."""
    return "; ".join(items) + ";" if any("," in item for item in items) else ", ".join(items)


def parse_bands(items: Iterable[str]) -> list[int | str]:
    """Convert numbers and ranges such as 2-4 or 4-2 to integers, and leave names as they are."""
    bands: list[int | str] = []
    for item in items:
        if not _NUMBERS_AND_RANGES.fullmatch(item):
            number = parse_integer(item)
            bands.append(item if number is None else number)
            continue
        for first_text, last_text in _NUMBER_OR_RANGE.findall(item):
            first, last = int(first_text), int(last_text or first_text)
            step = 1 if last >= first else -1
            bands += range(first, last + step, step)
    return bands
