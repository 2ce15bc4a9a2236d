"""CSV files and workbooks of coordinates as training points."""

import pytest
from qgis.core import QgsProcessingException
from rasterio.warp import transform
from support.rasters import LEFT, TOP, UTM, to_map_coordinates
from support.stripes import classify_stripes, get_pixel_counts

pytestmark = pytest.mark.usefixtures("qgis")

UTM_POINTS = [
    (*to_map_coordinates(column + 0.5, row + 0.5), name)
    for column, name in ((5, "água"), (30, "erva"), (50, "duna"))
    for row in (5, 30)
]
GEOGRAPHIC_POINTS = [
    (*(axis[0] for axis in transform(UTM, "EPSG:4326", [x], [y])), name) for x, y, name in UTM_POINTS
]
EXPECTED_PIXEL_COUNTS = {"duna": 800, "erva": 800, "água": 800}


def format_rows(template, points=GEOGRAPHIC_POINTS):
    return "".join(template.format(x=x, y=y, name=name) for x, y, name in points)


CSV_DIALECTS = {
    "projected": "x,y,class\n" + format_rows("{x},{y},{name}\n", UTM_POINTS),
    "decimal comma": "\ufeffLongitude;Latitude;Class\r\n"
    + format_rows("{x};{y};{name}\r\n;;\r\n").replace(".", ","),
    "white space": "class, lat, lon\n\n" + format_rows('{name} ," {y}",{x}\n') + "\n\n",
    "padded title": "Field survey,,\n,,\nlon,lat,class\n" + format_rows("{x},{y},{name}\n"),
    "unpadded title": "Field survey\nlon;lat;class\n" + format_rows("{x};{y};{name}\n"),
}


@pytest.mark.parametrize("dialect", CSV_DIALECTS)
def test_csv_dialect_is_read_as_points(tmp_path, dialect):
    path = tmp_path / "points.csv"
    path.write_bytes(CSV_DIALECTS[dialect].encode())
    assert get_pixel_counts(classify_stripes(tmp_path, path)) == EXPECTED_PIXEL_COUNTS


def test_xlsx_is_read_as_points(process, tmp_path):
    csv_path, xlsx_path = tmp_path / "points.csv", tmp_path / "points.xlsx"
    csv_path.write_bytes(("lon,lat,class\n" + format_rows("{x},{y},{name}\n")).encode())
    process("native:savefeatures", INPUT=csv_path, OUTPUT=xlsx_path)
    assert get_pixel_counts(classify_stripes(tmp_path, xlsx_path)) == EXPECTED_PIXEL_COUNTS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"x,y,class\nNaN,2,x\n", "not a position"),
        (b"a,b,class\n1,2,x\n", "no coordinate columns"),
        (b"lon,lat,class\n123E,43N,x\n", '"123E", "43N".*not a position'),
        (f"x,y,class\n{LEFT + 5},{TOP - 5},água\n".encode("cp1252"), "UTF-8"),
        (b"lon,lat,class\n10,10,x\n11,11,y\n", "No labelled sample lies on"),
    ],
)
def test_invalid_csv_is_rejected_with_reason(tmp_path, content, message):
    path = tmp_path / "points.csv"
    path.write_bytes(content)
    with pytest.raises(QgsProcessingException, match=message):
        classify_stripes(tmp_path, path)
