"""Fuzzy clustering of a scene: fitting the centres, and predicting memberships and uncertainty."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np
from rasterio.windows import Window

from ..i18n import tr
from ..imagery.scene import PixelBlock, Scene
from ..numerics.gaussian import compute_gaussian_radius
from ..pipeline.mapping import CLASSES
from ..pipeline.run import Run
from ..pipeline.steps import Step
from ..pipeline.writing import Arrays
from .centres import SELECTION_SAMPLE_SIZE, ClusterSample, NearestCentrePredictor
from .method.cluster_count import Partition, scan_cluster_counts
from .method.feature_space import FeatureSpace, assign_points
from .method.fuzzy_c_means import (
    CentreFit,
    ClusterSums,
    compute_cluster_sums,
    compute_memberships,
    compute_standard_distance,
    fit_centres,
    iterate_until_converged,
)
from .method.initialisation import find_initial_centres, select_first_points
from .method.picture_fuzzy import compute_picture_degrees, rank_memberships
from .method.smoothing import smooth_memberships

MEMBERSHIP, UNCERTAINTY = "membership", "uncertainty"  # keys of the predictor's optional outputs
INITIALISATION_SAMPLE_SIZE = 10_000
CHUNK_SIZE = 33_808  # pixels; their memberships fit the CPU cache


@dataclass(frozen=True)
class FuzzyFit:
    """The fitted `predictor`, the objective by iteration (`history`), and the partitions that were compared."""

    predictor: NearestCentrePredictor
    history: Sequence[float] | np.ndarray
    candidates: Sequence[Partition]


def fit_fuzzy_clusters(
    sample: ClusterSample,
    cluster_count: int,
    fuzziness: float,
    every_pixel: bool,
    seed: int,
    run: Run,
    compare_counts: bool = False,
) -> FuzzyFit:
    """Fit fuzzy c-means centres to a scene.

    Parameters
    ----------
    sample : ClusterSample
    cluster_count : int
        The number of clusters, or 0 to select it automatically.
    fuzziness : float
        The exponent m, above 1.
    every_pixel : bool
        After fitting the sample, refine the centres on the full scene.
    seed : int
    run : Run
    compare_counts : bool
        Fill `FuzzyFit.candidates` even if `cluster_count` is not 0.
    """
    selection_run, initialisation_run, fitting_run, refinement_run = run.steps(
        Step.FIT, Step.FIT, Step.FIT, Step.LONG_TRAINING if every_pixel else None
    )
    candidates = []
    if not cluster_count or compare_counts:
        points = select_first_points(sample.points, SELECTION_SAMPLE_SIZE)
        candidates = scan_cluster_counts(points, np.random.default_rng([seed, 1]), selection_run.feedback)
    if cluster_count:
        initial_centres = find_initial_centres(
            select_first_points(sample.points, INITIALISATION_SAMPLE_SIZE),
            cluster_count=cluster_count,
            fuzziness=fuzziness,
            rng=np.random.default_rng(seed),
            feedback=initialisation_run.feedback,
        )
    else:
        initial_centres = max(candidates, key=lambda candidate: candidate.rank).centres
        run.feedback.info(tr("{count} clusters fit best.", count=len(initial_centres)))
    fit = fit_centres(sample.points, initial_centres, fuzziness, feedback=fitting_run.feedback)
    if every_pixel:
        fit = _fit_full_scene(sample, fit.centres, fuzziness, refinement_run)
    return FuzzyFit(sample.build_predictor(fit.centres, cluster_count), fit.history, candidates)


def _fit_full_scene(
    sample: ClusterSample, initial_centres: np.ndarray, fuzziness: float, run: Run
) -> CentreFit:
    """Fit by MapReduce: each iteration is one pass over the tiles, whose sums are added in a fixed order."""
    scene = sample.scene
    tile_run = run.select_executor(scene.reader).without_progress
    windows = [window for window in scene.plan_tiling().windows if scene.can_contain_data(window)]

    def compute_scene_sums(centres: np.ndarray) -> ClusterSums:
        task = partial(_compute_tile_sums, scene, sample.space, centres, fuzziness)
        return reduce(operator.add, tile_run.map(task, windows))

    return iterate_until_converged(
        compute_scene_sums, initial_centres, compute_standard_distance(sample.points), feedback=run.feedback
    )


def _compute_tile_sums(
    scene: Scene, space: FeatureSpace, centres: np.ndarray, fuzziness: float, window: Window
) -> ClusterSums:
    return compute_cluster_sums(space.project(scene.read(window).valid_columns), centres, fuzziness)


@dataclass(frozen=True)
class FuzzyPredictor:
    """Predicts clusters, and optionally memberships and uncertainty.

    Attributes
    ----------
    nearest_centre : NearestCentrePredictor
        The fitted centres.
    fuzziness : float
        The exponent m.
    exponent : float or None
        Alpha of picture fuzzy clustering, or None for fuzzy c-means.
    smoothing : float
        The sigma, in pixels, of a Gaussian filter on the memberships; 0 disables it.
    with_membership, with_uncertainty : bool
        Whether `predict` also returns MEMBERSHIP and UNCERTAINTY.
    """

    nearest_centre: NearestCentrePredictor
    fuzziness: float
    exponent: float | None
    smoothing: float
    with_membership: bool
    with_uncertainty: bool

    @property
    def halo(self) -> int:
        return compute_gaussian_radius(self.smoothing)

    @property
    def depth(self) -> int:
        """The number of tile-sized working arrays, which limits the tile size."""
        needs_memberships = self.smoothing or self.with_membership or self.with_uncertainty
        return 2 * len(self.nearest_centre.centres) if needs_memberships else 0

    def predict(self, pixels: PixelBlock) -> Arrays:
        """Return cluster codes, starting at 1, and the requested optional outputs."""
        if not self.depth:
            return self.nearest_centre.predict(pixels)
        shape, centres = pixels.valid.shape, self.nearest_centre.centres
        points = self.nearest_centre.space.project(pixels.columns)
        memberships = compute_memberships(points, centres, self.fuzziness)
        if self.smoothing:
            smooth_memberships(memberships.reshape(-1, *shape), pixels.valid, self.smoothing)
            labels = rank_memberships(memberships)[0]
        else:
            labels = assign_points(points, centres)
        arrays: dict[str, np.ndarray] = {CLASSES: labels.reshape(shape) + np.uint8(1)}
        if self.with_membership:
            arrays[MEMBERSHIP] = memberships.reshape(-1, *shape)
        if self.with_uncertainty:
            uncertainty = np.empty((1 if self.exponent is None else 3, len(labels)), np.float32)
            for start in range(0, len(labels), CHUNK_SIZE):
                chunk = slice(start, start + CHUNK_SIZE)
                self._fill_uncertainty(memberships[:, chunk].copy(), uncertainty[:, chunk])
            arrays[UNCERTAINTY] = uncertainty.reshape(-1, *shape)
        return arrays

    def _fill_uncertainty(self, memberships: np.ndarray, uncertainty: np.ndarray) -> None:
        """Fill the confusion index and, for PFC, the mean refusal and neutral degrees."""
        uncertainty[0] = rank_memberships(memberships)[1]
        if self.exponent is not None:
            degrees = compute_picture_degrees(memberships, self.exponent)
            degrees.refusal.sum(axis=0, out=uncertainty[1])
            degrees.neutral.sum(axis=0, out=uncertainty[2])
            uncertainty[1:] *= np.float32(1 / len(memberships))
