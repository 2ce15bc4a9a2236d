"""Conversion of each workflow's result to the outputs of its algorithm, by output id."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from .messages import WorkflowResponse

if TYPE_CHECKING:
    from ..base.table import Table
    from ..clustering.centres import ClusterResult
    from ..desertification.change.history import MonitoringResult
    from ..desertification.change.transitions import Transitions
    from ..pipeline.results import MapResult
    from ..pipeline.zonal_areas import ZonalAreas
    from ..raster.class_histogram import Areas
    from ..timeseries.compositing import CompositeResult
    from ..timeseries.scene_collection import SceneCollection
    from ..workflows.assess_accuracy import Assessment
    from ..workflows.classify import ClassifyResult
    from ..workflows.compare_classifiers import ClassifierComparison
    from ..workflows.compare_optimisers import OptimiserComparison
    from ..workflows.compare_segmentation import SegmentationScores
    from ..workflows.desert_indices import IndicesResult
    from ..workflows.detect_change import ChangeResult
    from ..workflows.land_degradation import LandDegradation
    from ..workflows.multi_threshold import ThresholdResult
    from ..workflows.prepare_scene import PreparedScene
    from ..workflows.relabel import RelabelResult
    from ..workflows.review_oil import OilReview
    from ..workflows.segment_oil import OilResult
    from ..workflows.spectral_change import SpectralChangeResult
    from ..workflows.survey_oil import OilSurvey
    from ..workflows.train_unet import UnetResult
    from ..workflows.vegetation_trend import VegetationTrend

Outputs = dict[str, object]


def build_response(workflow: str, result: object) -> WorkflowResponse:
    """Return the outputs and the layers in the `result` of the named workflow."""
    response = _CONVERTERS[workflow](result)
    return response if isinstance(response, WorkflowResponse) else WorkflowResponse(response)


def _convert_area_table(table: Table) -> Outputs:
    return {"AREAS": table, "AREAS_JSON": table.to_json()}


def _convert_areas(areas: Areas) -> Outputs:
    return {**_convert_area_table(areas.table), "VALID_KM2": areas.total_km2}


def _convert_map_areas(result: MapResult) -> Outputs:
    return {**_convert_areas(result.areas), **_convert_area_table(result.area_table)}


def _convert_map(result: MapResult) -> Outputs:
    return {**_convert_map_areas(result), "POLYGONS": result.polygons}


def _convert_desert_map(result: MapResult) -> Outputs:
    return {**_convert_map(result), "DESERT_KM2": result.areas.desert_km2}


def _convert_change_totals(transitions: Transitions) -> Outputs:
    return {name.upper(): km2 for row in transitions.summary for name, km2 in row.items()}


def _convert_oil(result: OilResult) -> Outputs:
    return {
        **_convert_map_areas(result.map),
        "POLYGONS": result.patches,
        "SCENE_USED": result.scene,
        "OIL_KM2": result.oil_km2,
        "PROBABLE_KM2": result.probable_km2,
        "LOOKALIKE_KM2": result.lookalike_km2,
        "OIL_PIXELS": result.oil_pixels,
        "PATCHES": result.patch_count,
    }


def _convert_oil_survey(result: OilSurvey) -> Outputs:
    return {
        "FRAMES": result.frames,
        "POLYGONS": result.patches,
        "OIL_KM2": result.oil_km2,
        "PROBABLE_KM2": result.probable_km2,
        "PATCHES": len(result.patches),
    }


def _convert_oil_review(result: OilReview) -> Outputs:
    return {
        "OIL_KM2": result.oil_km2,
        "ACCEPTED_KM2": result.accepted_km2,
        "PROBABLE_KM2": result.probable_km2,
        "PATCHES": result.patch_count,
    }


def _convert_optimiser_comparison(result: OptimiserComparison) -> Outputs:
    return {"OUTPUT": result.table}


def _convert_clusters(result: ClusterResult) -> Outputs:
    return {**_convert_map(result.map), "CENTRES": result.centres, "CLUSTER_COUNT": result.count}


def _convert_fuzzy_clusters(result: ClusterResult) -> Outputs:
    return {**_convert_clusters(result), "PBM": result.pbm, "SWC": result.swc}


def _convert_thresholds(result: ThresholdResult) -> Outputs:
    return {**_convert_map(result.map), "VALUES": ",".join(f"{value:.9g}" for value in result.values)}


def _convert_relabelling(result: RelabelResult) -> Outputs:
    return {**_convert_desert_map(result.map), "CHANGES": result.changes}


def _convert_prepared_scene(result: PreparedScene) -> Outputs:
    return {"DATE": result.date}


def _convert_indices(result: IndicesResult) -> Outputs:
    return {**_convert_map_areas(result.map), "DESERT_KM2": result.areas.desert_km2}


def _convert_classification(result: ClassifyResult) -> Outputs:
    return {
        **_convert_desert_map(result.map),
        "OVERALL_ACCURACY": result.overall_accuracy,
        "KAPPA": result.kappa,
    }


def _convert_classifier_comparison(result: ClassifierComparison) -> Outputs:
    return {"OUTPUT": result.table, "SEPARABILITY": result.separability}


def _convert_change(result: ChangeResult) -> Outputs:
    return {**_convert_map_areas(result.map), **_convert_change_totals(result), "TRANSITIONS": result.table}


def _convert_spectral_change(result: SpectralChangeResult) -> Outputs:
    return {**_convert_map(result.map), "CHANGED_KM2": result.changed_km2}


def _convert_history(history: MonitoringResult) -> WorkflowResponse:
    overall, rate, interval = history.overall, history.fitted_rate(), history.net_interval
    outputs = {
        **_convert_change_totals(overall.total),
        **_convert_area_table(history.areas),
        "NET_LOW_KM2": interval and interval.low,
        "NET_HIGH_KM2": interval and interval.high,
        "FIRST_MAP": str(history.class_maps[0]),
        "LAST_MAP": str(history.class_maps[-1]),
        "CHANGE_MAP": str(overall.map.path),
        "NET_KM2_PER_YEAR": overall.compute_net_km2_per_year(),
        "FITTED_KM2_PER_YEAR": rate and rate.per_year,
        "FITTED_CI95": rate and rate.ci95,
        "VALID_KM2": overall.total.areas.total_km2,
        "TRANSITIONS": history.transitions,
        "CHANGES": history.changes,
        "REPORT": str(history.report),
    }
    return WorkflowResponse(outputs, [class_map.path for class_map in history.maps], overall.map.path)


def _convert_scenes(scenes: SceneCollection) -> Outputs:
    return {"OUTPUT": scenes, "SCENE_COUNT": len(scenes)}


def _convert_composite(result: CompositeResult) -> Outputs:
    return {"VALID_KM2": result.valid_km2, "COVERED_PERCENT": result.covered_percent}


def _convert_trend(result: VegetationTrend) -> Outputs:
    return {
        **_convert_map(result.map),
        **_convert_area_table(result.areas.table),  # by zone
        "CURVES": result.curves,
        "DECLINING_KM2": result.declining_km2,
        "IMPROVING_KM2": result.improving_km2,
    }


def _convert_degradation(result: LandDegradation) -> Outputs:
    return {
        **_convert_area_table(result.areas),
        "VALID_KM2": result.map.areas.total_km2,
        "INDICATORS": result.indicators,
        "TRANSITIONS": result.transitions,
        "DEGRADED_KM2": result.degraded_km2,
        "DEGRADED_PERCENT": result.degraded_percent,
    }


def _convert_unet_training(result: UnetResult) -> Outputs:
    return {"MEAN_IOU": result.mean_iou}


def _convert_zonal_areas(result: ZonalAreas) -> Outputs:
    return {**_convert_area_table(result.table), "TOTAL_KM2": result.whole.total_km2}


def _convert_points(points: Table) -> Outputs:
    return {"OUTPUT": points}


def _convert_assessment(result: Assessment) -> Outputs:
    return {
        **_convert_area_table(result.areas),
        "MATRIX": result.matrix,
        "OVERALL_ACCURACY": result.overall_accuracy,
        "WEIGHTED_ACCURACY": result.weighted_accuracy,
        "ACCURACY_CI95": result.accuracy_ci95,
        "KAPPA": result.kappa,
    }


def _convert_scores(scores: SegmentationScores) -> Outputs:
    return {name.upper(): score for name, score in vars(scores).items()}


def _convert_sample_files(paths: dict[str, Path]) -> WorkflowResponse:
    return WorkflowResponse({name.upper(): str(path) for name, path in paths.items()}, list(paths.values()))


_CONVERTERS: dict[str, Callable[..., Outputs | WorkflowResponse]] = {
    "apply_classifier": _convert_desert_map,
    "apply_unet": _convert_map,
    "assess_accuracy": _convert_assessment,
    "class_areas": _convert_zonal_areas,
    "classify_desertification": _convert_classification,
    "compare_classifiers": _convert_classifier_comparison,
    "compare_optimisers": _convert_optimiser_comparison,
    "compare_segmentation": _convert_scores,
    "composite": _convert_composite,
    "desert_indices": _convert_indices,
    "detect_change": _convert_change,
    "find_scenes": _convert_scenes,
    "fuzzy_cluster": _convert_fuzzy_clusters,
    "genetic_cluster": _convert_clusters,
    "land_degradation": _convert_degradation,
    "monitor_desertification": _convert_history,
    "multi_threshold": _convert_thresholds,
    "prepare_scene": _convert_prepared_scene,
    "relabel": _convert_relabelling,
    "review_oil": _convert_oil_review,
    "sample_data": _convert_sample_files,
    "sample_points": _convert_points,
    "segment_oil": _convert_oil,
    "spectral_change": _convert_spectral_change,
    "survey_oil": _convert_oil_survey,
    "train_unet": _convert_unet_training,
    "vegetation_trend": _convert_trend,
}
