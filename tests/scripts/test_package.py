import configparser
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from support.profiles import QgisProfile
from support.rasters import PIXEL_KM2, write_raster
from terrasift.processing_provider.dependencies import requirements
from terrasift.scripts.plugin_rules import find_violations

ROOT = Path(__file__).resolve().parents[2]
PACKAGE_COMMAND = (sys.executable, ROOT / "scripts" / "package")
WORKFLOW_SCRIPT = """
import json, sys
sys.modules["qgis"] = sys.modules["PyQt5"] = None
import terrasift
from terrasift.core.pipeline.mapping import MapOutput
from terrasift.core.workflows.classify import classify_desertification
from terrasift.core.workflows.detect_change import detect_change
from terrasift.core.workflows.fuzzy_cluster import fuzzy_cluster
from terrasift.core.workflows.sample_data import sample_data
from terrasift.core.workflows.segment_oil import segment_oil

files = sample_data("data")
training = json.loads(files["training"].read_text())
for date in ("before", "after"):
    classify_desertification(files[date], MapOutput(f"{date}.tif"), training, "class", desert_classes=["sand"])
print(json.dumps({
    "file": terrasift.__file__,
    "oil": segment_oil(files["sar"], MapOutput("oil.tif", report="oil.html")).oil_km2,
    "clusters": fuzzy_cluster(files["before"], MapOutput("clusters.tif"), clusters=4).count,
    "net": detect_change("before.tif", "after.tif", "change.tif").summary.column("net_km2")[0],
}))
"""


def run_command(*command, **options):
    process = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout.strip()


def build_zip(directory, *options):
    return zipfile.ZipFile(run_command(*PACKAGE_COMMAND, "--output-directory", directory, *options))


def install_with_pip(source, target):
    run_command(sys.executable, "-m", "pip", "install", "--no-deps", "--target", target, source)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    run_command(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", directory, ROOT)
    return next(directory.glob("*.whl"))


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    options = "--email", "maps@example.net", "--homepage", "https://example.net/terra%20sift"
    with build_zip(tmp_path_factory.mktemp("zip"), *options) as archive:
        yield archive


def test_zip_meets_plugin_repository_rules(archive):
    assert find_violations(Path(archive.filename)) == []


def test_zip_contains_only_runtime_files(archive):
    names = {Path(name).relative_to("terrasift").as_posix() for name in archive.namelist()}

    assert {"__init__.py", "LICENSE", "icons/terrasift.png", "i18n/es/LC_MESSAGES/terrasift.mo"} <= names
    assert {Path(name).suffix for name in names} <= {
        "",
        *[".py", ".txt", ".md", ".json", ".html", ".svg", ".png", ".mo", ".model3", ".onnx"],
    }
    assert not [name for name in names if name.startswith(("tests", "requirements")) or "/." in name]


def test_address_options_replace_metadata(archive):
    metadata = configparser.ConfigParser()
    metadata.read_string(archive.read("terrasift/metadata.txt").decode())

    assert metadata["general"]["email"] == "maps@example.net"
    assert metadata["general"]["homepage"] == "https://example.net/terra%20sift"


@pytest.mark.parametrize(
    ("options", "expected_error"),
    [
        (["--tracker", "issues"], 'tracker="issues" is invalid'),
        (["--release", "--tracker", "https://example.net"], "placeholder addresses"),
    ],
)
def test_violation_fails_and_leaves_no_zip(tmp_path, options, expected_error):
    command = [*PACKAGE_COMMAND, "--output-directory", tmp_path, *options]
    process = subprocess.run(command, capture_output=True, text=True)

    assert process.returncode == 1
    assert expected_error in process.stderr
    assert not list(tmp_path.iterdir())


def install_zip(tmp_path):
    """Return a new profile whose only copy of TerraSift is from the zip, and the plugin's directory."""
    profile = QgisProfile(tmp_path)
    plugin = profile.directory / "python" / "plugins" / "terrasift"
    with build_zip(tmp_path) as archive:
        archive.extractall(plugin.parent)
    checkout = profile.environment.pop("QGIS_PLUGINPATH")
    profile.environment["PYTHONPATH"] = profile.environment["PYTHONPATH"].replace(checkout, str(tmp_path))
    return profile, plugin


@pytest.mark.optional
def test_zip_runs_on_local_spark(tmp_path):
    profile, _ = install_zip(tmp_path)
    profile.environment["SPARK_LOCAL_IP"] = "127.0.0.1"
    scene = write_raster(tmp_path / "map.tif", np.ones((10, 10), np.uint8))
    assert profile.run_algorithm("classareas", INPUT=scene, SCHEDULER="local[2]")[
        "TOTAL_KM2"
    ] == pytest.approx(100 * PIXEL_KM2)


def test_zip_runs_main_algorithms_in_clean_profile(tmp_path):
    profile, plugin = install_zip(tmp_path)
    data = profile.run_algorithm("sampledata", OUTPUT_FOLDER=tmp_path / "data")
    oil = profile.run_algorithm("segmentoil", INPUT=data["SAR"], OUTPUT="oil.tif", REPORT="oil.html")
    clusters = profile.run_algorithm("fuzzycluster", INPUT=data["BEFORE"], CLUSTERS=4, OUTPUT="clusters.tif")
    outputs = ["before:OUTPUT", "after:OUTPUT", "change:OUTPUT", "change:REPORT", "sorted:TRANSITIONS"]
    profile.run_algorithm(
        "changebetweendates",
        **{name: data[name] for name in ("BEFORE", "AFTER", "TRAINING")},
        CLASS_FIELD="class",
        DESERT_CLASSES="sand",
        **dict(zip(outputs, ["before.tif", "after.tif", "change.tif", "change.html", "changes.csv"])),
    )

    assert 0 < oil["OIL_KM2"] < oil["VALID_KM2"] / 2
    assert clusters["VALID_KM2"] == pytest.approx((400 * 0.03) ** 2, rel=1e-3)
    assert "grassland,sand" in (tmp_path / "changes.csv").read_text().splitlines()[1]
    assert list(plugin.rglob("*.nbi")), "numba's cache shows that the zip's kernels ran"


def test_wheel_runs_main_workflows_without_qgis(wheel, tmp_path):
    install_with_pip(wheel, tmp_path / "site")
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    results = json.loads(run_command(sys.executable, "-c", WORKFLOW_SCRIPT, cwd=tmp_path, env=environment))

    assert Path(results["file"]).parent == tmp_path / "site" / "terrasift"
    assert results["oil"] > 0 and results["clusters"] == 4 and results["net"] > 0


def test_pip_installs_core_from_git_url(tmp_path):
    install_with_pip(f"git+{ROOT.as_uri()}", tmp_path)
    package_directory = tmp_path / "terrasift"

    assert {path.name for path in package_directory.iterdir()} - {"__pycache__"} == {
        "__init__.py",
        "__init__.pyi",
        "py.typed",
        "metadata.txt",
        "core",
        "i18n",
    }
    assert (package_directory / "core" / "report" / "page.html").exists()


def test_wheel_requirements_match_check_setup(wheel):
    with zipfile.ZipFile(wheel) as archive:
        lines = archive.read(next(name for name in archive.namelist() if name.endswith("METADATA"))).decode()
    declared = {line.split(": ")[1] for line in lines.splitlines() if line.startswith("Requires-Dist")}

    declared = {entry for entry in declared if "'vectors'" not in entry}  # QGIS reads vectors itself

    assert declared == {package.requirement.replace("_", "-") for package in requirements.ESSENTIAL} | {
        f"{package.requirement.replace('_', '-')}; extra == '{extra}'"
        for extra, packages in requirements.EXTRAS.items()
        for package in packages
    }
