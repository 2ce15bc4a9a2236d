"""Opening a downloaded Landsat, Sentinel-2 or Sentinel-1 product."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from ..i18n import tr
from ..imagery.dates import SceneDate
from ..imagery.products import sentinel1
from ..imagery.products.descriptions import LANDSAT_LEVEL_2
from ..imagery.products.detection import read_product
from ..imagery.products.product_files import ProductFiles
from ..imagery.products.sentinel2 import read_cloud_polygons
from ..imagery.reader import Reader
from ..imagery.scene import SceneMetadata
from ..imagery.views import clip_reader, mask_reader, rescale_reader, stack_readers
from ..numerics.spectral_indices import ROLES
from ..raster.pixel_areas import select_finest_grid
from ..raster.shapes import ShapeIndex
from ..raster.source import PathLike, RasterSource
from ..vector.features import Features
from .rasters import open_raster
from .run import Run

_NODATA_RANGES = {1: LANDSAT_LEVEL_2.nodata_ranges}  # fill and saturation, also of Level 1 and Sentinel-2


def open_product(path: PathLike, run: Run) -> tuple[Reader, SceneMetadata]:
    """Open an optical product as six cloud-masked reflectance bands, or a SAR product as backscatter."""
    run.staging.register_inputs([str(path)])
    files = ProductFiles(Path(path), run.staging.make_scratch_path("product"), run.without_progress.feedback)
    if files.find_files(sentinel1.ANNOTATION_PATTERN):
        return sentinel1.read_sentinel_1(files, lambda file: open_raster(file, run).reader)
    product = read_product(files)
    paths = files.extract_files([*(band.file for band in product.bands), *filter(None, [product.flags_file])])
    bands = []
    for band in product.bands:
        source = replace(RasterSource.from_path(paths[band.file]), nodata=_NODATA_RANGES)
        bands.append(rescale_reader(open_raster(source, run).reader, band.scale, band.offset))
    stack = stack_readers(bands, select_finest_grid([band.grid for band in bands]))
    reader = unmasked_reader = replace(stack, name=files.name, band_names=ROLES)

    flags_path = paths[product.flags_file] if product.flags_file else None
    if flags_path and flags_path.suffix.lower() == ".gml":
        clouds = ShapeIndex.from_features(Features(read_cloud_polygons(flags_path)), reader.grid)
        reader = clip_reader(reader, None, clouds)
    elif flags_path:
        reader = mask_reader(reader, open_raster(flags_path, run).reader, product.flag_scheme)
    else:
        run.feedback.warn(
            tr("This product has no cloud mask; download the Level-2 product to have clouds masked.")
        )
    return reader, SceneMetadata(
        roles={role: index for index, role in enumerate(ROLES)},
        dates=(SceneDate.parse(product.date),),
        sensor=product.sensor,
        level=product.level,
        has_cloud_mask=bool(flags_path),
        is_reflectance=True,
        unmasked_reader=unmasked_reader if flags_path else None,
    )
