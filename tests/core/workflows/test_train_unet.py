"""Short training runs. Tests that need an accurate model are in integration/test_trained_unet.py."""

import pytest
from support.rasters import read_band, write_raster
from support.unet import BAND_NAMES, simulate_textures, train_on_textures
from terrasift.core.base.errors import RunCancelledError, TerraSiftError
from terrasift.core.base.feedback import SILENT, Feedback
from terrasift.core.pipeline.run import Run

pytestmark = pytest.mark.optional


def write_encoder(directory, stage=None):
    """Write a ResNet-18 with random weights, or only one `stage` of it, and return the file's path."""
    from safetensors.torch import save_file
    from terrasift.core.unet.method.pretrained import build_resnet_stages

    path, resnet = directory / "model.safetensors", build_resnet_stages(3)
    save_file((resnet[stage] if stage else resnet).state_dict(), path)
    return path


def test_model_with_encoder_from_directory_is_independent_of_tile_size(tmp_path):
    from terrasift.core.workflows.apply_unet import apply_unet

    write_encoder(tmp_path)
    model = train_on_textures(tmp_path, steps=2, encoder=str(tmp_path)).model
    scene = write_raster(tmp_path / "input.tif", simulate_textures((40, 300), 1)[0], names=BAND_NAMES)

    def predict_confidence(tile_size):
        apply_unet(
            scene, model=model, confidence=tmp_path / "confidence.tif", run=Run(SILENT, tile_size=tile_size)
        )
        return read_band(tmp_path / "confidence.tif")

    untiled, tiled = predict_confidence(None), predict_confidence(64)
    assert untiled.std() > 0
    assert (untiled == tiled).all()


def test_encoder_with_other_layout_is_rejected(tmp_path):
    write_encoder(tmp_path, stage="layer1")
    with pytest.raises(TerraSiftError, match="not a ResNet-18"):
        train_on_textures(tmp_path, steps=2, encoder=str(tmp_path))


def test_truncated_encoder_is_rejected(tmp_path):
    path = write_encoder(tmp_path, stage="layer1")
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(TerraSiftError, match="could not be read"):
        train_on_textures(tmp_path, steps=2, encoder=str(tmp_path))


def test_seed_determines_model(tmp_path):
    first, repeated, other = (
        train_on_textures(tmp_path, steps=2, seed=seed).model.read_bytes() for seed in (1, 1, 2)
    )
    assert first == repeated
    assert first != other


def test_time_limit_ends_training_and_saves_model(tmp_path):
    log = []
    result = train_on_textures(tmp_path, steps=10**6, minutes=0.01, run=Run(Feedback(info=log.append)))
    assert result.history[-1].step < 10**6
    assert result.model.is_file()
    assert any("time limit" in line for line in log)


def test_cancellation_leaves_output_directory_unchanged(tmp_path):
    (tmp_path / "model.onnx").write_text("old")
    log = []
    feedback = Feedback(info=log.append, is_cancelled=lambda: any("loss" in line for line in log))
    with pytest.raises(RunCancelledError):
        train_on_textures(tmp_path, steps=20, run=Run(feedback))
    assert (tmp_path / "model.onnx").read_text() == "old"
    assert {path.name for path in tmp_path.iterdir()} == {"model.onnx", "scene.tif", "labels.tif"}
