"""Checks that the scenes of several dates are comparable."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
from rasterio.windows import Window

from ..base.errors import TerraSiftError
from ..i18n import tr
from ..imagery.dates import SceneDate
from ..imagery.scene import SURFACE, TOP_OF_ATMOSPHERE, Scene
from ..imagery.time_stack import TimeStack
from ..raster.grid import Grid
from ..raster.shapes import ShapeIndex
from ..raster.window_sampling import order_windows
from ..vector.features import Features
from .opening import make_no_overlap_error, make_no_valid_pixel_error
from .run import Run

MIN_CLEAR_FRACTION = 0.2  # of the valid area of the clearest date
SAMPLE_TILE_COUNT = 16


def infer_dates(scenes: Sequence[Scene]) -> list[SceneDate] | None:
    """Return each scene's date from its metadata or its name, or None if any scene has none.

    Where a name contains several candidates, those that all scenes have in common are ignored.
    """
    if not all(scene.metadata.dates for scene in scenes):
        return None
    common_dates = set.intersection(*(set(scene.metadata.dates) for scene in scenes))
    dates = []
    for scene in scenes:
        candidates = [
            date for date in scene.metadata.dates if date not in common_dates
        ] or scene.metadata.dates
        if len(candidates) > 1:
            raise TerraSiftError(
                tr(
                    "The name {name} may mean {dates}; give DATES.",
                    name=scene.name,
                    dates=" / ".join(date.label for date in candidates),
                )
            )
        dates.append(candidates[0])
    return dates


def select_clear_dates(stack: TimeStack, run: Run) -> TimeStack:
    """Return the stack without the dates that have little valid area, with a warning for each.

    At least two dates remain.
    """
    counts = [
        _sample_valid_count(scene, scene_run) for scene, scene_run in zip(stack.scenes, run.split(len(stack)))
    ]
    min_count = min(MIN_CLEAR_FRACTION * max(counts), sorted(counts)[-2])
    retained = [index for index, count in enumerate(counts) if count and count >= min_count]
    if len(retained) < 2:
        raise make_no_valid_pixel_error(stack.scenes[counts.index(0)])
    for index in sorted(set(range(len(stack))) - set(retained)):
        run.feedback.warn(
            tr(
                "{date} ({name}) is left out: its valid area is {fraction:.0%} of that of the clearest date.",
                date=stack.dates[index].label,
                name=stack.scenes[index].name,
                fraction=counts[index] / max(counts),
            )
        )
    return stack.select_dates(retained)


def check_overlap(scenes: Sequence[Scene]) -> None:
    """Raise an error if a scene overlaps none of the others. Scenes with no CRS are ignored."""
    scenes = [scene for scene in scenes if scene.grid.crs]
    if len(scenes) < 2:
        return
    footprints = [_make_footprint(scene.grid) for scene in scenes]
    for index, scene in enumerate(scenes):
        others = footprints[:index] + footprints[index + 1 :]
        if not any(ShapeIndex.from_features(footprint, scene.grid).shapes for footprint in others):
            raise make_no_overlap_error(scene.name, scenes[index - 1].name)


def check_same_level(scenes: Sequence[Scene]) -> None:
    """Raise an error if top-of-atmosphere and surface reflectance are mixed.

    The atmosphere lowers NDVI, so two processing levels of one scene would appear as a change.
    """
    names_by_level = {scene.metadata.level: scene.name for scene in scenes}
    if SURFACE in names_by_level and TOP_OF_ATMOSPHERE in names_by_level:
        raise TerraSiftError(
            tr(
                "{top} is top-of-atmosphere reflectance (Level 1), but {surface} is surface reflectance (Level 2); "
                "give scenes of one level.",
                top=names_by_level[TOP_OF_ATMOSPHERE],
                surface=names_by_level[SURFACE],
            )
        )


def _make_footprint(grid: Grid) -> Features:
    columns = np.array([0, 1, 1, 0, 0]) * float(grid.width)
    rows = np.array([0, 0, 1, 1, 0]) * float(grid.height)
    ring = np.column_stack(grid.to_map(columns, rows)).tolist()
    return Features([{"geometry": {"type": "Polygon", "coordinates": [ring]}}], grid.crs)


def _sample_valid_count(scene: Scene, run: Run) -> int:
    """Count the valid pixels in a sample of tiles. If it has none, return 1 if any other tile has one."""
    windows = list(filter(scene.can_contain_data, scene.plan_tiling().windows))
    sampled_windows = order_windows(windows, SAMPLE_TILE_COUNT)
    task, run = partial(_count_valid_pixels, scene.with_bands([0])), run.select_executor(scene.reader)
    if valid_count := sum(run.map(task, sampled_windows)):
        return valid_count
    return int(len(sampled_windows) < len(windows) and any(run.map(task, windows)))


def _count_valid_pixels(scene: Scene, window: Window) -> int:
    return int(scene.read(window).valid.sum())
