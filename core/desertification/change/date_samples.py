"""The training samples of several dates: their normalisation, pooling and bootstrap resampling."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...numerics.radiometry import RadiometricTransform
from ...pipeline.labelled_samples import LabelledPixels
from ...pipeline.training_sites import TrainingSites
from .changed_sites import find_common_pixels


@dataclass(frozen=True)
class DateSamples:
    """Each date's labelled pixels. A site has the same index on all dates; a date may have no pixels."""

    by_date: Sequence[LabelledPixels]
    site_count: int

    @classmethod
    def from_dates(cls, samples: Sequence[LabelledPixels], sites: Sequence[TrainingSites]) -> DateSamples:
        """Renumber the sites, whose indices differ between class fields that have NULL values."""
        indices_by_key: dict[tuple[int, int], int] = {}
        by_date = []
        for pixels, date_sites in zip(samples, sites):
            shape_counts: Counter[int] = Counter()  # a multipart feature has several shapes
            indices = []
            for shape in date_sites.labels.shapes.shapes:
                shape_counts[shape.feature_index] += 1
                key = shape.feature_index, shape_counts[shape.feature_index]
                indices.append(indices_by_key.setdefault(key, len(indices_by_key)))
            by_date.append(replace(pixels, sites=np.array(indices, int)[pixels.sites]))
        return cls(by_date, len(indices_by_key))

    @cached_property
    def _sites_by_code(self) -> dict[int, set[int]]:
        sites_by_code: dict[int, set[int]] = {}
        for pixels in self.by_date:
            sites, first_indices = np.unique(pixels.sites, return_index=True)
            for site, code in zip(sites.tolist(), pixels.codes[first_indices].tolist()):
                sites_by_code.setdefault(code, set()).add(site)
        return sites_by_code

    @cached_property
    def strata(self) -> dict[int, np.ndarray]:
        """The sites of each class code. A site whose class differs between dates belongs to the rarest one."""
        sites_by_code = self._sites_by_code
        strata, assigned = {}, set[int]()
        for code in sorted(sites_by_code, key=lambda code: len(sites_by_code[code])):
            if unassigned := sites_by_code[code] - assigned:
                strata[code] = np.array(sorted(unassigned))
                assigned |= unassigned
        return strata

    @cached_property
    def _stable_pairs(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each date, the indices in the first date and in it of the pixels that have the same label."""
        first, pairs = self.by_date[0], []
        for later in self.by_date:
            first_indices, later_indices = find_common_pixels(first, later)
            is_stable = first.codes[first_indices] == later.codes[later_indices]
            pairs.append((first_indices[is_stable], later_indices[is_stable]))
        return pairs

    def count_sites(self) -> dict[int, int]:
        """Count the sites that have each class code on any date."""
        return {code: len(sites) for code, sites in self._sites_by_code.items()}

    def resample_sites(self, rng: np.random.Generator) -> np.ndarray:
        """Return each site's count in a stratified bootstrap resample.

        It takes n - 1 of a class's n sites, because taking n underestimates the variance for small n.
        """
        sites = [rng.choice(stratum, max(1, len(stratum) - 1)) for stratum in self.strata.values()]
        return np.bincount(np.concatenate(sites), minlength=self.site_count)

    def fit_transform(self, date_index: int, site_counts: np.ndarray) -> RadiometricTransform | None:
        """Match a date's band means and standard deviations to the first date's, on the stable samples.

        Each class has the same weight. The result is None if under two classes have stable samples.
        """
        first, later = self.by_date[0], self.by_date[date_index]
        first_indices, later_indices = self._stable_pairs[date_index]
        labels = np.unique(first.codes[first_indices], return_inverse=True)[1]
        weights = site_counts[first.sites[first_indices]]
        class_weights = np.bincount(labels, weights)
        if np.count_nonzero(class_weights) < 2:
            return None
        return RadiometricTransform.from_moments(
            source=later.values[:, later_indices],
            reference=first.values[:, first_indices],
            weights=weights / class_weights.clip(1)[labels],
        )

    def select_date(self, date_index: int, site_counts: np.ndarray) -> LabelledPixels:
        """Return a date's pixels, each repeated by its site's count; all of them if none was resampled."""
        pixels = self.by_date[date_index]
        indices = np.repeat(np.arange(len(pixels)), site_counts[pixels.sites])
        return pixels.select(indices) if len(indices) else pixels

    def concatenate_dates(
        self, transforms: Sequence[RadiometricTransform], site_counts: np.ndarray
    ) -> LabelledPixels:
        """Concatenate the normalised pixels of all dates, in date order."""
        dates = [self.select_date(index, site_counts) for index in range(len(self.by_date))]
        return LabelledPixels.concatenate(
            [replace(pixels, values=transform(pixels.values)) for pixels, transform in zip(dates, transforms)]
        )
