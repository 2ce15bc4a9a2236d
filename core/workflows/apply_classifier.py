"""Applying a saved classifier to another scene."""

from __future__ import annotations

from ..desertification.classifier.model import CONFIDENCE, ClassifierModel, ClassifierPredictor
from ..desertification.classifier.training import SCENE_SAMPLE_SIZE
from ..i18n import tr
from ..pipeline.mapping import MapTarget, OutputLike, map_scene, stage_float_layer
from ..pipeline.model_inputs import check_pixel_size, check_value_ranges, open_scene_for_model
from ..pipeline.opening import ImageryLike
from ..pipeline.reporting import build_map_sections, write_report
from ..pipeline.results import MapResult
from ..pipeline.run import LOCAL, Run, workflow
from ..pipeline.sampling import sample_scene
from ..pipeline.steps import Step
from ..raster.source import PathLike
from ..raster.styles import CONFIDENCE_RAMP
from ..specifications.common import SEED
from ..specifications.desertification import APPLY_CLASSIFIER


@workflow(APPLY_CLASSIFIER)
def apply_classifier(
    imagery: ImageryLike,
    output: OutputLike = None,
    model: PathLike | ClassifierModel | None = None,
    *,
    normalise: bool = False,
    confidence: PathLike | None = None,
    seed: int = SEED.default,
    run: Run = LOCAL,
) -> MapResult:
    """Classify a scene with a saved classifier.

    Parameters
    ----------
    imagery : imagery
        A path, an open dataset, an xarray, a numpy array or a workflow's result; or `Imagery`, to select
        bands and an area of interest.
    output : path or MapOutput, optional
        The class map to write; by default, a temporary file. `MapOutput` adds a minimum mapping unit,
        polygons and a report.
    model : path or ClassifierModel
        The JSON file that `classify_desertification` saved, or its result's `model`.
    normalise : bool
        Match each band's distribution to the training scene's. The scenes must have similar land cover.
    confidence : path, optional
        A raster to write, with the probability of each pixel's class.
    seed : int
        The random seed. The same seed gives the same result.
    run : Run, optional
        Threads, a distributed scheduler, and callbacks for messages, progress and cancellation.

    Returns
    -------
    MapResult
        The map, with `areas`, `read()` and `plot()`.

    Examples
    --------
    >>> terrasift.apply_classifier("2024.tif", model="classifier.json").areas.desert_km2
    """
    assert model is not None  # nosec B101  # required by the specification
    if not isinstance(model, ClassifierModel):
        model = ClassifierModel.load(model)
    target = MapTarget.stage(output, run)
    extras = {CONFIDENCE: stage_float_layer(confidence, [CONFIDENCE], CONFIDENCE_RAMP, run)}
    scene = open_scene_for_model(imagery, model.band_names, run)
    check_pixel_size(scene, model.pixel_metres, run)
    sampling_run, mapping_run = run.steps(Step.SAMPLE, Step.MAP)
    if normalise:
        model = model.normalise_to_scene(sample_scene(scene, SCENE_SAMPLE_SIZE, seed, sampling_run))
    else:
        check_value_ranges(
            scene, model.ranges, seed, sampling_run, training_percentiles=model.scene_percentiles
        )

    predictor = ClassifierPredictor(model, with_confidence=bool(confidence), scene=scene)
    map_result = map_scene(scene, predictor, model.legend, target, run=mapping_run, extras=extras)
    if target.report:
        sections = build_map_sections(map_result, map_result.areas)
        write_report(target.report, tr("Classes of {name}", name=scene.name), sections, run)
    return map_result
