"""Report charts as SVG. The browser renders their text, so every writing system is displayed."""

from __future__ import annotations

import io
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ..base.colours import get_default_colour
from ..base.number_format import localise_number
from ..legend import MapClass
from .page import ReportImage

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_BAR_COUNT = 40
_STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 10,
    "axes.unicode_minus": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_matplotlib_lock = threading.Lock()  # matplotlib's settings are global


@dataclass(frozen=True)
class Curve:
    """A line of a chart. An empty `colour` selects the default one, and `errors` shades a band of ± that width."""

    name: str
    xs: Sequence[object] | np.ndarray
    ys: Sequence[object] | np.ndarray
    colour: str = ""
    has_markers: bool = True
    errors: np.ndarray | None = None


@contextmanager
def create_axes(height: float, svg: io.BytesIO) -> Iterator[Axes]:
    """Yield axes `height` inches high, and save their figure to `svg` at the end of the block."""
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.ticker import ScalarFormatter

    with _matplotlib_lock, matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")
        figure = Figure(figsize=(7.5, height))
        axes = figure.add_subplot()
        yield axes
        for axis in (axes.xaxis, axes.yaxis):
            if isinstance(axis.get_major_formatter(), ScalarFormatter):  # years have no separator
                pattern = "{:,.10g}" if max(map(abs, axis.get_view_interval())) > 3000 else "{:.10g}"
                axis.set_major_formatter(partial(_format_tick, pattern))
        figure.savefig(svg, format="svg", bbox_inches="tight", metadata={"Date": None})


def _format_tick(pattern: str, value: float, _: object) -> str:
    return localise_number(pattern.format(value))


def plot_bars(
    names: Sequence[str],
    values: Sequence[float | None],
    colours: Sequence[str],
    unit: str,
    errors: Sequence[float | None] | np.ndarray | None = None,
) -> ReportImage:
    """Plot a horizontal bar for each name, with optional error bars. Only the MAX_BAR_COUNT longest are drawn."""
    lengths = np.nan_to_num(np.array(values, float))
    bar_indices = np.sort(np.argsort(-lengths, kind="stable")[:MAX_BAR_COUNT])
    svg = io.BytesIO()
    with create_axes(0.6 + 0.3 * len(bar_indices), svg) as axes:
        error_lengths = None if errors is None else np.nan_to_num(np.array(errors, float))[bar_indices]
        axes.barh(
            range(len(bar_indices)),
            lengths[bar_indices],
            color=[colours[index] for index in bar_indices],
            xerr=error_lengths,
        )
        axes.set_yticks(range(len(bar_indices)), [names[index][:40] for index in bar_indices])
        axes.invert_yaxis()
        axes.set_xlabel(unit)
    return ReportImage(svg.getvalue(), "image/svg+xml")


def plot_lines(
    series: Sequence[Curve],
    x_label: str,
    y_label: str,
    caption: str = "",
    ticks: Sequence[str] = (),
    logarithmic: bool = False,
) -> ReportImage:
    """Plot curves on shared axes. `ticks` are labels for the x values 0, 1, 2 and so on."""
    legend_entries = [
        MapClass(index, line.name, line.colour or get_default_colour(index))
        for index, line in enumerate(series)
    ]
    svg = io.BytesIO()
    with create_axes(3, svg) as axes:
        for line, key in zip(series, legend_entries):
            axes.plot(
                np.asarray(line.xs),
                np.asarray(line.ys),
                color=key.colour,
                marker="o" if line.has_markers and len(line.xs) <= 24 else None,
                markersize=4,
            )
            if line.errors is not None:
                lower, upper = np.asarray(line.ys) - line.errors, np.asarray(line.ys) + line.errors
                axes.fill_between(
                    np.asarray(line.xs), lower, upper, color=key.colour, alpha=0.15, linewidth=0
                )
        if ticks:
            step = -(-len(ticks) // 16)
            labels = [tick[:24] for tick in ticks[::step]]
            rotation, alignment = (30, "right") if sum(map(len, labels)) > 70 else (0, "center")
            axes.set_xticks(range(0, len(ticks), step), labels, rotation=rotation, ha=alignment)
        elif all(np.asarray(line.xs).dtype.kind in "iu" for line in series):
            axes.locator_params(axis="x", integer=True)
        if logarithmic:
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.tick_params(axis="y", which="minor", labelleft=False)
        axes.set(xlabel=x_label, ylabel=y_label)
        axes.grid(alpha=0.25)
    return ReportImage(
        svg.getvalue(), "image/svg+xml", caption, legend_entries if len(legend_entries) > 1 else ()
    )


def plot_spectra(
    classes: Sequence[MapClass],
    means: np.ndarray,
    band_names: Sequence[str],
    y_label: str,
    deviations: np.ndarray | None = None,
) -> ReportImage:
    """Plot each class's spectral signature, from `means` and `deviations` of shape (class_count, band_count)."""
    bands = np.arange(len(band_names))
    series = [
        Curve(
            entry.name,
            bands,
            means[index],
            entry.colour,
            errors=None if deviations is None else deviations[index],
        )
        for index, entry in enumerate(classes)
    ]
    return plot_lines(series, "", y_label, ticks=band_names)


def plot_flows(areas: dict[tuple[MapClass, MapClass], float], caption: str) -> ReportImage:
    """Plot a Sankey diagram of the area that passed between each pair of classes."""
    largest_flows = sorted(areas, key=lambda pair: -areas[pair])[:MAX_BAR_COUNT]
    gap = 0.05 * sum(areas[pair] for pair in largest_flows)
    xs = np.linspace(0, 1, 40)
    ease = xs**2 * (3 - 2 * xs)
    svg = io.BytesIO()
    with create_axes(4, svg) as axes:
        tops: list[dict[tuple[MapClass, MapClass], float]] = [{}, {}]
        for date_index in (0, 1):
            level = 0.0
            for entry in sorted({pair[date_index] for pair in largest_flows}, key=lambda entry: entry.code):
                start = level
                for pair in sorted(
                    (pair for pair in largest_flows if pair[date_index] == entry),
                    key=lambda pair: pair[1 - date_index].code,
                ):
                    tops[date_index][pair], level = level, level + areas[pair]
                axes.fill_between(
                    [date_index, date_index + (0.03 if date_index else -0.03)],
                    start,
                    level,
                    color=entry.colour,
                )
                x, alignment = (1.05, "left") if date_index else (-0.05, "right")
                axes.text(x, (start + level) / 2, entry.name[:30], va="center", ha=alignment)
                level += gap
        for pair in largest_flows:
            top = tops[0][pair] + ease * (tops[1][pair] - tops[0][pair])
            axes.fill_between(xs, top, top + areas[pair], color=pair[0].colour, alpha=0.55, linewidth=0)
        axes.invert_yaxis()
        axes.axis("off")
    return ReportImage(svg.getvalue(), "image/svg+xml", caption)
