"""Measure clustering on two local single-core workers: wall time per scene, and client and scheduler CPU time.

python -m terrasift.benchmarks.speed.engines [dask] [spark]
"""

from __future__ import annotations

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from support.clusters import start_dask_cluster, start_spark_cluster

from ...core.base.feedback import SILENT
from ...core.pipeline.run import Run
from ...core.workflows.fuzzy_cluster import fuzzy_cluster
from ..markdown import print_row


def time_per_scene(engine: str, scheduler: str, scheduler_clock: Callable[[], float] | None = None) -> None:
    """Print the marginal time of one scene for each output format.

    That is half the difference between mosaics of three scenes and of one, which excludes connecting and fitting.
    """
    clocks = [time.perf_counter, time.process_time, *filter(None, [scheduler_clock])]
    with Run(SILENT, scheduler).started() as run:

        def time_mosaic(mosaic: str, suffix: str) -> np.ndarray:
            start_times = [clock() for clock in clocks]
            fuzzy_cluster(f"mosaics/{mosaic}", f"out/{engine}_{mosaic}{suffix}", clusters=7, run=run)
            return np.subtract([clock() for clock in clocks], start_times)

        time_mosaic("one.vrt", ".first.vrt")  # warm-up, in which the workers load their kernels
        for suffix in (".tif", ".vrt"):
            seconds = (time_mosaic("three.vrt", suffix) - time_mosaic("one.vrt", suffix)) / 2
            print_row(engine, f"`{suffix}`", *seconds.tolist(), *[""] * (3 - len(clocks)))


def time_dask() -> None:
    """Print the rows of a local Dask cluster."""
    import distributed

    with start_dask_cluster() as (address, _), distributed.Client(address, set_as_default=False) as client:
        time_per_scene("Dask", address, partial(client.run_on_scheduler, time.process_time))


def time_spark() -> None:
    """Print the rows of a local Spark cluster."""
    with tempfile.TemporaryDirectory() as directory, start_spark_cluster(Path(directory)) as master_url:
        time_per_scene("Spark", master_url)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        {"dask": time_dask, "spark": time_spark}[name]()
