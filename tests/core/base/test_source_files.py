"""The files that each kind of source string reaches."""

import pytest
from terrasift.core.base.source_files import list_source_files


@pytest.mark.parametrize(
    "template",
    [
        "{path}",
        "{path}|layername=a",
        "{path}|option:KEY=1",
        "/vsizip/{path}/inner/a.tif",
        "/vsizip/{{{path}}}/a.tif",
        "/vsitar//vsigzip/{path}/a.tif",
        "zip://{path}!a.tif",
        "{uri}?type=csv",
        "vrt://{path}?bands=1",
        'NETCDF:"{path}":ndvi',
        "GPKG:{path}:tiles",
        "GTIFF_DIR:2:{path}",
        "/vsisubfile/0_10,{path}",
        "<VRTDataset><SourceFilename>{path}</SourceFilename></VRTDataset>",
    ],
)
def test_connection_string_reaches_its_file(tmp_path, template):
    path = tmp_path.resolve() / "a b.dat"
    path.touch()
    assert list_source_files([template.format(path=path, uri=path.as_uri())]) == {path}


def test_cyclic_vrts_resolve_to_their_sources_and_sidecars(tmp_path):
    directory = tmp_path.resolve()
    (directory / "inner").mkdir()
    expected = {
        directory / name for name in ("a&b.shp", "a&b.dbf", "a&b.qml", "outer.vrt", "inner/no_suffix")
    }
    for path in [*expected, directory / "a&b.csv"]:
        path.touch()
    (directory / "outer.vrt").write_text(
        "<VRTDataset><SourceDataset>inner/no_suffix</SourceDataset></VRTDataset>"
    )
    (directory / "inner/no_suffix").write_text(
        '<OGRVRTDataSource><SrcDataSource relativeToVRT="1">../a&amp;b.shp</SrcDataSource>'
        "<SrcDataSource>../outer.vrt</SrcDataSource></OGRVRTDataSource>"
    )
    assert list_source_files([str(directory / "outer.vrt")]) == expected


def test_directory_reaches_products_but_no_other_file(tmp_path):
    directory = tmp_path.resolve()
    expected = {directory / name for name in ("a.tar", "b.SAFE/manifest.safe", "b.SAFE/measurement/vv.tiff")}
    for path in [*expected, directory / "map.tif", directory / "b.SAFE/map.tif"]:
        path.parent.mkdir(exist_ok=True, parents=True)
        path.touch()
    assert list_source_files([str(directory)]) == expected
