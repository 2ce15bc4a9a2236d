"""Measure the overhead of running core in a subprocess: whole `qgis_process` runs, with the same packages.

scripts/run python -m terrasift.benchmarks.subprocess_overhead
"""

from __future__ import annotations

import resource
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from .markdown import print_header, print_row

if TYPE_CHECKING:
    from support.profiles import QgisProfile

TESTS_DIRECTORY = Path(__file__).resolve().parents[1] / "tests"
REPEAT_COUNT = 5


def measure_cpu_seconds(profile: QgisProfile, algorithm: str, parameters: Mapping[str, object]) -> float:
    """Return the CPU time of one run. It includes core's subprocess, because QGIS waits for that."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    profile.run_algorithm(algorithm, **parameters)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main(directory: Path) -> None:
    """Print the median CPU time of each case, inside QGIS and in a subprocess."""
    sys.path.append(str(TESTS_DIRECTORY))
    from support.profiles import QgisProfile
    from support.rasters import make_class_blobs, simulate_imagery, write_raster

    profiles = QgisProfile(directory / "inside"), QgisProfile(directory / "outside").use_subprocess()
    data = profiles[0].run_algorithm("sampledata", OUTPUT_FOLDER=directory / "data")
    large = write_raster(
        directory / "large.tif", simulate_imagery(make_class_blobs((4000, 4000), 5, sigma=25)), tiled=True
    )
    speckled = write_raster(
        directory / "speckled.tif", simulate_imagery(make_class_blobs((500, 500), 5, sigma=0))
    )
    cluster_parameters = {"CLUSTERS": 5, "OUTPUT": "map.tif"}
    cases = {
        "areas of a tiny map": (
            "classareas",
            {"INPUT": write_raster(directory / "tiny.tif", np.ones((9, 9), np.uint8))},
        ),
        "clusters in 16 megapixels": ("fuzzycluster", {"INPUT": large, **cluster_parameters}),
        "clusters with many polygons": (
            "fuzzycluster",
            {"INPUT": speckled, "POLYGONS": "a.gpkg", **cluster_parameters},
        ),
        "oil in the sample radar scene": ("segmentoil", {"INPUT": data["SAR"], "OUTPUT": "oil.tif"}),
    }
    print_header("Median CPU seconds", "", "inside QGIS", "in its own process")
    for name, case in cases.items():
        times = [
            [measure_cpu_seconds(profile, *case) for profile in profiles] for _ in range(1 + REPEAT_COUNT)
        ]
        print_row(name, *np.median(times[1:], axis=0).tolist())  # the first run may compile kernels


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(Path(temporary_directory))
