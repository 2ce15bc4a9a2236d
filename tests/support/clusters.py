"""Real Dask and Spark clusters of worker processes, on the loopback address."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

HOST = "127.0.0.1"


def find_free_port():
    """Return a loopback port that is not in use."""
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def wait_until(condition, timeout_seconds=90):
    """Poll `condition` until it is true, or fail after `timeout_seconds`."""
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_listening(port):
    """Return whether a loopback port accepts connections."""
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


@contextmanager
def start_process(*command, **environment):
    """Run a command, and kill its process group at the end of the block."""
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "start_new_session": True}
    with subprocess.Popen(list(map(str, command)), env={**os.environ, **environment}, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def start_dask_cluster(worker_count=2, **worker_environment):
    """Yield the address of a Dask scheduler and its worker processes."""
    import distributed

    port, dask = find_free_port(), (sys.executable, "-m", "dask")
    address, options = (
        f"tcp://{HOST}:{port}",
        ("--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0"),
    )
    with ExitStack() as stack:
        stack.enter_context(start_process(*dask, "scheduler", "--port", port, *options))
        worker = (*dask, "worker", address, "--nthreads", 1, "--no-nanny", *options)
        processes = [
            stack.enter_context(start_process(*worker, **worker_environment)) for _ in range(worker_count)
        ]
        with distributed.Client(address, timeout=90, set_as_default=False) as client:
            wait_until(lambda: len(client.nthreads()) == worker_count)
        yield address, processes


@contextmanager
def start_spark_cluster(directory, worker_count=2):
    """Yield the URL of a standalone Spark master."""
    import pyspark

    os.environ.update(
        SPARK_LOCAL_IP=HOST, SPARK_HOME=str(Path(pyspark.__file__).parent), PYSPARK_PYTHON=sys.executable
    )
    launcher, port = Path(os.environ["SPARK_HOME"]) / "bin" / "spark-class", find_free_port()
    master, options = f"spark://{HOST}:{port}", ("--host", HOST, "--webui-port", 0)
    with ExitStack() as stack:
        no_rest = {"SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false"}
        stack.enter_context(
            start_process(
                launcher, "org.apache.spark.deploy.master.Master", "--port", port, *options, **no_rest
            )
        )
        wait_until(lambda: is_listening(port))
        for worker_index in range(worker_count):
            worker_options = (
                "--cores",
                1,
                "--memory",
                "1g",
                "--work-dir",
                directory / f"worker{worker_index}",
            )
            stack.enter_context(
                start_process(
                    launcher, "org.apache.spark.deploy.worker.Worker", *worker_options, *options, master
                )
            )
        yield master
