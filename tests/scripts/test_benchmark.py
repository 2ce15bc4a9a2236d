import importlib
import shlex
from pathlib import Path

import pytest
import terrasift
from qgis.core import QgsApplication
from terrasift.benchmarks.speed.jobs import JOBS

PROVIDER_JOBS = [job for job in JOBS if ":" not in job.algorithm]


@pytest.fixture
def algorithms(qgis):
    provider = QgsApplication.processingRegistry().providerById("terrasift")
    return {algorithm.name(): algorithm for algorithm in provider.algorithms()}


def test_job_names_are_unique():
    assert len({job.name for job in JOBS}) == len(JOBS)


def test_jobs_cover_every_algorithm(algorithms):
    assert {job.algorithm for job in PROVIDER_JOBS} == set(algorithms)


def test_jobs_use_only_defined_parameters(algorithms):
    for job in PROVIDER_JOBS:
        parameter_names = {
            definition.name() for definition in algorithms[job.algorithm].parameterDefinitions()
        }
        assert {pair.partition("=")[0] for pair in shlex.split(job.call)[1:]} <= parameter_names, job.name


@pytest.mark.optional
@pytest.mark.parametrize("directory", ["benchmarks", "training"])
def test_documented_scripts_can_be_imported(directory, monkeypatch):
    paths = sorted((Path(terrasift.__file__).parent / directory).glob("*.py"))
    monkeypatch.syspath_prepend(paths[0].parent)  # as for a script that is run by its path
    assert paths and all(importlib.import_module(f"terrasift.{directory}.{path.stem}") for path in paths)
