"""A graph of convolutions and dense layers in PyTorch, and its passage to and from plain layers."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from edge_eyes_lab.arrays import Array
from edge_eyes_lab.cascade.recipe import Recipe, Step
from edge_eyes_lab.layers import Graph, Layer, run_float, stacked

# bfloat16 halves the time where the CPU has it, and is far slower where it has not.
_HAS_BFLOAT16 = torch.cpu._is_avx512_bf16_supported()


class _Step(nn.Module):
    """Weights are kept as a matrix, which is what Muon takes."""

    def __init__(self, layer: Layer) -> None:
        super().__init__()
        self._layer = layer
        self.weights = nn.Parameter(torch.tensor(layer.weights.reshape(len(layer.weights), -1)))
        self.bias = nn.Parameter(torch.tensor(layer.bias))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        """Channels come last, in and out."""
        shape, weights, bias = self._layer.weights.shape, self.weights.to(values.dtype), self.bias.to(values.dtype)
        if len(shape) == 2:
            values = functional.linear(values.reshape(-1, shape[1]), weights, bias)
        else:
            kernels, stride = weights.reshape(shape), self._layer.stride
            # PyTorch is slow with one channel, so a stride's columns pass for channels.
            pack = stride if shape[3] == 1 and shape[2] % stride == values.shape[2] % stride == 0 else 1
            values, kernels = (
                each.reshape(*each.shape[:2], -1, pack * shape[3]).permute(0, 3, 1, 2) for each in (values, kernels)
            )
            values = functional.conv2d(values, kernels, bias, (stride, stride // pack)).permute(0, 2, 3, 1)
        return torch.relu(values) if self._layer.activation == "relu" else values

    def layer(self) -> Layer:
        weights = self.weights.detach().numpy().reshape(self._layer.weights.shape)
        return self._layer._replace(weights=weights, bias=self.bias.detach().numpy())


class Net(nn.Module):
    def __init__(self, graph: Graph, units: Sequence[float]) -> None:
        super().__init__()
        self._chains = [[_Step(layer) for layer in layers] for layers in (*graph.branches, graph.trunk)]
        *self.hidden, self.head = (step for chain in self._chains for step in chain)
        self.steps = nn.ModuleList([*self.hidden, self.head])
        self.units = torch.tensor(units)

    def forward(self, inputs: Sequence[torch.Tensor]) -> torch.Tensor:
        """inputs are (n, batch, rows, columns, channels) each. Gives (n, outputs), or a map of them if sliding."""
        dtype = torch.bfloat16 if _HAS_BFLOAT16 and self.training else torch.float32
        *branches, trunk = self._chains
        ends = [
            self._through(chain, values.flatten(0, 1).to(dtype)) for chain, values in zip(branches, inputs, strict=True)
        ]
        values = (
            self._through(trunk, torch.hstack([end.reshape(len(inputs[0]), -1) for end in ends])) if trunk else ends[0]
        )
        return torch.mul(values if values.ndim == 4 else values.reshape(len(inputs[0]), -1), self.units)

    def _through(self, chain: Sequence[_Step], values: torch.Tensor) -> torch.Tensor:
        for step in chain:
            values = step(values.float() if step is self.head else values)
        return values

    def predict(self, inputs: Sequence[Array]) -> Array:
        with torch.no_grad():
            return np.asarray(self([torch.from_numpy(values) for values in inputs]).numpy())

    def graph(self) -> Graph:
        *branches, trunk = ([step.layer() for step in chain] for chain in self._chains)
        return Graph(branches, trunk)


def random_graph(recipe: Recipe, shapes: Sequence[tuple[int, ...]], outputs: int, random: np.random.Generator) -> Graph:
    def chain(steps: Sequence[Step], values: Array) -> list[Layer]:
        layers = []
        for step in steps:
            shape = (step, values[0].size) if isinstance(step, int) else (step[0], step[1], step[1], values.shape[-1])
            weights = random.normal(0, (1.5 / np.prod(shape[1:])) ** 0.5, shape).astype(np.float32)
            layers.append(
                Layer(weights, np.zeros(shape[0], np.float32), "relu", 1 if isinstance(step, int) else step[2])
            )
            values = layers[-1].weigh(values)
        return layers

    inputs = [np.zeros(shape, np.float32) for shape in shapes]
    graph = Graph([chain(*branch) for branch in zip(recipe.branches, inputs, strict=True)], [])
    ends = [run_float(*branch) for branch in zip(graph.branches, inputs, strict=True)]
    values = stacked(ends, 1) if recipe.trunk else ends[0]
    # A network of convolutions alone ends in one, so that it can slide over a whole picture.
    tail = chain([*recipe.trunk, outputs if values.ndim == 2 else (outputs, 1, 1)], values)
    tail[-1] = tail[-1]._replace(weights=tail[-1].weights * 0.03, activation="none")
    (graph.trunk if recipe.trunk else graph.branches[0]).extend(tail)
    return graph
