"""Calibrates float layers to int8 and writes them as a full-integer TFLite file, and reads such a file back."""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from edge_eyes_lab.arrays import Array
from edge_eyes_lab.layers import Graph, Layer, Quantisation, run_float, stacked, unbatched

CLIPPED_PERCENT = 0.002  # of values at each end: a few outliers must not coarsen all the rest
# The lowest versions with int8; tflite-runtime 2.14 has them.
OPERATOR_VERSIONS = {"CONV_2D": 3, "FULLY_CONNECTED": 4, "TANH": 2, "CONCATENATION": 2}


def export_int8(graph: Graph, samples: Sequence[Array], output_limit: float | None = None) -> bytes:
    """`samples` are representative values of each input, (samples, batch, ...).

    They set the range of each tensor that has none yet, unless the output's is +-`output_limit`.
    """
    writer, count, inputs = _Writer(), len(samples[0]), [unbatched(values) for values in samples]
    last = (output_limit / 127, 0) if output_limit else None
    sources = [
        writer.add_activation(values.shape[1:], *_input_steps(layers[0], values))
        for layers, values in zip(graph.branches, samples, strict=True)
    ]
    if not graph.trunk:
        return writer.serialise(sources, writer.add_chain(graph.branches[0], sources[0], inputs[0], count, last))
    joined = stacked([run_float(*branch) for branch in zip(graph.branches, inputs, strict=True)], count)
    shared, width = _input_steps(graph.trunk[0], joined), len(graph.branches[0][-1].bias)
    ends = [writer.add_chain(*branch, count, shared) for branch in zip(graph.branches, sources, inputs, strict=True)]
    rows = writer.add_activation((joined.shape[1] // width, width), *shared)
    writer.add_operator("CONCATENATION", ends, rows, schema.ConcatenationOptionsT())
    return writer.serialise(sources, writer.add_chain(graph.trunk, rows, joined, count, last))


def read_graph(content: bytes) -> Graph:
    """The float layers that a file from `export_int8` stands for, with the ranges that it gave their tensors."""
    model = schema.ModelT.InitFromPackedBuf(content)
    stored = model.subgraphs[0]

    def constant(index: int, dtype: str) -> Array:
        tensor = stored.tensors[index]
        values = np.frombuffer(model.buffers[tensor.buffer].data.tobytes(), dtype).reshape(tensor.shape)
        return np.asarray((values.T * tensor.quantization.scale).T, np.float32)

    def steps(index: int) -> Quantisation:
        quantisation = stored.tensors[index].quantization
        return float(quantisation.scale[0]), int(quantisation.zeroPoint[0])

    graph = Graph([[] for _ in stored.inputs], [])
    chain_ending_in = dict(zip(stored.inputs, graph.branches, strict=True))
    for operator in stored.operators:
        code, options = model.operatorCodes[operator.opcodeIndex].builtinCode, operator.builtinOptions
        source, result = operator.inputs[0], operator.outputs[0]
        chain = graph.trunk if code == schema.BuiltinOperator.CONCATENATION else chain_ending_in[source]
        chain_ending_in[result] = chain
        if code == schema.BuiltinOperator.TANH:
            chain[-1] = chain[-1]._replace(activation="tanh")
        elif code != schema.BuiltinOperator.CONCATENATION:
            weights, bias = constant(operator.inputs[1], "i1"), constant(operator.inputs[2], "<i4")
            relu = options.fusedActivationFunction == schema.ActivationFunctionType.RELU
            stride = getattr(options, "strideW", 1)
            chain.append(Layer(weights, bias, "relu" if relu else "none", stride, (steps(source), steps(result))))
    return graph


def _input_steps(layer: Layer, values: Array) -> Quantisation:
    return layer.quantisation[0] if layer.quantisation else _calibrate(values)


def _output_steps(layer: Layer, values: Array) -> Quantisation:
    return layer.quantisation[1] if layer.quantisation else _calibrate(values)


def _usual_input(layer: Layer, values: Array) -> Array:
    return np.asarray(values.reshape(-1, layer.weights.shape[-1]).mean(axis=0))


def _calibrate(values: Array) -> Quantisation:
    low, high = np.percentile(values, [CLIPPED_PERCENT, 100 - CLIPPED_PERCENT])
    low, high = min(low, 0.0), max(high, 1e-6)
    scale = float(high - low) / 255
    return scale, round(-128 - low / scale)


class _Writer:
    def __init__(self) -> None:
        self.tensors: list[Any] = []
        self.operators: list[Any] = []
        self.operator_names: list[str] = []
        self.buffers: list[Any] = [schema.BufferT()]  # buffer 0 is the empty one

    def add_activation(self, shape: Sequence[int], scale: float, zero_point: int) -> int:
        return self._add_tensor(shape, schema.TensorType.INT8, [scale], zero_point, buffer=0)

    def add_chain(
        self, layers: Sequence[Layer], source: int, values: Array, samples: int, last: Quantisation | None
    ) -> int:
        """`values` are the source's for so many samples. `last` overrides the quantisation of the result."""
        for layer in layers:
            weighed, usual_input = layer.weigh(values), _usual_input(layer, values)
            values = layer.activate(weighed)
            shape = (len(values) // samples, *values.shape[1:])
            # Beyond +-3.2, tanh is within half a step of its limit.
            stored = weighed.clip(-3.2, 3.2) if layer.activation == "tanh" else values
            steps = last if last and layer is layers[-1] else _output_steps(layer, stored)
            source = self.add_layer(layer, usual_input, source, self.add_activation(shape, *steps))
            if layer.activation == "tanh":
                source = self.add_operator("TANH", [source], self.add_activation(shape, 1 / 128, 0))
        return source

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
            name, options = "FULLY_CONNECTED", schema.FullyConnectedOptionsT()
        else:
            name, options = "CONV_2D", schema.Conv2DOptionsT()
            options.padding, options.strideW, options.strideH = schema.Padding.VALID, layer.stride, layer.stride
        if layer.activation == "relu":
            options.fusedActivationFunction = schema.ActivationFunctionType.RELU
        return self.add_operator(name, inputs, result, options)

    def add_operator(self, name: str, inputs: list[int], result: int, options: Any = None) -> int:
        if name not in self.operator_names:
            self.operator_names.append(name)
        operator = schema.OperatorT()
        operator.opcodeIndex, operator.inputs, operator.outputs = self.operator_names.index(name), inputs, [result]
        if options is not None:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
            operator.builtinOptions = options
        self.operators.append(operator)
        return result

    def serialise(self, sources: list[int], result: int) -> bytes:
        graph = schema.SubGraphT()
        graph.tensors, graph.operators, graph.inputs, graph.outputs = self.tensors, self.operators, sources, [result]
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
