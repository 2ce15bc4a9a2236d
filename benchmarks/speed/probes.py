"""Measurements that are taken inside a process. Each prints its result, in seconds, on the last line.

python -m terrasift.benchmarks.speed.probes FUNCTION
"""

from __future__ import annotations

import sys
import time
import timeit
from pathlib import Path

import numpy as np
import rasterio


def time_writing() -> float:
    """Return the time that GDAL alone takes to write the files in `out`, from memory and in the same formats."""
    from osgeo import gdal

    seconds = 0.0
    for path in list(Path("out").glob("*.tif")):
        with rasterio.Env(GDAL_CACHEMAX=64 * 2**20), rasterio.open(path) as source:
            compression_options = {"zlevel": 1, "num_threads": "all_cpus"} if source.compression else {}
            with rasterio.open("out/copy.tiff", "w", **source.profile, **compression_options) as copy:
                for top in range(0, source.height, 1024):
                    window = (top, min(top + 1024, source.height)), (0, source.width)
                    values, start_time = source.read(window=window), time.perf_counter()
                    copy.write(values, window=window)
                    seconds += time.perf_counter() - start_time
        Path("out/copy.tiff").unlink()
    for path in list(Path("out").glob("*.gpkg")):
        in_memory, start_time = gdal.VectorTranslate("", str(path), format="Memory"), time.perf_counter()
        gdal.VectorTranslate("out/copy.gpkg", in_memory, format="GPKG")
        seconds += time.perf_counter() - start_time
    return seconds


def time_kernels() -> float:
    """Return the CPU time of the kernels that cluster and smooth one megapixel."""
    from ...core.clustering.method import fuzzy_c_means
    from ...core.clustering.method.feature_space import FeatureSpace
    from ...core.clustering.method.smoothing import smooth_memberships

    pixels = np.random.default_rng(0).random((4, 1000**2), np.float32)
    space = FeatureSpace.fit(pixels[:, :1000], pixels[:, 1:1001])

    def run_kernels() -> None:
        points = space.project(pixels)
        centres = points[:, :7].T
        fuzzy_c_means.compute_cluster_sums(points, centres, 1.5)
        space.assign_pixels(pixels, centres)
        smooth_memberships(
            fuzzy_c_means.compute_memberships(points, centres, 1.5).reshape(7, 1000, 1000),
            np.ones((1000, 1000), bool),
            2,
        )

    return min(timeit.repeat(run_kernels, timer=time.process_time, number=1, repeat=10))


def measure_cancel_latency() -> float:
    """Return the longest interval between cancellation checks, in clustering with a sieve, polygons and a report."""
    import terrasift

    poll_times: list[float] = []

    def record_poll() -> bool:
        poll_times.append(time.perf_counter())
        return False

    feedback = terrasift.Feedback(is_cancelled=record_poll)
    output = terrasift.MapOutput("out/map.tif", 100_000, True, "out/report.html")
    terrasift.fuzzy_cluster("dates/scene.tif", output, run=terrasift.Run(feedback))
    return float(np.diff(poll_times).max())


if __name__ == "__main__":
    print(globals()[sys.argv[1]]())
