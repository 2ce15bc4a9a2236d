"""The environment in which core runs: QGIS's process where that works, and otherwise a subprocess."""

from __future__ import annotations

import importlib
import os
import pkgutil
import sys
from collections.abc import Iterable
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.base.errors import TerraSiftError
from ...core.base.feedback import SILENT, Feedback
from ...core.i18n import tr
from . import directories, requirements
from .isolation import isolate_rasterio
from .requirements import Package, PackageStatus

if TYPE_CHECKING:
    from ...core.requests.messages import CoreSession
    from ..rpc.client import RemoteSession

_HANDLER_PACKAGE = f"{__name__.partition('.')[0]}.core.requests"
_CLIENT_MODULE = f"{__name__.partition('.')[0]}.processing_provider.rpc.client"


def open_session(handler: str, feedback: Feedback, *, kill_on_cancel: bool = True) -> CoreSession:
    """Open a session with a request handler, in QGIS's process or in the subprocess.

    Parameters
    ----------
    handler
        The handler's class, relative to `core.requests`, such as "run_handler.RunHandler".
    kill_on_cancel
        Whether a subprocess that ignores cancellation is killed after a timeout.
    """
    module_name, _, class_name = handler.rpartition(".")
    handler_name = f"{_HANDLER_PACKAGE}.{module_name}:{class_name}"
    if python := directories.get_private_python():
        return _open_remote_session(handler_name, feedback, python, kill_on_cancel=kill_on_cancel)
    if not is_jit_allowed():
        raise TerraSiftError(
            tr("This QGIS may not run compiled code; run TerraSift's Check set-up with INSTALL ticked.")
        )
    isolate_rasterio()
    return pkgutil.resolve_name(handler_name)(feedback)


def find_missing_packages(packages: Iterable[Package]) -> list[Package]:
    """Return the packages that core's process cannot find, without importing any."""
    if directories.get_private_python():
        importlib.invalidate_caches()
        return requirements.find_missing(packages, _get_private_path())
    directories.add_to_sys_path()
    return requirements.find_missing(packages)


def find_outdated_packages(packages: Iterable[Package]) -> list[Package]:
    """Return the packages whose recorded version is too old. A private environment has none."""
    if directories.get_private_python():
        return []
    return [
        package
        for package in packages
        if package.min_version and requirements.read_recorded_status(package).is_outdated
    ]


def find_unsatisfied_packages(packages: Iterable[Package]) -> list[Package]:
    """Return the packages that are missing or outdated, without importing any."""
    packages = list(packages)
    unsatisfied = find_missing_packages(packages) + find_outdated_packages(packages)
    return [package for package in packages if package in unsatisfied]


def inspect_package(package: Package) -> PackageStatus:
    """Import a package in core's process, and return its status."""
    python = directories.get_private_python()
    if not python:
        return requirements.import_and_inspect(package)
    handler_name = f"{requirements.__name__}:{requirements.PackageInspector.__name__}"
    try:
        with closing(_open_remote_session(handler_name, SILENT, python)) as session:
            return session.send(package)
    except TerraSiftError as error:
        return PackageStatus(package, error_message=str(error))


def is_jit_allowed() -> bool:
    """Return whether numba can run in core's process. A success is cached for each build of QGIS."""
    if os.name == "nt" or directories.get_private_python():
        return True
    from qgis.core import Qgis, QgsApplication, QgsSettings
    from qgis.PyQt.QtCore import QFileInfo

    program = QFileInfo(QgsApplication.applicationFilePath())
    setting = f"terrasift/compiles/{program.fileName()}"
    build_id = f"{Qgis.version()} {program.lastModified().toSecsSinceEpoch()}"
    if QgsSettings().value(setting, "", str) == build_id:
        return True
    from .executable_memory import is_allowed

    if is_allowed():
        QgsSettings().setValue(setting, build_id)
        return True
    return False


def stop_subprocess() -> None:
    """Stop the subprocess, if there is one. The next session starts another."""
    if client := sys.modules.get(_CLIENT_MODULE):
        client.stop_subprocess()


def release_runtime() -> None:
    """Stop the subprocess and restore `sys.path`, for unloading the plugin."""
    stop_subprocess()
    directories.remove_from_sys_path()


def _get_private_path() -> list[str]:
    return directories.get_search_path(directories.get_private_directory())


def _open_remote_session(
    handler_name: str, feedback: Feedback, python: Path, kill_on_cancel: bool = True
) -> RemoteSession:
    from ..rpc.client import RemoteSession
    from .interpreter import build_environment

    _stop_subprocess_on_quit()
    variables = build_environment(python, _get_private_path())
    return RemoteSession(handler_name, feedback, python, variables, kill_on_cancel=kill_on_cancel)


@cache
def _stop_subprocess_on_quit() -> None:
    """Connect to QGIS's signal, as qgis_process neither unloads its plugins nor runs atexit handlers."""
    from qgis.core import QgsApplication
    from qgis.PyQt.QtCore import Qt

    from ..rpc import client

    QgsApplication.instance().aboutToQuit.connect(client.stop_subprocess, Qt.ConnectionType.DirectConnection)
