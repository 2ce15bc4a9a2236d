"""Load the public land-cover datasets and their reference labels."""

from __future__ import annotations

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
from osgeo import ogr
from rasterio.features import rasterize

from ..core.vector.features import Features

SHARED = Path(__file__).resolve().parents[2] / "shared"
DATA = SHARED / "data"
CHIAPAS = DATA / "lc-chiapas-landsat7"
_DATASETS = {  # scene path, spectral band count, label file, and class field (None for a label raster)
    "Para": ("lc-para-landsat5/landsat5_1988.tif", 7, "training.gpkg", "code"),
    "Amazon": ("lc-amazon-sentinel2/sentinel2_l2a.tif", 12, "training.gpkg", "code"),
    "Chiapas": ("lc-chiapas-landsat7/LE70220491999322EDC01_stack.tif", 7, "training_data.shp", "id"),
    "Slovenia": ("lc-slovenia-sentinel2/sentinel2_l1c.tif", 13, "LULC.gpkg", "LULC_ID"),
    "Indian Pines": ("lc-indian-pines/aviris_200band.tif", 200, "labels.tif", None),
}


@dataclass(frozen=True)
class LabelledScene:
    """A scene and its reference data.

    Attributes
    ----------
    values : (band_count, height, width) float32 array
    labels : (height, width) array
        Class codes, or 0 where unlabelled.
    polygon_ids : (height, width) array
        The number, from 1, of each pixel's reference polygon, or of its connected component in a label raster.
    """

    name: str
    path: Path
    values: np.ndarray
    labels: np.ndarray
    polygon_ids: np.ndarray


def read_features(path: Path) -> Features:
    """Read the first layer of a vector file."""
    ogr.UseExceptions()
    source = ogr.Open(str(path))
    layer = source.GetLayer()
    return Features(
        [item.ExportToJson(as_object=True) for item in layer], layer.GetSpatialRef().ExportToWkt()
    )


def load_labelled_scenes() -> list[LabelledScene]:
    """Load the five scenes and rasterise their labels."""
    from skimage.measure import label

    scenes = []
    for name, (filename, band_count, label_filename, field) in _DATASETS.items():
        with rasterio.open(DATA / filename) as dataset:
            values, transform = dataset.read(range(1, band_count + 1)).astype(np.float32), dataset.transform
        if field:
            items = read_features((DATA / filename).with_name(label_filename)).items
            numbered_geometries = [(item["geometry"], number) for number, item in enumerate(items, 1)]
            polygon_ids = rasterize(numbered_geometries, values.shape[1:], transform=transform)
            labels = np.array([0, *(item["properties"][field] for item in items)])[polygon_ids]
        else:
            with rasterio.open((DATA / filename).with_name(label_filename)) as dataset:
                labels = dataset.read(1)
            polygon_ids = label(labels)
        scenes.append(LabelledScene(name, DATA / filename, values, labels, polygon_ids))
    return scenes


def load_statlog() -> tuple[np.ndarray, np.ndarray]:
    """Return Statlog's (36, sample_count) features, and its class codes from 1."""
    with (DATA / "lc-statlog-landsat/satellite.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    values = np.array([[row[f"x.{number}"] for row in rows] for number in range(1, 37)], np.float32)
    return values, 1 + np.unique([list(row.values())[-1] for row in rows], return_inverse=True)[1]
