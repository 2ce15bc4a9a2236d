"""Export of a trained network as an ONNX graph that maps raw band values to class probabilities.

The graph is written layer by layer, because PyTorch's exporters differ between releases and use global state
that concurrent runs would share.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Union

import numpy as np
import onnx
from onnx import helper, numpy_helper
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from .inference import INPUT_NAME, OUTPUT_NAME
from .network import ExportableNetwork, UNet
from .pretrained import ResidualBlock
from .scaling import INPUT_LIMIT, SOFTSIGNS, BandScaling

OPSET, IR_VERSION = 13, 7  # supported by onnxruntime 1.6 and later

OnnxConstant = Union[float, Sequence[float], np.ndarray, nn.Parameter]


class OnnxGraph:
    """A builder of an ONNX graph with one input and one output."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add_node(self, operator: str, *inputs: str | OnnxConstant, **attributes: object) -> str:
        """Append a node and return the name of its output. Each input is such a name, or a constant."""
        input_names = [value if isinstance(value, str) else self._add_constant(value) for value in inputs]
        output_name = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, input_names, [output_name], **attributes))
        return output_name

    def build_model(
        self, name: str, channel_counts: Mapping[str, int], metadata: Mapping[str, str]
    ) -> onnx.ModelProto:
        """Build a model whose output is that of the last node.

        Parameters
        ----------
        name : str
            The name of the graph.
        channel_counts : mapping
            Two entries: the name and the number of channels of the input, and then of the output.
        metadata : mapping
            The model's metadata properties.
        """
        graph_input, graph_output = (
            helper.make_tensor_value_info(
                tensor_name, onnx.TensorProto.FLOAT, ["images", count, "rows", "columns"]
            )
            for tensor_name, count in channel_counts.items()
        )
        self.nodes[-1].output[0] = graph_output.name
        model = helper.make_model(
            helper.make_graph(
                self.nodes, name, inputs=[graph_input], outputs=[graph_output], initializer=self.constants
            ),
            producer_name="TerraSift",
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
        )
        helper.set_model_props(model, dict(metadata))
        return model

    def _add_constant(self, value: OnnxConstant) -> str:
        """Store a constant and return its name. An int64 array retains its type; all else becomes float32."""
        name = f"constant_{len(self.constants)}"
        array = value.detach().numpy() if isinstance(value, nn.Parameter) else value
        if not (isinstance(array, np.ndarray) and array.dtype == np.int64):
            array = np.asarray(array, np.float32)
        self.constants.append(numpy_helper.from_array(array, name))
        return name


def to_onnx(network: UNet, scaling: BandScaling) -> onnx.ModelProto:
    """Export the scaling, the network and a softmax. `network` must be on the CPU, in evaluation mode."""
    graph = OnnxGraph()
    logits = add_network(graph, network, _add_input_scaling(graph, scaling))
    _add_softmax(graph, logits, network.head.out_channels)
    channel_counts = {INPUT_NAME: len(scaling.centre), OUTPUT_NAME: network.head.out_channels}
    return graph.build_model("unet", channel_counts, {"halo": str(network.halo)})


def add_network(graph: OnnxGraph, network: ExportableNetwork, inputs: str) -> str:
    """Append a network that reads the tensor named `inputs`, and return the name of its output."""
    return network.connect_layers(inputs, partial(add_layer, graph), partial(graph.add_node, "Add"))


def add_layer(graph: OnnxGraph, layer: nn.Module, features: str) -> str:
    """Append a layer that reads the tensor named `features`, and return the name of its output."""
    if isinstance(layer, nn.Sequential):
        for sublayer in _fuse_batch_normalisation(layer):
            features = add_layer(graph, sublayer, features)
        return features
    if isinstance(layer, ResidualBlock):
        branches = (add_layer(graph, branch, features) for branch in (layer.branch, layer.downsample))
        return graph.add_node("Relu", graph.add_node("Add", *branches))
    if isinstance(layer, nn.Dropout2d):
        return features
    if isinstance(layer, nn.ReLU):
        return graph.add_node("Relu", features)
    if isinstance(layer, nn.Upsample):
        mode = "nearest" if layer.mode == "nearest" else "linear"
        return graph.add_node(
            "Resize", features, "", [1, 1, layer.scale_factor, layer.scale_factor], mode=mode
        )
    if isinstance(layer, nn.PixelShuffle):
        return graph.add_node("DepthToSpace", features, blocksize=layer.upscale_factor, mode="CRD")
    if isinstance(layer, nn.MaxPool2d):
        window = {"kernel_shape": [layer.kernel_size] * 2, "strides": [layer.stride] * 2}
        return graph.add_node("MaxPool", features, **window, pads=[layer.padding] * 4)
    if type(layer) is not nn.Conv2d:
        raise TypeError(f"a layer of type {type(layer).__name__} cannot be exported to ONNX")
    geometry = {"pads": layer.padding * 2, "strides": layer.stride, "dilations": layer.dilation}
    return graph.add_node("Conv", features, *layer.parameters(), **geometry)


def _add_input_scaling(graph: OnnxGraph, scaling: BandScaling) -> str:
    """Append the equivalent of `BandScaling.apply` followed by `append_nodata_channel`."""
    is_nan = graph.add_node("Cast", graph.add_node("IsNaN", INPUT_NAME), to=onnx.TensorProto.FLOAT)
    missing = graph.add_node("ReduceMax", is_nan, axes=[1])
    centred = graph.add_node("Sub", INPUT_NAME, scaling.centre[:, None, None])
    scaled = graph.add_node("Div", centred, scaling.scale[:, None, None])
    clipped = graph.add_node("Clip", scaled, -INPUT_LIMIT, INPUT_LIMIT)
    magnitude = graph.add_node("Abs", clipped)
    slopes = (
        graph.add_node("Div", height, graph.add_node("Add", magnitude, width)) for height, width in SOFTSIGNS
    )
    compressed = graph.add_node("Mul", clipped, graph.add_node("Sum", *slopes))
    filled = graph.add_node("Where", graph.add_node("Cast", missing, to=onnx.TensorProto.BOOL), 0, compressed)
    return graph.add_node("Concat", filled, missing, axis=1)


def _add_softmax(graph: OnnxGraph, logits: str, class_count: int) -> str:
    """Append a softmax over the classes, built from elementwise operators.

    onnxruntime's Softmax processes one pixel at a time, and the order of its ReduceSum may depend on the threads.
    """
    shifted = graph.add_node("Sub", logits, graph.add_node("ReduceMax", logits, axes=[1]))
    exponentials = graph.add_node("Exp", shifted)
    terms = (
        graph.add_node("Gather", exponentials, np.array([index], np.int64), axis=1)
        for index in range(class_count)
    )
    return graph.add_node("Div", exponentials, graph.add_node("Sum", *terms))


def _fuse_batch_normalisation(sequence: nn.Sequential) -> list[nn.Module]:
    """Return the layers with each batch normalisation folded into the preceding convolution."""
    layers: list[nn.Module] = []
    for layer in sequence:
        layers.append(fuse_conv_bn_eval(layers.pop(), layer) if isinstance(layer, nn.BatchNorm2d) else layer)
    return layers
