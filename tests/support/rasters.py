"""Small synthetic rasters and GeoJSON features."""

import json

import numpy as np
import rasterio
from rasterio.transform import Affine

UTM = "EPSG:32651"
LEFT, TOP = 500_000, 4_800_000
TEN_METRES = Affine(10, 0, LEFT, 0, -10, TOP)
PIXEL_KM2 = 1e-4 / 0.9996**2  # on the central meridian


def write_raster(path, values, crs=UTM, transform=TEN_METRES, names=None, tags=None, **profile):
    """Write (rows, columns) or (bands, rows, columns) values, by default as a GeoTIFF, and return `path`."""
    values = np.asarray(values)
    values = values[None] if values.ndim == 2 else values
    count, height, width = values.shape
    profile = {"driver": "GTiff", "crs": crs, "transform": transform, **profile}
    with rasterio.open(
        path, "w", count=count, height=height, width=width, dtype=values.dtype, **profile
    ) as dataset:
        dataset.write(values)
        if names:
            dataset.descriptions = names
        dataset.update_tags(**(tags or {}))
    return path


def read_band(path, band=1):
    """Read one band, or all bands if `band` is None."""
    with rasterio.open(path) as dataset:
        return dataset.read(band)


def make_class_blobs(shape, class_count, seed=0, sigma=6):
    """Return a uint8 map of classes 0 to `class_count` - 1, in patches whose size grows with `sigma`."""
    from scipy.ndimage import gaussian_filter

    noise = np.random.default_rng(seed).standard_normal((class_count, *shape))
    return gaussian_filter(noise, (0, sigma, sigma)).argmax(axis=0).astype(np.uint8)


def simulate_imagery(classes, band_count=4, seed=0, noise=8):
    """Return uint16 imagery with one spectrum for each class, plus Gaussian noise. Higher classes are brighter."""
    class_count = int(classes.max()) + 1
    deviations = np.random.default_rng(99).uniform(-150, 150, (class_count, band_count)).T
    spectra = 500 + 400 * np.arange(class_count) + deviations
    errors = noise * np.random.default_rng(seed).standard_normal((band_count, *classes.shape))
    return (spectra[:, classes] + errors).clip(1).astype(np.uint16)


def make_box(left, top, right, bottom, transform=TEN_METRES, **properties):
    """Return a rectangular polygon feature from pixel coordinates."""
    corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
    ring = [to_map_coordinates(*corner, transform) for corner in corners]
    geometry = {"type": "Polygon", "coordinates": [ring]}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def make_point(column, row, transform=TEN_METRES, **properties):
    """Return a point feature at a pixel's centre."""
    geometry = {"type": "Point", "coordinates": to_map_coordinates(column + 0.5, row + 0.5, transform)}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def to_map_coordinates(column, row, transform=TEN_METRES):
    """Convert pixel coordinates to [x, y]."""
    a, b, c, d, e, f = transform[:6]
    return [float(a * column + b * row + c), float(d * column + e * row + f)]


def write_features(path, features, crs=UTM):
    """Write features as GeoJSON with a named CRS, and return `path`."""
    named_crs = {"type": "name", "properties": {"name": crs}}
    path.write_text(json.dumps({"type": "FeatureCollection", "crs": named_crs, "features": features}))
    return path
