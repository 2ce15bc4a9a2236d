"""Opening the user's rasters as scenes and class maps. Their interpretation is decided here, once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Union

from ..base.errors import NoValidPixelError, TerraSiftError
from ..base.parameters import validate_fields
from ..i18n import tr
from ..imagery.band_roles import identify_bands
from ..imagery.band_selection import find_band_indices, is_unnamed, resolve_band_indices
from ..imagery.class_map import ClassMap
from ..imagery.cloud_flags import find_scheme_by_name
from ..imagery.flag_bands import CloudFlagBand, find_cloud_flags
from ..imagery.interpretation import InterpretationOverrides, check_band_count, interpret_raster
from ..imagery.legend_discovery import read_declared_legend
from ..imagery.products.detection import is_product
from ..imagery.reader import Reader
from ..imagery.scene import Scene, SceneMetadata
from ..imagery.views import mask_reader, stack_readers
from ..legend import make_name_key
from ..raster.grid import Grid
from ..raster.pixel_areas import PixelAreas, select_finest_grid
from ..raster.shapes import POLYGON, ShapeIndex
from ..specifications.common import IMAGERY_FIELDS
from ..vector.features import Features, VectorLike
from .products import open_product
from .rasters import RasterLike, get_raster_source, open_raster
from .run import Run


@dataclass(frozen=True)
class Imagery:
    """The input imagery of a workflow, with the options that control how it is read.

    Parameters
    ----------
    raster : path, open dataset, xarray, numpy array or result
        A path may also be a Landsat or Sentinel-2 product, or a URL.
    bands : sequence of int or str
        Band numbers, from 1, or names. By default, all bands except alpha and quality flags.
    extra_rasters : sequence of rasters
        Additional bands, on any grids. All are resampled to the finest grid.
    area : vectors, optional
        The area of interest: only pixels inside these polygons are processed.
    exclude : vectors, optional
        Pixels inside these polygons are not processed.
    pixel_size : float, optional
        The pixel size in metres, for a raster with no CRS.
    keep_collar : bool
        Treat a collar, and any other fill that the file does not declare as nodata, as valid pixels.
    nodata : float, optional
        A pixel is nodata if every band has this value.
    keep_clouds : bool
        Do not mask clouds.
    clear_values : sequence of int
        The values of the quality band that mean cloud-free, if its encoding is not recognised.
    """

    raster: RasterLike
    bands: Sequence[int | str] = ()
    extra_rasters: Sequence[RasterLike] = ()
    area: VectorLike | None = None
    exclude: VectorLike | None = None
    pixel_size: float | None = None
    keep_collar: bool = False
    nodata: float | None = None
    keep_clouds: bool = False
    clear_values: Sequence[int] = ()

    def __post_init__(self) -> None:
        validate_fields(self, IMAGERY_FIELDS)

    @classmethod
    def coerce(cls, imagery: RasterLike | Imagery) -> Imagery:
        """Return an `Imagery` unchanged, or wrap a raster in one with default options."""
        return imagery if isinstance(imagery, Imagery) else cls(imagery)


ImageryLike = Union[RasterLike, Imagery, Scene]


def open_scene(
    imagery: ImageryLike, run: Run, with_areas: bool = True, preferred_bands: Sequence[str] = ()
) -> Scene:
    """Open imagery, and determine its valid pixels, band roles and date.

    Parameters
    ----------
    imagery : raster, Imagery or Scene
        A `Scene` is returned unchanged.
    run : Run
        A started run, which records the scene as an input.
    with_areas : bool
        Whether the workflow reports areas. If so, a warning is logged when the scale is unknown.
    preferred_bands : sequence of str
        The bands to select if the user selected none, and each of these names occurs exactly once.
    """
    if isinstance(imagery, Scene):
        return imagery
    imagery = Imagery.coerce(imagery)
    if imagery.extra_rasters:
        reader, metadata = _open_stack(imagery, run)
    else:
        reader, metadata = _open_single_raster(imagery, preferred_bands, run)
    if with_areas or imagery.pixel_size:
        pixel_areas = open_pixel_areas(reader.grid, imagery.pixel_size, run)
    else:
        pixel_areas = PixelAreas.from_grid(reader.grid)
    scene = Scene(reader, pixel_areas, replace(metadata, keeps_clouds=imagery.keep_clouds))
    run.log.sources.append(scene)
    return clip_scene(scene, imagery.area, imagery.exclude)


def open_class_map(
    raster: RasterLike, run: Run, nodata: int | None = None, band_index: int | None = None
) -> ClassMap:
    """Open a class map, with the class names that QGIS displays.

    `nodata` is an additional nodata value. `band_index` selects one band of several; the file's style and
    attribute table may describe another band, so they are then ignored.
    """
    stored, source = open_raster(raster, run, is_class_map=True), get_raster_source(raster)
    if band_index is not None:
        stored, source = stored.with_bands([band_index]), None
    legend = read_declared_legend(stored, source)
    class_map = ClassMap.from_raster(stored, legend).with_nodata(nodata)
    class_map.check_values(run.feedback, warn_about_fill=nodata is None and not stored.declares_nodata)
    run.log.sources.append(class_map)
    return class_map


def open_pixel_areas(grid: Grid, pixel_size: float | None, run: Run) -> PixelAreas:
    """Return a grid's pixel areas, and warn if its scale is unknown or if `pixel_size` (m) is ignored."""
    pixel_areas = PixelAreas.from_grid(grid, pixel_size)
    if pixel_areas.unit_m2 is None:
        run.feedback.warn(
            tr("The raster has no CRS, so areas in km² are NULL; assign a CRS or give PIXEL_SIZE.")
        )
    elif pixel_size and not pixel_areas.pixel_size:
        run.feedback.warn(tr("PIXEL_SIZE is not used, as the raster is georeferenced."))
    return pixel_areas


def clip_scene(scene: Scene, area: VectorLike | None, exclude: VectorLike | None) -> Scene:
    """Return the scene, valid only inside the polygons of `area` and outside those of `exclude`."""
    area_shapes = _read_polygons(area, "AREA", scene.grid)
    excluded_shapes = _read_polygons(exclude, "EXCLUDE", scene.grid)
    if area_shapes and not area_shapes.shapes:
        raise TerraSiftError(tr("No polygon of AREA lies on {name}; check the CRS of both.", name=scene.name))
    return replace(scene, area=area_shapes, exclude=excluded_shapes)


def make_no_valid_pixel_error(source: Scene | str) -> NoValidPixelError:
    """Return the error for a scene, or the name of a raster, that has no valid pixel."""
    if isinstance(source, Scene) and source.metadata.has_cloud_mask:
        return NoValidPixelError(
            tr(
                "{name} is all cloud, shadow or snow, or has no data, in the area of interest; choose a clearer scene.",
                name=source.name,
            )
        )
    return NoValidPixelError(
        tr(
            "{name} has no valid pixel; check its nodata value, the selected bands, and any area of interest or mask.",
            name=source if isinstance(source, str) else source.name,
        )
    )


def make_no_overlap_error(first: str, second: str) -> NoValidPixelError:
    """Return the error for two rasters, given by name, that have no valid pixel in common."""
    return NoValidPixelError(
        tr(
            "{first} and {second} have no valid area in common: they do not overlap, or not where both are cloud-free.",
            first=first,
            second=second,
        )
    )


def _open_single_raster(
    imagery: Imagery, preferred_bands: Sequence[str], run: Run
) -> tuple[Reader, SceneMetadata]:
    """Open `imagery.raster`, ignoring its extra rasters."""
    source = get_raster_source(imagery.raster)
    if source and is_product(Path(source.path)):
        reader, metadata = open_product(source.path, run)
        scene = Scene(reader, PixelAreas(reader.grid), metadata)
        bands = imagery.bands or _select_if_present(preferred_bands, reader)
        if band_indices := find_band_indices(bands, reader.band_names, reader.name):
            scene = scene.with_bands(band_indices)
        return scene.reader, scene.metadata
    stored = open_raster(imagery.raster, run, imagery.bands)
    band_indices = resolve_band_indices(
        imagery.bands or _select_if_present(preferred_bands, stored.reader), stored
    )
    overrides = InterpretationOverrides(
        imagery.keep_collar or isinstance(imagery.raster, Reader),
        imagery.nodata,
        imagery.keep_clouds,
        imagery.clear_values,
    )
    map_tiles = run.local.without_progress.map
    return interpret_raster(stored, band_indices, overrides, map_tiles=map_tiles, feedback=run.feedback)


def _open_stack(imagery: Imagery, run: Run) -> tuple[Reader, SceneMetadata]:
    """Stack the bands of all rasters on the finest grid. A file named like a quality band masks the others."""
    first, metadata = _open_single_raster(imagery, (), run)
    has_no_band_name = len(first.band_names) == 1 and is_unnamed(first.band_names[0])
    readers = [_rename_bands_after_file(first) if has_no_band_name else first]
    flag_bands: list[CloudFlagBand] = []
    for raster in imagery.extra_rasters:
        source = get_raster_source(raster)
        stored = open_raster(raster, run) if source and find_scheme_by_name(source.name) else None
        if stored is None or len(stored.bands) != 1:
            reader, _ = _open_single_raster(replace(imagery, raster=raster, bands=()), (), run)
            readers.append(_rename_bands_after_file(reader))
        elif not imagery.keep_clouds:
            map_tiles = run.local.without_progress.map
            flag_bands += find_cloud_flags(
                stored, [0], imagery.clear_values, map_tiles=map_tiles, feedback=run.feedback
            )
    stack = stack_readers(readers, select_finest_grid([reader.grid for reader in readers]))
    check_band_count(len(stack.band_names))
    for flag_band in flag_bands:
        stack = mask_reader(stack, flag_band.reader, flag_band.is_clear)
    identity = identify_bands(stack.band_names, [flag_band.reader.name for flag_band in flag_bands])
    return stack, replace(
        metadata,
        roles={**identity.roles, **metadata.roles},
        sensor=metadata.sensor or identity.sensor,
        has_cloud_mask=metadata.has_cloud_mask or any(band.is_clear.masks_clouds for band in flag_bands),
    )


def _select_if_present(names: Sequence[str], reader: Reader) -> Sequence[str]:
    """Return `names` if the reader has exactly one band of each name; otherwise nothing."""
    keys = [make_name_key(name) for name in reader.band_names]
    return names if all(keys.count(make_name_key(name)) == 1 for name in names) else ()


def _rename_bands_after_file(reader: Reader) -> Reader:
    stem, names = PurePath(reader.name).stem, reader.band_names
    return replace(
        reader, band_names=(stem,) if len(names) == 1 else tuple(f"{stem} {name}" for name in names)
    )


def _read_polygons(vectors: VectorLike | None, parameter_name: str, grid: Grid) -> ShapeIndex | None:
    if vectors is None:
        return None
    index = ShapeIndex.from_features(Features.from_input(vectors), grid)
    if any(shape.geometry_type != POLYGON for shape in index.shapes):
        raise TerraSiftError(
            tr("{name} must be polygons; buffer points and lines first.", name=parameter_name)
        )
    return index
