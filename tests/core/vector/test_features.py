import json

import pytest
from rasterio.crs import CRS
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.vector.features import Features

RING = [[0, 0], [0, 1], [1, 1], [0, 0]]
POLYGON = {"type": "Polygon", "coordinates": [RING]}
FEATURE = {"type": "Feature", "geometry": POLYGON, "properties": None}
ESRI = {
    "geometryType": "esriGeometryPolygon",
    "spatialReference": {"wkid": 4326},
    "fields": [],
    "features": [{"attributes": {}, "geometry": {"rings": [RING]}}],
}


def write_json(directory, content):
    (directory / "area.json").write_text(json.dumps(content))
    return directory / "area.json"


@pytest.mark.parametrize(
    "content", [POLYGON, FEATURE, {"type": "FeatureCollection", "features": [FEATURE]}, ESRI]
)
def test_from_input_reads_polygon_from_each_json_layout(tmp_path, content):
    features = Features.from_input(write_json(tmp_path, content))
    geometries = [item["geometry"] for item in features.items]
    assert json.loads(json.dumps(geometries)) == [POLYGON]  # with pyogrio, coordinates are tuples
    assert "WGS 84" in CRS.from_user_input(features.crs).to_wkt()


@pytest.mark.parametrize("content", [[1, 2], {"name": "area"}])
def test_from_input_rejects_json_without_geometry(tmp_path, content):
    with pytest.raises(TerraSiftError, match="cannot be read as a vector file"):
        Features.from_input(write_json(tmp_path, content))


def test_from_input_matches_coordinate_columns_by_name(tmp_path):
    rows = [{"lon": 10, "lat": 50}, {"lat": 51, "lon": 11}]
    content = {
        "type": "FeatureCollection",
        "features": [{"geometry": None, "properties": row} for row in rows],
    }
    points = Features.from_input(write_json(tmp_path, content)).items
    assert [point["geometry"]["coordinates"] for point in points] == [[10, 50], [11, 51]]


@pytest.mark.parametrize("name", ["fid", "OBJECTID"])
def test_primary_key_is_rejected_as_class_field(name):
    features = Features(
        [{"geometry": None, "properties": {name: index, "cover": "sand"}} for index in (1, 2)]
    )
    with pytest.raises(TerraSiftError, match=r"feature id.*CLASS_FIELD.*: cover"):
        features.get_class_values(name)


@pytest.mark.parametrize(("name", "values"), [("id", [1, 2, 3]), ("gid", [1, 1, 2])])
def test_other_integer_field_is_accepted_as_class_field(name, values):
    features = Features([{"geometry": None, "properties": {name: value}} for value in values])
    assert features.get_class_values(name) == values
