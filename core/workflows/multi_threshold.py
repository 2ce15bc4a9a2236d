"""Brightness classes by multi-level Otsu thresholding."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.colours import interpolate_colours
from ..base.errors import TerraSiftError
from ..base.summary import SummaryMixin
from ..clustering.brightness import ThresholdPredictor, measure_brightness
from ..clustering.method.multi_otsu import LevelHistogram, find_exact_cuts, refine_cuts, search_cuts
from ..i18n import tr
from ..legend import Legend
from ..optimisers.interface import Optimum
from ..optimisers.krill import DKHA, IKHA, KHA
from ..pipeline.mapping import MapTarget, OutputLike, map_scene
from ..pipeline.opening import ImageryLike, open_scene
from ..pipeline.reporting import build_map_sections, write_report
from ..pipeline.results import MapResult
from ..pipeline.run import LOCAL, Run, workflow
from ..pipeline.steps import Step
from ..raster.styles import CONFIDENCE_RAMP
from ..report import charts
from ..report.page import Section, SectionRole
from ..specifications.clustering import MULTI_THRESHOLD, THRESHOLD_METHOD, THRESHOLDS
from ..specifications.common import SEED

KRILL_HERDS = {"IKHA": IKHA(ordered=True), "DKHA": DKHA(ordered=True), "KHA": KHA(ordered=True)}


@dataclass(frozen=True, repr=False)
class ThresholdResult(SummaryMixin):
    """The class `map`, and the threshold `values`. A pixel equal to a threshold is in the lower class."""

    summary_fields = ("values", "map")

    map: MapResult
    values: list[float]


@workflow(MULTI_THRESHOLD)
def multi_threshold(
    imagery: ImageryLike,
    output: OutputLike = None,
    *,
    thresholds: int = THRESHOLDS.default,
    method: str = THRESHOLD_METHOD.default,
    seed: int = SEED.default,
    run: Run = LOCAL,
) -> ThresholdResult:
    """Threshold a band, or the mean of several, into brightness classes numbered from 1.

    Parameters
    ----------
    imagery : imagery
        A path, an open dataset, an xarray, a numpy array or a workflow's result; or `Imagery`, to select
        bands and an area of interest.
    output : path or MapOutput, optional
        The class map to write; by default, a temporary file. `MapOutput` adds a minimum mapping unit,
        polygons and a report.
    thresholds : int
        The number of thresholds, which is one less than the number of classes.
    method : {"exact", "IKHA", "DKHA", "KHA"}
        Dynamic programming, or a variant of the krill herd algorithm.
    seed : int
        The random seed. The same seed gives the same result.
    run : Run, optional
        Threads, a distributed scheduler, and callbacks for messages, progress and cancellation.

    Returns
    -------
    ThresholdResult
        `map`, and the thresholds' `values`.

    Examples
    --------
    >>> terrasift.multi_threshold("ndvi.tif", thresholds=3).values
    """
    target = MapTarget.stage(output, run)
    scene = open_scene(imagery, run)
    if len(scene.band_names) > 1:
        run.feedback.info(tr("Thresholding the mean of {count} bands.", count=len(scene.band_names)))
    measuring_run, mapping_run = run.steps(Step.MEASURE, Step.MAP)
    brightness, histogram = measure_brightness(scene, measuring_run)
    if len(histogram.counts) <= thresholds:
        raise TerraSiftError(
            tr(
                "THRESHOLDS is {value}, but {name} has only {count} distinct values; expected fewer than {count}.",
                value=thresholds,
                name=scene.name,
                count=len(histogram.counts),
            )
        )

    variance_table, optimum = histogram.compute_variance_table(), None
    if method == "exact":
        cuts = find_exact_cuts(variance_table, thresholds)
    else:
        cuts, optimum = search_cuts(
            variance_table, thresholds, KRILL_HERDS[method], np.random.default_rng(seed)
        )
        cuts = refine_cuts(variance_table, cuts)
    values = histogram.get_thresholds(cuts).tolist()

    predictor = ThresholdPredictor(tuple(values))
    map_result = map_scene(brightness, predictor, _build_legend(values), target, run=mapping_run)
    if target.report:
        sections = [
            *build_map_sections(map_result, map_result.areas),
            *_build_method_sections(histogram, cuts, optimum),
        ]
        write_report(target.report, tr("Brightness classes of {name}", name=scene.name), sections, run)
    return ThresholdResult(map_result, values)


def _build_legend(thresholds: list[float]) -> Legend:
    """Build a legend whose class names are the intervals between the thresholds."""
    labels = [f"{threshold:.7g}" for threshold in thresholds]
    intervals = [f"{lower} – {upper}" for lower, upper in zip(labels, labels[1:])]
    names = [f"≤ {labels[0]}", *intervals, f"> {labels[-1]}"]
    return Legend.numbered(names, interpolate_colours(CONFIDENCE_RAMP.colours, len(names)))


def _build_method_sections(
    histogram: LevelHistogram, cuts: np.ndarray, optimum: Optimum | None
) -> list[Section]:
    """Plot the thresholds on the cumulative histogram, and the optimiser's convergence if there is one."""
    cumulative_percent = 100 * histogram.counts.cumsum() / histogram.counts.sum()
    curves = [
        charts.Curve(tr("Pixels"), histogram.maxima, cumulative_percent),
        charts.Curve(tr("Thresholds"), histogram.get_thresholds(cuts), cumulative_percent[cuts - 1]),
    ]
    chart = charts.plot_lines(curves, tr("Value"), tr("% of pixels at or below"))
    sections = [Section(tr("Thresholds"), [chart], role=SectionRole.METHOD)]
    if optimum:
        curve = charts.Curve("", np.arange(len(optimum.history)), optimum.history)
        chart = charts.plot_lines([curve], tr("Evaluations"), tr("Fraction of variance unexplained"))
        sections.append(Section(tr("Convergence"), [chart], role=SectionRole.METHOD))
    return sections
