"""Training examples and losses for the networks that detect oil on water.

Each example has two label planes: oil on water, and whether the image is mainly water.
"""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from scipy import ndimage
from terrasift.core.oil.method.optical_inputs import build_optical_inputs, compute_median_colour
from torch.nn import functional

from . import optical_simulation as simulation
from .datasets import DRONE, DUBAI, NAFTA, read_mask
from .network import compute_dice_loss
from .random_fields import DEFAULT_SIZE, FieldSampler

DUBAI_WATER_CODE, DUBAI_BARE_CODE = 5, 2
UNLABELLED = 0.5  # the label of a pixel that the loss ignores
OpticalExample = tuple[np.ndarray, np.ndarray, np.ndarray]  # RGB, labels and validity


def read_stack(path: Path, mask: np.ndarray | None, mean_size: float) -> np.ndarray:
    """Read 8-bit red, green, blue and mask planes, resized to about `mean_size` squared pixels."""
    image = Image.open(path).convert("RGB")
    size = [round(length * mean_size / (image.width * image.height) ** 0.5) for length in image.size]
    labels = Image.new("L", size) if mask is None else Image.fromarray(mask).resize(size, Image.NEAREST)
    return np.ascontiguousarray(np.dstack([image.resize(size, Image.BILINEAR), labels]).transpose(2, 0, 1))


def mask_open_water(stack: np.ndarray) -> np.ndarray:
    """Replace the mask of an image without oil by the pixels close to its median colour."""
    smoothed = ndimage.uniform_filter(stack[:3].astype(np.float32), (0, 5, 5))
    distances = np.abs(smoothed - np.median(smoothed, axis=(1, 2), keepdims=True)).max(axis=0)
    return np.array([*stack[:3], 255 * np.clip((60 - distances) / 20, 0, 1)], np.uint8)


class OpticalExampleGenerator:
    """A random generator of real spills, and of simulated oil on real and simulated backgrounds.

    Parameters
    ----------
    seed : int
    open_only : bool
        Use only openly licensed and simulated images.
    size : int
        The edge length of an example, in pixels.
    ground_probability : float
        The probability that an example shows ground.
    real_spill_probability : float
        The probability that any other example is a real spill.
    """

    def __init__(
        self,
        seed: int,
        open_only: bool,
        *,
        size: int = DEFAULT_SIZE,
        ground_probability: float = 0.4,
        real_spill_probability: float = 0.45,
    ) -> None:
        self.sampler = FieldSampler(seed, size, trail_count=64000 // size)
        self._ground_probability, self._real_spill_probability = ground_probability, real_spill_probability
        nafta_paths = [] if open_only else NAFTA.list_training_paths()
        nafta = [read_stack(path, read_mask(path), 1.2 * size) for path in nafta_paths]
        # A mask that covers an entire image is missing its holes.
        self._spills = [stack for stack in nafta if 0.01 < stack[3].mean() / 255 < 0.95]
        self._seas = [mask_open_water(stack) for stack in nafta if not stack[3].any()]
        self._fields = [
            read_stack(path, None, mean_size)
            for path in DRONE.list_training_paths()
            for mean_size in (1.5 * size, 600, 1200)
        ]
        dubai_paths = [] if open_only else DUBAI.list_training_paths()
        self._towns = [
            read_stack(path, read_mask(path), mean_size)
            for path in dubai_paths
            for mean_size in (max(400, size), 800)
        ]
        self._ports = [stack for stack in self._towns if (stack[3] == DUBAI_WATER_CODE).mean() > 0.2]

    def sample_network_example(self) -> tuple[np.ndarray, ...]:
        """Sample the network inputs, the two label planes and the validity of one example."""
        sampler = self.sampler
        image, labels, valid = self.sample_example()
        image = np.where(valid, image, np.float32(np.nan))
        median_colour = compute_median_colour(image)
        if sampler.sample_bernoulli(
            0.4 * self._ground_probability
        ):  # the wider image is mostly darker ground
            context_colour = simulation.sample_colour(sampler, (20, 140), (0.1, 0.6), (0.15, 0.45))
            median_colour = simulation.blend(
                median_colour, context_colour, np.float32(sampler.sample_uniform(0.5, 1))
            )
        return build_optical_inputs(image, median_colour), labels, valid.astype(np.float32)

    def sample_example(self) -> OpticalExample:
        """Sample the RGB image, the two label planes and the validity of one example."""
        sampler = self.sampler
        if sampler.sample_bernoulli(self._ground_probability):
            image, labels, valid = self._sample_ground_example()
        elif self._spills and sampler.sample_bernoulli(self._real_spill_probability):
            image, oil, valid = self._sample_crop(self._spills)
            image = self._shift_water_colour(image)
            labels = np.array([oil / 255, np.ones_like(oil)], np.float32)
        else:
            image, labels, valid = self._sample_water_example()
        return simulation.simulate_camera(sampler, image), labels, valid

    def _sample_crop(self, stacks: list[np.ndarray]) -> OpticalExample:
        crop, valid = self.sampler.sample_crop(
            self.sampler.choose(stacks), self.sampler.sample_log_uniform(0.7, 1.35)
        )
        return crop[:3] * np.float32(1 / 255), crop[3], valid

    def _shift_water_colour(self, image: np.ndarray) -> np.ndarray:
        """Recolour 35 % of images, as most real ones show blue sea, unlike ports and rivers."""
        if self.sampler.sample_bernoulli(0.65):
            return image
        shift = simulation.sample_water_colour(self.sampler) - compute_median_colour(image)
        return image + (shift - 0.6 * shift.mean()) * self.sampler.sample_uniform(0.5, 1)

    def _sample_land(self) -> OpticalExample:
        """Sample an image of land without oil, the mask where a stain can lie, and the validity."""
        sampler = self.sampler
        full_mask = np.ones((sampler.size,) * 2, bool)
        if sampler.sample_bernoulli(0.3):
            return simulation.simulate_soil(sampler), full_mask, full_mask
        is_town = bool(self._towns) and sampler.sample_bernoulli(0.6)
        image, codes, valid = self._sample_crop(self._towns if is_town else self._fields)
        if not is_town and sampler.sample_bernoulli(0.5):  # permuted colour infrared resembles other surfaces
            image = image[sampler.rng.permutation(3)]
        if sampler.sample_bernoulli(0.3):
            tint = simulation.sample_colour(sampler, (-20, 90), (0.05, 0.4), (0.4, 0.9))
            image = image * (tint / (image[:, ::8, ::8].mean(axis=(1, 2), keepdims=True) + 0.02))
        return image, (codes == DUBAI_BARE_CODE) | (not is_town), valid

    def _sample_ground_example(self) -> OpticalExample:
        sampler = self.sampler
        image, is_bare, valid = self._sample_land()
        stains = np.zeros(valid.shape, np.float32)
        if sampler.sample_bernoulli(0.6) and image[:, ::8, ::8].mean() > 0.22:
            is_bright = ndimage.uniform_filter(image.mean(axis=0), 9) > 0.2
            image, stains = simulation.add_stains(
                sampler, image, (is_bare | sampler.sample_bernoulli(0.15)) & is_bright
            )
        if sampler.sample_bernoulli(0.3):
            image, vegetation = simulation.add_vegetation(sampler, image)
            stains = stains * (1 - vegetation)
        if sampler.sample_bernoulli(0.1):
            image = simulation.add_shadow(sampler, image)
        if sampler.sample_bernoulli(0.45):
            image, is_occluded = simulation.add_objects(sampler, image, on_water=False)
            stains = stains * ~is_occluded
        return image, np.array([UNLABELLED * (stains > 0.1), 0 * stains], np.float32), valid

    def _sample_water_example(self) -> OpticalExample:
        sampler = self.sampler
        is_real, is_port = bool(self._seas) and sampler.sample_bernoulli(0.7), sampler.sample_bernoulli(0.2)
        if is_real:
            image, codes, valid = self._sample_crop(self._ports if is_port else self._seas)
            image = self._shift_water_colour(image)
            water_mask = (codes == DUBAI_WATER_CODE if is_port else codes / 255).astype(np.float32)
        else:
            image, valid = simulation.simulate_water(sampler), np.ones((sampler.size,) * 2, bool)
            water_mask = valid.astype(np.float32)
        slick = np.zeros_like(water_mask)
        if sampler.sample_bernoulli(0.45 if is_real else 0.65):
            image, slick = simulation.add_slick(sampler, image, water_mask)
        if sampler.sample_bernoulli(0.1 + self._ground_probability * 0.6 if is_real else 0.55):
            image, is_land = self._add_shore(image)
            slick = slick * ~is_land
        if not is_real and sampler.sample_bernoulli(0.5):
            image, is_occluded = simulation.add_objects(sampler, image, on_water=True)
            slick = slick * ~is_occluded
        water_labels = np.full_like(slick, UNLABELLED if is_real and is_port else 1)
        return image, np.array([slick > 0.5, water_labels], np.float32), valid

    def _add_shore(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Add a quay or a shore with its shadow. Returns the image and the land mask."""
        sampler = self.sampler
        elevation = (
            sampler.sample_ramp()
            + sampler.choose((0, 0, 0.15)) * sampler.sample_field(5, 30)
            - sampler.sample_uniform(0, 0.9)
        )
        land, _, valid = self._sample_land()
        is_land = (elevation > 0) & valid
        shadow = np.clip(
            (elevation + sampler.sample_uniform(-0.1, 0.25)) * 60, 0, 1
        ) * sampler.sample_uniform(0.2, 0.65)
        return np.where(is_land, land, image * (1 - shadow)), is_land


def compute_water_loss(logits: torch.Tensor, targets: torch.Tensor, valid: torch.Tensor) -> torch.Tensor:
    """Compute the cross-entropy of both outputs of `WaterNet`, plus the Dice loss on images with oil."""
    is_labelled = (targets != UNLABELLED) * valid[:, None]
    weights = is_labelled * logits.new_tensor([1, 0.1])[:, None, None]
    has_oil = (targets[:, :1] * is_labelled[:, :1]).amax((1, 2, 3))[:, None, None]
    cross_entropy = functional.binary_cross_entropy_with_logits(logits, targets, weights)
    return 3 * cross_entropy + compute_dice_loss(
        logits[:, 0].sigmoid(), targets[:, 0], is_labelled[:, 0] * has_oil
    )
