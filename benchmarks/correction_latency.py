"""Measure the time from a click to the updated preview in the QGIS desktop, on views of 2 megapixels.

scripts/run python -m terrasift.benchmarks.correction_latency [SCREENSHOT_DIRECTORY]
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

import numpy as np
import rasterio
from skimage.transform import resize

from .aerial_samples import SAMPLE_SIZE, AerialImage
from .labelled_scenes import DATA
from .markdown import print_header, print_row

TESTS_DIRECTORY = Path(__file__).resolve().parents[1] / "tests"
HEIGHT, WIDTH = 1200, 1700


def main(directory: Path) -> None:
    """Run the correction scenario in `directory`, and print its median latencies."""
    sys.path.append(str(TESTS_DIRECTORY))
    from support.desktop import run_gui_scenario
    from support.rasters import write_raster

    directory.mkdir(exist_ok=True)
    image = AerialImage.from_path(DATA / "dubai-aerial/images/tile8_004.jpg")
    squares = image.squares[(image.squares[:, 1:] < (HEIGHT - 100, WIDTH - 100)).all(axis=1)]
    codes = np.unique(squares[:, 0])
    np.save(directory / "truth.npy", (np.searchsorted(codes, image.reference) + 1)[:HEIGHT, :WIDTH])
    with rasterio.open(sorted((DATA / "oil-rgb-nafta/images").glob("*.jpg"))[0]) as dataset:
        oil = resize(dataset.read(), (3, HEIGHT, WIDTH), preserve_range=True).astype(np.uint8)
    config = {
        "imagery": str(
            write_raster(
                directory / "dubai.tif", image.values[:, :HEIGHT, :WIDTH].astype(np.uint8), tiled=True
            )
        ),
        "oil_imagery": str(write_raster(directory / "oil.tif", oil, tiled=True)),
        "truth": str(directory / "truth.npy"),
        "class_names": [["building", "bare land", "road", "vegetation", "water"][code - 1] for code in codes],
        "sample_pixels": [
            (squares[squares[:, 0] == code][:, :0:-1] + SAMPLE_SIZE // 2).tolist() for code in codes
        ],
        "window_size": [2400, 1400],
    }
    facts = run_gui_scenario(TESTS_DIRECTORY / "plugin/correcting/scenario.py", directory, config)
    print_header(
        "Median seconds after a click",
        "",
        "first update",
        "final map",
        "window held",
        "CPU to the first update",
        "pixels unlike the job's",
    )
    for mode in ("land", "oil"):
        timings = [list(timing.values()) for timing in facts[f"{mode}_click_timings"]]
        print_row(mode, *np.median(timings, axis=0).tolist(), facts[f"{mode}_pixels_unlike_algorithm"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(Path(sys.argv[1] if sys.argv[1:] else temporary_directory).resolve())
