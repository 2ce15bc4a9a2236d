"""A local directory of generated wheels, for tests of the installer."""

import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

from terrasift.core.base.feedback import SILENT
from terrasift.processing_provider.dependencies import directories, installer
from terrasift.processing_provider.dependencies.requirements import Package

TINY = Package("terrasift-tiny", "terrasift_tiny")
EXTRA = Package("terrasift-extra", "terrasift_extra")


@dataclass(frozen=True)
class PackageIndex:
    """A directory for pip's --find-links."""

    directory: Path

    def publish(self, module, version, requires=(), code=""):
        """Add a wheel of one package, whose `__init__.py` sets `__version__` and then runs `code`."""
        dist_info = f"{module}-{version}.dist-info"
        metadata = f"Metadata-Version: 2.1\nName: {module}\nVersion: {version}\n"
        metadata += "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
        with zipfile.ZipFile(self.directory / f"{module}-{version}-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{module}/__init__.py", f"__version__ = '{version}'\n{code}")
            wheel.writestr(f"{dist_info}/METADATA", metadata)
            wheel.writestr(
                f"{dist_info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
            )
            wheel.writestr(f"{dist_info}/RECORD", "")


def install_in_qgis(packages, feedback=SILENT):
    """Install packages into the shared directory, and add that to `sys.path`."""
    installer.install_packages(packages, Path(sys.executable), feedback)
    directories.add_to_sys_path()
