"""A scene of three vertical stripes, for tests of how the provider reads its inputs."""

import json

import numpy as np

from .processing import run_algorithm
from .rasters import simulate_imagery, write_raster

STRIPES = np.arange(60, dtype=np.uint8)[None].repeat(40, axis=0) // 20  # classes 0 to 2, of 800 pixels each


def write_striped_scene(directory):
    """Write four-band imagery of `STRIPES` to `directory`/scene.tif, and return its path."""
    return write_raster(
        directory / "scene.tif", simulate_imagery(STRIPES), names=["blue", "green", "red", "nir"]
    )


def classify_stripes(directory, training, **parameters):
    """Classify the scene to `directory`/map.tif, by the field `class` of `training`, and return the outputs."""
    return run_algorithm(
        "classifydesertification",
        INPUT=write_striped_scene(directory),
        TRAINING=training,
        CLASS_FIELD="class",
        OUTPUT=directory / "map.tif",
        METHOD=3,
        **parameters,
    )


def get_pixel_counts(results):
    """Return the pixel count of each class in `results`, by name."""
    return {row["name"]: row["pixels"] for row in json.loads(results["AREAS_JSON"])}
