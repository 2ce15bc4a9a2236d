"""Measure the wall time, CPU time and peak memory of a command."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

_COMPILATION_MESSAGE = "Compiling for this computer"  # logged by core.numerics.jit


class CommandError(Exception):
    """A timed command exited with a non-zero status."""


@dataclass(frozen=True)
class Timing:
    """The resource usage of one run of a command.

    Attributes
    ----------
    peak_megabytes : float
        The peak resident memory of the largest process.
    output : str
        Standard output and standard error, interleaved.
    """

    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.peak_megabytes:.0f} MB"


def time_once(
    command: Sequence[object], directory: Path, environment: Mapping[str, str] = os.environ
) -> Timing:
    """Run `command` in `directory`, and return its resource usage. Raise `CommandError` if it fails."""
    arguments = [str(argument) for argument in command]
    with tempfile.TemporaryFile() as log:
        start_time = time.perf_counter()
        process = subprocess.Popen(arguments, stdout=log, stderr=log, cwd=directory, env=environment)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start_time
        log.seek(0)
        output = log.read().decode(errors="replace")
    if process.returncode:
        raise CommandError(f"{shlex.join(arguments)}\n{output[-1500:]}")
    return Timing(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output)


def time_command(
    command: Sequence[object], directory: Path, repeat_below_seconds: float = 0, **variables: str
) -> Timing:
    """Time `command` with an empty `out` subdirectory of `directory`.

    Parameters
    ----------
    repeat_below_seconds : float
        A shorter run is repeated, as is one that compiled numba kernels, and the faster of the two is returned.
    **variables : str
        Additional environment variables.
    """

    def time_clean_run() -> Timing:
        shutil.rmtree(directory / "out", ignore_errors=True)
        (directory / "out").mkdir()
        return time_once(command, directory, {**os.environ, **variables})

    first = time_clean_run()
    if first.seconds < repeat_below_seconds or _COMPILATION_MESSAGE in first.output:
        return min(first, time_clean_run(), key=lambda timing: timing.seconds)
    return first


def build_qgis_command(call: str, directory: Path) -> list[str]:
    """Return the `qgis_process` command for an algorithm id followed by NAME=value pairs.

    A value that contains * is a glob pattern in `directory`, and its parameter is repeated for each match.
    """
    algorithm, *pairs = shlex.split(call)
    command = ["qgis_process", "run", algorithm if ":" in algorithm else f"terrasift:{algorithm}", "--"]
    for pair in pairs:
        name, _, value = pair.partition("=")
        command += [f"{name}={path}" for path in sorted(directory.glob(value))] if "*" in value else [pair]
    return command


def build_module_command(name: str, *arguments: object) -> list[str]:
    """Return the command that runs the module `name` of this package."""
    return [sys.executable, "-m", f"{__package__}.{name}", *map(str, arguments)]


def get_system_environment() -> dict[str, str]:
    """Return an environment in which the system's programs do not load conda's libraries."""
    return {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": str(Path.home()), "LC_ALL": "C.UTF-8"}
