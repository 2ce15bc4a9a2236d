"""Complete analyses, in which each algorithm reads the outputs of the previous one."""

import json
import subprocess
from pathlib import Path

import pytest
from qgis.core import QgsVectorLayer
from support.processing import run_algorithm, run_qgis_process
from support.products import QA_CLEAR, write_landsat_product
from support.rasters import read_band

YEARS = (1986, 2001)


def test_demo_script_prints_areas_and_writes_change_map(tmp_path):
    script = Path(__file__).resolve().parents[2] / "scripts" / "demo"
    stdout = subprocess.run([script, tmp_path], capture_output=True, text=True, check=True).stdout
    assert all(f"   {name}: " in stdout for name in ("Oil", "Cluster 4", "sand", "Desert gain"))
    assert (read_band(tmp_path / "change.tif") == 2).sum() > 10_000


@pytest.fixture(scope="module")
def costa_rica(data):
    return data / "change-costa-rica"


@pytest.fixture(scope="module")
def relabelled_maps(qgis, costa_rica, tmp_path_factory):
    """Cluster the scene of each year, and name the clusters from two thirds of the polygons."""
    directory, maps = tmp_path_factory.mktemp("relabelled"), []
    for year in YEARS:
        clusters = run_algorithm(
            "fuzzycluster",
            INPUT=costa_rica / f"landsat5_{year}.tif",
            CLUSTERS=6,
            OUTPUT=directory / f"clusters_{year}.tif",
        )
        results = run_algorithm(
            "relabel",
            INPUT=clusters["OUTPUT"],
            SAMPLES=f"{costa_rica / 'training.gpkg'}|subset=fid % 3 > 0",
            CLASS_FIELD=f"class_{year}",
            DESERT_CLASSES="NonForest",
            OUTPUT=directory / f"{year}.tif",
            REPORT=directory / f"{year}.html",
        )
        maps.append(results)
    return maps


def test_net_change_of_relabelled_clusters_equals_area_difference(process, relabelled_maps, tmp_path):
    before, after = relabelled_maps
    change = process(
        "detectchange", BEFORE=before["OUTPUT"], AFTER=after["OUTPUT"], OUTPUT=tmp_path / "change.tif"
    )
    assert change["NET_KM2"] == pytest.approx(after["DESERT_KM2"] - before["DESERT_KM2"])


def test_relabelled_clusters_are_accurate_on_held_out_polygons(process, relabelled_maps, costa_rica):
    assessment = process(
        "assessaccuracy",
        INPUT=relabelled_maps[-1]["OUTPUT"],
        REFERENCE=f"{costa_rica / 'training.gpkg'}|subset=fid % 3 = 0",
        CLASS_FIELD="class_2001",
    )
    assert assessment["OVERALL_ACCURACY"] > 0.8


@pytest.fixture(scope="module")
def classified_maps(costa_rica, tmp_path_factory):
    """Classify the scene of each year from the command line."""
    directory = tmp_path_factory.mktemp("classified")
    return [
        run_qgis_process(
            "classifydesertification",
            INPUT=costa_rica / f"landsat5_{year}.tif",
            TRAINING=costa_rica / "training.gpkg",
            CLASS_FIELD=f"class_{year}",
            DESERT_CLASSES="nonforest",
            OUTPUT=directory / f"{year}.tif",
        )
        for year in YEARS
    ]


@pytest.fixture(scope="module")
def classified_change(classified_maps, tmp_path_factory):
    before, after = classified_maps
    path = tmp_path_factory.mktemp("change") / "change.tif"
    return run_qgis_process("detectchange", BEFORE=before["OUTPUT"], AFTER=after["OUTPUT"], OUTPUT=path)


def test_classification_of_real_scenes_is_accurate(classified_maps):
    assert min(results["OVERALL_ACCURACY"] for results in classified_maps) > 0.8


def test_net_change_of_classified_maps_equals_area_difference(classified_maps, classified_change):
    before, after = classified_maps
    assert classified_change["NET_KM2"] == pytest.approx(after["DESERT_KM2"] - before["DESERT_KM2"])


def test_monitoring_agrees_with_separate_algorithms(costa_rica, classified_change, tmp_path):
    results = run_qgis_process(
        "monitordesertification",
        INPUTS=sorted(costa_rica.glob("*.tif")),
        TRAINING=costa_rica / "training.gpkg",
        CLASS_FIELDS="class_1986,class_2001",
        DESERT_CLASSES="nonforest",
        OUTPUT_FOLDER=tmp_path / "outputs",
    )
    assert results["NET_KM2"] == pytest.approx(classified_change["NET_KM2"], abs=0.5)
    assert results["NET_KM2_PER_YEAR"] == pytest.approx(results["NET_KM2"] / 15)


@pytest.fixture(scope="module")
def grades(sample_data, tmp_path_factory):
    """Prepare a simulated Landsat product, and grade its desertification."""
    directory = tmp_path_factory.mktemp("grades")
    reflectance = read_band(sample_data["BEFORE"], None)
    product = write_landsat_product(directory, reflectance, 0 * reflectance[0] + QA_CLEAR)
    prepared = run_algorithm("preparescene", PRODUCT=product, OUTPUT="TEMPORARY_OUTPUT")
    return run_algorithm(
        "desertindices",
        INPUT=prepared["OUTPUT"],
        CUTS="0,1; 0,3; 0,5; 0,7",
        DESERT_CLASSES="2,3,4,5",
        OUTPUT="TEMPORARY_OUTPUT",
        GRADES=directory / "grades.tif",
        REPORT=directory / "grades.html",
    )


def test_landsat_product_gives_expected_desert_fraction(grades):
    assert 0.7 < grades["DESERT_KM2"] / grades["VALID_KM2"] < 0.85


@pytest.mark.parametrize("file_name", ["points.gpkg", "points.csv"])
def test_reference_equal_to_map_gives_perfect_accuracy(process, grades, tmp_path, file_name):
    points = tmp_path / file_name
    process("samplepoints", INPUT=grades["GRADES"], COUNT=120, OUTPUT=points)
    layer = QgsVectorLayer(str(points))
    assert layer.featureCount() == 120
    field_index = layer.fields().indexOf("reference")
    assert layer.dataProvider().changeAttributeValues(
        {point.id(): {field_index: point["name"]} for point in layer.getFeatures()}
    )
    del layer  # closes the file

    assessment = process(
        "assessaccuracy",
        INPUT=grades["GRADES"],
        REFERENCE=points,
        CLASS_FIELD="reference",
        AREAS="memory:",
        MATRIX=tmp_path / "matrix.csv",
    )

    for name in ("OVERALL_ACCURACY", "WEIGHTED_ACCURACY", "KAPPA"):
        assert assessment[name] == pytest.approx(1)
    expected_areas = [row["area_km2"] for row in json.loads(grades["AREAS_JSON"])]
    assert [row["adjusted_km2"] for row in assessment.read_rows("AREAS")] == pytest.approx(expected_areas)
