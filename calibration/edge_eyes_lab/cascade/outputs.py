"""A network trains with one output for each name. Its file may have several, a fraction of an int8 step apart."""

from collections.abc import Sequence

import numpy as np

from edge_eyes.methods.cascade.layout import FINDERS, Layout, Output
from edge_eyes.models.bundle import Bundle
from edge_eyes_lab.arrays import Array
from edge_eyes_lab.cascade.unfolded import for_patches
from edge_eyes_lab.layers import Graph
from edge_eyes_lab.tflite import read_graph


def outputs_of(layout: Layout, name: str) -> Sequence[Output]:
    return layout.finder.outputs if name in FINDERS else layout.networks[name].outputs


def units_of(outputs: Sequence[Output]) -> dict[str, float]:
    return {output.name: output.unit for output in outputs}


def with_copies(graph: Graph, outputs: Sequence[Output]) -> Graph:
    names, stored = list(units_of(outputs)), [output.name for output in outputs]
    offsets = [
        ((stored[:index].count(name) + 0.5) / stored.count(name) - 0.5) / 127 for index, name in enumerate(stored)
    ]
    return _with_rows(graph, np.eye(len(names))[[names.index(name) for name in stored]], np.array(offsets))


def graph_in(bundle: Bundle, name: str) -> Graph:
    """A bundle's network as it trains: on patches, and with its copies merged."""
    layout = Layout.from_settings(bundle.settings)
    outputs, graph = outputs_of(layout, name), for_patches(read_graph(bundle.files[f"{name}.tflite"]), layout, name)
    belongs = np.array([[output.name == name for output in outputs] for name in units_of(outputs)])
    return _with_rows(graph, belongs / belongs.sum(axis=1, keepdims=True), 0)


def _with_rows(graph: Graph, mixture: Array, offsets: Array | float) -> Graph:
    graph = Graph([list(branch) for branch in graph.branches], list(graph.trunk))
    head = graph.last_chain[-1]
    weights, bias = np.tensordot(mixture, head.weights, 1), mixture @ head.bias + offsets
    graph.last_chain[-1] = head._replace(weights=weights.astype(np.float32), bias=bias.astype(np.float32))
    return graph
