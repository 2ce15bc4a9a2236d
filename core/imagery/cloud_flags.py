"""Cloud flag schemes, and their identification from band names and values."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

MIN_CLOUD_BRIGHTNESS_RATIO = 1.15  # relative to clear pixels in the first band; thin cloud is barely brighter
_FLAG_VALUES = np.arange(2**16)


@dataclass(frozen=True, eq=False)
class FlagScheme:
    """A callable that maps an array of flags to a mask of the clear pixels.

    Attributes
    ----------
    is_clear_by_value : (65536,) bool array
        Lookup table indexed by flag value.
    scale, offset : float
        Floating-point flags are stored as value × scale + offset, because scripts often rescale every band.
    masks_clouds : bool
        False for a scheme that flags only other defects.
    has_16_bits : bool
        Whether the highest bit is used, so that a negative value is a bit pattern instead of nodata.
    """

    name: str
    is_clear_by_value: np.ndarray
    scale: float = 1
    offset: float = 0
    masks_clouds: bool = True
    has_16_bits: bool = False

    def __call__(self, flags: np.ndarray) -> np.ndarray:
        if flags.dtype.kind == "f":
            flags = np.nan_to_num(np.rint((flags - self.offset) / self.scale).clip(0, 2**16))
        return self.is_clear_by_value.take(flags.astype(np.intp), mode="wrap" if self.has_16_bits else "clip")


def make_scheme_from_values(values: Sequence[int]) -> FlagScheme:
    """Return a scheme in which exactly `values` are clear."""
    return FlagScheme("CLEAR_VALUES", np.isin(_FLAG_VALUES, values))


def _make_scheme_from_bits(name: str, bits: Sequence[int]) -> FlagScheme:
    """Return a scheme in which a value is clear if none of `bits` is set."""
    return FlagScheme(name, _FLAG_VALUES & sum(1 << bit for bit in bits) == 0)


# Bits 0 to 5 are fill, dilated cloud, cirrus, cloud, shadow and snow. No real pixel is 0, which is the value
# that Earth Engine writes for masked pixels.
QA_PIXEL = FlagScheme("QA_PIXEL", (_FLAG_VALUES & 0b111111 == 0) & (_FLAG_VALUES > 0))
# The clear classes are dark area, vegetation, bare soil, water and unclassified.
SCL = FlagScheme("SCL", np.isin(_FLAG_VALUES, (2, 4, 5, 6, 7)))
# Shadow, snow and cloud are 2 to 4, both in CFMask and in Digital Earth Australia's order.
FMASK = FlagScheme("Fmask", np.isin(_FLAG_VALUES, (0, 1, 5)))
ZERO_IS_CLEAR = FlagScheme("0", _FLAG_VALUES == 0)
# Cloud, adjacent to cloud, shadow and snow.
HLS_FMASK = _make_scheme_from_bits("HLS Fmask", (1, 2, 3, 4))
_SCHEMES_BY_PATTERN = {
    r"qa.?pixel": QA_PIXEL,
    # MODIS vegetation indices: good and marginal. 2 is snow and 3 is cloud.
    r"summary.?qa|pixel.?reliability": FlagScheme("SummaryQA", _FLAG_VALUES <= 1),
    # Their bit field: cloudy or not produced, mixed cloud, snow and shadow.
    r"detailed.?qa|(?:nd|e)?vi.quality": replace(
        _make_scheme_from_bits("DetailedQA", (1, 10, 14, 15)), has_16_bits=True
    ),
    # MODIS reflectance. Bits 0 and 1 are clear (0), cloudy, mixed and assumed clear (3). The other bits are shadow,
    # cloud by the internal algorithm, and snow.
    r"state.?(?:qa|1km|500m|250m)": FlagScheme(
        "StateQA",
        np.isin(_FLAG_VALUES & 0b11, (0, 3)) & (_FLAG_VALUES & (1 << 2 | 1 << 10 | 1 << 12) == 0),
        has_16_bits=True,
    ),
    # Fill, shadow, snow and cloud.
    r"pixel.?qa": FlagScheme("pixel_qa", (_FLAG_VALUES & 0b111001 == 0) & (_FLAG_VALUES > 0)),
    # Fill, cloud, and a high confidence of shadow, snow or cirrus.
    r"bqa": FlagScheme(
        "BQA", np.all([_FLAG_VALUES & bits != bits for bits in (1, 1 << 4, 3 << 7, 3 << 9, 3 << 11)], axis=0)
    ),
    r"scl": SCL,
    r"hls.fmask": HLS_FMASK,
    r"c?fmask": FMASK,
    r"qa60": _make_scheme_from_bits("QA60", (10, 11)),
    r"clm|msk.classi\w*": ZERO_IS_CLEAR,
    # Saturation of Landsat's bands 2 to 5 and 7. Bit 5 is a thermal band before Landsat 8, which deserts saturate.
    r"qa.?radsat": replace(_make_scheme_from_bits("QA_RADSAT", (1, 2, 3, 4, 6)), masks_clouds=False),
}
SCHEME_NAME_PATTERN = "|".join(_SCHEMES_BY_PATTERN)
_FMASK_CODES = (0, 1, 2, 3, 4, 5, 255)
_COMMON_SCALINGS = ((1e-4, 0.0), (2.75e-5, -0.2), (1e-4, -0.1))  # (scale, offset)


def find_scheme_by_name(name: str) -> FlagScheme | None:
    """Return the scheme that a band name or file name denotes, or None."""
    for pattern, scheme in _SCHEMES_BY_PATTERN.items():
        if re.search(rf"(?<![a-z])(?:{pattern})(?![a-z\d])", name.lower()):
            return scheme
    return None


def is_cloud_name(name: str) -> bool:
    """Return whether `name` denotes a binary cloud mask, such as "cloud_mask" or "is_cloudy"."""
    return re.search(r"(?<![a-z])(is.?)?cloud(s|y|.?mask)?$", name.lower()) is not None


def adapt_scheme(scheme: FlagScheme, flags: np.ndarray) -> FlagScheme | None:
    """Return the variant of `scheme` that matches a sample of stored `flags`.

    The result is None if no common scale and offset converts the flags to integers.
    """
    values = np.unique(flags).astype(float)
    values = values[values > -9000]  # drop nodata sentinels
    if (values == np.rint(values)).all():
        return HLS_FMASK if scheme is FMASK and not np.isin(values, _FMASK_CODES).all() else scheme
    for scale, offset in _COMMON_SCALINGS:
        codes = (values[values != 0] - offset) / scale
        if (
            (np.abs(codes - np.rint(codes)) < 0.02).all()
            and codes.min() > -0.5
            and (scheme is not SCL or codes.max() < 11.5)
        ):
            return replace(scheme, scale=scale, offset=offset)
    return None


def has_flag_values(values: np.ndarray) -> bool:
    """Return whether `values` are small integer codes or Landsat QA_PIXEL values."""
    return bool(np.isin(values, [*range(12), 255]).all()) or _is_qa_pixel(values)


def infer_unnamed_scheme(flags: np.ndarray, brightness: np.ndarray) -> FlagScheme | None:
    """Return the scheme that has these codes and whose cloud is brighter than its clear pixels, or None.

    Parameters
    ----------
    flags, brightness : (pixel_count,) arrays
        Samples of the flag band and of an imagery band, at the same pixels.
    """
    if _is_qa_pixel(flags):
        return QA_PIXEL
    cloud_codes = 0, 1, 4, 8, 9  # of any scheme
    if len(np.unique(flags)) == 1 and flags[0] not in cloud_codes:
        return make_scheme_from_values(flags[:1].tolist())
    if np.isin(flags, (0, 1, 255)).all():
        return ZERO_IS_CLEAR if _is_brighter(brightness, flags == 1, flags == 0, min_ratio=2) else FMASK
    if np.isin(flags, (0, 1, 2, 3, 4, 255)).all() and _is_brighter(brightness, flags == 4, flags == 0):
        return FMASK
    return SCL if _is_brighter(brightness, np.isin(flags, (8, 9)), np.isin(flags, (4, 5, 6))) else None


def infer_cloud_mask_scheme(flags: np.ndarray, brightness: np.ndarray) -> FlagScheme | None:
    """Return the scheme of a binary cloud mask, or None if `flags` are not zero and one other value.

    Non-zero pixels are cloud, unless the zero pixels are brighter. The parameters are those of
    `infer_unnamed_scheme`.
    """
    is_set = flags != 0
    if is_set.all() or len(np.unique(flags)) > 2:
        return None
    return (
        make_scheme_from_values([flags.max()]) if _is_brighter(brightness, ~is_set, is_set) else ZERO_IS_CLEAR
    )


def _is_qa_pixel(flags: np.ndarray) -> bool:
    """Check that each value except fill has cloud, shadow and snow confidences, and is not cloud and clear."""
    values = np.unique(flags)
    if len(values) > 64 or (values != np.rint(values)).any():
        return False
    values = values[values > 1].astype(int)
    return bool(
        values.size
        and all((values >> shift & 3).all() for shift in (8, 10, 12))
        and (values & 0b1001000 != 0b1001000).all()
    )


def _is_brighter(
    brightness: np.ndarray,
    mask: np.ndarray,
    reference_mask: np.ndarray,
    min_ratio: float = MIN_CLOUD_BRIGHTNESS_RATIO,
) -> bool:
    """Determine whether the median brightness in `mask` exceeds `min_ratio` times that in `reference_mask`."""
    return bool(
        mask.any()
        and reference_mask.any()
        and np.median(brightness[mask]) > min_ratio * np.median(brightness[reference_mask])
    )
