"""Print benchmark results as the Markdown tables of the documentation."""

from __future__ import annotations


def print_header(title: str, *columns: object) -> None:
    """Print a title and the header of a table."""
    print(f"\n{title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_row(*cells: object, digits: int = 2) -> None:
    """Print a table row, with floats rounded to `digits` decimal places."""
    texts = [f"{cell:.{digits}f}" if isinstance(cell, float) else str(cell) for cell in cells]
    print(f"| {' | '.join(texts)} |", flush=True)
