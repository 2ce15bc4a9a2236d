"""Verdicts: the classes of a patch's score. This module needs only the standard library."""

from __future__ import annotations

from collections.abc import Mapping

from ..i18n import tr

MIN_POSSIBLE_SCORE, MIN_PROBABLE_SCORE = 0.5, 0.8
PROBABLE, POSSIBLE, LOOK_ALIKE = "probable", "possible", "look-alike"  # the values of the column "verdict"
ACCEPTED, REJECTED = "accepted", "rejected"  # the values of the column "review"
VERDICT_COLOURS = {PROBABLE: "#ff3d00", POSSIBLE: "#ffc400", LOOK_ALIKE: "#29b6f6"}


def classify_score(score: float) -> str:
    """Return the verdict for a score in [0, 1]."""
    if score >= MIN_PROBABLE_SCORE:
        return PROBABLE
    return POSSIBLE if score >= MIN_POSSIBLE_SCORE else LOOK_ALIKE


def get_verdict_names() -> dict[str, str]:
    """Return the translated display name of each verdict."""
    return {PROBABLE: tr("probable oil"), POSSIBLE: tr("possible oil"), LOOK_ALIKE: tr("look-alike")}


def get_status(properties: Mapping[str, object]) -> str:
    """Return a patch's review in lower case, or its verdict if it has no review, or else ""."""
    texts = (str(properties.get(column) or "").strip().lower() for column in ("review", "verdict"))
    return next(filter(None, texts), "")


def get_status_names() -> dict[str, str]:
    """Return the translated display name of each verdict and each review."""
    return {**get_verdict_names(), ACCEPTED: tr("accepted"), REJECTED: tr("rejected")}


def is_counted(properties: Mapping[str, object]) -> bool:
    """Return whether a patch counts as oil: it is neither rejected, nor a look-alike that has no review."""
    return get_status(properties) not in (REJECTED, LOOK_ALIKE)
