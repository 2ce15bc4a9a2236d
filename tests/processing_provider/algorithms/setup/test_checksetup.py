"""The algorithm terrasift:checksetup."""

import json
import sys

import numba
import pytest
from qgis.core import QgsProcessingException

SPARK_OPTION = 3


def test_checksetup_lists_installed_versions(process):
    results = process("checksetup")

    assert results["READY"]
    assert not results["MISSING"]
    assert json.loads(results["FOUND"])["numba"] == numba.__version__
    assert "pyspark" not in results["FOUND"]


def test_checksetup_lists_missing_packages(process, monkeypatch):
    monkeypatch.setitem(sys.modules, "skimage", None)
    monkeypatch.setitem(sys.modules, "pyspark", None)

    results = process("checksetup", OPTIONAL=[SPARK_OPTION])

    assert not results["READY"]
    assert results["MISSING"] == "scikit-image, pyspark"


def test_other_algorithm_names_missing_package_and_checksetup(process, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "skimage", None)
    with pytest.raises(QgsProcessingException, match=r"scikit-image.*terrasift:checksetup"):
        process("sampledata", OUTPUT_FOLDER=tmp_path)


def test_python_without_extension_is_accepted_but_must_start(process):
    with pytest.raises(QgsProcessingException, match="/bin/true does not start"):
        process("checksetup", INSTALL=True, PYTHON="/bin/true")
