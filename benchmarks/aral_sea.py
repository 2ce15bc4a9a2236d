"""Measure the Aral Sea's area on seven dates, and compare it with the areas that the dataset's authors report.

scripts/run python -m terrasift.benchmarks.aral_sea OUTPUT_DIRECTORY

The training samples are model-labelled from the images. Most are water, or land, on every date; those in the
eastern basin have a class for each date.
"""

from __future__ import annotations

import csv
import sys
from itertools import product

import rasterio
from rasterio.features import shapes

from ..core.base.feedback import SILENT
from ..core.pipeline.run import Run
from ..core.workflows.monitor import monitor_desertification
from .labelled_scenes import DATA
from .markdown import print_header, print_row

DATA_DIRECTORY = DATA / "change-aral-sea"
SAMPLE_SIZE = 14
STABLE_SAMPLES = {  # top left corners, in pixels
    "water": [(160, 420), (135, 560), (130, 640), (185, 370), (590, 130), (480, 100), (650, 170)],
    "land": [
        (60, 100),
        (250, 80),
        (40, 450),
        (60, 850),
        (850, 100),
        (880, 480),
        (780, 750),
        (780, 310),
        (350, 930),
        (700, 880),
    ],
}
EASTERN_BASIN_SAMPLES = {  # by corner: the last year as water, and the first year as land
    (520, 660): (2006, 2014),
    (470, 560): (2006, 2014),
    (560, 760): (1998, 2014),
    (450, 680): (2010, 2021),
}


def make_square(corner: tuple[int, int], classes: dict[str, str | None]) -> dict[str, object]:
    """Return a square sample in pixel coordinates, with `classes` as its properties."""
    x, y = corner
    ring = [(x, y), (x + SAMPLE_SIZE, y), (x + SAMPLE_SIZE, y + SAMPLE_SIZE), (x, y + SAMPLE_SIZE)]
    return {"geometry": {"type": "Polygon", "coordinates": [ring]}, "properties": classes}


def main(output_directory: str) -> None:
    """Monitor with stable samples only and with a class for each date, and print the relative water areas."""
    with (DATA_DIRECTORY / "reported_water_area.csv").open() as file:
        reported = {entry["year"]: float(entry["ratio_to_1977"]) for entry in csv.DictReader(file)}
    with rasterio.open(DATA_DIRECTORY / "outline_mask.png") as dataset:
        mask = dataset.read(1)
    samples = [
        make_square(corner, dict.fromkeys(["stable", *reported], name))
        for name, corners in STABLE_SAMPLES.items()
        for corner in corners
    ]
    samples += [
        make_square(
            corner,
            {
                year: "water"
                if int(year) <= last_water_year
                else "land"
                if int(year) >= first_land_year
                else None
                for year in reported
            },
        )
        for corner, (last_water_year, first_land_year) in EASTERN_BASIN_SAMPLES.items()
    ]
    print_header("Water, as a fraction of 1977's", "", *reported)
    labellings = ("stable sites only", ["stable"]), ("a class field for each date", list(reported))
    for temporal, (name, fields) in product(("joint", "independent"), labellings):
        history = monitor_desertification(
            [DATA_DIRECTORY / f"aral_{year}.jpg" for year in reported],
            output_directory,
            training=samples,
            class_fields=fields,
            temporal=temporal,
            desert_classes=["land"],
            exclude=[outline for outline, _ in shapes(mask, mask > 0)],
            run=Run(SILENT),
        )
        water_pixel_counts = [entry["pixels"] for entry in history.areas if entry["name"] == "water"]
        print_row(
            f"{temporal}, {name}",
            *(pixel_count / water_pixel_counts[0] for pixel_count in water_pixel_counts),
        )
    print_row("reported", *reported.values())


if __name__ == "__main__":
    main(sys.argv[1])
