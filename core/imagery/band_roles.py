"""Identifying the sensor and the blue, green, red, NIR and SWIR bands from a raster's band names."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..numerics.spectral_indices import ROLES
from .band_selection import is_unnamed
from .products.descriptions import (
    LANDSAT_OLI,
    LANDSAT_TM,
    MODIS,
    SENTINEL_2,
    SENTINEL_2_PRODUCT,
    find_product,
)


@dataclass(frozen=True)
class _Sensor:
    """A sensor's band numbers, as space-separated lists in which the suffix T marks a thermal band."""

    all_bands: str
    role_bands: str  # in the order of ROLES
    common_subsets: tuple[str, ...]  # combinations that identify the sensor
    signature_pattern: str  # matches only the band names and file names of this sensor


_SENSORS = {
    SENTINEL_2: _Sensor(
        all_bands="1 2 3 4 5 6 7 8 8a 9 10 11 12",
        role_bands=SENTINEL_2_PRODUCT.role_bands,
        common_subsets=("4 8", "3 4 8", "2 4 8", "2 3 4 8", "4 8 11", "3 4 8 11", "2 3 4 8 11"),
        signature_pattern=r"\bscl\b|qa60|\bmsk |\bt\d\d[a-z]{3}\b|msil",
    ),
    LANDSAT_TM: _Sensor(
        all_bands="1 2 3 4 5 6 6T 7 8",
        role_bands="1 2 3 4 5 7",
        common_subsets=("1 2 3 4 5 7", "1 2 3 4 5 7 8"),
        signature_pattern=r"\b(lt0[45]|le07)\b",
    ),
    LANDSAT_OLI: _Sensor(
        all_bands="1 2 3 4 5 6 7 8 9 10 10T 11 11T",
        role_bands="2 3 4 5 6 7",
        common_subsets=(
            "2 3 4 5 6 7",
            "2 3 4 5 6 7 10",
            "2 3 4 5 6 7 10 11",
            "1 2 3 4 5 6 7 10",
            "1 2 3 4 5 6 7 10 11",
            "1 2 3 4 5 6 7 9 10 11",
            "1 2 3 4 5 6 7 8 9 10 11",
        ),
        signature_pattern=r"\bl[co]0[89]\b|qa aerosol",
    ),
    MODIS: _Sensor(
        all_bands="",
        role_bands="3 4 1 2 6 7",
        common_subsets=(),
        signature_pattern=r"sur refl b|nadir reflectance band",
    ),
}
_BAND_NUMBER_PATTERN = re.compile(r"(?<![a-z\d])(?:b|band) ?0?(\d{1,2}a?)(?![a-z\d])")
_THERMAL_PATTERN = re.compile(r"temp|therm|\bst b|vcid")
# The patterns of each role, in decreasing order of confidence.
_ROLE_PATTERNS = {
    "blue": ("blue",),
    "green": ("green",),
    "red": ("red",),
    "nir": ("(?:nir|near ?infra ?red)(?: ?1| broad)?", "nir ?08|nir narrow|narrow nir"),
    "swir1": (r"(?:swir|short ?wave ?infra ?red) ?(?:1|16|1 6)",),
    "swir2": (r"(?:swir|short ?wave ?infra ?red) ?(?:2|22|2 2)",),
}
_OTHER_BAND_PATTERN = re.compile(r"coastal|ultra|deep|edge|far |infra|therm|\bi\b|narrow")
_SECOND_NIR_PATTERN = re.compile(r"nir ?(?:2|0?9)\b")


@dataclass(frozen=True)
class BandIdentity:
    """The band index of each identified role, and the sensor if the names determine it."""

    roles: Mapping[str, int] = field(default_factory=dict)
    sensor: str | None = None


def identify_bands(names: Sequence[str], context: Sequence[str] = ()) -> BandIdentity:
    """Identify the band roles and the sensor. A role that is spelled out overrides a band number.

    Parameters
    ----------
    names : sequence of str
        Names of all imagery bands of the raster.
    context : sequence of str
        Other names that can identify the sensor, such as flag band names and the product id.
    """
    normalised_names = [_normalise_name(name).strip() for name in names]
    indices_by_number = _map_band_numbers(
        ["" if is_unnamed(name) else normalised for name, normalised in zip(names, normalised_names)]
    )
    text = " ; ".join([*normalised_names, *map(_normalise_name, context)])
    sensor, product = _identify_sensor(set(indices_by_number), text), find_product(text)
    role_bands = _SENSORS[sensor].role_bands if sensor else ""
    if product and product.sensor not in (None, SENTINEL_2) and indices_by_number:
        sensor, role_bands = (
            product.sensor,
            product.role_bands,
        )  # HLS names Landsat scenes by Sentinel-2's tiles
    if "8a" in indices_by_number:
        indices_by_number.setdefault("8", indices_by_number["8a"])
    if "8" in indices_by_number:
        indices_by_number.setdefault("8a", indices_by_number["8"])
    role_numbers = zip(ROLES, role_bands.split())
    roles = {role: indices_by_number[number] for role, number in role_numbers if number in indices_by_number}
    roles.update(_match_role_names(normalised_names))
    return BandIdentity({role: roles[role] for role in ROLES if role in roles}, sensor)


def _normalise_name(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name.lower())


def _map_band_numbers(names: Sequence[str]) -> dict[str, int]:
    """Map band numbers to indices; empty if a reflective band is duplicated, as in a multi-date stack."""
    entries = [
        (match[1] + ("T" if _THERMAL_PATTERN.search(name) else ""), index)
        for index, name in enumerate(names)
        if (match := _BAND_NUMBER_PATTERN.search(name))
    ]
    reflective_numbers = [number for number, _ in entries if not number.endswith("T")]
    return dict(entries) if len(set(reflective_numbers)) == len(reflective_numbers) else {}


def _identify_sensor(numbers: set[str], text: str) -> str | None:
    """Return the only sensor that matches by signature, else by its bands, else by a common subset."""
    matches = [name for name, sensor in _SENSORS.items() if re.search(sensor.signature_pattern, text)]
    if numbers and len(matches) == 1:
        return matches[0]
    candidates = [
        name for name, sensor in _SENSORS.items() if numbers and numbers <= set(sensor.all_bands.split())
    ]
    if re.search(r"\bsr b|qa pixel|pixel qa", text):
        # These are Landsat names, and only OLI has a reflective band 6.
        candidates = [
            name
            for name in candidates
            if name != SENTINEL_2 and (name == LANDSAT_OLI or not re.search(r"\bsr b(?:and)? ?6", text))
        ]
    if len(candidates) > 1:
        candidates = [
            name
            for name in candidates
            if numbers in (set(subset.split()) for subset in _SENSORS[name].common_subsets)
        ]
    return candidates[0] if len(candidates) == 1 else None


def _match_role_names(names: Sequence[str]) -> dict[str, int]:
    """Return the index of each role that exactly one of `names` spells out."""

    def find_indices(pattern: str) -> list[int]:
        word = re.compile(rf"(?<![a-z])(?:{pattern})(?![a-z\d])")
        return [
            index
            for index, name in enumerate(names)
            if word.search(name)
            and not _OTHER_BAND_PATTERN.search(word.sub("", name))
            and not _SECOND_NIR_PATTERN.search(name)
        ]

    roles = {}
    for role, patterns in _ROLE_PATTERNS.items():
        indices = next(filter(None, map(find_indices, patterns)), [])
        if len(indices) == 1:
            roles[role] = indices[0]
    # Digital Earth Australia numbers Sentinel-2's SWIR bands from 2, and WorldView-3 has eight of them.
    if swir3_indices := find_indices("swir ?3"):
        swir1_index, swir2_index = roles.pop("swir1", None), roles.pop("swir2", None)
        if swir1_index is None and not find_indices("swir ?4"):
            roles["swir2"] = swir3_indices[0]
            if swir2_index is not None:
                roles["swir1"] = swir2_index
    elif "swir1" not in roles and find_indices("nbart? swir 2"):
        roles.pop("swir2", None)
    return roles
