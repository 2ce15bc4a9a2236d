"""Measuring the class areas of an existing map, in total and by zone."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from rasterio.windows import Window

from ..base.summary import SummaryMixin
from ..base.table import Table, concatenate_tables
from ..imagery.class_map import ClassMap
from ..raster.class_histogram import Areas
from ..raster.pixel_areas import PixelAreas
from ..raster.zones import ZoneHistograms, Zones, ZoneTotals, compute_zone_histograms
from .opening import make_no_valid_pixel_error
from .run import Run


@dataclass(frozen=True, repr=False)
class ZonalAreas(SummaryMixin):
    """The class areas of a map.

    Attributes
    ----------
    whole : Areas
        The areas in the union of the zones, or in the entire map if there are no zones.
    by_zone : dict of str to Areas
        The areas in each zone.
    """

    summary_fields = ("table",)

    whole: Areas
    by_zone: dict[str, Areas]

    @property
    def table(self) -> Table:
        """One row for each class, or for each zone and class."""
        zone_tables = [([name], areas.table) for name, areas in self.by_zone.items()]
        return concatenate_tables(["zone"], zone_tables) if zone_tables else self.whole.table


def measure_areas(class_map: ClassMap, pixel_areas: PixelAreas, zones: Zones | None, run: Run) -> ZonalAreas:
    """Return the area of each class of a map, in total and in each zone."""
    windows = [
        window
        for window in class_map.plan_tiling(run.tile_size).windows
        if not zones or zones.shapes.find_intersecting(window).size
    ]
    task = partial(count_classes_by_zone, class_map, pixel_areas, zones)
    totals = ZoneTotals()
    for histograms in run.select_executor(class_map.reader).map(task, windows):
        totals.add(histograms)
        class_map.check_class_count(len(totals[None].pixel_counts))
    if not totals[None].pixel_counts:
        raise make_no_valid_pixel_error(class_map.name)
    legend = class_map.build_legend(set(totals[None].pixel_counts))
    by_zone = {name: Areas(legend, totals[name], pixel_areas) for name in (zones.names if zones else [])}
    return ZonalAreas(Areas(legend, totals[None], pixel_areas), by_zone)


def count_classes_by_zone(
    class_map: ClassMap, pixel_areas: PixelAreas, zones: Zones | None, window: Window
) -> ZoneHistograms:
    """Return the histograms of one window, keyed by class code."""
    block = class_map.read(window)
    codes = [*block.codes, None]  # the last index is nodata
    return compute_zone_histograms(
        block.indices,
        pixel_areas.compute_weights(window),
        bin_count=len(codes),
        get_key=codes.__getitem__,
        zones=zones,
        window=window,
    )
