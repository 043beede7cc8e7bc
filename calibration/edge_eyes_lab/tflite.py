"""Calibrates a chain of float layers to int8 and writes it as a full-integer TFLite file."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Array = NDArray[Any]
CLIPPED_PERCENT = 0.002  # of values at each end: a few outliers must not coarsen all the rest
OPERATOR_VERSIONS = {
    "CONV_2D": 3,
    "FULLY_CONNECTED": 4,
    "TANH": 2,
}  # the lowest with int8; tflite-runtime 2.14 has them


class Layer(NamedTuple):
    """Dense if weights are (outputs, inputs); an unpadded convolution if (outputs, rows, columns, inputs).

    As in TFLite, a dense layer with inputs for two rows of its batch joins them into one.
    """

    weights: Array
    bias: Array
    activation: Literal["none", "relu", "tanh"] = "none"
    stride: int = 1

    def weigh(self, values: Array) -> Array:
        """The layer before its activation, on (batch, inputs) or (batch, rows, columns, inputs)."""
        if self.weights.ndim == 2:
            return np.asarray(values.reshape(-1, self.weights.shape[1]) @ self.weights.T + self.bias)
        windows = sliding_window_view(values, self.weights.shape[1:3], axis=(1, 2))[:, :: self.stride, :: self.stride]
        return np.asarray(np.tensordot(windows, self.weights, axes=((4, 5, 3), (1, 2, 3))) + self.bias)

    def activate(self, values: Array) -> Array:
        if self.activation == "none":
            return values
        return np.asarray(np.tanh(values) if self.activation == "tanh" else np.maximum(values, 0))


def run_float(layers: Sequence[Layer], values: Array) -> Array:
    for layer in layers:
        values = layer.activate(layer.weigh(values))
    return values


def export_int8(layers: Sequence[Layer], samples: Array, batch: int = 1, output_limit: float | None = None) -> bytes:
    """`samples` are representative inputs. They set each tensor's range, unless the output's is +-`output_limit`."""
    graph, values = _Graph(), samples
    first = current = graph.add_activation((batch, *values.shape[1:]), *_calibrate(values))
    for layer in layers:
        weighed, usual_input = layer.weigh(values), _usual_input(layer, values)
        values = layer.activate(weighed)
        shape = (batch * len(values) // len(samples), *values.shape[1:])
        # Beyond +-3.2, tanh is within half a step of its limit.
        stored = weighed.clip(-3.2, 3.2) if layer.activation == "tanh" else values
        steps = (output_limit / 127, 0) if output_limit and layer is layers[-1] else _calibrate(stored)
        current = graph.add_layer(layer, usual_input, current, graph.add_activation(shape, *steps))
        if layer.activation == "tanh":
            current = graph.add_operator("TANH", [current], graph.add_activation(shape, 1 / 128, 0))
    return graph.serialise(first, current)


def read_layers(content: bytes) -> list[Layer]:
    """The float layers that a file from `export_int8` stands for."""
    model = schema.ModelT.InitFromPackedBuf(content)
    graph = model.subgraphs[0]

    def constant(index: int, dtype: str) -> Array:
        tensor = graph.tensors[index]
        stored = np.frombuffer(model.buffers[tensor.buffer].data.tobytes(), dtype).reshape(tensor.shape)
        return np.asarray((stored.T * tensor.quantization.scale).T, np.float32)

    layers: list[Layer] = []
    for operator in graph.operators:
        if model.operatorCodes[operator.opcodeIndex].builtinCode == schema.BuiltinOperator.TANH:
            layers[-1] = layers[-1]._replace(activation="tanh")
            continue
        options = operator.builtinOptions
        weights, bias = constant(operator.inputs[1], "i1"), constant(operator.inputs[2], "<i4")
        relu = options.fusedActivationFunction == schema.ActivationFunctionType.RELU
        layers.append(Layer(weights, bias, "relu" if relu else "none", getattr(options, "strideW", 1)))
    return layers


def _usual_input(layer: Layer, values: Array) -> Array:
    return np.asarray(values.reshape(-1, layer.weights.shape[-1]).mean(axis=0))


def _calibrate(values: Array) -> tuple[float, int]:
    low, high = np.percentile(values, [CLIPPED_PERCENT, 100 - CLIPPED_PERCENT])
    low, high = min(low, 0.0), max(high, 1e-6)
    scale = float(high - low) / 255
    return scale, round(-128 - low / scale)


class _Graph:
    def __init__(self) -> None:
        self.tensors: list[Any] = []
        self.operators: list[Any] = []
        self.operator_names: list[str] = []
        self.buffers: list[Any] = [schema.BufferT()]  # buffer 0 is the empty one

    def add_activation(self, shape: Sequence[int], scale: float, zero_point: int) -> int:
        return self._add_tensor(shape, schema.TensorType.INT8, [scale], zero_point, buffer=0)

    def add_layer(self, layer: Layer, usual_input: Array, source: int, result: int) -> int:
        input_scale = self.tensors[source].quantization.scale[0]
        peaks = np.abs(layer.weights).reshape(len(layer.weights), -1).max(axis=1)
        # A dead unit's scale is raised until its bias fits in int32.
        scales = np.maximum(peaks / 127, np.abs(layer.bias) / input_scale / 2**30 + 1e-9).astype(np.float32)
        weights = np.rint(layer.weights / scales.reshape(-1, *[1] * (layer.weights.ndim - 1))).astype(np.int8)
        # Rounded weights shift each output by a constant on average, which the bias takes back.
        rounding = (weights.T * scales).T - layer.weights
        shift = (rounding * usual_input).reshape(len(weights), -1).sum(axis=1)
        bias = np.rint((layer.bias - shift) / (scales * input_scale)).astype("<i4")
        inputs = [
            source,
            self._add_constant(weights, schema.TensorType.INT8, scales),
            self._add_constant(bias, schema.TensorType.INT32, scales * input_scale),
        ]
        if layer.weights.ndim == 2:
            name, kind, options = "FULLY_CONNECTED", "FullyConnectedOptions", schema.FullyConnectedOptionsT()
        else:
            name, kind, options = "CONV_2D", "Conv2DOptions", schema.Conv2DOptionsT()
            options.padding, options.strideW, options.strideH = schema.Padding.VALID, layer.stride, layer.stride
        if layer.activation == "relu":
            options.fusedActivationFunction = schema.ActivationFunctionType.RELU
        self.add_operator(name, inputs, result)
        self.operators[-1].builtinOptionsType = getattr(schema.BuiltinOptions, kind)
        self.operators[-1].builtinOptions = options
        return result

    def add_operator(self, name: str, inputs: list[int], result: int) -> int:
        if name not in self.operator_names:
            self.operator_names.append(name)
        operator = schema.OperatorT()
        operator.opcodeIndex, operator.inputs, operator.outputs = self.operator_names.index(name), inputs, [result]
        self.operators.append(operator)
        return result

    def serialise(self, source: int, result: int) -> bytes:
        graph = schema.SubGraphT()
        graph.tensors, graph.operators, graph.inputs, graph.outputs = self.tensors, self.operators, [source], [result]
        model = schema.ModelT()
        model.version, model.subgraphs, model.buffers, model.operatorCodes = 3, [graph], self.buffers, []
        for name in self.operator_names:
            code = schema.OperatorCodeT()
            code.builtinCode = code.deprecatedBuiltinCode = getattr(schema.BuiltinOperator, name)
            code.version = OPERATOR_VERSIONS[name]
            model.operatorCodes.append(code)
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def _add_constant(self, values: Array, kind: int, scales: Array) -> int:
        self.buffers.append(schema.BufferT())
        self.buffers[-1].data = np.frombuffer(values.tobytes(), np.uint8)
        return self._add_tensor(values.shape, kind, scales.tolist(), 0, buffer=len(self.buffers) - 1)

    def _add_tensor(self, shape: Sequence[int], kind: int, scales: list[float], zero_point: int, buffer: int) -> int:
        tensor = schema.TensorT()
        tensor.name, tensor.shape, tensor.type, tensor.buffer = f"t{len(self.tensors)}", list(shape), kind, buffer
        tensor.quantization = schema.QuantizationParametersT()
        tensor.quantization.scale, tensor.quantization.zeroPoint = scales, [zero_point] * len(scales)
        self.tensors.append(tensor)
        return len(self.tensors) - 1
