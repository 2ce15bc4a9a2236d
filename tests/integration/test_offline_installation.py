"""The commands for an offline installation, exactly as docs/install.md prints them."""

import re
from pathlib import Path

import pytest
from support.profiles import QgisProfile
from terrasift.processing_provider.dependencies.requirements import ESSENTIAL

MANUAL = Path(__file__).resolve().parents[2] / "docs" / "install.md"


@pytest.fixture(scope="module")
def commands():
    """The section's `sh` blocks: one for the connected computer, and one for the offline computer."""
    section = MANUAL.read_text(encoding="utf-8").partition("# Offline installation\n")[2].partition("\n#")[0]
    return re.findall(r"```sh\n(.*?)```", section, re.DOTALL)


def test_download_command_names_every_essential_package(commands):
    assert {package.name for package in ESSENTIAL} <= set(commands[0].split())


@pytest.mark.optional
def test_offline_recipe_installs_private_environment(commands, tmp_path):
    download_command, install_command = commands
    profile = QgisProfile(tmp_path)
    profile.run("sh", "-ec", download_command)
    log = profile.run("sh", "-ec", install_command)
    outputs = profile.run_algorithm("sampledata", OUTPUT_FOLDER=tmp_path / "data")

    assert re.search(r"(?m)^READY:\s+true", log)
    assert "runs in a subprocess" in log
    assert "Downloading" not in log and "Using cached" not in log
    assert Path(outputs["SAR"]).is_file()
