"""Hypothesis settings, and the fixtures that provide real scenes and real QGIS."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ.update(MPLBACKEND="agg", PROJ_NETWORK="OFF")
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=20,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

DATA_DIRECTORY = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """Return the directory of real scenes.

    If it is missing, skip the test. In CI, fail instead, unless TERRASIFT_SKIP_MISSING_DATA is set.
    """
    if not DATA_DIRECTORY.is_dir():
        is_required = os.environ.get("CI") and not os.environ.get("TERRASIFT_SKIP_MISSING_DATA")
        abort_test = pytest.fail if is_required else pytest.skip
        abort_test(f"the directory of real scenes, {DATA_DIRECTORY}, does not exist")
    return DATA_DIRECTORY


@pytest.fixture(scope="session")
def qgis():
    """Start QGIS in this process, load Processing and TerraSift, and yield the application."""
    import terrasift
    from qgis.core import QgsApplication

    application = QgsApplication([], False)
    application.initQgis()
    from processing.core.Processing import Processing

    Processing.initialize()
    plugin = terrasift.classFactory(None)
    plugin.initProcessing()
    yield application
    plugin.unload()


@pytest.fixture
def process(qgis):
    """Return `support.processing.run_algorithm`, to call as `process("fuzzycluster", INPUT=...)`."""
    from support.processing import run_algorithm

    return run_algorithm


@pytest.fixture(scope="session")
def sample_data(qgis, tmp_path_factory):
    """Return the outputs of terrasift:sampledata. Tests share the files, so they must not modify them."""
    from support.processing import run_algorithm

    return run_algorithm("sampledata", OUTPUT_FOLDER=tmp_path_factory.mktemp("sample_data"))


@pytest.fixture
def qgis_project(qgis):
    """Yield the current QGIS project, and clear it after the test."""
    from qgis.core import QgsProject

    yield QgsProject.instance()
    QgsProject.instance().clear()
