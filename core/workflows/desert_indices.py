"""Spectral indices of desertification, and vegetation cover grades."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..desertification.change.grades import build_grade_legend, describe_grades, parse_cover_cuts
from ..i18n import tr
from ..imagery.scene import PixelBlock
from ..numerics import spectral_indices
from ..pipeline.mapping import CLASSES, MapOutput, MapTarget, map_scene
from ..pipeline.opening import ImageryLike, open_scene
from ..pipeline.reflectance import ReflectanceScene
from ..pipeline.reporting import build_limitations_section, build_map_sections, write_report
from ..pipeline.results import MapResult, RasterResult
from ..pipeline.run import LOCAL, Run, workflow
from ..pipeline.sampling import sample_scene
from ..pipeline.steps import Step
from ..pipeline.writing import Arrays
from ..raster.class_histogram import Areas
from ..raster.source import PathLike
from ..raster.styles import ColourRamp
from ..raster.writer import OutputLayer
from ..specifications.desertification import DESERT_INDICES
from ..vector.features import VectorLike

INDICES = "indices"  # the key of the predictor's index bands
DDI_SAMPLE_SIZE = 50_000  # pixels that the albedo-NDVI slope is fitted to
NDVI_RAMP = ColourRamp(-0.1, 0.9, ("#8c510a", "#e8d39a", "#b5cf6b", "#4d9a4d", "#0b4d2c"))


@dataclass(frozen=True, repr=False)
class IndicesResult(RasterResult):
    """The raster of indices, with its band `names`, and the `map` of grades."""

    summary_fields = ("path", "names", "areas")

    names: tuple[str, ...]
    map: MapResult

    @property
    def areas(self) -> Areas:
        """The area of each grade."""
        return self.map.areas


@workflow(DESERT_INDICES)
def desert_indices(
    imagery: ImageryLike,
    output: PathLike | None = None,
    *,
    bands: Mapping[str, int | str] | None = None,
    scale: float | None = None,
    offset: float | None = None,
    cuts: Sequence[float | str] = (),
    desert_classes: Sequence[object] = (),
    grades: PathLike | None = None,
    report: PathLike | None = None,
    zones: VectorLike | None = None,
    zone_field: str | None = None,
    run: Run = LOCAL,
) -> IndicesResult:
    """Compute spectral indices of desertification, and grade the vegetation cover.

    Parameters
    ----------
    imagery : imagery
        A path, an open dataset, an xarray, a numpy array or a workflow's result; or `Imagery`, to select
        bands and an area of interest.
    output : path, optional
        The GeoTIFF of indices to write; by default, a temporary file.
    bands : dict, optional
        The band number or name of "blue", "green", "red", "nir", "swir1" or "swir2", where the band names do
        not identify it.
    scale, offset : float, optional
        Reflectance is value × scale + offset.
    cuts : sequence of float
        Four vegetation cover thresholds between the grades, in %. By default 10, 30, 50 and 70.
    desert_classes : sequence
        The names or codes of the grades that count as desert. If it is empty, `desert_km2` is None.
    grades : path, optional
        The class map of grades to write; by default, a temporary file.
    report : path, optional
        The HTML report to write.
    zones : vectors, optional
        Polygons in which the class areas are also measured.
    zone_field : str, optional
        The field that contains the zone names.
    run : Run, optional
        Threads, a distributed scheduler, and callbacks for messages, progress and cancellation.

    Returns
    -------
    IndicesResult
        The indices, with their `names`; and the `map` and `areas` of the grades.

    Examples
    --------
    >>> terrasift.desert_indices("reflectance.tif").areas.table
    """
    thresholds = parse_cover_cuts(cuts)
    indices_path = run.stage_raster(output)
    target = MapTarget.stage(MapOutput(grades, report=report, zones=zones, zone_field=zone_field), run)
    legend = build_grade_legend(desert_classes, run.feedback)
    scene = open_scene(imagery, run)
    sampling_run, mapping_run = run.steps(Step.SAMPLE, Step.MAP)
    reflectance = ReflectanceScene.from_scene(
        scene, bands or {}, scale=scale, offset=offset, run=run.without_progress
    )

    sample = dict(zip(reflectance.roles, sample_scene(reflectance.scene, DDI_SAMPLE_SIZE, 0, sampling_run)))
    fitted_slope = (
        spectral_indices.fit_ddi_slope(sample) if spectral_indices.has_albedo_bands(sample) else None
    )
    ddi_slope = fitted_slope or 1.0
    names = tuple(spectral_indices.compute_indices(sample, ddi_slope))
    if "DDI" in names:
        run.feedback.info(f"DDI = {ddi_slope:.4g} NDVI - albedo")
    else:
        run.feedback.warn(
            tr("Some bands are missing, so only these indices are written: {names}.", names=", ".join(names))
        )

    layer = OutputLayer(indices_path, names, style=NDVI_RAMP, tags={"DDI_K": repr(ddi_slope)}, is_noisy=True)
    predictor = _IndicesPredictor(reflectance.roles, ddi_slope, thresholds)
    grade_map = map_scene(
        reflectance.scene, predictor, legend, target, run=mapping_run, extras={INDICES: layer}
    )
    if target.report:
        sections = [
            *build_map_sections(grade_map, grade_map.areas),
            build_limitations_section(describe_grades(thresholds)),
        ]
        write_report(target.report, tr("Vegetation cover of {name}", name=scene.name), sections, run)
    return IndicesResult(run.staging.get_destination(indices_path), indices_path, names=names, map=grade_map)


@dataclass(frozen=True)
class _IndicesPredictor:
    roles: tuple[str, ...]
    ddi_slope: float
    cuts: tuple[float, ...]
    halo: int = 0

    def predict(self, pixels: PixelBlock) -> Arrays:
        bands = dict(zip(self.roles, pixels.values))
        indices = np.array(list(spectral_indices.compute_indices(bands, self.ddi_slope).values()))
        return {INDICES: indices, CLASSES: spectral_indices.classify_grades(bands, self.cuts)}
