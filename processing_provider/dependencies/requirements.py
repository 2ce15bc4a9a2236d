"""The packages that TerraSift requires, and their installation status."""

from __future__ import annotations

import importlib
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

MAX_REASON_LENGTH = 300  # characters of another program's error that a message quotes


@dataclass(frozen=True)
class Package:
    """A distribution's `name` for pip, the `module` that it provides, and its minimum version, if any."""

    name: str
    module: str
    min_version: str = ""

    @property
    def requirement(self) -> str:
        """The requirement specifier for pip."""
        return f"{self.name}>={self.min_version}" if self.min_version else self.name


@dataclass(frozen=True)
class PackageStatus:
    """A package's installed version, or the error from importing it. With neither, it is not installed."""

    package: Package
    version: str = ""
    error_message: str = ""

    @property
    def is_outdated(self) -> bool:
        return bool(self.version) and parse_version(self.version) < parse_version(self.package.min_version)

    @property
    def is_usable(self) -> bool:
        return bool(self.version) and not self.is_outdated


NUMPY = Package("numpy", "numpy", "1.22")
ESSENTIAL = (
    NUMPY,
    Package("numba", "numba", "0.56"),
    Package("rasterio", "rasterio", "1.3"),
    Package("scipy", "scipy", "1.8"),
    Package("scikit-image", "skimage", "0.19"),
    Package("jinja2", "jinja2", "3.0"),
    Package("matplotlib", "matplotlib", "3.6"),
    Package("onnxruntime", "onnxruntime"),
    Package("huggingface_hub", "huggingface_hub"),
    Package("safetensors", "safetensors"),
)
TORCH = Package("torch", "torch")
TORCH_DEPENDENCIES = tuple(
    Package(name, name) for name in ("filelock", "fsspec", "networkx", "typing_extensions")
)
# Keyed by the name of the wheel's extra, in the order of the options of `checksetup`.
EXTRAS: dict[str, tuple[Package, ...]] = {
    "unet": (),
    "train": (TORCH, Package("onnx", "onnx")),
    "dask": (Package("distributed", "distributed"),),
    "spark": (Package("pyspark", "pyspark"),),
    "pretrained": (),
    "catalogues": (
        Package("pystac-client", "pystac_client"),
        Package("planetary-computer", "planetary_computer"),
    ),
    "clouds": (Package("ukis-csmask", "ukis_csmask"),),
    "forest": (Package("scikit-learn", "sklearn"),),
}
ALL_PACKAGES = tuple(
    dict.fromkeys([*ESSENTIAL, *(package for extra in EXTRAS.values() for package in extra)])
)


def find_missing(packages: Iterable[Package], path: Sequence[str] | None = None) -> list[Package]:
    """Return the packages that are not on `path`, by default this process's, without importing any."""
    return [
        package
        for package in packages
        if (find_spec(package.module) if path is None else PathFinder.find_spec(package.module, path)) is None
    ]


def read_recorded_status(package: Package) -> PackageStatus:
    """Read a package's version from the name of its dist-info or egg directory.

    The package is not imported, as that would slow the start of QGIS.
    """
    spec = find_spec(package.module)
    site = Path(spec.origin).parent.parent if spec and spec.origin else None
    # An egg has its version in the name of the directory that contains the package.
    entry_names = [site.name, *os.listdir(site)] if site and site.is_dir() else []
    pattern = rf"(?im)^{package.name.replace('-', '.')}-(\d+\.\d[^-\n]*).*\.(?:dist-info|egg-info|egg)$"
    versions = re.findall(pattern, "\n".join(entry_names))
    return PackageStatus(package, max(versions, key=parse_version, default=""))


def import_and_inspect(package: Package) -> PackageStatus:
    """Import a package and return its status. Only an import reveals a binary incompatibility."""
    if find_missing([package]):
        return PackageStatus(package)
    try:
        return PackageStatus(package, str(importlib.import_module(package.module).__version__))
    except Exception as error:  # a build for another numpy raises anything from ValueError to SystemError
        message = " ".join(str(error).split())[:MAX_REASON_LENGTH]
        return PackageStatus(package, error_message=message or type(error).__name__)


class PackageInspector:
    """The handler with which the subprocess executes `import_and_inspect`. It reports no feedback."""

    def __init__(self, feedback: object) -> None:
        pass

    def send(self, package: Package) -> PackageStatus:
        """Return the status of a package in this process."""
        return import_and_inspect(package)

    def close(self) -> None:
        """Do nothing, as there is nothing to release."""


def format_names(packages: Iterable[Package]) -> str:
    """Return the comma-separated names of the packages."""
    return ", ".join(package.name for package in packages)


def parse_version(version: str) -> list[int]:
    """Return the major and minor numbers of a version string."""
    return [int(number) for number in re.findall(r"\d+", version)[:2]]
