"""The interpreters that packages are installed for: QGIS's, the user's, or one from conda-forge."""

from __future__ import annotations

import os
import platform
import sys
import tarfile
from collections.abc import Sequence
from pathlib import Path

from ...core.base.errors import TerraSiftError
from ...core.base.feedback import Feedback
from ...core.i18n import tr
from ..rpc.launcher import build_isolated_command
from . import downloads, executable_memory
from .commands import run_command
from .requirements import MAX_REASON_LENGTH

DOWNLOADED_VERSION = "3.12"
# These point to QGIS's PROJ database and GDAL drivers, which rasterio's wheel cannot use.
_QGIS_ONLY_VARIABLES = ("PROJ_DATA", "PROJ_LIB", "GDAL_DATA", "GDAL_DRIVER_PATH")
_PRINT_ABI = "import platform, sys; print(sys.implementation.cache_tag, platform.machine())"


def list_python_candidates(prefix: Path, program: Path) -> list[Path]:
    """List the existing files that may be QGIS's interpreter.

    Windows has python.exe in `prefix`, Linux in `prefix`/bin, and a macOS bundle beside `program` or in a bin
    directory there.

    Parameters
    ----------
    prefix
        `sys.exec_prefix`.
    program
        `sys.executable`. On Windows and macOS this is QGIS itself, which must not be started.
    """
    directories = [prefix, prefix / "bin", program.parent, program.parent / "bin"]
    names = ["python.exe", "python3.exe", f"python3.{sys.version_info.minor}", "python3", "python"]
    paths = dict.fromkeys(directory / name for directory in directories for name in names)
    return [path for path in paths if path.is_file()]


def find_python(prefix: Path, program: Path, feedback: Feedback) -> Path | None:
    """Return the first candidate that starts and has this interpreter's version and architecture."""
    expected_abi = f"{sys.implementation.cache_tag} {platform.machine()}"
    for python in list_python_candidates(prefix, program):
        if expected_abi in run_command([python, "-c", _PRINT_ABI], feedback).lines:
            return python
    return None


def find_qgis_python(feedback: Feedback) -> Path | None:
    """Return the executable of the interpreter that QGIS embeds, or None if it has none."""
    return find_python(Path(sys.exec_prefix), Path(sys.executable), feedback)


def build_environment(python: Path, path: Sequence[str]) -> dict[str, str]:
    """Return the environment variables with which `python` imports packages from `path`."""
    is_from_qgis = python in list_python_candidates(Path(sys.exec_prefix), Path(sys.executable))
    excluded = _QGIS_ONLY_VARIABLES if is_from_qgis else (*_QGIS_ONLY_VARIABLES, "PYTHONHOME")
    return {
        **{name: value for name, value in os.environ.items() if name not in excluded},
        "PYTHONPATH": os.pathsep.join(filter(None, path)),
        "PYTHONIOENCODING": "utf-8",
        "PYTHONUNBUFFERED": "1",
    }


def select_private_python(
    requested_python: Path | None, directory: Path, scratch: Path, feedback: Feedback
) -> Path:
    """Return an interpreter for the private environment that may run JIT-compiled code.

    This is `requested_python` if it is given. Otherwise it is QGIS's interpreter, or, if that has the same
    code-signing restrictions as QGIS, a new one that is installed in `directory`.
    """
    python = requested_python or find_qgis_python(feedback)
    if python and _can_run_jit(python, feedback):
        return python
    micromamba = downloads.MICROMAMBA.get((sys.platform, platform.machine()))
    if micromamba and not requested_python:
        python = _install_conda_python(micromamba.save_to(scratch, feedback), directory / "python", feedback)
        if _can_run_jit(python, feedback):
            return python
    raise TerraSiftError(
        tr(
            "{python} does not start, or may not run compiled code; install Python 3.9 or later, and set PYTHON "
            "to its executable.",
            python=python or "Python",
        )
    )


def _can_run_jit(python: Path, feedback: Feedback) -> bool:
    command = build_isolated_command(python, executable_memory.__file__)
    return executable_memory.ALLOWED in run_command(command, feedback, build_environment(python, [])).lines


def _install_conda_python(micromamba_archive: Path, prefix: Path, feedback: Feedback) -> Path:
    """Install conda-forge's Python in `prefix`, and return its executable."""
    scratch, micromamba = micromamba_archive.parent, micromamba_archive.with_name("micromamba")
    with tarfile.open(micromamba_archive) as archive:
        member = archive.extractfile("bin/micromamba")
        micromamba.write_bytes(member.read() if member else b"")
    micromamba.chmod(0o700)
    command: list[str | Path] = [micromamba, "create", "--yes", "--quiet"]
    command += ["--root-prefix", scratch / "conda", "--prefix", prefix]
    command += ["--override-channels", "--channel", "conda-forge", f"python={DOWNLOADED_VERSION}", "pip"]
    environment = {
        **os.environ,
        **dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(scratch)),  # so that it writes nowhere else
        **downloads.get_proxy_environment("https_proxy"),
    }
    feedback.info(tr("Installing Python {version} from conda-forge", version=DOWNLOADED_VERSION))
    result = run_command(command, feedback, environment)
    if not result.succeeded:
        raise downloads.make_download_error("Python", " ".join(result.lines[-3:])[-MAX_REASON_LENGTH:])
    return prefix / "bin" / "python3"
