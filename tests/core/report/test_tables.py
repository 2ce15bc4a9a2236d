from terrasift.core.base.table import Table
from terrasift.core.report.tables import FormattedTable


def format_rows(columns, rows):
    return FormattedTable.from_table(Table(dict.fromkeys(columns, float), rows)).rows


def test_area_columns_share_unit_and_decimals():
    rows = format_rows(["gain_km2", "loss_km2"], [(36.12, 0.00751), (1.5, 0.0)])
    assert rows == [("36.1200", "0.0075"), ("1.5000", "0.0000")]


def test_small_areas_are_converted_to_square_metres():
    table = FormattedTable.from_table(Table({"area_km2": float}, [(0.0036,), (0.0007509,)]))
    assert table.headings == ["Area (m²)"]
    assert table.rows == [("3,600",), ("751",)]


def test_positive_value_below_precision_is_not_shown_as_zero():
    assert format_rows(["percent"], [(99.99,), (0.01,), (0.0,)]) == [("100.0",), ("< 0.1",), ("0.0",)]


def test_columns_of_similar_magnitude_have_same_decimals():
    assert format_rows(["BP", "GA-BP", "loss"], [(1.0, 0.94354, 0.001234)]) == [
        ("1.000", "0.944", "0.001234")
    ]
