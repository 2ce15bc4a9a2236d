"""Formatting of numbers and areas."""

import pytest
from terrasift.core.base.number_format import format_area, format_number
from terrasift.core.i18n import set_language


@pytest.mark.parametrize(
    ("value", "expected"), [(32768.9, "32,769"), (14.4, "14.4"), (0.0123456, "0.01235"), (-0.0, "0")]
)
def test_format_number_rounds_to_significant_digits(value, expected):
    assert format_number(value) == expected


def test_format_area_uses_square_metres_for_small_area():
    assert format_area(3.2e-6) == "3.2\xa0m²"


def test_format_area_uses_precision_of_reference_area():
    assert format_area(2.591, reference_km2=13.05) == "2.59\xa0km²"


def test_format_number_uses_spanish_separators():
    set_language("es")
    try:
        assert format_number(-12345.678, 1) == "−12\xa0345,7"
    finally:
        set_language("en")
