"""Callbacks for a run's messages, progress and cancellation."""

from __future__ import annotations

import logging
from dataclasses import dataclass, replace
from typing import Callable

from .errors import RunCancelledError

_log = logging.getLogger("terrasift")


@dataclass(frozen=True)
class Feedback:
    """Callbacks through which a run reports. By default, messages go to the `terrasift` logger.

    Parameters
    ----------
    info, warn : callable
        Receive informational messages and warnings.
    on_progress : callable
        Receives the completed fraction of the run, from 0 to 1.
    is_cancelled : callable
        Is polled during the run, which stops once it returns True.
    on_step : callable
        Receives the name of the current step.
    on_note : callable, optional
        Receives decisions about the inputs; by default, `info` does.
    step_name : str
        The name that `set_progress` passes to `on_step`.
    on_affected_area : callable
        Receives a warning and the fraction of the map that it affects.
    """

    info: Callable[[str], object] = _log.info
    warn: Callable[[str], object] = _log.warning
    on_progress: Callable[[float], object] = lambda fraction: None
    is_cancelled: Callable[[], bool] = lambda: False
    on_step: Callable[[str], object] = lambda name: None
    on_note: Callable[[str], object] | None = None
    step_name: str = ""
    on_affected_area: Callable[[str, float], object] = lambda text, fraction: None

    def warn_about_area(self, text: str, fraction: float) -> None:
        """Log a warning that affects a `fraction` of the map, from 0 to 1. A report lists larger ones first."""
        self.on_affected_area(text, fraction)
        self.warn(text)

    def note(self, text: str) -> None:
        """Log a decision about the inputs, which the report repeats."""
        (self.on_note or self.info)(text)

    def check_cancelled(self) -> None:
        """Raise RunCancelledError if the user has cancelled the run."""
        if self.is_cancelled():
            raise RunCancelledError

    def set_progress(self, fraction: float) -> None:
        """Report a `fraction` from 0 to 1, or raise RunCancelledError if the run is cancelled."""
        self.check_cancelled()
        self.on_progress(fraction)
        if self.step_name:
            self.on_step(self.step_name)

    def with_progress_range(self, start: float, end: float) -> Feedback:
        """Return feedback that maps its progress to the range from `start` to `end`."""
        return replace(self, on_progress=lambda fraction: self.on_progress(start + fraction * (end - start)))

    def with_progress_step(self, index: int, count: int) -> Feedback:
        """Return the feedback for step `index` of `count` equal steps."""
        return self.with_progress_range(index / count, (index + 1) / count)


SILENT = Feedback(info=lambda message: None, warn=lambda message: None)
