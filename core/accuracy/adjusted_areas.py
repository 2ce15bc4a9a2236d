"""Error-adjusted area estimates, for the entire map or for each zone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from rasterio.windows import Window

from ..base.feedback import Feedback
from ..base.table import Table, concatenate_tables
from ..i18n import tr
from ..metrics.accuracy import (
    SampleUnits,
    StratifiedEstimate,
    compute_producers_accuracy,
    compute_users_accuracy,
    to_optional_float,
)
from ..raster.class_histogram import Areas
from ..raster.zones import Zones

MIN_ZONE_SAMPLES, RECOMMENDED_ZONE_SAMPLES = 10, 30


def tabulate_adjusted_areas(areas: Areas, estimate: StratifiedEstimate, sample_matrix: np.ndarray) -> Table:
    """Extend the table of `areas` with each class's adjusted area, confidence interval and accuracies.

    `sample_matrix` is the unweighted confusion matrix. It gives the user's accuracy if `estimate` is undefined.
    """
    total_km2 = np.nan if areas.total_km2 is None else areas.total_km2
    is_defined = np.isfinite(estimate.matrix).all()
    new_columns = {
        "adjusted_km2": total_km2 * estimate.area_fractions,
        "ci95_km2": total_km2 * estimate.intervals,
        "users_accuracy": compute_users_accuracy(estimate.matrix if is_defined else sample_matrix),
        "producers_accuracy": compute_producers_accuracy(estimate.matrix),
    }
    table = areas.table
    rows = [
        (*row, *map(to_optional_float, values)) for row, values in zip(table.rows, zip(*new_columns.values()))
    ]
    return Table({**table.columns, **dict.fromkeys(new_columns, float)}, rows)


def group_units_by_zone(zones: Zones, centres: np.ndarray) -> dict[str, list[int]]:
    """Return the indices of the sample units in each zone, by zone name.

    `centres` contains the (column, row) of each unit. A unit belongs to the zones that cover that pixel.
    """
    units_by_zone = defaultdict(list)
    for unit, (column, row) in enumerate(np.floor(centres).astype(int).tolist()):
        for shape_index, _, mask in zones.shapes.iter_masks(Window(column, row, 1, 1)):
            if mask.any():
                zone_name = zones.feature_names[zones.shapes.shapes[shape_index].feature_index]
                units_by_zone[zone_name].append(unit)
    return units_by_zone


def tabulate_adjusted_areas_by_zone(
    areas_by_zone: Mapping[str, Areas],
    units_by_zone: Mapping[str, list[int]],
    *,
    samples: SampleUnits,
    stratum_fractions: np.ndarray,
    feedback: Feedback,
) -> Table:
    """Tabulate the adjusted areas of each zone, estimated from the samples in that zone.

    The column `samples` has the zone's sample size. Below MIN_ZONE_SAMPLES, the estimates are None.
    `stratum_fractions` is the fraction of the entire map in each stratum.
    """
    tables, sample_sizes = [], {}
    for name, areas in areas_by_zone.items():
        in_zone = np.isin(samples.unit, units_by_zone.get(name, []))
        sample_size = sample_sizes[name] = len(np.unique(samples.unit[in_zone]))
        estimate = _estimate_zone(areas, samples, in_zone, stratum_fractions)
        if sample_size < MIN_ZONE_SAMPLES:
            estimate = replace(
                estimate, matrix=estimate.matrix * np.nan, intervals=estimate.intervals * np.nan
            )
        sample_matrix = samples.select_rows(in_zone).compute_confusion_matrix(len(areas.legend.classes))
        table = tabulate_adjusted_areas(areas, estimate, sample_matrix)
        table = Table({**table.columns, "samples": int}, [(*row, sample_size) for row in table.rows])
        tables.append(([name], table))

    undersampled = [
        f"{name} ({size})" for name, size in sample_sizes.items() if size < RECOMMENDED_ZONE_SAMPLES
    ]
    if undersampled:
        feedback.warn(
            tr(
                "These zones have few samples: {names}. Below {recommended} samples a confidence interval is "
                "approximate, and below {minimum} there is no estimate; sample more points.",
                names=", ".join(undersampled[:30]) + (", …" if len(undersampled) > 30 else ""),
                recommended=RECOMMENDED_ZONE_SAMPLES,
                minimum=MIN_ZONE_SAMPLES,
            )
        )
    return concatenate_tables(["zone"], tables)


def _estimate_zone(
    areas: Areas, samples: SampleUnits, in_zone: np.ndarray, stratum_fractions: np.ndarray
) -> StratifiedEstimate:
    """Stratify by the zone's class areas if possible, which is more precise; otherwise use the domain estimator."""
    class_count = len(areas.legend.classes)
    class_fractions = np.array([percent or 0 for percent in areas.table.column("percent")]) / 100
    zone_samples = samples.select_rows(in_zone)
    estimate = StratifiedEstimate.from_samples(
        replace(zone_samples, stratum=zone_samples.predicted), class_fractions, class_count
    )
    if samples.strata_are_classes and (estimate.unit_counts[class_fractions > 0] >= 2).all():
        return estimate
    return StratifiedEstimate.from_domain(samples, in_zone, stratum_fractions, class_count)
