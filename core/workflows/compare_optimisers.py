"""Comparison of the optimisers, by repeated runs on the PCNN tuning problem of one scene."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import mannwhitneyu

from ..base.errors import TerraSiftError
from ..base.summary import SummaryMixin
from ..base.table import Table
from ..i18n import tr
from ..imagery.scene import Scene
from ..oil.fitting import OilSettings, fit_oil
from ..oil.method.hsoa_tuning import CrossEntropyFitness
from ..oil.method.optimisers import OPTIMISERS, PUBLISHED_HSOA
from ..optimisers.interface import Optimiser
from ..pipeline.opening import ImageryLike, open_scene
from ..pipeline.reporting import write_report
from ..pipeline.run import LOCAL, Run, workflow
from ..pipeline.steps import Step
from ..raster.source import PathLike
from ..report import charts
from ..report.page import Section
from ..specifications.common import SEED
from ..specifications.oil import COMPARE_OPTIMISERS, RUNS

BASELINE = "HSOA"
SIGNIFICANCE_LEVEL = 0.05
_COLUMNS = {
    "optimiser": str,
    "runs": int,
    "evaluations": int,
    **dict.fromkeys(("mean", "std", "best", "worst", "seconds", "p_value"), float),
    "against_hsoa": str,
}


@dataclass(frozen=True)
class OptimiserTrials:
    """The runs of one optimiser.

    Attributes
    ----------
    histories : (run_count, evaluation_count) array
        The lowest cost after each evaluation.
    seconds : (run_count,) array
        The duration of each run.
    """

    histories: np.ndarray
    seconds: np.ndarray

    @property
    def costs(self) -> np.ndarray:
        """The final cost of each run."""
        return self.histories[:, -1]


@dataclass(frozen=True, repr=False)
class OptimiserComparison(SummaryMixin):
    """The result of `compare_optimisers`: a row of statistics for each optimiser, and its trials by name."""

    summary_fields = ("table",)

    table: Table
    trials: Mapping[str, OptimiserTrials]


@workflow(COMPARE_OPTIMISERS)
def compare_optimisers(
    imagery: ImageryLike,
    *,
    runs: int = RUNS.default,
    scene: str | None = None,
    report: PathLike | None = None,
    seed: int = SEED.default,
    run: Run = LOCAL,
) -> OptimiserComparison:
    """Tune one scene's PCNN repeatedly with each optimiser, with equal budgets of evaluations.

    Each optimiser is tested against HSOA with the Wilcoxon rank-sum test.

    Parameters
    ----------
    imagery : imagery
        A path, an open dataset, an xarray, a numpy array or a result; or `Imagery`, to select bands and an
        area of interest.
    runs : int
        The number of runs of each optimiser.
    scene : str, optional
        "on ground", "on water" or "SAR". By default it is inferred from the image.
    report : path, optional
        The HTML report to write.
    seed : int
        The random seed. The same seed gives the same costs.
    run : Run, optional
        Threads, a cluster, and callbacks for messages, progress and cancellation.

    Returns
    -------
    OptimiserComparison
        `table`, and each optimiser's `trials`.

    Examples
    --------
    >>> terrasift.compare_optimisers("sentinel1_vv.tif", runs=10).table
    """
    report_path = run.staging.stage(report) if report else None
    input_scene = open_scene(imagery, run, with_areas=False)
    fitting_run, comparison_run = run.steps(Step.FIT, Step.LONG_TRAINING)
    fitness = _build_fitness(input_scene, scene, fitting_run)
    fitness(fitness.bounds.lower)  # so that no run's duration includes JIT compilation

    optimisers = {**OPTIMISERS, "HSOA as published": PUBLISHED_HSOA}
    optimiser_runs = comparison_run.split(len(optimisers))
    trials = {}
    for index, (name, optimiser) in enumerate(optimisers.items()):
        seeds = [(seed, index, trial_index) for trial_index in range(runs)]
        trials[name] = _run_trials(fitness, optimiser, seeds, optimiser_runs[index])

    result = OptimiserComparison(
        Table(_COLUMNS, [_summarise_trials(name, trials) for name in trials]), trials
    )
    for row in result.table:
        run.feedback.info(f"{row['optimiser']}: {row['mean']:.6f} ± {row['std']:.6f}")
    if report_path:
        write_report(
            report_path, tr("Optimisers on {name}", name=input_scene.name), _build_sections(result), run
        )
    return result


def _build_fitness(scene: Scene, scene_type: str | None, run: Run) -> CrossEntropyFitness:
    """Build the scene's cost function, on the published stimulus if the networks detect no oil."""
    fitness = fit_oil(scene, OilSettings(scene_type, land=False), run).build_fitness()
    if not fitness.has_seeds:
        run.feedback.warn(
            tr("No oil was detected, so the optimisers are compared on the published method's stimulus.")
        )
        fitness = fit_oil(scene, OilSettings(scene_type, land=False, as_published=True), run).build_fitness()
    if not fitness.has_seeds:
        raise TerraSiftError(
            tr("{name} has a constant value; expected an image that shows oil.", name=scene.name)
        )
    return fitness


def _run_trials(
    fitness: CrossEntropyFitness, optimiser: Optimiser, seeds: Sequence[Sequence[int]], run: Run
) -> OptimiserTrials:
    """Run the optimiser once for each seed, serially so that the durations are comparable."""
    histories, seconds = [], []
    for trial_index, seed in enumerate(seeds):
        run.feedback.set_progress(trial_index / len(seeds))
        start = time.perf_counter()
        histories.append(fitness.minimise(optimiser, np.random.default_rng(seed), run.feedback).history)
        seconds.append(time.perf_counter() - start)
    return OptimiserTrials(np.array(histories), np.array(seconds))


def _summarise_trials(name: str, trials: Mapping[str, OptimiserTrials]) -> tuple[object, ...]:
    """Build one optimiser's row of the table."""
    costs = trials[name].costs
    statistics = costs.mean(), costs.std(ddof=1), costs.min(), costs.max(), trials[name].seconds.mean()
    row = (name, *trials[name].histories.shape, *map(float, statistics))
    if name == BASELINE:
        return (*row, None, None)
    test = mannwhitneyu(costs, trials[BASELINE].costs)  # the rank-sum test, corrected for ties
    direction = "worse" if test.statistic > len(costs) ** 2 / 2 else "better"
    return (*row, float(test.pvalue), direction if test.pvalue < SIGNIFICANCE_LEVEL else "same")


def _build_sections(result: OptimiserComparison) -> list[Section]:
    min_cost = min(trials.costs.min() for trials in result.trials.values())
    curves = [
        charts.Curve(
            name, np.arange(1, trials.histories.shape[1] + 1), trials.histories.mean(axis=0) - min_cost + 1e-7
        )
        for name, trials in result.trials.items()
    ]
    explanation = tr(
        "The cost is the cross-entropy of the PCNN's segmentation, relative to that when no neuron fires; lower is "
        "better. Each optimiser is tested against HSOA with the Wilcoxon rank-sum test at the 5 % level. A lower "
        "cost does not always mean a more accurate map."
    )
    convergence = charts.plot_lines(
        curves, tr("Evaluations"), tr("Mean cost above the minimum"), logarithmic=True
    )
    return [Section(tr("Results"), [explanation, result.table]), Section(tr("Convergence"), [convergence])]
