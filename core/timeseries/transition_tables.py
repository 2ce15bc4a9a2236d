"""Reading a country's own table of which land-cover transitions are degradation."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..base.errors import TerraSiftError
from ..i18n import tr
from ..legend import make_name_key, parse_integer
from ..vector.files import read_vector_file
from ..vector.point_tables import TEXT_TABLE_SUFFIXES
from .land_cover import match_cover_class
from .method.sdg_rules import DEGRADED, IMPROVED, STABLE, build_default_transitions

MAX_TABLE_BYTES = 5_000_000
_CLASS_COUNT = 7
_MIN_MATRIX_SIZE = _CLASS_COUNT - 1  # a matrix may omit one class, such as water
_EFFECT_PATTERNS = {
    DEGRADED: r"[-−–—](1([.,]0+)?)?|degrad\w*|negativ\w*|退化",
    STABLE: r"0([.,]0+)?|=|stable|estable|no change|sin cambios?|稳定",
    IMPROVED: r"\+|\+?1([.,]0+)?|improv\w*|mejora\w*|positiv\w*|改善",
}
# The words with which a heading names the initial and the final class.
_INITIAL_PATTERN = (
    r"\b(from|before|initial|start|original|old|antes|desde|inicial|origen)\b|^de$|之前|[起初]始|期初"
)
_FINAL_PATTERN = r"\b(to|after|final|end|target|new|despu[eé]s|hasta|destino)\b|^a$|之后|最终|期末"

_Rows = Sequence[Sequence[str]]
_Effects = dict[tuple[int, int], int]  # the status of each (initial class, final class)


def read_transitions(path: Path) -> np.ndarray:
    """Return the UNCCD's (8, 8) transition matrix, overridden by the cells in a CSV file or a spreadsheet.

    The file is either a matrix, with a row for each initial class and a column for each final class, or a
    list with the columns before, after and effect. Headings such as "to" and "from" override that order, as
    does a matrix's corner cell such as "to / from". Classes are given by code or by name.
    """
    if not path.is_file() or path.stat().st_size > MAX_TABLE_BYTES:
        raise TerraSiftError(
            tr(
                'TRANSITION_TABLE="{path}" is missing or too large; expected a file of at most {limit} MB.',
                path=path,
                limit=MAX_TABLE_BYTES // 10**6,
            )
        )
    for candidate in _iter_candidate_tables(path):
        rows = _normalise_rows(candidate)
        if effects := _parse_matrix(rows, path.name) or _parse_list(rows, path.name):
            transitions = build_default_transitions()
            for (before, after), effect in effects.items():
                transitions[before, after] = effect
            return transitions
    raise TerraSiftError(
        tr(
            'TRANSITION_TABLE="{name}" is not a transition table; expected a row and a column for each of the '
            "seven classes, or the columns before, after and effect, with -, 0 or + as the effects.",
            name=path.name,
        )
    )


def _iter_candidate_tables(path: Path) -> Iterator[_Rows]:
    """Yield the rows of a spreadsheet, or those of a text file under each plausible encoding and delimiter."""
    if path.suffix.lower() not in TEXT_TABLE_SUFFIXES:
        records = [item["properties"] for item in read_vector_file(path)[0]]
        header = ["" if re.fullmatch(r"Field\d+", name) else name for name in (records[0] if records else ())]
        body = [["" if cell is None else str(cell) for cell in record.values()] for record in records]
        yield [header, *body]
        return
    content = path.read_bytes()
    has_utf16_bom = content[:2] in (b"\xff\xfe", b"\xfe\xff")
    for encoding in ("utf-16",) if has_utf16_bom else ("utf-8-sig", "gb18030", "cp1252"):
        for delimiter in ",;\t|":
            with suppress(UnicodeError, csv.Error):
                yield list(csv.reader(io.StringIO(content.decode(encoding), newline=""), delimiter=delimiter))


def _normalise_rows(rows: _Rows) -> _Rows:
    """Normalise the cells, pad the rows to one length, and drop empty rows and columns."""
    width = max(map(len, rows), default=0)
    padded = [
        [*(make_name_key(cell).lstrip("'") for cell in row), *[""] * (width - len(row))] for row in rows
    ]
    columns = [column for column in zip(*padded) if any(column)]
    return [row for row in zip(*columns) if any(row)]


def _parse_matrix(rows: _Rows, file_name: str) -> _Effects:
    """Parse a matrix whose header lists the classes in any order; return {} if `rows` are not a matrix."""
    for header_index, header in enumerate(rows):
        column_by_class = {cover: index for index, cover in enumerate(map(_parse_class, header)) if cover}
        if len(column_by_class) < _MIN_MATRIX_SIZE:
            continue
        first_column, body = min(column_by_class.values()), rows[header_index + 1 :]
        row_classes: Sequence[int] = range(1, _CLASS_COUNT + 1)
        if first_column:  # each row is labelled by the nearest class to the left of its effects
            row_classes = [next(filter(None, map(_parse_class, row[:first_column][::-1])), 0) for row in body]
        labelled_rows = [
            (before, row)
            for before, row in zip(row_classes, body)
            if before or _contains_effects(row[first_column:])
        ]
        if sorted(before for before, _ in labelled_rows) != sorted(column_by_class):
            return {}
        corner = " ".join(header[:first_column]).replace("_", " ")
        is_transposed = re.search(f"({_FINAL_PATTERN}).*({_INITIAL_PATTERN})", corner)
        return {
            ((after, before) if is_transposed else (before, after)): _parse_effect(row[column], file_name)
            for before, row in labelled_rows
            for after, column in column_by_class.items()
            if row[column] or before != after
        }
    return _parse_headerless_matrix(rows, file_name)


def _parse_headerless_matrix(rows: _Rows, file_name: str) -> _Effects:
    """Parse seven rows of seven effects in the UNCCD's order of classes; return {} for any other shape."""
    body = [row for row in rows if len(row) == _CLASS_COUNT and _contains_effects(row)]
    if len(body) != _CLASS_COUNT:
        return {}
    return {
        (before, after): _parse_effect(cell, file_name)
        for before, row in enumerate(body, 1)
        for after, cell in enumerate(row, 1)
    }


def _parse_list(rows: _Rows, file_name: str) -> _Effects:
    """Parse rows of initial class, final class and effect; return {} if `rows` are not such a list."""
    if not rows or not 3 <= len(rows[0]) < _MIN_MATRIX_SIZE:
        return {}
    effects: _Effects = {}
    column_indices = _find_list_columns(rows)
    for row in ([cells[index] for index in column_indices] for cells in rows):
        transition = _parse_class(row[0]), _parse_class(row[1])
        if all(transition):
            effect = _parse_effect(row[2], file_name)
            if effects.setdefault(transition, effect) == effect:
                continue
        if any(transition) or _contains_effects(row[2:3]):  # otherwise it is a heading
            raise TerraSiftError(
                tr(
                    'The row "{row}" of {name} does not name two of the seven classes, or contradicts another.',
                    row=", ".join(row),
                    name=file_name,
                )
            )
    return effects


def _find_list_columns(rows: _Rows) -> list[int]:
    """Return the column indices of the initial class, the final class and the effect.

    A column that no heading names is the first unused one.
    """
    header = next((row for row in rows if all(row[:3]) and not any(map(_parse_class, row))), ())
    initial, final = (
        next((index for index, cell in enumerate(header) if re.search(pattern, cell.replace("_", " "))), None)
        for pattern in (_INITIAL_PATTERN, _FINAL_PATTERN)
    )
    unused = (index for index in range(len(rows[0])) if index not in (initial, final))
    return [next(unused) if index is None else index for index in (initial, final, None)]


def _parse_class(cell: str) -> int:
    """Parse a class code or name; return 0 if `cell` is neither."""
    code = parse_integer(cell)
    if code is None:
        return match_cover_class(cell) or 0
    return code if 1 <= code <= _CLASS_COUNT else 0


def match_effect(cell: str) -> int | None:
    """Return the status that a lower-case sign, number or word denotes, or None."""
    return next((effect for effect, pattern in _EFFECT_PATTERNS.items() if re.fullmatch(pattern, cell)), None)


def _contains_effects(cells: Sequence[str]) -> bool:
    """Test whether more than half of `cells` are effects."""
    return 2 * sum(match_effect(cell) is not None for cell in cells) > len(cells)


def _parse_effect(cell: str, file_name: str) -> int:
    if effect := match_effect(cell):
        return effect
    raise TerraSiftError(
        tr(
            '"{text}" in {name} is not an effect; write - for degraded, 0 for stable and + for improved.',
            text=cell,
            name=file_name,
        )
    )
