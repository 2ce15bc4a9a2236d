"""Opening a series of a vegetation index from band stacks, single-date files, netCDF, imagery or a catalogue."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..i18n import tr
from ..imagery.catalogue.items import INDEX_ROLE, VARIABLE_TAG
from ..imagery.dates import SceneDate
from ..imagery.products.descriptions import NDVI, find_product, find_quantity
from ..imagery.scene import Scene
from ..pipeline.opening import Imagery, clip_scene
from ..pipeline.run import Run
from ..raster.pixel_areas import PixelAreas
from .dated_bands import DatedBands
from .dated_rasters import check_date_count, read_declared_scaling, register_source
from .index_layers import Layer, open_layer, select_index_layers
from .index_sampling import list_fill_codes, mask_undeclared_fill, sample_values
from .inputs import EmptySeriesError, MissingDateError, Series, open_acquisitions, parse_dates
from .seasons import get_day
from .time_axes import infer_raster_dates


@dataclass(frozen=True)
class IndexSeries:
    """The dated bands of a vegetation index, in chronological order.

    Attributes
    ----------
    sample : array
        Values from the full extent of the files.
    quantity : str or None
        A key of `QUANTITY_PATTERNS`, if the inputs name it.
    """

    batches: list[DatedBands]
    sample: np.ndarray
    quantity: str | None


def open_index_series(series: Series, run: Run) -> IndexSeries:
    """Open the dates in the series' date range. Multispectral imagery is converted to NDVI."""
    index_run, imagery_run = run.split(2)
    series = series.assemble_scenes(run)
    inputs = [item if isinstance(item, Scene) else Imagery.coerce(item) for item in series.inputs]
    layers = [
        open_layer(item, series, item_run) for item, item_run in zip(inputs, index_run.split(len(inputs)))
    ]
    explicit_dates = _split_dates_by_input(series, layers)
    dated_layers = [_assign_dates(layer, dates) for layer, dates in zip(layers, explicit_dates) if layer]
    index_layers, quantity = select_index_layers(dated_layers, run)
    date_range, batches = series.date_range, []
    for layer in index_layers:
        if indices := [index for index, date in enumerate(layer.dates) if date_range.contains(date)]:
            batches += _decode_layer(layer, series, run).select_dates(indices).split_into_batches()
    if any(any(batch.flags) for batch in batches):
        run.feedback.note(tr("The index is masked by the cloud flags in its files."))
    batches.sort(key=lambda batch: (get_day(batch.dates[0]), batch.reader.name))
    if batches:
        batches = mask_undeclared_fill(batches, any(layer.imagery.keep_collar for layer in index_layers), run)

    imagery_indices = [index for index, layer in enumerate(layers) if layer is None]
    if imagery_indices or series.products or series.scenes is not None:
        labels = [date.label for index in imagery_indices for date in explicit_dates[index]]
        imagery_series = replace(
            series,
            inputs=[series.inputs[index] for index in imagery_indices],
            dates=labels if any(layers) else series.dates,
        )
        acquisitions = open_acquisitions(
            imagery_series, imagery_run, needs_dates=True, roles=("red", "nir", INDEX_ROLE)
        )
        batches += [DatedBands.from_scene(item.scene, item.date) for item in acquisitions if item.date]
        quantity = find_quantity(acquisitions[0].scene.metadata.tags.get(VARIABLE_TAG, NDVI))
        sample = np.array([0.5], np.float32)  # these values are physical, so any typical value will do
    elif batches:
        sample = sample_values(batches)
    else:
        raise EmptySeriesError
    check_date_count(batches)
    return IndexSeries(batches, sample, quantity)


def _split_dates_by_input(series: Series, layers: Sequence[Layer | None]) -> list[list[SceneDate]]:
    """Distribute DATES: one for each band of an index, and one for each scene of imagery."""
    if not series.dates or not any(layers):
        return [[] for _ in layers]
    counts = [len(layer.raster.bands) if layer else 1 for layer in layers]
    dates = iter(parse_dates(series.dates, sum(counts)))
    return [[next(dates) for _ in range(count)] for count in counts]


def _assign_dates(layer: Layer, explicit_dates: Sequence[SceneDate]) -> Layer:
    dates = explicit_dates or infer_raster_dates(layer.raster)
    if not dates:
        raise MissingDateError(layer.raster.name)
    return replace(layer, dates=tuple(dates))


def _decode_layer(layer: Layer, series: Series, run: Run) -> DatedBands:
    """Apply the scaling, the fill codes, and the input's options. SCALE and OFFSET apply where a band has none."""
    raster, imagery = layer.raster, layer.imagery
    register_source(raster, layer.dates, run)
    fallback = series.scale or 1.0, series.offset or 0.0
    factors = [
        declared if declared != (1, 0) else fallback for declared in read_declared_scaling(raster, run)
    ]
    bands = DatedBands.from_raster(raster, layer.dates, factors, layer.flags)
    product = find_product(f"{raster.name} {layer.label}")
    nodata_ranges = (
        *bands.nodata_ranges,
        *list_fill_codes(raster.dtype),
        *(product.nodata_ranges if product and not product.is_reflectance else ()),
        *(() if imagery.nodata is None else [(imagery.nodata, imagery.nodata)]),
    )
    scene = clip_scene(Scene(bands.reader, PixelAreas(bands.reader.grid)), imagery.area, imagery.exclude)
    return replace(bands, reader=scene.clipped_reader, nodata_ranges=nodata_ranges)
