"""Regrouping the inputs of a series: the variables of a data cube, and the band files of one scene."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial

from ..imagery.array_reader import describe_xarray
from ..imagery.band_roles import identify_bands
from ..imagery.cloud_flags import SCHEME_NAME_PATTERN, find_scheme_by_name
from ..imagery.dates import DATE_TAG
from ..imagery.gdal_reader import get_variable_name, list_subdatasets
from ..imagery.scene import Scene
from ..imagery.stored_raster import StoredRaster
from ..imagery.views import stack_readers
from ..pipeline.opening import Imagery, ImageryLike
from ..pipeline.rasters import RasterLike, get_raster_source, open_raster
from ..pipeline.run import Run
from ..raster.source import RasterSource
from .time_axes import infer_band_dates

Variables = dict[str, Callable[[], StoredRaster]]  # the function that opens each variable, by its name

_SPECTRAL_BAND = r"(?:s[rt]_)?b(?:and)?\d\d?a?|blue|green|red|(?:nir|swir)\d*"
_AUXILIARY_BAND = r"[sv][az]a|(?:s[rt]_)?(?:cloud_)?qa(?:_aerosol)?|aot|wvp|tci"
_BAND_FILE_PATTERN = re.compile(
    rf"(?<![a-z\d])(?:sur_refl_)?(?:{_SPECTRAL_BAND}|{SCHEME_NAME_PATTERN}|(?P<auxiliary>{_AUXILIARY_BAND}))"
    r"(?:_\d0m)?(?![a-z\d])"
)


def list_variables(raster: RasterLike, run: Run) -> Variables:
    """List the variables of a netCDF file, an HDF file or an xarray Dataset that has several; else none."""
    if data_variables := getattr(raster, "data_vars", None):
        names = [name for name, variable in data_variables.items() if variable.ndim > 2]
        auxiliary = [name for name, variable in data_variables.items() if not variable.ndim]
        return {str(name): partial(describe_xarray, raster[[name, *auxiliary]]) for name in names}  # type: ignore[index, arg-type]
    source = get_raster_source(raster)
    if source is None or not re.search(r"(?i)\.(nc4?|cdf|hdf[45]?|he?[45])$", source.name):
        return {}
    paths = [path for path in list_subdatasets(source) if not re.search(r"(?i)_(bnds|bounds)$", path)]
    return {get_variable_name(path): partial(_open_variable, source, path, run) for path in paths}


def assemble_scenes(inputs: Sequence[ImageryLike], run: Run) -> list[ImageryLike]:
    """Return `inputs` with each multispectral data cube split by date, and the band files of each scene joined."""
    groups: dict[Hashable, list[tuple[Imagery | Scene, re.Match[str] | None]]] = defaultdict(list)
    for index, item in enumerate(inputs):
        item = item if isinstance(item, Scene) else Imagery.coerce(item)
        source = None if isinstance(item, Scene) or item.extra_rasters else get_raster_source(item.raster)
        match = [None, *_BAND_FILE_PATTERN.finditer(source.name.lower())][-1] if source else None
        key = (match.string[: match.start()], match.string[match.end() :]) if match else index
        groups[key].append((item, match))
    scenes: list[ImageryLike] = []
    for group in groups.values():
        bands = [(item, match) for item, match in group if match and not match["auxiliary"]]
        if len(bands) > 1 and has_red_and_nir([match[0] for _, match in bands], bands[0][1].string):
            bands.sort(key=lambda band: (bool(find_scheme_by_name(band[1][0])), band[1][0]))
            first, *others = (item for item, _ in bands if isinstance(item, Imagery))
            scenes.append(replace(first, extra_rasters=[other.raster for other in others]))
        else:
            scenes += [scene for item, _ in group for scene in _split_cube(item, run)]
    return scenes


def has_red_and_nir(band_names: Sequence[str], raster_name: str) -> bool:
    """Return whether the names identify a red and a near-infrared band."""
    return {"red", "nir"} <= set(identify_bands(band_names, [raster_name]).roles)


def _open_variable(source: RasterSource, path: str, run: Run) -> StoredRaster:
    raster = open_raster(replace(source, path=path), run)
    return replace(raster, reader=raster.reader.with_names(source.name, raster.band_names))


def _split_cube(item: Imagery | Scene, run: Run) -> list[ImageryLike]:
    """Return a scene for each time step of a cube with a variable for each band; any other input as it is."""
    if isinstance(item, Scene) or item.bands:
        return [item]
    variables, source = list_variables(item.raster, run), get_raster_source(item.raster)
    if not has_red_and_nir(list(variables), source.name if source else ""):
        return [item]
    rasters = {name: open_variable() for name, open_variable in variables.items()}
    first = rasters[
        list(variables)[identify_bands(list(variables), [source.name if source else ""]).roles["red"]]
    ]
    rasters = {name: raster for name, raster in rasters.items() if len(raster.bands) == len(first.bands)}
    scenes: list[ImageryLike] = []
    for index, date in enumerate(infer_band_dates(first) or ()):
        reader = stack_readers(
            [raster.reader.with_bands([index]) for raster in rasters.values()], first.reader.grid
        )
        scene = replace(
            first,
            reader=reader.with_names(f"{first.name} {date.label}", list(rasters)),
            bands=tuple(
                replace(raster.bands[index], number=number)
                for number, raster in enumerate(rasters.values(), 1)
            ),
            tags={**first.tags, DATE_TAG: date.label},
        )
        scenes.append(replace(item, raster=scene))
    return scenes or [item]
