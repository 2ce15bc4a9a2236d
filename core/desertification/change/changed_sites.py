"""Exclusion of training sites that changed class, which would hide the change from a later date's model."""

from __future__ import annotations

import numpy as np

from ...base.errors import TerraSiftError
from ...base.feedback import Feedback
from ...base.limits import MAX_RASTER_SIZE
from ...base.table import Table
from ...i18n import tr
from ...imagery.dates import SceneDate
from ...numerics.radiometry import RadiometricChange
from ...pipeline.labelled_samples import LabelledPixels
from ...pipeline.training_sites import TrainingSites
from ...report.page import Section, SectionRole
from ..classifier.model import ClassifierModel
from ..method.stable_sites import find_changed_samples

MAX_LOGGED_SITES = 50


def find_common_pixels(first: LabelledPixels, second: LabelledPixels) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices in `first` and in `second` of the grid positions that occur in both."""
    first_keys, second_keys = (pixels.rows * MAX_RASTER_SIZE + pixels.columns for pixels in (first, second))
    _, first_indices, second_indices = np.intersect1d(first_keys, second_keys, return_indices=True)
    return first_indices, second_indices


class ChangedSiteFilter:
    """Filters each later date's samples, and records the first date on which each site had changed.

    `first` are the first date's samples, and `model` is trained on them.
    """

    def __init__(self, sites: TrainingSites, first: LabelledPixels, model: ClassifierModel) -> None:
        self._sites, self._first, self._model = sites, first, model
        self._names_by_code = dict(zip(sites.legend.codes, sites.legend.names))
        self._change_dates_by_site: dict[int, str] = {}

    def select_stable_samples(
        self, later: LabelledPixels, change: RadiometricChange | None, date: SceneDate
    ) -> LabelledPixels:
        """Return the samples of a later date that still belong to their class.

        Parameters
        ----------
        later : LabelledPixels
            The later date's pixels under the same sites.
        change : RadiometricChange or None
            The relation between the two dates. None, for dates that are not comparable, raises an error.
        date : SceneDate
            The later date.
        """
        if change is None:
            raise TerraSiftError(
                tr(
                    "With one field in CLASS_FIELDS, every date must have the same bands as the first and "
                    "overlap it; select the bands with BANDS, or give CLASS_FIELDS a field for each date."
                )
            )
        first_indices, later_indices = find_common_pixels(self._first, later)
        is_excluded = np.zeros(len(later), bool)
        if len(later_indices):
            values, model = later.values[:, later_indices], self._model
            labels = model.network.predict_labels(np.ascontiguousarray(change.transform(values)))
            is_excluded[later_indices], changed_sites = find_changed_samples(
                distances=change.compute_distances(values, self._first.values[:, first_indices]),
                is_other_class=model.get_class_codes(labels) != later.codes[later_indices],
                sites=later.sites[later_indices],
            )
            is_excluded |= np.isin(later.sites, changed_sites)
            for site in changed_sites.tolist():
                self._change_dates_by_site.setdefault(site, date.label)
        missing_codes = sorted(set(self._first.codes.tolist()) - set(later.codes[~is_excluded].tolist()))
        if missing_codes:
            raise TerraSiftError(
                tr(
                    "On {date} every site of {names} has changed or is under cloud; add stable sites, "
                    "or give CLASS_FIELDS a field for each date.",
                    date=date.label,
                    names=", ".join(self._names_by_code[code] for code in missing_codes),
                )
            )
        return later.select(~is_excluded)

    def build_report_sections(self, feedback: Feedback) -> list[Section]:
        """Build the report's list of changed sites, and log a warning if there are any."""
        rows = [
            (
                self._sites.get_feature_id(site),
                self._names_by_code[self._sites.labels.codes[site]],
                date_label,
            )
            for site, date_label in sorted(self._change_dates_by_site.items())
        ]
        if rows:
            feedback.warn(
                tr(
                    "These training sites changed between the dates, and are excluded: {features}.",
                    features=", ".join(row[0] for row in rows[:MAX_LOGGED_SITES]),
                )
            )
        table = Table({tr("Feature"): str, "name": str, tr("Changed by"): str}, rows)
        title = tr("Training sites that changed")
        return [Section(title, [table if rows else tr("None.")], role=SectionRole.METHOD)]
