"""Plots of a raster on matplotlib axes, for notebooks."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.packages import convert_import_errors
from ..i18n import tr
from ..legend import Legend
from ..raster.source import RasterSource
from .images import colour_classes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_PLOT_SIZE = 1400
MAX_LEGEND_ENTRIES = 20
_RGB_BAND_NAMES = ("red", "green", "blue")


def plot_raster(source: RasterSource, axes: Axes | None) -> Axes:
    """Plot a class map with its legend, reflectance in true colour, or else the first band; return the axes."""
    with convert_import_errors():
        from matplotlib import pyplot
        from matplotlib.patches import Patch

    axes = axes or pyplot.subplots(layout="constrained")[1]
    with source.open() as dataset:
        legend, names, transform = Legend.from_tags(dataset.tags()), dataset.descriptions, dataset.transform
        bands = (
            [names.index(colour) + 1 for colour in _RGB_BAND_NAMES]
            if set(_RGB_BAND_NAMES) <= set(names)
            else [1]
        )
        step = -(-max(dataset.shape) // MAX_PLOT_SIZE)
        values = dataset.read(
            bands, out_shape=(len(bands), -(-dataset.height // step), -(-dataset.width // step))
        )
        values = values[:, ::-1] if transform.e > 0 and not transform.is_identity else values
        is_upright = not (transform.is_identity or transform.b or transform.d)
        left, bottom, right, top = dataset.bounds if is_upright else (0, dataset.height, dataset.width, 0)
    image_options: dict[str, Any] = {
        "extent": (left, right, *(sorted((bottom, top)) if is_upright else (bottom, top))),
        "interpolation": "nearest",
    }
    if legend:
        class_indices = np.full(legend.nodata + 1, len(legend.classes))
        class_indices[legend.codes] = range(len(legend.classes))
        axes.imshow(colour_classes(class_indices[values[0]], legend), **image_options)
        legend_patches = [
            Patch(color=entry.colour, label=entry.name.replace("$", r"\$"))
            for entry in legend.classes[:MAX_LEGEND_ENTRIES]
        ]
        if (values[0] == legend.nodata).any():
            legend_patches.append(Patch(facecolor="none", edgecolor="grey", label=tr("No data")))
        axes.legend(handles=legend_patches, loc="upper left", bbox_to_anchor=(1, 1))
    elif len(values) == 3:
        colours = np.nan_to_num(values / np.nanpercentile(values, 98), nan=1)
        axes.imshow(colours.clip(0, 1).transpose(1, 2, 0), **image_options)
    else:
        axes.figure.colorbar(axes.imshow(values[0], **image_options), ax=axes, label=names[0])
    return axes
