"""A saved classifier matches bands by role, and rejects imagery whose bands or radiometry differ."""

import numpy as np
import pytest
import terrasift
from support.imagery import DRYLAND_CLASSES, DRYLAND_REFLECTANCE, read_raster
from support.rasters import write_raster
from support.training import make_training_sites
from terrasift import TerraSiftError

CHIAPAS = "lc-chiapas-landsat7"
CHIAPAS_SCENE = f"{CHIAPAS}/LE70220491999322EDC01_stack.tif"


def test_classifier_matches_bands_by_role(tmp_path):
    training_path = write_raster(tmp_path / "words.tif", DRYLAND_REFLECTANCE[2:4], names=["red", "nir"])
    trained = terrasift.classify_desertification(
        training_path,
        training=make_training_sites(DRYLAND_CLASSES, site_size=3),
        class_field="class",
        method="BP",
    )
    names = ["B12", "B11", "B8", "B4", "B3", "B2"]
    path = write_raster(tmp_path / "numbers.tif", DRYLAND_REFLECTANCE[::-1], names=names)
    assert (terrasift.apply_classifier(path, model=trained.model).read() == trained.map.read()).all()


@pytest.fixture(scope="module")
def values(data):
    """Six unnamed bands of a real Landsat 7 scene."""
    return np.float32(read_raster(data / CHIAPAS_SCENE)[0][:6])


@pytest.fixture(scope="module")
def model(data, values, tmp_path_factory):
    georeferencing = read_raster(data / CHIAPAS_SCENE)[1]
    path = write_raster(tmp_path_factory.mktemp("training") / "scene.tif", values, **georeferencing)
    training = data / CHIAPAS / "training_data.shp"
    return terrasift.classify_desertification(path, training=training, class_field="id").model


@pytest.mark.parametrize("order", [[0, 1, 2, 4, 3, 5], [2, 1, 0, 3, 4, 5], [0, 2, 1, 3, 4, 5]], ids=str)
def test_classifier_rejects_swapped_bands(values, model, order):
    with pytest.raises(TerraSiftError, match="another order"):
        terrasift.apply_classifier(values[order], model=model)


@pytest.mark.parametrize("gain", [0.85, 1.1])
def test_classifier_rejects_gain_in_all_bands(values, model, gain):
    with pytest.raises(TerraSiftError, match="NORMALISE"):
        terrasift.apply_classifier(values * gain, model=model)


@pytest.mark.parametrize(("band_index", "gain"), list(enumerate((1.1, 0.9, 1.2, 0.85, 1.1, 1.3))))
def test_classifier_identifies_single_band_with_gain(values, model, band_index, gain):
    gains = np.where(np.arange(6) == band_index, gain, 1)
    with pytest.raises(TerraSiftError, match=rf"in Band {band_index + 1} \([^,]*NORMALISE"):
        terrasift.apply_classifier(values * gains[:, None, None], model=model)


@pytest.mark.parametrize(
    "transform",
    [
        lambda values: values * np.float32([0.9, 0.95, 0.8, 1.15, 0.9, 0.85])[:, None, None],
        lambda values: values[:, :100],
        lambda values: values[:, 120:, 120:],
        lambda values: values * 1.01,
    ],
    ids=["greener year", "northern subset", "south-eastern subset", "negligible gain"],
)
def test_classifier_accepts_natural_variation(values, model, transform):
    imagery = transform(values)
    assert terrasift.apply_classifier(imagery, model=model).read().shape == imagery.shape[1:]
