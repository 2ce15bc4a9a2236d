"""The choice of which packages to install, and into which environment."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ...core.base.feedback import Feedback
from ...core.i18n import tr
from . import directories, environment, requirements
from .installer import install_packages, install_private_environment
from .interpreter import find_qgis_python
from .requirements import Package, format_names


def install_missing_packages(
    required: Sequence[Package], requested_python: Path | None, feedback: Feedback
) -> None:
    """Add the `required` packages that are missing to the current environment.

    A new private environment is built instead if the current one is unusable, or if `requested_python` names
    another interpreter. It includes every package of the private environment that it replaces.
    """
    private_python = directories.get_private_python()
    if requested_python in (None, private_python) and _is_environment_usable(feedback):
        missing = environment.find_missing_packages(required)
        if not missing:
            return
        if python := private_python or find_qgis_python(feedback):
            install_packages(missing, python, feedback)
            if _is_environment_usable(feedback):
                return
    missing = environment.find_missing_packages(requirements.ALL_PACKAGES)
    packages = [
        package
        for package in requirements.ALL_PACKAGES
        if package in required or (private_python and package not in missing)
    ]
    install_private_environment(
        packages, requested_python, feedback, before_replacing=environment.stop_subprocess
    )


def _is_environment_usable(feedback: Feedback) -> bool:
    """Return whether JIT compilation and the installed essential packages work, and log the reason if not."""
    if not environment.is_jit_allowed():
        feedback.info(tr("This QGIS may not run compiled code, so TerraSift will run in a separate process."))
        return False
    missing = environment.find_missing_packages(requirements.ESSENTIAL)
    # Importing an outdated package can crash QGIS, so the recorded versions are checked first.
    unusable = environment.find_outdated_packages(requirements.ESSENTIAL) or [
        package
        for package in requirements.ESSENTIAL
        if package not in missing and not environment.inspect_package(package).is_usable
    ]
    if unusable:
        feedback.info(
            tr(
                "Some packages are outdated or broken ({names}), so TerraSift will run in a separate process "
                "with a private set of packages.",
                names=format_names(unusable),
            )
        )
    return not unusable
