"""Cross-tabulation of a class map against labelled reference features."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from rasterio.windows import Window

from ..base.errors import TerraSiftError
from ..base.limits import MAX_CLASSES, check_limit
from ..base.point_columns import UNSURE
from ..i18n import list_translations, tr
from ..imagery.class_map import ClassMap
from ..legend import Legend, MapClass, is_typo_of, make_label_key, make_mistyped_class_error, parse_integer
from ..pipeline.labelled_samples import LabelledShapes
from ..pipeline.run import Run
from ..raster.shapes import POINT, ShapeIndex
from ..vector.features import Features
from .reference_counts import FEATURE, make_empty_counts

_NODATA_CODE = -(2**40)  # outside the range of class codes


@dataclass(frozen=True)
class _ShapeSubset:
    """Some of the reference shapes, and the index of each among all of them."""

    labels: LabelledShapes
    unit_indices: np.ndarray

    @classmethod
    def from_mask(cls, labels: LabelledShapes, is_selected: np.ndarray) -> _ShapeSubset:
        indices = np.flatnonzero(is_selected)
        shapes = ShapeIndex([labels.shapes.shapes[index] for index in indices])
        return cls(LabelledShapes(shapes, labels.codes[indices]), indices)


def count_against_features(
    class_map: ClassMap, strata: ClassMap | None, legend: Legend, *, features: Features, field: str, run: Run
) -> tuple[Legend, np.ndarray, np.ndarray]:
    """Count the map's pixels under each reference feature.

    Parameters
    ----------
    strata : ClassMap or None
        The strata, on the grid of `class_map`. With None, the map's classes are the strata.
    legend : Legend
        The legend of `class_map`.
    field : str
        The field that contains the reference class.

    Returns
    -------
    legend : Legend
        The map's legend, extended with the classes that only the reference has.
    counts : array
        Rows as described in `reference_counts`.
    centres : (unit_count, 2) array
        The (column, row) of each unit's centre.
    """
    values = _read_reference_labels(class_map, legend, features, field)
    legend = _add_reference_classes(legend, values, run)
    labels = LabelledShapes.from_features(features, values, legend, class_map.grid)
    labels.warn_about_unused(
        [value for value, item in zip(values, features.items) if UNSURE not in item], run.feedback
    )
    shapes = labels.shapes.shapes

    windows = [
        window for window in class_map.plan_tiling().windows if labels.shapes.find_intersecting(window).size
    ]
    is_point = np.array([shape.geometry_type == POINT for shape in shapes], bool)
    points, non_points = _ShapeSubset.from_mask(labels, is_point), _ShapeSubset.from_mask(labels, ~is_point)
    task = partial(_count_tile, class_map, strata, points=points, non_points=non_points)
    tile_counts = run.select_executor(class_map.reader, (strata or class_map).reader).map(task, windows)
    counts = np.vstack([make_empty_counts(), *tile_counts])

    overlapping_count = len({shape.feature_index for shape in shapes})
    if len(counts) and (excluded_count := overlapping_count - len(np.unique(counts[:, FEATURE]))):
        run.feedback.warn(
            tr(
                "Samples excluded because they are on nodata pixels of the map: {count} of {total}.",
                count=excluded_count,
                total=len(values),
            )
        )
    return legend, counts, np.array([shape.rings[0].mean(axis=0) for shape in shapes])


def clear_unsure_labels(features: Features, field: str, legend: Legend, run: Run) -> Features:
    """Return the features with the label "unsure", in any language, set to None, unless it is a class of the map."""
    unsure_keys = set(map(make_label_key, list_translations("Unsure"))) - set(legend.get_codes_by_label())
    unsure_flags = [make_label_key(value) in unsure_keys for value in features.get_values(field)]
    if not any(unsure_flags):
        return features
    run.feedback.warn(
        tr(
            "Samples marked unsure: {count} of {total}. Excluding them may overestimate the accuracy.",
            count=sum(unsure_flags),
            total=len(unsure_flags),
        )
    )
    empty_label = {features.find_field(field): None}
    items = [
        {**item, UNSURE: True, "properties": {**item["properties"], **empty_label}} if is_unsure else item
        for item, is_unsure in zip(features.items, unsure_flags)
    ]
    return replace(features, items=items)


def _read_reference_labels(
    class_map: ClassMap, legend: Legend, features: Features, field: str
) -> list[object]:
    """Read each feature's class. The layer's display labels are used if they match the map's class names."""
    values: list[object] = []
    for value in features.get_class_values(field):
        code = parse_integer(value)
        values.append(value if code is None else class_map.merged_codes.get(code, value))
    if legend.is_named and (display_labels := features.get_labels(field)):
        name_keys = {make_label_key(name) for name in legend.names}
        if name_keys & set(map(make_label_key, display_labels.values())):
            return [display_labels.get(make_label_key(value), value) for value in values]
    return values


def _add_reference_classes(legend: Legend, values: Sequence[object], run: Run) -> Legend:
    """Append the classes that only the reference has. Reject unrelated labels and probable typos."""
    reference = Legend.from_labels(value for value in values if value is not None)
    check_limit(len(reference.classes), MAX_CLASSES, tr("classes"), tr("check the class field"))
    codes_by_label = legend.get_codes_by_label()
    new_classes = [entry for entry in reference.classes if make_label_key(entry.name) not in codes_by_label]
    if len(new_classes) == len(reference.classes):
        raise TerraSiftError(
            tr(
                "No class in REFERENCE is a class of the map; expected labels among: {names}.",
                names=", ".join(legend.names[:30]),
            )
        )
    for entry in new_classes:
        if intended_name := next((name for name in legend.names if is_typo_of(entry.name, name)), None):
            raise make_mistyped_class_error(entry.name, intended_name)
    if new_classes:
        run.feedback.warn(
            tr(
                "The map lacks these classes of the reference: {names}.",
                names=", ".join(entry.name for entry in new_classes),
            )
        )
    for entry in new_classes:
        code = entry.code if entry.name == str(entry.code) else max(legend.codes) + 1
        legend = replace(legend, classes=(*legend.classes, MapClass(code, entry.name, entry.colour)))
    return legend


def _count_tile(
    class_map: ClassMap,
    strata: ClassMap | None,
    window: Window,
    *,
    points: _ShapeSubset,
    non_points: _ShapeSubset,
) -> np.ndarray:
    """Return the reference counts of one tile. Points are not rasterised, so two in one pixel both count."""
    class_tile = class_map.read(window)
    stratum_tile = strata.read(window) if strata else class_tile
    shape_raster = non_points.labels.rasterise_sites(window)
    covered_pixels = np.flatnonzero(shape_raster >= 0)
    point_pixels = np.array(
        [
            (shape_index, rows.start * window.width + columns.start)
            for shape_index, (rows, columns), _ in points.labels.shapes.iter_masks(window)
        ],
        int,
    ).reshape(-1, 2)

    pixel_records = []
    for subset, shape_indices, flat_indices in (
        (non_points, shape_raster.ravel()[covered_pixels], covered_pixels),
        (points, point_pixels[:, 0], point_pixels[:, 1]),
    ):
        predicted, stratum = (
            np.array([*tile.codes, _NODATA_CODE])[tile.indices.ravel()[flat_indices]]
            for tile in (class_tile, stratum_tile)
        )
        feature_indices = np.array([shape.feature_index for shape in subset.labels.shapes.shapes], int)
        units, reference = subset.unit_indices[shape_indices], subset.labels.codes[shape_indices]
        records = np.column_stack([units, feature_indices[shape_indices], stratum, predicted, reference])
        pixel_records.append(records[(predicted != _NODATA_CODE) & (stratum != _NODATA_CODE)])
    records, pixel_counts = np.unique(np.vstack(pixel_records).astype(np.int64), axis=0, return_counts=True)
    return np.column_stack([records, pixel_counts, np.ones_like(pixel_counts)])
