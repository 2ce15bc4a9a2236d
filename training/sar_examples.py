"""Training examples and losses for the two SAR networks.

The outline network segments dark patches, and the verdict network classifies them as oil or not. CSIRO's chips
have a class but no outlines, so they train the verdict network wherever the outline network finds a patch.
"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from scipy import ndimage
from terrasift.core.oil.method.networks import StimulusNetworks
from terrasift.core.oil.method.sar_inputs import build_sar_inputs, estimate_sea_statistics
from torch.nn import functional

from .coasts import add_land
from .datasets import CSIRO, SOS, read_mask
from .network import compute_dice_loss
from .random_fields import FieldSampler

_UNLABELLED = 128  # in an 8-bit mask of dark patches, which is otherwise 0 or 255
# The amplitude, the labels of dark patches, and the mask in which a dark patch is oil.
SarExample = tuple[np.ndarray, np.ndarray, np.ndarray]
SeaStatistics = tuple[float, float]  # the level and the speckle
Outliner = Callable[[Image.Image], np.ndarray]


class _SarChip:
    """An image and its mask of dark patches.

    Attributes
    ----------
    pyramid : list of (2, rows, columns) arrays
        The image and the mask at full, half and quarter resolution.
    dark_indices : (count, 2) array
        The rows and columns of a regular sample of the dark pixels.
    sea_statistics : list of tuples
        For each level of `pyramid`.
    """

    def __init__(self, path: Path, outliner: Outliner | None) -> None:
        image = Image.open(path).convert("L")
        if path.parent.name == "images":
            dark = read_mask(path)
        else:
            dark = outliner(image) if outliner else _threshold_dark_patches(image, path.parent.name == "oil")
        self.pyramid = [
            np.array([image.reduce(factor), dark[factor // 2 :: factor, factor // 2 :: factor]])
            for factor in (1, 2, 4)
        ]
        self.dark_indices = np.argwhere(dark[::4, ::4] == 255).astype(np.int16) * 4
        self.sea_statistics = [estimate_sea_statistics(level[0].astype(np.float32)) for level in self.pyramid]


def _threshold_dark_patches(image: Image.Image, has_oil: bool) -> np.ndarray:
    """Label the pixels that are clearly darker than their surroundings, and those that clearly are not."""
    smoothed = ndimage.gaussian_filter(np.asarray(image, np.float32), 1.5)
    background = ndimage.median_filter(np.asarray(image.reduce(16), np.float32), 7)
    contrast = np.asarray(Image.fromarray(background).resize(image.size, Image.BILINEAR)) - smoothed
    noise = 1.5 * np.median(np.abs(contrast[::4, ::4])) + 0.2
    max_contrast = np.percentile(contrast[::2, ::2], 99.9)
    is_dark = contrast > max((3.5 if has_oil else 4.5) * noise, 0.5 * max_contrast)
    is_sea = contrast < (
        max(1.6 * noise, 0.2 * max_contrast) if has_oil else max(2.8 * noise, 0.35 * max_contrast)
    )
    level, speckle = estimate_sea_statistics(np.asarray(image, np.float32))
    if not has_oil:
        is_dark |= smoothed < min(0.55 * level, level - 4 * speckle)
    is_sea &= smoothed > min(0.7 * level, level - 3 * speckle)
    is_sea &= ~ndimage.maximum_filter(is_dark, 3)
    return np.select([is_dark, is_sea], [255, 0], _UNLABELLED).astype(np.uint8)


class SarExampleGenerator:
    """A random generator of real chips, of simulated oil in real chips, and of simulated seas.

    Parameters
    ----------
    seed : int
    open_only : bool
        Use only openly licensed and simulated images.
    outliner : callable, optional
        The trained outline network, which labels CSIRO's chips for the verdict network. By default they are
        labelled by thresholding.
    """

    def __init__(self, seed: int, open_only: bool, outliner: Outliner | None = None) -> None:
        self.sampler = FieldSampler(seed)
        # The verdict network sees trails at a coarser resolution.
        self._trail_reductions = (1, 2, 3, 4) if outliner else (1, 1, 1, 2)
        sos_chips = [] if open_only else [_SarChip(path, None) for path in SOS.list_training_paths()]
        # A chip that is entirely oil cannot be distinguished from clean sea.
        self._outlined_chips = [chip for chip in sos_chips if chip.pyramid[2][1].mean() < 0.9 * 255]
        self._oil_chips, self._no_oil_chips = (
            [_SarChip(path, outliner) for path in CSIRO.list_training_paths() if path.parent.name == name]
            for name in ("oil", "no-oil")
        )
        self._open_sea_chips = [
            chip
            for chip in self._no_oil_chips
            if len(chip.dark_indices) < 40 and chip.sea_statistics[0][0] < 245
        ]
        self._look_alike_chips = [chip for chip in self._no_oil_chips if len(chip.dark_indices) >= 15]

    def sample_outline_example(self) -> tuple[np.ndarray, ...]:
        """Sample the network inputs, the labels of dark patches and of land (0.5 if unlabelled), and validity."""
        sampler = self.sampler
        selector = sampler.sample_uniform(0 if self._outlined_chips else 0.38, 1)
        land = np.zeros((sampler.size,) * 2, np.float32)
        if selector < 0.38:
            amplitude, dark, sea = self._sample_crop(self._outlined_chips, sampler.choose((0, 0, 0, 1)))
        elif selector < 0.58:
            chips = sampler.choose(
                (self._oil_chips, self._oil_chips, self._look_alike_chips, self._no_oil_chips)
            )
            amplitude, dark, sea = self._sample_crop(chips, sampler.choose((0, 0, 1, 1, 2)))
            if chips is not self._oil_chips:  # some of these chips show a coast, which is bright
                land[amplitude > max(1.15 * sea[0], 200)] = 0.5
            if sampler.sample_bernoulli(0.2):
                amplitude, sea = self._add_speckle(amplitude, sea[0]), None
        elif selector < 0.68:
            amplitude, dark, sea = self._sample_crop(self._open_sea_chips, sampler.choose((0, 1, 1)))
            amplitude, dark, _ = self._add_oil(
                amplitude, dark, sea[1] / sea[0], is_wide=sampler.sample_bernoulli(0.25)
            )
            sea = None
        else:
            (amplitude, dark, _), sea = self._simulate_sea(low_wind_probability=0.12)
        if sampler.sample_bernoulli(0.1):
            amplitude, land = add_land(sampler, amplitude, *(sea or estimate_sea_statistics(amplitude)))
            # With 20 % of land or more, the estimated sea level is that of the land, so only land is labelled.
            dark, sea = np.where(land > 0, 0, dark if land.mean() < 0.2 else 0.5).astype(np.float32), None
        if sampler.sample_bernoulli(0.1):
            (amplitude, dark, land), sea = self._upsample(amplitude, dark, land), None
        inputs = self._build_augmented_inputs(amplitude, sea)
        return inputs, dark, land, inputs[-1]

    def sample_verdict_example(self) -> tuple[np.ndarray, ...]:
        """Sample the network inputs at half resolution or less, the mask of dark patches, and that of oil.

        Every image source provides both classes.
        """
        sampler = self.sampler
        selector = sampler.sample_uniform(0 if self._outlined_chips else 0.17, 1)
        if selector < 0.17:
            amplitude, dark, sea = self._sample_crop(self._outlined_chips, sampler.choose((1, 1, 2)))
            oil = np.ones_like(dark)
        elif selector < 0.73:
            has_oil = selector < 0.32
            chips = self._oil_chips if has_oil else self._look_alike_chips
            amplitude, dark, sea = self._sample_crop(chips, sampler.choose((1, 1, 2)))
            oil = np.full_like(dark, has_oil)
            if not has_oil and sampler.sample_bernoulli(0.16):
                amplitude, dark, oil = self._add_oil(amplitude, dark, 2.5 * sea[1] / sea[0], is_wide=False)
            if sampler.sample_bernoulli(0.04):
                amplitude, sea = self._add_speckle(amplitude, sea[0]), None
        elif selector < 0.8:
            amplitude, dark, sea = self._sample_crop(self._open_sea_chips, 1)
            amplitude, dark = self._add_natural_films(amplitude, sea[1] / sea[0])
            oil, sea = np.zeros_like(dark), None
        else:
            (amplitude, dark, oil), sea = self._simulate_sea(low_wind_probability=0.3, label_lulls=True)
        inputs = self._build_augmented_inputs(amplitude, sea)
        patches = (dark > 0.7) * inputs[-1]
        return inputs, patches, patches * oil

    def _sample_crop(
        self, chips: list[_SarChip], pyramid_level: int
    ) -> tuple[np.ndarray, np.ndarray, SeaStatistics | None]:
        """Sample the amplitude, the labels of dark patches and the sea statistics of a crop of a real chip."""
        sampler = self.sampler
        chip = sampler.choose(chips)
        centre = None
        if len(chip.dark_indices) and chips is not self._outlined_chips and sampler.sample_bernoulli(0.85):
            centre = sampler.choose(chip.dark_indices) / 2**pyramid_level + sampler.rng.uniform(-45, 45, 2)
        zoom = 1 if sampler.sample_bernoulli(0.5) else sampler.sample_log_uniform(0.75, 1.4)
        (grey, dark), valid = sampler.sample_crop(chip.pyramid[pyramid_level], zoom, centre)
        amplitude = np.where(valid, grey.astype(np.float32), np.float32(np.nan))
        return amplitude, dark / np.float32(255), chip.sea_statistics[pyramid_level]

    def _upsample(self, amplitude: np.ndarray, *masks: np.ndarray) -> list[np.ndarray]:
        """Simulate warping to a finer grid, which makes the speckle blocky or smooth."""
        sampler = self.sampler
        factor = sampler.choose((2, 2, 3, sampler.sample_log_uniform(1.2, 4)))
        indices = (np.arange(sampler.size) / factor).astype(int)
        indices += (sampler.size - indices[-1]) // 2
        amplitude, *upsampled_masks = (plane[np.ix_(indices, indices)] for plane in (amplitude, *masks))
        if sampler.sample_bernoulli(0.35):
            amplitude = ndimage.gaussian_filter(amplitude, 1, truncate=2)
        return [amplitude, *upsampled_masks]

    def _add_natural_films(
        self, amplitude: np.ndarray, relative_speckle: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Add filaments that follow eddies and merge in low wind. Returns the amplitude and their mask."""
        sampler = self.sampler
        flow = (
            sampler.sample_field(12, 48)
            + sampler.sample_uniform(0, 2) * sampler.sample_ramp()
            + sampler.sample_uniform(0.02, 0.15) * sampler.sample_field(2, 7)
        )
        field = (
            np.sin(flow * sampler.sample_log_uniform(3, 12))
            + 0.5 * np.sin(flow * sampler.sample_log_uniform(8, 25))
            + sampler.sample_uniform(0.15, 0.6) * sampler.sample_field(1, 5)
            + sampler.sample_uniform(0.2, 0.6) * sampler.sample_field(15, 48)
        )
        threshold = float(np.quantile(field[::4, ::4], sampler.sample_uniform(0.68, 0.92)))
        coverage = np.clip((field - threshold) / sampler.sample_uniform(0.4, 1.4) + 0.5, 0, 1)
        damping = min(0.75, max(relative_speckle, 0.02) * sampler.sample_log_uniform(2.5, 10))
        return amplitude * (1 - damping * coverage), (coverage > 0.5).astype(np.float32)

    def _add_oil(
        self, amplitude: np.ndarray, dark: np.ndarray, relative_speckle: float, is_wide: bool
    ) -> SarExample:
        """Add a slick, a trail or seeps, from barely visible against `relative_speckle` to black."""
        sampler = self.sampler
        if is_wide:
            coverage = sampler.sample_blobs(5, 48, max_fraction=0.65, min_fraction=0.03)
        else:
            coverage = sampler.sample_trails(sampler.choose(self._trail_reductions))
        is_seep = not is_wide and sampler.sample_bernoulli(0.55)
        if is_seep:  # several thin streaks, whose contrast varies along their length
            coverage = np.max(
                [sampler.sample_trails(sampler.choose((1, 1, 2)), thin=True) for _ in range(2)], axis=0
            )
        if is_wide and sampler.sample_bernoulli(0.3):  # part of a slick that is wider than the example
            field = sampler.sample_ramp() + 0.2 * sampler.sample_field(8, 40) + sampler.sample_uniform(0, 1.8)
            coverage = np.clip(field * sampler.sample_log_uniform(15, 80), 0, 1)
        min_damping = min(max(0.9 * relative_speckle, 0.04), 0.35)
        damping = sampler.sample_log_uniform(min_damping, min(0.98, min_damping * (3.5 if is_seep else 12)))
        damping = max(damping, sampler.sample_uniform(0.2, 0.6)) if is_wide else damping
        modulation_depth = sampler.sample_uniform(0, 0.45 if is_seep else 0.25)
        modulation = np.clip(1 + modulation_depth * sampler.sample_field(3, 20), 0.5, 1 / damping)
        is_visible = (coverage > 0.3 * coverage.max() + 1e-3) & (dark < 0.9)
        oil = ndimage.maximum_filter(is_visible, 5).astype(np.float32)
        dark = np.where(oil, is_visible, dark).astype(np.float32)
        return amplitude * (1 - damping * modulation * coverage), dark, oil

    def _add_speckle(self, amplitude: np.ndarray, level: float) -> np.ndarray:
        """Simulate a sensor with fewer looks, so that the speckle of a chip does not reveal its class."""
        sampler = self.sampler
        stretched = np.minimum(amplitude / level, 2) ** sampler.sample_uniform(1, 2.2)
        return np.abs(
            stretched * (1 + sampler.sample_log_uniform(0.04, 0.25) * sampler.sample_field(0.3, 0.9))
        )

    def _simulate_sea(
        self, low_wind_probability: float, label_lulls: bool = False
    ) -> tuple[SarExample, SeaStatistics]:
        """Simulate a sea with wind and swell, and at random a low-wind area or lulls, oil and ships."""
        sampler = self.sampler
        has_low_wind, swell = (
            sampler.sample_bernoulli(low_wind_probability),
            sampler.sample_log_uniform(0.01, 0.16),
        )
        speckle = (
            sampler.sample_log_uniform(0.012, 0.1) if has_low_wind else sampler.sample_log_uniform(0.02, 0.4)
        )
        wind = sampler.sample_log_uniform(0.02, 0.16) * sampler.sample_field(12, 48)
        gustiness = sampler.sample_log_uniform(0.01, 0.07)
        wind = wind + gustiness * sampler.sample_field(2, 10)
        sea = np.exp(wind + swell * self._sample_waves())
        dark = oil = np.zeros_like(sea)
        noise_floor = sampler.sample_log_uniform(0.02, 0.35)
        speckle_field = 1 + speckle * sampler.sample_field(0.3, 0.9)
        statistics = estimate_sea_statistics(np.sqrt(sea**2 + noise_floor**2) * speckle_field)
        if has_low_wind:
            coverage = self._sample_low_wind_area()
            sea = sea * (1 - coverage) + coverage * sampler.sample_uniform(0.25, 0.65)
            dark = np.where(coverage > 0.7, 1, np.where(coverage > 0.1, 0.5, 0)).astype(np.float32)
        elif speckle < 0.14 and sampler.sample_bernoulli(0.5):  # lulls: smaller and fainter, with soft edges
            scale = sampler.sample_log_uniform(5, 22)
            field = sampler.sample_field(scale, scale) + 0.2 * sampler.sample_field(1, 4)
            coverage = np.clip((field - sampler.sample_uniform(0.3, 1.2)) / 1.4, 0, 1)
            sea *= 1 - coverage * sampler.sample_uniform(0.08, 0.3)
            gustiness, dark = max(gustiness, 0.05), ((coverage > 0.5) & label_lulls).astype(np.float32)
        if sampler.sample_bernoulli(0.5 if has_low_wind else 0.9):
            clutter = max(0.8 * speckle, 1.3 * swell, 3 * gustiness)
            sea, dark, oil = self._add_oil(
                sea, dark, clutter, is_wide=not has_low_wind and sampler.sample_bernoulli(0.45)
            )
        for _ in range(sampler.choose((0, 0, 0, 1, 3))):  # ships
            row, column = sampler.rng.integers(sampler.size, size=2)
            brightness = sampler.sample_log_uniform(2, 20)
            sea[row : row + sampler.choose((1, 2, 4)), column : column + sampler.choose((1, 2, 4))] = (
                brightness
            )
        return (np.abs(np.sqrt(sea**2 + noise_floor**2) * speckle_field), dark, oil), statistics

    def _sample_waves(self) -> np.ndarray:
        """Sample long-crested or short-crested swell, or an irregular sea, with an amplitude of about 1."""
        sampler = self.sampler
        phase = sampler.sample_ramp() * sampler.sample_log_uniform(20, 170)
        phase = phase + sampler.sample_uniform(1, 4) * sampler.sample_field(4, 14)
        waves = np.sin(phase)
        if sampler.sample_bernoulli(0.6):  # short crests
            waves = 0.7 * (
                waves * sampler.sample_field(1.5, 5) + np.cos(phase) * sampler.sample_field(1.5, 5)
            )
        if sampler.sample_bernoulli(0.6):
            return waves * (1 + 0.5 * sampler.sample_field(3, 12))
        return sampler.sample_field(1, 2.5)

    def _sample_low_wind_area(self) -> np.ndarray:
        """Sample the coverage of a wide area with a soft, streaked edge."""
        sampler = self.sampler
        field = (
            sampler.sample_field(15, 48)
            + sampler.sample_ramp() * sampler.sample_uniform(0, 1)
            + sampler.sample_uniform(0.1, 0.4) * sampler.sample_field(1.5, 6)
        )
        coarse_noise = sampler.sample_uniform(0, 0.5) * sampler.sample_field(5, 12)
        field += coarse_noise + sampler.sample_uniform(0, 0.2) * sampler.sample_field(0.5, 1.5)
        return np.clip(
            (field - sampler.sample_uniform(-0.5, 1)) / sampler.sample_log_uniform(0.35, 2.5) + 0.5, 0, 1
        )

    def _build_augmented_inputs(self, amplitude: np.ndarray, sea: SeaStatistics | None) -> np.ndarray:
        """Build the inputs with a random nodata edge, gamma, black point, range trend and error in `sea`."""
        sampler = self.sampler
        if sampler.sample_bernoulli(0.15):
            edge = (
                sampler.sample_ramp()
                + sampler.choose((0, 0.1, 0.3)) * sampler.sample_field(4, 20)
                - sampler.sample_uniform(0.2, 1)
            )
            if sampler.sample_bernoulli(0.6):  # resampling has mixed the fill value into the last few pixels
                attenuation = -edge * sampler.size / sampler.sample_log_uniform(
                    2, 9
                ) - sampler.sample_uniform(0, 1)
                amplitude = amplitude * np.clip(attenuation, 0.02, 1)
            amplitude[edge > 0] = np.nan
        level, speckle = sea or estimate_sea_statistics(amplitude)
        if not level > 1e-6:
            level, speckle = 1.0, 0.1
        gamma = sampler.sample_log_uniform(0.6, 1.6)
        black_point = sampler.sample_uniform(-0.4, 0.4) * sampler.sample_bernoulli(0.4)
        augmented = np.maximum((amplitude / level) ** gamma - black_point, 0) / (1 - black_point)
        speckle = speckle / level * gamma / (1 - black_point)
        if sampler.sample_bernoulli(0.45):
            trend = (
                sampler.sample_ramp() if sampler.sample_bernoulli(0.6) else sampler.sample_field(25, 48) / 2
            )
            augmented *= 1 + sampler.sample_uniform(0, min(0.22, 6 * speckle)) * (
                trend - sampler.sample_uniform(0, 1)
            )
        level = 1 + min(speckle, 0.1) * sampler.sample_uniform(-0.6, 0.6)
        return build_sar_inputs(augmented, level, speckle * sampler.sample_log_uniform(0.8, 1.25))


def compute_outline_loss(
    logits: torch.Tensor, dark: torch.Tensor, land: torch.Tensor, valid: torch.Tensor
) -> torch.Tensor:
    """Compute the cross-entropy of dark patches and of land, plus the Dice loss of dark patches."""
    is_labelled = ((dark - 0.5).abs() > 0.2) * valid
    cross_entropy = functional.binary_cross_entropy_with_logits(logits[:, 0], dark, is_labelled)
    cross_entropy += functional.binary_cross_entropy_with_logits(logits[:, 1], land, (land != 0.5) * valid)
    return cross_entropy + compute_dice_loss(logits[:, 0].sigmoid(), dark, is_labelled)


def compute_verdict_loss(logits: torch.Tensor, patches: torch.Tensor, oil: torch.Tensor) -> torch.Tensor:
    """Compute the cross-entropy on dark patches, with about the same weight for each image whatever their size."""
    patches, oil = (functional.avg_pool2d(plane[:, None], 16) for plane in (patches, oil))
    weights = patches.sqrt() / (patches.sqrt().sum((1, 2, 3), keepdim=True) + 0.3)
    targets = 0.01 + 0.98 * oil / (patches + 1e-6)
    return functional.binary_cross_entropy_with_logits(logits, targets, weights, reduction="sum") / len(
        logits
    )


def load_outliner(directory: Path) -> Outliner:
    """Return a function that computes an 8-bit mask of dark patches with the outline network in `directory`."""
    networks = StimulusNetworks(directory)

    def segment_dark_patches(image: Image.Image) -> np.ndarray:
        amplitude = np.asarray(image, np.float32)
        inputs = build_sar_inputs(amplitude, *estimate_sea_statistics(amplitude))
        return 255 * (networks.run_padded("radar_outline", inputs)[0] > 0).astype(np.uint8)

    return segment_dark_patches
