"""A network trains on patches. Its file may take them unfolded, with the first convolution reshaped to suit."""

from collections.abc import Sequence

from numpy.lib.stride_tricks import sliding_window_view

from edge_eyes.methods.cascade.layout import FINDERS, Layout
from edge_eyes.runtime.unfolding import STRIDE, WINDOW
from edge_eyes_lab.arrays import Array
from edge_eyes_lab.layers import Graph


def stored_inputs(inputs: Sequence[Array], layout: Layout, name: str) -> list[Array]:
    """Patches (..., rows, columns, 1) as the network's file takes them."""
    pairs = zip(inputs, _are_unfolded(layout, name), strict=True)
    return [_windows(patches) if is_unfolded else patches for patches, is_unfolded in pairs]


def for_stored_inputs(graph: Graph, layout: Layout, name: str) -> Graph:
    return _with_first_layers(graph, _are_unfolded(layout, name), (1, 1, WINDOW * WINDOW), 1)


def for_patches(graph: Graph, layout: Layout, name: str) -> Graph:
    return _with_first_layers(graph, _are_unfolded(layout, name), (WINDOW, WINDOW, 1), STRIDE)


def _are_unfolded(layout: Layout, name: str) -> list[bool]:
    return [source.unfolded for source in ([layout.finder] if name in FINDERS else layout.networks[name].inputs)]


def _windows(patches: Array) -> Array:
    windows = sliding_window_view(patches[..., 0], (WINDOW, WINDOW), axis=(-2, -1))[..., ::STRIDE, ::STRIDE, :, :]
    return windows.reshape(*windows.shape[:-2], -1)


def _with_first_layers(graph: Graph, which: Sequence[bool], shape: tuple[int, int, int], stride: int) -> Graph:
    branches = [
        [first._replace(weights=first.weights.reshape(-1, *shape), stride=stride) if is_unfolded else first, *rest]
        for (first, *rest), is_unfolded in zip(graph.branches, which, strict=True)
    ]
    return Graph(branches, graph.trunk)
