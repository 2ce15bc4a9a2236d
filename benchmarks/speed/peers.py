"""The equivalents of TerraSift's jobs in other tools. Each runs as a separate process.

python -m terrasift.benchmarks.speed.peers FUNCTION INPUT [OUTPUT] [ARGUMENT...]
"""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import rasterio
from rasterio.windows import Window

from .series_peers import (  # noqa: F401  # run by name
    composite_with_bottleneck,
    composite_with_odc,
    fit_trend_with_bottleneck,
)
from .timing import get_system_environment

TILE_SIZE = 1024
CLUSTER_COUNT = 7


def write_labels(scene: str, output: str, predict: Callable[[np.ndarray], np.ndarray]) -> None:
    """Apply `predict` to each tile in turn, and write a compressed GeoTIFF. scikit-learn manages its own threads."""
    with rasterio.open(scene) as dataset:
        profile = {
            **dataset.profile,
            "count": 1,
            "dtype": "uint8",
            "nodata": 255,
            "tiled": True,
            "blockxsize": 256,
            "blockysize": 256,
        }
        height, width = dataset.shape
    corners = [(left, top) for top in range(0, height, TILE_SIZE) for left in range(0, width, TILE_SIZE)]
    with rasterio.open(output, "w", **{**profile, "compress": "deflate", "zlevel": 1}) as destination:
        for left, top in corners:
            window = Window(left, top, min(TILE_SIZE, width - left), min(TILE_SIZE, height - top))
            with rasterio.open(scene) as source:  # closing it empties GDAL's cache
                labels = predict(source.read(window=window))
            destination.write(labels.astype(np.uint8).reshape(1, window.height, window.width), window=window)


def to_pixel_rows(tile: np.ndarray) -> np.ndarray:
    """Reshape (band_count, height, width) to float32 (pixel_count, band_count)."""
    return tile.reshape(len(tile), -1).T.astype(np.float32)


def sample_pixels(scene: str) -> np.ndarray:
    """Return 100,000 pixels of the top-left tile. The rest of a generated scene mirrors that tile."""
    with rasterio.open(scene) as dataset:
        pixels = to_pixel_rows(
            dataset.read(window=Window(0, 0, min(TILE_SIZE, dataset.width), min(TILE_SIZE, dataset.height)))
        )
    return np.random.default_rng(0).permutation(pixels)[:100_000]


def cluster_with_sklearn(scene: str, output: str) -> None:
    """Fit k-means to a sample, and label every pixel."""
    from sklearn.cluster import KMeans

    model = KMeans(CLUSTER_COUNT, n_init=1, random_state=0).fit(sample_pixels(scene))
    write_labels(scene, output, lambda tile: model.predict(to_pixel_rows(tile)))


def classify_with_sklearn(scene: str, output: str, labels: str, model_path: str) -> None:
    """Apply a perceptron with 32 hidden units. If `model_path` does not exist, only train and save it."""
    import joblib
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    if Path(model_path).exists():
        model = joblib.load(model_path)
    else:
        with rasterio.open(labels) as reference, rasterio.open(scene) as dataset:
            codes, pixels = (
                reference.read(1).ravel(),
                to_pixel_rows(dataset.read(window=Window(0, 0, reference.width, reference.height))),
            )
        model = make_pipeline(StandardScaler(), MLPClassifier((32,), max_iter=500, random_state=0))
        model.fit(pixels[codes > 0], codes[codes > 0])
        joblib.dump(model, model_path)
        return
    write_labels(scene, output, lambda tile: model.predict(to_pixel_rows(tile)))


def cluster_with_grass(scene: str, output: str) -> None:
    """Cluster with GRASS's i.cluster and i.maxlik."""
    script = f"""
        r.external input={scene} output=scene && g.region raster=scene.1
        i.group group=all subgroup=all input=$(g.list raster pattern='scene.*' separator=comma)
        i.cluster group=all subgroup=all signaturefile=signatures classes={CLUSTER_COUNT}
        i.maxlik group=all subgroup=all signaturefile=signatures output=classes
        r.out.gdal input=classes output={output} type=Byte createopt=TILED=YES,COMPRESS=DEFLATE,ZLEVEL=1 --overwrite
    """
    subprocess.run(
        ["/usr/bin/grass", "--tmp-location", scene, "--exec", "bash", "-ec", script],
        check=True,
        env=get_system_environment(),
    )


def classify_with_orfeo(scene: str, output: str, polygons: str, model_path: str) -> None:
    """Apply an Orfeo ToolBox network with 32 hidden units. If `model_path` does not exist, only train and save it."""
    if Path(model_path).exists():
        output_with_options = f"{output}?&gdal:co:TILED=YES&gdal:co:COMPRESS=DEFLATE&gdal:co:ZLEVEL=1"
        command = [
            "otbcli_ImageClassifier",
            "-in",
            scene,
            "-model",
            model_path,
            "-out",
            output_with_options,
            "uint8",
        ]
    else:
        command = ["otbcli_TrainImagesClassifier", "-io.il", scene, "-io.vd", polygons, "-sample.vfn", "id"]
        command += ["-classifier", "ann", "-classifier.ann.sizes", "32", "-io.out", model_path]
    subprocess.run(command, check=True, env=get_system_environment())


def cross_tabulate_with_scp(before: str, output: str, after: str) -> None:
    """Cross-tabulate two class maps with the library of the Semi-Automatic Classification Plugin."""
    import remotior_sensus

    Path(output).unlink(missing_ok=True)
    session = remotior_sensus.Session(n_processes=2, available_ram=2048)
    session.cross_classification(after, before, output, cross_matrix=True)
    session.close()


def count_values_with_qgis(classes: str) -> None:
    """Count the pixels of each class with QGIS's unique values report."""
    command = [
        "qgis_process",
        "run",
        "native:rasterlayeruniquevaluesreport",
        "--",
        f"INPUT={classes}",
        "BAND=1",
    ]
    subprocess.run(command, check=True)


def decode_jp2(path: str) -> None:
    """Decode a JPEG 2000 file, or all those in a directory. This is a lower bound for any job that reads them."""
    for file in [path] if Path(path).is_file() else Path(path).rglob("*.jp2"):
        with rasterio.open(file) as dataset:
            dataset.read()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
