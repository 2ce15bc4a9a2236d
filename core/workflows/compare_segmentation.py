"""Segmentation metrics of a class map against a reference map."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..accuracy.fidelity import Fidelity, measure_fidelity
from ..accuracy.overlap import OverlapCounts, measure_overlap
from ..base.summary import SummaryMixin
from ..i18n import tr
from ..imagery.class_map_pair import ClassMapPair
from ..metrics import segmentation
from ..metrics.boundaries import compute_boundary_displacement_error
from ..pipeline.opening import Imagery, open_class_map, open_scene
from ..pipeline.rasters import RasterLike
from ..pipeline.run import LOCAL, Run, workflow
from ..pipeline.steps import Step
from ..specifications.accuracy import COMPARE_SEGMENTATION


@dataclass(frozen=True, repr=False)
class SegmentationScores(SummaryMixin):
    """Segmentation metrics. An undefined one is None.

    Attributes
    ----------
    iou, f1 : float or None
        The intersection over union and the F1 score.
    pri : float or None
        The probabilistic Rand index.
    voi : float
        The variation of information, in bits.
    gce : float
        The global consistency error.
    bde : float or None
        The boundary displacement error, in pixels.
    psnr, fsim : float or None
        The peak signal-to-noise ratio in dB, and the feature similarity index. Both require an image.
    """

    summary_fields = ("iou", "f1", "pri", "voi", "gce", "bde", "psnr", "fsim")

    iou: float | None
    f1: float | None
    pri: float | None
    voi: float
    gce: float
    bde: float | None
    psnr: float | None
    fsim: float | None


@workflow(COMPARE_SEGMENTATION)
def compare_segmentation(
    class_map: RasterLike,
    reference: RasterLike,
    image: RasterLike | None = None,
    *,
    match_by_overlap: bool = False,
    run: Run = LOCAL,
) -> SegmentationScores:
    """Score a class map against a reference map, on the pixels that are valid in both.

    For two binary masks, IoU and F1 are those of the non-zero class. Otherwise they are means over the classes,
    which are paired by name or by value.

    Parameters
    ----------
    class_map : raster
        A raster of class codes, or the result of another workflow.
    reference : raster
        The true classes, on any grid.
    image : raster, optional
        The image that was segmented, for PSNR and FSIM.
    match_by_overlap : bool
        Pair the classes so as to maximise the agreement, which suits clusters.
    run : Run, optional
        Threads, a cluster, and callbacks for messages, progress and cancellation.

    Returns
    -------
    SegmentationScores
        `iou`, `f1`, `pri`, `voi`, `gce`, `bde`, `psnr` and `fsim`.

    Examples
    --------
    >>> terrasift.compare_segmentation("oil.tif", "truth.tif").iou
    """
    predicted_map = open_class_map(class_map, run)
    reference_map = open_class_map(reference, run).align_to_grid(predicted_map.grid)
    comparing, measuring = run.select_executor(predicted_map.reader, reference_map.reader).steps(
        Step.COMPARE, Step.MEASURE
    )
    overlaps, boundaries = measure_overlap(predicted_map, reference_map, comparing)
    predicted_codes, reference_codes = (sorted(set(codes)) for codes in zip(*overlaps))
    predicted_map.check_class_count(len(predicted_codes))
    reference_map.check_class_count(len(reference_codes))
    contingency = np.array([[overlaps[row, column] for column in reference_codes] for row in predicted_codes])

    if match_by_overlap:
        ious = segmentation.compute_class_ious(contingency, segmentation.match_classes(contingency))
    elif all(len(set(codes) - {0}) <= 1 for codes in (predicted_codes, reference_codes)):
        ious = _compute_mask_iou(overlaps)
    else:
        pairs = _match_by_label(
            predicted_codes, reference_codes, ClassMapPair(predicted_map, reference_map), run
        )
        ious = segmentation.compute_class_ious(contingency, pairs)

    fidelity, boundary_error = Fidelity(), None
    if image is not None:
        scene = open_scene(Imagery(image, keep_collar=True), run, with_areas=False)
        fidelity = measure_fidelity(predicted_map, scene, measuring)
    if boundaries:
        boundary_error = compute_boundary_displacement_error(
            boundaries[0], boundaries[1], run.feedback.check_cancelled
        )
    return SegmentationScores(
        iou=float(ious.mean()) if ious.size else None,
        f1=float(segmentation.convert_iou_to_f1(ious).mean()) if ious.size else None,
        pri=segmentation.compute_rand_index(contingency),
        voi=segmentation.compute_variation_of_information(contingency),
        gce=segmentation.compute_global_consistency_error(contingency),
        bde=boundary_error,
        psnr=fidelity.psnr,
        fsim=fidelity.fsim,
    )


def _compute_mask_iou(overlaps: OverlapCounts) -> np.ndarray:
    """Return the IoU of the non-zero pixels as an array of one element, or of none if both masks are empty."""
    intersection = sum(count for codes, count in overlaps.items() if all(codes))
    union = sum(count for codes, count in overlaps.items() if any(codes))
    return np.array([intersection / union] if union else [])


def _match_by_label(
    predicted_codes: Sequence[int], reference_codes: Sequence[int], map_pair: ClassMapPair, run: Run
) -> list[segmentation.ClassPair]:
    """Pair the rows and columns of the contingency table by class name, or by value if there are no names."""
    run.feedback.info(
        tr("Classes are paired by name; for clusters, enable MATCH.")
        if map_pair.matches_by_name
        else tr("Classes are paired by value; for clusters, enable MATCH.")
    )
    columns_by_key = {key: column for column, key in enumerate(map_pair.get_class_keys(1, reference_codes))}
    predicted_keys = map_pair.get_class_keys(0, predicted_codes)
    return [(row, columns_by_key[key]) for row, key in enumerate(predicted_keys) if key in columns_by_key]
