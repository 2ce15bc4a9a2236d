"""Compare the measured timings with the project's performance targets."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..markdown import print_header, print_row
from . import jobs
from .jobs import Job
from .runner import EIGHT_THREADS, BenchmarkRunner
from .timing import CommandError, Timing, build_module_command, get_system_environment, time_once


class PerformanceTarget(NamedTuple):
    """A row of the table of targets. `measure` returns the text of its last cell."""

    description: str
    target: str
    measure: Callable[[BenchmarkRunner], str]


def _format_ratio(numerator: Timing, denominator: Timing) -> str:
    return f"{numerator.seconds / denominator.seconds:.1f}×"


def _compare_jobs(job: Job, baseline: Job, runner: BenchmarkRunner) -> str:
    return _format_ratio(runner.get_timing(job), runner.get_timing(baseline))


def _compute_net_cpu_seconds(
    runner: BenchmarkRunner, job: Job, large_variant: str = "large", small_variant: str = "small"
) -> float:
    """Subtract the CPU time on the small input, which approximates start-up, from that on the large one."""
    return (
        runner.get_timing(job, large_variant).cpu_seconds - runner.get_timing(job, small_variant).cpu_seconds
    )


def _compare_with_k_means(runner: BenchmarkRunner) -> str:
    k_means, in_qgis, in_python = (
        runner.get_timing(jobs.CLUSTERING, variant) for variant in (jobs.K_MEANS_PEER, "large", "python")
    )
    return f"{_format_ratio(k_means, in_qgis)}; from Python, {_format_ratio(k_means, in_python)}"


def _compare_clustering_option(job: Job, runner: BenchmarkRunner) -> str:
    write_seconds = runner.write_seconds[job.name]
    return (
        f"{_compare_jobs(job, jobs.CLUSTERING, runner)}; "
        f"{runner.get_timing(job).seconds / write_seconds:.1f}× the {write_seconds:.1f} s of writing"
    )


def _compare_with_decoding(runner: BenchmarkRunner) -> str:
    job, peer = jobs.THRESHOLDING_JP2, jobs.DECODING_PEER
    decode_seconds = _compute_net_cpu_seconds(runner, job, peer, f"{peer}, small")
    return f"{_compute_net_cpu_seconds(runner, job) / decode_seconds:.1f}"


def _compare_date_counts(runner: BenchmarkRunner) -> str:
    ratio = _compare_jobs(jobs.FIFTY_DATES, jobs.TEN_DATES, runner)
    return f"{ratio}; {runner.get_timing(jobs.FIFTY_DATES).peak_megabytes:.0f} MB"


def _compute_unet_throughput(runner: BenchmarkRunner) -> str:
    size = jobs.scale_length(jobs.UNET_SIZE, runner.large_inputs.size)
    megapixels = (size**2 - jobs.SMALL_SIZE**2) / 1e6
    current, old = (megapixels / _compute_net_cpu_seconds(runner, job) for job in (jobs.UNET, jobs.OLD_UNET))
    return f"{current:.1f}; with 0.1.0's network, {old:.1f}"


def _find_peak_memory(runner: BenchmarkRunner) -> str:
    peaks = [
        timing.peak_megabytes for (_, variant), timing in runner.timings.items() if variant == EIGHT_THREADS
    ]
    return f"{max(peaks):.0f} MB at most"


def _compare_with_system_numba(runner: BenchmarkRunner) -> str:
    environment = {
        **get_system_environment(),
        "TERRASIFT_HOME": os.environ["TERRASIFT_HOME"],
        "TERRASIFT_QGIS": "system",
    }
    launcher = Path(__file__).resolve().parents[2] / "scripts" / "run"
    command = [launcher, "python", *build_module_command("probes", "time_kernels")[1:]]
    system_seconds = float(time_once(command, runner.small_inputs.directory, environment).output.split()[-1])
    return f"{system_seconds / runner.small_inputs.run_probe('time_kernels'):.1f}×"


def _measure_compilation(runner: BenchmarkRunner) -> str:
    inputs = runner.small_inputs
    with tempfile.TemporaryDirectory() as cache_directory:
        environment = {**os.environ, "NUMBA_CACHE_DIR": cache_directory}
        uncached = time_once(inputs.build_command(jobs.CLUSTERING), inputs.directory, environment)
    return f"{uncached.seconds - runner.get_timing(jobs.CLUSTERING, 'small').seconds:.1f} s"


def _measure_cancel_latency(runner: BenchmarkRunner) -> str:
    return f"{runner.large_inputs.run_probe('measure_cancel_latency'):.1f} s"


TARGETS = [
    PerformanceTarget("clustering's speed, against scikit-learn's", "2×", _compare_with_k_means),
    *(
        PerformanceTarget(
            f"its time {job.name}",
            "2× the plain run, or 1.3× the writing alone",
            partial(_compare_clustering_option, job),
        )
        for job in jobs.CLUSTERING_OPTIONS
    ),
    PerformanceTarget(
        "`multithreshold`'s time, against clustering's",
        "1×",
        partial(_compare_jobs, jobs.THRESHOLDING, jobs.CLUSTERING),
    ),
    PerformanceTarget(
        "its CPU time on JPEG 2000, without starting, in decodes", "one decode", _compare_with_decoding
    ),
    PerformanceTarget(
        "an AREA in a huge mosaic, against a small scene",
        "1.5×",
        partial(_compare_jobs, jobs.AREA_IN_MOSAIC, jobs.AREA_IN_SCENE),
    ),
    PerformanceTarget("monitoring 50 dates, against 10", "5×; 800 MB", _compare_date_counts),
    PerformanceTarget(
        "`applyunet`'s megapixels a CPU second, without starting", "2.4", _compute_unet_throughput
    ),
    PerformanceTarget(f"memory on {EIGHT_THREADS}", "1500 MB", _find_peak_memory),
    PerformanceTarget(
        "the kernels' time on Debian's numba, against this one", "2×", _compare_with_system_numba
    ),
    PerformanceTarget("compiling, on the first clustering after installing", "", _measure_compilation),
    PerformanceTarget(
        "the longest wait for Cancel, in clustering with polygons and a report", "", _measure_cancel_latency
    ),
]


def print_targets(runner: BenchmarkRunner) -> None:
    """Print each target beside its measurement. `runner` must have timed all jobs."""
    print_header("## Targets", "Work", "Target", "Measured")
    for description, target, measure in TARGETS:
        try:
            measurement = measure(runner)
        except (CommandError, KeyError, ValueError, ZeroDivisionError) as error:  # also if its job failed
            print(repr(error), file=sys.stderr)
            runner.failures.append(description)
            measurement = "failed"
        print_row(description, target, measurement)
