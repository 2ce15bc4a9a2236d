"""Formatting the Python call that reproduces a run."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Mapping

from ..raster.source import RasterSource

# These are matched by name, because their modules import this one.
_PUBLIC_INPUT_TYPES = ("Imagery", "MapOutput", "Series")


def format_call(function: Callable[..., object], arguments: Mapping[str, object]) -> str:
    """Return the source code of a call to `terrasift.<function>`, omitting arguments that have their default."""
    parameters = inspect.signature(function).parameters
    keywords = (
        f"{name}={text}"
        for name, value in arguments.items()
        if (text := format_argument(value)) != format_argument(parameters[name].default)
    )
    return f"terrasift.{function.__name__}({', '.join(keywords)})"


def format_argument(value: object) -> str:
    """Return the source code of a value. Data in memory, including GeoJSON, is shown as `<type name>`."""
    if isinstance(value, (list, tuple)) and not (value and isinstance(value[0], Mapping)):
        return f"[{', '.join(map(format_argument, value))}]"
    if isinstance(value, (os.PathLike, RasterSource)):
        return repr(str(getattr(value, "path", value)))
    if type(value).__name__ in _PUBLIC_INPUT_TYPES:
        return format_call(type(value), vars(value))
    is_literal = (
        value is None
        or isinstance(value, (str, int, float))
        or (isinstance(value, dict) and "type" not in value)
    )
    return repr(value) if is_literal else f"<{type(value).__name__}>"
