"""A pytest plugin for environments without QGIS, which skips the tests that need QGIS, or GDAL's bindings or programs."""

import shutil
import subprocess

import pytest

_QGIS_MODULES = ("qgis", "osgeo")
_GDAL_PROGRAM_PREFIXES = ("gdal", "ogr")


@pytest.fixture(scope="session", autouse=True)
def skip_on_missing_gdal_program():
    """Make `subprocess.run` skip the test if its program is one of GDAL's and is not installed."""
    run = subprocess.run

    def run_or_skip(args, **options):
        program = str(args[0])
        if program.startswith(_GDAL_PROGRAM_PREFIXES) and not shutil.which(program):
            pytest.skip(f"requires {program}")
        return run(args, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(subprocess, "run", run_or_skip)
        yield


def _skip_on_missing_qgis():
    try:
        return (yield)
    except ModuleNotFoundError as error:
        if error.name not in _QGIS_MODULES:
            raise
        pytest.skip(f"requires {error.name}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    """Skip a test whose fixture imports QGIS."""
    return (yield from _skip_on_missing_qgis())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """Skip a test that imports QGIS."""
    return (yield from _skip_on_missing_qgis())


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    """Skip a test module that imports QGIS."""
    report = yield
    for module in _QGIS_MODULES:
        if report.failed and report.longreprtext.endswith(f"No module named '{module}'"):
            report.outcome, report.longrepr = "skipped", (str(collector.path), 1, f"requires {module}")
    return report
