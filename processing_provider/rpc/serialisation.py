"""Conversion of requests, responses and exceptions to and from JSON."""

from __future__ import annotations

import base64
import importlib
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields, is_dataclass
from enum import Enum
from pathlib import Path, PurePath
from typing import Any

Serialisable = Any  # a value of a type that `encode_value` accepts
Json = Any

_SCALAR_TYPES = frozenset({type(None), bool, int, float, str})
_COLLECTION_TYPES = {cls.__name__: cls for cls in (list, tuple, set, frozenset)}
_TRUSTED_PACKAGES = ("builtins", __name__.partition(".")[0])


class RemoteTracebackError(Exception):
    """The `__cause__` of an exception from the other process. Its message is the original traceback."""


def encode_value(value: Serialisable) -> Json:
    """Return a scalar unchanged, and any other value as a list that starts with a type tag.

    Accepted are the built-in collections, bytes, paths, numpy scalars, exceptions, built-in classes, and
    TerraSift's dataclasses and enumerations. Any other type raises TypeError.
    """
    cls = type(value)
    if cls in _SCALAR_TYPES:
        return value
    if cls in (list, tuple, set, frozenset):
        # Testing for scalars here saves a call for each cell of a large table.
        return [
            cls.__name__,
            *[item if type(item) in _SCALAR_TYPES else encode_value(item) for item in value],
        ]
    if isinstance(value, dict):
        return ["dict", encode_value(list(value)), encode_value(list(value.values()))]
    if isinstance(value, (bytes, bytearray)):
        return ["bytes", base64.b64encode(value).decode()]
    if isinstance(value, PurePath):
        return ["path", str(value)]
    if cls.__module__ == "numpy" and getattr(value, "shape", None) == ():
        return encode_value(value.item())
    if isinstance(value, BaseException):
        bases = [(base.__module__, base.__name__) for base in cls.__mro__ if _is_trusted(base)]
        trace = "".join(traceback.format_exception(cls, value, value.__traceback__))
        return ["exception", encode_value(bases), str(value), trace]
    if isinstance(value, type) and _is_trusted(value):
        return ["class", value.__module__, value.__name__]
    if isinstance(value, Enum) and _is_trusted(cls):
        return ["enum", encode_value(cls), value.name]
    if is_dataclass(cls) and _is_trusted(cls):
        state = {field.name: getattr(value, field.name) for field in fields(cls)}
        return ["dataclass", encode_value(cls), encode_value(state)]
    raise TypeError(f"a value of type {cls.__module__}.{cls.__qualname__} cannot be sent to another process")


def decode_value(content: Json) -> Serialisable:
    """Return the value that `encode_value` converted to `content`."""
    if type(content) is not list:
        return content
    tag, items = content[0], [decode_value(item) if type(item) is list else item for item in content[1:]]
    return _COLLECTION_TYPES[tag](items) if tag in _COLLECTION_TYPES else _DECODERS[tag](*items)


def _is_trusted(cls: type) -> bool:
    """Return whether both processes have the same definition of a class."""
    return cls.__module__.partition(".")[0] in _TRUSTED_PACKAGES


def _decode_dataclass(cls: type, state: dict[str, object]) -> object:
    instance: object = object.__new__(cls)
    vars(instance).update(state)
    return instance


def _decode_exception(bases: list[tuple[str, str]], message: str, trace: str) -> BaseException:
    """Rebuild an exception as its most specific class that is already imported and can hold a message.

    No module is imported, as that of a subclass may import numba or rasterio.
    """
    for module_name, class_name in bases:
        with suppress(KeyError, AttributeError):
            cls = getattr(sys.modules[module_name], class_name)
            error = cls.__new__(cls)  # the signature of __init__ is unknown
            error.args = (message,)
            if message in str(error):
                break
    error.__cause__ = RemoteTracebackError(trace)
    return error


_DECODERS: dict[str, Callable[..., object]] = {
    "dict": lambda keys, values: dict(zip(keys, values)),
    "bytes": base64.b64decode,
    "path": Path,
    "exception": _decode_exception,
    "class": lambda module_name, name: getattr(importlib.import_module(module_name), name),
    "enum": lambda cls, name: cls[name],
    "dataclass": _decode_dataclass,
}
