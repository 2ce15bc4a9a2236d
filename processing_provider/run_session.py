"""Opening a run in core, wherever core executes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager

from ..core.base.feedback import Feedback
from ..core.requests.messages import CommitRun, CoreSession, StartRun
from .dependencies import environment


@contextmanager
def open_run_session(feedback: Feedback, start_request: StartRun | None = None) -> Iterator[CoreSession]:
    """Yield a started run, whose staged outputs are committed if the block ends without an error."""
    with closing(environment.open_session("run_handler.RunHandler", feedback)) as session:
        session.send(start_request or StartRun())
        yield session
        session.send(CommitRun())
