"""The strata of a sampling design, which may differ from the classes of the assessed map."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
from rasterio.windows import Window

from ..base.errors import TerraSiftError
from ..base.point_columns import CLASS, NAME, POINT, WEIGHT
from ..i18n import tr
from ..imagery.class_map import ClassMap
from ..imagery.class_map_pair import ClassMapPair
from ..legend import make_label_key, parse_integer
from ..pipeline.run import Run
from ..raster.class_histogram import Areas, ClassHistogram
from ..raster.pixel_areas import PixelAreas
from ..vector.features import Features
from .reference_counts import FEATURE, PREDICTED, STRATUM


@dataclass(frozen=True)
class Strata:
    """The strata in which the reference samples were drawn.

    Attributes
    ----------
    names : list of str
        The name of each stratum.
    area_fractions : (stratum_count,) array
        The fraction of the map's area in each stratum.
    row_indices : (row_count,) array
        The stratum index of each row of the reference counts.
    """

    names: list[str]
    area_fractions: np.ndarray
    row_indices: np.ndarray

    @classmethod
    def from_areas(cls, areas: Areas, counts: np.ndarray) -> Strata:
        """Create the strata from the class areas of the map whose codes are in the STRATUM column of `counts`."""
        indices_by_code = {code: index for index, code in enumerate(areas.legend.codes)}
        row_indices = np.array([indices_by_code[code] for code in counts[:, STRATUM].tolist()], int)
        return cls(areas.legend.names, np.array(areas.table.column("percent")) / 100, row_indices)


def measure_stratum_areas(strata: ClassMap, class_map: ClassMap, pixel_areas: PixelAreas, run: Run) -> Areas:
    """Measure the area of each stratum within the valid area of the assessed `class_map`."""
    map_pair = ClassMapPair(class_map, strata)
    task = partial(_count_tile_strata, map_pair, pixel_areas)
    tile_histograms = run.select_executor(*map_pair.readers).map(task, class_map.plan_tiling().windows)
    histogram = ClassHistogram.from_histograms(tile_histograms)
    return Areas(strata.build_legend(set(histogram.pixel_counts)), histogram, pixel_areas)


def read_point_strata(
    features: Features, class_field: str, areas: Areas, counts: np.ndarray
) -> Strata | None:
    """Return the strata stored in points from `sample_points`, if they were sampled from another map.

    The result is None for other features, and for points whose strata are the assessed map's classes.
    `areas` are those of the assessed map, and `counts` are the reference counts of `features`.
    """
    fields = set(features.items[0].get("properties") or {})
    if not {POINT, CLASS, NAME} <= fields:
        return None
    feature_indices, predicted = counts[:, FEATURE].tolist(), counts[:, PREDICTED]
    codes, names = features.get_values(CLASS), features.get_values(NAME)
    codes_by_label = areas.legend.get_codes_by_label()
    class_by_code, class_by_name = (
        np.array([codes_by_label.get(make_label_key(values[index]), -1) for index in feature_indices])
        for values in (codes, names)
    )
    names_match_map = (class_by_name == predicted).all()

    if features.find_field(class_field) in (CLASS, NAME):
        # Either field is a valid reference only if the user overwrote it, so that it alone differs from the map.
        if (class_by_code == class_by_name).all() or (class_by_code == predicted).all() == names_match_map:
            raise TerraSiftError(
                tr(
                    'CLASS_FIELD="{field}" contains the map\'s own classes; expected the field with the reference labels.',
                    field=class_field,
                )
            )
        return None
    if (
        np.array([parse_integer(codes[index]) for index in feature_indices]) == predicted
    ).all() or names_match_map:
        return None

    weights: list = features.get_values(WEIGHT) if WEIGHT in fields else [None] * len(codes)
    if any(weights[index] is None or codes[index] is None for index in feature_indices):
        raise TerraSiftError(
            tr(
                "These points were sampled from another map, or have been moved; set STRATA to the map that was sampled."
            )
        )
    keys, first_rows, row_indices = np.unique(
        [make_label_key(codes[index]) for index in feature_indices], return_index=True, return_inverse=True
    )
    # An unlabelled point still represents a fraction of the map's area; a point outside the map does not.
    unlabelled_indices = [
        index
        for index, value in enumerate(features.get_values(class_field))
        if value is None and weights[index] is not None
    ]
    stratum_weights = dict.fromkeys(keys.tolist(), 0.0)
    for index in {*feature_indices, *unlabelled_indices}:
        key = make_label_key(codes[index])
        stratum_weights[key] = stratum_weights.get(key, 0) + float(weights[index])
    stratum_names = [str(names[feature_indices[row]]) for row in first_rows] + list(stratum_weights)[
        len(keys) :
    ]
    area_fractions = np.array(list(stratum_weights.values())) / sum(stratum_weights.values())
    return Strata(stratum_names, area_fractions, row_indices)


def _count_tile_strata(map_pair: ClassMapPair, pixel_areas: PixelAreas, window: Window) -> ClassHistogram:
    """Count a tile's pixels that are valid in both maps, by their code in the second."""
    pairs = map_pair.read(window)
    histogram = ClassHistogram.from_indices(pairs.indices, pixel_areas.compute_weights(window), pairs.size)
    return histogram.group_by(pairs.decode_index).group_by(lambda codes: codes[1])
