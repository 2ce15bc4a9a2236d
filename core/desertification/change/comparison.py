"""Post-classification comparison of two class maps, tile by tile."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import rasterio
from rasterio.windows import Window

from ...base.change_scheme import CHANGE_SCHEME_TAG, MAX_SCHEME_CLASSES, ChangeScheme
from ...base.limits import check_limit
from ...i18n import tr
from ...imagery.class_map_pair import ClassMapPair
from ...legend import MAX_CODE, Legend, make_unknown_class_error
from ...pipeline.mapping import CLASSES
from ...pipeline.opening import make_no_overlap_error
from ...pipeline.run import Run
from ...pipeline.writing import Arrays, write_tiles
from ...raster.class_histogram import ClassHistogram
from ...raster.pixel_areas import PixelAreas
from ...raster.writer import OutputLayer
from ...raster.zones import ZoneHistograms, Zones, ZoneTotals, compute_zone_histograms
from .transitions import ChangeRule, Transitions

CHANGE_NODATA = 255


@dataclass(frozen=True)
class MapComparison:
    """A pair of class maps, and the rule that converts their transitions to change classes."""

    map_pair: ClassMapPair
    pixel_areas: PixelAreas
    rule: ChangeRule
    zones: Zones | None = None

    def write_change_map(
        self, path: Path, run: Run, tags: Mapping[str, str] | None = None
    ) -> dict[str | None, Transitions]:
        """Write the change map, and return the transitions by zone. The key None has the full extent's."""
        map_pair, totals = self.map_pair, ZoneTotals()
        layers = {CLASSES: OutputLayer(path, legend=self.rule.legend, tags=tags or {})}
        tiling = map_pair.first.plan_tiling(run.tile_size)
        write_tiles(self._compare_tile, tiling, layers, run.select_executor(*map_pair.readers), totals.add)
        pair_counts = totals[None].pixel_counts
        if not pair_counts:
            raise make_no_overlap_error(map_pair.first.name, map_pair.second.name)
        map_pair.check_related(pair_counts)
        legend, codes_by_key = map_pair.build_joint_legend(pair_counts)
        missing_names = [str(key) for key in self.rule.desert if key not in codes_by_key]
        if missing_names and len(missing_names) == len(self.rule.desert):
            raise make_unknown_class_error(missing_names[0], legend.names)
        if missing_names:
            names = ", ".join(missing_names)
            run.feedback.warn(tr("Neither map has these desert classes: {names}.", names=names))
        desert_codes = tuple(codes_by_key[str(key)] for key in self.rule.desert if key in codes_by_key)
        legend = replace(legend, desert=desert_codes)
        _store_change_scheme(path, legend, self.rule.graded)
        return {
            zone: Transitions(
                legend=legend,
                histogram=totals[zone].group_by(partial(map_pair.to_joint_codes, codes_by_key)),
                pixel_areas=self.pixel_areas,
                graded=self.rule.graded,
            )
            for zone in [None, *(self.zones.names if self.zones else [])]
        }

    def _compare_tile(self, window: Window) -> tuple[Arrays, ZoneHistograms]:
        pairs = self.map_pair.read(window)
        lookup_table = self.rule.build_lookup_table(
            self.map_pair.get_class_keys(0, pairs.first_codes),
            self.map_pair.get_class_keys(1, pairs.second_codes),
        )
        histograms = compute_zone_histograms(
            pairs.indices,
            self.pixel_areas.compute_weights(window),
            pairs.size,
            pairs.decode_index,
            zones=self.zones,
            window=window,
        )
        return {CLASSES: pairs.map_code_pairs(lookup_table, CHANGE_NODATA)}, histograms


def _store_change_scheme(path: Path, legend: Legend, graded: bool) -> None:
    """Tag a change map with the rule for the dates' classes in `legend`, so that each date can be labelled."""
    if len(legend.classes) <= MAX_SCHEME_CLASSES:
        rule = ChangeRule(legend.desert, graded)
        codes = rule.build_lookup_table(legend.codes, legend.codes).tolist()
        with rasterio.open(path, "r+") as dataset:
            dataset.update_tags(
                **{CHANGE_SCHEME_TAG: ChangeScheme(legend.names, rule.legend.names, codes).to_json()}
            )


def write_from_to_map(
    map_pair: ClassMapPair, legend: Legend, histogram: ClassHistogram, path: Path, run: Run
) -> None:
    """Write a map with one class, numbered from 1, for each transition that occurs.

    `legend` and `histogram` are those of the pair's `Transitions`.
    """
    code_pairs, names = sorted(histogram.pixel_counts), dict(zip(legend.codes, legend.names))
    check_limit(len(code_pairs), MAX_CODE, tr("pairs of classes"), tr("omit FROM_TO"))
    transition_names = [f"{names[before]} → {names[after]}" for before, after in code_pairs]
    layer = OutputLayer(path, legend=Legend.numbered(transition_names))
    keys = map_pair.get_keys_by_code(legend)
    codes_by_keys = {(keys[before], keys[after]): code for code, (before, after) in enumerate(code_pairs, 1)}
    task = partial(_compute_from_to_tile, map_pair, codes_by_keys, layer)
    tiling = map_pair.first.plan_tiling(run.tile_size)
    write_tiles(task, tiling, {CLASSES: layer}, run.select_executor(*map_pair.readers))


def _compute_from_to_tile(
    map_pair: ClassMapPair, codes_by_keys: dict[tuple[str, str], int], layer: OutputLayer, window: Window
) -> tuple[Arrays, None]:
    pairs = map_pair.read(window)
    before_keys = map_pair.get_class_keys(0, pairs.first_codes)
    after_keys = map_pair.get_class_keys(1, pairs.second_codes)
    codes = [codes_by_keys.get((before, after), 0) for before in before_keys for after in after_keys]
    lookup_table = np.array(codes, layer.dtype).reshape(len(before_keys), len(after_keys))
    return {CLASSES: pairs.map_code_pairs(lookup_table, int(layer.nodata))}, None
