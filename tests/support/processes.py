"""Queries of the running processes, on Linux."""

import os
import time
from contextlib import suppress
from pathlib import Path


def get_parent_pid(pid):
    """Return the id of a process's parent, or None if the process has exited."""
    with suppress(OSError):
        state, parent_pid = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
        return None if state == "Z" else int(parent_pid)


def list_child_pids(pid):
    """List the ids of a process's running children."""
    return [int(path.name) for path in Path("/proc").glob("[0-9]*") if get_parent_pid(path.name) == pid]


def measure_cpu_seconds():
    """Return the total CPU time of this process and its running children."""
    clock_ids = [~pid << 3 | 2 for pid in list_child_pids(os.getpid())]  # as clock_getcpuclockid returns
    return time.process_time() + sum(map(time.clock_gettime, clock_ids))
