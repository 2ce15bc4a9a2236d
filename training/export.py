"""Export of a trained network to an ONNX file whose metadata lists its training data."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

import onnx
import torch
from onnx import helper, numpy_helper
from terrasift.core.unet.method.export import OnnxGraph
from torch import nn

from .datasets import TrainingDataset

_SIMULATED_SOURCE = {
    "data": "Simulated scenes and planted oil, from TerraSift's training folder",
    "licence": "TerraSift's own",
}


def export_network(
    network: nn.Module, path: Path, datasets: Sequence[TrainingDataset], step_count: int
) -> None:
    """Write a network as ONNX. It must have an attribute `output_count` and a method `add_to_graph`."""
    graph, network = OnnxGraph(), network.to(memory_format=torch.contiguous_format).eval()
    network.add_to_graph(graph)
    input_count = next(layer.in_channels for layer in network.modules() if isinstance(layer, nn.Conv2d))
    sources = [{"data": dataset.credit, "licence": dataset.licence} for dataset in datasets]
    metadata = {"fitted_to": json.dumps([*sources, _SIMULATED_SOURCE]), "steps": str(step_count)}
    model = graph.build_model(path.stem, {"inputs": input_count, "outputs": network.output_count}, metadata)
    _convert_filters_to_float16(model)
    onnx.save(model, path)


def _convert_filters_to_float16(model: onnx.ModelProto) -> None:
    """Halve the file size. onnxruntime casts the filters back to float32 when it loads the model."""
    for constant in model.graph.initializer:
        if len(constant.dims) == 4:
            name, values = constant.name, numpy_helper.to_array(constant).astype("float16")
            constant.CopyFrom(numpy_helper.from_array(values, f"{name}_stored"))
            model.graph.node.insert(
                0, helper.make_node("Cast", [constant.name], [name], to=onnx.TensorProto.FLOAT)
            )
