import pytest
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.legend import Legend


@pytest.mark.parametrize(
    ("labels", "codes", "names", "dtype"),
    [
        ([3, 0, 3.0, " 7 "], [0, 3, 7], ["0", "3", "7"], "uint8"),
        ([311, 255], [255, 311], ["255", "311"], "uint16"),
        ([5, -1, 10], [1, 2, 3], ["-1", "5", "10"], "uint8"),
        ([1, 70000], [1, 2], ["1", "70000"], "uint8"),
        ([1.5, 2.0], [1, 2], ["1.5", "2"], "uint8"),
        (
            ["Forest", "forest ", "沙地", "água", "Bare\tsoil"],
            [1, 2, 3, 4],
            ["Bare soil", "Forest", "água", "沙地"],
            "uint8",
        ),
    ],
)
def test_from_labels_derives_classes_from_field_values(labels, codes, names, dtype):
    legend = Legend.from_labels(labels)
    assert (legend.codes, legend.names, legend.dtype) == (codes, names, dtype)
    assert Legend.from_dict(legend.to_dict()) == legend


def test_with_desert_keeps_order_of_names_and_codes():
    legend = Legend.from_labels(["dune", "grass", "salt"])
    assert legend.with_desert([" SALT", "1"]).desert == (3, 1)


def test_with_desert_rejects_unknown_class():
    legend = Legend.from_labels(["dune", "grass", "salt"])
    with pytest.raises(TerraSiftError, match='no class "sand"; choose from: dune, grass, salt'):
        legend.with_desert(["sand"])


def test_from_labels_assigns_distinct_conventional_colours():
    legend = Legend.from_labels(["Forest", "NonForest", "deep_water", "shallow water", "沙地"])
    colours = dict(zip(legend.names, legend.classes))
    assert len(set(legend.colours)) == 5
    assert [
        max(range(3), key=colours[name].rgb.__getitem__) for name in ("沙地", "Forest", "deep_water")
    ] == [0, 1, 2]
