"""Segmentation of a scene with a trained U-Net. It requires onnxruntime, but not PyTorch."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..base.parameters import require_argument
from ..i18n import tr
from ..pipeline.mapping import MapTarget, OutputLike, map_scene, stage_float_layer
from ..pipeline.model_inputs import check_pixel_size, check_value_ranges, open_scene_for_model
from ..pipeline.opening import ImageryLike
from ..pipeline.reporting import build_map_sections, write_report
from ..pipeline.results import MapResult
from ..pipeline.run import LOCAL, Run, workflow
from ..pipeline.steps import Step
from ..raster.source import PathLike
from ..raster.styles import CONFIDENCE_RAMP
from ..specifications.common import SEED
from ..specifications.unet import APPLY_UNET
from ..unet.method.settings import select_block_size
from ..unet.model import read_unet_model
from ..unet.predictor import UnetPredictor


@workflow(APPLY_UNET)
def apply_unet(
    imagery: ImageryLike,
    output: OutputLike = None,
    model: PathLike | None = None,
    *,
    confidence: PathLike | None = None,
    seed: int = SEED.default,
    run: Run = LOCAL,
) -> MapResult:
    """Classify a scene with a trained U-Net.

    Parameters
    ----------
    imagery : imagery
        A path, an open dataset, an xarray, a numpy array or a result; or `Imagery`, to select bands and an
        area of interest.
    output : path or MapOutput, optional
        The class map to write; by default, a temporary file. `MapOutput` adds a minimum mapping unit, polygons
        and a report.
    model : path
        The ONNX file that `train_unet` saved.
    confidence : path, optional
        A raster to write, with the probability of each pixel's class.
    seed : int
        Selects the pixels whose values are compared with the training data. The map does not depend on it.
    run : Run, optional
        Threads, a cluster, and callbacks for messages, progress and cancellation.

    Returns
    -------
    MapResult
        The map, with `areas`, `read()` and `plot()`.

    Examples
    --------
    >>> terrasift.apply_unet("scene.tif", model="unet.onnx").plot()
    """
    model_path = str(require_argument("model", model))
    target = MapTarget.stage(output, run)
    extras = {"confidence": stage_float_layer(confidence, ["confidence"], CONFIDENCE_RAMP, run)}

    unet = read_unet_model(model_path, run.threads)
    legend = unet.metadata.legend
    scene = open_scene_for_model(imagery, unet.metadata.band_names, run)
    sampling, mapping = run.steps(Step.SAMPLE, Step.LONG_MAPPING)
    check_value_ranges(scene, unet.metadata.ranges, seed, sampling)
    check_pixel_size(scene, unet.metadata.pixel_metres, run)

    # Threads retain their tiles while they wait for the network, so a tile is limited to one block. The exception
    # is a striped file, whose strips would be decoded repeatedly for square tiles.
    block_size = unet.session.block_size
    if block_size < select_block_size(1) or not scene.reader.storage.is_striped:
        mapping = replace(mapping, tile_size=run.tile_size or block_size)
    predictor = UnetPredictor(
        unet.content,
        codes=np.array(legend.codes, legend.dtype),
        halo=unet.session.halo,
        session=unet.session,
        feedback=run.feedback,
    )
    result = map_scene(scene, predictor, legend, target, run=mapping, extras=extras)
    if target.report:
        title = tr("U-Net map of {name}", name=scene.name)
        write_report(target.report, title, build_map_sections(result, result.areas), run)
    return result
