"""The directories in the QGIS profile into which TerraSift installs packages."""

from __future__ import annotations

import importlib
import platform
import sys
from importlib.util import find_spec
from pathlib import Path

from .requirements import NUMPY, read_recorded_status

SCRATCH_PREFIX = "."  # of the directory of an installation in progress
# torch cannot train with Debian's old sympy. QGIS uses neither package, so these may shadow its copies.
OVERRIDING_PACKAGES = ("sympy", "mpmath")
OVERRIDES_DIRECTORY = "first"
PYTHON_RECORD = (
    "python.txt"  # contains the interpreter's path: absolute, or relative to the private directory
)


def get_profile_directory() -> Path:
    """Return TerraSift's directory in the active QGIS profile."""
    from qgis.core import QgsApplication

    return Path(QgsApplication.qgisSettingsDirPath()) / "terrasift"


def get_shared_directory() -> Path:
    """Return the directory for packages that are imported into QGIS's process.

    Compiled packages suit one Python and one numpy, so the name changes when either is upgraded.
    """
    name = f"{sys.implementation.cache_tag}-{platform.machine()}-numpy{_get_numpy_series()}"
    return get_profile_directory() / name


def get_private_directory() -> Path:
    """Return the directory of the private environment: a complete set of packages for the subprocess."""
    shared_directory = get_shared_directory()
    return shared_directory.with_name(f"{shared_directory.name}-private")


def get_private_python() -> Path | None:
    """Return the interpreter of the private environment, or None if either does not exist."""
    record = get_private_directory() / PYTHON_RECORD
    python = record.parent / record.read_text(encoding="utf-8") if record.is_file() else None
    return python if python and python.is_file() else None


def get_packages_directory() -> Path:
    """Return the private directory if it is in use, and otherwise the shared directory."""
    return get_private_directory() if get_private_python() else get_shared_directory()


def list_installations(directory: Path) -> list[str]:
    """List the numbered subdirectories of `directory`. Each run of the installer adds one atomically."""
    return [str(path) for path in sorted(directory.glob("[0-9]*"))]


def get_search_path(directory: Path) -> list[str]:
    """Return the `sys.path` entries for the packages in `directory`."""
    return _list_overrides(directory) + list_installations(directory)


def add_to_sys_path() -> None:
    """Add the shared directory to `sys.path`: last, except for the OVERRIDING_PACKAGES."""
    directory = get_shared_directory()
    sys.path[:0] = [path for path in _list_overrides(directory) if path not in sys.path]
    sys.path.extend([path for path in list_installations(directory) if path not in sys.path])
    importlib.invalidate_caches()


def remove_from_sys_path() -> None:
    """Remove the entries that `add_to_sys_path` added."""
    added_paths = get_search_path(get_shared_directory())
    sys.path[:] = [path for path in sys.path if path not in added_paths]


def is_installed_in_profile(module: str) -> bool:
    """Return whether `module` would be imported from TerraSift's directory rather than from QGIS."""
    spec = find_spec(module)
    return spec is not None and get_profile_directory() in Path(spec.origin or "").parents


def _list_overrides(directory: Path) -> list[str]:
    candidates = (Path(path, OVERRIDES_DIRECTORY) for path in list_installations(directory))
    return [str(path) for path in candidates if any(path.glob("*"))]


def _get_numpy_series() -> str:
    """Return the major and minor version of QGIS's numpy, or "" if QGIS has none."""
    if is_installed_in_profile("numpy"):
        return ""
    return ".".join(read_recorded_status(NUMPY).version.split(".")[:2])
