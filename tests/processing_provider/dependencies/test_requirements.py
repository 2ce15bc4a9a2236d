import sys
from dataclasses import replace

import pytest
from support.package_index import TINY, install_in_qgis
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.base.packages import require_packages
from terrasift.processing_provider.dependencies.requirements import (
    ALL_PACKAGES,
    Package,
    PackageStatus,
    import_and_inspect,
    read_recorded_status,
)


@pytest.mark.parametrize(
    ("package_path", "record_path"),
    [
        ("Old_One-1.20.1-py3.9-macosx-10.13-x86_64.egg/old", "."),
        ("old", "old_one-1.20.1.dist-info"),
        ("old", "old-one-1.20.1-py3.9.egg-info"),
    ],
)
def test_recorded_version_is_read_without_importing(package_path, record_path, tmp_path, monkeypatch):
    for name in (package_path, record_path, "old_one_more-9.0.dist-info"):
        (tmp_path / name).mkdir(parents=True, exist_ok=True)
    (tmp_path / package_path / "__init__.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend((tmp_path / package_path).parent)

    assert read_recorded_status(Package("old-one", "old")).version == "1.20.1"


def test_status_of_broken_package_has_import_error(index):
    index.publish(TINY.module, "1.9", code="raise ValueError('numpy.dtype size changed')")
    install_in_qgis([TINY])

    assert import_and_inspect(TINY) == PackageStatus(TINY, error_message="numpy.dtype size changed")


@pytest.mark.parametrize(("version", "expected"), [("1.9.3", False), ("1.22.0rc1", True)])
def test_package_is_usable_from_min_version(version, expected):
    assert PackageStatus(replace(TINY, min_version="1.22"), version).is_usable == expected


@pytest.mark.parametrize("package", ALL_PACKAGES, ids=lambda package: package.name)
def test_error_of_core_names_same_distribution_as_installer(package, monkeypatch):
    monkeypatch.setitem(sys.modules, package.module, None)

    with pytest.raises(TerraSiftError, match=f"checksetup.*pip install {package.name.replace('_', '-')}"):
        require_packages("json", package.module)
