"""Detection of oil in a directory of drone frames, merged into one list of georeferenced patches."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..base.errors import TerraSiftError
from ..base.summary import SummaryMixin
from ..i18n import tr
from ..oil.attribution import Attribution, MetricPlane
from ..oil.constants import WGS84
from ..oil.drone.camera import MAX_OFF_NADIR_DEGREES
from ..oil.drone.detection import Detection, detect_patches
from ..oil.drone.detection_merging import POSITION_ERROR_METRES, merge_detections
from ..oil.drone.flight import GEOREFERENCED, OBLIQUE, UNREADABLE, UNTAGGED, Flight
from ..oil.drone.report import build_flight_report
from ..oil.drone.samples import fit_flight_correction, group_samples_by_frame
from ..oil.drone.tables import PolygonTable, build_frame_table, build_stain_table, count_frames
from ..oil.encoder import MissingEncoderError
from ..oil.fitting import OilSettings
from ..oil.method.sample_correction import SampleCorrection
from ..oil.samples import LabelledCells
from ..oil.totals import OilTotals
from ..oil.verdicts import PROBABLE
from ..pipeline.reporting import write_report
from ..pipeline.run import LOCAL, Run, workflow
from ..pipeline.steps import Step
from ..raster.source import PathLike
from ..specifications.common import MIN_PATCH, SEED
from ..specifications.oil import OPTIMISER, SENSITIVITY, SURVEY_OIL
from ..vector.features import VectorLike


@dataclass(frozen=True, repr=False)
class OilSurvey(SummaryMixin):
    """The result of `survey_oil`.

    Attributes
    ----------
    frames : PolygonTable
        Every frame, with its footprint if it is georeferenced.
    patches : PolygonTable
        One polygon for each stain, largest first.
    oil_km2, probable_km2 : float or None
        The area of all patches and of the probable ones, or None if no frame is georeferenced.
    """

    summary_fields = ("oil_km2", "patches", "frames")

    frames: PolygonTable
    patches: PolygonTable
    oil_km2: float | None
    probable_km2: float | None


class _SegmentedFrames(NamedTuple):
    """The oil in the frames of a flight, before merging."""

    oil_fractions: dict[int, float]  # by the index of each readable frame
    detections: list[Detection]
    max_cell_metres: float


@workflow(SURVEY_OIL)
def survey_oil(
    folder: PathLike,
    *,
    samples: VectorLike | None = None,
    oil_field: str | None = None,
    scene: str | None = None,
    sensitivity: float = SENSITIVITY.default,
    encoder: PathLike | None = None,
    optimiser: str = OPTIMISER.default,
    height: float | None = None,
    min_patch: float = MIN_PATCH.default,
    report: PathLike | None = None,
    seed: int = SEED.default,
    sources: VectorLike | None = None,
    previous: VectorLike | None = None,
    run: Run = LOCAL,
) -> OilSurvey:
    """Detect the oil in a drone flight, and count each stain once.

    Parameters
    ----------
    folder : path
        The directory of the frames, with their EXIF and XMP tags. Subdirectories are searched too.
    samples : vectors, optional
        Labelled points, lines or polygons that correct the result in every frame. They are in map
        coordinates, or in an image's pixel coordinates if their field "frame" has the name of that image.
    oil_field : str, optional
        The field of `samples` that is 1 for oil and 0 for background. By default it is "oil"; if there is no
        such field, every sample is oil.
    scene : str, optional
        "on ground" or "on water". By default, oil is detected on both.
    sensitivity : float
        From 0 to 1. A higher value detects fainter oil, with more false alarms.
    encoder : str or path, optional
        "facebook/dinov2-small", which is the default and is downloaded once; a directory that contains it; or
        "none". Without it, oil on the ground needs `samples`.
    optimiser : str
        The optimiser that tunes the PCNN: "HSOA", "SOA", "TEO", "WOA", "FPA", "PSO" or "BA".
    height : float, optional
        The height above ground level, in metres. By default, each frame's height above the take-off point.
    min_patch : float
        The minimum mapping unit, in m². Smaller patches are omitted.
    report : path, optional
        The HTML report to write.
    seed : int
        The random seed. The same seed gives the same result.
    sources : vectors, optional
        Platforms, wells, pipelines or vessel positions. Each patch gets the nearest.
    previous : vectors, optional
        The polygons of an earlier run. A patch that is near none of its oil is marked as new.
    run : Run, optional
        Threads, and callbacks for messages, progress and cancellation.

    Returns
    -------
    OilSurvey
        `oil_km2`, and `patches` and `frames` as polygons in longitude and latitude.

    Examples
    --------
    >>> terrasift.survey_oil("flight_3", samples="samples.gpkg", report="flight_3.html").oil_km2
    """
    report_path = run.staging.stage(report) if report else None
    opening_run, fitting_run, mapping_run = run.local.steps(Step.OPEN, Step.SAMPLE, Step.MAP)
    flight = Flight.from_directory(Path(folder), height, opening_run)
    plane = (
        MetricPlane.from_point(WGS84, *flight.to_geographic(np.zeros((1, 2)))[0])
        if flight.crs
        else MetricPlane(WGS84)
    )
    attribution = Attribution.from_inputs(plane, sources, previous, POSITION_ERROR_METRES)
    settings = OilSettings(
        scene=scene,
        sensitivity=sensitivity,
        optimiser=optimiser,
        encoder=encoder,
        seed=seed,
        is_optical=True,
        expects_samples=samples is not None,
    ).with_loaded_encoder(run.feedback)
    samples_by_frame = group_samples_by_frame(flight, samples, oil_field, run)
    correction, labelled_cells = fit_flight_correction(
        flight, samples_by_frame, settings, _disable_notes(fitting_run)
    )

    oil_fractions, detections, max_cell_metres = _segment_frames(
        flight,
        settings,
        correction=correction,
        labelled_cells=labelled_cells,
        with_close_ups=bool(report_path),
        run=_disable_notes(mapping_run),
    )
    if not oil_fractions:
        raise TerraSiftError(tr('FOLDER="{path}" contains no readable image.', path=folder))

    merged = merge_detections(detections, flight.footprints, max_cell_metres, run.feedback)
    stains = [stain for stain in merged if stain.area >= min_patch]
    frames, patches = (
        build_frame_table(flight, oil_fractions, detections),
        build_stain_table(flight, stains, attribution),
    )
    totals = OilTotals.from_patches(patches, has_previous=previous is not None)
    oil_km2 = sum(stain.area for stain in stains) / 1e6 if count_frames(frames, GEOREFERENCED) else None
    _warn_of_unmeasured_frames(frames, run)
    if flight.crs and height is None:
        run.feedback.note(
            tr("Heights are relative to the take-off point. If the terrain is higher or lower, set HEIGHT.")
        )
    if report_path:
        sections = build_flight_report(
            flight, stains, patches=patches, frames=frames, oil_km2=oil_km2, totals=totals
        )
        write_report(report_path, tr("Oil in {name}", name=Path(folder).resolve().name), sections, run)
    return OilSurvey(frames, patches, oil_km2, None if oil_km2 is None else totals.sum_km2(PROBABLE))


def _segment_frames(
    flight: Flight,
    settings: OilSettings,
    *,
    correction: SampleCorrection | None,
    labelled_cells: Mapping[int, LabelledCells],
    with_close_ups: bool,
    run: Run,
) -> _SegmentedFrames:
    oil_fractions, detections, max_cell_metres = {}, [], 0.0
    for index, (frame, frame_run) in enumerate(zip(flight.frames, run.split(len(flight.frames)))):
        if frame.status == UNREADABLE:
            continue
        try:
            predictor = flight.fit_frame(index, settings, frame_run)
        except MissingEncoderError:
            raise
        except TerraSiftError as error:  # one corrupt file must not abort the flight
            run.feedback.warn(str(error))
            continue
        if correction:
            predictor = predictor.with_correction(correction, labelled_cells.get(index), frame_run)
        is_oil = predictor.segment_cells(frame_run.without_progress)
        oil_fractions[index] = float(is_oil.mean())
        if frame.camera.is_georeferenced:
            detections += detect_patches(
                flight, index, predictor=predictor, is_oil=is_oil, with_close_ups=with_close_ups
            )
            cell_metres = (frame.camera.pixel_metres or 0) * predictor.oil_scene.cells.cell_size
            max_cell_metres = max(max_cell_metres, cell_metres)
    return _SegmentedFrames(oil_fractions, detections, max_cell_metres)


def _disable_notes(run: Run) -> Run:
    """Discard notes and information messages, which would otherwise be logged for every frame."""
    return replace(run, feedback=replace(run.feedback, info=lambda text: None, on_note=lambda text: None))


def _warn_of_unmeasured_frames(frames: PolygonTable, run: Run) -> None:
    if count := count_frames(frames, OBLIQUE):
        run.feedback.warn(
            tr(
                "Frames more than {angle}° off nadir, for which no area is measured: {count}.",
                angle=MAX_OFF_NADIR_DEGREES,
                count=count,
            )
        )
    if count := count_frames(frames, UNTAGGED):
        run.feedback.warn(
            tr(
                "Frames without position, height, attitude or focal length tags, for which no area is measured: "
                "{count}.",
                count=count,
            )
        )
    if count := count_frames(frames, UNREADABLE):
        run.feedback.warn(tr("Files skipped because they are not readable images: {count}.", count=count))
