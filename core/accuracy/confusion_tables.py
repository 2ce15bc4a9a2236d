"""Confusion matrices as tables and report blocks."""

from __future__ import annotations

import numpy as np

from ..base.table import Table, make_unique_names
from ..i18n import tr
from ..legend import Legend
from ..metrics import accuracy
from ..report.page import Block


def tabulate_confusion_matrix(matrix: np.ndarray, legend: Legend) -> Table:
    """Return a table with a row for each class of the map, and a column for each class of the reference."""
    column_names = make_unique_names(["class", "name", *legend.names])
    rows = [(entry.code, entry.name, *row) for entry, row in zip(legend.classes, matrix.tolist())]
    return Table(dict(zip(column_names, [int, str, *[int] * len(rows)])), rows)


def build_accuracy_blocks(matrix: np.ndarray, legend: Legend) -> list[Block]:
    """Build report tables of the overall accuracy, the accuracies by class and the confusion matrix of counts."""
    summary = Table(
        {tr("Samples"): int, tr("Overall accuracy"): float, tr("Kappa"): float},
        [(int(matrix.sum()), accuracy.compute_overall_accuracy(matrix), accuracy.compute_kappa(matrix))],
    )
    users = map(accuracy.to_optional_float, accuracy.compute_users_accuracy(matrix))
    producers = map(accuracy.to_optional_float, accuracy.compute_producers_accuracy(matrix))
    class_table = Table(
        {"name": str, "users_accuracy": float, "producers_accuracy": float},
        list(zip(legend.names, users, producers)),
    )
    return [
        summary,
        class_table,
        tr("In the confusion matrix, rows are the map's classes and columns are the reference classes."),
        tabulate_confusion_matrix(matrix, legend),
    ]
