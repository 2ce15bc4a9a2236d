"""Cancellable execution of external programs."""

from __future__ import annotations

import subprocess  # nosec B404  # pip is a program, with no Python interface
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from ...core.base.feedback import Feedback
from ..rpc.launcher import NO_CONSOLE

_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class CommandResult:
    """Whether a program exited with code 0, and the lines of its merged stdout and stderr."""

    succeeded: bool
    lines: list[str]


def run_command(
    command: Sequence[str | Path],
    feedback: Feedback,
    environment: Mapping[str, str] | None = None,
    working_directory: Path | None = None,
    on_line: Callable[[str], object] = lambda line: None,
) -> CommandResult:
    """Run a program to completion, and return its output.

    A program that cannot be started gives a failed result, not an exception.

    Parameters
    ----------
    feedback
        Polled for cancellation, which kills the program and raises `RunCancelledError`.
    on_line
        Called on the calling thread with each line of output, while the program runs.
    """
    try:
        process = subprocess.Popen(  # nosec B603  # no shell
            [str(argument) for argument in command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment,
            cwd=working_directory,
            encoding="utf-8",
            errors="replace",
            creationflags=NO_CONSOLE,
        )
    except OSError as error:
        return CommandResult(False, [str(error)])

    lines: list[str] = []
    reader = threading.Thread(target=_collect_lines, args=(process.stdout, lines), daemon=True)
    reader.start()
    reported_count, is_running = 0, True
    try:
        while is_running:
            reader.join(_POLL_SECONDS)
            is_running = reader.is_alive()
            for line in lines[reported_count:]:
                on_line(line)
                reported_count += 1
            feedback.check_cancelled()
        return CommandResult(process.wait() == 0, lines)
    finally:
        process.kill()
        process.wait()


def _collect_lines(output: IO[str], lines: list[str]) -> None:
    with output:
        for line in output:
            lines.append(line.rstrip())
