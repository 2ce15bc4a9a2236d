"""The report's cross-validated accuracy of each date, in pixels and in polygons."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...accuracy.confusion_tables import tabulate_confusion_matrix
from ...base.table import Table
from ...i18n import tr
from ...imagery.dates import SceneDate
from ...legend import Legend
from ...metrics import accuracy
from ...report.page import Section, SectionRole
from ..classifier.training import UNTESTED, TrainedClassifier


class ConfusionMatrices(NamedTuple):
    """Confusion matrices that count `pixels`, and `polygons` by the majority of their pixels."""

    pixels: np.ndarray
    polygons: np.ndarray

    @classmethod
    def from_classifier(
        cls, classifier: TrainedClassifier, selection: slice = slice(None)
    ) -> ConfusionMatrices:
        """Count the held-out predictions of the samples in `selection`, which are of one date."""
        class_count = len(classifier.model.legend.classes)
        arrays = classifier.held_out_predictions, classifier.labels, classifier.samples.sites
        is_tested = classifier.held_out_predictions[selection] != UNTESTED
        predictions, labels, sites = (array[selection][is_tested] for array in arrays)
        _, first_indices, site_indices = np.unique(sites, return_index=True, return_inverse=True)
        votes = np.zeros((len(first_indices), class_count), int)
        np.add.at(votes, (site_indices, predictions), 1)
        return cls(
            accuracy.compute_confusion_matrix(predictions, labels, class_count),
            accuracy.compute_confusion_matrix(votes.argmax(axis=1), labels[first_indices], class_count),
        )


def build_accuracy_sections(
    dates: Sequence[SceneDate], matrices: Sequence[ConfusionMatrices], legend: Legend
) -> list[Section]:
    """Build a summary of all dates, and a section for each date that has tested samples."""
    explanation = tr(
        "Each sample is predicted from its own date alone, by a model trained without its polygon on any date. "
        "The pixels of a polygon are correlated, so the polygon count shows how much evidence there is. In "
        "each confusion matrix, rows are the predicted classes and columns are the labels."
    )
    columns = {
        "date": str,
        "pixels": int,
        tr("Overall accuracy"): float,
        tr("Kappa"): float,
        tr("Polygons"): int,
        tr("Polygons correct"): int,
    }
    rows = [
        (
            date.label,
            int(pixels.sum()),
            accuracy.compute_overall_accuracy(pixels),
            accuracy.compute_kappa(pixels),
            int(polygons.sum()),
            int(polygons.trace()),
        )
        for date, (pixels, polygons) in zip(dates, matrices)
    ]
    return [
        Section(tr("Cross-validation accuracy"), [explanation, Table(columns, rows)]),
        *(
            _build_date_section(date, date_matrices, legend)
            for date, date_matrices in zip(dates, matrices)
            if date_matrices.pixels.any()
        ),
    ]


def _build_date_section(date: SceneDate, matrices: ConfusionMatrices, legend: Legend) -> Section:
    pixels, polygons = matrices
    columns = {
        "name": str,
        "pixels": int,
        "users_accuracy": float,
        "producers_accuracy": float,
        tr("Polygons"): int,
        tr("Polygons correct"): int,
    }
    rows = zip(
        legend.names,
        pixels.sum(axis=0).tolist(),
        map(accuracy.to_optional_float, accuracy.compute_users_accuracy(pixels)),
        map(accuracy.to_optional_float, accuracy.compute_producers_accuracy(pixels)),
        polygons.sum(axis=0).tolist(),
        polygons.diagonal().tolist(),
    )
    blocks = [Table(columns, list(rows)), tabulate_confusion_matrix(pixels, legend)]
    return Section(tr("Accuracy on {date}", date=date.label), blocks, role=SectionRole.METHOD)
