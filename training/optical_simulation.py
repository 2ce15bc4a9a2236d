"""Simulated water, ground and oil in RGB.

An image is (3, rows, columns), in [0, 1]. A coverage is the fraction of each pixel that something covers.
"""

from __future__ import annotations

import colorsys

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from .random_fields import FieldSampler

Range = tuple[float, float]


def sample_colour(sampler: FieldSampler, hue: Range, saturation: Range, value: Range) -> np.ndarray:
    """Sample a (3, 1, 1) RGB colour uniformly from ranges of HSV. `hue` is in degrees."""
    hsv = (
        sampler.sample_uniform(*hue) / 360 % 1,
        sampler.sample_uniform(*saturation),
        sampler.sample_uniform(*value),
    )
    return np.array(colorsys.hsv_to_rgb(*hsv), np.float32)[:, None, None]


def blend(background: np.ndarray, foreground: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Interpolate linearly from `background`, where `alpha` is 0, to `foreground`, where it is 1."""
    return background + alpha * (foreground - background)


def sample_water_colour(sampler: FieldSampler) -> np.ndarray:
    """Sample a colour from ocean blue to the dull green, grey and brown of a port."""
    hue, saturation = sampler.choose(
        (((185, 230), (0.2, 0.9)), ((70, 200), (0.05, 0.5)), ((25, 70), (0.1, 0.4)))
    )
    return sample_colour(sampler, hue, saturation, (0.12, 0.65))


def simulate_water(sampler: FieldSampler) -> np.ndarray:
    """Simulate an image of water with waves, glint, sky reflection and cloud shadow."""
    image = sample_water_colour(sampler)
    sky = sample_colour(sampler, (190, 230), (0, 0.35), (0.6, 1))
    ripples = sampler.sample_field(0.5, 2.5)
    ripples = ripples * np.clip(1 + sampler.sample_uniform(0, 0.5) * sampler.sample_field(8, 40), 0, 2)
    reflection = sampler.sample_log_uniform(0.004, 0.09) * ripples
    reflection = reflection + sampler.sample_log_uniform(0.004, 0.05) * sampler.sample_field(2, 8)
    gradient = sampler.sample_uniform(0, 0.15) * (1 + sampler.sample_ramp())
    reflection += gradient + sampler.sample_log_uniform(0.005, 0.07) * sampler.sample_field(20, 48)
    if sampler.sample_bernoulli(0.25):  # sun glint
        reflection += np.clip(ripples + sampler.sample_field(25, 48) - sampler.sample_uniform(2, 3.5), 0, 1)
    if sampler.sample_bernoulli(0.25):  # silt or shallows
        silt = np.clip(0.25 * sampler.sample_field(20, 48) + 0.04 * sampler.sample_field(3, 10), 0, 0.6)
        image = blend(image, sample_colour(sampler, (40, 170), (0.2, 0.5), (0.3, 0.7)), silt)
    return blend(image, sky, reflection)


def simulate_soil(sampler: FieldSampler) -> np.ndarray:
    """Simulate an image of bare soil in two colours, with texture and vehicle tracks."""
    hue = sampler.choose(((-15, 25), (15, 50), (15, 50), (50, 110), (0, 360)))
    base_colour = sample_colour(sampler, hue, (0.03, 0.45 if hue[1] < 200 else 0.12), (0.4, 0.92))
    patch_colour = sample_colour(sampler, (0, 80), (0.05, 0.45), (0.4, 0.9))
    image = blend(base_colour, patch_colour, sampler.sample_blobs() * sampler.sample_uniform(0, 0.8))
    texture = sampler.sample_log_uniform(0.01, 0.08) * sampler.sample_field(0.3, 1.5)
    texture = texture + sampler.sample_log_uniform(0.01, 0.07) * sampler.sample_field(2, 20)
    image = image * (1 + texture)
    for _ in range(sampler.choose((0, 1, 2))):
        image = image * (1 + sampler.sample_uniform(-0.22, 0.3) * sampler.sample_trails())
    return image


def add_vegetation(sampler: FieldSampler, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Add dull grass, scrub, or forest with deep shade between the crowns. Returns the image and the coverage."""
    coverage = sampler.sample_blobs() if sampler.sample_bernoulli(0.5) else 1 - sampler.sample_blobs(10, 48)
    colour = sample_colour(sampler, (48, 150), (0.18, 0.7), (0.13, 0.6))
    vegetation = colour * (1 + sampler.sample_log_uniform(0.03, 0.25) * sampler.sample_field(0.3, 2))
    if sampler.sample_bernoulli(0.55):
        scale = sampler.sample_log_uniform(1, 9)
        crowns = sampler.sample_field(scale, scale) + 0.5 * sampler.sample_field(0.4, scale / 2)
        shade = np.clip((crowns - sampler.sample_uniform(-0.3, 1)) * sampler.sample_uniform(0.6, 3), 0, 1)
        vegetation = blend(vegetation, sample_colour(sampler, (90, 250), (0.1, 0.5), (0.03, 0.22)), shade)
    return blend(image, vegetation, coverage), coverage


def sample_smooth_blobs(sampler: FieldSampler) -> np.ndarray:
    """Sample the coverage of wide, smooth shapes. Stains and shadows both use it, so shape cannot separate them."""
    scale = sampler.sample_log_uniform(12, 48)
    field = sampler.sample_field(scale, scale)
    field = field - float(np.quantile(field[::8, ::8], sampler.sample_uniform(0.55, 0.97)))
    return np.clip(field * scale / sampler.sample_log_uniform(0.7, 8) + 0.5, 0, 1)


def add_shadow(sampler: FieldSampler, image: np.ndarray) -> np.ndarray:
    """Add the shadow of a cloud or of an object out of view, which preserves the surface's texture."""
    coverage = sample_smooth_blobs(sampler)
    return image * (1 - coverage * (1 - sample_colour(sampler, (205, 235), (0.15, 0.33), (0.42, 0.75))))


def add_objects(sampler: FieldSampler, image: np.ndarray, on_water: bool) -> tuple[np.ndarray, np.ndarray]:
    """Add boats, or tanks, roofs and trees, with their shadows. Returns the image and the mask of the objects."""
    object_layer, shadow_layer = Image.new("RGBA", image.shape[1:]), Image.new("L", image.shape[1:])
    object_draw, shadow_draw = ImageDraw.Draw(object_layer), ImageDraw.Draw(shadow_layer)
    size, shadow_offset = sampler.sample_log_uniform(2.5, 22), sampler.rng.normal(0, 0.55, 2)
    is_forest = not on_water and sampler.sample_bernoulli(0.4)
    for _ in range(int(sampler.sample_log_uniform(1, 4 if on_water else 120 / size))):
        vertex_count = 14 if is_forest or (not on_water and sampler.sample_bernoulli(0.4)) else 4
        angles = np.arange(vertex_count) * 2 * np.pi / vertex_count + np.pi / 4
        outline = np.array([np.cos(angles), np.sin(angles)]).T * size * sampler.sample_uniform(0.6, 1.3)
        if is_forest:
            outline *= sampler.rng.uniform(0.7, 1.2, (vertex_count, 1))
            colour = sample_colour(sampler, (65, 140), (0.25, 0.7), (0.18, 0.5))
        else:
            angle = sampler.sample_uniform(0, np.pi)
            outline[:, 0] *= sampler.sample_uniform(1, 3.5) if vertex_count == 4 else 1
            outline = outline @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
            colour = sample_colour(sampler, (0, 360), (0, sampler.choose((0.1, 0.7))), (0.45, 1))
        outline += sampler.rng.uniform(0, sampler.size, 2)
        for fraction in (0.35, 0.7, 1):
            shadow_draw.polygon((outline + fraction * size * shadow_offset).ravel().tolist(), 255)
        object_draw.polygon(outline.ravel().tolist(), (*(255 * colour.ravel()).astype(int).tolist(), 255))
    rgba = np.asarray(object_layer).transpose(2, 0, 1) * np.float32(1 / 255)
    shadow = np.asarray(shadow_layer) * np.float32(1 / 255)
    image = image * (1 - shadow * (1 - sample_colour(sampler, (200, 240), (0, 0.3), (0.2, 0.65))))
    texture = 1 + (0.22 if is_forest else 0.05) * sampler.sample_field(0.5, 1.5)
    return blend(image, rgba[:3] * texture, rgba[3]), rgba[3] > 0


def add_slick(sampler: FieldSampler, image: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Add streaks of silver or rainbow sheen, brown mousse or black crude inside `mask`.

    Returns the image and the oil's coverage.
    """
    if sampler.sample_bernoulli(0.85):
        coverage = sampler.sample_blobs(10, 48, max_fraction=0.7, min_fraction=0.06)
    else:
        coverage = np.maximum(sampler.sample_trails(), sampler.sample_trails())
    coverage = coverage * mask
    flow = (
        sampler.sample_field(10, 40)
        + sampler.sample_uniform(0.05, 0.3) * sampler.sample_field(3, 8)
        + sampler.sample_uniform(0, 0.05) * sampler.sample_field(1, 2)
    )
    streaks = np.sin(flow * sampler.sample_log_uniform(2, 14) + 3 * coverage)
    is_water = mask[::8, ::8] > 0.5
    water_colour = (
        np.median(image[:, ::8, ::8][:, is_water], axis=1)[:, None, None] if is_water.any() else 0.3
    )
    damped = blend(image, water_colour, np.float32(sampler.sample_uniform(0, 0.7)))
    selector = sampler.rng.random()
    if selector < 0.6:  # sheen
        opacity = sampler.sample_log_uniform(0.1, 0.5) * (1 + sampler.sample_uniform(0.2, 0.9) * streaks)
        oil = blend(damped, sample_colour(sampler, (170, 290), (0, 0.3), (0.65, 1)), np.minimum(opacity, 1))
        if sampler.sample_bernoulli(0.55):  # thin-film interference
            thickness = np.abs(flow + 1) * sampler.sample_log_uniform(2, 9) + 4 * coverage
            wavenumbers = np.array([1, 1.17, 1.4], np.float32)[:, None, None]
            oil += (
                sampler.sample_log_uniform(0.015, 0.14)
                * np.cos(thickness * wavenumbers)
                * np.clip(0.7 + sampler.sample_field(10, 40), 0, 1)
            )
    else:
        if selector < 0.82:  # mousse
            colour = sample_colour(sampler, (8, 40), (0.4, 0.85), (0.25, 0.75))
        else:  # crude
            colour = sample_colour(sampler, (0, 360), (0, 0.3), (0.02, 0.14))
        opacity = (
            sampler.sample_uniform(0.6, 1.1)
            + sampler.sample_uniform(0, 0.35) * streaks
            + sampler.sample_uniform(0, 0.2) * sampler.sample_field(0.6, 2)
        )
        oil = blend(damped, colour * (1 + 0.12 * sampler.sample_field(1, 8)), np.clip(opacity, 0.15, 1))
    return blend(image, oil, coverage), coverage


def add_stains(sampler: FieldSampler, image: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Add irregular brown, blue-black or grey stains inside `mask`, often with a halo of soot.

    Returns the image and the stains' coverage.
    """
    if sampler.sample_bernoulli(0.55):
        radius = sampler.sample_log_uniform(2.5, 28)
        coverage = sample_stain_cluster(sampler, radius)
    else:
        outlines = (
            sampler.sample_blobs(6, 40, max_fraction=0.35),
            sample_smooth_blobs(sampler),
            sample_smooth_blobs(sampler),
            sampler.sample_trails(),
        )
        radius, coverage = 10, sampler.choose(outlines)
    coverage = coverage * mask
    if sampler.sample_bernoulli(0.55):
        filter_size = 2 * int(radius / 2) + 1
        soot = ndimage.uniform_filter(ndimage.uniform_filter(coverage, filter_size + 2), filter_size)
        soot = np.clip(soot * (2 + 0.5 * sampler.sample_field(0.7, 4)), 0, 1) * sampler.sample_uniform(
            0.15, 0.6
        )
        image = blend(image, sample_colour(sampler, (200, 400), (0, 0.2), (0.1, 0.3)), soot * mask)
    hue, saturation = sampler.choose(
        (((10, 45), (0.1, 0.55)), ((200, 275), (0.05, 0.45)), ((0, 360), (0, 0.1)))
    )
    background_brightness = float((image.mean(axis=0) * coverage).sum() / (coverage.sum() + 1e-3))
    crude = sample_colour(sampler, hue, saturation, (0.06, 0.6)) * background_brightness
    crude = crude * (1 + max(0, sampler.sample_uniform(-0.1, 0.25)) * sampler.sample_field(0.5, 4))
    mean_opacity = sampler.sample_uniform(0.75, 1.1)
    opacity = mean_opacity + max(0, sampler.sample_uniform(-0.1, 0.2)) * sampler.sample_field(0.7, 6)
    return blend(image, crude, coverage * np.clip(opacity, 0.4, 1)), coverage


def sample_stain_cluster(sampler: FieldSampler, radius: float) -> np.ndarray:
    """Sample the coverage of up to 14 neighbouring stains of about this radius."""
    field = np.full((sampler.size,) * 2, -9, np.float32)
    centre = sampler.rng.uniform(-0.3, 0.3, 2) * sampler.size
    position_std = min(radius * sampler.sample_log_uniform(2, 10), 50)
    for _ in range(int(sampler.sample_log_uniform(1, min(14, 90 / radius)))):
        row, column = (centre + sampler.rng.normal(0, position_std, 2)).tolist()
        ys = sampler.grid[0, :, :1] - row
        xs = (sampler.grid[1, :1] - column) * sampler.sample_log_uniform(0.75, 1.3)
        field = np.maximum(
            field, 1 - np.sqrt(ys**2 + xs**2) / (radius * sampler.sample_log_uniform(0.5, 1.4))
        )
    coarse_noise = sampler.sample_uniform(0.05, 0.3) * sampler.sample_field(radius / 5, radius / 2)
    field += coarse_noise + sampler.sample_uniform(0, 0.16) * sampler.sample_field(0.6, 1.5)
    return np.clip(field * radius / sampler.sample_log_uniform(0.8, max(1, radius / 2)) + 0.5, 0, 1)


def simulate_camera(sampler: FieldSampler, image: np.ndarray) -> np.ndarray:
    """Apply random blur, saturation, haze, white balance, gamma and sensor noise. `image` may be modified."""
    if sampler.sample_bernoulli(0.5):
        blur = np.float32(2 * sampler.sample_uniform(0.08, 0.3))
        image[:, 1:-1] = blend(image[:, 1:-1], (image[:, 2:] + image[:, :-2]) / 2, blur)
        image[:, :, 1:-1] = blend(image[:, :, 1:-1], (image[:, :, 2:] + image[:, :, :-2]) / 2, blur)
    image = blend(image.mean(axis=0), image, np.float32(sampler.sample_log_uniform(0.55, 1.35)))
    haze = sample_colour(sampler, (180, 260), (0, 0.2), (0.5, 0.9))
    image = blend(image, haze, np.float32(sampler.sample_log_uniform(0.005, 0.25)))
    gains = np.exp(sampler.rng.normal(0, 0.045, (3, 1, 1)) + sampler.sample_uniform(-0.3, 0.2)).astype(
        np.float32
    )
    image = np.clip(image * gains, 1e-3, 1) ** sampler.sample_log_uniform(0.75, 1.35)
    return image + sampler.sample_log_uniform(0.001, 0.015) * sampler.sample_field(0.3, 0.6)
