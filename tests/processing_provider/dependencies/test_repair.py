import sys
from dataclasses import replace
from pathlib import Path

import pytest
from support.package_index import EXTRA, TINY
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.base.feedback import SILENT
from terrasift.processing_provider.dependencies import directories, environment, requirements
from terrasift.processing_provider.dependencies.repair import install_missing_packages

FUTURE_NUMPY = replace(requirements.NUMPY, min_version="99.0")
REQUIRED = [FUTURE_NUMPY, TINY]


@pytest.fixture(autouse=True)
def outdated_qgis(index, monkeypatch):
    """TerraSift requires a newer numpy than that of QGIS."""
    monkeypatch.setattr(requirements, "ESSENTIAL", tuple(REQUIRED))
    monkeypatch.setattr(requirements, "ALL_PACKAGES", (*REQUIRED, EXTRA))
    index.publish("numpy", "99.0")
    index.publish(TINY.module, "2.0", ["numpy>=99"])
    index.publish(EXTRA.module, "1.0", ["numpy"], code="import numpy; __version__ = numpy.__version__")


def get_versions(packages):
    return [environment.inspect_package(package).version for package in packages]


def overwrite_numpy_with_crash():
    (package_directory,) = directories.get_private_directory().glob("*/numpy")
    (package_directory / "__init__.py").write_text("import os; os._exit(3)")
    environment.stop_subprocess()


def test_outdated_and_missing_packages_are_unsatisfied():
    assert environment.find_unsatisfied_packages(REQUIRED) == REQUIRED


def test_outdated_package_is_replaced_in_private_environment():
    install_missing_packages(REQUIRED, None, SILENT)

    assert not environment.find_unsatisfied_packages(REQUIRED)
    assert get_versions(REQUIRED) == ["99.0", "2.0"]


def test_private_environment_is_isolated_from_qgis():
    original_path = list(sys.path)
    install_missing_packages(REQUIRED, None, SILENT)

    assert sys.path == original_path
    assert requirements.find_missing([TINY]) == [TINY]
    assert get_versions([requirements.Package("pytest", "pytest")]) == [""]


def test_running_subprocess_imports_added_extra():
    install_missing_packages(REQUIRED, None, SILENT)
    install_missing_packages([*REQUIRED, EXTRA], None, SILENT)

    assert get_versions([EXTRA]) == ["99.0"]


def test_package_that_crashes_subprocess_has_error_status():
    install_missing_packages(REQUIRED, None, SILENT)
    overwrite_numpy_with_crash()

    assert "subprocess has exited" in environment.inspect_package(FUTURE_NUMPY).error_message


def test_broken_private_environment_is_rebuilt_with_its_extras():
    install_missing_packages([*REQUIRED, EXTRA], None, SILENT)
    overwrite_numpy_with_crash()
    install_missing_packages(REQUIRED, None, SILENT)

    assert get_versions([*REQUIRED, EXTRA]) == ["99.0", "2.0", "99.0"]
    assert list(directories.get_profile_directory().iterdir()) == [directories.get_private_directory()]


def test_unusable_requested_python_leaves_no_files():
    with pytest.raises(TerraSiftError, match="does not start"):
        install_missing_packages(REQUIRED, Path("/bin/true"), SILENT)

    assert not list(directories.get_profile_directory().iterdir())
