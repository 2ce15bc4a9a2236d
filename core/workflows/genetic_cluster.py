"""Unsupervised classification by a genetic algorithm that also selects the number of clusters."""

from __future__ import annotations

import numpy as np

from ..base.limits import MAX_CLUSTERS, check_range
from ..clustering.centres import SELECTION_SAMPLE_SIZE, ClusterResult, ClusterSample
from ..clustering.method.fuzzy_c_means import KMEANS_FUZZINESS, fit_centres
from ..clustering.method.genetic import optimise_partition
from ..clustering.method.initialisation import select_first_points
from ..i18n import tr
from ..pipeline.mapping import MapTarget, OutputLike, map_scene
from ..pipeline.opening import ImageryLike, open_scene
from ..pipeline.reporting import build_map_sections, write_report
from ..pipeline.run import LOCAL, Run, workflow
from ..pipeline.steps import Step
from ..report import charts
from ..report.page import Section, SectionRole
from ..specifications.clustering import GENETIC_CLUSTER, MAX_CLUSTER_COUNT, MIN_CLUSTER_COUNT
from ..specifications.common import SEED


@workflow(GENETIC_CLUSTER)
def genetic_cluster(
    imagery: ImageryLike,
    output: OutputLike = None,
    *,
    min_clusters: int = MIN_CLUSTER_COUNT.default,
    max_clusters: int = MAX_CLUSTER_COUNT.default,
    seed: int = SEED.default,
    run: Run = LOCAL,
) -> ClusterResult:
    """Cluster a scene's pixels, with the best number of clusters within a range.

    Parameters
    ----------
    imagery : imagery
        A path, an open dataset, an xarray, a numpy array or a workflow's result; or `Imagery`, to select
        bands and an area of interest.
    output : path or MapOutput, optional
        The class map to write; by default, a temporary file. `MapOutput` adds a minimum mapping unit,
        polygons and a report.
    min_clusters, max_clusters : int
        The inclusive range of the number of clusters.
    seed : int
        The random seed. The same seed gives the same result.
    run : Run, optional
        Threads, a distributed scheduler, and callbacks for messages, progress and cancellation.

    Returns
    -------
    ClusterResult
        `map`, `count`, `centres`, and the validity indices `pbm` and `swc`.

    Examples
    --------
    >>> terrasift.genetic_cluster("scene.tif", min_clusters=3, max_clusters=8).count
    """
    check_range("MAX_CLUSTERS", max_clusters, min_clusters, MAX_CLUSTERS)
    target = MapTarget.stage(output, run)
    scene = open_scene(imagery, run)
    sampling_run, search_run, fitting_run, mapping_run = run.steps(Step.SAMPLE, Step.FIT, Step.FIT, Step.MAP)
    sample = ClusterSample.from_scene(scene, seed, sampling_run)

    evolution = optimise_partition(
        select_first_points(sample.points, SELECTION_SAMPLE_SIZE),
        min_count=min_clusters,
        max_count=max_clusters,
        rng=np.random.default_rng(seed),
        feedback=search_run.feedback,
    )
    best_centres = evolution.history[-1].centres
    centres = fit_centres(
        sample.points, best_centres, KMEANS_FUZZINESS, feedback=fitting_run.feedback
    ).centres
    predictor = sample.build_predictor(centres, min_clusters)
    run.feedback.info(tr("{count} clusters fit best.", count=len(centres)))
    extendable_bounds = {min_clusters, max_clusters} - {MIN_CLUSTER_COUNT.minimum}
    if min_clusters < max_clusters and len(centres) in extendable_bounds:
        run.feedback.warn(tr("The best count is at an end of the range; a wider range may fit better."))

    map_result = map_scene(scene, predictor, predictor.legend, target, run=mapping_run)
    result = sample.build_result(predictor, map_result)
    if target.report:
        scores = [partition.validity.index for partition in evolution.history]
        curve = charts.Curve("", np.arange(1, len(scores) + 1), scores)
        convergence = charts.plot_lines([curve], tr("Generation"), tr("Inverse WB index"))
        sections = [
            *build_map_sections(map_result, map_result.areas),
            *sample.build_report_sections(result, evolution.best_by_count),
            Section(tr("Convergence"), [convergence], role=SectionRole.METHOD),
        ]
        write_report(target.report, tr("Land clusters of {name}", name=scene.name), sections, run)
    return result
