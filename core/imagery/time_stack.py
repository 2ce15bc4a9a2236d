"""Scenes of one region on several dates."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from .block_sampling import TileMapper
from .dates import SceneDate
from .memory_reader import load_into_memory
from .reader import select_items
from .resampling import resample_reader
from .scene import Scene, SceneMetadata
from .views import stack_readers

MAX_CACHED_VALUE_COUNT = 2**24  # pixels × bands
MIN_AVERAGED_PIXEL_SIZE_RATIO = 1.4


@dataclass(frozen=True)
class TimeStack:
    """Scenes on one grid in chronological order, each with its own valid area.

    Attributes
    ----------
    input_indices : tuple of int
        Index of each scene in the user's input list.
    """

    dates: tuple[SceneDate, ...]
    scenes: tuple[Scene, ...]
    input_indices: tuple[int, ...]

    @classmethod
    def from_scenes(cls, dates: Sequence[SceneDate], scenes: Sequence[Scene]) -> TimeStack:
        """Sort the scenes by date and align them to the grid of the oldest.

        Undated scenes retain their input order. Each scene retains its own `area` and `exclude`.
        """
        days = [date.day for date in dates]
        order = sorted(range(len(dates)), key=lambda index: (days[index] or 0, index))
        scenes = [replace(scene.full_extent, reader=scene.clipped_reader) for scene in scenes]
        oldest = scenes[order[0]]
        scenes = [_downsample_if_finer(scene, oldest) for scene in scenes]
        aligned_scenes = tuple(scenes[index].align_to_scene(oldest) for index in order)
        return cls(select_items(dates, order), aligned_scenes, tuple(order))

    def __len__(self) -> int:
        return len(self.dates)

    def clip_to_region(self, region: Scene) -> TimeStack:
        """Return the stack with every date restricted to the `area` and `exclude` of `region`."""
        return replace(self, scenes=tuple(scene.align_to_scene(region) for scene in self.scenes))

    def cache_first_scene(self, map_tiles: TileMapper) -> TimeStack:
        """Return the stack with its first scene in memory if it is small, as every date is compared with it."""
        first = self.scenes[0]
        if first.grid.width * first.grid.height * len(first.band_names) > MAX_CACHED_VALUE_COUNT:
            return self
        reader = load_into_memory(first.reader, first.full_extent.plan_tiling().windows, map_tiles)
        return replace(self, scenes=(replace(first, reader=reader), *self.scenes[1:]))

    def select_dates(self, date_indices: Sequence[int]) -> TimeStack:
        """Return a stack of the dates at `date_indices`."""
        return TimeStack(
            select_items(self.dates, date_indices),
            select_items(self.scenes, date_indices),
            select_items(self.input_indices, date_indices),
        )

    def stack_dates(self, *date_indices: int) -> Scene:
        """Return one scene with the bands of the dates at `date_indices`, valid where all of them are valid."""
        first = self.scenes[date_indices[0]]
        reader = stack_readers([self.scenes[index].reader for index in date_indices], first.grid)
        return replace(first, reader=reader, metadata=SceneMetadata())


def _downsample_if_finer(scene: Scene, reference: Scene) -> Scene:
    """Average finer pixels to simulate the coarser sensor. Pixels of a similar size are not blurred."""
    pixel_size, reference_size = scene.pixel_areas.pixel_metres, reference.pixel_areas.pixel_metres
    is_finer = (
        pixel_size
        and reference_size
        and scene.grid.crs
        and reference.grid.crs
        and MIN_AVERAGED_PIXEL_SIZE_RATIO * pixel_size < reference_size
    )
    return replace(scene, reader=resample_reader(scene.reader, reference.grid)) if is_finer else scene
