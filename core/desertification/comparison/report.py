"""The report of a comparison of classifiers."""

from __future__ import annotations

from collections.abc import Sequence

from ...base.number_format import format_number, format_percent
from ...base.table import Table
from ...i18n import tr
from ...pipeline.reporting import build_limitations_section
from ...report.page import Section, SectionRole, build_summary_section
from ..classifier.training import plot_signatures
from ..classifier.training_data import TrainingData
from .candidates import MAXIMUM_LIKELIHOOD, RANDOM_FOREST, TREE_COUNT
from .scores import CandidateScores

SIGNIFICANCE_LEVEL = 0.05
MIN_GOOD_SEPARABILITY = 1.8


def build_comparison_sections(
    data: TrainingData, scores: Sequence[CandidateScores], separability: Table, sampling_interval: int
) -> list[Section]:
    """Build the sections. The areas come from every `sampling_interval`-th row and column of the scene."""
    limitations = [
        tr(
            "Training samples are not a probability sample of the map, so these accuracies rank the methods but do "
            "not estimate the map's accuracy. The intervals and p-values count each site as one sample, and do not "
            "include the variation between random seeds."
        )
    ]
    if sampling_interval > 1:
        limitations.append(
            tr(
                "The areas are estimated from one pixel in each block of {size} × {size}.",
                size=sampling_interval,
            )
        )
    separability_key = tr(
        "The Jeffries-Matusita distance ranges from 0, for identical classes, to 2. Classes below {threshold} "
        "overlap; merge them, or add bands or dates.",
        threshold=format_number(MIN_GOOD_SEPARABILITY),
    )
    method = tr(
        "All methods use the same bands and spatial folds, without neighbourhood features. The random forest has "
        "{count} trees, and maximum likelihood has equal priors. The p-value is that of a paired t-test against the "
        "most accurate method. The time is the CPU time of training on all samples.",
        count=TREE_COUNT,
    )
    class_names = data.sites.legend.names
    return [
        build_summary_section(describe_ranking(scores), _describe_overlap(separability)),
        build_limitations_section(*limitations),
        Section(tr("Cross-validation accuracy"), [_tabulate_accuracy(scores)]),
        Section(
            tr("F1 score"),
            [_tabulate_by_class(class_names, {_get_label(entry): entry.f1_scores for entry in scores})],
        ),
        Section(
            tr("Areas"),
            [
                _tabulate_by_class(
                    class_names, {f"{_get_label(entry)} (km²)": entry.areas_km2 for entry in scores}
                )
            ],
        ),
        Section(
            tr("Class spectra"),
            [plot_signatures(data.band_values, data.labels, data.sites.legend, data.band_names)],
        ),
        Section(tr("Separability"), [separability_key, separability]),
        Section(tr("Method"), [method], role=SectionRole.METHOD),
    ]


def describe_ranking(scores: Sequence[CandidateScores]) -> str:
    """State which method is the most accurate, and which are not significantly less so."""
    best = max(scores, key=lambda entry: entry.overall_accuracy or 0)
    ranking = tr(
        "The highest cross-validated accuracy is {percent} ({method}).",
        percent=format_percent(100 * (best.overall_accuracy or 0)),
        method=_get_label(best),
    )
    comparable = [
        _get_label(entry)
        for entry in scores
        if entry is not best and (entry.p_value is None or entry.p_value >= SIGNIFICANCE_LEVEL)
    ]
    if not comparable:
        return ranking
    return f"{ranking} {tr('Not significantly different from it: {methods}.', methods=', '.join(comparable))}"


def _get_label(scores: CandidateScores) -> str:
    labels = {RANDOM_FOREST: tr("Random forest"), MAXIMUM_LIKELIHOOD: tr("Maximum likelihood")}
    return labels.get(scores.method, scores.method)


def _describe_overlap(separability: Table) -> str:
    first, second, distance = separability.rows[0]
    if distance >= MIN_GOOD_SEPARABILITY:
        return ""
    return tr("The least separable classes are “{first}” and “{second}”.", first=first, second=second)


def _tabulate_accuracy(scores: Sequence[CandidateScores]) -> Table:
    number_columns = ["overall_accuracy", "accuracy_ci95", "kappa", "p_value", "seconds"]
    rows = [(_get_label(entry), *(getattr(entry, name) for name in number_columns)) for entry in scores]
    return Table({"method": str, **dict.fromkeys(number_columns, float)}, rows)


def _tabulate_by_class(class_names: Sequence[str], columns: dict[str, Sequence[float | None]]) -> Table:
    return Table({"name": str, **dict.fromkeys(columns, float)}, list(zip(class_names, *columns.values())))
