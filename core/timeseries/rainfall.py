"""Opening rainfall, and summing it by year on the grid of the vegetation index."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from rasterio.windows import Window

from ..base.errors import TerraSiftError
from ..i18n import tr
from ..imagery.memory_reader import load_into_memory
from ..imagery.products.descriptions import is_quality_name
from ..imagery.reader import Reader
from ..imagery.resampling import compute_footprint, compute_outline, resample_reader
from ..imagery.scene import Scene
from ..pipeline.rasters import RasterLike, open_raster
from ..pipeline.run import Run
from ..raster.alignment import crop_grid
from ..raster.grid import Grid
from ..raster.tiling import expand_window, intersect_windows
from .annual_bands import AnnualBands, find_complete_years
from .dated_bands import DatedBands
from .dated_rasters import check_date_count, read_declared_scaling, register_source
from .grids import compute_common_grid
from .method.annual_statistics import MEAN
from .seasons import Season, get_month
from .time_axes import infer_raster_dates
from .variables import list_variables

RAINFALL_NAME_PATTERN = r"preci|rain|^(pr|pre|ppt|tp|prcp)$"
MIN_RAINFALL = -0.01  # a lower value is fill; a higher one can be a rounding error of packed data
MAX_IN_MEMORY_VALUES = 4_000_000  # up to this size, rainfall is aggregated once instead of for every tile


class UncoveredRegionError(TerraSiftError):
    """No pixel of the series has rainfall."""

    def __init__(self) -> None:
        super().__init__(tr("RAINFALL does not cover the series; check the CRS of both."))


@dataclass(frozen=True)
class AnnualRainfall:
    """Rainfall over one accumulation period, such as the calendar year.

    Attributes
    ----------
    reader : Reader
        A band for each year, with the mean rainfall per date.
    band_index_by_year : dict
        The band for each year of the vegetation index that has complete rainfall.
    dates_per_year : float
        The factor from that mean to the annual total.
    """

    reader: Reader
    band_index_by_year: dict[int, int]
    dates_per_year: float

    def read_totals(self, window: Window, years: Sequence[int]) -> np.ndarray:
        """Return (year_count, pixel_count) float32 totals, with NaN for missing values."""
        values, valid = self.reader.read(window)
        totals = np.full((len(years), valid.size), np.nan, np.float32)
        for total, year in zip(totals, years):
            if year in self.band_index_by_year:
                means = values[self.band_index_by_year[year]].ravel()
                np.multiply(means, self.dates_per_year, out=total, where=valid.ravel())
        return totals


def open_rainfall(rasters: Sequence[RasterLike], run: Run) -> list[DatedBands]:
    """Open daily, monthly or annual rainfall as batches of dated bands. Negative values are nodata."""
    batches = []
    for source in rasters:
        run.feedback.set_progress(0)
        variables = list_variables(source, run)
        matches = [name for name in variables if re.search(RAINFALL_NAME_PATTERN, name.lower())]
        names = [name for name in matches if not is_quality_name(name)] or list(variables)
        raster = variables[names[0]]() if len(names) == 1 else open_raster(source, run)
        dates = infer_raster_dates(raster)
        if not dates:
            raise TerraSiftError(
                tr(
                    'RAINFALL="{name}" has no dates; expected them in the band names or file names, as in '
                    "2020-08.",
                    name=raster.name,
                )
            )
        register_source(raster, dates, run)
        factors = read_declared_scaling(raster, run)
        bands = DatedBands.from_raster(raster, dates, factors)
        for scale, offset in dict.fromkeys(factors):
            indices = [index for index, factor in enumerate(factors) if factor == (scale, offset)]
            negative = sorted([-np.inf * scale, (MIN_RAINFALL - offset) / scale])
            stack = replace(bands, nodata_ranges=(*bands.nodata_ranges, (negative[0], negative[1])))
            batches += stack.select_dates(indices).split_into_batches()
    check_date_count(batches)
    return batches


def aggregate_annual_rainfall(
    batches: Sequence[DatedBands], season: Season, years: Sequence[int], region: Scene, run: Run
) -> list[AnnualRainfall]:
    """Sum rainfall over each accumulation period that can explain the vegetation of `season` in `years`.

    The periods are the calendar year and, where they differ from it, the twelve months that end with the
    season. A season that crosses New Year has only the second. Periods with no complete year are omitted.
    """
    grid = compute_common_grid([batch.reader for batch in batches])
    if grid.transform and grid.is_geographic and abs(grid.transform.a) * (grid.width + 0.5) > 360:
        # Centre a global grid on the region, so that interpolation is continuous across its seam.
        column = np.nanmin(compute_outline(region.grid, grid, region.name)[0])
        grid = crop_grid(grid, Window(round(column - grid.width / 2), 0, grid.width, grid.height))
    footprint = compute_footprint(region.reader, grid)
    if footprint is None:
        raise UncoveredRegionError
    if grid.transform:
        grid = crop_grid(grid, intersect_windows(expand_window(footprint, 1), grid.window))
    is_annual = all(get_month(date) is None for batch in batches for date in batch.dates)
    aggregates = (
        _aggregate_period(
            batches,
            grid=grid,
            period=period,
            rainfall_years={year: year + year_offset for year in years},
            region=region,
            run=run,
        )
        for period, year_offset in _list_accumulation_periods(season, is_annual)
    )
    return [aggregate for aggregate in aggregates if aggregate]


def _list_accumulation_periods(season: Season, is_annual: bool) -> list[tuple[Season, int]]:
    """List each period, with the year in which it begins relative to the season's year."""
    last_month, crosses_new_year = season.months[-1], season.crosses_new_year
    if is_annual:
        is_mainly_next_year = crosses_new_year and last_month > len(season.months) / 2
        return [(Season(), int(is_mainly_next_year))]
    trailing_months = Season(tuple((last_month + step) % 12 + 1 for step in range(12)))
    trailing_period = trailing_months, crosses_new_year - (last_month < 12)
    return [trailing_period] if crosses_new_year or last_month == 12 else [(Season(), 0), trailing_period]


def _aggregate_period(
    batches: Sequence[DatedBands],
    grid: Grid,
    period: Season,
    rainfall_years: Mapping[int, int],
    region: Scene,
    run: Run,
) -> AnnualRainfall | None:
    """Aggregate one period. `rainfall_years` maps each year of the vegetation index to a year of `period`."""
    complete_years = set(find_complete_years(batches, period)[0])
    available = {year: rain_year for year, rain_year in rainfall_years.items() if rain_year in complete_years}
    if not available:
        return None
    annual_bands = AnnualBands.from_batches(
        batches, grid=grid, season=period, years=list(available.values()), statistic=MEAN
    )
    distinct_dates = {date for batch in batches for date in batch.dates}
    date_counts = Counter(period.get_year(date) for date in distinct_dates)
    reader: Reader = annual_bands
    if grid.width * grid.height * len(available) <= MAX_IN_MEMORY_VALUES:
        reader = load_into_memory(annual_bands, annual_bands.plan_tiling(None).windows, run.local.map)
    return AnnualRainfall(
        reader=resample_reader(reader, region.grid),
        band_index_by_year={year: band_index for band_index, year in enumerate(available)},
        dates_per_year=float(np.median([date_counts[year] for year in available.values()])),
    )
