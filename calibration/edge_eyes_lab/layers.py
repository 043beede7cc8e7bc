"""A network as plain float arrays: what training produces and the TFLite writer takes."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge_eyes_lab.arrays import Array

Quantisation = tuple[float, int]  # scale and zero point


class Layer(NamedTuple):
    """Dense if weights are (outputs, inputs); an unpadded convolution if (outputs, rows, columns, inputs).

    As in TFLite, a dense layer with inputs for two rows of its batch joins them into one.
    """

    weights: Array
    bias: Array
    activation: Literal["none", "relu", "tanh"] = "none"
    stride: int = 1
    quantisation: tuple[Quantisation, Quantisation] | None = None  # of its input and output, if read from a file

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


class Graph(NamedTuple):
    """A chain of layers for each input. If there are several, their rows are stacked and go through the trunk."""

    branches: list[list[Layer]]
    trunk: list[Layer]

    @property
    def last_chain(self) -> list[Layer]:
        return self.trunk or self.branches[0]

    def run(self, inputs: Sequence[Array]) -> Array:
        """inputs are (samples, batch, ...) each."""
        ends = [run_float(layers, unbatched(values)) for layers, values in zip(self.branches, inputs, strict=True)]
        return run_float(self.trunk, stacked(ends, len(inputs[0]))) if self.trunk else ends[0]


def unbatched(values: Array) -> Array:
    return values.reshape(-1, *values.shape[2:])


def stacked(ends: Sequence[Array], samples: int) -> Array:
    return np.hstack([end.reshape(samples, -1) for end in ends])
