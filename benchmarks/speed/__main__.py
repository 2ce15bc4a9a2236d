"""Time every algorithm as a whole process, and print the tables at the end of docs/speed.md."""

from __future__ import annotations

import argparse
import json
import subprocess
import sys

from .jobs import FULL_SIZE, JOBS, SLOW_PEERS, SMALL_SIZE
from .runner import BenchmarkRunner, open_input_set
from .targets import print_targets


def find_algorithms_without_job() -> list[str]:
    """Return the ids of the provider's algorithms that no job runs."""
    listing = subprocess.run(["qgis_process", "--json", "list"], capture_output=True, check=True).stdout
    algorithm_ids = json.loads(listing)["providers"]["terrasift"]["algorithms"]
    return sorted(set(algorithm_ids) - {f"terrasift:{job.algorithm}" for job in JOBS})


def main() -> None:
    """Run the benchmark, and exit with a list of the measurements that failed, if any."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--size",
        type=int,
        default=FULL_SIZE,
        help="the width of the land scene in pixels; all other inputs are scaled in proportion",
    )
    parser.add_argument(
        "--only", nargs="+", metavar="TEXT", help="time only the jobs whose call contains one of these texts"
    )
    parser.add_argument("--slow", action="store_true", help=f"also time Spark, {', '.join(SLOW_PEERS)}")
    arguments = parser.parse_args()
    selected_jobs = [job for job in JOBS if any(text in job.call for text in arguments.only or [""])]
    with open_input_set(SMALL_SIZE) as small_inputs, open_input_set(arguments.size) as large_inputs:
        runner = BenchmarkRunner(small_inputs, large_inputs, selected_jobs, includes_slow=arguments.slow)
        runner.failures += [f"{algorithm_id} has no row" for algorithm_id in find_algorithms_without_job()]
        runner.time_jobs()
        runner.print_peers()
        if not arguments.only:
            runner.time_clusters()
            print_targets(runner)
    if runner.failures:
        sys.exit("Not measured:\n" + "\n".join(runner.failures))


if __name__ == "__main__":
    main()
