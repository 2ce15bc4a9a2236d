"""A scene's brightness (the mean of its bands): its histogram, and its classification by thresholds."""

from __future__ import annotations

import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from rasterio.windows import Window

from ..imagery.reader import Reader, Storage
from ..imagery.scene import PixelBlock, Scene, SceneMetadata
from ..pipeline.mapping import CLASSES
from ..pipeline.opening import make_no_valid_pixel_error
from ..pipeline.run import Run
from ..pipeline.writing import Arrays, fill_nodata, write_tiles
from ..raster.alignment import MaskedValues
from ..raster.writer import OutputLayer, read_layer
from .method.multi_otsu import FineHistogram, LevelHistogram

MAX_PENDING_HISTOGRAMS = 16  # tile histograms that are kept in memory before they are merged


@dataclass(frozen=True)
class ThresholdPredictor:
    """Classifies the first band by ascending thresholds. A value equal to one is in the lower class."""

    thresholds: tuple[float, ...]
    halo: int = 0

    def predict(self, pixels: PixelBlock) -> Arrays:
        """Return class codes, starting at 1."""
        brightness = pixels.values[0]
        classes = np.ones(pixels.valid.shape, np.uint8)
        for threshold in self.thresholds:
            classes += (brightness > np.float32(threshold)).view(np.uint8)
        return {CLASSES: classes}


def measure_brightness(scene: Scene, run: Run) -> tuple[Scene, LevelHistogram]:
    """Return a single-band scene of the mean of the bands, and its histogram.

    A local run with enough free disk space keeps the mean in a scratch file, so the input is decoded once.
    """
    run = run.select_executor(scene.reader)
    mean_reader = _BandMeanReader(
        name=scene.name,
        grid=scene.grid,
        band_names=("brightness",),
        storage=replace(scene.reader.storage, is_8_bit=False),
        scene=scene,
    )
    metadata = SceneMetadata(has_cloud_mask=scene.metadata.has_cloud_mask)
    brightness = replace(scene, reader=mean_reader, metadata=metadata)
    tiling = scene.plan_tiling(tile_size=run.tile_size)
    scratch_path = run.staging.make_scratch_path("brightness.tif")
    required_bytes = 4 * sum(window.width * window.height for window in tiling.windows)
    layers = {}
    if not run.scheduler and 2 * required_bytes <= shutil.disk_usage(scratch_path.parent).free:
        layers["mean"] = OutputLayer(scratch_path, is_scratch=True)
    histograms: list[FineHistogram] = []

    def collect_histograms(tile_histograms: list[FineHistogram]) -> None:
        histograms.extend(tile_histograms)
        if len(histograms) > MAX_PENDING_HISTOGRAMS:
            histograms[:] = [FineHistogram.merge(histograms)]

    write_tiles(partial(_measure_tile, brightness, layers), tiling, layers, run, collect_histograms)
    if not histograms:
        raise make_no_valid_pixel_error(scene)
    if layers:
        scratch_reader = _ScratchLayerReader(
            name=scene.name,
            grid=scene.grid,
            band_names=brightness.band_names,
            storage=Storage(is_local=True),
            layer=layers["mean"],
        )
        brightness = replace(brightness, reader=scratch_reader)
    return brightness, LevelHistogram.from_fine_histogram(FineHistogram.merge(histograms))


def _measure_tile(
    brightness: Scene, layers: Mapping[str, OutputLayer], window: Window
) -> tuple[Arrays, list[FineHistogram]]:
    """Return a tile's values for `layers`, and its histogram unless it has no valid pixel."""
    pixels = brightness.read(window)
    if not pixels.valid.any():
        return {}, []
    arrays = {name: fill_nodata(pixels.values, pixels.valid, layer) for name, layer in layers.items()}
    return arrays, [FineHistogram.from_values(pixels.valid_columns[0])]


@dataclass(frozen=True, eq=False, repr=False)
class _BandMeanReader(Reader):
    scene: Scene

    def read(self, window: Window) -> MaskedValues:
        pixels = self.scene.read(window)
        values = pixels.values
        mean = values[0] if len(values) == 1 else sum(values[1:], values[0]) / np.float32(len(values))
        return mean[None], pixels.valid


@dataclass(frozen=True, eq=False, repr=False)
class _ScratchLayerReader(Reader):
    layer: OutputLayer

    def read(self, window: Window) -> MaskedValues:
        values = read_layer(self.layer, window)
        return values[None], ~np.isnan(values)
