import json
import math
import threading
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from terrasift.core.base.errors import NoValidPixelError, TerraSiftError, WriteError
from terrasift.core.base.table import PointTable
from terrasift.core.pipeline.steps import Step
from terrasift.processing_provider.rpc.serialisation import decode_value, encode_value

KEYS = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text(st.characters())
    | st.binary()
)
VALUES = st.recursive(
    KEYS, lambda item: st.lists(item) | st.tuples(item, item) | st.dictionaries(KEYS, item), max_leaves=15
)


def copy_through_json(value):
    return decode_value(json.loads(json.dumps(encode_value(value))))


@given(value=VALUES)
def test_builtin_values_round_trip(value):
    assert ascii(copy_through_json(value)) == ascii(value)


@pytest.mark.parametrize(
    "value",
    [PointTable({"名": str, "n": float}, [("a", math.inf)], [(1.5, 2.5)], None), Path("a b"), Step.MAP],
    ids=["dataclass", "path", "enum"],
)
def test_supported_objects_round_trip(value):
    assert copy_through_json(value) == value


def test_nan_round_trips():
    assert math.isnan(copy_through_json(math.nan))


def test_numpy_scalars_become_builtin_values():
    actual = copy_through_json(list(np.arange(2)))

    assert actual == [0, 1]
    assert type(actual[0]) is int


@pytest.mark.parametrize("value", [threading.Event(), len, np.zeros(2)], ids=["object", "function", "array"])
def test_unsupported_value_raises_type_error(value):
    with pytest.raises(TypeError, match="cannot be sent to another process"):
        encode_value([value])


@pytest.mark.parametrize(
    "error",
    [NoValidPixelError("all cloud"), WriteError(Path("map.tif"), "disk full"), ImportError("no numba")],
    ids=["subclass", "subclass with its own signature", "built-in"],
)
def test_exception_keeps_class_and_message(error):
    actual = copy_through_json(error)

    assert type(actual) is type(error)
    assert str(actual) == str(error)


def test_exception_of_unimported_class_becomes_its_base_class():
    error_class = type("UnimportedError", (TerraSiftError,), {"__module__": "terrasift.core.unimported"})

    assert type(copy_through_json(error_class("message"))) is TerraSiftError
