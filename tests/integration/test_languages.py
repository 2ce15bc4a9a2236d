import json
import re

import numpy as np
import pytest
import rasterio
import terrasift
from support.profiles import QgisProfile
from terrasift.core.i18n import list_translations, set_language


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return terrasift.sample_data(tmp_path_factory.mktemp("samples"))


@pytest.fixture(autouse=True)
def restore_english():
    yield
    set_language("en")


def read_pixels(path):
    with rasterio.open(path) as dataset:
        return dataset.read()


@pytest.mark.parametrize(
    ("locale", "language", "heading", "class_name"),
    [
        ("es", "es", "Superficies", "Grupo 1"),
        ("zh-Hans", "zh-CN", "面积", "聚类 1"),
        ("zh-Hant", "en", "Areas", "Cluster 1"),
    ],
)
def test_qgis_locale_changes_texts_but_not_pixels(samples, tmp_path, locale, language, heading, class_name):
    results = QgisProfile(tmp_path, locale).run_algorithm(
        "fuzzycluster", INPUT=samples["before"], CLUSTERS=4, OUTPUT="map.tif", REPORT="map.html"
    )
    report = (tmp_path / "map.html").read_text(encoding="utf-8")
    terrasift.fuzzy_cluster(samples["before"], tmp_path / "english.tif", clusters=4)

    assert f'<html lang="{language}">' in report
    assert heading in re.findall("<h2>(.*)</h2>", report)
    assert json.loads(results["AREAS_JSON"])[0]["name"] == class_name
    assert np.array_equal(read_pixels(tmp_path / "map.tif"), read_pixels(tmp_path / "english.tif"))


@pytest.mark.parametrize("desert_classes", [["2", "3", "4", "5"], ["Severe", "very severe"]])
def test_change_of_grades_is_independent_of_map_languages(samples, tmp_path, desert_classes):
    def detect_change(*languages):
        grade_paths = [tmp_path / f"{date}.tif" for date in ("before", "after")]
        for language, path in zip(languages, grade_paths):
            set_language(language)
            terrasift.desert_indices(samples[path.stem], tmp_path / "indices.tif", grades=path)
        change_path = tmp_path / "change.tif"
        result = terrasift.detect_change(
            *grade_paths, change_path, desert_classes=desert_classes, graded=True
        )
        return next(iter(result.summary)), read_pixels(change_path).tobytes()

    expected_summary, _ = expected = detect_change("en", "en")

    assert expected_summary["gain_km2"] > 0
    assert detect_change("es", "zh_CN") == expected
    assert detect_change("zh_CN", "en") == expected


def test_generated_class_name_has_translations():
    assert list_translations("Grupo 12") == {"Cluster 12", "Grupo 12", "聚类 12"}


def test_user_class_name_has_no_translations():
    assert list_translations("Dunes 2") == {"Dunes 2"}
