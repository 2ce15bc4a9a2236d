import pytest
from terrasift.core.timeseries.land_cover import match_cover_class


@pytest.mark.parametrize(
    "name",
    [
        "Cleared forest",
        "Dry lake bed",
        "Other natural vegetation",
        "Burnt grassland",
        "Abandoned cropland",
        "Non-forest",
        "Tree crops",
        "Bosque talado",
        "干涸湖泊",
        "Open land",
    ],
)
def test_match_cover_class_rejects_name_with_unknown_qualifier(name):
    assert match_cover_class(name) is None


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Evergreen Needleleaf Forests", 1),
        ("Woody Savannas", 1),
        ("Savannas", 2),
        ("2 - Open shrubland", 2),
        ("Cropland/Natural Vegetation Mosaics", 3),
        ("Tierras de cultivo", 3),
        ("红树林", 4),
        ("Urban and Built-up Lands", 5),
        ("Other", 6),
        ("Bare soil", 6),
        ("Open water", 7),
    ],
)
def test_match_cover_class_accepts_neutral_qualifiers(name, expected):
    assert match_cover_class(name) == expected
