"""The transition matrix between two dates, and the desert gain and loss that follow from it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ...base.number_format import format_area, format_percent
from ...base.summary import SummaryMixin
from ...base.table import Table
from ...i18n import tr
from ...legend import Legend
from ...raster.class_histogram import Areas, ClassHistogram
from ...raster.pixel_areas import PixelAreas
from ...report import charts
from ...report.page import Block

STABLE_OTHER, STABLE_DESERT, GAIN, LOSS, WORSENED, IMPROVED = range(6)  # codes of the change map
MAX_FULL_TABLE_CLASSES = 30  # with more classes, the table omits transitions that have no pixels
TRANSITION_COLUMNS = {
    "from_class": int,
    "to_class": int,
    "from_name": str,
    "to_name": str,
    "pixels": int,
    "area_km2": float,
}


@dataclass(frozen=True)
class ChangeRule:
    """Maps a transition between two classes to a change class.

    Attributes
    ----------
    desert : sequence
        The keys of the desert classes, in order of increasing severity. If it is empty, the change classes
        are unchanged (0) and changed (1).
    graded : bool
        Distinguish WORSENED and IMPROVED from STABLE_DESERT.
    """

    desert: Sequence[object]
    graded: bool

    @property
    def legend(self) -> Legend:
        """The legend of the change map."""
        if not self.desert:
            return Legend.numbered([tr("Unchanged"), tr("Changed")], ["#e4e4df", "#d7191c"], first=0)
        names = [
            tr("Stable other"),
            tr("Stable desert"),
            tr("Desert gain"),
            tr("Desert loss"),
            tr("Worsened"),
            tr("Improved"),
        ]
        colours = ["#e4e4df", "#e8d39a", "#e31a1c", "#1f5fd6", "#f59a6b", "#8fc4e8"]
        return Legend.numbered(names[: 6 if self.graded else 4], colours, first=0)

    def build_lookup_table(self, before: Sequence[object], after: Sequence[object]) -> np.ndarray:
        """Build a uint8 table whose [i, j] is the change code from class key `before[i]` to `after[j]`."""
        # Desert classes take the lowest ranks, in order of severity.
        ranks = {key: rank for rank, key in enumerate(dict.fromkeys([*self.desert, *before, *after]))}
        before_ranks = np.array([ranks[key] for key in before], int)[:, None]
        after_ranks = np.array([ranks[key] for key in after], int)[None, :]
        if not self.desert:
            return (before_ranks != after_ranks).astype(np.uint8)
        was_desert, is_desert = before_ranks < len(self.desert), after_ranks < len(self.desert)
        is_graded_desert = was_desert & is_desert & self.graded
        conditions = np.broadcast_arrays(
            is_graded_desert & (after_ranks > before_ranks),
            is_graded_desert & (after_ranks < before_ranks),
            was_desert & is_desert,
            is_desert,
            was_desert,
        )
        codes = [WORSENED, IMPROVED, STABLE_DESERT, GAIN, LOSS]
        return np.select(conditions, codes, STABLE_OTHER).astype(np.uint8)


@dataclass(frozen=True, repr=False)
class Transitions(SummaryMixin):
    """Class transitions within the area that is valid on both dates.

    An area is None if the pixel size is unknown. Gain, loss and net change also require desert classes.

    Attributes
    ----------
    legend : Legend
        The classes of both dates.
    histogram : ClassHistogram
        Pixel counts and weights, keyed by (code before, code after).
    pixel_areas : PixelAreas
    graded : bool
        Whether worsening and improvement between desert classes are distinguished.
    """

    summary_fields: ClassVar[Sequence[str]] = ("changed_km2", "gain_km2", "loss_km2", "net_km2")

    legend: Legend
    histogram: ClassHistogram
    pixel_areas: PixelAreas
    graded: bool

    @property
    def table(self) -> Table:
        """The transition matrix, with one row for each pair of classes."""
        names = dict(zip(self.legend.codes, self.legend.names))
        if len(names) <= MAX_FULL_TABLE_CLASSES:
            code_pairs = [(before, after) for before in names for after in names]
        else:
            code_pairs = sorted(self.histogram.pixel_counts)
        rows = [
            (
                before,
                after,
                names[before],
                names[after],
                self.histogram.pixel_counts[before, after],
                self.pixel_areas.to_km2(self.histogram.weights[before, after]),
            )
            for before, after in code_pairs
        ]
        return Table(TRANSITION_COLUMNS, rows)

    @property
    def observed_transitions(self) -> Table:
        """The transitions that have at least one pixel, largest first."""
        rows = sorted((row for row in self.table if row["pixels"]), key=lambda row: -row["pixels"])
        names = ("from_name", "to_name", "pixels", "area_km2")
        return Table(
            {name: TRANSITION_COLUMNS[name] for name in names},
            [[row[name] for name in names] for row in rows],
        )

    @property
    def areas(self) -> Areas:
        """The class areas of the change map."""
        rule, codes = ChangeRule(self.legend.desert, self.graded), self.legend.codes
        lookup_table = rule.build_lookup_table(codes, codes)
        indices = {code: index for index, code in enumerate(codes)}
        histogram = self.histogram.group_by(
            lambda pair: int(lookup_table[indices[pair[0]], indices[pair[1]]])
        )
        return Areas(rule.legend, histogram, self.pixel_areas)

    @property
    def changed_km2(self) -> float | None:
        """The area of all transitions between different classes."""
        return self.pixel_areas.to_km2(self._changed_weight)

    @property
    def gain_km2(self) -> float | None:
        """The area that became desert."""
        return self.areas.sum_km2([GAIN]) if self.legend.desert else None

    @property
    def loss_km2(self) -> float | None:
        """The area that ceased to be desert."""
        return self.areas.sum_km2([LOSS]) if self.legend.desert else None

    @property
    def net_km2(self) -> float | None:
        """The desert's gain minus its loss."""
        gain, loss = self.gain_km2, self.loss_km2
        return None if gain is None or loss is None else gain - loss

    @property
    def summary(self) -> Table:
        """One row with the changed area, gain, loss and net change."""
        columns = dict.fromkeys(["changed_km2", "gain_km2", "loss_km2", "net_km2"], float)
        return Table(columns, [(self.changed_km2, self.gain_km2, self.loss_km2, self.net_km2)])

    @property
    def _changed_weight(self) -> int:
        return sum(weight for (before, after), weight in self.histogram.weights.items() if before != after)

    def compute_date_areas(self, date_index: int) -> Areas:
        """Compute the class areas before (`date_index` 0) or after (1), where both dates are valid."""
        return Areas(self.legend, self.histogram.group_by(lambda pair: pair[date_index]), self.pixel_areas)

    def describe_change(self) -> str:
        """Summarise the change in one or two sentences, for a report."""
        net_km2 = self.net_km2
        if net_km2 is None:
            return self._describe_class_change()
        return f"{self._describe_net_change(net_km2)} {self.describe_gain_and_loss()}"

    def describe_gain_and_loss(self) -> str:
        """State the desert's gain and loss, in a sentence that follows one about the desert."""
        return tr(
            "It gained {gain} and lost {loss}.",
            gain=format_area(self.gain_km2),
            loss=format_area(self.loss_km2),
        )

    def build_flow_chart(self) -> Block:
        """Plot the transitions between different classes, or return a sentence if there are none."""
        classes = {map_class.code: map_class for map_class in self.legend.classes}
        flows = {
            (classes[before], classes[after]): float(weight)
            for (before, after), weight in self.histogram.weights.items()
            if before != after and weight
        }
        if not flows:
            return tr("No pixel changed class.")
        return charts.plot_flows(flows, tr("Class transitions: from (left) and to (right)."))

    def _describe_class_change(self) -> str:
        percent = format_percent(100 * self._changed_weight / sum(self.histogram.weights.values()))
        total_km2 = self.areas.total_km2
        if total_km2 is None:
            return tr("The class changed on {percent} of the area valid on both dates.", percent=percent)
        return tr(
            "The class changed on {area} ({percent}) of the {total} valid on both dates.",
            area=format_area(self.changed_km2),
            percent=percent,
            total=format_area(total_km2),
        )

    def _describe_net_change(self, net_km2: float) -> str:
        total = format_area(self.areas.total_km2)
        before = format_area(self.compute_date_areas(0).desert_km2)
        after = format_area(self.compute_date_areas(1).desert_km2)
        fields = {"total": total, "net": format_area(abs(net_km2)), "before": before, "after": after}
        if net_km2 > 0:
            return tr(
                "Within the {total} valid on both dates, the desert grew by {net}, from {before} to {after}.",
                **fields,
            )
        if net_km2 < 0:
            return tr(
                "Within the {total} valid on both dates, the desert shrank by {net}, from {before} to {after}.",
                **fields,
            )
        return tr(
            "Within the {total} valid on both dates, the desert stayed at {before}.",
            total=total,
            before=before,
        )
