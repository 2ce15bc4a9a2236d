import pytest
from terrasift.core.imagery.dates import SceneDate
from terrasift.core.timeseries.seasons import DateRange, Season


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        (["6-9"], (6, 7, 8, 9)),
        (["Nov – Feb"], (11, 12, 1, 2)),
        ([1, 2, 12], (12, 1, 2)),
        (["6至8月"], (6, 7, 8)),
        (["abril a junio"], (4, 5, 6)),
        (["7-6"], (7, 8, 9, 10, 11, 12, 1, 2, 3, 4, 5, 6)),
    ],
)
def test_season_parse_returns_months_in_seasonal_order(entries, expected):
    assert Season.parse(entries).months == expected


@pytest.mark.parametrize(
    ("date", "expected"),
    [("2023-03-15", False), ("2023-11-01", True), ("2024-03-31", True), ("2024-11-01", False)],
)
def test_year_stands_for_season_that_begins_in_it(date, expected):
    assert DateRange.parse(2023, 2023, ["11-3"]).contains(SceneDate.parse(date)) is expected
