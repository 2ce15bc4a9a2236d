"""Parsing of the lists that users type into a text box."""

import pytest
from terrasift.processing_provider.list_parsing import parse_bands, split_items


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (None, []),
        ("sand, dune,", ["sand", "dune"]),
        ("sand, fixed; dune", ["sand, fixed", "dune"]),
        ("沙地，草地、水体", ["沙地", "草地", "水体"]),
        ([1, "2, 3"], ["1", "2", "3"]),
    ],
)
def test_split_items_returns_trimmed_items(value, expected):
    assert split_items(value) == expected


@pytest.mark.parametrize(
    ("items", "expected"),
    [(["2-4"], [2, 3, 4]), (["4 - 2"], [4, 3, 2]), (["1 3.0"], [1, 3]), (["nir", "-1"], ["nir", -1])],
)
def test_parse_bands_expands_ranges_and_keeps_names(items, expected):
    assert parse_bands(items) == expected
