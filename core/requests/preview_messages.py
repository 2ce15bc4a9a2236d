"""The requests of a preview session. QGIS imports this module, so it uses only the standard library."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from ..preview.results import PatchToReview, Point, ViewMap
from ..vector.features import Features
from .messages import CoreRequest, RasterReference


@dataclass(frozen=True)
class OilPreviewOptions:
    """The path of the land polygons, as `segment_oil` takes it."""

    land: str


@dataclass(frozen=True)
class OpenPreviewScene(CoreRequest[None]):
    """Open imagery in place of the current scene: for oil, or for land classes if `oil_options` is None.

    This is the only request that reports progress.
    """

    imagery: RasterReference
    oil_options: OilPreviewOptions | None


@dataclass(frozen=True)
class PreviewWindow(CoreRequest[Optional[ViewMap]]):
    """Fit a predictor to the samples, unless they are unchanged, and write the map of a view to `path`.

    `outline` has points on the boundary of the view. The response is None if there are too few classes, or if the
    view does not intersect the scene.
    """

    samples: Features
    field: str
    outline: Sequence[Point]
    path: Path


@dataclass(frozen=True)
class RefinePreview(CoreRequest[Optional[ViewMap]]):
    """Repeat the last `PreviewWindow`, which returned a draft, with the final predictor."""

    path: Path


@dataclass(frozen=True)
class ListOilPatches(CoreRequest[list[PatchToReview]]):
    """List the patches of the last oil preview that no sample covers."""
