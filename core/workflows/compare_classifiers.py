"""Comparison of the four BP variants, a random forest and maximum likelihood on the same samples."""

from __future__ import annotations

from dataclasses import dataclass

from ..base.errors import TerraSiftError
from ..base.summary import SummaryMixin
from ..base.table import Table
from ..desertification.classifier.training import SCENE_SAMPLE_SIZE, collect_training_data, make_folds
from ..desertification.comparison.candidate_areas import choose_sampling_interval, measure_candidate_areas
from ..desertification.comparison.candidates import list_methods, train_candidates
from ..desertification.comparison.report import build_comparison_sections, describe_ranking
from ..desertification.comparison.scores import score_candidates, tabulate_scores, tabulate_separability
from ..i18n import tr
from ..pipeline.opening import ImageryLike, open_scene
from ..pipeline.reporting import write_report
from ..pipeline.run import LOCAL, Run, workflow
from ..pipeline.sampling import sample_scene
from ..pipeline.steps import Step
from ..pipeline.training_sites import TrainingSites
from ..raster.source import PathLike
from ..specifications.common import SEED
from ..specifications.desertification import COMPARE_CLASSIFIERS
from ..vector.features import VectorLike


@dataclass(frozen=True, repr=False)
class ClassifierComparison(SummaryMixin):
    """The result of `compare_classifiers`.

    Attributes
    ----------
    table : Table
        For each `method`: `overall_accuracy`, `kappa`, `accuracy_ci95`, the `p_value` against the most accurate
        method, `f1_<class>` and `km2_<class>` for each class, and the CPU `seconds` of training.
    separability : Table
        The Jeffries-Matusita distance of each pair of classes, from 0 to 2, in ascending order.
    """

    summary_fields = ("table", "separability")

    table: Table
    separability: Table


@workflow(COMPARE_CLASSIFIERS)
def compare_classifiers(
    imagery: ImageryLike,
    training: VectorLike,
    class_field: str,
    *,
    published: bool = False,
    report: PathLike | None = None,
    seed: int = SEED.default,
    run: Run = LOCAL,
) -> ClassifierComparison:
    """Cross-validate BP, GA-BP, PSO-BP, GA-PSO-BP, a random forest and maximum likelihood on the same folds.

    The random forest needs scikit-learn, and is omitted with a warning if that is not installed.

    Parameters
    ----------
    imagery : imagery
        A path, an open dataset, an xarray, a numpy array or a workflow's result; or `Imagery`, to select
        bands and an area of interest.
    training : vectors
        Labelled points, lines or polygons: a path, a GeoDataFrame or GeoJSON.
    class_field : str
        The field that contains each feature's class.
    published : bool
        Use the paper's network and settings for the four BP variants.
    report : path, optional
        The HTML report to write, which adds the spectral signatures of the classes.
    seed : int
        The random seed of the folds and of training.
    run : Run, optional
        Threads, and callbacks for messages, progress and cancellation.

    Returns
    -------
    ClassifierComparison
        `table`, with a row for each method, and the `separability` of the classes.

    Examples
    --------
    >>> terrasift.compare_classifiers("scene.tif", "sites.gpkg", "class").table
    """
    report_path = run.staging.stage(report) if report else None
    scene = open_scene(imagery, run)
    [sites] = TrainingSites.from_fields(training, [class_field], (), grid=scene.grid, feedback=run.feedback)
    scene_run, sites_run, training_run, mapping_run = run.steps(
        Step.SAMPLE, Step.SAMPLE, Step.LONG_TRAINING, Step.LONG_MAPPING
    )
    scene_pixels = sample_scene(scene, SCENE_SAMPLE_SIZE, seed, scene_run)
    data = collect_training_data(scene, sites, scene_pixels, seed=seed, run=sites_run)
    folds = make_folds(data, run.feedback)
    if not folds:
        raise TerraSiftError(
            tr(
                "TRAINING has too few samples for cross-validation; expected at least two separate sites per class."
            )
        )

    candidates = train_candidates(
        data, folds, list_methods(run.feedback), published=published, run=training_run
    )
    areas_km2 = measure_candidate_areas(scene, candidates, len(sites.legend.classes), mapping_run)
    scores, separability = score_candidates(data, candidates, areas_km2), tabulate_separability(data)
    run.feedback.info(describe_ranking(scores))
    if report_path:
        sections = build_comparison_sections(data, scores, separability, choose_sampling_interval(scene))
        write_report(report_path, tr("Comparison of classifiers on {name}", name=scene.name), sections, run)
    return ClassifierComparison(tabulate_scores(scores, sites.legend.names), separability)
