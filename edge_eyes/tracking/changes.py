"""Kernels that tell from two thumbnails (rows, columns) where a scene has changed, in dim light as in bright."""

import numpy as np
from numba import int64, uint8

from edge_eyes.methods.landmarks import LANDMARKS, Landmarks
from edge_eyes.picture import Picture
from edge_eyes.runtime.jit import array_of, entry, inner

USUAL_BRIGHTNESS, DIMMEST = 80.0, 0.15  # limits shrink with the light, down to this share
# Grey levels between two thumbnails, at the usual brightness.
ALL_OVER, ONE_CELL, COVERED = 3.5, 2.5, 12.0
NOISE_PEAK = 5.0  # the most that noise changes one cell, in mean changes
HEAD_RADIUS = 2.0  # face sizes


@inner
def _light(thumbnail: Picture) -> float:
    total = 0
    for value in thumbnail.flat:
        total += int(value)
    return float(min(max(total / max(thumbnail.size, 1) / USUAL_BRIGHTNESS, DIMMEST), 1.0))


@inner
def _change(before: Picture, now: Picture, row: int, column: int) -> int:
    return int(np.int64(now[row, column]) - np.int64(before[row, column]))


@inner
def _mean_change(before: Picture, now: Picture, most: float) -> float:
    """Of the cells that have changed by no more than `most`."""
    total, count = 0, 0
    for row in range(now.shape[0]):
        for column in range(now.shape[1]):
            change = abs(_change(before, now, row, column))
            if change <= most:
                total, count = total + change, count + 1
    return total / max(count, 1)


@inner
def _is_smooth(before: Picture, now: Picture) -> bool:
    """Whether neighbouring cells have changed alike, which their noise does not."""
    squares = products = 0
    for row in range(now.shape[0]):
        for column in range(1, now.shape[1]):
            change = _change(before, now, row, column)
            squares, products = squares + change**2, products + change * _change(before, now, row, column - 1)
    return products > 0.3 * squares


@entry(uint8[:, ::1], uint8[:, ::1])
def take_changes(before: Picture, now: Picture) -> tuple[int, int, int, int]:
    """The left, top, right and bottom of the cells that differ by more than sensor noise; right is 0 if none does.

    Those cells are copied into `before`. The others are left, so that a slow change adds up.
    """
    rows, columns = now.shape
    mean, light = _mean_change(before, now, 255.0), _light(now)
    left, top, right, bottom = 0, 0, columns, rows
    if not (mean > 2 * ALL_OVER or (mean > ALL_OVER * light and _is_smooth(before, now))):
        # Something that moves must not pass for noise, and hide a fainter face elsewhere.
        limit = max(ONE_CELL * light, 1.0) + NOISE_PEAK * _mean_change(before, now, 3 * mean + 1)
        left, top, right, bottom = columns, rows, 0, 0
        for row in range(rows):
            for column in range(columns):
                if abs(_change(before, now, row, column)) > limit:
                    left, top, right, bottom = min(left, column), min(top, row), max(right, column + 1), row + 1
    for row in range(top, bottom):
        for column in range(left, right):
            before[row, column] = now[row, column]
    return left, top, right, bottom


@inner
def pass_over(before: Picture, now: Picture, cell: int, x: float, y: float, size: float) -> None:
    for row in range(now.shape[0]):
        for column in range(now.shape[1]):
            if ((column + 0.5) * cell - x) ** 2 + ((row + 0.5) * cell - y) ** 2 < (HEAD_RADIUS * size) ** 2:
                before[row, column] = now[row, column]


@entry(uint8[:, ::1], uint8[:, ::1], int64, array_of(LANDMARKS))
def pass_over_head(before: Picture, now: Picture, cell: int, landmarks: Landmarks) -> None:
    """Make the cells of a held face's head count as unchanged. `cell` is their side in pixels."""
    face = landmarks[0]
    pass_over(before, now, cell, face.x, face.y, face.size)


@inner
def most_covered(before: Picture, now: Picture, side: int) -> int:
    """The most cells that show something else now, in any square of this side."""
    (rows, columns), least, most = now.shape, COVERED * _light(now), 0
    step = max(side // 4, 1)
    for top in range(0, max(rows - side, 0) + step, step):
        for left in range(0, max(columns - side, 0) + step, step):
            count = 0
            for row in range(top, min(top + side, rows)):
                for column in range(left, min(left + side, columns)):
                    count += abs(_change(before, now, row, column)) > least
            most = max(most, count)
    return most
