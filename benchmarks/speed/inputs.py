"""Generate and cache the inputs of the speed benchmark.

    python -m terrasift.benchmarks.speed.inputs DIRECTORY SIZE

The land scenes are enlarged from the Chiapas Landsat scene, and all other inputs are simulated. Dimensions are
given for a SIZE of 10980 pixels, and scale with it.
"""

from __future__ import annotations

import datetime
import json
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import rasterio
import rasterio.shutil
import terrasift
from rasterio.io import DatasetWriter
from rasterio.transform import Affine
from rasterio.windows import Window
from support.oil import make_ellipse_mask, simulate_rgb_image, write_drone_frame
from support.rasters import make_box, make_class_blobs, write_features
from support.series import publish_item, simulate_grassland

from ...core.unet.model import read_unet_model
from ..labelled_scenes import CHIAPAS, DATA, read_features
from .jobs import CATALOGUE_PLACEHOLDER, UNET_SIZE, scale_length
from .series_peers import BANDS, GEOTIFF_OPTIONS

LANDSAT_PATH = CHIAPAS / "LE70220491999322EDC01_stack.tif"
DISTINCT_FILE_COUNT = 12  # the products cycle through these files, so any 12 consecutive observations differ
COG_OPTIONS = {**GEOTIFF_OPTIONS, "predictor": 2, "blockxsize": 1024, "blockysize": 1024}
JP2_OPTIONS = {
    "driver": "JP2OpenJPEG",
    "reversible": True,
    "quality": 100,
    "blockxsize": 1024,
    "blockysize": 1024,
}
METADATA_TEMPLATE = (
    "<p><PRODUCT_START_TIME>{}</PRODUCT_START_TIME><QUANTIFICATION_VALUE>10000</QUANTIFICATION_VALUE></p>"
)

InputGenerator = Callable[[Path, int], object]
GENERATORS: list[InputGenerator] = []


def register_generator(function: InputGenerator) -> InputGenerator:
    """Register `generate_NAME(directory, size)`, which fills the empty directory NAME.

    Generators run in the order of registration, so each may read the directories of earlier ones.
    """
    GENERATORS.append(function)
    return function


def enlarge_scene(path: Path, size: int, bands: Sequence[int] = (1, 2, 3, 4)) -> Path:
    """Write `bands` of the Landsat scene, mirrored out to `size` pixels square, and return `path`."""
    tool = DATA.parent / "tools" / "grow_scene.py"
    subprocess.run([sys.executable, tool, LANDSAT_PATH, path, str(size), *map(str, bands)], check=True)
    return path


def create_raster(
    path: Path, size: int, pixel_size: float, *, count: int, dtype: str, **options: object
) -> DatasetWriter:
    """Open a square raster in UTM for writing. `pixel_size` is in metres, and `options` go to rasterio."""
    georeferencing = {
        "crs": "EPSG:32651",
        "transform": Affine(pixel_size, 0, 399_960, 0, -pixel_size, 4_000_000),
    }
    return rasterio.open(
        path, "w", width=size, height=size, count=count, dtype=dtype, **georeferencing, **options
    )


def split_into_strips(height: int, width: int) -> list[Window]:
    """Return full-width windows of at most 1024 rows."""
    return [Window(0, top, width, min(1024, height - top)) for top in range(0, height, 1024)]


def write_class_maps(directory: Path, scene: Path) -> None:
    """Write a classifier model, and two class maps with unnamed classes, which every peer can read."""
    training_polygons = read_features(CHIAPAS / "training_data.shp")
    terrasift.classify_desertification(
        scene, directory / "before.tif", training_polygons, "id", model=directory / "model.json"
    )
    terrasift.classify_desertification(
        terrasift.Imagery(scene, [1, 4]), directory / "after.tif", training_polygons, "id"
    )


def write_mosaic(path: Path, scene: Path, row_count: int, column_count: int) -> None:
    """Write a VRT of adjacent copies of `scene`."""
    copies = []
    for row, column in np.ndindex(row_count, column_count):
        copies.append(path.with_name(f"{path.stem}_{row}_{column}.vrt"))
        rasterio.shutil.copy(scene, copies[-1], driver="VRT")
        with rasterio.open(copies[-1], "r+") as copy:
            copy.transform *= Affine.translation(column * copy.width, row * copy.height)
    subprocess.run(["gdalbuildvrt", "-q", path, *copies], check=True)


@register_generator
def generate_samples(directory: Path, size: int) -> None:
    """Write TerraSift's sample data."""
    terrasift.sample_data(directory)
    patches = terrasift.segment_oil(directory / "simulated_oil_sar.tif", land=False).patches
    write_features(
        directory / "simulated_oil_patches.geojson",
        [patch.__geo_interface__ for patch in patches],
        patches.crs,
    )


@register_generator
def generate_land(directory: Path, size: int) -> None:
    """Write the land scene, its training data, a model and two class maps."""
    for file in CHIAPAS.glob("training_data.*"):
        shutil.copyfile(file, directory / file.name)
    write_class_maps(directory, enlarge_scene(directory / "scene.tif", size))


@register_generator
def generate_variants(directory: Path, size: int) -> None:
    """Write the land scene with 12 bands, in one-row strips and as JPEG 2000, and many training polygons."""
    scene = directory.parent / "land" / "scene.tif"
    enlarge_scene(directory / "bands12.tif", size, [*range(1, 7)] * 2)
    rasterio.shutil.copy(scene, directory / "strips.tif", compress="deflate", zlevel=1, blockysize=1)
    rasterio.shutil.copy(
        enlarge_scene(directory / "third.tif", scale_length(3660, size)),
        directory / "scene.jp2",
        **JP2_OPTIONS,
    )
    with rasterio.open(directory.parent / "land" / "before.tif") as before:
        codes, transform, crs = before.read(1), before.transform, before.crs.to_string()
    corners = np.random.default_rng(0).integers(0, size - 3, (10_000 if size > 1000 else 100, 2)).tolist()
    training_polygons = [
        make_box(x, y, x + 3, y + 3, transform, id=int(codes[y + 1, x + 1])) for x, y in corners
    ]
    write_features(directory / "sites.geojson", training_polygons, crs)


@register_generator
def generate_mosaics(directory: Path, size: int) -> None:
    """Write mosaics of the land scene, a crop of it, and an area of interest inside that crop."""
    scene, crop_size = directory.parent / "land" / "scene.tif", scale_length(1000, size)
    for name, row_count, column_count in (("one", 1, 1), ("three", 1, 3), ("huge", 9, 9)):
        write_mosaic(directory / f"{name}.vrt", scene, row_count, column_count)
    subprocess.run(
        [
            "gdal_translate",
            "-q",
            "-srcwin",
            "0",
            "0",
            str(crop_size),
            str(crop_size),
            scene,
            directory / "small.tif",
        ],
        check=True,
    )
    with rasterio.open(scene) as dataset:
        area = make_box(10, 10, crop_size - 10, crop_size - 10, dataset.transform)
        write_features(directory / "area.geojson", [area], dataset.crs.to_string())


@register_generator
def generate_dates(directory: Path, size: int) -> None:
    """Write a small scene, linked under 50 dates."""
    write_class_maps(directory, enlarge_scene(directory / "scene.tif", scale_length(1500, size)))
    for year in range(1976, 2026):
        (directory / f"scene_{year}-08-15.tif").hardlink_to(directory / "scene.tif")


def write_band(
    path: Path, size: int, pixel_size: int, *, band_index: int | None, options: Mapping[str, object]
) -> None:
    """Write a mirrored Landsat band with noise or, if `band_index` is None, an SCL band with 25 % cloud."""
    rng = np.random.default_rng(list(path.name.encode()))
    with rasterio.open(LANDSAT_PATH) as dataset:
        source = dataset.read()[(band_index or 0) % 6]
    if band_index is None:
        source = np.where(rng.random((25, 25)) < 0.25, 9, 4).repeat(40, 0).repeat(40, 1)
    mirror_indices = np.abs((np.arange(size) + len(source) - 1) % (2 * len(source) - 2) - len(source) + 1)
    with create_raster(
        path, size, pixel_size, count=1, dtype="uint8" if band_index is None else "uint16", **options
    ) as file:
        for window in split_into_strips(size, size):
            strip = source[mirror_indices[window.toslices()[0]]][:, mirror_indices]
            strip = strip if band_index is None else strip + rng.integers(1, 64, strip.shape, np.int16)
            file.write(strip.astype(file.dtypes[0]), 1, window=window)


def create_product(directory: Path, day: int) -> Path:
    """Create an empty Sentinel-2 product, dated `day` days after 1 May 2020, and return its image directory."""
    images = directory / f"{day:03}.SAFE" / "IMG_DATA"
    images.mkdir(parents=True)
    date = datetime.date(2020, 5, 1) + datetime.timedelta(day)
    (images.parent / "MTD_MSIL2A.xml").write_text(METADATA_TEMPLATE.format(date))
    return images


@register_generator
def generate_products(directory: Path, size: int) -> None:
    """Write series of 12 and of 120 Sentinel-2 products, as GeoTIFF."""
    for count, scaled_size in ((12, scale_length(5490, size)), (120, scale_length(1024, size))):
        for number in range(DISTINCT_FILE_COUNT):
            write_band(
                directory / f"{count}_{number}.tif", scaled_size, 10, band_index=number, options=COG_OPTIONS
            )
            write_band(
                directory / f"{count}_flags{number}.tif",
                scaled_size // 2,
                20,
                band_index=None,
                options=COG_OPTIONS,
            )
        for day in range(count):
            images = create_product(directory / str(count), day)
            (images / "T_SCL_20m.tif").hardlink_to(
                directory / f"{count}_flags{day % DISTINCT_FILE_COUNT}.tif"
            )
            for band_index, band in enumerate(BANDS):
                (images / f"T_{band}_10m.tif").hardlink_to(
                    directory / f"{count}_{(day + band_index) % DISTINCT_FILE_COUNT}.tif"
                )


@register_generator
def generate_download(directory: Path, size: int) -> None:
    """Write one Sentinel-2 product as JPEG 2000."""
    images = create_product(directory, 0)
    for number, band in [*enumerate(BANDS), (None, "SCL")]:
        pixel_size = 10 if band in BANDS[:4] else 20
        write_band(
            images / f"T_{band}_{pixel_size}m.jp2",
            scale_length(5490, size) * 10 // pixel_size,
            pixel_size,
            band_index=number,
            options=JP2_OPTIONS,
        )


def write_ndvi_stack(path: Path, size: int, names: Sequence[str], **options: object) -> None:
    """Write NDVI × 10,000 with missing values, and a decline in the north. `names` are the band descriptions."""
    rng, decline = np.random.default_rng(0), np.linspace(0, 500, len(names), dtype=np.int16)[:, None, None]
    with create_raster(
        path, size, 250, count=len(names), dtype="int16", nodata=-3000, **GEOTIFF_OPTIONS, **options
    ) as file:
        file.descriptions = tuple(names)
        for _, window in file.block_windows(1):
            values = rng.integers(3000, 3600, (len(names), window.height, window.width), np.int16)
            values -= decline * (window.row_off < size / 4)
            file.write(np.where(values % 32 == 0, np.int16(-3000), values), window=window)


@register_generator
def generate_ndvi(directory: Path, size: int) -> None:
    """Write 24 years of NDVI, two land-cover maps, and 1,000 dates in band and in pixel interleaving."""
    scaled_size = scale_length(4800, size)
    write_ndvi_stack(directory / "years.tif", scaled_size, [f"y{year}" for year in range(2001, 2025)])
    for name, seed in (("before", 0), ("after", 1)):
        with create_raster(
            directory / f"{name}.tif", scaled_size, 250, count=1, dtype="uint8", **GEOTIFF_OPTIONS
        ) as cover:
            cover.write(
                1
                + make_class_blobs((scaled_size // 10, scaled_size // 10), 4, seed)
                .repeat(10, 0)
                .repeat(10, 1),
                1,
            )
    days = [str(datetime.date(2001, 1, 1) + datetime.timedelta(8 * step)) for step in range(1000)]
    for interleave in ("band", "pixel"):
        write_ndvi_stack(
            directory / f"{interleave}.tif", scale_length(768, size), days, interleave=interleave
        )


@register_generator
def generate_catalogue(directory: Path, size: int) -> None:
    """Write the files and STAC items of 24 scenes. Their URLs contain a placeholder for the server's address."""
    shape, server = (
        (scale_length(1024, size),) * 2,
        SimpleNamespace(directory=directory, url=CATALOGUE_PLACEHOLDER),
    )
    items = [
        publish_item(
            server,
            DATA,
            dialect="earth search 0",
            name=f"scene{index}",
            day=f"{2019 + index // 6}-07-0{1 + index % 6}",
            reflectance=simulate_grassland(shape, index),
            cloud=make_class_blobs(shape, 4, index) == 0,
        )
        for index in range(24)
    ]
    (directory / "items.json").write_text(json.dumps(items))
    write_features(directory / "area.geojson", [make_box(0, 0, *shape)])


@register_generator
def generate_radar(directory: Path, size: int) -> None:
    """Write simulated speckle with one slick, under real Sentinel-1 metadata shifted to the Bay of Biscay."""
    (source,) = (DATA / "products" / "sentinel1-grd-metadata").iterdir()
    safe = shutil.copytree(source, directory / "S1.SAFE", copy_function=shutil.copyfile)
    safe.chmod(0o755)
    (safe / "measurement").mkdir()
    (annotation,) = safe.glob("annotation/*.xml")
    shifted_annotation = re.sub(
        r"(?<=<longitude>)[^<]+", lambda match: str(float(match[0]) - 5.3), annotation.read_text()
    )
    annotation.write_text(shifted_annotation)
    height, width, rng = scale_length(16676, size), scale_length(26144, size), np.random.default_rng(0)
    path = safe / "measurement" / f"{annotation.stem}.tiff"
    with rasterio.open(
        path, "w", "GTiff", width=width, height=height, count=1, dtype="uint16", blockysize=1
    ) as file:
        for window in split_into_strips(height, width):
            power = rng.standard_gamma(4.4, (window.height, width), np.float32) * 3600
            if window.row_off <= height // 2 < window.row_off + window.height:
                power[100:180, width // 2 : width // 2 + width // 20] /= 4
            file.write(np.sqrt(power).astype(np.uint16), 1, window=window)


@register_generator
def generate_aerial(directory: Path, size: int) -> None:
    """Write RGB images of water and of soil with an oil patch, and eight frames of a drone flight."""
    rng, scaled_size = np.random.default_rng(0), scale_length(10_000, size)
    for name, colour in (("water", (28, 84, 122)), ("ground", (186, 160, 124))):
        with create_raster(
            directory / f"{name}.tif", scaled_size, 0.05, count=3, dtype="uint8", driver="GTiff", tiled=True
        ) as file:
            for window in split_into_strips(scaled_size, scaled_size):
                values = np.multiply.outer(colour, rng.normal(1, 0.04, (window.height, scaled_size)))
                if window.row_off <= scaled_size // 2 < window.row_off + window.height:
                    values[:, 100:140, scaled_size // 3 : scaled_size // 3 + 120] = np.array([70, 45, 30])[
                        :, None, None
                    ]
                file.write(values.astype(np.uint8), window=window)
    (directory / "flight").mkdir()
    height, width = scale_length(3000, size), scale_length(4000, size)
    for number in range(8):  # the pixel size is 0.1 m, and consecutive frames overlap by 75 %
        stain = make_ellipse_mask(
            (height, width), height / 2, width * (1.4 - number / 4), height / 20, height / 10
        )
        values = simulate_rgb_image((200, 175, 140), (stain, (40, 32, 26)), seed=number)
        write_drone_frame(directory / "flight" / f"{number}.jpg", values, east=number * width / 40)


@register_generator
def generate_unet(directory: Path, size: int) -> None:
    """Write a scene, release 0.1.0's network and a new one. Inference time depends on neither weights nor pixel values."""
    model = shutil.copy(Path(__file__).parents[2] / "tests" / "released" / "0.1.0" / "unet.onnx", directory)
    ranges, rng, scaled_size = (
        read_unet_model(model).metadata.ranges,
        np.random.default_rng(0),
        scale_length(UNET_SIZE, size),
    )
    with create_raster(
        directory / "scene.tif",
        scaled_size,
        30,
        count=len(ranges),
        dtype="float32",
        driver="GTiff",
        tiled=True,
    ) as file:
        for window in split_into_strips(scaled_size, scaled_size):
            file.write(rng.uniform(*ranges.T, (scaled_size, window.height, len(ranges))).T, window=window)
    values = rng.uniform(*ranges.T, (128, 128, len(ranges))).T
    terrasift.train_unet(
        [values], directory / "new.onnx", labels=[1 + make_class_blobs((128, 128), 3)], steps=1
    )


def main(root: Path, size: int) -> None:
    """Run each generator that has not yet completed in `root`."""
    for generate in GENERATORS:
        directory = root / generate.__name__.removeprefix("generate_")
        marker_path = directory.with_suffix(".done")
        if not marker_path.exists():
            print(f"Generating {directory}", file=sys.stderr, flush=True)
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir(parents=True)
            generate(directory, size)
            marker_path.touch()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
