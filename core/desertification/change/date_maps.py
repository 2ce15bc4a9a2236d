"""Writing the class map of each date of a time stack."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from rasterio.windows import Window

from ...imagery.time_stack import TimeStack
from ...legend import Legend
from ...pipeline.mapping import MapTarget, Predictor, log_areas, map_scene
from ...pipeline.patches.patch_index import WrittenMap
from ...pipeline.patches.sieve import sieve_patches
from ...pipeline.results import MapResult
from ...pipeline.run import Run
from ...pipeline.steps import Step
from ...pipeline.thumbnails import Thumbnail, ThumbnailGrid
from ...pipeline.writing import Arrays, fill_nodata, write_tiles
from ...raster.class_histogram import Areas, ClassHistogram
from ...raster.writer import OutputLayer
from ..method.irmad import HALO
from .joint import JointClassifier, ObservationReader, Observations


@dataclass(frozen=True)
class IndependentMapper:
    """Maps one date after another, each with its own predictor."""

    predictors: Sequence[Predictor]

    def write_maps(
        self, stack: TimeStack, legend: Legend, targets: Sequence[MapTarget], run: Run
    ) -> list[MapResult]:
        """Write each date's map to its target."""
        maps = []
        for index, date_run in enumerate(run.select_executor(stack.scenes[0].reader).split(len(stack))):
            run.feedback.info(stack.dates[index].label)
            maps.append(
                map_scene(stack.scenes[index], self.predictors[index], legend, targets[index], run=date_run)
            )
        return maps


@dataclass(frozen=True)
class JointMapper:
    """Maps all dates in one pass over the tiles."""

    reader: ObservationReader
    classifier: JointClassifier

    def write_maps(
        self, stack: TimeStack, legend: Legend, targets: Sequence[MapTarget], run: Run
    ) -> list[MapResult]:
        """Write each date's map to its target. All targets have the same minimum mapping unit."""
        min_patch = targets[0].output.min_patch
        mapping_run, sieve_run = run.steps(Step.MAP, Step.SIEVE if min_patch else None)
        layers = raw_layers = [
            OutputLayer(target.raster, legend=legend, tags=target.tags) for target in targets
        ]
        if min_patch:
            raw_layers = [
                replace(layer, path=run.staging.make_scratch_path("raw.tif"), is_scratch=True)
                for layer in layers
            ]
        histograms = self._write_layers(raw_layers, legend, mapping_run)
        maps = []
        for index, date_run in enumerate(sieve_run.split(len(stack))):
            scene, target, histogram = stack.scenes[index], targets[index], histograms[index]
            if min_patch:
                raw_map = WrittenMap(raw_layers[index], scene.pixel_areas, scene.region)
                histogram = sieve_patches(raw_map, min_patch, layers[index], date_run)
            thumbnail = None
            if target.report:
                thumbnail = Thumbnail.read(scene, ThumbnailGrid.from_scene(scene), run.without_progress)
            areas = Areas(legend, histogram, scene.pixel_areas)
            run.feedback.info(stack.dates[index].label)
            log_areas(areas, run.feedback)
            path = run.staging.get_destination(target.raster)
            maps.append(MapResult(path, target.raster, areas, thumbnail=thumbnail))
        return maps

    def _write_layers(self, layers: Sequence[OutputLayer], legend: Legend, run: Run) -> list[ClassHistogram]:
        """Write a layer for each date, and return their histograms."""
        scenes, class_count = self.reader.scenes, self.classifier.class_count
        totals = [ClassHistogram() for _ in layers]

        def add_histograms(histograms: list[ClassHistogram]) -> None:
            for total, histogram in zip(totals, histograms):
                total.add(histogram)

        # In float32 arrays: a few dates of bands and probabilities, and the decoder's bytes for every date.
        depth = 3 * len(scenes[0].band_names) + 2 * class_count + len(scenes) * (class_count + 3) // 4
        write_tiles(
            partial(self._predict_tile, layers, np.array(legend.codes, legend.dtype)),
            scenes[0].plan_tiling(HALO, depth, run.tile_size),
            {str(index): layer for index, layer in enumerate(layers)},
            run=run.select_executor(*(scene.reader for scene in scenes)),
            collect=add_histograms,
        )
        return totals

    def _predict_tile(
        self, layers: Sequence[OutputLayer], codes: np.ndarray, window: Window
    ) -> tuple[Arrays, list[ClassHistogram]]:
        scene, valid_masks = self.reader.scenes[0], []
        if not scene.can_contain_data(window):
            return {}, []

        def record_valid_mask(observations: Observations) -> Observations:
            valid_masks.append(observations.valid)
            return observations

        labels = self.classifier.classify_sequence(map(record_valid_mask, self.reader.iter_dates(window)))
        arrays = [
            fill_nodata(codes.take(date_labels), valid, layer).reshape(window.height, window.width)
            for date_labels, valid, layer in zip(labels, valid_masks, layers)
        ]
        written_map = WrittenMap(layers[0], scene.pixel_areas)
        histograms = [written_map.compute_histogram(array, window) for array in arrays]
        return {str(index): array for index, array in enumerate(arrays)}, histograms
