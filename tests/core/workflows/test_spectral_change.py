"""The spectral_change workflow, against reference labels and planted change."""

import numpy as np
import pytest
from rasterio.transform import Affine
from support.rasters import (
    LEFT,
    PIXEL_KM2,
    TOP,
    make_box,
    make_class_blobs,
    read_band,
    simulate_imagery,
    write_features,
    write_raster,
)
from terrasift import Run, TerraSiftError, spectral_change

CLASSES = make_class_blobs((200, 200), 4)
BEFORE = simulate_imagery(CLASSES)


def write_pair(directory, is_changed, band_count=4):
    """Write two dates in different units. Each pixel of `is_changed` moves to a random other class."""
    steps = np.random.default_rng(0).integers(1, 4, CLASSES.shape)
    after = simulate_imagery(np.where(is_changed, (CLASSES + steps) % 4, CLASSES), seed=1)[:band_count]
    after = np.float32(after * 1e-4 + 0.05)
    return write_raster(directory / "before.tif", BEFORE), write_raster(directory / "after.tif", after)


def make_mask(row_count, column_count):
    rows, columns = np.indices(CLASSES.shape)
    return (rows < row_count) & (columns < column_count)


def test_real_reference_changes_are_detected(data):
    is_changed = spectral_change(*sorted((data / "change-taizhou").glob("landsat_*.tif"))).map.read() == 1
    reference = read_band(data / "change-taizhou/reference.tif")
    assert is_changed[reference == 2].mean() > 0.95
    assert is_changed[reference == 1].mean() < 0.01


@pytest.mark.parametrize("shape", [(0, 0), (20, 20), (130, 200)], ids=["none", "1%", "65%"])
def test_planted_change_area_is_within_10_percent(tmp_path, shape):
    is_changed = make_mask(*shape)
    result = spectral_change(*write_pair(tmp_path, is_changed))
    assert result.changed_km2 == pytest.approx(is_changed.sum() * PIXEL_KM2, rel=0.1, abs=10 * PIXEL_KM2)


def test_band_counts_may_differ(tmp_path):
    result = spectral_change(*write_pair(tmp_path, make_mask(40, 40), band_count=3))
    assert result.changed_km2 == pytest.approx(1600 * PIXEL_KM2, rel=0.1)


def test_entirely_changed_area_of_interest_is_detected(tmp_path):
    result = spectral_change(*write_pair(tmp_path, make_mask(40, 40)), area=[make_box(0, 0, 30, 30)])
    assert result.changed_km2 == pytest.approx(900 * PIXEL_KM2, rel=0.01)


def test_magnitude_does_not_depend_on_tile_size(tmp_path):
    paths = write_pair(tmp_path, make_mask(64, 64))
    for size in (32, 256):
        spectral_change(*paths, magnitude=tmp_path / f"{size}.tif", run=Run(tile_size=size))
    assert read_band(tmp_path / "32.tif") == pytest.approx(read_band(tmp_path / "256.tif"), abs=1e-5)


def test_disjoint_images_are_rejected(tmp_path):
    distant = write_raster(
        tmp_path / "distant.tif", BEFORE, transform=Affine(10, 0, LEFT + 50_000, 0, -10, TOP)
    )
    with pytest.raises(TerraSiftError, match="do not overlap"):
        spectral_change(write_raster(tmp_path / "before.tif", BEFORE), distant)


def test_algorithm_applies_bands_to_both_dates_and_reports_zones(process, tmp_path):
    before, after = write_pair(tmp_path, make_mask(40, 40))
    zones = [make_box(0, 0, 20, 200, name="west"), make_box(100, 0, 200, 200, name="east")]
    results = process(
        "spectralchange",
        BEFORE=before,
        AFTER=after,
        BANDS="1-3",
        ZONES=write_features(tmp_path / "zones.geojson", zones),
        ZONE_FIELD="name",
        OUTPUT=tmp_path / "change.tif",
        AREAS=tmp_path / "areas.gpkg",
        REPORT=tmp_path / "report.html",
    )
    changed_pixels = {row["zone"]: row["pixels"] for row in results.read_rows("AREAS") if row["class"] == 1}
    assert changed_pixels == pytest.approx({"west": 800, "east": 0}, abs=20)
    assert results["CHANGED_KM2"] == pytest.approx(1600 * PIXEL_KM2, rel=0.05)  # zones do not clip the map
    assert "The spectrum changed on" in (tmp_path / "report.html").read_text()
