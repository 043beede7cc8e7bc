"""CLUED's k-means, with a kd-tree over the centres that is rebuilt on every iteration."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_eyes.runtime.jit import part

Doubles = NDArray[np.float64]
Integers = NDArray[np.int32]
X, Y, CENTRE, AXIS, BELOW, ABOVE, FIRST, END = range(8)  # the columns of a tree's nodes
NO_NODE = -1
MULTIPLIER, MODULUS = 48271, 2**31 - 1  # Lehmer's generator: with no shared state, threads and calls cannot meet


class Clusters(NamedTuple):
    centres: Doubles  # (k, 2)
    sums: Doubles  # (k, 3): of x, of y, and the number of points
    nodes: Doubles  # (k, 8), the root first
    order: Integers  # (k,): working space for building the tree
    pending: Doubles  # (k, 2): working space for searching it; a node, and the least squared distance to its side


def make_clusters(count: int) -> Clusters:
    shapes = (count, 2), (count, 3), (count, 8), (count, 2)
    centres, sums, nodes, pending = map(np.zeros, shapes)
    return Clusters(centres, sums, nodes, np.zeros(count, np.int32), pending)


@part
def build_tree(centres: Doubles, nodes: Doubles, order: Integers) -> None:
    """Each node splits its share of the centres at their median, along the axis where they spread most."""
    for index in range(len(order)):
        order[index] = index
    nodes[0, FIRST], nodes[0, END], used = 0, len(order), 1
    for node in range(len(order)):
        first, end = int(nodes[node, FIRST]), int(nodes[node, END])
        axis = int(_spread(centres, order[first:end], Y) > _spread(centres, order[first:end], X))
        _sort_along(centres, order[first:end], axis)
        middle = (first + end) // 2
        nodes[node, X], nodes[node, Y] = centres[order[middle], X], centres[order[middle], Y]
        nodes[node, CENTRE], nodes[node, AXIS] = order[middle], axis
        for side, start, stop in ((BELOW, first, middle), (ABOVE, middle + 1, end)):
            nodes[node, side] = used if start < stop else NO_NODE
            if start < stop:
                nodes[used, FIRST], nodes[used, END] = start, stop
                used += 1


@part
def _spread(centres: Doubles, chosen: Integers, axis: int) -> float:
    low = high = centres[chosen[0], axis]
    for index in chosen:
        low, high = min(low, centres[index, axis]), max(high, centres[index, axis])
    return float(high - low)


@part
def _sort_along(centres: Doubles, chosen: Integers, axis: int) -> None:
    for done in range(1, len(chosen)):
        place, moved = done, chosen[done]
        while place > 0 and centres[chosen[place - 1], axis] > centres[moved, axis]:
            chosen[place] = chosen[place - 1]
            place -= 1
        chosen[place] = moved


@part
def nearest_centre(nodes: Doubles, pending: Doubles, x: float, y: float) -> int:
    """Of equally near centres, the one with the lowest index."""
    best, best_distance, node, waiting = 0, 1e300, 0, 0
    while True:
        while node != NO_NODE:
            across, down = x - nodes[node, X], y - nodes[node, Y]
            distance, centre = across * across + down * down, int(nodes[node, CENTRE])
            if distance < best_distance or (distance == best_distance and centre < best):
                best, best_distance = centre, distance
            beyond = down if nodes[node, AXIS] == Y else across
            near, far = (BELOW, ABOVE) if beyond < 0 else (ABOVE, BELOW)
            if nodes[node, far] != NO_NODE:
                pending[waiting, 0], pending[waiting, 1] = nodes[node, far], beyond * beyond
                waiting += 1
            node = int(nodes[node, near])
        while waiting > 0 and pending[waiting - 1, 1] > best_distance:
            waiting -= 1
        if waiting == 0:
            return best
        waiting -= 1
        node = int(pending[waiting, 0])


@part
def scatter_centres(left: int, top: int, width: int, height: int, seed: int, centres: Doubles) -> None:
    """Start each centre at a random place in its own upright strip of a region, so that no side is left without."""
    state = seed % (MODULUS - 1) + 1
    for index in range(len(centres)):
        state = state * MULTIPLIER % MODULUS
        centres[index, X] = left + width * (index + state / MODULUS) / len(centres)
        state = state * MULTIPLIER % MODULUS
        centres[index, Y] = top + height * state / MODULUS


@part
def k_means(points: Integers, iterations: int, clusters: Clusters) -> None:
    """points (n, 3) are x, y and, afterwards, each one's cluster. A centre that gets no point stays where it is."""
    centres, sums, nodes, order, pending = clusters
    for iteration in range(iterations):
        build_tree(centres, nodes, order)
        sums[:] = 0
        settled = iteration > 0
        for index in range(len(points)):
            x, y = float(points[index, X]), float(points[index, Y])
            cluster = nearest_centre(nodes, pending, x, y)
            settled &= cluster == points[index, 2]
            points[index, 2] = cluster
            sums[cluster, X] += x
            sums[cluster, Y] += y
            sums[cluster, 2] += 1
        for index in range(len(centres)):
            if sums[index, 2] > 0:
                centres[index, X], centres[index, Y] = sums[index, X] / sums[index, 2], sums[index, Y] / sums[index, 2]
        if settled:
            return
