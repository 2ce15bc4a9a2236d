"""An executor that runs tasks on local threads."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait

from ..base.feedback import Feedback
from .interface import POLL_SECONDS, Item, Result, iter_ordered_results

MAX_THREAD_COUNT = 8  # each thread buffers a tile, and more would be I/O-bound
TILE_BUDGET_BYTES = 500 * 2**20  # for all tiles that are being computed or wait to be written


class ThreadExecutor:
    """An `Executor` on `count` threads; by default, TERRASIFT_THREADS or the number of cores."""

    def __init__(self, count: int | None = None) -> None:
        self.count = count or _get_default_thread_count()
        # The allocator retains freed memory per thread, so items with a high cost need a smaller pool.
        self._pools = [ThreadPoolExecutor(size + 1, "terrasift") for size in range(self.count)]

    def __enter__(self) -> ThreadExecutor:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Cancel the tasks that have not started, and wait for the others."""
        for pool in self._pools:
            pool.shutdown(cancel_futures=True)

    def map(
        self, task: Callable[[Item], Result], items: Sequence[Item], feedback: Feedback, cost: int = 0
    ) -> Iterator[Result]:
        """Yield `task(item)` for each item, in order.

        At least two items are always pending, so that reading and writing overlap.
        """
        max_pending = max(2, min(self.count + 2, TILE_BUDGET_BYTES // max(cost, 1)))
        pool = self._pools[min(max_pending, self.count) - 1]
        return iter_ordered_results(
            lambda item: pool.submit(task, item),
            _has_finished,
            items,
            max_pending=max_pending,
            feedback=feedback,
        )


def _get_default_thread_count() -> int:
    requested = os.environ.get("TERRASIFT_THREADS", "")
    return (
        int(requested)
        if requested.isdecimal() and int(requested)
        else min(MAX_THREAD_COUNT, os.cpu_count() or 1)
    )


def wait_for_call(
    call: Callable[[], Result], feedback: Feedback, timeout_seconds: float = float("inf")
) -> Result:
    """Return the result of a blocking `call`, or raise on cancellation or after `timeout_seconds`."""
    pool, deadline = ThreadPoolExecutor(1), time.monotonic() + timeout_seconds
    future = pool.submit(call)
    pool.shutdown(wait=False)
    while not _has_finished(future) and time.monotonic() < deadline:
        feedback.check_cancelled()
    return future.result(timeout=0)


def _has_finished(future: Future) -> bool:
    return bool(wait([future], POLL_SECONDS).done)
