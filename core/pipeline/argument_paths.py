"""The paths in a workflow's arguments, which the staging must know before any file is opened."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass

from rasterio.io import DatasetReaderBase

from ..base import parameters
from ..raster.source import RasterSource
from ..vector.features import Features
from .staging import Staging

_INPUT_TYPES = (
    parameters.RasterInput,
    parameters.RasterList,
    parameters.NumberOrRaster,
    parameters.VectorInput,
    parameters.FileInput,
    parameters.DirectoryInput,
)


def register_argument_paths(
    arguments: Mapping[str, object], specification: parameters.Specification, staging: Staging
) -> None:
    """Register every input, including those that the workflow will skip, and the output directory if any."""
    declared = [parameter for parameter in specification.parameters.values() if parameter.argument]
    output_names = {
        str(parameter.argument).partition(".")[0]
        for parameter in declared
        if isinstance(parameter, parameters.Destination)
    }
    inputs = {}
    for parameter in declared:
        name, _, field_name = str(parameter.argument).partition(".")
        if isinstance(parameter, _INPUT_TYPES) and name in output_names:  # such as the zones of a `MapOutput`
            inputs[field_name] = getattr(arguments.get(name), field_name, None)
        elif isinstance(parameter, _INPUT_TYPES):
            inputs[name] = arguments.get(name)
    staging.register_inputs(_iter_paths(list(inputs.values())))
    for parameter in declared:
        if isinstance(parameter, parameters.DirectoryDestination):
            for directory in _iter_paths(arguments.get(str(parameter.argument))):
                named_outputs = _iter_paths([arguments.get(name) for name in output_names])
                staging.register_output_directory(directory, named_outputs)


def _iter_paths(value: object) -> Iterator[str]:
    """Yield the paths or connection strings within an argument, such as a list of `Imagery`."""
    if isinstance(value, (str, os.PathLike)):
        yield os.fspath(value)
    elif isinstance(value, (RasterSource, Features)):
        yield from _iter_paths(value.path)
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from _iter_paths(item)
    elif is_dataclass(value):
        for field in fields(value):
            yield from _iter_paths(getattr(value, field.name))
    elif isinstance(value, DatasetReaderBase):
        yield getattr(value, "src_dataset", value).name  # a WarpedVRT has a source dataset
    elif hasattr(value, "GetDescription"):  # an osgeo.gdal.Dataset
        yield value.GetDescription()
    elif hasattr(value, "coords"):  # xarray
        yield from _iter_paths(getattr(value, "encoding", {}).get("source"))
