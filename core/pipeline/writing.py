"""Writing several rasters in one pass over the tiles."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from rasterio.windows import Window, union

from ..base.errors import TerraSiftError, WriteError
from ..i18n import tr
from ..imagery.scene import Scene
from ..raster.mosaic import (
    get_mosaic_directory,
    get_mosaic_tile_path,
    is_mosaic,
    open_mosaic_tile,
    write_mosaic,
)
from ..raster.source import RasterSource, close_pooled_datasets
from ..raster.tiling import Tiling, get_relative_slices
from ..raster.writer import OutputLayer, open_layer
from .opening import make_no_valid_pixel_error
from .run import Run

Summary = TypeVar("Summary")
Arrays = Mapping[str, np.ndarray]


def write_tiles(
    task: Callable[[Window], tuple[Arrays, Summary]],
    tiling: Tiling,
    layers: Mapping[str, OutputLayer],
    run: Run,
    collect: Callable[[Summary], object] = lambda summary: None,
) -> None:
    """Run a task on each tile, and write its arrays to the layers of the same names.

    Parameters
    ----------
    task : callable
        Returns the arrays of one window, and a summary. A layer that gets no array is nodata in that window.
    tiling : Tiling
        The tiles.
    layers : mapping of str to OutputLayer
        The outputs. If any is a VRT, the workers write the files themselves.
    run : Run
        Its executor runs the task.
    collect : callable
        Receives each tile's summary, in a fixed order.
    """
    if any(map(is_mosaic, layers.values())):
        _write_mosaics(task, tiling, layers, run=run, collect=collect)
        return
    windows = tiling.windows
    with ExitStack() as stack:
        datasets = {name: stack.enter_context(open_layer(layer, tiling)) for name, layer in layers.items()}
        for window, (arrays, summary) in zip(windows, run.map(task, windows, tiling.tile_bytes)):
            for name, array in arrays.items():
                datasets[name].write(array.reshape(-1, window.height, window.width), window=window)
            collect(summary)


def write_scene(scene: Scene, layer: OutputLayer, run: Run) -> None:
    """Write a scene's bands to a layer, with nodata at its invalid pixels."""
    tile_has_data: list[bool] = []
    write_tiles(
        partial(_read_scene_tile, scene, layer),
        scene.plan_tiling(extra_bands=len(scene.band_names), tile_size=run.tile_size),
        layers={"bands": layer},
        run=run.select_executor(scene.reader),
        collect=tile_has_data.append,
    )
    if not any(tile_has_data):
        raise make_no_valid_pixel_error(scene)


def fill_nodata(array: np.ndarray, valid: np.ndarray, layer: OutputLayer) -> np.ndarray:
    """Cast an array to a layer's data type, with the layer's nodata value where `valid` is False."""
    values = array.astype(layer.dtype, copy=False)
    return values if valid.all() else np.where(valid, values, values.dtype.type(layer.nodata))


def _read_scene_tile(scene: Scene, layer: OutputLayer, window: Window) -> tuple[Arrays, bool]:
    pixels = scene.read(window)
    if not pixels.valid.any():
        return {}, False
    return {"bands": fill_nodata(pixels.values, pixels.valid, layer)}, True


def _write_mosaics(
    task: Callable[[Window], tuple[Arrays, Summary]],
    tiling: Tiling,
    layers: Mapping[str, OutputLayer],
    run: Run,
    collect: Callable[[Summary], object],
) -> None:
    """Have the workers write each layer as mosaic tiles.

    The tiles of a layer that is not a VRT are written next to one that is, on shared storage, and then merged.
    """
    shared_path = next(filter(is_mosaic, layers.values())).path
    directories = {
        name: get_mosaic_directory(
            layer.path if is_mosaic(layer) else shared_path.with_name(f"pending{index}")
        )
        for index, (name, layer) in enumerate(layers.items())
    }
    for directory in directories.values():
        directory.mkdir()
    written_groups: dict[str, list[list[Window]]] = {name: [] for name in layers}
    groups = tiling.mosaic_groups
    results = run.map(partial(_write_group, task, tiling, layers, directories), groups, tiling.tile_bytes)
    for tiles, (written_names, summaries) in zip(groups, results):
        for name in written_names:
            if not get_mosaic_tile_path(directories[name], union(*tiles)).is_file():
                raise WriteError(layers[name].path, tr("part of it is missing"))
            written_groups[name].append(tiles)
        for summary in summaries:
            collect(summary)
    for name, layer in layers.items():
        if is_mosaic(layer):
            write_mosaic(layer, tiling.grid, [union(*tiles) for tiles in written_groups[name]])
        else:
            _merge_mosaic_tiles(layer, tiling, written_groups[name], directory=directories[name], run=run)


def _write_group(
    task: Callable[[Window], tuple[Arrays, Summary]],
    tiling: Tiling,
    layers: Mapping[str, OutputLayer],
    directories: Mapping[str, Path],
    tiles: Sequence[Window],
) -> tuple[list[str], list[Summary]]:
    """Write one mosaic tile of each layer that has data; return those layers' names, and the summaries."""
    mosaic_tile, summaries = union(*tiles), []
    with ExitStack() as stack:
        datasets = {}
        for tile in tiles:
            _check_shared_storage(layers, directories)
            arrays, summary = task(tile)
            summaries.append(summary)
            window = Window.from_slices(*get_relative_slices(tile, mosaic_tile))
            for name, array in arrays.items():
                if name not in datasets:
                    datasets[name] = stack.enter_context(
                        open_mosaic_tile(layers[name], tiling, mosaic_tile, directories[name])
                    )
                datasets[name].write(array.reshape(-1, tile.height, tile.width), window=window)
    return list(datasets), summaries


def _check_shared_storage(layers: Mapping[str, OutputLayer], directories: Mapping[str, Path]) -> None:
    """Raise an error if this worker cannot see the client's directories, which cancelling a run also deletes."""
    for name, layer in layers.items():
        if is_mosaic(layer) and not directories[name].is_dir():
            raise TerraSiftError(
                tr(
                    "The workers cannot access the directory of {name}; write it on storage that the workers share, "
                    "or use the extension .tif.",
                    name=layer.path.name,
                )
            )


def _merge_mosaic_tiles(
    layer: OutputLayer, tiling: Tiling, groups: Sequence[Sequence[Window]], directory: Path, run: Run
) -> None:
    """Copy the mosaic tiles in `directory` into the layer's single file, and delete them."""
    with open_layer(layer, tiling) as destination:
        for tiles in groups:
            mosaic_tile = union(*tiles)
            with RasterSource(str(get_mosaic_tile_path(directory, mosaic_tile))).open() as source:
                for tile in tiles:
                    run.feedback.check_cancelled()
                    window = Window.from_slices(*get_relative_slices(tile, mosaic_tile))
                    destination.write(source.read(window=window), window=tile)
    close_pooled_datasets(directory)
    shutil.rmtree(directory)
