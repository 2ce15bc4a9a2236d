"""Cloud detection in reflectance imagery that has no cloud flags."""

from __future__ import annotations

import numpy as np

from .spectral_indices import ROLES, Reflectance

# Minimum blue reflectance and minimum blue/red ratio. Thin cloud has the colour of the surface below it.
POSSIBLE_CLOUD, LIKELY_CLOUD, CERTAIN_CLOUD = (0.14, 0.75), (0.14, 0.9), (0.22, 0.93)
NETWORK_TILE_SIZE = 256
MAX_SHADOW_REFLECTANCE = 0.22  # in the near infrared
CLOUD_BUFFER_PIXELS = 2  # covers the thin cloud around each detection
_NETWORK_BAND_NAMES = dict(zip(ROLES, ("blue", "green", "red", "nir", "swir16", "swir22")))
_CLOUD_CLASS, _SHADOW_CLASS = 1, 2


def detect_clouds_by_colour(
    bands: Reflectance, valid: np.ndarray, thresholds: tuple[float, float]
) -> np.ndarray:
    """Return a mask of the bright, spectrally flat patches of at least 3 × 3 pixels.

    Unlike cloud, sand and salt brighten from blue to red. Snow, wet salt and gypsum are dark in the
    short-wave infrared, and water is dark in the near infrared.

    Parameters
    ----------
    bands : mapping of str to (height, width) array
        Reflectance by role. Red and NIR are required; without blue or green, nothing is detected.
    valid : (height, width) bool array
    thresholds : (float, float)
        POSSIBLE_CLOUD, LIKELY_CLOUD or CERTAIN_CLOUD.
    """
    from scipy.ndimage import binary_opening

    red, nir = bands["red"], bands["nir"]
    blue = bands.get("blue", bands.get("green"))
    if blue is None:
        return np.zeros_like(valid)
    green = bands.get("green", blue)
    min_blue, min_blue_red_ratio = thresholds
    is_cloud = valid & (blue > min_blue) & (blue > min_blue_red_ratio * red)
    if not is_cloud.any():
        return is_cloud
    is_cloud &= (red > 0.7 * blue) & (np.abs(2 * green - blue - red) < 0.25 * blue) & (nir > 0.85 * blue)
    for role, min_ratio in (("swir1", 0.5), ("swir2", 0.35)):
        if role in bands:
            is_cloud &= bands[role] > min_ratio * green
    return binary_opening(is_cloud, np.ones((3, 3), bool))


def detect_clouds(bands: Reflectance, valid: np.ndarray, is_surface: bool) -> np.ndarray:
    """Return a mask of cloud and cloud shadow, using the ukis-csmask network (Wieland et al. 2019).

    A prediction is accepted only where the colour is plausible, so that sand is not cloud and bright
    surfaces are not shadow.

    Parameters
    ----------
    bands : mapping of str to (height, width) array
        Reflectance by role, at a pixel size of about 30 m. The network needs blue, green, red and NIR.
    valid : (height, width) bool array
    is_surface : bool
        True for surface reflectance, False for top-of-atmosphere reflectance.
    """
    from scipy.ndimage import binary_dilation, distance_transform_edt
    from ukis_csmask.mask import CSmask

    mask = detect_clouds_by_colour(bands, valid, CERTAIN_CLOUD)
    if {"blue", "green"} <= set(bands):
        band_names = {role: name for role, name in _NETWORK_BAND_NAMES.items() if role in bands}
        nearest_valid = distance_transform_edt(~valid, return_distances=False, return_indices=True)
        image = np.dstack([bands[role] for role in band_names])[tuple(nearest_valid)]
        padding = [(0, max(NETWORK_TILE_SIZE - length, 0)) for length in valid.shape]
        classes = CSmask(
            np.pad(image, [*padding, (0, 0)], "symmetric"),
            list(band_names.values()),
            "l2a" if is_surface else "l1c",
            intra_op_num_threads=1,
            providers=["CPUExecutionProvider"],
        ).csm[: valid.shape[0], : valid.shape[1], 0]
        mask |= (classes == _CLOUD_CLASS) & (bands["blue"] > 0.6 * bands["red"])
        mask |= (classes == _SHADOW_CLASS) & (bands["nir"] < MAX_SHADOW_REFLECTANCE)
    return binary_dilation(mask & valid, iterations=CLOUD_BUFFER_PIXELS)
