"""Default colours for classes."""

from __future__ import annotations

import colorsys
import re
from collections.abc import Iterable, Sequence
from itertools import chain, count

# These colours are also distinguishable with red-green colour blindness.
# fmt: off
_PALETTE = (
    "#2f4f96", "#177a55", "#8fd37f", "#f2dc45", "#e5882a", "#b23a12",
    "#9062d2", "#6cbdf5", "#5a2c18", "#deaac2", "#5f7186", "#efecd2",
)
# fmt: on
_CONVENTIONAL_PATTERNS = {  # an index of _PALETTE, and its class names in English, Spanish and Chinese
    0: r"\b(water|sea\b|lake|river|agua|mar\b|lago)|水|湖|河|海",
    1: r"\b(forest|wood|tree|bosque)|林",
    2: r"\b(grass|herb|pasture|meadow|vegetation|past[io]|vegetaci)|草|植被",
    3: r"\b(sand|desert|dune|arena|desierto|duna)|沙|荒漠",
    4: r"\b(crop|cultiv|farm|agric)|耕|农",
    5: r"\b(urban|built|building|village|settle|edific)|建|城",
    8: r"\b(bare|barren|soil|land\b|suelo)|裸",
    10: r"\b(road|carretera|shadow|sombra)|路|阴影",
}


def get_default_colour(index: int) -> str:
    """Return a colour that is distinguishable from those of all lower indices."""
    if index < len(_PALETTE):
        return _PALETTE[index]
    rgb = colorsys.hsv_to_rgb(0.618034 * index % 1, 0.6, 0.6 + index % 3 / 6)
    return format_hex_colour(round(255 * channel) for channel in rgb)


def choose_unused_colour(preferred: str, used_colours: Sequence[str]) -> str:
    """Return `preferred` if it is unused, or else a colour that suggests neither water nor vegetation."""
    return next(
        colour
        for colour in chain([preferred], map(get_default_colour, count(3)))
        if colour not in used_colours
    )


def choose_class_colours(names: Sequence[str]) -> list[str]:
    """Return a different colour for each name, using a conventional one, such as blue for water, where it exists."""
    palette_indices: dict[int, int] = {}
    for palette_index, pattern in _CONVENTIONAL_PATTERNS.items():
        matches = [
            index
            for index, name in enumerate(names)
            if index not in palette_indices and _is_name_match(name, pattern)
        ]
        palette_indices.update((index, palette_index) for index in matches[:1])
    # If any name has a conventional colour, the others skip the colours of water and vegetation.
    unused_indices = (
        palette_index
        for palette_index in count(3 if palette_indices else 0)
        if palette_index not in palette_indices.values()
    )
    return [
        get_default_colour(palette_indices[index] if index in palette_indices else next(unused_indices))
        for index in range(len(names))
    ]


def interpolate_colours(stops: Sequence[str], colour_count: int) -> list[str]:
    """Return `colour_count` evenly spaced colours of the ramp through `stops`."""
    import numpy as np  # the rest of this module is used where QGIS's numpy may be unusable

    channels = np.array([list(bytes.fromhex(stop[1:])) for stop in stops]).T
    interpolated = [
        np.interp(np.linspace(0, len(stops) - 1, colour_count), range(len(stops)), channel)
        for channel in channels
    ]
    return [format_hex_colour(rgb) for rgb in np.rint(interpolated).astype(int).T.tolist()]


def format_hex_colour(rgb: Iterable[int]) -> str:
    """Return 8-bit red, green and blue values as "#rrggbb"."""
    return "#" + bytes(rgb).hex()


def _is_name_match(name: str, pattern: str) -> bool:
    """Match `pattern` in a class name that is not negated, as "non-forest" is."""
    return bool(re.search(pattern, name.lower().replace("_", " "))) and not re.match(
        "no[nt]|非", name.lower()
    )
