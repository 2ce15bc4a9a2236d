"""Detecting and masking clouds in reflectance imagery that has no quality flags."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from importlib.util import find_spec

import numpy as np
from rasterio.transform import Affine
from rasterio.windows import Window

from ..base.errors import TerraSiftError
from ..i18n import tr
from ..imagery.cloud_flags import make_scheme_from_values
from ..imagery.reader import Reader
from ..imagery.resampling import resample_reader
from ..imagery.scene import SURFACE, Scene
from ..imagery.views import mask_reader
from ..legend import Legend
from ..numerics.cloud_detection import (
    CERTAIN_CLOUD,
    LIKELY_CLOUD,
    POSSIBLE_CLOUD,
    detect_clouds,
    detect_clouds_by_colour,
)
from ..raster.alignment import compose_transforms
from ..raster.grid import Grid
from ..raster.tiling import Tiling, expand_window, get_relative_slices, intersect_windows
from ..raster.window_sampling import order_windows
from ..raster.writer import OutputLayer
from .rasters import open_raster
from .run import Run
from .writing import Arrays, write_tiles

PROBE_COUNT = 256  # blocks of 256 × 256 pixels that are tested for cloud
REMOTE_PROBE_COUNT = 8
NETWORK_RESOLUTION_METRES = 30
MIN_PIXEL_METRES = 1  # finer imagery is acquired from below the clouds
NETWORK_BLOCK_SIZE = 1024  # fixed, so that the mask does not depend on the run's tile size or on AREA
NETWORK_HALO = 64
MIN_POSSIBLE_FRACTION = 2e-4  # of the valid pixels; with less possible cloud, the network is not run
# If the network is not installed, a run continues only below both of these fractions.
MAX_CERTAIN_FRACTION = 0.005
MAX_LIKELY_FRACTION = 0.25
CLEAR, CLOUD = 0, 1


def detect_cloud_mask(scene: Scene, run: Run, probe_count: int = PROBE_COUNT) -> Reader | None:
    """Return a mask of CLEAR and CLOUD values, or None if there is no cloud to mask.

    Parameters
    ----------
    scene : Scene
        Reflectance whose bands are those of `scene.metadata.roles`, in that order.
    probe_count : int
        The number of blocks on which a colour test decides whether to run the network.
    """
    pixel_metres = scene.pixel_areas.pixel_metres or NETWORK_RESOLUTION_METRES
    if scene.metadata.has_cloud_mask or scene.metadata.keeps_clouds or pixel_metres < MIN_PIXEL_METRES:
        return None
    possible, likely, certain = estimate_cloud_fractions(scene, run, probe_count)
    if possible < MIN_POSSIBLE_FRACTION:
        return None
    if find_spec("ukis_csmask") is None:
        if certain < MAX_CERTAIN_FRACTION and likely < MAX_LIKELY_FRACTION:
            return None
        raise TerraSiftError(
            tr(
                "{name} has no cloud flags, and about {share:.0%} of it looks like cloud; install ukis-csmask with "
                "Check set-up (terrasift:checksetup) to have it masked, draw it in EXCLUDE, or tick KEEP_CLOUDS.",
                name=scene.name,
                share=max(likely, 0.01),
            )
        )
    factor = max(1, round(NETWORK_RESOLUTION_METRES / pixel_metres)) if scene.grid.transform else 1
    coarse = resample_reader(scene.reader, _coarsen_grid(scene.grid, factor)) if factor > 1 else scene.reader
    layer = OutputLayer(
        run.staging.make_scratch_path("clouds.tif"),
        legend=Legend.numbered(["clear", "cloud"], first=CLEAR),
        is_scratch=True,
    )
    tile_counts: list[tuple[int, int]] = []
    write_tiles(
        partial(_detect_tile_clouds, scene, coarse, factor),
        Tiling(coarse.grid, NETWORK_BLOCK_SIZE, NETWORK_BLOCK_SIZE),
        layers={"clouds": layer},
        run=run.local,
        collect=tile_counts.append,
    )
    cloud_count, valid_count = np.sum(tile_counts, axis=0)
    if not cloud_count:
        return None
    run.feedback.note(
        tr(
            "{name} has no cloud flags; cloud and shadow were found in {share:.1%} of it, and are masked.",
            name=scene.name,
            share=cloud_count / valid_count,
        )
    )
    return replace(open_raster(layer.path, run).reader, grid=coarse.grid)


def apply_cloud_mask(scene: Scene, mask: Reader | None) -> Scene:
    """Return the scene, valid only where a mask from `detect_cloud_mask` is CLEAR."""
    if mask is None:
        return scene
    reader = mask_reader(scene.reader, mask, make_scheme_from_values([CLEAR]))
    return replace(scene, reader=reader, metadata=replace(scene.metadata, has_cloud_mask=True))


def estimate_cloud_fractions(scene: Scene, run: Run, probe_count: int) -> list[float]:
    """Estimate the fractions of valid pixels that are possibly, likely and certainly cloud, by their colour."""
    storage = scene.reader.storage
    tile_size = min(max(storage.block_size, 256), 1024)
    tiling = Tiling(scene.grid, 2048, 32) if storage.is_striped else Tiling(scene.grid, tile_size, tile_size)
    window_count = REMOTE_PROBE_COUNT
    if not storage.is_remote:
        window_count = max(window_count, probe_count * 256**2 // (tiling.width * tiling.height))
    windows = order_windows(list(filter(scene.can_contain_data, tiling.windows)), window_count)
    window_counts = run.local.map(partial(_count_cloud_pixels, scene), windows)
    valid_count, *cloud_counts = np.sum([(0, 0, 0, 0), *window_counts], axis=0)
    return [count / max(valid_count, 1) for count in cloud_counts]


def _count_cloud_pixels(scene: Scene, window: Window) -> list[int]:
    """Count the pixels that are valid, possibly cloud, likely cloud and certainly cloud."""
    pixels = scene.read(window)
    bands, mask = dict(zip(scene.metadata.roles, pixels.values)), pixels.valid
    counts = [int(np.count_nonzero(mask))]
    for thresholds in (POSSIBLE_CLOUD, LIKELY_CLOUD, CERTAIN_CLOUD):
        if mask.any():  # each test is stricter than the previous one
            mask = detect_clouds_by_colour(bands, pixels.valid, thresholds)
        counts.append(int(np.count_nonzero(mask)))
    return counts


def _coarsen_grid(grid: Grid, factor: int) -> Grid:
    transform = compose_transforms(grid.transform, Affine.scale(factor))
    return Grid(-(-grid.width // factor), -(-grid.height // factor), transform, grid.crs)


def _detect_tile_clouds(
    scene: Scene, coarse: Reader, factor: int, window: Window
) -> tuple[Arrays, tuple[int, int]]:
    """Return the cloud mask of a window of the coarse grid, and its cloud and valid pixel counts."""
    if not scene.can_contain_data(Window(*(factor * value for value in window.flatten()))):
        return {}, (0, 0)
    expanded = intersect_windows(expand_window(window, NETWORK_HALO), coarse.grid.window)
    values, valid = coarse.read(expanded)
    bands = dict(zip(scene.metadata.roles, np.where(valid, values, 0)))
    is_cloud = np.zeros_like(valid)
    if detect_clouds_by_colour(bands, valid, POSSIBLE_CLOUD).any():
        is_cloud = detect_clouds(bands, valid, scene.metadata.level == SURFACE)
    interior = get_relative_slices(window, expanded)
    is_cloud, valid = is_cloud[interior], valid[interior]
    return {"clouds": is_cloud.astype(np.uint8)}, (int((is_cloud & valid).sum()), int(valid.sum()))
