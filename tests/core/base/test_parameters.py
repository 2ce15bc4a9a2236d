"""Validation of Python arguments by their declared types."""

import math
from pathlib import Path

import numpy as np
import pytest
from terrasift import TerraSiftError
from terrasift.core.base.parameters import (
    BandList,
    Boolean,
    Choice,
    FileInput,
    Integer,
    Number,
    RasterList,
    Specification,
)
from terrasift.core.pipeline.run import LOCAL, workflow

COUNT = Integer("COUNT", "", default=5, minimum=1, maximum=9)
PRECISION = Number("PRECISION", "", minimum=0.2, maximum=25, zero_is_unset=True, optional=True)
NODATA = Number("NODATA", "", optional=True)
GRADED = Boolean("GRADED", "")
METHOD = Choice("METHOD", "", options={"PFC": "", "FCM": ""})
FIT = Choice("FIT", "", argument="every_pixel", options={False: "", True: ""})
BANDS = BandList("BANDS", "")
INPUTS = RasterList("INPUTS", "")
MODEL = FileInput("MODEL", "")


@pytest.mark.parametrize(
    ("parameter", "value", "expected"),
    [
        (COUNT, np.uint8(3), 3),
        (PRECISION, np.float32(0.5), 0.5),
        (PRECISION, 2, 2),
        (PRECISION, 0, None),
        (PRECISION, None, None),
        (GRADED, np.True_, True),
        (METHOD, "FCM", "FCM"),
        (BANDS, "red", ["red"]),
        (BANDS, np.array([4, 3]), [4, 3]),
        (BANDS, None, []),
        (INPUTS, Path("a.tif"), [Path("a.tif")]),
        (MODEL, Path("a.json"), Path("a.json")),
    ],
)
def test_validate_returns_normal_form(parameter, value, expected):
    actual = parameter.validate(value)
    assert (actual, type(actual)) == (expected, type(expected))


def test_validate_takes_an_array_as_one_raster():
    array = np.zeros((3, 4, 4))
    [raster] = INPUTS.validate(array)
    assert raster is array


def test_unbounded_number_accepts_nan():
    assert math.isnan(NODATA.validate(math.nan))


@pytest.mark.parametrize(
    ("parameter", "value", "message"),
    [
        (GRADED, 7, "graded=7 has type int; expected bool"),
        (FIT, 1, "every_pixel=1 has type int; expected bool"),
        (COUNT, True, "count=True has type bool; expected int"),
        (COUNT, 2.0, "count=2.0 has type float; expected int"),
        (BANDS, [True], "bands=True has type bool; expected int"),
        (MODEL, 4, "model=4 has type int; expected path"),
        (COUNT, None, "count is missing"),
        (METHOD, None, "method is missing"),
        (COUNT, 10, "COUNT.*10.*1.*9"),
        (PRECISION, 0.1, r"PRECISION.*0\.1.*0\.2.*25"),
        (PRECISION, math.nan, "PRECISION.*nan"),
        (METHOD, "pfc", "METHOD.*pfc.*PFC.*FCM"),
    ],
)
def test_validate_names_the_parameter_and_its_value(parameter, value, message):
    with pytest.raises(TerraSiftError, match=message):
        parameter.validate(value)


def test_type_error_redacts_passwords():
    with pytest.raises(TerraSiftError) as error:
        COUNT.validate(f"https://user:secret{'x' * 100}@example.org/a.tif")
    assert "secret" not in str(error.value)


def test_workflow_validates_by_its_specification():
    @workflow(Specification("count_items", [COUNT]))
    def count_items(count=COUNT.default, *, run=LOCAL):
        return count

    with pytest.raises(TerraSiftError, match="COUNT"):
        count_items(0)


def test_bare_workflow_passes_arguments_unchanged():
    @workflow
    def echo_value(value, *, run=LOCAL):
        return value, run.settings

    assert echo_value((1, 2)) == ((1, 2), {"value": "[1, 2]"})
