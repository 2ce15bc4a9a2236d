"""Small simulated scenes and drone frames for oil mapping."""

import io

import numpy as np
from PIL import Image
from pyproj import Geod
from scipy.ndimage import gaussian_filter
from terrasift.core.base.feedback import SILENT
from terrasift.core.pipeline.run import Run

SILENT_RUN = Run(SILENT)
GEOD = Geod(ellps="WGS84")
SOIL, TAR = (200, 175, 140), (40, 32, 26)


def make_uniform_noise(seed, *shape):
    """Return float32 noise in [0, 1)."""
    return np.random.default_rng(seed).random(shape, np.float32)


def make_ellipse_mask(shape, row, column, half_height, half_width):
    """Return the mask of an axis-aligned ellipse centred on (row, column)."""
    rows, columns = np.indices(shape)
    return np.hypot((rows - row) / half_height, (columns - column) / half_width) < 1


def simulate_sar(oil, look_count=4.4, seed=0):
    """Return linear power with gamma speckle, 6 dB darker in the mask `oil`."""
    speckle = np.random.default_rng(seed).gamma(look_count, 1 / look_count, oil.shape)
    return (np.where(oil, 0.005, 0.02) * speckle).astype(np.float32)


def simulate_rgb_image(background, *layers, seed=0):
    """Return an 8-bit image of a textured `background` colour under uniform layers, each (mask, colour)."""
    rng = np.random.default_rng(seed)
    shape = layers[0][0].shape
    texture = 1 + 0.12 * gaussian_filter(rng.standard_normal(shape), 1)
    values = np.array(background, float)[:, None, None] * texture
    for mask, colour in layers:
        values += gaussian_filter(mask * 0.9, 1) * (np.array(colour)[:, None, None] - values)
    return np.clip(values + rng.normal(0, 1.5, values.shape), 0, 255).astype(np.uint8)


def render_nadir_view(discs, east=0, north=0, heading=0):
    """Return a 400 × 300 image, with 0.1 m pixels, of discs (east, north, radius, colour) on soil."""
    image_ys, image_xs = (np.indices((300, 400)) + 0.5 - [[[150]], [[200]]]) / 10
    cos, sin = np.cos(np.radians(heading)), np.sin(np.radians(heading))
    xs, ys = east + image_xs * cos - image_ys * sin, north - image_xs * sin - image_ys * cos
    return simulate_rgb_image(
        SOIL, *((np.hypot(xs - x, ys - y) < radius, colour) for x, y, radius, colour in discs)
    )


def to_longitude_latitude(east, north):
    """Convert an offset in metres from 10° E, 50° N."""
    return GEOD.fwd(10, 50, np.degrees(np.arctan2(east, north)), np.hypot(east, north))[:2]


def measure_distance(longitude, latitude, east, north):
    """Return the metres between a geographic position and an offset from 10° E, 50° N."""
    return GEOD.inv(longitude, latitude, *to_longitude_latitude(east, north))[2]


def write_drone_frame(path, values, east=0, north=0, heading=0, pitch=-90, orientation=1, height=50):
    """Write a JPEG with DJI's tags, at an offset in metres from 10° E, 50° N, and return its path.

    At the default height, the pixel size is 0.1 m.
    """
    longitude, latitude = (
        (int(degrees), int(degrees * 60 % 60), round(degrees * 3600 % 60, 5))
        for degrees in to_longitude_latitude(east, north)
    )
    tags = Image.Exif()
    tags[0x0112] = orientation
    tags[0x8769] = {0x920A: 5.0, 0xA20E: 100.0, 0xA210: 4, 0x9003: "2024:05:06 10:11:12"}
    tags[0x8825] = {1: "N", 2: latitude, 3: "E", 4: longitude}
    buffer = io.BytesIO()
    Image.fromarray(np.ascontiguousarray(values.transpose(1, 2, 0))).save(
        buffer, "JPEG", quality=95, exif=tags
    )
    xmp_values = {"RelativeAltitude": height, "GimbalYawDegree": heading, "GimbalPitchDegree": pitch}
    attributes = " ".join(f'drone-dji:{name}="{value:+.2f}"' for name, value in xmp_values.items())
    xmp = f"http://ns.adobe.com/xap/1.0/\0<rdf:Description {attributes}/>"
    jpeg = buffer.getvalue()
    path.write_bytes(jpeg[:2] + b"\xff\xe1" + (len(xmp) + 2).to_bytes(2, "big") + xmp.encode() + jpeg[2:])
    return path


def compute_iou(predicted, truth):
    """Return the intersection over union of two masks."""
    return (predicted & truth).sum() / (predicted | truth).sum()
