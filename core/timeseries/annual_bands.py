"""A reader that aggregates dated bands into one band for each year."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np
from rasterio.windows import Window

from ..imagery.dates import SceneDate
from ..imagery.reader import Reader, Storage
from ..raster.alignment import MaskedValues
from ..raster.grid import Grid
from ..raster.tiling import OUTPUT_BLOCK_SIZE, Tiling, intersect_windows
from .dated_bands import DatedBands
from .method.annual_statistics import PEAK, AnnualAccumulator, MonthlyAccumulator, remove_rounding_errors
from .seasons import Season, get_day, get_month

MAX_BATCH_BYTES = 70 * 2**20  # of one batch's stored values in one tile
MAX_ANNIVERSARY_DAYS = 16  # one revisit of Landsat, or one MODIS compositing period

MonthSlot = tuple[int, int]  # the index of a year, and of a month within the season


def find_complete_years(
    batches: Sequence[DatedBands], season: Season, allows_missing_months: bool = False
) -> tuple[list[int], list[int]]:
    """Split the years of a series into the complete and the incomplete.

    A year is complete if it has every month that most years have. With `allows_missing_months`, or if most years are
    incomplete by that rule, only a first or last year that the series' ends truncate counts as incomplete.
    """
    months_by_year: dict[int, set[int]] = defaultdict(set)
    for date, month_index in _index_months(batches, season).items():
        months_by_year[season.get_year(date)].add(month_index)
    years = sorted(months_by_year)
    year_counts = Counter(month for months in months_by_year.values() for month in months)
    expected_months = {month for month, count in year_counts.items() if count > len(years) / 2}
    if len(expected_months) < 2:
        return years, []
    incomplete = [year for year in years if not expected_months <= months_by_year[year]]
    if incomplete and (allows_missing_months or len(incomplete) > len(years) / 2):
        first, second, penultimate, last = (months_by_year[years[index]] for index in (0, 1, -2, -1))
        incomplete = years[:1] if min(first) > max(min(expected_months), min(second)) else []
        incomplete += years[-1:] if max(last) < min(max(expected_months), max(penultimate)) else []
    return [year for year in years if year not in incomplete], incomplete


@dataclass(frozen=True, eq=False, repr=False)
class AnnualBands(Reader):
    """A float32 band for each of `years`. It is valid everywhere, with NaN where a year is missing.

    Attributes
    ----------
    batches : tuple of DatedBands
        On the reader's grid, in chronological order.
    slots : tuple of tuples
        The `MonthSlot` of each date of each batch.
    season : Season
        The months that the slots index.
    is_peak : bool
        Whether a year's value is its peak, instead of the mean of its monthly means.
    """

    years: tuple[int, ...]
    batches: tuple[DatedBands, ...]
    slots: tuple[tuple[MonthSlot, ...], ...]
    season: Season
    is_peak: bool

    @classmethod
    def from_batches(
        cls, batches: Sequence[DatedBands], grid: Grid, season: Season, years: Sequence[int], statistic: str
    ) -> AnnualBands:
        """Aggregate the dates of `batches` that are in `years` on `grid`, by the `statistic` "mean" or "peak"."""
        year_indices = {year: index for index, year in enumerate(years)}
        resampled = []
        for batch in batches:
            indices = [
                index for index, date in enumerate(batch.dates) if season.get_year(date) in year_indices
            ]
            if indices:
                resampled.append(batch.select_dates(indices).resample_to_grid(grid))
        overlapping = sorted(
            (batch for batch in resampled if batch.window), key=lambda batch: get_day(batch.dates[0])
        )
        month_indices = _index_months(overlapping, season)
        slots = [
            tuple((year_indices[season.get_year(date)], month_indices[date]) for date in batch.dates)
            for batch in overlapping
        ]
        return cls(
            name=batches[0].reader.name,
            grid=grid,
            band_names=tuple(map(str, years)),
            storage=Storage.combine(batch.reader.storage for batch in overlapping or batches),
            years=tuple(years),
            batches=tuple(overlapping),
            slots=tuple(slots),
            season=season,
            is_peak=statistic == PEAK,
        )

    def plan_tiling(self, tile_size: int | None) -> Tiling:
        """Return tiles of `tile_size`; by default, entire blocks of the files as far as memory allows."""
        if tile_size := tile_size or max((batch.large_block_size for batch in self.batches), default=0):
            return Tiling(self.grid, tile_size, tile_size)
        pixel_bytes = max((len(batch.dates) * batch.itemsize for batch in self.batches), default=1)
        max_pixel_count = MAX_BATCH_BYTES // pixel_bytes
        max_size = 1024 if self.storage.block_size > 512 and len(self.years) <= 32 else 512
        if self.storage.is_striped:
            pixel_count, height = min(max_pixel_count, max_size**2), 16
            while height < OUTPUT_BLOCK_SIZE and 2 * height * self.grid.width <= pixel_count:
                height *= 2
            width = max(OUTPUT_BLOCK_SIZE, pixel_count // height // OUTPUT_BLOCK_SIZE * OUTPUT_BLOCK_SIZE)
            return Tiling(self.grid, width, height)
        tile_size = next((size for size in (max_size, 512, 256, 128, 64) if size**2 <= max_pixel_count), 32)
        if tile_size < min(self.storage.block_size, max_size):
            tile_size *= 2
        return Tiling(self.grid, tile_size, tile_size)

    def read(self, window: Window) -> MaskedValues:
        """Return the annual values of `window`, and a mask that is True everywhere."""
        year_count, pixel_count = len(self.years), window.height * window.width
        intersecting = [
            (batch, slots)
            for batch, slots in zip(self.batches, self.slots)
            if intersect_windows(batch.window, window)
        ]
        pending_counts = Counter(slot for _, slots in intersecting for slot in slots)
        with closing(
            _iter_planes(intersecting, window)
        ) as planes:  # releases the decoding lock after an error
            if (
                len({month_index for _, month_index in pending_counts})
                <= 1
                >= max(pending_counts.values(), default=0)
            ):
                values = np.full((year_count, pixel_count), np.nan, np.float32)
                for (year_index, _), plane in planes:
                    values[year_index] = plane
            else:
                values = self._aggregate(planes, pending_counts, pixel_count)
        remove_rounding_errors(values)
        return values.reshape(-1, window.height, window.width), np.ones((window.height, window.width), bool)

    def _aggregate(
        self,
        planes: Iterable[tuple[MonthSlot, np.ndarray]],
        pending_counts: Counter[MonthSlot],
        pixel_count: int,
    ) -> np.ndarray:
        """Finalise each month as soon as its last date is read, so that few are in memory."""
        annual = AnnualAccumulator(self.years, len(self.season.months), pixel_count, self.is_peak)
        monthly: dict[MonthSlot, MonthlyAccumulator] = {}
        for slot, plane in planes:
            annual.add_observation(slot[0], plane)
            if slot in monthly:
                monthly[slot].add(plane)
            else:
                monthly[slot] = MonthlyAccumulator(plane)
            pending_counts[slot] -= 1
            if not pending_counts[slot]:
                annual.add_month(*slot, monthly.pop(slot).finalise())
        return annual.finalise()


def _iter_planes(
    batches: Sequence[tuple[DatedBands, Sequence[MonthSlot]]], window: Window
) -> Generator[tuple[MonthSlot, np.ndarray], None, None]:
    """Yield the slot and the flattened plane of each date."""
    for batch, slots in batches:
        with closing(batch.iter_planes(window)) as planes:
            for slot, plane in zip(slots, planes):
                yield slot, plane.ravel()


def _index_months(batches: Sequence[DatedBands], season: Season) -> dict[SceneDate, int]:
    """Return the position of each date's month in `season`; 0 for a date that is only a year.

    Dates that all fall within MAX_ANNIVERSARY_DAYS of the year share one position, even across the end of a month.
    Otherwise a drift from 1 July to 27 June would be fitted as a seasonal cycle, which absorbs part of the trend.
    """
    dates = [date for batch in batches for date in batch.dates]
    indices = {date: season.months.index(month) for date in dates if (month := get_month(date))}
    days_of_year = [get_day(date).timetuple().tm_yday for date in indices]
    if indices and max(days_of_year) - min(days_of_year) <= MAX_ANNIVERSARY_DAYS:
        indices = dict.fromkeys(indices, min(indices.values()))
    return {date: indices.get(date, 0) for date in dates}
