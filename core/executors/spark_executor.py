"""An executor that runs tasks on the executors of a Spark master."""

from __future__ import annotations

import os
import shutil
import socket
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from concurrent.futures import TimeoutError as FutureTimeoutError
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from ..base.errors import TerraSiftError
from ..base.feedback import Feedback
from ..base.packages import require_packages
from ..i18n import tr
from . import cluster
from .interface import POLL_SECONDS, Item, Result
from .threads import ThreadExecutor, wait_for_call

if TYPE_CHECKING:
    from pyspark import SparkContext

CONNECT_TIMEOUT_SECONDS = 5
WORKER_TIMEOUT_SECONDS = 60
TILES_PER_TASK = 4
_context_lock = threading.Lock()  # a process can have only one SparkContext


class SparkExecutor:
    """An `Executor` on a Spark context."""

    def __init__(self, context: SparkContext, submitters: ThreadExecutor) -> None:
        self._context, self._submitters = context, submitters

    def map(
        self, task: Callable[[Item], Result], items: Sequence[Item], feedback: Feedback, cost: int = 0
    ) -> Iterator[Result]:
        """Yield `task(item)` for each item, in order.

        Spark returns all results of a job at once, so the items are submitted in batches.
        """
        batch_size = TILES_PER_TASK * self._context.defaultParallelism
        batches = [items[start : start + batch_size] for start in range(0, len(items), batch_size)]
        for results in self._submitters.map(
            partial(self.collect, partial(cluster.run_task, task)), batches, feedback
        ):
            yield from map(cluster.unpack_result, results)

    def collect(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Run one Spark job, and return `function(item)` for each item."""
        try:
            partition_count = min(len(items), self._context.defaultParallelism)
            return self._context.parallelize(list(items), partition_count).map(function).collect()
        except Exception as error:
            raise cluster.make_cluster_error(error) from error


@contextmanager
def connect_executor(master: str, feedback: Feedback) -> Iterator[SparkExecutor]:
    """Yield an executor on a new Spark context.

    Its jobs end with the context, so a cancelled run leaves the cluster idle.
    """
    require_packages("pyspark")
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        raise TerraSiftError(tr("Spark needs Java; install a Java runtime, version 17 or later."))
    _check_reachable(master)
    if not _context_lock.acquire(blocking=False):
        raise TerraSiftError(tr("Another run is using Spark; wait for it to end."))
    try:
        with _create_context(master) as context, _start_submitters(context) as submitters:
            executor = SparkExecutor(context, submitters)
            probes = partial(
                executor.collect, cluster.make_version_probe(), range(context.defaultParallelism)
            )
            try:
                cluster.check_versions(wait_for_call(probes, feedback, WORKER_TIMEOUT_SECONDS))
            except FutureTimeoutError:
                raise cluster.make_no_workers_error(master) from None
            yield executor
    finally:
        _context_lock.release()


@contextmanager
def _start_submitters(context: SparkContext) -> Iterator[ThreadExecutor]:
    """Yield the threads that submit jobs.

    They must end before the context does: a job that is submitted during shutdown blocks indefinitely.
    """
    submitters = ThreadExecutor(2)
    try:
        yield submitters
    finally:
        with ThreadPoolExecutor(1) as closer:
            closed = closer.submit(submitters.close)
            while wait([closed], POLL_SECONDS).not_done:
                context.cancelAllJobs()


def _create_context(master: str) -> SparkContext:
    import pyspark

    configuration = pyspark.SparkConf().setMaster(master).setAppName("TerraSift")
    for name, value in {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}.items():
        configuration.setIfMissing(name, value)
    if master.startswith("local"):
        configuration.set("spark.driver.host", "127.0.0.1").set("spark.driver.bindAddress", "127.0.0.1")
        # QGIS adds its plugins and TerraSift's packages to sys.path at run time, not to PYTHONPATH.
        configuration.setExecutorEnv("PYTHONPATH", os.pathsep.join(filter(None, sys.path)))
    try:
        return pyspark.SparkContext(conf=configuration)
    except Exception as error:
        raise cluster.make_cluster_error(error) from error


def _check_reachable(master: str) -> None:
    """Fail quickly on an unreachable master, which Spark itself would retry for a minute."""
    if master.startswith("spark://") and "," not in master:
        try:
            url = urlsplit(master)
            socket.create_connection((url.hostname, url.port or 7077), CONNECT_TIMEOUT_SECONDS).close()
        except (OSError, ValueError) as error:
            raise cluster.make_unreachable_error(master) from error
