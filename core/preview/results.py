"""The results of a preview. QGIS imports this module, so it uses only the standard library."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

Point = tuple[float, float]  # x and y in the scene's CRS


@dataclass(frozen=True)
class ViewMap:
    """The class map of a view.

    Attributes
    ----------
    path
        A GeoTIFF, which the receiver deletes.
    most_uncertain_point
        None for a draft, or if no pixel is uncertain.
    is_cropped
        Whether the view exceeded the size limit, so that only its centre was mapped.
    is_draft
        Whether the map is from a fast, approximate model.
    """

    path: Path
    most_uncertain_point: Point | None
    is_cropped: bool
    is_draft: bool


@dataclass(frozen=True)
class PatchToReview:
    """The polygon of an oil patch or a look-alike, with its exterior ring first."""

    rings: list[list[Point]]
    is_look_alike: bool
