"""Passing a given class array through the mapping pipeline, to test sieving and polygonisation."""

from dataclasses import dataclass

import numpy as np
from terrasift.core.legend import Legend
from terrasift.core.pipeline.mapping import CLASSES, MapOutput, MapTarget, map_scene
from terrasift.core.pipeline.opening import Imagery, open_scene
from terrasift.core.pipeline.run import Run

from .rasters import make_class_blobs, read_band, write_raster

NODATA = 255


@dataclass(frozen=True)
class PassThroughPredictor:
    """Predicts the first band as the classes, with each pixel's row index as a second layer."""

    halo: int = 0

    def predict(self, pixels):
        """Return the layers for one tile."""
        return {CLASSES: pixels.values[0], "row": np.indices(pixels.valid.shape)[0] + pixels.window.row_off}


def map_class_array(directory, classes, tile_size=None, **output_options):
    """Map `classes` (codes 0 to 3) to `directory`/map.tif, and return the result and the written array."""
    path = write_raster(directory / "classes.tif", classes, nodata=NODATA)
    with Run(tile_size=tile_size).started() as run:
        target = MapTarget.stage(MapOutput(directory / "map.tif", **output_options), run)
        legend = Legend.numbered("abcd", first=0)
        scene = open_scene(Imagery(path, keep_collar=True), run)
        result = map_scene(
            scene, PassThroughPredictor(), legend, target, run, count_patches=True, patch_mean="row"
        )
    return result, read_band(directory / "map.tif")


def make_classes_with_nodata(seed, sigma):
    """Return a random 50 x 70 array of 4 classes, smoothed by `sigma` pixels, with irregular nodata areas."""
    classes = make_class_blobs((50, 70), 4, seed, sigma)
    classes[make_class_blobs((50, 70), 6, seed + 1, 2) == 0] = NODATA
    return classes
