"""Training, the model file and inference together, on one small network that is trained once."""

import pickle
import random
from typing import NamedTuple

import numpy as np
import pytest
from rasterio.transform import Affine
from sklearn.metrics import jaccard_score
from support.rasters import LEFT, PIXEL_KM2, TOP, read_band, write_raster
from support.unet import BAND_NAMES, CLASS_NAMES, simulate_textures, train_on_textures
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.base.feedback import SILENT, Feedback
from terrasift.core.pipeline.results import MapResult
from terrasift.core.pipeline.run import Run

pytestmark = pytest.mark.optional

TEST_BANDS, TEST_TRUTH = simulate_textures((150, 203), 1)
WIDE_BANDS, _ = simulate_textures((130, 601), 2)
SMALL_BANDS, _ = simulate_textures((64, 64), 4)


class UnetOutputs(NamedTuple):
    result: MapResult
    classes: np.ndarray
    confidence: np.ndarray


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    directory = tmp_path_factory.mktemp("模型 directory")
    return train_on_textures(directory, steps=60, report=directory / "report.html")


@pytest.fixture(scope="module")
def report_html(trained):
    return trained.model.with_name("report.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def apply_model(trained, tmp_path_factory):
    """A function that writes bands to a raster and applies the trained model to it."""
    from terrasift.core.workflows.apply_unet import apply_unet

    def apply(bands, run=None, model=trained.model, **profile):
        directory = tmp_path_factory.mktemp("apply")
        scene = write_raster(directory / "scene.tif", bands, **{"names": BAND_NAMES[: len(bands)], **profile})
        map_path, confidence_path = directory / "map.tif", directory / "confidence.tif"
        result = apply_unet(scene, map_path, model, confidence=confidence_path, run=run or Run(SILENT))
        return UnetOutputs(result, read_band(map_path), read_band(confidence_path))

    return apply


@pytest.fixture(scope="module")
def outputs(apply_model):
    return apply_model(TEST_BANDS)


@pytest.fixture(scope="module")
def wide_outputs(apply_model):
    return apply_model(WIDE_BANDS)


def test_network_learns_texture(trained):
    assert trained.mean_iou > 0.75


def test_network_generalises_to_another_scene(outputs):
    assert jaccard_score(TEST_TRUTH.ravel(), outputs.classes.ravel(), average="macro") > 0.8


def test_confidence_is_probability_of_predicted_class(outputs):
    assert outputs.confidence.min() >= 0.5
    assert outputs.confidence.max() <= 1


def test_confidence_is_higher_on_correct_pixels(outputs):
    is_correct = outputs.classes == TEST_TRUTH
    assert outputs.confidence[is_correct].mean() > outputs.confidence[~is_correct].mean()


def test_areas_cover_entire_scene(outputs):
    assert outputs.result.areas.total_km2 == pytest.approx(TEST_TRUTH.size * PIXEL_KM2, rel=1e-4)


def test_map_has_class_names_of_labels(outputs):
    assert outputs.result.areas.legend.names == CLASS_NAMES


def test_report_contains_curves_and_sample_predictions(report_html):
    assert report_html.count("data:image/svg+xml") == 2
    assert "data:image/png" in report_html


def test_report_states_mean_iou(trained, report_html):
    assert f"{trained.mean_iou:.3f}" in report_html


def test_report_escapes_class_names(report_html):
    assert "&lt;b&gt;沙" in report_html
    assert "<b>沙" not in report_html


def test_map_matches_untiled_inference(trained, wide_outputs):
    from terrasift.core.unet.model import read_unet_model

    assert (wide_outputs.classes == 1 + read_unet_model(trained.model).session.classify(WIDE_BANDS)).all()


@pytest.mark.parametrize(("threads", "tile_size"), [(1, 128), (3, 256)])
def test_outputs_are_independent_of_threads_and_tile_size(apply_model, wide_outputs, threads, tile_size):
    actual = apply_model(WIDE_BANDS, Run(SILENT, threads=threads, tile_size=tile_size))
    assert (actual.classes == wide_outputs.classes).all()
    assert (actual.confidence == wide_outputs.confidence).all()


def test_nodata_padding_does_not_change_classes(apply_model):
    bands, _ = simulate_textures((70, 90), 3)
    padding = (16, 33), (40, 5)
    padded = apply_model(np.pad(bands, ((0, 0), *padding), constant_values=-9999), nodata=-9999)
    assert (padded.classes == np.pad(apply_model(bands).classes, padding, constant_values=255)).all()
    assert (np.isnan(padded.confidence) == (padded.classes == 255)).all()


def test_bands_are_matched_by_name(apply_model):
    reordered = apply_model(SMALL_BANDS[[1, 1, 0]], names=("vh", "HH", "vv"))
    assert (reordered.classes == apply_model(SMALL_BANDS).classes).all()


@pytest.mark.parametrize(
    ("bands", "message"),
    [
        pytest.param(SMALL_BANDS[:1], "needs 2 bands", id="missing band"),
        pytest.param(SMALL_BANDS / 1000, "same units", id="lower values"),
        pytest.param(SMALL_BANDS * 257, "same units", id="higher values"),
        pytest.param(SMALL_BANDS * np.nan, "no valid pixel", id="nodata"),
    ],
)
def test_incompatible_imagery_is_rejected(apply_model, bands, message):
    with pytest.raises(TerraSiftError, match=message):
        apply_model(bands)


def test_different_pixel_size_causes_warning(apply_model):
    warnings = []
    apply_model(SMALL_BANDS, Run(Feedback(warn=warnings.append)), transform=Affine(30, 0, LEFT, 0, -30, TOP))
    [warning] = warnings
    assert "30 m" in warning
    assert "10 m" in warning


def test_unpickled_predictor_gives_same_outputs(trained):
    from terrasift.core.imagery.scene import PixelBlock
    from terrasift.core.unet.model import read_unet_model
    from terrasift.core.unet.predictor import UnetPredictor

    model = read_unet_model(trained.model)
    predictor = UnetPredictor(
        model.content, np.uint8([1, 2]), halo=96, session=model.session, feedback=Feedback()
    )
    pixels = PixelBlock(simulate_textures((224, 224), 5)[0], np.ones((224, 224), bool), None)
    expected, actual = predictor.predict(pixels), pickle.loads(pickle.dumps(predictor)).predict(pixels)
    assert all((actual[name] == expected[name]).all() for name in expected)


def test_corrupt_model_is_rejected(trained, tmp_path):
    from terrasift.core.unet.model import read_unet_model

    content, rng = trained.model.read_bytes(), random.Random(0)
    corrupt_contents = [b"", b"{}", content[:-1], content[: len(content) // 2]]
    for start, stop in [(0, 4000), (0, len(content)), (len(content) - 700, len(content))] * 20:
        offset = rng.randrange(start, stop)
        corrupt_byte = bytes([content[offset] ^ rng.randrange(1, 256)])
        corrupt_contents.append(content[:offset] + corrupt_byte + content[offset + 1 :])
    for corrupt_content in corrupt_contents:
        (tmp_path / "corrupt.onnx").write_bytes(corrupt_content)
        with pytest.raises(TerraSiftError, match=r"damaged|newer"):
            read_unet_model(tmp_path / "corrupt.onnx")


def test_model_file_is_valid_onnx(trained):
    import onnx

    onnx.checker.check_model(onnx.load(trained.model), full_check=True)


def test_model_metadata_is_json(trained):
    import onnx

    metadata = {entry.key: entry.value for entry in onnx.load(trained.model).metadata_props}
    assert metadata["format_version"] == "1"
    assert metadata["band_names"] == '["VV", "VH"]'


def test_newer_model_format_is_rejected(trained, apply_model, tmp_path):
    import onnx

    model = onnx.load(trained.model)
    next(entry for entry in model.metadata_props if entry.key == "format_version").value = "2"
    onnx.save(model, tmp_path / "newer.onnx")
    with pytest.raises(TerraSiftError, match="newer TerraSift"):
        apply_model(SMALL_BANDS, model=tmp_path / "newer.onnx")
