"""Tests that need a trained model are in integration/test_trained_unet.py."""

import hashlib

import numpy as np
import pytest
from support.rasters import write_raster

pytestmark = pytest.mark.optional


def write_format_1_model(path):
    """Write a model that selects the brighter of two bands, following docs/unet.md and not TerraSift's writer.

    Do not change this function: users have files in this format.
    """
    from onnx import TensorProto, helper

    bands, probabilities = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["images", 2, "rows", "columns"])
        for name in ("bands", "probabilities")
    )
    softmax = helper.make_node("Softmax", ["bands"], ["probabilities"], axis=1)
    graph = helper.make_graph([softmax], "unet", [bands], [probabilities])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)
    entries = {
        "halo": "96",
        "format_version": "1",
        "legend": '{"classes": [{"code": 0, "name": "sea", "colour": "#2f5d9e"}, '
        '{"code": 311, "name": "oil", "colour": "#000000"}], "desert": []}',
        "band_names": '["VV", "VH"]',
        "training_ranges": "[[0, 1], [0, 1]]",
        "pixel_metres": "null",
        "sha256": "0" * 64,
    }
    helper.set_model_props(model, entries)
    body = model.SerializeToString()[:-64]
    path.write_bytes(body + hashlib.sha256(body).hexdigest().encode())
    return path


def test_format_1_model_is_applied(tmp_path):
    from terrasift.core.workflows.apply_unet import apply_unet

    values = np.random.default_rng(0).random((2, 30, 50), np.float32)
    scene = write_raster(tmp_path / "scene.tif", values, names=("VV", "VH"))
    result = apply_unet(scene, model=write_format_1_model(tmp_path / "model.onnx"))
    assert (result.read() == 311 * values.argmax(axis=0)).all()
