"""Naming of each class of a map by a majority vote of the labelled sample pixels in it."""

from __future__ import annotations

import numpy as np

from ..base.feedback import Feedback
from ..base.table import Table
from ..i18n import tr
from ..imagery.class_map import ClassMap
from ..imagery.scene import Scene
from ..legend import Legend
from ..pipeline.labelled_samples import sample_labels
from ..pipeline.run import Run
from ..pipeline.training_sites import TrainingSites
from ..raster.class_histogram import Areas
from ..vector.features import Features
from .recoded_map import RecodedMap

MIN_PURITY_PERCENT = 80  # a class whose majority label has a lower percentage is reported as mixed
VOTE_COLUMNS = {"class": int, "name": str, "to_name": str, "pixels": int, "percent": float, "others": str}


def count_votes(
    class_map: ClassMap, areas: Areas, *, samples: Features, field: str, run: Run
) -> tuple[Table, Legend]:
    """Find the majority label of each class of a map that contains sample pixels.

    Returns
    -------
    votes : Table
        For each such class: the majority label, the number of sample pixels, the percentage that have that label,
        and up to three other labels.
    sample_legend : Legend
        The classes in `field` of the samples.
    """
    [sites] = TrainingSites.from_fields(samples, [field], (), grid=class_map.grid, feedback=run.feedback)
    indices_by_code = {code: index for index, code in enumerate(areas.legend.codes)}
    index_map = RecodedMap(*class_map.reader.header, class_map, indices_by_code)
    sampled = sample_labels(Scene(index_map, areas.pixel_areas), sites.labels, run)
    vote_counts = np.zeros((len(areas.legend.classes), len(sites.legend.classes)), int)
    np.add.at(
        vote_counts, (sampled.values[0].astype(int), np.searchsorted(sites.legend.codes, sampled.codes)), 1
    )
    return _tabulate_votes(vote_counts, areas, sites.legend.names, run.feedback), sites.legend


def _tabulate_votes(
    vote_counts: np.ndarray, areas: Areas, label_names: list[str], feedback: Feedback
) -> Table:
    """Tabulate counts shaped (class_count, label_count), and warn about mixed, unsampled and unused classes."""
    rows, unsampled_names = [], []
    for entry, counts in zip(areas.legend.classes, vote_counts):
        if not counts.any():
            if areas.histogram.pixel_counts[entry.code]:
                unsampled_names.append(entry.name)
            continue
        majority, *minorities = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        percentages = 100 * counts / counts.sum()
        others = ", ".join(f"{label_names[index]} {percentages[index]:.0f} %" for index in minorities[:3])
        purity = float(percentages[majority])
        rows.append((entry.code, entry.name, label_names[majority], int(counts.sum()), purity, others))
        if purity < MIN_PURITY_PERCENT:
            feedback.warn(
                tr(
                    "{name} is mixed: {percent:.0f} % of its sample pixels are {majority}, and the rest {others}. "
                    "More clusters may separate them.",
                    name=entry.name,
                    percent=purity,
                    majority=label_names[majority],
                    others=others,
                )
            )
    table = Table(VOTE_COLUMNS, rows)
    if unsampled_names:
        feedback.warn(
            tr(
                "No sample lies in these classes, so they keep their names: {names}.",
                names=", ".join(unsampled_names[:30]),
            )
        )
    if unused_names := [name for name in label_names if name not in table.column("to_name")]:
        feedback.warn(
            tr(
                "These labels are the majority in no class, and are not on the new map: {names}.",
                names=", ".join(unused_names),
            )
        )
    return table
