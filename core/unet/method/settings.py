"""The training settings, and the network's fixed geometry."""

from __future__ import annotations

from dataclasses import dataclass

STRIDE = 8  # three 2 x 2 poolings: the size and the origin of an input must be multiples of this
HALO = 96  # an upper bound on the radius of the receptive field, without a pretrained encoder

MAX_BANDS = 256

DILATED, UNDILATED = "DC-Unet", "U-Net"
DILATIONS = {DILATED: (1, 2, 4), UNDILATED: (1, 1, 1)}


@dataclass(frozen=True)
class UnetSettings:
    """The architecture (a key of DILATIONS), the limits on training, and the random seed.

    Training ends after `steps` batches, after `minutes`, or by early stopping, whichever is first.
    """

    architecture: str
    minutes: float
    steps: int
    seed: int


def select_block_size(channel_count: int) -> int:
    """Return the edge length of a block that balances speed and memory for this many bands or classes."""
    return 512 if channel_count <= 24 else 256 if channel_count <= 96 else 128
