"""Supervised classification of desertification with GA-PSO-BP."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..accuracy.confusion_tables import tabulate_confusion_matrix
from ..base.number_format import format_percent
from ..base.summary import SummaryMixin
from ..base.table import Table
from ..desertification.classifier.model import CONFIDENCE, ClassifierModel, ClassifierPredictor
from ..desertification.classifier.training import fit_classifier
from ..desertification.classifier.training_data import CHOOSE, NONE
from ..desertification.method.ga_pso_bp import NetworkTrainer
from ..i18n import tr
from ..metrics import accuracy
from ..pipeline.mapping import MapTarget, OutputLike, map_scene, stage_float_layer
from ..pipeline.opening import ImageryLike, open_scene
from ..pipeline.reporting import (
    build_map_sections,
    describe_desert_area,
    describe_largest_classes,
    describe_total_area,
    write_report,
)
from ..pipeline.results import MapResult
from ..pipeline.run import LOCAL, Run, workflow
from ..pipeline.steps import Step
from ..pipeline.training_sites import TrainingSites
from ..raster.class_histogram import Areas
from ..raster.source import PathLike
from ..raster.styles import CONFIDENCE_RAMP
from ..report.page import Section, build_summary_section
from ..specifications.common import SEED
from ..specifications.desertification import CLASSIFY_DESERTIFICATION, CONTEXT, TRAINING_METHOD
from ..vector.features import VectorLike


@dataclass(frozen=True, repr=False)
class ClassifyResult(SummaryMixin):
    """The result of `classify_desertification`.

    Attributes
    ----------
    map : MapResult
    model : ClassifierModel
    overall_accuracy, kappa : float or None
        From spatial cross-validation; None if there are too few sites to hold any out.
    matrix : Table
        The cross-validated confusion matrix.
    misclassified_sites : Table
        The sites that cross-validation assigns to another class. They may be mislabelled.
    """

    summary_fields = ("overall_accuracy", "kappa", "map")

    map: MapResult
    model: ClassifierModel
    overall_accuracy: float | None
    kappa: float | None
    matrix: Table
    misclassified_sites: Table


@workflow(CLASSIFY_DESERTIFICATION)
def classify_desertification(
    imagery: ImageryLike,
    output: OutputLike = None,
    training: VectorLike | None = None,
    class_field: str | None = None,
    *,
    desert_classes: Sequence[object] = (),
    context: str = CONTEXT.default,
    method: str = TRAINING_METHOD.default,
    published: bool = False,
    model: PathLike | None = None,
    confidence: PathLike | None = None,
    seed: int = SEED.default,
    run: Run = LOCAL,
) -> ClassifyResult:
    """Train a classifier on labelled samples, and classify the scene.

    Parameters
    ----------
    imagery : imagery
        A path, an open dataset, an xarray, a numpy array or a workflow's result; or `Imagery`, to select
        bands and an area of interest.
    output : path or MapOutput, optional
        The class map to write; by default, a temporary file. `MapOutput` adds a minimum mapping unit,
        polygons and a report.
    training : vectors
        Labelled points, lines or polygons: a path, a GeoDataFrame or GeoJSON.
    class_field : str
        The field that contains each feature's class.
    desert_classes : sequence
        The names or values of the desert classes, in order of increasing severity.
    context : {"choose", "none", "always"}
        Whether to use the colour and texture around each pixel. "choose" uses them if they improve the
        cross-validated predictions significantly.
    method : {"GA-PSO-BP", "PSO-BP", "GA-BP", "BP"}
        The optimiser of the network's initial weights.
    published : bool
        Use the paper's network and settings, which are slower and less accurate.
    model : path, optional
        The JSON file to save the classifier to.
    confidence : path, optional
        A raster to write, with the probability of each pixel's class.
    seed : int
        The random seed. The same seed gives the same result.
    run : Run, optional
        Threads, a distributed scheduler, and callbacks for messages, progress and cancellation.

    Returns
    -------
    ClassifyResult
        `map`, `model`, and the cross-validated `overall_accuracy`, `kappa` and confusion `matrix`.

    Examples
    --------
    >>> result = terrasift.classify_desertification("scene.tif", training="sites.gpkg", class_field="class")
    >>> result.map.areas.table
    """
    assert training is not None and class_field is not None  # nosec B101  # required by the specification
    target = MapTarget.stage(output, run)
    model_path = run.staging.stage(model) if model else None
    extras = {CONFIDENCE: stage_float_layer(confidence, [CONFIDENCE], CONFIDENCE_RAMP, run)}
    scene = open_scene(imagery, run)
    training_run, mapping_run = run.steps(Step.TRAIN, Step.MAP)
    [sites] = TrainingSites.from_fields(
        training,
        fields=[class_field],
        desert_classes=desert_classes,
        grid=scene.grid,
        feedback=run.feedback,
    )

    context_mode = NONE if published and context == CHOOSE else context  # the paper uses no context
    trainer = NetworkTrainer(method, published)
    classifier = fit_classifier(scene, sites, trainer, context_mode, seed=seed, run=training_run)
    confusion_matrix, misclassified_sites = classifier.confusion_matrix, classifier.misclassified_sites
    overall_accuracy = accuracy.compute_overall_accuracy(confusion_matrix)
    if overall_accuracy is not None:
        percent = 100 * overall_accuracy
        run.feedback.info(tr("Overall accuracy in cross-validation: {percent:.1f} %.", percent=percent))
    if count := len(misclassified_sites):
        run.feedback.info(tr("Possibly mislabelled samples, which the report lists: {count}.", count=count))

    predictor = ClassifierPredictor(classifier.model, with_confidence=bool(confidence), scene=scene)
    map_result = map_scene(scene, predictor, sites.legend, target, run=mapping_run, extras=extras)
    if model_path:
        classifier.model.save(model_path)
    if target.report:
        sections = [
            _build_summary(map_result.areas, overall_accuracy),
            *build_map_sections(map_result, map_result.areas),
            *classifier.build_report_sections(),
        ]
        write_report(target.report, tr("Classes of {name}", name=scene.name), sections, run)
    return ClassifyResult(
        map=map_result,
        model=classifier.model,
        overall_accuracy=overall_accuracy,
        kappa=accuracy.compute_kappa(confusion_matrix),
        matrix=tabulate_confusion_matrix(confusion_matrix, sites.legend),
        misclassified_sites=misclassified_sites,
    )


def _build_summary(areas: Areas, overall_accuracy: float | None) -> Section:
    accuracy_text = ""
    if overall_accuracy is not None:
        percent = format_percent(100 * overall_accuracy)
        accuracy_text = tr("The overall accuracy in spatial cross-validation is {percent}.", percent=percent)
    return build_summary_section(
        describe_total_area(areas),
        accuracy_text,
        describe_desert_area(areas),
        describe_largest_classes(areas),
    )
