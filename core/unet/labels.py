"""Label rasters and labelled features, behind one interface.

Labelled pixels are partitioned into groups, and each group is used for either training or validation. A group is
an entire image or feature if there are enough of them, and otherwise a square block of one.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath
from typing import Protocol

import numpy as np
from rasterio.windows import Window

from ..base.errors import TerraSiftError
from ..base.limits import MAX_TRAINED_CLASSES, check_limit
from ..i18n import tr
from ..imagery.class_map import ClassMap
from ..imagery.scene import Scene
from ..legend import Legend, make_label_key
from ..pipeline.labelled_samples import LabelledShapes
from ..pipeline.opening import open_class_map
from ..pipeline.rasters import RasterLike
from ..pipeline.run import Run
from ..raster.alignment import Alignment
from ..vector.features import Features
from .method.chips import UNLABELLED

MIN_IMAGE_GROUPS, MIN_FEATURE_GROUPS = (
    5,
    3,
)  # with fewer images, or features of a class, blocks are the groups
MIN_BLOCK_SIZE, MAX_BLOCK_SIZE = 4, 128
UNBOUNDED_BLOCK_SIZE = 2**21  # larger than any grid, so that an image or a feature is a single block
NO_FEATURE = -1


class LabelSource(Protocol):
    """Labels on the grid of one scene."""

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """Return each pixel's index in the legend (int8, or UNLABELLED), and its group identifier (int64)."""


@dataclass(frozen=True)
class _RasterLabels:
    """Labels from a class map. Scenes on the same grid have the same `location_index`."""

    class_map: ClassMap
    class_indices: Mapping[int, int]
    location_index: int
    block_size: int

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        labels = self.class_map.read(window).map_codes(dict(self.class_indices), UNLABELLED, "int8")
        return labels, _compute_group_ids(window, self.location_index, self.block_size)


@dataclass(frozen=True)
class _FeatureLabels:
    """Labels from features. Each array has an entry for each shape, and a last one for uncovered pixels."""

    labels: LabelledShapes
    class_indices: np.ndarray
    feature_indices: np.ndarray
    block_sizes: np.ndarray

    @classmethod
    def from_shapes(
        cls, labels: LabelledShapes, legend: Legend, feature_counts: Counter[int]
    ) -> _FeatureLabels:
        shapes = labels.shapes.shapes
        quarter_extents = [max(shape.window.width, shape.window.height) // 4 for shape in shapes]
        is_single_group = [feature_counts[code] >= MIN_FEATURE_GROUPS for code in labels.codes.tolist()]
        block_sizes = np.where(
            is_single_group, UNBOUNDED_BLOCK_SIZE, np.clip(quarter_extents, MIN_BLOCK_SIZE, MAX_BLOCK_SIZE)
        )
        return cls(
            labels,
            class_indices=np.append(np.searchsorted(legend.codes, labels.codes), UNLABELLED).astype(np.int8),
            feature_indices=np.array([*(shape.feature_index for shape in shapes), NO_FEATURE]),
            block_sizes=np.append(block_sizes, UNBOUNDED_BLOCK_SIZE).astype(np.int64),
        )

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        shape_indices = self.labels.rasterise_sites(window).clip(-1)
        groups = _compute_group_ids(
            window, self.feature_indices[shape_indices], self.block_sizes[shape_indices]
        )
        return self.class_indices[shape_indices], groups


def open_raster_labels(
    scenes: Sequence[Scene], rasters: Sequence[RasterLike], unlabelled: float | None, run: Run
) -> tuple[Legend, list[LabelSource]]:
    """Return the common legend of the label rasters, and a label source for each scene.

    Parameters
    ----------
    rasters : sequence of rasters
        One class map for each scene, in the same order, on any grid.
    unlabelled : float or None
        A value to ignore, in addition to nodata.
    """
    # Declaring 0 or 255 as nodata suppresses the warning that the value is counted as a class.
    nodata = int(unlabelled) if unlabelled in (0, 255) else None
    original_maps = [open_class_map(raster, run, nodata) for raster in rasters]
    class_maps = [class_map.align_to_grid(scene.grid) for class_map, scene in zip(original_maps, scenes)]
    _check_name_order([scene.name for scene in scenes], [class_map.name for class_map in class_maps])
    code_sets = [
        _find_codes(class_map, subrun) - {unlabelled}
        for class_map, subrun in zip(class_maps, run.split(len(class_maps)))
    ]
    for class_map, scene, codes in zip(original_maps, scenes, code_sets):
        if not codes and not Alignment.from_grids(class_map.grid, scene.grid, class_map.name).is_identity:
            raise TerraSiftError(
                tr(
                    "No label of {labels} overlaps {name}; expected LABELS in the order of INPUTS, with a correct CRS.",
                    labels=class_map.name,
                    name=scene.name,
                )
            )
    legend, class_indices = _merge_legends(class_maps, code_sets)

    # Images on the same grid cover the same area, so they must be on the same side of the split.
    grids = [scene.grid for scene in scenes]
    locations = [grids.index(grid) if grid.crs else index for index, grid in enumerate(grids)]
    labelled_locations = {location for location, codes in zip(locations, code_sets) if codes}
    if len(labelled_locations) >= MIN_IMAGE_GROUPS:
        block_sizes = [UNBOUNDED_BLOCK_SIZE] * len(grids)
    else:
        block_sizes = [
            int(np.clip(np.sqrt(grid.width * grid.height) / 8, MIN_BLOCK_SIZE, MAX_BLOCK_SIZE))
            for grid in grids
        ]
    return legend, [
        _RasterLabels(*fields) for fields in zip(class_maps, class_indices, locations, block_sizes)
    ]


def open_feature_labels(
    scenes: Sequence[Scene], features: Features, field: str
) -> tuple[Legend, list[LabelSource]]:
    """Return the legend of `field`, and a label source for each scene. A feature labels every scene it overlaps."""
    values = features.get_class_values(field)
    class_values = [value for value in values if value is not None]
    if not class_values:
        raise TerraSiftError(tr("No training feature has a class; fill in the class field."))
    legend = features.build_legend(field, class_values)
    _check_class_count(legend)
    scene_labels = [LabelledShapes.from_features(features, values, legend, scene.grid) for scene in scenes]
    codes_by_feature = {
        shape.feature_index: code
        for labels in scene_labels
        for shape, code in zip(labels.shapes.shapes, labels.codes.tolist())
    }
    feature_counts = Counter(codes_by_feature.values())
    return legend, [_FeatureLabels.from_shapes(labels, legend, feature_counts) for labels in scene_labels]


def make_too_few_classes_error() -> TerraSiftError:
    """Create the error for labels that have fewer than two classes on valid pixels."""
    return TerraSiftError(
        tr(
            "Fewer than two classes are labelled on valid pixels; label the background too, "
            "and check the labels' CRS and nodata value."
        )
    )


def _compute_group_ids(
    window: Window, source_index: int | np.ndarray, block_size: int | np.ndarray
) -> np.ndarray:
    """Pack an image or feature index and each pixel's block row and column, in 20 bits each, into an int64."""
    rows, columns = (axis.astype(np.int64) for axis in np.ogrid[window.toslices()])
    return np.asarray(source_index, np.int64) << 40 | rows // block_size << 20 | columns // block_size


def _find_codes(class_map: ClassMap, run: Run) -> set[int]:
    task = partial(_find_tile_codes, class_map)
    return set().union(*run.select_executor(class_map.reader).map(task, class_map.plan_tiling().windows))


def _find_tile_codes(class_map: ClassMap, window: Window) -> set[int]:
    tile = class_map.read(window)
    return {code for code, count in zip(tile.codes, np.bincount(tile.indices.ravel())) if count}


def _merge_legends(
    class_maps: Sequence[ClassMap], code_sets: Sequence[set[int]]
) -> tuple[Legend, list[dict[int, int]]]:
    """Return one legend, in which classes are matched by name, and each map's lookup from code to index in it."""
    legends = [class_map.build_legend(codes) for class_map, codes in zip(class_maps, code_sets)]
    entries_by_map = [
        [entry for entry in legend.classes if entry.code in codes]
        for legend, codes in zip(legends, code_sets)
    ]
    entries = [entry for map_entries in entries_by_map for entry in map_entries]
    merged = Legend.from_labels(
        [entry.name for entry in entries], {entry.name: entry.colour for entry in entries}
    )

    # The original codes are retained if codes and names correspond one to one over all maps.
    if any(legend.is_named for legend in legends) and all(entry.code >= 0 for entry in entries):
        entries_by_code = {entry.code: entry for entry in entries}
        code_name_pairs = {(entry.code, make_label_key(entry.name)) for entry in entries}
        if len(entries_by_code) == len(merged.classes) == len(code_name_pairs):
            desert = tuple(code for code in legends[0].desert if code in entries_by_code)
            merged = Legend(tuple(entries_by_code[code] for code in sorted(entries_by_code)), desert)
    _check_class_count(merged)

    codes_by_label = merged.get_codes_by_label()
    return merged, [
        {entry.code: merged.codes.index(codes_by_label[make_label_key(entry.name)]) for entry in map_entries}
        for map_entries in entries_by_map
    ]


def _check_class_count(legend: Legend) -> None:
    check_limit(
        len(legend.classes), MAX_TRAINED_CLASSES, tr("classes"), tr("merge some, or check the labels")
    )
    if len(legend.classes) < 2:
        raise make_too_few_classes_error()


def _check_name_order(image_names: Sequence[str], label_names: Sequence[str]) -> None:
    image_stems, label_stems = (
        [PurePath(name).stem for name in names] for names in (image_names, label_names)
    )
    if image_stems != label_stems and sorted(image_stems) == sorted(label_stems):
        raise TerraSiftError(
            tr("INPUTS and LABELS have the same file names in a different order; expected the same order.")
        )
