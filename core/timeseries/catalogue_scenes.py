"""Opening the STAC items of a layer of footprints as remote scenes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from rasterio.crs import CRS
from rasterio.windows import Window

from ..base.errors import TerraSiftError
from ..executors.threads import MAX_THREAD_COUNT, ThreadExecutor
from ..i18n import tr
from ..imagery import cloud_flags
from ..imagery.catalogue.items import INDEX_ROLE, VARIABLE_TAG, CatalogueAsset, CatalogueItem, NotOpticalError
from ..imagery.catalogue.links import AssetLink
from ..imagery.dates import SceneDate
from ..imagery.file_reader import describe_file
from ..imagery.products.descriptions import SENTINEL_2_OFFSET, SENTINEL_2_PRODUCT, find_product
from ..imagery.reader import Reader
from ..imagery.scene import Scene, SceneMetadata
from ..imagery.stored_raster import StoredRaster, ValueRanges
from ..imagery.units import is_too_dark_for_offset
from ..imagery.views import mask_reader, rescale_reader, stack_readers
from ..legend import make_name_key
from ..pipeline.run import Run
from ..raster.pixel_areas import PixelAreas, select_finest_grid
from ..raster.source import RasterSource
from ..raster.tiling import intersect_windows
from ..vector.features import Features
from .footprints import SearchArea
from .scene_collection import ITEM_FIELD
from .seasons import DateRange

# The ratio of blue to red reflectance in the darker pixels of a scene of land.
MIN_BLUE_TO_RED_RATIO, MAX_BLUE_TO_RED_RATIO = 0.3, 0.75


def open_catalogue_scenes(
    footprints: Features, date_range: DateRange, area: Features | None, roles: Sequence[str], run: Run
) -> list[Scene]:
    """Open the scenes that are in `date_range` and intersect `area`. Only file headers are fetched.

    Parameters
    ----------
    footprints : Features
        A layer from `find_scenes`.
    roles : sequence of str
        The bands that the caller needs. The others are opened only if they are needed to detect clouds or
        to determine the offset.
    """
    if not footprints.items:
        raise TerraSiftError(tr("SCENES has no features; search a wider date range, or raise MAX_CLOUD."))
    search_area = SearchArea.from_features(area) if area and area.crs and _is_geographic(footprints) else None
    items = {}
    for feature in footprints.items:
        fields = {make_name_key(name): value for name, value in (feature.get("properties") or {}).items()}
        item = CatalogueItem.from_json(fields.get(ITEM_FIELD))
        if date_range.contains(SceneDate.parse(item.date)) and (
            not search_area or search_area.intersects_footprint(feature["geometry"])
        ):
            items[item.name] = _select_assets(item, roles)
    with ThreadExecutor(MAX_THREAD_COUNT) as executor:  # the tasks are network-bound
        scenes = list(executor.map(_open_item, list(items.values()), run.feedback))
    run.log.sources.extend(scenes)
    return scenes


def _is_geographic(features: Features) -> bool:
    return not features.crs or CRS.from_user_input(features.crs).is_geographic


def _select_assets(item: CatalogueItem, roles: Sequence[str]) -> CatalogueItem:
    """Return `item` with only the bands that must be opened."""
    needs_all_bands = item.offset_in_doubt or not item.flags
    bands = {role: asset for role, asset in item.bands.items() if role in roles or needs_all_bands}
    if bands.keys().isdisjoint(roles):
        raise NotOpticalError(item.name)
    return replace(item, bands=bands)


def _open_item(item: CatalogueItem) -> Scene:
    """Stack an item's assets as reflectance, masked by its cloud flags."""
    item, roles = item.with_readable_urls(), tuple(item.bands)
    keys = [asset.key for asset in item.bands.values()]
    product = find_product(" ".join([item.name, *keys, item.sensor, str(item.level)]))
    nodata_ranges = (
        product.nodata_ranges if product and product.is_reflectance != (INDEX_ROLE in roles) else ()
    )
    rasters = {role: _open_asset(asset, item, nodata_ranges) for role, asset in item.bands.items()}
    has_offset = any(asset.offset for asset in item.bands.values())
    is_offset_removed = item.offset_in_doubt and has_offset and _is_offset_removed(rasters, item.name)
    bands = [_scale_asset(rasters[role], item.bands[role], is_offset_removed) for role in roles]
    grid = select_finest_grid([band.grid for band in bands])
    reader = stack_readers(bands, grid).with_names(item.name, roles)
    if item.flags and (scheme := cloud_flags.find_scheme_by_name(str(item.flag_kind))):
        reader = mask_reader(reader, _open_asset(item.flags, item).reader, scheme)
    is_scaled = all(asset.scale or rasters[role].bands[0].scale != 1 for role, asset in item.bands.items())
    metadata = SceneMetadata(
        roles={role: band_index for band_index, role in enumerate(roles) if role != INDEX_ROLE},
        dates=(SceneDate.parse(item.date),),
        sensor=item.sensor,
        level=item.level,
        has_cloud_mask=item.flags is not None,
        is_reflectance=is_scaled,
        tags={VARIABLE_TAG: keys[0]} if INDEX_ROLE in roles else {},
    )
    return Scene(reader, PixelAreas(reader.grid), metadata)


def _open_asset(asset: CatalogueAsset, item: CatalogueItem, nodata_ranges: ValueRanges = ()) -> StoredRaster:
    """Open one band. `nodata_ranges` are the product's, in addition to the item's nodata value."""
    declared = () if asset.nodata is None else ((asset.nodata, asset.nodata),)
    nodata = {asset.band: (*nodata_ranges, *declared)}
    link = AssetLink(asset.href, asset.key, item.url)
    source = RasterSource(asset.href, nodata=nodata, resolve_url=link, scene_name=item.name)
    with source.open() as dataset:
        return describe_file(source, dataset, is_local=False).with_bands([asset.band - 1])


def _scale_asset(raster: StoredRaster, asset: CatalogueAsset, is_offset_removed: bool) -> Reader:
    """Apply the item's scale and offset, or the file's if the item declares none."""
    [band] = raster.bands
    if asset.scale is None:
        return rescale_reader(raster.reader, band.scale, band.offset)
    return rescale_reader(raster.reader, asset.scale, 0.0 if is_offset_removed else asset.offset)


def _is_offset_removed(rasters: Mapping[str, StoredRaster], name: str) -> bool:
    """Determine whether files lack the offset that their item declares, from their coarsest overviews.

    Raises
    ------
    TerraSiftError
        If the reflectance is plausible both with and without the offset.
    """
    blue, red = (_sample_overview(rasters.get(role, rasters["red"]).reader) for role in ("blue", "red"))
    if not (blue.size and red.size):
        return False
    if is_too_dark_for_offset(blue[None]):
        return True
    dark_blue, dark_red = np.percentile(blue, 10), np.percentile(red, 10)
    is_plausible_as_stored, is_plausible_with_offset = (
        MIN_BLUE_TO_RED_RATIO * (dark_red + offset)
        < dark_blue + offset
        < MAX_BLUE_TO_RED_RATIO * (dark_red + offset)
        for offset in (0, SENTINEL_2_OFFSET)
    )
    if is_plausible_as_stored and is_plausible_with_offset:
        raise TerraSiftError(
            tr(
                "Cannot determine whether {name} includes the Sentinel-2 offset, which Earth Search misreports "
                "for some scenes; set COLLECTION=sentinel-2-c1-l2a, or leave the scene out of SCENES.",
                name=name,
            )
        )
    return bool(is_plausible_as_stored)


def _sample_overview(band: Reader) -> np.ndarray:
    overview = band.to_overview(64)
    values, valid = overview.read(intersect_windows(overview.grid.window, Window(0, 0, 1024, 1024)))
    return values[0, valid] * SENTINEL_2_PRODUCT.scale
