"""The result of an accuracy assessment, and the sections of its report."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.number_format import format_area, format_number, format_percent
from ..base.summary import SummaryMixin
from ..base.table import Table
from ..i18n import tr
from ..legend import Legend
from ..pipeline.reporting import SUMMARY_CLASS_COUNT, build_limitations_section
from ..report import charts
from ..report.page import Section, SectionRole, build_summary_section
from .confusion_tables import build_accuracy_blocks


@dataclass(frozen=True, repr=False)
class Assessment(SummaryMixin):
    """The accuracy and the error-adjusted areas of a map. An undefined value is None.

    Attributes
    ----------
    matrix : Table
        The confusion matrix in pixels, with the map's classes as rows.
    areas : Table
        The adjusted area of each class and its 95 % confidence interval; by zone if there are zones.
    overall_accuracy : float or None
        The fraction of the samples that agree with the map.
    weighted_accuracy : float or None
        The overall accuracy with each stratum weighted by its area.
    kappa : float or None
        Cohen's kappa of `matrix`.
    accuracy_ci95 : float or None
        The half-width of the 95 % confidence interval of `weighted_accuracy`.
    whole : Table
        The adjusted areas of the entire map.
    """

    summary_fields = ("overall_accuracy", "weighted_accuracy", "kappa", "areas")

    matrix: Table
    areas: Table
    overall_accuracy: float | None
    weighted_accuracy: float | None
    kappa: float | None
    accuracy_ci95: float | None
    whole: Table


def build_assessment_sections(assessment: Assessment, legend: Legend, matrix: np.ndarray) -> list[Section]:
    """Build the report of an assessment whose confusion matrix, in pixels, is `matrix`."""
    map_areas = assessment.whole
    limitation = tr(
        "Areas and accuracies are weighted by the area of each stratum (Olofsson et al. 2014). "
        "The confidence intervals are valid if the samples were drawn at random within the strata."
    )
    chart = charts.plot_bars(
        legend.names,
        map_areas.column("adjusted_km2"),
        legend.colours,
        "km²",
        errors=map_areas.column("ci95_km2"),
    )
    return [
        build_summary_section(_describe_accuracy(assessment, int(matrix.sum())), _describe_areas(map_areas)),
        build_limitations_section(limitation),
        Section(tr("Adjusted areas"), [map_areas, chart]),
        Section(tr("Adjusted areas by zone"), [] if assessment.areas is map_areas else [assessment.areas]),
        Section(tr("Sample counts"), build_accuracy_blocks(matrix, legend), role=SectionRole.METHOD),
    ]


def _describe_accuracy(assessment: Assessment, sample_count: int) -> str:
    if assessment.weighted_accuracy is None or assessment.accuracy_ci95 is None:
        return tr(
            "The map agrees with {percent} of the reference (n = {count}), but some classes have too few samples to adjust its areas.",
            percent=format_percent(100 * (assessment.overall_accuracy or 0)),
            count=format_number(sample_count, 0),
        )
    return tr(
        "The map's area-weighted overall accuracy is {accuracy} ± {interval}, with 95 % confidence.",
        accuracy=format_percent(100 * assessment.weighted_accuracy),
        interval=format_percent(100 * assessment.accuracy_ci95),
    )


def _describe_areas(table: Table) -> str:
    """List the largest classes that have a confidence interval; the result is empty if none has."""
    rows = sorted((row for row in table if row["ci95_km2"] is not None), key=lambda row: -row["adjusted_km2"])
    descriptions = "; ".join(
        tr(
            "“{name}” with {amount}",
            name=row["name"],
            amount=f"{format_area(row['adjusted_km2'])} ± {format_area(row['ci95_km2'], row['adjusted_km2'])}",
        )
        for row in rows[:SUMMARY_CLASS_COUNT]
    )
    return (
        tr("By error-adjusted area, the largest classes are {classes}.", classes=descriptions) if rows else ""
    )
