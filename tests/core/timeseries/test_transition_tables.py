import numpy as np
import pytest
from support.unccd import CLASS_NAMES, CUSTOM_SIGNS, DEGRADED, EFFECTS
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.timeseries.transition_tables import read_transitions


def format_rows(rows, delimiter, newline="\n"):
    return newline.join(delimiter.join(row) for row in rows)


TITLED_MATRIX = [
    ["sep="],
    ["Our table"],
    [""],
    ["from \\ to", *CLASS_NAMES],
    *([name, *row] for name, row in zip(CLASS_NAMES, CUSTOM_SIGNS)),
]
REVERSED_MATRIX = [["", *"7654321"], *([str(code), *row[::-1]] for code, row in enumerate(CUSTOM_SIGNS, 1))]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        pytest.param(format_rows(CUSTOM_SIGNS, ","), "utf-8", id="headerless matrix"),
        pytest.param(format_rows(TITLED_MATRIX, ";", "\r\n"), "utf-8-sig", id="titled matrix"),
        pytest.param(
            format_rows(REVERSED_MATRIX, "\t").replace("-", "-1").replace("+", "1"),
            "utf-16",
            id="numeric matrix with reversed columns",
        ),
        pytest.param("to,from,effect\n3,2,-\n", "utf-8", id="list with the final class first"),
        pytest.param("effect,to_class,from_class\n-,3,2\n", "utf-8", id="list with the effect first"),
        pytest.param(
            "之后,之前,结果\n耕地,草地,退化\n", "utf-8", id="Chinese list with the final class first"
        ),
        pytest.param(
            format_rows([["to / from", *"1234567"], *zip("1234567", *CUSTOM_SIGNS)], ","),
            "utf-8",
            id="transposed matrix",
        ),
        pytest.param("之前,之后,结果\n草地,耕地,退化\n", "gb18030", id="Chinese list"),
        pytest.param(
            "antes;después;efecto\n 2 ; Tierras de cultivo ; Degradación\n\n", "cp1252", id="Spanish list"
        ),
    ],
)
def test_read_transitions_overrides_default_table(tmp_path, text, encoding):
    (tmp_path / "table.csv").write_bytes(text.encode(encoding))
    expected = EFFECTS.copy()
    expected[1, 2] = DEGRADED
    assert np.array_equal(read_transitions(tmp_path / "table.csv")[1:, 1:], expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2", "not a transition table"),
        ("2,3,worse", "not an effect"),
        ("2,3,-\n2,3,+", "contradicts"),
        ("2,3,-\nmoon,3,+", "does not name two"),
    ],
)
def test_read_transitions_rejects_invalid_table(tmp_path, text, message):
    (tmp_path / "table.csv").write_text(text)
    with pytest.raises(TerraSiftError, match=message):
        read_transitions(tmp_path / "table.csv")
