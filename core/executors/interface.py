"""The executor protocol, and the ordered result stream that its implementations share."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from typing import Protocol, TypeVar

from ..base.feedback import Feedback

Item = TypeVar("Item")
Result = TypeVar("Result")

POLL_SECONDS = 0.1


class Executor(Protocol):
    """Runs a task on each item of a sequence."""

    def map(
        self, task: Callable[[Item], Result], items: Sequence[Item], feedback: Feedback, cost: int = 0
    ) -> Iterator[Result]:
        """Yield `task(item)` in the order of `items`, with a bounded number of results in memory.

        Parameters
        ----------
        cost : int
            The memory that one item needs, in bytes. Cluster workers manage their own memory, and ignore it.
        """


def iter_ordered_results(
    submit: Callable[[Item], Future[Result]],
    is_ready: Callable[[Future[Result]], bool],
    items: Sequence[Item],
    max_pending: int,
    feedback: Feedback,
) -> Iterator[Result]:
    """Submit each item, and yield the results of the futures in order.

    Parameters
    ----------
    submit : callable
        Starts the task for one item, and returns its future.
    is_ready : callable
        Returns whether a future has finished. It may block for POLL_SECONDS.
    max_pending : int
        The maximum number of futures that are submitted and not yet yielded.
    """
    pending: deque[Future[Result]] = deque()
    try:
        for index in range(len(items)):
            pending.extend(submit(item) for item in items[index + len(pending) : index + max_pending])
            while not is_ready(pending[0]):
                feedback.check_cancelled()
            feedback.set_progress((index + 1) / len(items))
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
