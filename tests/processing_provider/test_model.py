"""The Processing models that the plugin ships."""

import pytest
import rasterio
from qgis.core import QgsProcessingModelAlgorithm
from rasterio.warp import transform
from support.rasters import read_band
from terrasift.processing_provider.model import MODEL_DIRECTORY


def make_temporary_outputs(*names):
    return dict.fromkeys(names, "TEMPORARY_OUTPUT")


@pytest.mark.parametrize("path", sorted(MODEL_DIRECTORY.glob("*.model3")), ids=lambda path: path.stem)
def test_model_file_is_valid_and_uses_only_built_in_providers(qgis, path):
    model = QgsProcessingModelAlgorithm()

    assert model.fromFile(str(path))
    assert model.validate() == (True, [])
    providers = {step.algorithmId().split(":")[0] for step in model.childAlgorithms().values()}
    assert providers == {"terrasift", "native"}


def test_oilpatches_ranks_patches_and_locates_them_on_oil(process, sample_data):
    outputs = make_temporary_outputs("oil:OUTPUT", "oil:REPORT", "patches:POLYGONS")

    results = process("oilpatches", INPUT=sample_data["SAR"], **outputs)

    rows = sorted(results.read_rows("patches:POLYGONS"), key=lambda row: -row["area_km2"])
    assert rows
    assert [row["rank"] for row in rows] == list(range(1, len(rows) + 1))
    with rasterio.open(results["oil:OUTPUT"]) as oil_map:
        xs, ys = transform(
            "EPSG:4326", oil_map.crs, [row["lon"] for row in rows], [row["lat"] for row in rows]
        )
        assert all(value == [1] for value in oil_map.sample(zip(xs, ys)))


def test_clustersbyzone_areas_sum_to_zone_area(process, sample_data):
    results = process(
        "clustersbyzone",
        INPUT=sample_data["BEFORE"],
        ZONES=sample_data["ZONES"],
        ZONE_FIELD="zone",
        CLUSTERS=4,
        **make_temporary_outputs("clusters:OUTPUT", "zones:AREAS"),
    )

    rows = results.read_rows("zones:AREAS")
    for zone in ("West", "East"):
        assert sum(row["area_km2"] for row in rows if row["zone"] == zone) == pytest.approx(6 * 12, rel=1e-3)


def test_changebetweendates_sorts_transitions_by_area(process, sample_data):
    results = process(
        "changebetweendates",
        **{name: sample_data[name] for name in ("BEFORE", "AFTER", "TRAINING")},
        CLASS_FIELD="class",
        DESERT_CLASSES="sand",
        **make_temporary_outputs(
            "before:OUTPUT", "after:OUTPUT", "change:OUTPUT", "change:REPORT", "sorted:TRANSITIONS"
        ),
    )

    rows = results.read_rows("sorted:TRANSITIONS")
    assert rows[0]["to_name"] == "sand"
    assert all(row["from_class"] != row["to_class"] for row in rows)
    assert rows == sorted(rows, key=lambda row: -row["area_km2"])


def test_changebetweendates_writes_consistent_maps_and_an_interval(process, sample_data, tmp_path):
    paths = {f"{name}:OUTPUT": tmp_path / f"{name}.tif" for name in ("before", "after", "change")}
    process(
        "changebetweendates",
        **{name: sample_data[name] for name in ("BEFORE", "AFTER", "TRAINING")},
        CLASS_FIELD="class",
        **paths,
        **{"change:REPORT": tmp_path / "report.html", "sorted:TRANSITIONS": tmp_path / "changes.csv"},
    )

    before, after, change = map(read_band, paths.values())
    assert change.any()
    assert ((before != after) == change).all()
    assert "classified jointly" in (tmp_path / "report.html").read_text()
    assert "Net, lower bound" in (tmp_path / "report.html").read_text()
