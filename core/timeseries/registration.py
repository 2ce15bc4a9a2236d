"""Co-registration of scenes by translation, so that misaligned edges do not appear as change."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np
from rasterio.transform import Affine
from rasterio.windows import Window

from ..i18n import tr
from ..imagery.reader import Reader
from ..imagery.resampling import compute_footprint, resample_reader
from ..imagery.scene import Scene
from ..pipeline.run import Run
from ..pipeline.thumbnails import ThumbnailGrid
from ..raster.alignment import Alignment, MaskedValues, compose_transforms
from ..raster.grid import Grid
from ..raster.tiling import Tiling, intersect_windows
from ..raster.window_sampling import order_windows
from .inputs import Acquisition
from .method.phase_correlation import MIN_VALID_FRACTION, estimate_consensus_shift, has_static_features

PATCH_SIZE = 192  # pixels
MAX_PATCHES_PER_SCENE = 4
MAX_REFERENCE_SCENES = 3
STABLE_SEARCH_SIZE, STABLE_SEARCH_COUNT = 512, 16  # the tiles that are searched before a scene is moved
# In pixels. A smaller shift is not worth the blur of resampling. In a composite a shift only blurs, whereas
# between dates it causes false change.
MIN_COMPOSITE_SHIFT = 1.5
MIN_CHANGE_DETECTION_SHIFT = 0.75
INTEGER_SHIFT_TOLERANCE = 0.15  # a shift this close to an integer is rounded, which preserves the values

# A scene's cloud-free patches, by their index in the list of patch windows.
_Patches = dict[int, np.ndarray]


@dataclass(frozen=True, eq=False, repr=False)
class _TranslatedReader(Reader):
    """The pixels of `source` on a translated grid."""

    source: Reader

    def read(self, window: Window) -> MaskedValues:
        return self.source.read(window)


def register_scenes(scenes: Sequence[Scene], region: Scene, min_shift: float, run: Run) -> list[Scene]:
    """Return `scenes`, each shifted to the position of the majority of those that it overlaps.

    Of two scenes, the first is the reference. Each scene remains on its own grid.

    Parameters
    ----------
    region : Scene
        The common grid and the area in which shifts are measured.
    min_shift : float
        The smallest shift that is corrected, in pixels.
    """
    if len(scenes) < 2 or not all(scene.grid.transform for scene in [*scenes, region]):
        return list(scenes)
    windows = _list_patch_windows(region)
    bands = [_select_matching_band(scene) for scene in scenes]
    patches = list(run.local.map(partial(_read_patches, region.grid, windows), bands))
    shifts, references = _estimate_shifts(patches, run)
    return [
        scene
        if np.hypot(*shift) < min_shift or _is_surface_movement(bands[reference], band, shift, region)
        else _shift_scene(scene, shift=shift, grid=region.grid, min_shift=min_shift, run=run)
        for scene, band, shift, reference in zip(scenes, bands, shifts, references)
    ]


def register_acquisitions(acquisitions: Sequence[Acquisition], region: Scene, run: Run) -> list[Acquisition]:
    """Return the acquisitions of one composite, co-registered by `register_scenes`."""
    scenes = [acquisition.scene for acquisition in acquisitions]
    registered = register_scenes(scenes, region, MIN_COMPOSITE_SHIFT, run)
    return [replace(acquisition, scene=scene) for acquisition, scene in zip(acquisitions, registered)]


def _list_patch_windows(region: Scene) -> list[Window]:
    """List windows on a lattice over the area of interest, in a fixed random order."""
    extent = ThumbnailGrid.from_scene(region).window
    windows = [
        Window(left, top, min(PATCH_SIZE, extent.width), min(PATCH_SIZE, extent.height))
        for left in _list_patch_offsets(extent.col_off, extent.width)
        for top in _list_patch_offsets(extent.row_off, extent.height)
    ]
    order = np.random.default_rng(0).permutation(len(windows))
    return [windows[index] for index in order if region.can_contain_data(windows[index])]


def _list_patch_offsets(start: int, length: int) -> list[int]:
    """List offsets along one axis, spaced so that a patch lies within one block of most files."""
    step = 256 * max(1, length // 1024) if length < 4096 else 1024 * max(1, length // 16384)
    margin = 32 if length > 256 else 0
    return [start + offset for offset in range(margin, max(length - PATCH_SIZE, 0) + 1, step)]


def _select_matching_band(scene: Scene) -> Reader:
    """Prefer SWIR 1, then red. Near infrared varies most with the season, so its edges match worst."""
    roles = scene.metadata.roles
    return scene.reader.with_bands([roles.get("swir1", roles.get("red", len(scene.band_names) // 2))])


def _read_patches(grid: Grid, windows: Sequence[Window], band: Reader) -> _Patches:
    """Read a few largely cloud-free patches, with NaN for missing values, as float16 to save memory."""
    footprint = compute_footprint(band, grid)
    indices = [
        index for index, window in enumerate(windows) if footprint and intersect_windows(window, footprint)
    ]
    reader = resample_reader(band, grid) if indices else band
    patches = {}
    for index in indices[: 2 * MAX_PATCHES_PER_SCENE]:
        values, valid = reader.read(windows[index])
        if valid.mean() >= MIN_VALID_FRACTION:
            max_magnitude = max(np.abs(values[0, valid]).max(), 1e-30)
            patches[index] = (np.where(valid, values[0], np.nan) / max_magnitude).astype(np.float16)
        if len(patches) == MAX_PATCHES_PER_SCENE:
            break
    return patches


def _estimate_shifts(patches: Sequence[_Patches], run: Run) -> tuple[np.ndarray, np.ndarray]:
    """Return each scene's shift in rows and columns relative to the medoid of its group, and that medoid's index.

    Scenes are ranked by their number of patches. Each is matched against the higher-ranked scenes that have
    patches in the same windows, and joins the group of the first that matches.
    """
    shifts, groups = np.zeros((len(patches), 2)), np.arange(len(patches))
    order = sorted(range(len(patches)), key=lambda index: -len(patches[index]))
    for rank, index in enumerate(order):
        run.feedback.check_cancelled()
        references = (other for other in order[:rank] if patches[index].keys() & patches[other].keys())
        for reference in islice(references, MAX_REFERENCE_SCENES):
            common_keys = sorted(patches[index].keys() & patches[reference].keys())
            shift = estimate_consensus_shift(
                (patches[reference][key], patches[index][key]) for key in common_keys
            )
            if shift is not None:
                shifts[index], groups[index] = shifts[reference] + shift, groups[reference]
                break
    medoids = groups.copy()
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        member_shifts = shifts[members]
        distances = np.round([np.abs(member_shifts - shift).sum() for shift in member_shifts], 6)
        shifts[members] -= member_shifts[distances.argmin()]
        medoids[members] = members[distances.argmin()]
    return shifts, medoids


def _is_surface_movement(reference: Reader, moving: Reader, shift: np.ndarray, region: Scene) -> bool:
    """Search the overlap of two bands, up to its edges, for a stable surface that contradicts `shift`."""
    footprints = [compute_footprint(band, region.grid) for band in (reference, moving)]
    overlap = all(footprints) and intersect_windows(*footprints)
    if not overlap:
        return False
    readers = [resample_reader(band, region.grid) for band in (reference, moving)]
    tiles = Tiling(region.grid, STABLE_SEARCH_SIZE, STABLE_SEARCH_SIZE).clip_to_region(overlap).windows
    for window in order_windows(list(filter(region.can_contain_data, tiles)), STABLE_SEARCH_COUNT):
        patches = [
            np.where(valid, values[0], np.nan)
            for values, valid in (reader.read(window) for reader in readers)
        ]
        if has_static_features(patches[0], patches[1], shift):
            return True
    return False


def _shift_scene(scene: Scene, shift: np.ndarray, grid: Grid, min_shift: float, run: Run) -> Scene:
    """Apply `shift`, in rows and columns of `grid`, if it reaches `min_shift` on both that grid and the scene's."""
    footprint = compute_footprint(scene.reader, grid) or grid.window
    column, row = footprint.col_off + footprint.width / 2, footprint.row_off + footprint.height / 2
    endpoints = Alignment.from_grids(scene.grid, grid, scene.name).to_source_pixels(
        np.array([column, column + shift[1]]), np.array([row, row + shift[0]])
    )
    scene_shift = np.diff(endpoints).ravel()
    if not min(np.hypot(*scene_shift), np.hypot(*shift)) >= min_shift:
        return scene
    is_integer = np.abs(scene_shift - scene_shift.round()) <= INTEGER_SHIFT_TOLERANCE
    columns, rows = np.where(is_integer, scene_shift.round(), scene_shift).tolist()
    run.feedback.note(
        tr(
            "{name} is shifted relative to the other scenes, and is moved by {columns:.1f} columns and "
            "{rows:.1f} rows.",
            name=scene.name,
            columns=columns + 0,  # turns -0.0 into 0.0
            rows=rows + 0,
        )
    )
    transform = compose_transforms(scene.grid.transform, Affine.translation(columns, rows))
    translated = _TranslatedReader(
        name=scene.name,
        grid=replace(scene.grid, transform=transform),
        band_names=scene.band_names,
        storage=scene.reader.storage,
        source=scene.reader,
    )
    return replace(scene, reader=resample_reader(translated, scene.grid))
