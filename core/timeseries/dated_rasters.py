"""The steps that opening a vegetation index and opening rainfall have in common."""

from __future__ import annotations

from collections.abc import Sequence

from ..base.limits import check_limit
from ..i18n import tr
from ..imagery.dates import SceneDate
from ..imagery.interpretation import resolve_band_scaling
from ..imagery.scene import Scene, SceneMetadata
from ..imagery.stored_raster import StoredRaster
from ..pipeline.run import Run
from ..raster.pixel_areas import PixelAreas
from .dated_bands import DatedBands

MAX_SERIES_DATES = 50_000


def read_declared_scaling(raster: StoredRaster, run: Run) -> list[tuple[float, float]]:
    """Return the (scale, offset) that the file declares for each band."""
    return [resolve_band_scaling(band, tr("the series"), run.feedback) for band in raster.bands]


def register_source(raster: StoredRaster, dates: Sequence[SceneDate], run: Run) -> None:
    """List the raster, with the range of its dates, among the sources of the run's report."""
    labels = [date.label for date in dates]
    period = SceneDate(" – ".join(dict.fromkeys([min(labels), max(labels)])))
    grid, previous = raster.reader.grid, run.log.sources[-1] if run.log.sources else None
    if isinstance(previous, Scene) and previous.grid == grid:  # thousands of files can share one grid
        pixel_areas = previous.pixel_areas
    else:
        pixel_areas = PixelAreas.from_grid(grid)
    run.log.sources.append(Scene(raster.reader, pixel_areas, SceneMetadata(dates=(period,))))


def check_date_count(batches: Sequence[DatedBands]) -> None:
    """Raise TerraSiftError if `batches` have more than `MAX_SERIES_DATES` dates in total."""
    check_limit(
        sum(len(batch.dates) for batch in batches), MAX_SERIES_DATES, tr("dates"), tr("leave some out")
    )
