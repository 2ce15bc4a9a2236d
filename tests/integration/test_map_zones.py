"""ZONES and ZONE_FIELD of the algorithms that write a class map."""

import json
import re

import numpy as np
import pytest
import terrasift
from support.rasters import make_box, write_raster
from terrasift import MapOutput


@pytest.fixture(scope="module")
def sample_files(tmp_path_factory):
    return terrasift.sample_data(tmp_path_factory.mktemp("samples"))


def test_every_class_map_algorithm_has_zones(qgis):
    from qgis.core import QgsApplication

    for algorithm in QgsApplication.processingRegistry().providerById("terrasift").algorithms():
        if hasattr(algorithm, "specification") and algorithm.parameterDefinition("AREAS"):
            assert algorithm.parameterDefinition("ZONE_FIELD"), algorithm.name()


@pytest.mark.parametrize("algorithm", ["multithreshold", "desertindices", "detectchange"])
def test_areas_by_zone_equal_those_of_classareas(process, sample_files, tmp_path, algorithm):
    zoning = {"ZONES": sample_files["zones"], "ZONE_FIELD": "zone"}
    class_map, report = tmp_path / "map.tif", tmp_path / "report.html"
    parameters = {"INPUT": sample_files["before"], "OUTPUT": class_map, "MIN_PATCH": 20_000}
    if algorithm == "desertindices":
        parameters.update(OUTPUT=tmp_path / "indices.tif", GRADES=class_map)
    elif algorithm == "detectchange":
        for date in ("before", "after"):
            parameters[date.upper()] = terrasift.desert_indices(sample_files[date]).map.path

    results = process(algorithm, **parameters, **zoning, REPORT=report)

    rows = json.loads(results["AREAS_JSON"])
    assert rows == json.loads(process("classareas", INPUT=class_map, **zoning)["AREAS_JSON"])
    assert sum(row["area_km2"] for row in rows) == pytest.approx(results["VALID_KM2"])
    assert "<h2>Zones</h2>" in report.read_text()
    assert ">West</text>" in report.read_text()


def test_zone_name_is_inside_visible_part_of_zone(tmp_path):
    report = tmp_path / "report.html"
    zones = [make_box(-500, 0, 40, 100, name="<West>"), make_box(40, 60, 100, 100, name="South")]
    output = MapOutput(report=report, zones=zones, zone_field="name")

    result = terrasift.relabel(
        write_raster(tmp_path / "map.tif", np.ones((100, 100), np.uint8)), output, classes="1=a"
    )

    matches = re.findall(r'<text x="([\d.]+)" y="([\d.]+)">(&lt;West&gt;|South)<', report.read_text())
    positions = {name: (float(x), float(y)) for x, y, name in matches}
    assert positions["&lt;West&gt;"] == pytest.approx((200, 500), abs=10)
    assert positions["South"] == pytest.approx((700, 800), abs=10)
    assert result.map.area_table.column("pixels") == [4000, 2400]
