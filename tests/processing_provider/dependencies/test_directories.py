import sys

import numpy as np
from support.package_index import TINY, install_in_qgis
from terrasift.processing_provider.dependencies import directories, requirements


def test_packages_directory_name_ends_with_numpy_series(index):
    assert directories.get_packages_directory().name.endswith(".".join(np.__version__.split(".")[:2]))


def test_python_upgrade_hides_installed_packages(index, monkeypatch):
    index.publish(TINY.module, "1.0")
    install_in_qgis([TINY])
    directories.remove_from_sys_path()
    monkeypatch.setattr(sys.implementation, "cache_tag", "cpython-399")
    directories.add_to_sys_path()

    assert requirements.find_missing([TINY]) == [TINY]
