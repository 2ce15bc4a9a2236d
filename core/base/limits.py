"""The limits on input size, which docs/limits.md documents."""

from __future__ import annotations

from collections.abc import Sequence

from ..i18n import tr
from .errors import TerraSiftError

MAX_RASTER_SIZE = 2_000_000
MAX_PIXELS = 10**12
MAX_BANDS = 1000
MAX_CLASSES = 1000
MAX_TRAINED_CLASSES = 100
MAX_CLUSTERS = 100
MAX_THRESHOLDS = 15
MAX_FEATURES = 500_000
MAX_POLYGONS = 1_000_000
MAX_MODEL_BYTES = 50_000_000
MAX_PRODUCT_FILE_BYTES = 2_000_000_000
MAX_DATES = 50


def check_limit(count: int, limit: int, item_name: str, remedy: str) -> None:
    """Raise TerraSiftError if `count` exceeds `limit`. `item_name` and `remedy` are translated phrases."""
    if count > limit:
        raise TerraSiftError(
            tr(
                "{count:,} {things} are more than the limit of {limit:,}; {fix}.",
                count=count,
                things=item_name,
                limit=limit,
                fix=remedy,
            )
        )


def check_choice(name: str, value: str, choices: Sequence[str]) -> None:
    """Raise TerraSiftError unless the value of the parameter `name` is one of `choices`."""
    if value not in choices:
        raise TerraSiftError(
            tr(
                '{name} is "{value}"; choose from: {choices}.',
                name=name,
                value=value,
                choices=", ".join(choices),
            )
        )


def check_range(name: str, value: float, minimum: float, maximum: float) -> None:
    """Raise TerraSiftError unless the value of the parameter `name` is within the inclusive range."""
    if not minimum <= value <= maximum:
        raise TerraSiftError(
            tr(
                "{name} is {value:g}; give a value from {lowest:g} to {highest:g}.",
                name=name,
                value=value,
                lowest=minimum,
                highest=maximum,
            )
        )
