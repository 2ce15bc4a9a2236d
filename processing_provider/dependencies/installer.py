"""Atomic installation of packages with pip, which never modifies the packages of QGIS."""

from __future__ import annotations

import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path

from ...core.base.errors import TerraSiftError
from ...core.base.feedback import Feedback
from ...core.i18n import tr
from ..rpc.launcher import build_isolated_command
from . import directories, downloads, interpreter
from .commands import run_command
from .pip_bootstrap import find_pip
from .requirements import (
    MAX_REASON_LENGTH,
    TORCH,
    TORCH_DEPENDENCIES,
    Package,
    find_missing,
    format_names,
    parse_version,
)

TORCH_CPU_INDEX = "https://download.pytorch.org/whl/cpu"  # PyPI's build for Linux needs gigabytes of CUDA
_MIN_ATTRS_FOR_AFFINE_3 = [23, 2]  # affine 3 declares attrs>=21.3, but raises TypeError before 23.2
_PEP_440_VERSION = re.compile(r"\d+(\.\d+)*((a|b|rc)\d+)?(\.post\d+)?(\.dev\d+)?(\+[a-z\d.]+)?")
# The layout of a prefix depends on the platform, and some separate pure from compiled packages.
_SITE_PATTERNS = ("*/site-packages", "lib*/python*/*-packages", "local/lib*/python*/*-packages")


def install_packages(packages: Sequence[Package], python: Path, feedback: Feedback) -> None:
    """Add the packages and their missing dependencies to the packages directory that is in use."""
    directory = directories.get_packages_directory()
    private_path = directories.get_search_path(directory) if directories.get_private_python() else None
    _log_installation(packages, directory, feedback)
    with _create_scratch_directory() as scratch:
        prefix = _run_pip(python, packages, private_path=private_path, scratch=scratch, feedback=feedback)
        _commit_installation(prefix, directory)


def install_private_environment(
    packages: Sequence[Package],
    requested_python: Path | None,
    feedback: Feedback,
    before_replacing: Callable[[], object],
) -> None:
    """Build the private environment from scratch, with an interpreter, the packages and their dependencies.

    `before_replacing` is called just before an existing private environment is removed.
    """
    directory = directories.get_private_directory()
    _log_installation(packages, directory, feedback)
    with _create_scratch_directory() as scratch:
        staged = scratch / "private"
        staged.mkdir()
        python = interpreter.select_private_python(requested_python, staged, scratch, feedback)
        prefix = _run_pip(python, packages, private_path=[], scratch=scratch, feedback=feedback)
        _commit_installation(prefix, staged)
        recorded_path = python.relative_to(staged) if staged in python.parents else python
        (staged / directories.PYTHON_RECORD).write_text(str(recorded_path), encoding="utf-8")
        if directory.exists():
            before_replacing()
            directory.rename(scratch / "replaced")
        staged.rename(directory)


def _log_installation(packages: Sequence[Package], directory: Path, feedback: Feedback) -> None:
    feedback.info(
        tr("Installing {names} into {directory}", names=format_names(packages), directory=directory)
    )


@contextmanager
def _create_scratch_directory() -> Iterator[Path]:
    """Yield a temporary directory, and convert any OSError in the block to a TerraSiftError.

    It is beside the packages directories, not inside one: Windows limits a path to 260 characters, and the
    paths of torch under pip's prefix would exceed that.
    """
    parent = directories.get_profile_directory()
    try:
        parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=directories.SCRATCH_PREFIX, dir=parent) as scratch:
            yield Path(scratch)
    except OSError as error:
        raise TerraSiftError(
            tr(
                "The packages cannot be written to {directory} ({reason}); check its free space and permissions.",
                directory=parent,
                reason=error.strerror,
            )
        ) from error


def _run_pip(
    python: Path,
    packages: Sequence[Package],
    *,
    private_path: list[str] | None,
    scratch: Path,
    feedback: Feedback,
) -> Path:
    """Install the packages under a new prefix in `scratch`, and return that prefix.

    pip sees only the packages on `private_path`, or those of QGIS if that is None. With --prefix, unlike
    --target, it does not reinstall the dependencies that it sees.
    """
    visible_path = sys.path if private_path is None else private_path
    prefix, constraints_file = scratch / "new", scratch / "constraints.txt"
    constraints_file.write_text("\n".join(_build_constraints(visible_path)), encoding="utf-8")
    environment = {
        **interpreter.build_environment(python, visible_path),
        **downloads.get_proxy_environment("PIP_PROXY"),
    }
    pip = find_pip(python, environment, scratch, feedback)
    command: list[str | Path] = (
        [python, pip] if private_path is None else [*build_isolated_command(python, pip)]
    )
    command += ["install", "--prefix", prefix, "--no-user", "--no-input", "--progress-bar", "off"]
    command += ["--no-warn-script-location", "--no-warn-conflicts", "--disable-pip-version-check"]
    command += ["--no-compile", "--only-binary", ":all:", "--no-binary", "pyspark"]  # pyspark has no wheel
    progress = _PipProgress(feedback, len(packages))
    for arguments in _plan_pip_runs(packages, private_path, constraints_file):
        result = run_command(
            [*command, *arguments], feedback, environment, working_directory=scratch, on_line=progress.report
        )
        if not result.succeeded:
            raise _make_pip_error(packages, result.lines)
    return prefix


def _plan_pip_runs(
    packages: Sequence[Package], private_path: list[str] | None, constraints_file: Path
) -> list[list[str]]:
    """Return the arguments of each `pip install`.

    torch has a separate run, as it has a separate index and requires a setuptools that training does not use.
    """
    constrained = [package for package in packages if package != TORCH]
    torch_runs = []
    if TORCH in packages:
        constrained += find_missing(TORCH_DEPENDENCIES, private_path)
        index_option = ["--index-url", TORCH_CPU_INDEX] if sys.platform == "linux" else []
        torch_runs = [
            [TORCH.requirement, "--no-deps", *index_option, "--ignore-installed"],
            [*directories.OVERRIDING_PACKAGES, "--ignore-installed"],
        ]
    main_run = [*(package.requirement for package in constrained), "--constraint", constraints_file.as_uri()]
    return [main_run, *torch_runs] if constrained else torch_runs


def _build_constraints(path: list[str]) -> list[str]:
    """Pin every distribution on `path`, so that pip selects compatible releases and replaces none."""
    versions: dict[str, str] = {}
    for distribution in metadata.distributions(path=path):
        fields = distribution.metadata
        if fields and "Name" in fields and "Version" in fields:
            versions.setdefault(re.sub(r"[-_.\s]+", "-", fields["Name"]).lower(), fields["Version"])
    constraints = [
        f"{name}{'==' if _PEP_440_VERSION.fullmatch(version) else '==='}{version}"
        for name, version in versions.items()
        if re.fullmatch(r"[a-z\d]([a-z\d-]*[a-z\d])?", name) and re.fullmatch(r"[\w.+!-]+", version)
    ]
    has_old_attrs = "attrs" in versions and parse_version(versions["attrs"]) < _MIN_ATTRS_FOR_AFFINE_3
    if has_old_attrs and "affine" not in versions:
        constraints.append("affine<3")
    return constraints


class _PipProgress:
    """Progress from pip's output. The total is unknown, so each package covers a fraction of the remainder."""

    def __init__(self, feedback: Feedback, package_count: int) -> None:
        self._feedback = feedback
        self._step_fraction = 1 / (package_count + 2)
        self._progress = 0.0

    def report(self, line: str) -> None:
        if line.strip() and not line.startswith(("Requirement already", "WARNING: Location")):
            self._feedback.info(line)
        if line.startswith(("Collecting", "Processing", "Installing")):
            self._progress += (1 - self._progress) * self._step_fraction
            self._feedback.set_progress(self._progress)


def _make_pip_error(packages: Sequence[Package], lines: Sequence[str]) -> TerraSiftError:
    if any("Retry(total=0" in line for line in lines):  # pip's last attempt to connect
        return TerraSiftError(
            tr("The package index cannot be reached; check the connection, and the proxy in QGIS's options.")
        )
    errors = [line.removeprefix("ERROR: ") for line in lines if line.startswith("ERROR: ")]
    return TerraSiftError(
        tr(
            "pip could not install {names} ({reason}); fix that, or set PYTHON to another interpreter.",
            names=format_names(packages),
            reason=(errors or lines[-1:] or [""])[0][:MAX_REASON_LENGTH],
        )
    )


def _commit_installation(prefix: Path, directory: Path) -> None:
    """Move the packages under `prefix` into the next numbered subdirectory of `directory`."""
    merged = prefix.with_name("merged")
    overrides = merged / directories.OVERRIDES_DIRECTORY
    overrides.mkdir(parents=True)
    for site in {path.resolve() for pattern in _SITE_PATTERNS for path in prefix.glob(pattern)}:
        for entry in list(site.iterdir()):
            is_override = entry.name.split("-")[0] in directories.OVERRIDING_PACKAGES
            shutil.move(entry, overrides if is_override else merged)
    directory.mkdir(exist_ok=True)
    numbers = [int(path.name) for path in directory.iterdir() if path.name.isdecimal()]
    merged.rename(directory / str(max(numbers, default=0) + 1))
