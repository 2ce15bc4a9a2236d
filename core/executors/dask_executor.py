"""An executor that runs tasks on the workers of a Dask scheduler."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

from ..base.errors import RunCancelledError, TerraSiftError
from ..base.feedback import Feedback
from . import cluster
from .interface import POLL_SECONDS, Item, Result, iter_ordered_results
from .threads import wait_for_call

if TYPE_CHECKING:
    from distributed import Client, Future

CONNECT_TIMEOUT_SECONDS = 5
WORKER_TIMEOUT_SECONDS = 15


class DaskExecutor:
    """An `Executor` on a connected Dask client."""

    def __init__(self, client: Client, address: str) -> None:
        self._client, self._address = client, address
        self._last_worker_time = time.monotonic()

    def count_threads(self) -> int:
        """Return the number of worker threads, or raise if there has been none for WORKER_TIMEOUT_SECONDS."""
        thread_count = sum(self._client.nthreads().values())
        if thread_count:
            self._last_worker_time = time.monotonic()
        elif time.monotonic() - self._last_worker_time > WORKER_TIMEOUT_SECONDS:
            raise cluster.make_no_workers_error(self._address)
        return thread_count

    def map(
        self, task: Callable[[Item], Result], items: Sequence[Item], feedback: Feedback, cost: int = 0
    ) -> Iterator[Result]:
        """Yield `task(item)` for each item, in order."""
        with _convert_cluster_errors():
            # As a future, `task` is sent once, and is recomputed if the worker that stores it dies.
            task_future = self._client.submit(partial(_return_task, task), pure=False)
            submit = partial(self._client.submit, cluster.run_task, task_future, pure=False)
            max_pending = 2 * self.count_threads() + 2
            for result in iter_ordered_results(
                submit, self._is_ready, items, max_pending=max_pending, feedback=feedback
            ):
                yield cluster.unpack_result(result)

    def _is_ready(self, future: Future) -> bool:
        import distributed

        with suppress(distributed.TimeoutError):
            future.exception(POLL_SECONDS)
        if not future.done():
            self.count_threads()
        return future.done()


@contextmanager
def connect_executor(address: str, feedback: Feedback) -> Iterator[DaskExecutor]:
    """Yield an executor once the cluster has a worker with matching versions.

    Closing the client drops all its tasks, so a cancelled run leaves the cluster idle.
    """
    import distributed

    warnings.filterwarnings("ignore", category=distributed.versions.VersionMismatchWarning)
    try:
        client = wait_for_call(
            partial(distributed.Client, address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False),
            feedback,
        )
    except (OSError, ValueError) as error:
        raise cluster.make_unreachable_error(address) from error
    try:
        executor = DaskExecutor(client, address)
        with _convert_cluster_errors():
            while not executor.count_threads():
                feedback.check_cancelled()
                time.sleep(POLL_SECONDS)
            _check_versions(client, feedback)
        yield executor
    finally:
        client.close()


def _check_versions(client: Client, feedback: Feedback) -> None:
    versions = client.get_versions()

    def describe_versions(node: dict[str, dict[str, str]]) -> str:
        python = ".".join(node["packages"]["python"].split(".")[:2])
        return f"Python {python}, distributed {node['packages']['distributed']}"

    for node in (versions["scheduler"], *versions["workers"].values()):
        if describe_versions(node) != describe_versions(versions["client"]):
            raise cluster.make_version_mismatch_error(
                describe_versions(node), describe_versions(versions["client"])
            )
    cluster.check_versions(
        wait_for_call(partial(client.run, cluster.make_version_probe()), feedback).values()
    )


def _return_task(task: Item) -> Item:
    return task


@contextmanager
def _convert_cluster_errors() -> Iterator[None]:
    """Re-raise the client's exceptions as TerraSiftError."""
    try:
        yield
    except (TerraSiftError, RunCancelledError):
        raise
    except (Exception, CancelledError) as error:
        raise cluster.make_cluster_error(error) from error
