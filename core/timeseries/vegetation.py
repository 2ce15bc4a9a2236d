"""A region's annual vegetation index and rainfall: the common input of trends and of land degradation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from rasterio.windows import Window

from ..base.errors import TerraSiftError
from ..base.number_format import format_percent
from ..i18n import tr
from ..imagery.reader import Reader
from ..imagery.scene import Scene
from ..pipeline.rasters import RasterLike
from ..pipeline.reporting import build_map_sections
from ..pipeline.results import MapResult
from ..pipeline.run import Run
from ..raster.zones import Zones
from ..report.page import Section, SectionRole
from .annual_bands import AnnualBands, find_complete_years
from .curves import AnnualCurves, CurveSums, compute_curve_sums
from .grids import open_region
from .harmonisation import harmonise_sensors
from .index_series import open_index_series
from .inputs import Series
from .method.mann_kendall import MIN_YEAR_COUNT
from .method.regression import remove_rainfall_effect
from .method.seasonal_model import measure_retained_information
from .rainfall import AnnualRainfall, aggregate_annual_rainfall, open_rainfall

# Of the information on a trend, after the seasonal cycle is fitted.
MIN_RETAINED_INFORMATION, LOW_RETAINED_INFORMATION = 0.4, 0.7


class TooFewYearsError(TerraSiftError):
    """No pixel has enough valid years for a trend test."""

    def __init__(self) -> None:
        super().__init__(
            tr(
                "No pixel has {minimum} years of valid data; check AREA, MONTHS and the nodata value.",
                minimum=MIN_YEAR_COUNT,
            )
        )


@dataclass(frozen=True)
class AnnualTile:
    """The annual values of one tile, with its pixels flattened.

    Attributes
    ----------
    values : (year_count, pixel_count) float32 array
        The vegetation index, with NaN for missing values and outside the area of interest.
    adjusted : (year_count, pixel_count) float32 array
        `values` without the effect of rainfall. Without rainfall, it is the same object.
    is_rain_adjusted : (pixel_count,) bool array
        True where the effect of rainfall was removed.
    uncovered_count : int
        The number of pixels that are NaN only because they have too few years of rainfall.
    weights : (pixel_count,) array
        Pixel areas.
    """

    values: np.ndarray
    adjusted: np.ndarray
    is_rain_adjusted: np.ndarray
    uncovered_count: int
    weights: np.ndarray
    curve_sums: CurveSums


@dataclass(frozen=True)
class VegetationSeries:
    """An annual vegetation index, with optional rainfall, on the grid of `region`.

    Attributes
    ----------
    rainfall : sequence of AnnualRainfall
        One for each accumulation period.
    sample : array
        A sample of the index's values, from which its scale is inferred.
    quantity : str or None
        A key of `QUANTITY_PATTERNS`, such as "NDVI" or "GPP", if the inputs name it.
    all_years : sequence of int
        Every complete year of the input, including those that `annual_bands` omits.
    """

    region: Scene
    annual_bands: AnnualBands
    rainfall: Sequence[AnnualRainfall]
    sample: np.ndarray
    quantity: str | None
    all_years: Sequence[int]

    @classmethod
    def open(
        cls,
        series: Series,
        statistic: str,
        rainfall: Sequence[RasterLike],
        run: Run,
        max_year_count: int | None = None,
    ) -> VegetationSeries:
        """Open the years in which the season, and the rainfall if any, is complete.

        Parameters
        ----------
        statistic : {"mean", "peak"}
            How the dates of a year are aggregated.
        max_year_count : int, optional
            Use only this many calendar years, up to the last complete one.
        """
        index_run, rainfall_run = run.split(2)
        index, season = open_index_series(series, index_run), series.date_range.season
        region = open_region([batch.reader for batch in index.batches], series, run)
        all_years, incomplete_years = find_complete_years(index.batches, season, allows_missing_months=True)
        if incomplete_years:
            run.feedback.note(
                tr(
                    "These years are left out, as their season is incomplete: {years}.",
                    years=_format_years(incomplete_years),
                )
            )
        years = [year for year in all_years if not max_year_count or year > all_years[-1] - max_year_count]
        _check_year_count(years, tr("the series"))
        annual_rainfall = []
        if rainfall:
            annual_rainfall = aggregate_annual_rainfall(
                open_rainfall(rainfall, run), season=season, years=years, region=region, run=rainfall_run
            )
            years = _select_years_with_rainfall(years, annual_rainfall, run)
        annual_bands = AnnualBands.from_batches(
            index.batches, grid=region.grid, season=season, years=years, statistic=statistic
        )
        _check_seasonal_sampling(annual_bands, run)
        annual_bands = replace(
            annual_bands, batches=harmonise_sensors(annual_bands.batches, index.quantity, run)
        )
        _log_dates(annual_bands, run)
        return cls(
            region=region,
            annual_bands=annual_bands,
            rainfall=annual_rainfall,
            sample=index.sample,
            quantity=index.quantity,
            all_years=all_years,
        )

    @property
    def times(self) -> np.ndarray:
        """The number of years from the first year to each."""
        return np.array(self.annual_bands.years) - self.annual_bands.years[0]

    @property
    def readers(self) -> list[Reader]:
        """The readers that `read` uses."""
        return [self.annual_bands, *(period.reader for period in self.rainfall)]

    def create_curves(self, zones: Zones | None) -> AnnualCurves:
        """Return an empty accumulator for the `curve_sums` of this series' tiles."""
        return AnnualCurves(self.annual_bands.years, bool(self.rainfall), zones)

    def read(self, window: Window, zones: Zones | None) -> AnnualTile | None:
        """Read one tile; return None if it is outside the area of interest."""
        in_area, years = self.region.read(window).valid, self.annual_bands.years
        if not in_area.any():
            return None
        values = self.annual_bands.read(window)[0].reshape(len(years), -1)
        if not in_area.all():
            np.copyto(values, np.nan, where=~in_area.ravel())
        totals = [period.read_totals(window, years) for period in self.rainfall]
        uncovered_count = 0
        if totals:
            is_uncovered = (
                np.max([np.isfinite(total).sum(axis=0) for total in totals], axis=0) < MIN_YEAR_COUNT
            )
            uncovered_count = int((np.isfinite(values[:, is_uncovered]).sum(axis=0) >= MIN_YEAR_COUNT).sum())
            values[:, is_uncovered] = np.nan
            adjusted, is_rain_adjusted = remove_rainfall_effect(values, totals)
        else:
            adjusted, is_rain_adjusted = values, np.zeros(in_area.size, bool)
        weights = self.region.pixel_areas.compute_weights(window)
        return AnnualTile(
            values=values,
            adjusted=adjusted,
            is_rain_adjusted=is_rain_adjusted,
            uncovered_count=uncovered_count,
            weights=weights.ravel(),
            curve_sums=compute_curve_sums([values, *totals[:1]], weights * in_area, zones, window),
        )


def describe_rainfall_limitation(has_rainfall: bool) -> str:
    """Return the sentence on rainfall for a report's Limitations section."""
    if has_rainfall:
        return tr(
            "The effect of rainfall was removed from the trend (RESTREND). Where rainfall itself has a trend, "
            "this hides some true decline."
        )
    return tr("The effect of rainfall was not removed, so a sequence of dry years also appears as decline.")


def build_result_sections(map_result: MapResult, zones: Zones | None) -> list[Section]:
    """Return the report sections with the map and its areas.

    The advice on accuracy assessment is omitted, as reference points on one date cannot validate a trend.
    """
    sections = build_map_sections(map_result, map_result.areas, zones)
    return [section for section in sections if section.role is SectionRole.RESULT]


def _select_years_with_rainfall(years: list[int], rainfall: Sequence[AnnualRainfall], run: Run) -> list[int]:
    """Drop, with a warning, the years that no accumulation period covers."""
    missing = [year for year in years if not any(year in period.band_index_by_year for period in rainfall)]
    if missing:
        years = [year for year in years if year not in missing]
        _check_year_count(years, "RAINFALL")
        run.feedback.warn(
            tr("RAINFALL lacks these years, so they are left out: {years}.", years=_format_years(missing))
        )
    return years


def _check_seasonal_sampling(annual_bands: AnnualBands, run: Run) -> None:
    """Raise TerraSiftError if the observed months drift so far that season and trend cannot be separated."""
    months, times = annual_bands.season.months, np.array(annual_bands.years, float)
    is_observed = np.zeros((len(times), len(months)), bool)
    for slots in annual_bands.slots:
        is_observed[tuple(np.transpose(slots))] = True
    if is_observed.any(axis=1).sum() < 2:
        return
    masks = (is_observed @ (1 << np.arange(len(months)))).astype(np.uint16)
    retained, year_counts = measure_retained_information(masks, times, len(months)), is_observed.sum(axis=0)
    if retained < MIN_RETAINED_INFORMATION and year_counts.max() >= MIN_YEAR_COUNT:
        raise TerraSiftError(
            tr(
                "The observed months change over the years, so season and trend cannot be separated; set "
                "MONTHS={months}, which {count} years have.",
                months=",".join(
                    str(month) for month, count in zip(months, year_counts) if count == year_counts.max()
                ),
                count=year_counts.max(),
            )
        )
    # The information is proportional to the sum of squares of the years; a series of the minimum length is enough.
    if (
        retained < 0.25
        and retained * len(times) * times.var() < MIN_YEAR_COUNT * np.arange(MIN_YEAR_COUNT).var()
    ):
        raise TerraSiftError(
            tr(
                "The observed months change over the years, so season and trend cannot be separated; add scenes, "
                "so that at least {minimum} years have the same MONTHS.",
                minimum=MIN_YEAR_COUNT,
            )
        )
    if retained < LOW_RETAINED_INFORMATION:
        run.feedback.warn(
            tr(
                "The years were observed in different months, which leaves {percent} of the information on a "
                "trend, so a slow trend may be missed.",
                percent=format_percent(100 * retained),
            )
        )


def _log_dates(annual_bands: AnnualBands, run: Run) -> None:
    dates, years = [date for batch in annual_bands.batches for date in batch.dates], annual_bands.years
    run.feedback.note(
        tr(
            "The series has {dates:,} dates in {count} years, from {first} to {last}.",
            dates=len(set(dates)),
            count=len(years),
            first=years[0],
            last=years[-1],
        )
    )


def _check_year_count(years: Sequence[int], source_name: str) -> None:
    if len(years) < MIN_YEAR_COUNT:
        raise TerraSiftError(
            tr(
                "A trend needs at least {minimum} complete years, but {name} has {count}; add years, or compare "
                "dates with Monitor desertification (terrasift:monitordesertification).",
                minimum=MIN_YEAR_COUNT,
                name=source_name,
                count=len(years),
            )
        )


def _format_years(years: Sequence[int]) -> str:
    return ", ".join(map(str, years))
