"""The algorithm terrasift:traininglayer."""

import pytest
from qgis.core import QgsFeature, QgsProcessingException, QgsRasterLayer, QgsVectorLayer, edit


@pytest.fixture
def training_layer(process, tmp_path):
    results = process(
        "traininglayer", CLASSES="sand, water, cropland, grassland", OUTPUT=tmp_path / "sites.gpkg"
    )
    return QgsVectorLayer(results["OUTPUT"])


def test_class_field_has_value_map_widget(training_layer):
    assert training_layer.editorWidgetSetup(training_layer.fields().indexOf("class")).type() == "ValueMap"


def test_digitised_samples_train_map_with_layer_colours(process, sample_data, training_layer, tmp_path):
    samples = QgsVectorLayer(sample_data["TRAINING"])
    with edit(training_layer):
        for sample in samples.getFeatures():
            feature = QgsFeature(training_layer.fields())
            feature.setGeometry(sample.geometry())
            feature["class"] = sample["class"]
            training_layer.addFeature(feature)

    results = process(
        "classifydesertification",
        INPUT=sample_data["AFTER"],
        TRAINING=training_layer,
        CLASS_FIELD="class",
        OUTPUT=tmp_path / "map.tif",
    )

    class_map = QgsRasterLayer(results["OUTPUT"])
    expected = {
        entry.label(): entry.symbol().color().name() for entry in training_layer.renderer().categories()
    }
    assert results["OVERALL_ACCURACY"] > 0.95
    assert {entry.label: entry.color.name() for entry in class_map.renderer().classes()} == expected


def test_default_classes_are_oil_and_not_oil(process, tmp_path):
    layer = QgsVectorLayer(process("traininglayer", GEOMETRY=1, OUTPUT=tmp_path / "oil.gpkg")["OUTPUT"])

    codes_by_label = {entry.label(): int(entry.value()) for entry in layer.renderer().categories()}
    assert codes_by_label == {"Oil": 1, "Not oil": 0}
    assert layer.fields().field("class").isNumeric()


def test_existing_file_is_not_overwritten(process, tmp_path):
    path = tmp_path / "sites.gpkg"
    path.write_text("existing content")

    with pytest.raises(QgsProcessingException, match="choose a new name"):
        process("traininglayer", OUTPUT=path)

    assert path.read_text() == "existing content"
