"""Run the jobs and their peers, and print their timings."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from support.stac_server import serve_stac_catalogue

from ..markdown import print_header, print_row
from .jobs import CATALOGUE_PLACEHOLDER, CLUSTERING_OPTIONS, SLOW_PEERS, Job
from .timing import CommandError, Timing, build_module_command, build_qgis_command, time_command, time_once

REPEAT_BELOW_SECONDS = 12
CACHE_DIRECTORY = Path(os.environ["TERRASIFT_HOME"], "benchmark")
EIGHT_THREADS = "8 threads"


@dataclass(frozen=True)
class InputSet:
    """The inputs of one size: the directory that inputs.py filled, and the URL of its catalogue."""

    size: int
    directory: Path
    catalogue_url: str

    def build_command(self, job: Job) -> list[str]:
        """Return the `qgis_process` command of `job`."""
        return build_qgis_command(job.call.replace(CATALOGUE_PLACEHOLDER, self.catalogue_url), self.directory)

    def time_peer(self, call: str) -> Timing:
        """Time a call of peers.py. If it names a model that does not exist, train that first."""
        command = build_module_command("peers", *call.split())
        if call.endswith(".model") and not (self.directory / call.split()[-1]).exists():
            time_command(command, self.directory)
        return time_command(command, self.directory, REPEAT_BELOW_SECONDS)

    def run_probe(self, name: str) -> float:
        """Return the seconds that the function `name` of probes.py measures."""
        return float(time_once(build_module_command("probes", name), self.directory).output.split()[-1])


@contextmanager
def open_input_set(size: int) -> Iterator[InputSet]:
    """Generate the inputs of `size` unless they are cached, and serve their catalogue.

    A subprocess generates them, because a child's peak memory starts from that of its parent.
    """
    directory = CACHE_DIRECTORY / str(size)
    subprocess.run(build_module_command("inputs", directory, size), stdout=sys.stderr, check=True)
    with serve_stac_catalogue(directory / "catalogue") as server:
        items = (directory / "catalogue" / "items.json").read_text()
        server.update_state(items=json.loads(items.replace(CATALOGUE_PLACEHOLDER, server.url)))
        yield InputSet(size, directory, server.url)
    shutil.rmtree(directory / "out", ignore_errors=True)


@dataclass
class BenchmarkRunner:
    """Times jobs on small and large inputs, and collects the results.

    Attributes
    ----------
    includes_slow : bool
        Whether to time Spark and `SLOW_PEERS` too.
    timings : dict
        By job name and variant. A variant is "small", "large", "python", `EIGHT_THREADS`, the name of a peer,
        or that name followed by ", small".
    write_seconds : dict
        By job name, the time that GDAL alone takes to write the job's outputs.
    failures : list of str
        The measurements that failed.
    """

    small_inputs: InputSet
    large_inputs: InputSet
    jobs: Sequence[Job]
    includes_slow: bool
    timings: dict[tuple[str, str], Timing] = field(default_factory=dict)
    write_seconds: dict[str, float] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    @contextmanager
    def record_failure(self, label: str) -> Iterator[None]:
        """Suppress a `CommandError`, print it, and add `label` to the failures."""
        try:
            yield
        except CommandError as error:
            print(error, file=sys.stderr)
            self.failures.append(label)

    def get_timing(self, job: Job, variant: str = "large") -> Timing:
        """Return a timing. Raise `KeyError` if it was not measured."""
        return self.timings[job.name, variant]

    def time_jobs(self) -> None:
        """Time each job and its peers, and print a row for the job."""
        columns = "Job", "Small", "Full size", "CPU", "From Python", f"Memory on {EIGHT_THREADS}"
        print_header("## Every job", *columns)
        for job in self.jobs:
            self._time_job(job)
            format_cell = partial(self._format_timing, job)
            print_row(
                job.name,
                format_cell("small", "{0}" if job.has_fixed_size else "{0.seconds:.1f} s"),
                format_cell("large"),
                format_cell("large", "{0.cpu_seconds:.1f} s"),
                format_cell("python"),
                format_cell(EIGHT_THREADS, "{0.peak_megabytes:.0f} MB"),
            )

    def print_peers(self) -> None:
        """Print the peers' timings, which `time_jobs` measured."""
        print_header("## Beside other tools", "Job", "Peer", "Small", "Full size", "Peer's time over ours")
        for job in self.jobs:
            for peer in self._select_peers(job):
                peer_timing, job_timing = (self.timings.get((job.name, key)) for key in (peer, "large"))
                print_row(
                    job.name,
                    peer,
                    self._format_timing(job, f"{peer}, small", "{0.seconds:.1f} s"),
                    self._format_timing(job, peer),
                    peer_timing.seconds / job_timing.seconds if peer_timing and job_timing else "",
                    digits=1,
                )

    def time_clusters(self) -> None:
        """Time clustering on a local Dask cluster, and on Spark if `includes_slow`, and print the rows."""
        columns = "Engine", "OUTPUT", "Seconds a scene", "The client's CPU seconds", "The scheduler's"
        print_header("## Clusters", *columns)
        for engine in ("dask", "spark") if self.includes_slow else ("dask",):
            with self.record_failure(engine):
                output = time_command(
                    build_module_command("engines", engine), self.large_inputs.directory
                ).output
                print(*(line for line in output.splitlines() if line.startswith("| ")), sep="\n", flush=True)

    def _time_job(self, job: Job) -> None:
        """Measure every variant of `job`."""

        def measure(variant: str, time_variant: Callable[[], Timing]) -> None:
            with self.record_failure(f"{job.name}: {variant}"):
                self.timings[job.name, variant] = time_variant()

        small, large = self.small_inputs, self.large_inputs
        command = large.build_command(job)
        measure(
            "small",
            partial(time_command, small.build_command(job), small.directory, REPEAT_BELOW_SECONDS / 3),
        )
        if not job.has_fixed_size:
            measure("large", partial(time_command, command, large.directory, REPEAT_BELOW_SECONDS))
        if job in CLUSTERING_OPTIONS:
            with self.record_failure(f"{job.name}: writing"):
                self.write_seconds[job.name] = large.run_probe("time_writing")
        for peer in self._select_peers(job):  # directly after the job, because the machine's speed drifts
            measure(f"{peer}, small", partial(small.time_peer, job.peers[peer]))
            measure(peer, partial(large.time_peer, job.peers[peer]))
        if job.python_call:
            python_command = [sys.executable, "-c", f"import terrasift; terrasift.{job.python_call}"]
            measure("python", partial(time_command, python_command, large.directory, REPEAT_BELOW_SECONDS))
        if job.is_memory_intensive:
            measure(EIGHT_THREADS, lambda: time_command(command, large.directory, 0, TERRASIFT_THREADS="8"))

    def _select_peers(self, job: Job) -> list[str]:
        return [peer for peer in job.peers if self.includes_slow or peer not in SLOW_PEERS]

    def _format_timing(self, job: Job, variant: str, template: str = "{0}") -> str:
        """Format a table cell, which is empty if the job has no such variant."""
        if timing := self.timings.get((job.name, variant)):
            return template.format(timing)
        return "failed" if f"{job.name}: {variant}" in self.failures else ""
