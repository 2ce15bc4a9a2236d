"""Bootstrap intervals of areas and net changes: the classifier is refitted on resampled training sites."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Optional

import numpy as np
from rasterio.windows import Window
from scipy import special

from ...i18n import tr
from ...legend import Legend
from ...pipeline.run import Run
from ...pipeline.steps import Step
from ...raster.tiling import Tiling, intersect_windows
from ...raster.window_sampling import make_window_rng, order_windows
from ...raster.zones import Zones
from .date_samples import DateSamples
from .joint import ObservationReader, Observations, list_periods

REPLICATE_COUNT = 40
SAMPLE_SIZE = 40_000  # pixels that each replicate classifies
WINDOW_SIZE, MAX_WINDOW_COUNT = 256, 128
MIN_PIXEL_COUNT = 200  # a zone with fewer sampled pixels gets no interval, unless all its pixels are sampled

# Takes each site's count, the sampled pixels and a generator; returns (date_count, pixel_count) labels.
Refit = Callable[[np.ndarray, Sequence[Observations], np.random.Generator], np.ndarray]
_ZoneIndices = dict[Optional[str], np.ndarray]


@dataclass(frozen=True)
class Margins:
    """The half-widths of 95 % intervals, as fractions of the valid area. NaN where there are too few pixels.

    Attributes
    ----------
    areas : (date_count, class_count + 1) array
        For each date and class. The last column is the desert's.
    net_changes : (period_count, class_count + 1) array
        For each period of `list_periods`.
    """

    areas: np.ndarray
    net_changes: np.ndarray


class Interval(NamedTuple):
    """The bounds of a 95 % interval."""

    low: float
    high: float

    @classmethod
    def from_margin(cls, km2: float | None, margin: float, valid_km2: float | None) -> Interval | None:
        """Return the interval around `km2`, given one of its `Margins`. None if any value is unknown."""
        if km2 is None or valid_km2 is None or np.isnan(margin):
            return None
        return cls(km2 - float(margin) * valid_km2, km2 + float(margin) * valid_km2)

    @property
    def includes_zero(self) -> bool:
        return self.low <= 0 <= self.high


@dataclass(frozen=True)
class Bootstrap:
    """The `samples` to resample, the `reader` of the pixels to classify, and the function that does so."""

    samples: DateSamples
    reader: ObservationReader
    refit: Refit

    def estimate_margins(
        self, legend: Legend, zones: Zones | None, seed: int, run: Run
    ) -> Mapping[str | None, Margins]:
        """Estimate the margins of each zone, and of the full extent under the key None.

        A margin is Student's quantile times the standard deviation over the replicates. The result is empty
        if no class has two sites.
        """
        site_degrees = sum(len(sites) - 1 for sites in self.samples.strata.values())
        if not site_degrees:
            run.feedback.warn(tr("No intervals are estimated, because no class has two training sites."))
            return {}
        site_counts = self.samples.count_sites()
        if names := [entry.name for entry in legend.classes if site_counts.get(entry.code) == 1]:
            run.feedback.warn(
                tr(
                    "The intervals are too narrow, because these classes have only one training site: {names}.",
                    names=", ".join(names),
                )
            )
        sampling_run, training_run = run.steps(Step.SAMPLE, Step.TRAIN)
        dates, zone_indices, is_census = _sample_observations(self.reader, zones, seed, sampling_run)
        if not dates:
            return {}
        valid = np.array([observations.valid for observations in dates])
        membership = np.column_stack([np.eye(len(legend.codes)), np.isin(legend.codes, legend.desert)])
        min_count = 1 if is_census else MIN_PIXEL_COUNT

        def measure_replicate(replicate: int) -> list[np.ndarray]:
            run.feedback.check_cancelled()
            rng = np.random.default_rng([seed, replicate])
            labels = self.refit(self.samples.resample_sites(rng), dates, rng)
            return [
                _measure_fractions(labels[:, indices], valid[:, indices], membership, min_count)
                for indices in zone_indices.values()
            ]

        replicates = list(training_run.local.map(measure_replicate, range(REPLICATE_COUNT)))
        quantile = special.stdtrit(min(site_degrees, REPLICATE_COUNT - 1), 0.975)
        margins = quantile * np.std(replicates, axis=0, ddof=1)
        return {zone: Margins(*np.split(values, [len(dates)])) for zone, values in zip(zone_indices, margins)}


def _measure_fractions(
    labels: np.ndarray, valid: np.ndarray, membership: np.ndarray, min_count: int
) -> np.ndarray:
    """Return a row for each date and then each period: the (net) fraction of each column of `membership`."""

    def measure_date(date_index: int, mask: np.ndarray) -> np.ndarray:
        counts = np.bincount(labels[date_index, mask], minlength=len(membership))
        return counts @ membership / (counts.sum() if counts.sum() >= min_count else np.nan)

    rows = [measure_date(index, mask) for index, mask in enumerate(valid)]
    for before, after in list_periods(len(valid)):
        mask = valid[before] & valid[after]
        rows.append(measure_date(after, mask) - measure_date(before, mask))
    return np.array(rows)


def _sample_observations(
    reader: ObservationReader, zones: Zones | None, seed: int, run: Run
) -> tuple[list[Observations], _ZoneIndices, bool]:
    """Sample evenly distributed windows. Return each date's pixels, each zone's, and whether all are included."""
    scene = reader.scenes[0]
    region = scene.region or scene.grid.window
    windows = [
        intersect_windows(window, region)
        for window in Tiling(scene.grid, WINDOW_SIZE, WINDOW_SIZE, region=scene.region).windows
        if scene.can_contain_data(window) and (not zones or zones.shapes.find_intersecting(window).size)
    ]
    selected_windows = order_windows(windows, MAX_WINDOW_COUNT)
    rate = SAMPLE_SIZE / max(1, sum(window.width * window.height for window in selected_windows))
    task = partial(_sample_window, reader, zones, rate, seed)
    run = run.select_executor(*(scene.reader for scene in reader.scenes))
    batches, zone_batches, offset = [], defaultdict(list), 0
    for dates, zone_indices in run.map(task, selected_windows):
        batches.append(dates)
        for zone, indices in zone_indices.items():
            zone_batches[zone].append(indices + offset)
        offset += len(dates[0].valid)
    if not offset:
        return [], {}, False
    dates = [
        Observations(*(np.concatenate(arrays, axis=-1) for arrays in zip(*date_batches)))
        for date_batches in zip(*batches)
    ]
    zone_indices = {zone: np.unique(np.concatenate(indices)) for zone, indices in zone_batches.items()}
    return dates, zone_indices, rate >= 1 and len(windows) <= MAX_WINDOW_COUNT


def _sample_window(
    reader: ObservationReader, zones: Zones | None, rate: float, seed: int, window: Window
) -> tuple[list[Observations], _ZoneIndices]:
    """Sample a window's pixels within the zones with probability `rate`, and list each zone's among them."""
    is_sampled = make_window_rng(seed, window).random((window.height, window.width)) < rate
    if zones:
        is_sampled &= zones.shapes.rasterise(window)
    flat_indices = np.flatnonzero(is_sampled)
    zone_indices: _ZoneIndices = {None: np.arange(len(flat_indices))}
    if zones:
        sample_indices = is_sampled.cumsum().reshape(is_sampled.shape) - 1
        for shape_index, slices, mask in zones.shapes.iter_masks(window):
            name = zones.feature_names[zones.shapes.shapes[shape_index].feature_index]
            indices = sample_indices[slices][mask & is_sampled[slices]]
            zone_indices[name] = np.concatenate([zone_indices.get(name, indices[:0]), indices])
    return [observations.select(flat_indices) for observations in reader.iter_dates(window)], zone_indices
