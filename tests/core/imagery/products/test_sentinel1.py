"""Sentinel-1 GRD products that have real annotation tables and simulated pixels."""

import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
import rasterio
from rasterio.windows import Window
from scipy.interpolate import RegularGridInterpolator
from support.oil import SILENT_RUN, compute_iou, make_ellipse_mask
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.pipeline.opening import open_scene
from terrasift.core.workflows.prepare_scene import prepare_scene
from terrasift.core.workflows.segment_oil import segment_oil

FULL_SHAPE = 16676, 26144
SLICK = make_ellipse_mask((334, 523), 150, 250, 8, 70)
BORDER_WIDTH = 16


def copy_annotations(data, directory):
    """Copy the real product, which has no measurement files, and return its directory."""
    (source,) = (data / "products" / "sentinel1-grd-metadata").iterdir()
    product = shutil.copytree(source, directory / source.name, copy_function=shutil.copyfile)
    product.chmod(0o755)
    (product / "measurement").mkdir()
    return product


def write_measurement(product, amplitudes, shape=None, window=None):
    (annotation,) = product.glob("annotation/*.xml")
    height, width = shape or amplitudes.shape
    path = product / "measurement" / f"{annotation.stem}.tiff"
    with rasterio.open(
        path, "w", "GTiff", width=width, height=height, count=1, dtype="uint16", tiled=True, sparse_ok=True
    ) as dataset:
        dataset.write(amplitudes.astype(np.uint16), 1, window=window)


def read_vectors(product, file_prefix, tag):
    path = next(product.glob(f"annotation/calibration/{file_prefix}-*"))
    return ElementTree.parse(path).findall(f".//{tag}")


def interpolate_vector(vector, coordinates, coordinate_tag, value_tag):
    nodes, values = (np.array(vector.findtext(tag).split(), float) for tag in (coordinate_tag, value_tag))
    return np.interp(coordinates, nodes, values)


def interpolate_table(vectors, value_tag, points):
    """Interpolate a table at (line, pixel) points with scipy, as a reference."""
    lines, pixels = [float(vector.findtext("line")) for vector in vectors], np.arange(FULL_SHAPE[1])
    rows = [interpolate_vector(vector, pixels, "pixel", value_tag) for vector in vectors]
    return RegularGridInterpolator((lines, pixels), rows)(points)


def interpolate_range_noise(product, points):
    return interpolate_table(read_vectors(product, "noise", "noiseRangeVector"), "noiseRangeLut", points)


@pytest.fixture
def product(data, tmp_path):
    return copy_annotations(data, tmp_path)


def test_sigma_nought_matches_tables_at_swath_boundary(product):
    window = Window(8700, 5300, 120, 90)
    write_measurement(product, np.full((90, 120), 100), FULL_SHAPE, window)
    with SILENT_RUN.started() as run:
        pixels = open_scene(product, run).read(window)
    points = np.dstack(np.mgrid[window.toslices()])
    first_swath, second_swath = (
        interpolate_vector(vector, points[..., 0], "line", "noiseAzimuthLut")
        for vector in read_vectors(product, "noise", "noiseAzimuthVector")[:2]
    )
    noise = interpolate_range_noise(product, points) * np.where(
        points[..., 1] < 8760, first_swath, second_swath
    )
    gain = interpolate_table(read_vectors(product, "calibration", "calibrationVector"), "sigmaNought", points)
    assert pixels.valid.all()
    assert pixels.values[0] == pytest.approx((100**2 - noise) / gain**2, rel=1e-4)


@pytest.fixture(scope="module", params=["directory", "manifest", "zip"])
def slick_product(request, data, tmp_path_factory):
    """The path of a downsampled product with one slick, and zeros and border noise along its left edge."""
    product, rng = copy_annotations(data, tmp_path_factory.mktemp("product")), np.random.default_rng(0)
    amplitudes = np.sqrt(np.where(SLICK, 4000, 16000) * rng.gamma(20, 1 / 20, SLICK.shape))
    amplitudes[:, :6], amplitudes[:, 6:BORDER_WIDTH] = 0, rng.integers(2, 12, (334, 10))
    write_measurement(product, amplitudes)
    if request.param == "zip":
        return shutil.make_archive(product.with_suffix(""), "zip", product.parent, product.name)
    return product / "manifest.safe" if request.param == "manifest" else product


@pytest.fixture(scope="module")
def prepared_scene(slick_product):
    return prepare_scene(slick_product, run=SILENT_RUN)


@pytest.fixture(scope="module")
def oil_result(slick_product):
    return segment_oil(slick_product, land=False, run=SILENT_RUN)


def test_prepared_scene_has_product_metadata(prepared_scene):
    assert prepared_scene.date == "2021-08-09"
    assert prepared_scene.sensor == "Sentinel-1A"
    with rasterio.open(prepared_scene.path) as dataset:
        assert dataset.descriptions == ("VV",)
        assert dataset.tags()["ACQUISITION_TIME"] == "2021-08-09T17:39:53Z"


def test_prepared_scene_masks_border_noise(prepared_scene):
    assert (np.isnan(prepared_scene.read()) == (np.arange(523) < BORDER_WIDTH)).all()


def test_segment_oil_detects_slick_in_product(oil_result):
    assert compute_iou(oil_result.map.read() == 1, SLICK) > 0.85


def test_valid_area_excludes_border_noise(oil_result):
    assert oil_result.map.areas.total_km2 == pytest.approx(np.prod(FULL_SHAPE) / 1e4 * 507 / 523, rel=0.02)


def test_product_and_prepared_scene_give_same_oil_area(oil_result, prepared_scene):
    expected = segment_oil(prepared_scene, land=False, run=SILENT_RUN).oil_km2
    assert oil_result.oil_km2 == pytest.approx(expected, rel=1e-3)


def test_end_of_noise_table_at_far_range_causes_no_detection(product):
    # The sea is near -22 dB. The simulated noise has no azimuth profile, so the tables slightly overstate it.
    shape, window = (600, 3268), Window(2668, 0, 600, 600)
    noise = interpolate_range_noise(
        product, np.dstack(np.mgrid[window.toslices()]) * np.divide(FULL_SHAPE, shape)
    )
    power = 2000 + np.where(np.arange(600) < 560, noise, noise[:, 559:560])
    speckle = np.random.default_rng(0).gamma(70, 1 / 70, power.shape)
    write_measurement(product, np.sqrt(power * speckle), shape, window)
    result = segment_oil(product, land=False, run=SILENT_RUN)
    assert result.oil_km2 == 0
    assert result.lookalike_km2 == 0


def test_missing_measurement_file_is_reported(product):
    with pytest.raises(TerraSiftError, match="measurement"):
        prepare_scene(product, run=SILENT_RUN)


@pytest.fixture
def calibration_path(product):
    """The writable calibration file of a complete product."""
    write_measurement(product, np.full((50, 80), 100))
    (path,) = product.glob("annotation/calibration/calibration-*")
    path.parent.chmod(0o755)
    return path


def test_damaged_calibration_file_is_reported(product, calibration_path):
    calibration_path.write_text("<calibration>")
    with pytest.raises(TerraSiftError, match="damaged"):
        prepare_scene(product, run=SILENT_RUN)


def test_missing_calibration_file_is_reported(product, calibration_path):
    calibration_path.unlink()
    with pytest.raises(TerraSiftError, match="lacks calibration-"):
        prepare_scene(product, run=SILENT_RUN)
