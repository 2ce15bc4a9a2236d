"""Simulated oil on the ground, and the dark surfaces that resemble it.

Oil, shadows and other surfaces take their outlines from one distribution, so that neither the shape of a patch
nor the fact that it is simulated reveals its class.
"""

from __future__ import annotations

import io

import numpy as np
from PIL import Image
from scipy import ndimage

from .optical_simulation import blend, sample_colour, sample_smooth_blobs, sample_stain_cluster
from .random_fields import FieldSampler

# Ranges of hue in degrees and of saturation: neutral, brown, blue-black and violet.
_OIL_TINTS = (
    ((0, 360), (0, 0.12)),
    ((8, 42), (0.15, 0.65)),
    ((205, 245), (0.1, 0.55)),
    ((245, 310), (0.08, 0.35)),
)


def sample_outline(sampler: FieldSampler) -> np.ndarray:
    """Sample the coverage of a cluster of patches, ragged blobs, smooth blobs, a trail or an ellipse."""
    selector = sampler.rng.random()
    if selector < 0.4:
        return sample_stain_cluster(sampler, sampler.sample_log_uniform(4, 70))
    if selector < 0.55:
        return sampler.sample_blobs(6, 48, max_fraction=0.4)
    if selector < 0.65:
        return sample_smooth_blobs(sampler)
    if selector < 0.73:
        return np.minimum(1.5 * sampler.sample_trails(), 1)
    radius = sampler.sample_log_uniform(5, 0.42 * sampler.size)
    ys, xs = sampler.grid - sampler.rng.uniform(-0.3, 0.3, (2, 1, 1)).astype(np.float32) * sampler.size
    distances = np.hypot(ys * sampler.choose((1, sampler.sample_log_uniform(1, 3.5))), xs)
    return sampler.sample_orientation(
        np.clip((radius - distances) / sampler.sample_log_uniform(0.7, 5) + 0.5, 0, 1)
    )


def add_pools(sampler: FieldSampler, image: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Add matt or glossy oil inside `mask`, with soot, glints and soaked margins. Returns the image and the coverage."""
    coverage = sample_outline(sampler) * mask
    if sampler.sample_bernoulli(0.25):  # furrows, stones or crops that break the surface
        relief = sampler.sample_field(1, 5) + sampler.choose((0, 1.5)) * np.sin(
            sampler.sample_ramp() * sampler.sample_log_uniform(15, 80)
        )
        coverage = coverage * np.clip(2 * (sampler.sample_uniform(0.6, 2) - relief), 0, 1)
    brightness = float((image.mean(axis=0) * coverage).sum() / (coverage.sum() + 1e-3))
    if sampler.sample_bernoulli(0.45):
        margin = ndimage.uniform_filter(coverage, int(sampler.sample_log_uniform(4, 30)))
        margin = np.clip(margin * (2 + 0.6 * sampler.sample_field(0.7, 5)), 0, 1) * mask
        soot = sample_colour(sampler, (200, 400), (0, 0.3), (0.1, 0.5)) * brightness
        image = blend(image, soot, margin * sampler.sample_uniform(0.15, 0.6))
    oil = sample_colour(sampler, *sampler.choose(_OIL_TINTS), (0.03, 0.62)) * brightness
    if sampler.sample_bernoulli(0.6):  # uneven thickness
        oil = oil * np.exp(sampler.sample_uniform(0.03, 0.3) * sampler.sample_field(0.6, 14))
    if sampler.sample_bernoulli(0.35):  # reflected sky
        reflection = np.clip(sampler.sample_field(3, 30) + 0.4 * sampler.sample_field(0.7, 3), 0, 1.5)
        sky = sample_colour(sampler, (200, 260), (0.05, 0.45), (0.5, 1))
        oil = blend(oil, sky, reflection * sampler.sample_uniform(0.04, 0.3))
    if sampler.sample_bernoulli(0.25):  # sun glints
        glints = sampler.sample_field(0.5, 2) + 0.7 * sampler.sample_field(4, 20)
        oil = oil + np.clip(glints - sampler.sample_uniform(1.8, 3), 0, 0.7)
    opacity = np.float32(sampler.sample_uniform(0.75, 1.1))
    if sampler.sample_bernoulli(0.5):
        opacity = opacity + sampler.sample_uniform(0, 0.2) * sampler.sample_field(0.7, 8)
    return blend(image, oil, coverage * np.clip(opacity, 0.5, 1)), coverage


def add_cast_shadows(sampler: FieldSampler, image: np.ndarray, coverage: np.ndarray) -> np.ndarray:
    """Add shade that is lit by the sky, and so is bluish and preserves the surface's texture."""
    transmittance = sample_colour(sampler, (205, 235), (0.15, 0.36), (0.3, 0.72))
    return image * (1 - coverage * (1 - transmittance))


def add_shrubs(sampler: FieldSampler, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Add green or dry shrubs, or boulders, with deep shadows. Returns the image and the coverage of both."""
    scale = sampler.sample_log_uniform(1.5, 14)
    field = sampler.sample_field(scale, scale) + sampler.sample_uniform(0.1, 0.45) * sampler.sample_field(
        0.4, 2
    )
    crowns = np.clip(5 * (field - sampler.sample_uniform(0.9, 2.2)), 0, 1)
    offset = sampler.rng.normal(0, 1.1 * scale, 2) + sampler.choose((-1.5, 1.5))
    shadows = np.max(
        [np.roll(crowns, np.rint(offset * step).astype(int), (0, 1)) for step in (0.5, 1)], axis=0
    )
    image = image * (1 - shadows * (1 - sample_colour(sampler, (200, 240), (0, 0.3), (0.12, 0.55))))
    hue, saturation, value = sampler.choose(
        (
            ((55, 150), (0.15, 0.6), (0.14, 0.5)),
            ((55, 110), (0.1, 0.4), (0.2, 0.5)),
            ((20, 55), (0.1, 0.4), (0.4, 0.8)),
        )
    )
    texture = sampler.sample_uniform(0.12, 0.35) * sampler.sample_field(0.4, 1.6)
    return blend(image, sample_colour(sampler, hue, saturation, value) * np.exp(texture), crowns), np.maximum(
        crowns, shadows
    )


def add_other_surface(
    sampler: FieldSampler, image: np.ndarray, texture: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Add a patch of dark green water, of paint, or of the real image `texture`. Returns the image and the coverage."""
    coverage = sample_outline(sampler)
    surface = sampler.choose(
        (
            sample_colour(sampler, (70, 185), (0.2, 0.7), (0.12, 0.5)),
            sample_colour(sampler, (0, 360), (0, 0.8), (0.62, 1)),
            texture,
        )
    )
    surface = surface * (1 + sampler.sample_uniform(0, 0.1) * sampler.sample_field(0.5, 10))
    return blend(image, surface, coverage), coverage


def add_structures(sampler: FieldSampler, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Add a straight asphalt road, or a rectangular dark roof or basin. Returns the image and the coverage."""
    angle = sampler.sample_uniform(0, np.pi)
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    ys, xs = sampler.grid - sampler.rng.uniform(-0.4, 0.4, (2, 1, 1)).astype(np.float32) * sampler.size
    half_width = sampler.sample_log_uniform(4, 45)
    half_length = half_width * sampler.choose((sampler.sample_uniform(1, 3), 100))
    distances = np.maximum(
        np.abs(cos * xs + sin * ys) - half_width, np.abs(cos * ys - sin * xs) - half_length
    )
    if sampler.sample_bernoulli(0.5):  # a kerb or a bank
        bank = np.clip(sampler.sample_uniform(1, 6) - distances, 0, 1)
        image = blend(image, sample_colour(sampler, (20, 60), (0, 0.3), (0.5, 0.9)), bank)
    surface = sample_colour(sampler, (120, 260), (0, 0.35), (0.08, 0.45))
    coverage = np.clip(0.5 - distances, 0, 1)
    return blend(
        image, surface * (1 + sampler.sample_uniform(0, 0.1) * sampler.sample_field(0.4, 8)), coverage
    ), coverage


def add_sky(sampler: FieldSampler, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Replace the top of the image by a clear, cloudy or overcast sky. Returns the image and the coverage."""
    elevation = -sampler.grid[0] / sampler.size - sampler.sample_uniform(-0.1, 0.35)
    elevation = elevation + sampler.choose((0, 0.02)) * sampler.sample_field(4, 40)
    zenith = sample_colour(sampler, (195, 230), (0.03, 0.65), (0.55, 1))
    sky = blend(sample_colour(sampler, (20, 220), (0, 0.15), (0.7, 1)), zenith, np.clip(4 * elevation, 0, 1))
    clouds = (
        sampler.sample_field(12, 48) + 0.3 * sampler.sample_field(2, 8) - sampler.sample_uniform(-0.5, 2.5)
    )
    sky = blend(sky, 0.82 + 0.08 * sampler.sample_field(6, 30), np.clip(clouds, 0, 1))
    coverage = np.clip(elevation * sampler.size, 0, 1)
    return blend(image, sky, coverage), coverage


def simulate_storage(sampler: FieldSampler, image: np.ndarray) -> np.ndarray:
    """Apply at random sensor noise, a lower resolution and JPEG compression, and quantise to 8 bits."""
    if sampler.sample_bernoulli(0.25):
        noise = sampler.rng.standard_normal((sampler.choose((1, 3)), *image.shape[1:]), np.float32)
        image = image + sampler.sample_log_uniform(0.005, 0.07) * noise
    stored = Image.fromarray(np.rint(255 * image.clip(0, 1)).astype(np.uint8).transpose(1, 2, 0))
    if sampler.sample_bernoulli(0.35):
        stored = stored.resize(
            (round(sampler.size / sampler.sample_log_uniform(1.2, 3)),) * 2, Image.BILINEAR
        )
    if sampler.sample_bernoulli(0.5):
        buffer = io.BytesIO()
        stored.save(buffer, "JPEG", quality=int(sampler.sample_uniform(45, 95)))
        stored = Image.open(buffer)
    return np.asarray(stored.resize(image.shape[1:], Image.BILINEAR)).transpose(2, 0, 1) * np.float32(1 / 255)
