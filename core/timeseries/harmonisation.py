"""Harmonising a vegetation index across sensors, so that a change of sensor is not a trend."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from rasterio.windows import Window

from ..base.errors import TerraSiftError
from ..base.number_format import format_number
from ..i18n import tr
from ..imagery.products.descriptions import NDVI
from ..pipeline.run import Run
from ..raster.tiling import intersect_windows
from .dated_bands import DatedBands
from .index_sampling import list_sample_windows
from .method.sensor_steps import SensorStep, estimate_sensor_step
from .seasons import get_day

# HLS is adjusted to OLI by its maker.
_SENSOR_PATTERNS = {
    "Landsat TM": r"lt0?[45]|l[45](?!\d)|landsat.?[45]|tm(?![a-z])",
    "Landsat ETM+": r"le0?7|l7(?!\d)|landsat.?7|etm(?![a-z])",
    "Landsat OLI": r"l[co]0?[89]|l[89](?!\d)|landsat.?[89]|oli(?![a-z])|hls",
    "Sentinel-2": r"s2[a-d]?(?![a-z\d])|sentinel.?2",
    "MODIS": r"m[oyc]d\d\d|modis",
    "VIIRS": r"vnp\d\d|viirs",
    "AVHRR": r"avhrr|gimms|ndvi3g",
}
# To OLI's NDVI from ETM+'s surface reflectance (Roy et al. 2016, Remote Sensing of Environment 185, 57-70).
_PUBLISHED_STEPS = dict.fromkeys(["Landsat TM", "Landsat ETM+"], SensorStep(0.0235, 0.9723 - 1))
# In NDVI: how far the true step may be from the published one, or from 0.
_FINE_SENSOR_DEVIATION, _COARSE_SENSOR_DEVIATION = 0.015, 0.05
MAX_SENSOR_STEP = 0.25
SAMPLE_WINDOW_COUNT = 12
PIXELS_PER_WINDOW = 150


def harmonise_sensors(
    batches: Sequence[DatedBands], quantity: str | None, run: Run
) -> tuple[DatedBands, ...]:
    """Return `batches`, which share a grid, with each sensor's dates rescaled to match the latest sensor.

    Dates whose sensor is unknown are unchanged.

    Raises
    ------
    TerraSiftError
        If two sensors differ by more than their spectral bands can explain.
    """
    sensors = np.array([_identify_sensor(text) for batch in batches for text in batch.sensors])
    days = np.array([get_day(date) for batch in batches for date in batch.dates], "datetime64[D]")
    names = sorted(
        set(sensors.tolist()) - {""}, key=lambda name: (days[sensors == name].max(), name), reverse=True
    )
    if len(names) < 2:
        return tuple(batches)
    windows = list_sample_windows(batches[0].reader)[:SAMPLE_WINDOW_COUNT]
    values = np.concatenate(list(run.local.without_progress.map(partial(_sample_batch, windows), batches)))
    magnitude = np.percentile(np.abs(np.append(values[np.isfinite(values)], 0)), 95)
    unit = 1 if magnitude <= 1.5 else 100 if magnitude <= 300 else 10_000
    values /= unit

    published = _PUBLISHED_STEPS if quantity in (NDVI, None) and unit != 100 else {}
    gains, offsets = np.ones(len(days)), np.zeros(len(days))
    for rank, name in enumerate(names[1:], 1):
        is_source, is_used = sensors == name, np.isin(sensors, names[: rank + 1])
        is_fine = all(sensor.startswith(("Landsat", "Sentinel")) for sensor in (name, names[0]))
        source_step, target_step = (published.get(sensor, SensorStep()) for sensor in (name, names[0]))
        step = estimate_sensor_step(
            values[is_used],
            days[is_used],
            is_source[is_used],
            prior=SensorStep(*np.subtract(source_step, target_step)),
            prior_deviation=_FINE_SENSOR_DEVIATION if is_fine else _COARSE_SENSOR_DEVIATION,
        )
        source_values = values[is_source][np.isfinite(values[is_source])]
        difference = step.intercept + step.slope * (np.median(source_values) if source_values.size else 0)
        if abs(difference) > MAX_SENSOR_STEP:
            raise TerraSiftError(
                tr(
                    "The values of {sensor} differ from those of {reference} by {difference}; expected the same "
                    "quantity and scale in all INPUTS.",
                    sensor=name,
                    reference=names[0],
                    difference=format_number(unit * difference),
                )
            )
        values[is_source] += step.intercept + step.slope * values[is_source]
        gains[is_source], offsets[is_source] = 1 + step.slope, unit * step.intercept
        run.feedback.note(
            tr(
                "{sensor} is harmonised with {reference}, which changes its median value by {difference}.",
                sensor=name,
                reference=names[0],
                difference=format_number(unit * difference),
            )
        )
    boundaries = np.cumsum([len(batch.dates) for batch in batches])
    return tuple(
        replace(
            batch,
            scales=tuple((batch_gains * batch.scales).tolist()),
            offsets=tuple((batch_gains * batch.offsets + batch_offsets).tolist()),
        )
        for batch, batch_gains, batch_offsets in zip(
            batches, np.split(gains, boundaries), np.split(offsets, boundaries)
        )
    )


def _identify_sensor(text: str) -> str:
    """Return the sensor that `text` names first, or an empty string."""
    matches = {
        name: re.search(rf"(?<![a-z\d])(?:{pattern})", text.lower())
        for name, pattern in _SENSOR_PATTERNS.items()
    }
    return min(((match.start(), name) for name, match in matches.items() if match), default=(0, ""))[1]


def _sample_batch(windows: Sequence[Window], batch: DatedBands) -> np.ndarray:
    """Return (date_count, pixel_count) values at the same pixels of `windows` for every batch."""
    samples = []
    for window in windows:
        pixel_count = window.width * window.height
        indices = np.unique(np.linspace(0, pixel_count - 1, PIXELS_PER_WINDOW).astype(int))
        if intersect_windows(window, batch.window):
            samples.append(np.array([plane.ravel()[indices] for plane in batch.iter_planes(window)]))
        else:
            samples.append(np.full((len(batch.dates), len(indices)), np.nan, np.float32))
    return np.hstack(samples)
