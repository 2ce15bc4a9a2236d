"""Writing outputs never destroys an input or unrelated data."""

import shutil
import sqlite3
import zipfile
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import pytest
import rasterio
import terrasift
from osgeo import gdal, ogr
from qgis.core import (
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingOutputLayerDefinition,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)
from support.outputs import USER_STYLE, lock_file, read_tree
from support.rasters import make_class_blobs, simulate_imagery, write_raster
from support.series import simulate_grassland, write_observation
from terrasift.core.legend import Legend
from terrasift.processing_provider.ogr_tables import write_table

SCENE = simulate_imagery(make_class_blobs((60, 60), 3))


@pytest.fixture
def geopackage(data, tmp_path):
    """A writable GeoPackage with the training layer "train"."""
    return shutil.copyfile(data / "cases/ee_cloud_zero/train.gpkg", tmp_path / "work.gpkg")


@pytest.fixture
def png_path(tmp_path):
    return write_raster(tmp_path / "a.png", (SCENE[:3] // 8).astype(np.uint8), driver="PNG")


def count_features(path, layer_name):
    return QgsVectorLayer(f"{path}|layername={layer_name}").featureCount()


@pytest.mark.parametrize("uri", ["ogr:dbname='{}' table=\"Train\" (geom)", "{}|layername=train"])
def test_output_cannot_overwrite_training_layer(process, data, geopackage, tmp_path, uri):
    feature_count = count_features(geopackage, "train")
    parameters = {
        "INPUT": data / "cases/ee_cloud_zero/s2.tif",
        "TRAINING": geopackage,
        "CLASS_FIELD": "cls",
        "OUTPUT": tmp_path / "map.tif",
        "METHOD": 3,
    }
    with pytest.raises(QgsProcessingException, match="also an input"):
        process("classifydesertification", POLYGONS=uri.format(geopackage), **parameters)
    assert count_features(geopackage, "train") == feature_count > 0
    assert not (tmp_path / "map.tif").exists()


def test_output_to_geopackage_replaces_only_its_layer(process, geopackage, tmp_path):
    feature_count = count_features(geopackage, "train")
    for cluster_count in (2, 3):
        results = process(
            "fuzzycluster",
            INPUT=write_raster(tmp_path / "scene.tif", SCENE),
            CLUSTERS=cluster_count,
            OUTPUT=tmp_path / "map.tif",
            AREAS=geopackage,
        )
        assert count_features(geopackage, "train") == feature_count
        assert count_features(geopackage, "work_areas") == cluster_count
        assert len(results.read_rows("AREAS")) == cluster_count


def test_output_cannot_overwrite_dbf_of_input_shapefile(process, data, tmp_path):
    directory = shutil.copytree(data / "lc-chiapas-landsat7", tmp_path / "in", copy_function=shutil.copyfile)
    directory.chmod(0o755)
    with pytest.raises(QgsProcessingException, match="also an input"):
        process(
            "classareas",
            INPUT=directory / "training_data.tif",
            ZONES=directory / "training_data.shp",
            AREAS=directory / "training_data.dbf",
        )


def test_output_cannot_overwrite_workbook_with_other_sheets(process, data, tmp_path):
    workbook = shutil.copyfile(data / "cases/point_tables/second_sheet.xlsx", tmp_path / "survey.xlsx")
    with pytest.raises(QgsProcessingException, match="would be lost"):
        process("classareas", INPUT=data / "cases/point_tables/map.tif", AREAS=workbook)


def test_output_can_overwrite_generated_workbook(process, data, tmp_path):
    for _ in range(2):
        process("classareas", INPUT=data / "cases/point_tables/map.tif", AREAS=tmp_path / "areas.xlsx")


def test_output_with_stem_of_input_can_be_overwritten(png_path):
    for cluster_count in (2, 3):
        result = terrasift.fuzzy_cluster(png_path, png_path.with_suffix(".tif"), clusters=cluster_count)
        assert result.map.read().max() == cluster_count


def test_output_cannot_overwrite_style_of_input(png_path):
    terrasift.fuzzy_cluster(png_path, png_path.with_suffix(".tif"), clusters=2)
    png_path.with_suffix(".qml").write_text("<!DOCTYPE qgis><qgis/>")
    with pytest.raises(terrasift.TerraSiftError, match="input's style"):
        terrasift.fuzzy_cluster(png_path, png_path.with_suffix(".tif"))


def test_raster_outputs_use_deflate_compression(tmp_path):
    terrasift.fuzzy_cluster(SCENE, tmp_path / "map.tif", membership=tmp_path / "membership.tif")
    for name in ("map.tif", "membership.tif"):
        with rasterio.open(tmp_path / name) as dataset:
            assert dataset.compression.name == "deflate"


@pytest.fixture
def class_map(tmp_path):
    return terrasift.fuzzy_cluster(SCENE, tmp_path / "classes.tif", clusters=3).map.path


def add_layer(path, name="Budget"):
    dataset = ogr.Open(str(path), 1)
    dataset.CreateLayer(name)


def edit_cell(path):
    """Change a text, and keep the document properties as a spreadsheet program does."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content.replace(b"Cluster 1", b"Dunes"))


def write_settings_sheet(path):
    path.unlink()
    dataset = ogr.GetDriverByName("XLSX").CreateDataSource(str(path))
    write_table(dataset, "Settings", {"name": str, "value": str}, [(("price", "high"), None)])


@pytest.mark.parametrize("edit", [add_layer, edit_cell, write_settings_sheet])
def test_workbook_with_content_of_user_is_preserved(process, class_map, tmp_path, edit):
    parameters = {
        "INPUT": class_map,
        "CLUSTERS": 2,
        "OUTPUT": tmp_path / "map.tif",
        "WORKBOOK": tmp_path / "book.xlsx",
    }
    process("fuzzycluster", **parameters)
    edit(tmp_path / "book.xlsx")
    expected = read_tree(tmp_path)
    with pytest.raises(QgsProcessingException, match="would be lost"):
        process("fuzzycluster", **parameters)
    assert read_tree(tmp_path) == expected


def test_sink_keeps_empty_sheet_of_user(process, class_map, tmp_path):
    process("classareas", INPUT=class_map, AREAS=tmp_path / "areas.xlsx")
    add_layer(tmp_path / "areas.xlsx")
    with pytest.raises(QgsProcessingException, match="Budget, which would be lost"):
        process("classareas", INPUT=class_map, AREAS=tmp_path / "areas.xlsx")


def test_monitoring_with_workbook_writes_report(process, tmp_path):
    scenes = [
        write_observation(tmp_path / f"{year}.tif", simulate_grassland((32, 32), year))
        for year in (2015, 2020)
    ]
    results = process(
        "monitordesertification", INPUTS=scenes, OUTPUT_FOLDER=tmp_path / "out", WORKBOOK=tmp_path / "a.xlsx"
    )
    assert Path(results["REPORT"]) == tmp_path / "out/report.html"
    assert "<h1>" in Path(results["REPORT"]).read_text("utf-8")


def test_statistics_that_qgis_caches_do_not_prevent_replacement(qgis, class_map):
    layer = QgsRasterLayer(str(class_map))
    layer.dataProvider().histogram(1)
    del layer
    gdal.Info(str(class_map), stats=True)
    auxiliary_file = class_map.with_suffix(".tif.aux.xml")
    assert all(text in auxiliary_file.read_text() for text in ("<Histograms>", "STATISTICS_MAXIMUM"))
    terrasift.fuzzy_cluster(SCENE, class_map, clusters=2)
    assert "<Histograms>" not in auxiliary_file.read_text()


def test_metadata_that_gdal_adds_to_auxiliary_file_is_preserved(class_map):
    gdal.Open(str(class_map)).SetMetadataItem("AUTHOR", "the user")
    with pytest.raises(terrasift.TerraSiftError, match=r"did not write, in classes\.tif\.aux\.xml"):
        terrasift.fuzzy_cluster(SCENE, class_map, clusters=2)


def test_style_of_user_in_geopackage_is_preserved(process, class_map, tmp_path):
    path = tmp_path / "points.gpkg"
    process("samplepoints", INPUT=class_map, COUNT=30, OUTPUT=path)
    QgsVectorLayer(str(path)).saveStyleToDatabase("for print", "", False, "")
    results = process("samplepoints", INPUT=class_map, COUNT=40, OUTPUT=path)
    assert "for print" in results.get_layer("OUTPUT").listStylesInDatabase()[2]
    assert results.get_layer("OUTPUT").featureCount() == 40


def test_style_of_user_next_to_points_is_preserved(process, class_map, tmp_path):
    (tmp_path / "points.qml").write_bytes(USER_STYLE)
    expected = read_tree(tmp_path)
    with pytest.raises(QgsProcessingException, match=r"did not write, in points\.qml"):
        process("samplepoints", INPUT=class_map, OUTPUT=tmp_path / "points.shp")
    assert read_tree(tmp_path) == expected


def test_labelled_points_are_preserved(process, class_map, tmp_path):
    path = tmp_path / "points.gpkg"
    process("samplepoints", INPUT=class_map, OUTPUT=path)
    ogr.Open(str(path), 1).ExecuteSQL("UPDATE points SET reference = 'Cluster 1' WHERE fid = 1")
    with pytest.raises(QgsProcessingException, match='your values in the field "reference"'):
        process("samplepoints", INPUT=class_map, OUTPUT=path)


def test_layer_of_user_with_the_default_table_name_is_preserved(process, class_map, geopackage, tmp_path):
    add_layer(geopackage, "work_areas")
    expected = read_tree(tmp_path)
    with pytest.raises(QgsProcessingException, match="work_areas, which would be lost"):
        process("classareas", INPUT=class_map, AREAS=geopackage)
    assert read_tree(tmp_path) == expected


def test_table_that_a_vrt_input_reads_is_preserved(process, data, geopackage, tmp_path):
    (tmp_path / "zones.vrt").write_text(
        f'<OGRVRTDataSource><OGRVRTLayer name="zones"><SrcDataSource>{geopackage}</SrcDataSource>'
        "<SrcLayer>train</SrcLayer></OGRVRTLayer></OGRVRTDataSource>"
    )
    with pytest.raises(QgsProcessingException, match="also an input"):
        process(
            "fuzzycluster",
            INPUT=data / "cases/ee_cloud_zero/s2.tif",
            CLUSTERS=2,
            AREA=tmp_path / "zones.vrt",
            OUTPUT=tmp_path / "map.tif",
            AREAS=f"{geopackage}|layername=train",
        )


@pytest.mark.parametrize("failure", ["locked map", "locked database", "second table"])
def test_tables_and_files_are_committed_together(process, geopackage, tmp_path, monkeypatch, failure):
    monkeypatch.setenv("SQLITE_BUSY_TIMEOUT", "1")
    scene, output = write_raster(tmp_path / "scene.tif", SCENE), tmp_path / "map.tif"
    parameters = {"INPUT": scene, "OUTPUT": output, "AREAS": geopackage, "POLYGONS": geopackage}
    process("fuzzycluster", CLUSTERS=2, **parameters)
    add_layer(geopackage, "work_centres")
    expected = read_tree(tmp_path)
    with ExitStack() as stack:
        if failure == "locked map":
            stack.enter_context(lock_file(output, is_late=True))
        elif failure == "locked database":
            stack.enter_context(closing(sqlite3.connect(geopackage))).execute("BEGIN IMMEDIATE")
        else:
            parameters["CENTRES"] = geopackage
        with pytest.raises(QgsProcessingException, match=r"another process|locked|would be lost"):
            process("fuzzycluster", CLUSTERS=3, **parameters)
    assert read_tree(tmp_path) == expected


@pytest.mark.parametrize("name", ["work.gpkg", "new.gpkg", "new.sqlite"])
def test_several_tables_of_one_database_are_written_and_loaded(qgis, geopackage, tmp_path, name):
    context, project = QgsProcessingContext(), QgsProject()
    parameters = {
        "INPUT": str(write_raster(tmp_path / "scene.tif", SCENE)),
        "CLUSTERS": 3,
        "OUTPUT": str(tmp_path / "map.tif"),
        "AREAS": f"{tmp_path / name}|layername=Areas",
        "POLYGONS": QgsProcessingOutputLayerDefinition(
            f"ogr:dbname='{tmp_path / name}' table=\"Patches\" (geom)", project
        ),
    }
    for _ in range(2):
        algorithm = qgis.processingRegistry().createAlgorithmById("terrasift:fuzzycluster")
        results, _ = algorithm.run(parameters, context, QgsProcessingFeedback(), catchExceptions=False)
    patches, areas = QgsVectorLayer(results["POLYGONS"]), QgsVectorLayer(results["AREAS"])
    assert list(context.layersToLoadOnCompletion()) == [results["POLYGONS"]]
    assert areas.featureCount() == 3
    assert patches.crs() == QgsRasterLayer(results["OUTPUT"]).crs()
    assert sum(patch.geometry().area() for patch in patches.getFeatures()) == pytest.approx(600 * 600)


def test_formula_in_csv_header_stays_text(process, tmp_path):
    truth = make_class_blobs((60, 60), 2)
    legend_tags = Legend.numbered(["=1+1", "sand"], first=0).to_tags()
    class_map = write_raster(tmp_path / "map.tif", truth, tags=legend_tags)
    process("assessaccuracy", INPUT=class_map, REFERENCE_RASTER=class_map, MATRIX=tmp_path / "matrix.csv")
    assert "'=1+1" in (tmp_path / "matrix.csv").read_text("utf-8").splitlines()[0].split(",")
