"""The public datasets that the networks are trained on, and the images that are held out for evaluation."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

DATA_DIRECTORY = Path(__file__).resolve().parents[2] / "shared" / "data"
HELD_OUT_SEAS = ("GGu", "BAH", "LUC", "SFr", "THA")
HELD_OUT_SITES = ("caliterra", "brighton")


@dataclass(frozen=True)
class TrainingDataset:
    """A dataset with its credit and licence. `patterns` are globs relative to `DATA_DIRECTORY`."""

    credit: str
    licence: str
    is_open: bool
    patterns: tuple[str, ...]

    def list_training_paths(self) -> list[Path]:
        """List the images that are not held out."""
        paths = [path for pattern in self.patterns for path in sorted(DATA_DIRECTORY.glob(pattern))]
        return [path for path in paths if not is_held_out(path)]


def is_held_out(path: Path) -> bool:
    """Return whether an image is held out: five of CSIRO's seas, two drone sites, and every fifth of Nafta's.

    Every third scene of Cantarell is reserved for evaluation too, with all its windows.
    """
    if "oil-sar-cantarell" in path.parts:
        return int(path.name[4:6]) % 3 == 2
    if path.name.startswith("NAFTA"):
        return int(path.stem[-3:]) % 5 == 0
    return any(f"_{sea}_cls" in path.name for sea in HELD_OUT_SEAS) or path.name.startswith(HELD_OUT_SITES)


SOS = TrainingDataset(
    "Deep-SAR Oil Spill (SOS) set, Zhu et al. 2022",
    "none stated; for scientific purposes",
    False,
    ("oil-sar-sos/train/*/images/*", "oil-sar-sos/more/*/images/*"),
)
CSIRO = TrainingDataset(
    "CSIRO Sentinel-1 oil chips, Blondeau-Patissier et al., doi:10.25919/4v55-dn16; Copernicus Sentinel data",
    "CC BY-SA 4.0",
    True,
    ("oil-sar-csiro/more/*/*",),
)
BSDS = TrainingDataset("BSDS500, Arbeláez et al. 2011", "none stated", False, ("bsds500/images/*",))
NAFTA = TrainingDataset(
    "Nafta, Ghorbani and Behzadan 2021", "none stated", False, ("oil-rgb-nafta/more/images/*",)
)
DUBAI = TrainingDataset(
    "Aerial images of Dubai, Humans in the Loop and the Mohammed Bin Rashid Space Centre",
    "none stated; called open access",
    False,
    ("dubai-aerial/images/*",),
)
DRONE = TrainingDataset("OpenDroneMap's Seneca and Aukerman flights", "CC0", True, ("clean-ground-drone/*",))
IMAGENET = TrainingDataset(
    "Started from torchvision's ResNet-18 (timm/resnet18.tv_in1k), which was fitted to ImageNet",
    "BSD-3-Clause",
    True,
    (),
)


def read_mask(image_path: Path) -> np.ndarray:
    """Read the label mask of an image, from the sibling directory `masks`."""
    return np.asarray(Image.open(image_path.parent.parent / "masks" / f"{image_path.stem}.png"))
