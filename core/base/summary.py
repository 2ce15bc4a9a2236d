"""A short text and HTML representation for workflow results."""

from __future__ import annotations

import html
from collections.abc import Sequence
from typing import ClassVar

from .table import Table


class SummaryMixin:
    """Represents a result by the attributes in `summary_fields`. Subclasses are dataclasses with `repr=False`."""

    summary_fields: ClassVar[Sequence[str]] = ()

    def __repr__(self) -> str:
        field_text, tables = self._summarise()
        return "\n".join([f"{type(self).__name__}({field_text})", *map(repr, tables)])

    def _repr_html_(self) -> str:
        field_text, tables = self._summarise()
        heading = f"<p><code>{html.escape(f'{type(self).__name__}({field_text})')}</code></p>"
        return heading + "".join(table._repr_html_() for table in tables)

    def _summarise(self) -> tuple[str, list[Table]]:
        """Return the scalar fields as text, and the tables, including those of nested results."""
        texts, tables = [], []
        for name in self.summary_fields:
            value = getattr(self, name)
            if isinstance(value, SummaryMixin):
                nested_text, nested_tables = value._summarise()
                texts.append(nested_text)
                tables += nested_tables
            elif isinstance(value, Table):
                tables.append(value)
            else:
                texts.append(f"{name}={_format_value(value)}")
        return ", ".join(filter(None, texts)), tables


def _format_value(value: object) -> str:
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(map(_format_value, value[:8]))}{', …' * (len(value) > 8)}]"
    return f"{value:.6g}" if isinstance(value, float) else str(value)
