"""One fuzzy clustering for all dates, so that a cluster has the same meaning on each of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...base.errors import TerraSiftError
from ...clustering.centres import FIT_SAMPLE_SIZE, ClusterSample, NearestCentrePredictor
from ...clustering.fuzzy import fit_fuzzy_clusters
from ...clustering.method.feature_space import FeatureSpace
from ...clustering.method.fuzzy_c_means import compute_memberships
from ...clustering.method.picture_fuzzy import rank_memberships
from ...i18n import tr
from ...imagery.time_stack import TimeStack
from ...numerics.radiometry import RadiometricTransform
from ...pipeline.reporting import build_limitations_section
from ...pipeline.run import Run
from ...pipeline.sampling import sample_pairs
from ...pipeline.steps import Step
from ...report import charts
from ...report.page import Section
from ...specifications.clustering import FUZZINESS
from .date_maps import JointMapper
from .date_models import DateModels
from .joint import JointClassifier, ObservationReader
from .normalisation import find_uniformly_changed_dates, fit_radiometric_changes, list_scene_transforms


@dataclass(frozen=True)
class _MembershipModel:
    """A `ProbabilityModel` whose probabilities are the fuzzy memberships."""

    clusters: NearestCentrePredictor

    def predict_probabilities(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        points = self.clusters.space.project(pixels)
        memberships = compute_memberships(points, self.clusters.centres, FUZZINESS.default)
        return rank_memberships(memberships)[0], memberships


def fit_shared_clusters(
    stack: TimeStack,
    *,
    cluster_count: int,
    desert_classes: Sequence[object],
    is_joint: bool,
    seed: int,
    run: Run,
) -> DateModels:
    """Normalise the dates to the first, and fit one set of cluster centres to all of them.

    Parameters
    ----------
    stack : TimeStack
    cluster_count : int
    desert_classes : sequence
        The numbers of the clusters that are desert.
    is_joint : bool
        Whether a change of cluster requires spectral change. Otherwise each pixel gets its nearest centre.
    seed : int
    run : Run
    """
    band_counts = [len(scene.band_names) for scene in stack.scenes]
    if len(set(band_counts)) > 1:
        raise TerraSiftError(
            tr(
                "CLUSTERS needs the same bands on every date, but the band counts are {counts}; set BANDS.",
                counts=", ".join(map(str, band_counts)),
            )
        )
    relation_run, sampling_run, fitting_run, scoring_run = run.steps(
        Step.FIT, Step.SAMPLE, Step.FIT, Step.FIT
    )
    changes = fit_radiometric_changes(stack, seed, relation_run)
    transforms = list_scene_transforms(changes, stack)
    sample = _sample_all_dates(stack, transforms, seed, sampling_run)
    clusters = fit_fuzzy_clusters(
        sample, cluster_count, FUZZINESS.default, every_pixel=False, seed=seed, run=fitting_run
    ).predictor
    legend = clusters.legend.with_desert(desert_classes)
    classifier = JointClassifier(_MembershipModel(clusters), len(legend.classes), transforms)
    reader = ObservationReader(stack.scenes)
    if is_joint:
        uniform_indices = find_uniformly_changed_dates(changes, stack)
        reader = ObservationReader.fit(stack, classifier, uniform_indices, seed=seed, run=scoring_run)
    centres = clusters.space.to_bands(clusters.centres)
    spectra = charts.plot_spectra(legend.classes, centres, stack.scenes[0].band_names, tr("Centre"))
    limitation = tr(
        "Clusters are spectral classes. Their land-cover types must be interpreted by an analyst."
    )
    sections = [build_limitations_section(limitation), Section(tr("Cluster centres"), [spectra])]
    return DateModels(JointMapper(reader, classifier), legend, sections)


def _sample_all_dates(
    stack: TimeStack, transforms: Sequence[RadiometricTransform], seed: int, run: Run
) -> ClusterSample:
    """Pool an equal number of normalised pixels from each date, in random order."""
    batches = [
        [transform(values) for values in sample_pairs(scene, FIT_SAMPLE_SIZE // len(stack), seed, date_run)]
        for scene, transform, date_run in zip(stack.scenes, transforms, run.split(len(stack)))
    ]
    pairs = np.concatenate(batches, axis=2)
    pixels, neighbours = pairs.take(np.random.default_rng(seed).permutation(pairs.shape[2]), axis=2)
    space = FeatureSpace.fit(pixels, neighbours)
    return ClusterSample(stack.scenes[0], pixels, space, space.project(pixels))
