"""Training of a U-Net on labelled scenes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..base.errors import TerraSiftError
from ..base.feedback import Feedback
from ..base.limits import check_limit
from ..base.summary import SummaryMixin
from ..i18n import tr
from ..imagery.scene import Scene
from ..legend import Legend
from ..metrics.accuracy import to_optional_float
from ..metrics.segmentation import compute_class_ious, compute_mean_iou
from ..pipeline.encoder_weights import read_encoder_weights
from ..pipeline.model_inputs import check_pixel_size, open_scene_for_model
from ..pipeline.opening import ImageryLike, open_scene
from ..pipeline.rasters import RasterLike
from ..pipeline.reporting import write_report
from ..pipeline.run import LOCAL, Run, workflow
from ..pipeline.steps import Step
from ..pipeline.thumbnails import select_display_bands
from ..raster.source import PathLike
from ..specifications.common import SEED
from ..specifications.unet import ARCHITECTURE, MINUTES, STEPS, TRAIN_UNET
from ..unet.chips import ChipDataset, LabelledScene, extract_chips
from ..unet.labels import open_feature_labels, open_raster_labels
from ..unet.method.chips import compute_chip_confusion
from ..unet.method.early_stopping import ValidationRecord
from ..unet.method.inference import UnetSession
from ..unet.method.settings import MAX_BANDS, UnetSettings
from ..unet.model import UnetMetadata, read_unet_model, serialise_model
from ..unet.report import build_training_sections, describe_time_limit
from ..vector.features import Features, VectorLike


@dataclass(frozen=True, repr=False)
class UnetResult(SummaryMixin):
    """A saved U-Net, and its scores on the validation set.

    Attributes
    ----------
    model : Path
        The ONNX file.
    legend : Legend
        The classes that the model predicts.
    mean_iou : float
        The mean of the defined `ious`.
    ious : list of float or None
        The intersection over union of each class of `legend`; None for a class with no validation pixel.
    history : tuple of ValidationRecord
        The loss and the validation score during training.
    """

    summary_fields = ("model", "mean_iou", "ious")

    model: Path
    legend: Legend
    mean_iou: float
    ious: list[float | None]
    history: tuple[ValidationRecord, ...]


@workflow(TRAIN_UNET)
def train_unet(
    inputs: Sequence[ImageryLike],
    model: PathLike,
    *,
    labels: Sequence[RasterLike] = (),
    unlabelled: float | None = None,
    training: VectorLike | None = None,
    class_field: str | None = None,
    architecture: str = ARCHITECTURE.default,
    encoder: str | None = None,
    minutes: float = MINUTES.default,
    steps: int = STEPS.default,
    seed: int = SEED.default,
    report: PathLike | None = None,
    run: Run = LOCAL,
) -> UnetResult:
    """Train a U-Net on labelled scenes, and save it.

    The labels are either one raster for each input (`labels`), or features (`training` and `class_field`).

    Parameters
    ----------
    inputs : sequence of imagery
        Scenes with the same bands.
    model : path
        The ONNX file to write.
    labels : sequence of rasters
        Class maps, in the order of `inputs`.
    unlabelled : float, optional
        The value of unlabelled pixels in `labels`.
    training : vectors, optional
        Labelled points, lines or polygons: a path, a GeoDataFrame or GeoJSON.
    class_field : str, optional
        The field of `training` that contains each feature's class.
    architecture : str
        "DC-Unet", which has dilated convolutions, or the standard "U-Net".
    encoder : str, optional
        A pretrained ResNet-18 with which to initialise the encoder: a directory, or a model id on the Hugging
        Face hub.
    minutes : float
        The time limit of the training loop.
    steps : int
        The maximum number of training steps.
    seed : int
        The random seed. Results are reproducible unless the time limit shortens training.
    report : path, optional
        The HTML report to write.
    run : Run, optional
        Threads, a cluster, and callbacks for messages, progress and cancellation.

    Returns
    -------
    UnetResult
        `model`, `legend`, and the `mean_iou` and `ious` on the validation set.

    Examples
    --------
    >>> terrasift.train_unet(["scene.tif"], "unet.onnx", labels=["labels.tif"], minutes=5).mean_iou
    """
    # These need the extra "train", so importing them is deferred until the workflow runs.
    from ..unet.method.export import to_onnx
    from ..unet.method.training import train_network

    _check_label_arguments(
        len(inputs), len(labels), has_features=training is not None, has_field=bool(class_field)
    )
    staged_model = run.staging.stage(model)
    staged_report = run.staging.stage(report) if report else None
    encoder_weights = read_encoder_weights(encoder, run.feedback) if encoder else None

    scenes = _open_scenes(inputs, run)
    pixel_metres = _compute_median_pixel_size(scenes)
    for scene in scenes:
        check_pixel_size(scene, pixel_metres, run)
    labelling, extracting, fitting, scoring = run.steps(Step.OPEN, Step.SAMPLE, Step.LONG_TRAINING, Step.FIT)
    if training is None:
        legend, label_sources = open_raster_labels(scenes, labels, unlabelled, labelling)
    else:
        legend, label_sources = open_feature_labels(scenes, Features.from_input(training), class_field or "")
    labelled_scenes = list(map(LabelledScene, scenes, label_sources))
    chips = extract_chips(labelled_scenes, legend, np.random.default_rng([seed, 1]), extracting)

    trained = train_network(
        chips.training,
        chips.validation,
        class_count=len(chips.legend.classes),
        settings=UnetSettings(architecture, minutes, steps, seed),
        feedback=fitting.feedback,
        encoder_weights=encoder_weights,
    )
    if trained.reached_time_limit:
        run.feedback.info(describe_time_limit())
    metadata = UnetMetadata(chips.legend, scenes[0].band_names, trained.ranges, pixel_metres)
    staged_model.write_bytes(serialise_model(to_onnx(trained.network, trained.scaling), metadata))

    session = read_unet_model(staged_model, run.threads).session
    matrix = _evaluate_model(session, chips, scoring.feedback)
    result = UnetResult(
        model=Path(model),
        legend=chips.legend,
        mean_iou=compute_mean_iou(matrix),
        ious=list(map(to_optional_float, compute_class_ious(matrix))),
        history=trained.history,
    )
    _log_scores(result, run.feedback)
    if staged_report:
        sections = build_training_sections(
            trained, chips, matrix=matrix, session=session, band_indices=select_display_bands(scenes[0])
        )
        write_report(staged_report, tr("Training of {name}", name=Path(model).name), sections, run)
    return result


def _check_label_arguments(
    input_count: int, label_count: int, *, has_features: bool, has_field: bool
) -> None:
    if not input_count:
        raise TerraSiftError(tr("INPUTS is empty; choose the imagery to train on."))
    if bool(label_count) == has_features:
        raise TerraSiftError(
            tr("Training needs exactly one source of labels; set either LABELS or TRAINING.")
        )
    if has_features and not has_field:
        raise TerraSiftError(tr("TRAINING has no class field; choose it in CLASS_FIELD."))
    if label_count and label_count != input_count:
        raise TerraSiftError(
            tr(
                "There are {inputs} INPUTS but {labels} LABELS; expected one label raster for each input.",
                inputs=input_count,
                labels=label_count,
            )
        )


def _open_scenes(inputs: Sequence[ImageryLike], run: Run) -> list[Scene]:
    """Open each input with the bands of the first."""
    first = open_scene(inputs[0], run.without_progress, with_areas=False)
    check_limit(len(first.band_names), MAX_BANDS, tr("bands"), tr("choose fewer with BANDS"))
    scenes = [first]
    for imagery in inputs[1:]:
        run.feedback.check_cancelled()
        scenes.append(open_scene_for_model(imagery, first.band_names, run.without_progress, with_areas=False))
    return scenes


def _compute_median_pixel_size(scenes: Sequence[Scene]) -> float | None:
    sizes = sorted(filter(None, (scene.pixel_areas.pixel_metres for scene in scenes)))
    return sizes[len(sizes) // 2] if sizes else None


def _evaluate_model(session: UnetSession, chips: ChipDataset, feedback: Feedback) -> np.ndarray:
    """Return the confusion matrix of the saved model on the validation chips."""
    class_count = len(chips.legend.classes)
    matrix = np.zeros((class_count, class_count), np.int64)
    for index, chip in enumerate(chips.validation):
        feedback.set_progress(index / len(chips.validation))
        matrix += compute_chip_confusion(chip.labels, session.classify(chip.bands), class_count)
    return matrix


def _log_scores(result: UnetResult, feedback: Feedback) -> None:
    for name, iou in zip(result.legend.names, result.ious):
        if iou is None:
            feedback.warn(
                tr("{name} has too few labels for a validation set, so MEAN_IOU excludes it.", name=name)
            )
        else:
            feedback.info(tr("{name}: IoU {iou:.3f}", name=name, iou=iou))
    feedback.info(tr("Mean IoU on the validation set: {iou:.3f}", iou=result.mean_iou))
