"""Finding the vegetation index and its quality flags among the files, variables and bands of the inputs."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..base.errors import TerraSiftError
from ..base.feedback import SILENT
from ..i18n import tr
from ..imagery.band_selection import find_band_indices, is_unnamed, resolve_band_indices
from ..imagery.cloud_flags import find_scheme_by_name
from ..imagery.dates import SceneDate
from ..imagery.flag_bands import CloudFlagBand, find_cloud_flags, find_flag_band_indices
from ..imagery.products.descriptions import QUANTITY_PATTERNS, find_quantity, is_quality_name
from ..imagery.products.detection import is_product
from ..imagery.scene import Scene
from ..imagery.stored_raster import StoredRaster
from ..pipeline.opening import Imagery
from ..pipeline.rasters import get_raster_source, open_raster
from ..pipeline.run import Run
from .inputs import Series
from .time_axes import infer_band_dates
from .variables import has_red_and_nir, list_variables

DatedFlags = tuple[tuple[CloudFlagBand, ...], ...]  # the quality bands that mask each date


@dataclass(frozen=True)
class Layer:
    """One variable of an input, with a band for each date.

    Attributes
    ----------
    label : str
        The name of the variable or of its first band if that identifies its content; otherwise the file name.
    flags : tuple
        The `DatedFlags` from the same input; empty if it has none.
    """

    raster: StoredRaster
    label: str
    imagery: Imagery
    flags: DatedFlags = ()
    dates: tuple[SceneDate, ...] = ()

    @property
    def is_quality(self) -> bool:
        """Whether the layer describes the quality of another."""
        return is_quality_name(self.label) or find_scheme_by_name(self.label) is not None


def open_layer(imagery: Imagery | Scene, series: Series, run: Run) -> Layer | None:
    """Open the vegetation index of an input, or else its only variable; return None for multispectral imagery."""
    run.feedback.set_progress(0)
    if isinstance(imagery, Scene) or imagery.extra_rasters:
        return None
    source = get_raster_source(imagery.raster)
    if source and is_product(Path(source.path)):
        return None
    variables = list_variables(imagery.raster, run)
    names = list(variables)
    indices = find_band_indices(imagery.bands, names, "BANDS") if names else []
    indices = indices or _match_quantity(names) or list(range(len(names)))
    if len(indices) == 1:
        label = names[indices[0]]
        raster = variables[label]()
        stacks = [_rename_bands(variables[name](), name) for name in names if find_scheme_by_name(name)]
        flags = _split_flags(stacks, len(raster.bands), imagery, run)
        return Layer(raster, _choose_label(label, raster), imagery, flags)

    raster = open_raster(imagery.raster, run)
    indices = _select_index_bands(raster, imagery, series)
    if not indices:
        return None
    if len(indices) == 1 < len(raster.bands):
        flag_indices = find_flag_band_indices(raster, run.local.without_progress.map)
        flags = (
            _find_flags(raster, [index for index in flag_indices if index not in indices], imagery, run),
        )
    else:  # a stack can have one band of each quality layer for each date
        indices_by_scheme = defaultdict(list)
        for index, name in enumerate(raster.band_names):
            if scheme := find_scheme_by_name(name):
                indices_by_scheme[scheme].append(index)
        stacks = [raster.with_bands(flag_indices) for flag_indices in indices_by_scheme.values()]
        flags = _split_flags(stacks, len(indices), imagery, run) if len(indices) < len(raster.bands) else ()
    raster = raster.with_bands(indices)
    label = raster.band_names[0]
    label = raster.bands[0].tags.get("NETCDF_VARNAME", "") if is_unnamed(label) else label
    return Layer(raster, _choose_label(label, raster), imagery, flags)


def select_index_layers(layers: Sequence[Layer], run: Run) -> tuple[list[Layer], str | None]:
    """Return the dated layers of one quantity, each with the flags that other inputs have for it, and the quantity.

    A layer is left out if it is named as another quantity, or if it duplicates the dates and the grid of named ones.
    """
    candidates = [layer for layer in layers if not layer.is_quality]
    if not candidates:  # the names are misleading, as in "ndvi_qa_masked.tif"
        return list(layers), None
    quantities = [find_quantity(layer.label) for layer in candidates]
    quantity = next((name for name in QUANTITY_PATTERNS if name in quantities), None)
    named_keys = {
        (date, layer.raster.reader.grid.transform)
        for layer, name in zip(candidates, quantities)
        for date in layer.dates
        if name == quantity
    }
    selected, unused_names = [], []
    for layer, name in zip(candidates, quantities):
        is_duplicate = all((date, layer.raster.reader.grid.transform) in named_keys for date in layer.dates)
        if name == quantity or not (name or is_duplicate):
            selected.append(layer)
        else:
            unused_names.append(layer.raster.name)
    flags_by_date: dict[SceneDate, list[CloudFlagBand]] = defaultdict(list)
    for layer in layers:
        if layer.is_quality:
            stack = _rename_bands(layer.raster, layer.label)
            flags = _split_flags([stack], len(layer.dates), layer.imagery, run)
            unused_names += [] if any(flags) else [layer.raster.name]
            for date, date_flags in zip(layer.dates, flags):
                flags_by_date[date] += date_flags
    if unused_names:
        run.feedback.warn(
            tr(
                "{count} of INPUTS, such as {name}, are left out: they contain neither the vegetation index of "
                "the others nor known quality flags.",
                count=len(unused_names),
                name=unused_names[0],
            )
        )
    return [_add_flags(layer, flags_by_date) for layer in selected], quantity


def _add_flags(layer: Layer, flags_by_date: dict[SceneDate, list[CloudFlagBand]]) -> Layer:
    """Add each date's flags of each scheme. Of several tiles, the file with the most similar name applies."""

    def measure_similarity(flags: CloudFlagBand) -> int:
        names = [flags.reader.name, layer.raster.name]
        reversed_names = [name[::-1] for name in names]
        return len(os.path.commonprefix(names) + os.path.commonprefix(reversed_names))  # noqa: RUF071

    dated_flags = []
    for date, input_flags in zip(layer.dates, layer.flags or [()] * len(layer.dates)):
        ordered = [*sorted(flags_by_date[date], key=measure_similarity), *input_flags]
        dated_flags.append(tuple({flags.is_clear.name: flags for flags in ordered}.values()))
    return replace(layer, flags=tuple(dated_flags))


def _select_index_bands(raster: StoredRaster, imagery: Imagery, series: Series) -> list[int]:
    """Return the indices of the bands that contain the index; empty if the raster is multispectral imagery."""
    indices = resolve_band_indices(imagery.bands, raster) or list(range(len(raster.bands)))
    if len(indices) == 1:
        return indices
    selection = raster.with_bands(indices)
    is_spectral = has_red_and_nir(selection.band_names, raster.name)
    if matches := _match_quantity(selection.band_names):
        return [] if is_spectral and len(matches) == 1 else [indices[match] for match in matches]
    if series.bands or is_spectral:
        return []
    dates = infer_band_dates(selection)
    if dates and len(set(dates)) > len(indices) / 2:
        return indices
    if len(series.dates) == len(series.inputs) > 1:  # one date per file, so the bands are spectral
        return []
    if not series.dates:
        raise TerraSiftError(
            tr(
                "The bands of {name} are named neither by date nor as red and near infrared; give DATES, with "
                "one for each band, or choose RED and NIR.",
                name=raster.name,
            )
        )
    return indices


def _match_quantity(names: Sequence[str]) -> list[int]:
    """Return the indices of the names that denote the most preferred quantity among them."""
    quantities = [None if find_scheme_by_name(name) else find_quantity(name) for name in names]
    preferred = next((quantity for quantity in QUANTITY_PATTERNS if quantity in quantities), None)
    return [index for index, quantity in enumerate(quantities) if preferred and quantity == preferred]


def _choose_label(name: str, raster: StoredRaster) -> str:
    return name if find_quantity(name) or is_quality_name(name) or find_scheme_by_name(name) else raster.name


def _rename_bands(raster: StoredRaster, band_name: str) -> StoredRaster:
    return replace(raster, reader=raster.reader.with_names(raster.name, [band_name] * len(raster.bands)))


def _split_flags(stacks: Sequence[StoredRaster], date_count: int, imagery: Imagery, run: Run) -> DatedFlags:
    """Return each date's flags, from stacks that have a band for each date."""
    stacks = [stack for stack in stacks if len(stack.bands) == date_count]
    return tuple(
        tuple(
            flags for stack in stacks for flags in _find_flags(stack.with_bands([index]), [0], imagery, run)
        )
        for index in range(date_count)
    )


def _find_flags(
    raster: StoredRaster, flag_indices: Sequence[int], imagery: Imagery, run: Run
) -> tuple[CloudFlagBand, ...]:
    if imagery.keep_clouds:
        return ()
    map_tiles = run.local.without_progress.map
    return tuple(
        find_cloud_flags(raster, flag_indices, imagery.clear_values, map_tiles=map_tiles, feedback=SILENT)
    )
