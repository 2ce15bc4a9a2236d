"""Training examples for the ground head: real ground without oil, half of it with simulated stains; and water."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from terrasift.core.oil.method.dinov2 import PATCH_SIZE, standardise_image

from . import ground_simulation, optical_simulation
from .datasets import BSDS, DRONE, DUBAI, NAFTA, read_mask
from .optical_examples import DUBAI_BARE_CODE, DUBAI_WATER_CODE, mask_open_water, read_stack
from .optical_simulation import blend
from .random_fields import FieldSampler

_SIZE = 16 * PATCH_SIZE
_UNLABELLED = np.float32(np.nan)
# RGB; and the fractions of each pixel that are stain and water, or NaN where they are unknown.
GroundExample = tuple[np.ndarray, np.ndarray, np.ndarray]


class GroundExampleGenerator:
    """A random generator of images of ground, water and shores.

    Parameters
    ----------
    seed : int
    open_only : bool
        Use only openly licensed and simulated images.
    """

    def __init__(self, seed: int, open_only: bool) -> None:
        self.sampler = FieldSampler(seed, _SIZE, trail_count=200)
        town_paths, scenery_paths, sea_paths = (
            [] if open_only else dataset.list_training_paths() for dataset in (DUBAI, BSDS, NAFTA)
        )
        self._fields = [
            read_stack(path, None, mean_size)
            for path in DRONE.list_training_paths()
            for mean_size in (450, 800, 1400)
        ]
        self._towns = [read_stack(path, read_mask(path), size) for path in town_paths for size in (450, 1000)]
        self._scenery = [read_stack(path, None, size) for path in scenery_paths for size in (400, 700)]
        self._seas = [_read_sea(path) for path in sea_paths]

    def sample_example(self) -> tuple[np.ndarray, ...]:
        """Sample a standardised image, the stain and water labels of its patches, and their sampling weights."""
        sampler = self.sampler
        selector = sampler.rng.random()
        image, stains, water = self._sample_water() if selector < 0.22 else self._sample_ground()
        if selector < 0.05:  # a shore
            is_land = sampler.sample_ramp() + sampler.choose((0, 0.15)) * sampler.sample_field(5, 30) > 0
            image, stains, water = (
                np.where(is_land, *planes) for planes in zip(self._sample_ground(), (image, stains, water))
            )
        if sampler.sample_bernoulli(0.06):
            image, sky = ground_simulation.add_sky(sampler, image)
            stains, water = (np.where(sky > 0.5, np.float32(0), plane) for plane in (stains, water))
        if sampler.sample_bernoulli(0.75):
            image = optical_simulation.simulate_camera(sampler, image)
        image = ground_simulation.simulate_storage(sampler, image)
        if sampler.sample_bernoulli(0.06):  # the edge of a mosaic
            is_outside = sampler.sample_ramp() > sampler.sample_uniform(0.2, 1)
            image[:, is_outside], stains[is_outside], water[is_outside] = np.nan, 0, np.nan
        planes = np.array([stains, water, np.nan_to_num(image.mean(axis=0), nan=0.5)], np.float32)
        planes = sampler.sample_orientation(np.concatenate([planes, standardise_image(image)]))
        stains, water, brightness = (
            planes[:3].reshape(3, -1, PATCH_SIZE, _SIZE // PATCH_SIZE, PATCH_SIZE).mean(axis=(2, 4))
        )
        # A stain smaller than a patch must still seed the PCNN. Dark patches are the difficult ones.
        labels = np.array([np.minimum(3 * stains, 1), water])
        darkness = np.clip(1 - brightness / (np.percentile(brightness, 75) + 0.01), 0, 0.5)
        return planes[3:].astype(np.float32), labels, (0.05 + darkness).astype(np.float32)

    def _sample_crop(self, stacks: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Sample the RGB and the mask of a square that lies inside one image."""
        sampler = self.sampler
        stack = sampler.choose(stacks)
        size = min(*stack.shape[1:], round(_SIZE * sampler.sample_log_uniform(0.6, 1.5)))
        top, left = sampler.rng.integers(np.array(stack.shape[1:]) - size + 1)
        crop = stack[:, top : top + size, left : left + size]
        image = Image.fromarray(crop[:3].transpose(1, 2, 0)).resize((_SIZE, _SIZE), Image.BILINEAR)
        mask = Image.fromarray(crop[3]).resize((_SIZE, _SIZE), Image.NEAREST)
        return np.asarray(image).transpose(2, 0, 1) * np.float32(1 / 255), np.asarray(mask)

    def _sample_background(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Sample ground without oil, the mask where a stain can lie, and the water labels."""
        sampler, selector = self.sampler, self.sampler.rng.random()
        is_bare, water = np.ones((_SIZE, _SIZE), bool), np.zeros((_SIZE, _SIZE), np.float32)
        if selector < 0.17:
            image = optical_simulation.simulate_soil(sampler)
        elif selector < 0.22:  # featureless sand
            image = optical_simulation.sample_colour(sampler, (10, 55), (0.08, 0.45), (0.55, 0.95))
            image = image * (1 + sampler.sample_log_uniform(0.003, 0.06) * sampler.sample_field(0.3, 2))
        elif selector < 0.6 and self._towns:
            image, codes = self._sample_crop(self._towns)
            water = (codes == DUBAI_WATER_CODE).astype(np.float32)
            is_bare = codes == DUBAI_BARE_CODE if sampler.sample_bernoulli(0.5) else codes != DUBAI_WATER_CODE
        elif selector < 0.7 and self._scenery:
            image, water = self._sample_crop(self._scenery)[0], water + _UNLABELLED
        else:
            image = self._sample_crop(self._fields)[0]
            if sampler.sample_bernoulli(0.5):  # permuted colour infrared resembles other surfaces
                image = image[sampler.rng.permutation(3)]
        if not water.any() and sampler.sample_bernoulli(0.35):
            tint = optical_simulation.sample_colour(sampler, (-20, 100), (0.05, 0.45), (0.35, 0.9))
            image = blend(image.mean(axis=0), image, np.float32(sampler.sample_uniform(0.3, 1)))
            image = np.minimum(image * (tint / (image.mean(axis=(1, 2), keepdims=True) + 0.02)), 1)
        return image, is_bare, water

    def _sample_ground(self) -> GroundExample:
        sampler = self.sampler
        image, is_bare, water = self._sample_background()
        stains = np.zeros_like(water)
        if sampler.sample_bernoulli(0.5):
            # Oil is invisible on ground that is already dark.
            mask = is_bare & (ndimage.uniform_filter(image.mean(axis=0), 15) > 0.25)
            for _ in range(sampler.choose((1, 1, 2))):
                add_oil = (
                    ground_simulation.add_pools
                    if sampler.sample_bernoulli(0.8)
                    else optical_simulation.add_stains
                )
                image, coverage = add_oil(sampler, image, mask)
                stains = np.maximum(stains, coverage)
        if sampler.sample_bernoulli(0.22):
            shade = ground_simulation.sample_outline(sampler) * (1 - stains)
            image = ground_simulation.add_cast_shadows(sampler, image, shade)
        occluders = (
            (0.12, lambda: ground_simulation.add_other_surface(sampler, image, self._sample_background()[0])),
            (0.12, lambda: ground_simulation.add_structures(sampler, image)),
            (0.12, lambda: optical_simulation.add_vegetation(sampler, image)),
            (0.2, lambda: ground_simulation.add_shrubs(sampler, image)),
            (0.2, lambda: optical_simulation.add_objects(sampler, image, on_water=False)),
        )
        for probability, add_occluder in occluders:
            if sampler.sample_bernoulli(probability):
                image, coverage = add_occluder()
                stains = stains * (1 - coverage.astype(np.float32))
                water = np.where((coverage > 0.5) & (water > 0), _UNLABELLED, water)
        return image, stains, water

    def _sample_water(self) -> GroundExample:
        """Sample water, where oil is water too, and is neither a stain nor a counterexample of one."""
        sampler = self.sampler
        if self._seas and sampler.sample_bernoulli(0.7):
            image, codes = self._sample_crop(self._seas)
            is_water, is_oil = codes > 0, codes == 255
            if sampler.sample_bernoulli(0.4):  # the dull water of a port or a river
                shift = optical_simulation.sample_water_colour(sampler) - image.mean(
                    axis=(1, 2), keepdims=True
                )
                image = image + shift - 0.6 * shift.mean()
        else:
            image = optical_simulation.simulate_water(sampler)
            is_water, is_oil = np.ones((_SIZE, _SIZE), bool), np.zeros((_SIZE, _SIZE), bool)
        if not is_oil.any() and sampler.sample_bernoulli(0.5):
            image, slick = optical_simulation.add_slick(sampler, image, is_water.astype(np.float32))
            is_oil = slick > 0.3
        return (
            image,
            np.where(is_oil, _UNLABELLED, np.float32(0)),
            np.where(is_water, np.float32(1), _UNLABELLED),
        )


def _read_sea(path: Path) -> np.ndarray:
    """Read one of Nafta's images, with a mask that is 255 on oil, 128 on open water, and 0 where unknown."""
    stack = read_stack(path, read_mask(path), 420)
    if not stack[3].any():
        stack[3] = 128 * (mask_open_water(stack)[3] > 127)
    return stack
