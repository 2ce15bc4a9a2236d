"""False and real change of monitoring and of spectral_change, and the coverage of the bootstrap intervals.

scripts/run python -m terrasift.benchmarks.change DATA_DIRECTORY [taizhou slovenia pucallpa coverage]
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import rasterio
import terrasift
from rasterio.io import MemoryFile
from rasterio.transform import Affine
from scipy import ndimage
from scipy.cluster.vq import kmeans2
from terrasift.core.numerics.simulation import simulate_dryland

MODES = ("independent", "joint")
SITES_PER_CLASS = 8


def read_raster(path: Path) -> tuple[np.ndarray, Affine]:
    """Read all bands, and the transform."""
    with rasterio.open(path) as dataset:
        return dataset.read(), dataset.transform


def sample_sites(classes: np.ndarray, transform: Affine, seed: int) -> list[dict[str, object]]:
    """Return random squares of 3 × 3 pixels that lie within one class. Negative classes are not sampled."""
    is_pure = ndimage.minimum_filter(classes, 3, mode="constant", cval=-1) == ndimage.maximum_filter(
        classes, 3
    )
    rng, sites = np.random.default_rng(seed), []
    for code in np.unique(classes[is_pure & (classes >= 0)]).tolist():
        for row, column in rng.permutation(np.argwhere(is_pure & (classes == code)))[
            :SITES_PER_CLASS
        ].tolist():
            corners = [(-1, -1), (2, -1), (2, 2), (-1, 2), (-1, -1)]
            ring = [rasterio.transform.xy(transform, row + y, column + x, offset="ul") for x, y in corners]
            geometry = {"type": "Polygon", "coordinates": [ring]}
            sites.append({"type": "Feature", "geometry": geometry, "properties": {"class": code + 1}})
    return sites


def cluster_pixels(values: np.ndarray) -> np.ndarray:
    """Return four k-means clusters, which stand in for land-cover classes."""
    points = values.reshape(len(values), -1).T.astype(float)
    return kmeans2(points, 4, minit="++", seed=0)[1].reshape(values.shape[1:])


def find_class_changes(paths: Sequence[Path], **options: object) -> np.ndarray:
    """Monitor two dates, and return the mask of the pixels that change class."""
    result = terrasift.monitor_desertification(paths, dates=[2000, 2003], **options)
    return result.maps[0].read() != result.maps[1].read()


def measure_taizhou(data: Path) -> None:
    """Print the percentages of the unchanged and the changed reference pixels that are mapped as change."""
    paths = sorted((data / "change-taizhou").glob("landsat_*.tif"))
    [reference], transform = read_raster(data / "change-taizhou/reference.tif")
    classes = np.where(reference == 2, -1, cluster_pixels(read_raster(paths[0])[0]))

    def print_rates(name: str, is_changed: np.ndarray) -> None:
        print(
            f"Taizhou, {name}: {is_changed[reference == 1].mean():.2%}, {is_changed[reference == 2].mean():.1%}"
        )

    print_rates("spectral_change", terrasift.spectral_change(*paths).map.read() == 1)
    for mode in MODES:
        print_rates(f"{mode}, 4 clusters", find_class_changes(paths, clusters=4, temporal=mode))
        for seed in range(3):
            sites = sample_sites(classes, transform, seed)
            print_rates(mode, find_class_changes(paths, training=sites, class_fields="class", temporal=mode))


def measure_slovenia(data: Path) -> None:
    """Print the percentage of an unchanged landscape that changes class."""
    paths = [data / f"clouds-slovenia/scene{number}.tif" for number in (2, 3)]
    [labels], transform = read_raster(data / "lc-slovenia-sentinel2/labels.tif")
    for mode in MODES:
        for seed in range(3):
            sites = sample_sites(labels.astype(int) - 1, transform, seed)
            is_changed = find_class_changes(paths, training=sites, class_fields="class", temporal=mode)
            print(f"Slovenia, {mode}: {is_changed.mean():.1%}")


def measure_pucallpa(data: Path) -> None:
    """Print each class's net change from 2010 to 2020 with its margin in km², by route and by seed."""
    routes = [("independent", (2010, 2020), 0), ("independent", (2010, 2015, 2020), 0)]
    routes += [("joint", (2010, 2015, 2020), 0), *(("joint", (2010, 2020), seed) for seed in range(5))]
    for mode, years, seed in routes:
        start = time.process_time()
        result = terrasift.monitor_desertification(
            [data / f"change-pucallpa/{year}.tif" for year in years],
            training=data / "change-pucallpa/train.geojson",
            class_fields="class",
            temporal=mode,
            seed=seed,
        )
        changes = result.compute_class_changes().items()
        text = "; ".join(f"{name} {net:.1f} ± {interval.high - net:.1f}" for name, (net, interval) in changes)
        print(
            f"Pucallpa, {mode}, {len(years)} dates, seed {seed}: {text} ({time.process_time() - start:.1f} s)"
        )


def measure_coverage(data: Path, run_count: int = 20) -> None:
    """Print how often the interval covers the true net change of sand, in simulated scenes."""
    transform, covered_count = Affine(30, 0, 500_000, 0, -30, 4_800_000), 0
    profile = {"driver": "GTiff", "width": 200, "height": 200, "count": 6, "dtype": "float32"}
    for seed in range(run_count):
        rng = np.random.default_rng(seed)
        classes, scenes = [], []
        for gain, (date_classes, values) in zip((1, 1.15), simulate_dryland(rng)):
            variation = ndimage.gaussian_filter(rng.standard_normal((6, 200, 200)), (0, 3, 3))
            values = gain * values[:, :200, 200:] * (1 + 0.05 * variation / variation.std())
            scenes.append(MemoryFile().open(**profile, crs="EPSG:32651", transform=transform))
            scenes[-1].write(values.astype(np.float32))
            classes.append(date_classes[:200, 200:])
        sites = sample_sites(np.where(classes[0] == classes[1], classes[0], -1), transform, seed)
        result = terrasift.monitor_desertification(
            scenes, dates=[2000, 2010], training=sites, class_fields="class", desert_classes=[4], seed=seed
        )
        true_km2 = (
            (classes[1] == 3).mean() - (classes[0] == 3).mean()
        ) * result.overall.total.areas.total_km2
        low, high = result.net_interval
        covered_count += low <= true_km2 <= high
        print(f"Simulation {seed}: {true_km2:.3f} km², interval {low:.3f} to {high:.3f}")
    print(f"The interval covers the true net change in {covered_count} of {run_count} runs.")


def main() -> None:
    """Run the requested measurements, or all of them."""
    measurements = {
        "taizhou": measure_taizhou,
        "slovenia": measure_slovenia,
        "pucallpa": measure_pucallpa,
        "coverage": measure_coverage,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=list(measurements))
    arguments = parser.parse_args()
    for name in arguments.names:
        measurements[name](arguments.data)


if __name__ == "__main__":
    main()
