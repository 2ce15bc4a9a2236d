"""Measure the quality of clusters, of the automatic cluster count, and of thresholds.

scripts/run python -m terrasift.benchmarks.clustering
"""

from __future__ import annotations

import tempfile
import timeit
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import rasterio
import skfuzzy
from skimage.filters import threshold_multiotsu
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, roc_auc_score

from ..core.base.feedback import SILENT
from ..core.clustering.method import fuzzy_c_means, multi_otsu
from ..core.pipeline.run import Run
from ..core.workflows.fuzzy_cluster import fuzzy_cluster
from ..core.workflows.genetic_cluster import genetic_cluster
from ..core.workflows.multi_threshold import KRILL_HERDS
from .labelled_scenes import DATA, load_labelled_scenes
from .markdown import print_header, print_row

SILENT_RUN = Run(SILENT)
CLASSIC_IMAGES = {name: DATA / "classic-images" / f"{name}.png" for name in ("baboon", "peppers", "jetplane")}


def read_first_band(path: Path) -> np.ndarray:
    """Read band 1 of a raster."""
    with rasterio.open(path) as dataset:
        return dataset.read(1)


def evaluate_agreement(directory: Path) -> None:
    """Print the agreement of clusters with reference classes, and how well uncertainty predicts errors."""
    columns = [
        "k-means, raw",
        "k-means, standardised",
        "default",
        "SMOOTHING=2",
        "wrong if sure",
        "wrong if unsure",
        "AUC",
    ]
    print_header(
        "Adjusted Rand index, with the number of reference classes; unsure is a confusion above 0.5",
        "scene",
        *columns,
    )
    rows, uncertainty_path = [], directory / "doubt.tif"
    for scene in load_labelled_scenes():
        is_labelled, pixels = scene.labels > 0, scene.values.reshape(len(scene.values), -1).T.astype(float)
        reference = scene.labels[is_labelled]
        count = len(np.unique(reference))
        maps = [
            KMeans(count, n_init=5, random_state=0).fit_predict(points).reshape(is_labelled.shape)
            for points in (pixels, (pixels - pixels.mean(axis=0)) / pixels.std(axis=0))
        ]
        for options in ({"uncertainty": uncertainty_path}, {"smoothing": 2}):
            maps.append(
                read_first_band(
                    fuzzy_cluster(
                        scene.path, directory / "map.tif", clusters=count, run=SILENT_RUN, **options
                    ).map.path
                )
            )
        actual, confusion = maps[2][is_labelled], read_first_band(uncertainty_path)[is_labelled]
        majority = {
            cluster: np.bincount(reference[actual == cluster]).argmax() for cluster in np.unique(actual)
        }
        is_error, is_uncertain = np.vectorize(majority.get)(actual) != reference, confusion > 0.5
        scores = [adjusted_rand_score(reference, classes[is_labelled]) for classes in maps]
        rows.append(
            [
                *scores,
                is_error[~is_uncertain].mean(),
                is_error[is_uncertain].mean(),
                roc_auc_score(is_error, confusion),
            ]
        )
        print_row(scene.name, *map(float, rows[-1]), digits=3)
    print_row("mean", *np.mean(rows, axis=0).tolist(), digits=3)


def write_mixture(
    path: Path, count: int, band_count: int, min_distance: float, rng: np.random.Generator
) -> Path:
    """Write `count` Gaussian classes of unit variance in stripes, and return `path`.

    Their centres are more than `min_distance` apart, and the largest class is ten times the size of the smallest.
    """
    centres = np.zeros((1, band_count))
    while len(centres) < count:
        candidate = rng.uniform(-0.8 * min_distance, 0.8 * min_distance, band_count) * count ** (
            1 / band_count
        )
        centres = (
            np.vstack([centres, candidate])
            if np.linalg.norm(centres - candidate, axis=1).min() > min_distance
            else centres
        )
    weights = rng.permutation(np.geomspace(1, 10, count))
    reference = np.sort(rng.choice(count, 150**2, p=weights / weights.sum())).reshape(150, 150)
    with rasterio.open(
        path, "w", "GTiff", width=150, height=150, count=band_count, dtype="float32"
    ) as dataset:
        dataset.write(100 + centres.T[:, reference] + rng.standard_normal((band_count, 150, 150)))
    return path


def evaluate_cluster_counts(directory: Path) -> None:
    """Print the automatic cluster counts on simulated mixtures and on real scenes."""
    workflows, rng = (fuzzy_cluster, genetic_cluster), np.random.default_rng(2027)
    print_header(
        "Right counts on simulated mixtures of 3 to 8 classes in 1, 2, 4 and 8 bands",
        "centres apart",
        "fuzzy",
        "genetic",
    )
    for min_distance in (4, 6, 10):
        hits = np.zeros(2, int)
        for count in range(3, 9):
            for band_count in (1, 2, 4, 8):
                scene = write_mixture(directory / "mixture.tif", count, band_count, min_distance, rng)
                hits += [
                    workflow(scene, directory / "map.tif", run=SILENT_RUN).count == count
                    for workflow in workflows
                ]
        print_row(f"{min_distance} σ", *(f"{hit} of 24" for hit in hits))
    print_header("Counts chosen, with seeds 0 to 2", "scene", "reference classes", "fuzzy", "genetic")
    scenes = [(scene.name, scene.path, len(np.unique(scene.labels)) - 1) for scene in load_labelled_scenes()]
    for name, path, classes in [*scenes, *((name, path, "") for name, path in CLASSIC_IMAGES.items())]:
        selected_counts = [
            [workflow(path, directory / "map.tif", seed=seed, run=SILENT_RUN).count for seed in range(3)]
            for workflow in workflows
        ]
        print_row(name, classes, *(", ".join(map(str, seed_counts)) for seed_counts in selected_counts))


def evaluate_validity(directory: Path) -> None:
    """Print the PBM and SWC validity indices of PFC and FCM."""
    print_header(
        "PBM (thousands) and SWC on Chiapas", "clusters", "PBM, PFC", "PBM, FCM", "SWC, PFC", "SWC, FCM"
    )
    scene = next(scene for scene in load_labelled_scenes() if scene.name == "Chiapas")
    for count in range(5, 12):
        results = [
            fuzzy_cluster(scene.path, directory / "map.tif", clusters=count, method=name, run=SILENT_RUN)
            for name in ("PFC", "FCM")
        ]
        print_row(
            count,
            *(round((result.pbm or 0) / 1000) for result in results),
            *(result.swc for result in results),
            digits=3,
        )


def time_iteration() -> None:
    """Compare one fuzzy c-means iteration with scikit-fuzzy's, in time and in result."""
    points = np.random.default_rng(0).standard_normal((4, 2150**2), np.float32)
    centres, tiles = points[:, :7].T, [tile.copy() for tile in np.array_split(points, 8, axis=1)]
    initial_memberships, points_float64 = (
        fuzzy_c_means.compute_memberships(points, centres, 1.5).astype(float),
        points.astype(float),
    )
    with ThreadPoolExecutor(2) as pool:
        seconds = min(
            timeit.repeat(
                lambda: list(
                    pool.map(lambda tile: fuzzy_c_means.compute_cluster_sums(tile, centres, 1.5), tiles)
                ),
                number=1,
            )
        )
    # The first call is a warm-up for memory allocation. The difference of the other two excludes set-up.
    _, one_iteration_seconds, five_iteration_seconds = (
        timeit.timeit(
            lambda n=n: skfuzzy.cmeans(
                points_float64, c=7, m=1.5, error=0, maxiter=n, init=initial_memberships
            ),
            number=1,
        )
        for n in (1, 1, 5)
    )
    peer_seconds = (five_iteration_seconds - one_iteration_seconds) / 4
    expected = skfuzzy.cmeans(points_float64, c=7, m=1.5, error=0, maxiter=1, init=initial_memberships)[0]
    difference = np.abs(
        fuzzy_c_means.compute_cluster_sums(points, centres, 1.5).update_centres(centres) - expected
    ).max()
    print_header(
        "One iteration, 2150² × 4 bands, 7 clusters",
        "TerraSift (s)",
        "scikit-fuzzy (s)",
        "ratio",
        "centres differ by",
    )
    print_row(seconds, peer_seconds, round(peer_seconds / seconds), f"{difference:.0e}", digits=4)


def evaluate_thresholds() -> None:
    """Print how often each krill herd variant reaches the exact multi-Otsu optimum, and the exact search's time."""
    grey_images = [read_first_band(path).astype(np.float32).ravel() for path in CLASSIC_IMAGES.values()]
    histograms = [
        multi_otsu.LevelHistogram.from_fine_histogram(multi_otsu.FineHistogram.from_values(grey))
        for grey in grey_images
    ]
    print_header(
        "% of 30 runs at the exact optimum, before / after polishing",
        "thresholds",
        "exact (ms)",
        "scikit-image (ms)",
        *KRILL_HERDS,
    )
    for count in (2, 4, 7, 15):
        hits = {name: np.zeros(2) for name in KRILL_HERDS}
        for histogram in histograms:
            gains = histogram.compute_variance_table()
            best = multi_otsu.compute_explained_variance(gains, multi_otsu.find_exact_cuts(gains, count))
            for name, seed in ((name, seed) for name in KRILL_HERDS for seed in range(10)):
                cuts = multi_otsu.search_cuts(gains, count, KRILL_HERDS[name], np.random.default_rng(seed))[0]
                hits[name] += [
                    multi_otsu.compute_explained_variance(gains, solution) > best - 1e-12
                    for solution in (cuts, multi_otsu.refine_cuts(gains, cuts))
                ]
        seconds = timeit.timeit(
            lambda count=count: multi_otsu.find_exact_cuts(histograms[0].compute_variance_table(), count),
            number=1,
        )
        peer_seconds = (
            1000 * timeit.timeit(lambda count=count: threshold_multiotsu(grey_images[0], count + 1), number=1)
            if count < 5
            else ""
        )
        print_row(
            count,
            1000 * seconds,
            peer_seconds,
            *(f"{raw / 0.3:.0f} / {refined / 0.3:.0f}" for raw, refined in hits.values()),
            digits=1,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        for evaluate in (evaluate_agreement, evaluate_cluster_counts, evaluate_validity):
            evaluate(Path(temporary_directory))
    evaluate_thresholds()
    time_iteration()
