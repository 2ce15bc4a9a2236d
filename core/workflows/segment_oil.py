"""Segmentation of oil on ground, on water or in SAR, with PCNN-HSOA."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..base.errors import TerraSiftError
from ..base.summary import SummaryMixin
from ..i18n import tr
from ..legend import build_oil_legend
from ..oil.attribution import Attribution, MetricPlane
from ..oil.constants import SAR
from ..oil.drone.detection_merging import POSITION_ERROR_METRES
from ..oil.drone.pixel_size import apply_camera_pixel_size
from ..oil.fitting import OilSettings, fit_oil
from ..oil.patches import OilPatches, find_look_alikes
from ..oil.predictor import OilPredictor
from ..oil.report import build_oil_report, describe_look_alikes
from ..oil.samples import OIL
from ..oil.totals import OilTotals
from ..oil.verdicts import PROBABLE
from ..pipeline.mapping import MapTarget, OutputLike, map_scene, stage_float_layer
from ..pipeline.opening import ImageryLike, open_scene
from ..pipeline.rasters import RasterLike
from ..pipeline.reporting import write_report
from ..pipeline.results import MapResult
from ..pipeline.run import LOCAL, Run, workflow
from ..pipeline.steps import Step
from ..raster.source import PathLike
from ..raster.styles import CONFIDENCE_RAMP
from ..specifications.common import SEED
from ..specifications.oil import LAND, OPTIMISER, SEGMENT_OIL, SENSITIVITY
from ..vector.features import VectorLike


@dataclass(frozen=True, repr=False)
class OilResult(SummaryMixin):
    """The result of `segment_oil`.

    Attributes
    ----------
    map : MapResult
    scene : str
        The scene type that was used.
    patch_count : int
        The number of oil patches, without look-alikes.
    patches : OilPatches or None
        The oil patches and the look-alikes. The published method has them only if polygons or a report were
        requested.
    threshold, linking : float
        The PCNN's tuned E and beta.
    lookalike_km2 : float or None
        The area of the look-alikes, or None if the pixel size is unknown.
    probable_km2 : float or None
        The area of the patches whose verdict is probable, or None if the pixel size or the patches are unknown.
    """

    summary_fields = ("scene", "oil_km2", "patch_count", "map")

    map: MapResult
    scene: str
    patch_count: int
    patches: OilPatches | None
    threshold: float
    linking: float
    lookalike_km2: float | None
    probable_km2: float | None

    @property
    def oil_km2(self) -> float | None:
        """The area of oil, or None if the pixel size is unknown."""
        return self.map.areas.sum_km2([OIL])

    @property
    def oil_pixels(self) -> int:
        """The number of oil pixels."""
        return self.map.areas.histogram.pixel_counts[OIL]


@workflow(SEGMENT_OIL)
def segment_oil(
    imagery: ImageryLike,
    output: OutputLike = None,
    *,
    scene: str | None = None,
    samples: VectorLike | None = None,
    oil_field: str | None = None,
    sensitivity: float = SENSITIVITY.default,
    units: str | None = None,
    optimiser: str = OPTIMISER.default,
    as_published: bool = False,
    land: bool | PathLike = LAND.default,
    wind: float | RasterLike | None = None,
    encoder: PathLike | None = None,
    confidence: PathLike | None = None,
    seed: int = SEED.default,
    sources: VectorLike | None = None,
    previous: VectorLike | None = None,
    run: Run = LOCAL,
) -> OilResult:
    """Map oil as 1 and the background as 0, with a pulse-coupled neural network that HSOA tunes.

    Parameters
    ----------
    imagery : imagery
        A path, an open dataset, an xarray, a numpy array or a result; or `Imagery`, to select bands and an
        area of interest.
    output : path or MapOutput, optional
        The class map to write; by default, a temporary file. `MapOutput` adds a minimum mapping unit,
        polygons and a report.
    scene : str, optional
        "on ground", "on water" or "SAR". By default it is inferred from the image.
    samples : vectors, optional
        Labelled points, lines or polygons that correct the result.
    oil_field : str, optional
        The field of `samples` that is 1 for oil and 0 for background. By default it is "oil"; if there is no
        such field, every sample is oil.
    sensitivity : float
        From 0 to 1. A higher value detects fainter oil, with more false alarms.
    units : str, optional
        The units of SAR values: "amplitude", "power" or "dB". By default they are inferred from the image.
    optimiser : str
        The optimiser that tunes the PCNN: "HSOA", "SOA", "TEO", "WOA", "FPA", "PSO" or "BA".
    as_published : bool
        Use the published method unchanged, for comparison.
    land : bool or path
        Mask the land in a georeferenced SAR scene. A path is that of QGIS's `world_map.gpkg`, which is
        otherwise searched for in the QGIS installation.
    wind : float or raster, optional
        The wind speed in m/s at the acquisition time of a SAR scene. A dark patch in a low-wind area is a
        look-alike.
    encoder : str or path, optional
        "facebook/dinov2-small", which is the default and is downloaded once; a directory that contains it; or
        "none". Without it, oil on the ground needs `samples`.
    confidence : path, optional
        A raster to write, which exceeds 0.5 exactly where there is oil.
    seed : int
        The random seed. The same seed gives the same result.
    sources : vectors, optional
        Platforms, wells, pipelines or vessel positions. Each patch gets the nearest, of these and of the
        bright targets in SAR.
    previous : vectors, optional
        The polygons of an earlier run. A patch that is near none of its oil is marked as new.
    run : Run, optional
        Threads, a cluster, and callbacks for messages, progress and cancellation.

    Returns
    -------
    OilResult
        `map`, `oil_km2`, `probable_km2`, `oil_pixels`, `lookalike_km2`, `patch_count` and `patches`.

    Examples
    --------
    >>> terrasift.segment_oil("sentinel1_vv.tif").oil_km2
    """
    if as_published and (samples is not None or sensitivity != SENSITIVITY.default):
        raise TerraSiftError(
            tr('PRESET="As published" does not support SAMPLES or SENSITIVITY; set PRESET to "Tuned".')
        )
    settings = OilSettings(
        scene=scene,
        sensitivity=sensitivity,
        units=units,
        optimiser=optimiser,
        as_published=as_published,
        land=land,
        wind=wind,
        encoder=encoder,
        seed=seed,
        expects_samples=samples is not None,
    )
    target = MapTarget.stage(output, run)
    if target.report or not as_published:  # the report and the totals need each patch's verdict
        target = replace(target, output=replace(target.output, polygons=True))
    extra_layers = {"confidence": stage_float_layer(confidence, ["confidence"], CONFIDENCE_RAMP, run)}
    imagery, camera = apply_camera_pixel_size(imagery, run.feedback)
    input_scene = open_scene(imagery, run)
    tolerance_metres = max(POSITION_ERROR_METRES * bool(camera), input_scene.pixel_areas.pixel_metres or 1)
    attribution = Attribution.from_inputs(
        MetricPlane.from_scene(input_scene), sources, previous, tolerance_metres
    )

    fitting_run, mapping_run = run.steps(Step.MEASURE, Step.MAP)
    predictor = fit_oil(input_scene, settings, fitting_run).with_samples(samples, oil_field, run)
    map_result = map_scene(
        predictor.scene,
        predictor,
        build_oil_legend(),
        target,
        run=mapping_run.local,
        extras=extra_layers,
        count_patches=True,
    )

    patch_count = (map_result.patches or {}).get(OIL, 0)
    look_alikes = find_look_alikes(predictor, target.output.min_patch, run.without_progress)
    patches = totals = lookalike_km2 = probable_km2 = None
    if map_result.polygons is not None:
        needs_camera = not input_scene.grid.is_georeferenced
        locate = camera.locate if camera and camera.is_georeferenced and needs_camera else None
        if predictor.scene_type == SAR and (patch_count or look_alikes):
            attribution = attribution.with_bright_targets(predictor.oil_scene.locate_bright_targets())
        patches = OilPatches(
            map_result.polygons, patch_count, look_alikes, predictor, attribution=attribution, locate=locate
        )
        totals = OilTotals.from_patches(patches.iter_oil(), has_previous=previous is not None)
    if map_result.areas.total_km2 is not None:
        lookalike_km2 = sum((patch.properties["area_km2"] for patch in look_alikes), 0.0)
        probable_km2 = totals.sum_km2(PROBABLE) if totals else None
    if look_alikes:
        run.feedback.info(describe_look_alikes(len(look_alikes)))
    limitation = _describe_limitation(predictor)
    run.feedback.info(limitation)
    if target.report and patches is not None and totals:
        sections = build_oil_report(map_result, patches, totals, limitation=limitation, camera=camera)
        write_report(target.report, tr("Oil in {name}", name=input_scene.name), sections, run)
    return OilResult(
        map=map_result,
        scene=predictor.scene_type,
        patch_count=patch_count,
        patches=patches,
        threshold=predictor.pcnn.threshold,
        linking=predictor.pcnn.linking,
        lookalike_km2=lookalike_km2,
        probable_km2=probable_km2,
    )


def _describe_limitation(predictor: OilPredictor) -> str:
    if predictor.published_stimulus is not None:
        return tr(
            "The published method maps the darker part of any image as oil, even if there is none. Use it only "
            "for comparison."
        )
    if predictor.correction is not None:
        return tr("Where the map is wrong, add a sample there and run again.")
    if predictor.scene_type == SAR:
        return tr(
            "Low-wind areas and natural films are also dark. Check each patch against the wind speed and its shape."
        )
    return tr(
        "Without samples, the map of an optical image is only a first estimate. Provide SAMPLES to improve it."
    )
