import ctypes
import os
import subprocess
import sys
import time

import pytest
from support.processing import build_command_line
from support.profiles import QgisProfile
from terrasift.processing_provider.dependencies import executable_memory

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="Windows always allows executable memory")

# prctl(PR_SET_MDWE, PR_MDWE_REFUSE_EXEC_GAIN), which child processes inherit
DENY_EXECUTABLE_MEMORY = "ctypes.CDLL(None).prctl(65, *map(ctypes.c_ulong, (1, 0, 0, 0)))"
FAILURES = {
    "killed": lambda: os.kill(os.getpid(), 9),
    "segmentation fault": lambda: ctypes.string_at(0),
    "exception": lambda: 1 / 0,
    "timeout": lambda: time.sleep(99),
}


def test_executable_memory_is_allowed_by_default():
    assert executable_memory.is_allowed()


@pytest.mark.parametrize("failure", FAILURES)
def test_failure_of_machine_code_is_confined_to_child(failure, monkeypatch):
    monkeypatch.setattr(executable_memory, "_TIMEOUT_SECONDS", 0.2)
    monkeypatch.setattr(executable_memory, "_run_machine_code", FAILURES[failure])

    assert not executable_memory.is_allowed()


def test_algorithm_reports_denied_executable_memory(tmp_path):
    if subprocess.run([sys.executable, "-c", f"import ctypes; exit({DENY_EXECUTABLE_MEMORY})"]).returncode:
        pytest.skip("needs Linux 6.3")
    wrapper = f"import ctypes, os, sys; {DENY_EXECUTABLE_MEMORY}; os.execvp(sys.argv[1], sys.argv[1:])"
    command = [sys.executable, "-c", wrapper, *build_command_line("sampledata", OUTPUT_FOLDER=tmp_path)]
    result = subprocess.run(command, env=QgisProfile(tmp_path).environment, capture_output=True, text=True)

    assert result.returncode == 1
    assert "may not run compiled code" in result.stdout + result.stderr
