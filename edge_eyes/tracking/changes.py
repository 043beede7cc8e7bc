"""Kernels that tell from a thumbnail whether a scene has changed, in dim light as in bright."""

import numpy as np
from numba import float64, uint8

from edge_eyes.picture import Picture
from edge_eyes.runtime.jit import entry, inner

USUAL_BRIGHTNESS, DIMMEST = 80.0, 0.15  # limits shrink with the light, down to this share
# Grey levels between two thumbnails, at the usual brightness.
ALL_OVER, ONE_CELL, COVERED = 3.5, 2.5, 12.0
NOISE_PEAK = 5.0  # the most that noise changes one cell, in mean changes


@inner
def _light(thumbnail: Picture) -> float:
    total = 0
    for value in thumbnail.flat:
        total += value
    return float(min(max(total / max(thumbnail.size, 1) / USUAL_BRIGHTNESS, DIMMEST), 1.0))


@entry(uint8[:, ::1], uint8[:, ::1])
def has_changed(before: Picture, now: Picture) -> bool:
    """Whether two thumbnails of one shape differ by more than sensor noise, all over or in any one cell."""
    total = largest = squares = products = 0
    for y in range(now.shape[0]):
        last = 0
        for x in range(now.shape[1]):
            difference = int(np.int64(now[y, x]) - np.int64(before[y, x]))
            total, largest = total + abs(difference), max(largest, abs(difference))
            squares, products, last = squares + difference**2, products + difference * last, difference
    mean, light = total / max(now.size, 1), _light(now)
    is_smooth = products > 0.3 * squares  # neighbouring cells' noise has nothing in common
    return bool(
        mean > ALL_OVER * (light if is_smooth else 1.0) or largest > max(ONE_CELL * light, 1.0) + NOISE_PEAK * mean
    )


@entry(uint8[:, ::1], uint8[:, ::1], float64, float64, float64)
def count_covered(before: Picture, now: Picture, x: float, y: float, radius: float) -> int:
    """How many cells show something else now, outside a circle that is given in cells."""
    count, least = 0, COVERED * _light(now)
    for row in range(now.shape[0]):
        for column in range(now.shape[1]):
            is_outside = (column + 0.5 - x) ** 2 + (row + 0.5 - y) ** 2 > radius**2
            count += is_outside and abs(np.int64(now[row, column]) - np.int64(before[row, column])) > least
    return count
