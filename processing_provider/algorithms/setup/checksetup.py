"""The algorithm terrasift:checksetup."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from qgis.core import (
    Qgis,
)

from ....core.base.errors import TerraSiftError
from ....core.i18n import tr
from ....core.oil.constants import ENCODER_MODEL_ID
from ....core.specifications.setup import CHECK_SETUP
from ...algorithm import Algorithm, VariantMap
from ...dependencies import directories, environment, requirements

if TYPE_CHECKING:
    from ....core.base.feedback import Feedback
    from ...parameter_values import ParameterValues


class CheckSetupAlgorithm(Algorithm):
    """The toolbox entry "Check set-up"."""

    specification = CHECK_SETUP
    required_modules = ()
    keywords = ("install", "dependencies")

    def displayName(self) -> str:
        return tr("Check set-up")

    def shortHelpString(self) -> str:
        return tr(
            "Use this after installing TerraSift or upgrading QGIS. It lists the Python packages that "
            "TerraSift needs, and can install those that are missing.\n"
            "They are installed with pip into a separate directory in your QGIS profile. No administrator "
            "rights are needed, and QGIS's own packages are not changed. If those are too old, or QGIS may "
            "not run compiled code, TerraSift installs a complete set and runs in a subprocess."
        )

    def compute_results(self, values: ParameterValues, feedback: Feedback) -> VariantMap:
        """Install packages if that is requested, and report the status of each."""
        import platform  # slow to import, and start-up does not need it

        from ...dependencies.repair import install_missing_packages

        extras = [package for extra in values.read("OPTIONAL") for package in requirements.EXTRAS[extra]]
        required = list(dict.fromkeys([*requirements.ESSENTIAL, *extras]))
        feedback.info(f"QGIS {Qgis.version()}, Python {platform.python_version()}, {platform.platform()}")
        if values.read("INSTALL"):
            python = values.read("PYTHON")
            install_missing_packages(
                required, Path(python).absolute() if python else None, feedback.with_progress_range(0, 0.9)
            )
        if private_python := directories.get_private_python():
            feedback.info(tr("TerraSift runs in a subprocess, with {python}.", python=private_python))

        statuses = []
        for status in _iter_statuses(required):
            statuses.append(status)
            log_message = feedback.info if status.is_usable else feedback.warn
            log_message(_describe_status(status))
            feedback.set_progress(0.9 + 0.1 * len(statuses) / len(required))
        optional = [package for package in requirements.ALL_PACKAGES if package not in required]
        if not_installed := environment.find_missing_packages(optional):
            feedback.info(
                tr("Optional, and not installed: {names}.", names=requirements.format_names(not_installed))
            )
        unusable = [status.package for status in statuses if not status.is_usable]
        if not unusable:
            if values.read("INSTALL"):
                _download_encoder(feedback)
            feedback.info(tr("TerraSift is ready."))
        return {
            "READY": not unusable,
            "MISSING": requirements.format_names(unusable),
            "FOUND": json.dumps(
                {status.package.name: status.version for status in statuses if status.version}
            ),
            "FOLDER": str(directories.get_packages_directory()),
        }


def _download_encoder(feedback: Feedback) -> None:
    """Download the oil encoder. A failure is only a warning, as its first use tries again."""
    from ....core.requests.messages import DownloadEncoder

    try:
        with closing(environment.open_session("encoder_handler.EncoderHandler", feedback)) as session:
            session.send(DownloadEncoder(ENCODER_MODEL_ID))
    except TerraSiftError as error:
        feedback.warn(str(error))


def _iter_statuses(packages: list[requirements.Package]) -> Iterator[requirements.PackageStatus]:
    """Yield each package's status, without importing one that is outdated or may not run."""
    is_jit_allowed = environment.is_jit_allowed()
    outdated = environment.find_outdated_packages(packages)
    for package in packages:
        if package.module == "numba" and not is_jit_allowed:
            yield requirements.PackageStatus(package, error_message=tr("this QGIS may not run compiled code"))
        elif package in outdated:
            yield requirements.read_recorded_status(package)
        else:
            yield environment.inspect_package(package)


def _describe_status(status: requirements.PackageStatus) -> str:
    """Describe a package's version, or its problem and the remedy."""
    name = status.package.name
    if status.is_usable:
        return f"{name} {status.version}"
    if not status.version and not status.error_message:
        return tr("{name} is missing; run Check set-up with INSTALL ticked.", name=name)
    cause = status.error_message or tr(
        "version {found} is older than {oldest}", found=status.version, oldest=status.package.min_version
    )
    if status.package in requirements.ESSENTIAL:
        return tr(
            "{name} cannot be used ({cause}); run Check set-up with INSTALL ticked.", name=name, cause=cause
        )
    if directories.get_private_python() or directories.is_installed_in_profile(status.package.module):
        return tr(
            "{name} cannot be used ({cause}); close QGIS, delete {folder} and install again.",
            name=name,
            cause=cause,
            folder=directories.get_packages_directory(),
        )
    return tr(
        "{name} cannot be used ({cause}); update it with the tool that installed it.", name=name, cause=cause
    )
