"""Grades of fractional vegetation cover: their legend and thresholds."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from ...base.errors import TerraSiftError
from ...base.feedback import Feedback
from ...base.limits import check_range
from ...i18n import tr
from ...legend import Legend, get_cover_grade_names
from ...numerics.spectral_indices import COVER_THRESHOLDS
from ...vector.point_tables import parse_decimal

GRADE_COLOURS = ["#0b5a3c", "#7dbb8a", "#f6f0c8", "#dcaa55", "#96500f", "#3f7fd9"]


def build_grade_legend(desert_classes: Sequence[object], feedback: Feedback) -> Legend:
    """Build the legend of the five cover grades and water.

    Only the grades in `desert_classes` count as desert, because towns, rock and fallow fields are also bare.
    """
    if not desert_classes:
        feedback.note(
            tr(
                "Grades show vegetation cover, not desertification, so the desert areas are NULL. To count "
                "grades as desert, list them in DESERT_CLASSES, such as 4, 5."
            )
        )
    return Legend.numbered([*get_cover_grade_names(), tr("Water")], GRADE_COLOURS).with_desert(desert_classes)


def describe_grades(cuts: Sequence[float]) -> str:
    """Return the report's statement of the cover thresholds `cuts`, which are fractions."""
    return tr(
        "Grades are fixed intervals of vegetation cover, with thresholds at {cuts} %. They show bare land, "
        "whether or not it was ever vegetated.",
        cuts=", ".join(f"{100 * cut:g}" for cut in cuts),
    )


def parse_cover_cuts(cuts: Sequence[float | str]) -> tuple[float, ...]:
    """Parse CUTS into four ascending fractions. An empty sequence gives the default thresholds.

    The values may be numbers or text, in any order. They are percentages if any exceeds 1.
    """
    if not cuts:
        return COVER_THRESHOLDS
    tokens = " ".join(map(str, cuts)).replace("%", " ").replace(", ", " ").split()
    thresholds: list[float] = []
    with suppress(ValueError):
        thresholds = [parse_decimal(token) for token in tokens]
    if len(set(thresholds)) != len(COVER_THRESHOLDS) or len(thresholds) != len(COVER_THRESHOLDS):
        raise TerraSiftError(
            tr(
                'CUTS="{value}" is invalid; expected four distinct vegetation cover thresholds, such as '
                "10, 30, 50, 70.",
                value=", ".join(map(str, cuts)),
            )
        )
    for threshold in thresholds:
        check_range("CUTS", threshold, 0, 100)
    is_percent = max(thresholds) > 1
    return tuple(sorted(threshold / 100 if is_percent else threshold for threshold in thresholds))
