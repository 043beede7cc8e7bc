"""Kernels that turn triangles into pixels."""

import math

import numpy as np

from edge_eyes_lab.arrays import Array
from edge_eyes_lab.jit import kernel

FAR = -1e4


@kernel
def rasterise(points: Array, triangles: Array, values: Array, two_sided: bool, depth: Array, out: Array) -> Array:
    """Draw triangles (n, 3) of points (column row z, vertices) where they are nearer than depth (rows, columns).

    values (k, vertices) are interpolated into out (k, rows, columns). Returns a vertex of each pixel's triangle, or -1.
    """
    rows, columns = depth.shape
    vertex = np.full((rows, columns), -1, np.int32)
    for index in range(len(triangles)):
        a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
        ax, ay = points[0, a], points[1, a]
        bx, by, cx, cy = points[0, b] - ax, points[1, b] - ay, points[0, c] - ax, points[1, c] - ay
        area = bx * cy - by * cx
        if abs(area) < 1e-7 or (area > 0 and not two_sided):
            continue
        top, bottom = max(0, math.ceil(ay + min(0, by, cy))), min(rows - 1, math.floor(ay + max(0, by, cy)))
        left, right = max(0, math.ceil(ax + min(0, bx, cx))), min(columns - 1, math.floor(ax + max(0, bx, cx)))
        scale = 1 / area
        for y in range(top, bottom + 1):
            for x in range(left, right + 1):
                of_b, of_c = ((x - ax) * cy - (y - ay) * cx) * scale, ((y - ay) * bx - (x - ax) * by) * scale
                of_a = 1 - of_b - of_c
                z = of_a * points[2, a] + of_b * points[2, b] + of_c * points[2, c]
                if min(of_a, of_b, of_c) > -1e-4 and z > depth[y, x]:
                    depth[y, x], vertex[y, x] = z, a
                    for k in range(len(values)):
                        out[k, y, x] = of_a * values[k, a] + of_b * values[k, b] + of_c * values[k, c]
    return vertex


@kernel
def vertex_normals(mesh: Array, triangles: Array) -> Array:
    """mesh (3, vertices) -> unit normals (3, vertices)."""
    normals = np.zeros_like(mesh)
    for index in range(len(triangles)):
        a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
        for axis, i, j in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
            cross = (mesh[i, b] - mesh[i, a]) * (mesh[j, c] - mesh[j, a])
            cross -= (mesh[j, b] - mesh[j, a]) * (mesh[i, c] - mesh[i, a])
            normals[axis, a] += cross
            normals[axis, b] += cross
            normals[axis, c] += cross
    return np.asarray(normals / np.sqrt(normals[0] ** 2 + normals[1] ** 2 + normals[2] ** 2 + np.float32(1e-18)))


@kernel
def share_in_sight(points: Array, depth: Array, slack: float) -> Array:
    """For points (column row z, n): the share of the nine pixels around each that hide it by less than `slack`."""
    rows, columns = depth.shape
    shares = np.zeros(points.shape[1], np.float32)
    for index in range(len(shares)):
        x, y = min(max(int(points[0, index] + 0.5), 1), columns - 2), min(max(int(points[1, index] + 0.5), 1), rows - 2)
        for v in range(y - 1, y + 2):
            for u in range(x - 1, x + 2):
                shares[index] += (depth[v, u] < points[2, index] + slack) / 9
    return shares
