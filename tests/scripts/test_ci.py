"""The CI script, with stand-ins for the scripts that it runs."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SCRIPT_NAMES = ["lint", "test", "test-library", "test-windows"]


def run_ci(directory, failing_name=None):
    shutil.copytree(ROOT / ".ci", directory / ".ci")
    (directory / "scripts").mkdir()
    for name in SCRIPT_NAMES:
        script = directory / "scripts" / name
        script.write_text(f'#!/bin/sh\necho "log of {name} $*"\nexit {int(name == failing_name)}\n')
        script.chmod(0o755)
    result = subprocess.run([directory / ".ci" / "run"], capture_output=True, text=True)
    return result.returncode, [
        line.strip() for line in result.stdout.splitlines() if line.startswith("log of")
    ]


@pytest.mark.parametrize("failing_name", [None, *SCRIPT_NAMES])
def test_every_step_runs_and_any_failure_fails_ci(tmp_path, failing_name):
    exit_status, logs = run_ci(tmp_path, failing_name)

    assert exit_status == (1 if failing_name else 0)
    assert logs == [
        "log of lint",
        "log of test",
        "log of test -m not optional",
        "log of test-library",
        "log of test-windows",
    ]
