"""Unsupervised classification by picture fuzzy clustering (PFC) or fuzzy c-means (FCM)."""

from __future__ import annotations

import numpy as np

from ..clustering.centres import ClusterResult, ClusterSample
from ..clustering.fuzzy import MEMBERSHIP, UNCERTAINTY, FuzzyPredictor, fit_fuzzy_clusters
from ..i18n import tr
from ..pipeline.mapping import MapTarget, OutputLike, map_scene, stage_float_layer
from ..pipeline.opening import ImageryLike, open_scene
from ..pipeline.reporting import build_map_sections, write_report
from ..pipeline.run import LOCAL, Run, workflow
from ..pipeline.steps import Step
from ..raster.source import PathLike
from ..raster.styles import CONFIDENCE_RAMP, ColourRamp
from ..report import charts
from ..report.page import Section, SectionRole
from ..specifications.clustering import CLUSTERS, EXPONENT, FUZZINESS, FUZZY_CLUSTER, FUZZY_METHOD, SMOOTHING
from ..specifications.common import SEED

UNCERTAINTY_RAMP = ColourRamp(0, 1, ("#ffffff", "#fde9b0", "#f7a04b", "#d1332e", "#5c0a3c"))


@workflow(FUZZY_CLUSTER)
def fuzzy_cluster(
    imagery: ImageryLike,
    output: OutputLike = None,
    *,
    clusters: int = CLUSTERS.default,
    method: str = FUZZY_METHOD.default,
    fuzziness: float = FUZZINESS.default,
    exponent: float = EXPONENT.default,
    every_pixel: bool = False,
    smoothing: float = SMOOTHING.default,
    membership: PathLike | None = None,
    uncertainty: PathLike | None = None,
    seed: int = SEED.default,
    run: Run = LOCAL,
) -> ClusterResult:
    """Cluster a scene's pixels. The clusters are numbered from 1, darkest first.

    Parameters
    ----------
    imagery : imagery
        A path, an open dataset, an xarray, a numpy array or a workflow's result; or `Imagery`, to select
        bands and an area of interest.
    output : path or MapOutput, optional
        The class map to write; by default, a temporary file. `MapOutput` adds a minimum mapping unit,
        polygons and a report.
    clusters : int
        The number of clusters, or 0 to select it automatically.
    method : {"PFC", "FCM"}
        Picture fuzzy clustering, or fuzzy c-means.
    fuzziness : float
        The exponent m. Higher values distribute a pixel's membership over more clusters.
    exponent : float
        Alpha, the exponent of PFC's refusal degree. A lower value increases the refusal degree.
    every_pixel : bool
        Fit the centres to every pixel instead of a sample.
    smoothing : float
        The sigma, in pixels, of a Gaussian filter on the memberships. It reduces speckle in the map.
    membership : path, optional
        A raster to write, with a membership band for each cluster.
    uncertainty : path, optional
        A raster to write, with the confusion index and, for PFC, the mean refusal and neutral degrees.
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
    >>> result = terrasift.fuzzy_cluster("scene.tif", clusters=4)
    >>> result.map.read()
    """
    target = MapTarget.stage(output, run)
    uncertainty_names = ["confusion", "refusal", "neutral"] if method == "PFC" else ["confusion"]
    uncertainty_layer = stage_float_layer(
        uncertainty, uncertainty_names, UNCERTAINTY_RAMP, run, is_noisy=True
    )
    scene = open_scene(imagery, run)
    sampling_run, fitting_run, mapping_run = run.steps(
        Step.SAMPLE, Step.LONG_TRAINING if every_pixel else Step.FIT, Step.MAP
    )

    sample = ClusterSample.from_scene(scene, seed, sampling_run)
    fit = fit_fuzzy_clusters(
        sample,
        cluster_count=clusters,
        fuzziness=fuzziness,
        every_pixel=every_pixel,
        seed=seed,
        run=fitting_run,
        compare_counts=bool(target.report),
    )

    legend = fit.predictor.legend
    membership_layer = stage_float_layer(membership, legend.names, CONFIDENCE_RAMP, run, is_noisy=True)
    predictor = FuzzyPredictor(
        nearest_centre=fit.predictor,
        fuzziness=fuzziness,
        exponent=exponent if method == "PFC" else None,
        smoothing=smoothing,
        with_membership=bool(membership),
        with_uncertainty=bool(uncertainty),
    )
    extras = {UNCERTAINTY: uncertainty_layer, MEMBERSHIP: membership_layer}
    map_result = map_scene(scene, predictor, legend, target, run=mapping_run, extras=extras)
    result = sample.build_result(fit.predictor, map_result)
    if target.report:
        curve = charts.Curve("", np.arange(1, len(fit.history) + 1), fit.history)
        convergence = charts.plot_lines([curve], tr("Iteration"), tr("Objective"))
        sections = [
            *build_map_sections(map_result, map_result.areas),
            *sample.build_report_sections(result, fit.candidates),
            Section(tr("Convergence"), [convergence], role=SectionRole.METHOD),
        ]
        write_report(target.report, tr("Land clusters of {name}", name=scene.name), sections, run)
    return result
