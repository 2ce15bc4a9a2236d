import json
import os
import subprocess
import sys

import pytest

SCRIPT = """
import json
from terrasift.core.base.feedback import Feedback
from terrasift.core.numerics.jit import compile_kernel, log_compilation

@compile_kernel
def add(first, second):
    return first + second

messages = []
with log_compilation(Feedback(info=messages.append)):
    totals = [add(2, 3), add(0.5, 0.25)]
print(json.dumps({"totals": totals, "cache_hits": len(add.stats.cache_hits), "messages": messages}))
"""


@pytest.fixture(scope="module")
def two_runs(tmp_path_factory):
    """The output of one script in two successive processes that share numba's cache."""
    directory = tmp_path_factory.mktemp("jit")
    script = directory / "script.py"
    script.write_text(SCRIPT)
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(directory)}
    return [json.loads(subprocess.check_output([sys.executable, script], env=environment)) for _ in range(2)]


def test_second_process_loads_kernel_from_cache(two_runs):
    assert [run["cache_hits"] for run in two_runs] == [0, 2]
    assert [run["totals"] for run in two_runs] == [[5, 0.75]] * 2


def test_compilation_is_logged_once_and_only_when_it_occurs(two_runs):
    assert [len(run["messages"]) for run in two_runs] == [1, 0]
