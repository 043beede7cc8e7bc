"""The finder's kernels: shrink a frame, write a level into the network, and read its peaks."""

import numpy as np
from numba import float64, int8, int32, int64, uint8
from numba.types import UniTuple
from numpy.typing import NDArray

from edge_eyes.picture import Picture
from edge_eyes.runtime.jit import PIXELS, entry, part
from edge_eyes.runtime.sampling import BLUE, GREEN, RED, byte_at, luma_at

Bytes = NDArray[np.int8]
MAX_TAPS = 4  # a side, so that the cost follows the result's size and not the frame's


@part
def _halve_grey(pixels: Picture, upper: int, lower: int, row: Picture) -> None:
    for x in range(len(row)):
        total = byte_at(pixels, upper + 2 * x) + byte_at(pixels, upper + 2 * x + 1)
        total += byte_at(pixels, lower + 2 * x) + byte_at(pixels, lower + 2 * x + 1)
        row[x] = (total + 2) >> 2


@part
def _halve_bgr(pixels: Picture, upper: int, lower: int, row: Picture) -> None:
    for x in range(len(row)):
        a, b = upper + 6 * x, lower + 6 * x
        blue = byte_at(pixels, a) + byte_at(pixels, a + 3) + byte_at(pixels, b) + byte_at(pixels, b + 3)
        green = byte_at(pixels, a + 1) + byte_at(pixels, a + 4) + byte_at(pixels, b + 1) + byte_at(pixels, b + 4)
        red = byte_at(pixels, a + 2) + byte_at(pixels, a + 5) + byte_at(pixels, b + 2) + byte_at(pixels, b + 5)
        row[x] = np.uint32(BLUE * blue + GREEN * green + RED * red + 512) >> 10


@entry(PIXELS, int64, uint8[:, ::1])
def shrink(pixels: Picture, factor: int, small: Picture) -> None:
    """Average the brightness of pixels (height, width, channels) into small (height // factor, width // factor)."""
    channels = pixels.shape[2]
    row_stride, column_stride, channel_stride = pixels.strides
    taps = min(factor, MAX_TAPS)
    spacing = factor // taps
    margin = (factor - 1 - spacing * (taps - 1)) // 2
    for y in range(small.shape[0]):
        top = (y * factor + margin) * row_stride
        # With strides that it knows, LLVM vectorises the usual cases.
        if factor == 2 and channels == 1 and column_stride == 1:
            _halve_grey(pixels, top, top + row_stride, small[y])
        elif factor == 2 and channels == 3 and column_stride == 3 and channel_stride == 1:
            _halve_bgr(pixels, top, top + row_stride, small[y])
        else:
            for x in range(small.shape[1]):
                total, corner = 0, top + (x * factor + margin) * column_stride
                for down in range(taps):
                    for across in range(taps):
                        offset = corner + spacing * (down * row_stride + across * column_stride)
                        total += (
                            byte_at(pixels, offset) << 8 if channels == 1 else luma_at(pixels, offset, channel_stride)
                        )
                small[y, x] = np.uint32(total + 128 * taps * taps) // np.uint32(256 * taps * taps)


@entry(uint8[:, ::1], int32[:, ::1], int32[:, ::1], int8[::1], int32[::1], int8[::1])
def write_level(
    octave: Picture,
    rows: NDArray[np.int32],
    columns: NDArray[np.int32],
    tones: Bytes,
    line: NDArray[np.int32],
    level: Bytes,
) -> None:
    """Resample an octave bilinearly into the flat tensor `level`, through the table tones (256,).

    `rows` and `columns` are (n, 3): the first of two neighbours, the second's weight in 256ths, and the offset in
    `level`. `line` is working space, one longer than the octave is wide.
    """
    height, width = octave.shape
    for y in range(len(rows)):
        upper, lower, weight = octave[rows[y, 0]], octave[min(rows[y, 0] + 1, height - 1)], rows[y, 1]
        for x in range(width):
            line[x] = upper[x] * (256 - weight) + lower[x] * weight
        start = np.uint32(rows[y, 2])
        for x in range(len(columns)):
            first, share = np.uint32(columns[x, 0]), columns[x, 1]
            value = line[first] * (256 - share) + line[first + np.uint32(1)] * share
            level[start + np.uint32(columns[x, 2])] = tones[np.uint8((value + 32768) >> 16)]


@entry(int8[:, :, ::1], UniTuple(int64, 3), float64, UniTuple(float64, 3), int64[:, ::1])
def find_peaks(
    outputs: Bytes,
    channels: tuple[int, int, int],
    least: float,
    steps: tuple[float, float, float],
    peaks: NDArray[np.int64],
) -> int:
    """Put in peaks (n, 2) each cell of outputs (rows, columns, channels) that is the best for its face, and count them.

    `channels` are those of the score, x and y. `steps` are the face sizes in a cell, and in a step of x and of y.
    """
    rows, columns, _ = outputs.shape
    score, across, down = channels
    count = 0
    for y in range(rows):
        for x in range(columns):
            own = outputs[y, x]
            if own[score] < least or count == len(peaks):
                continue
            best = True
            for v in range(max(y - 1, 0), min(y + 2, rows)):
                for u in range(max(x - 1, 0), min(x + 2, columns)):
                    rival = outputs[v, u]
                    apart_x = (u - x) * steps[0] + (np.int64(rival[across]) - own[across]) * steps[1]
                    apart_y = (v - y) * steps[0] + (np.int64(rival[down]) - own[down]) * steps[2]
                    is_better = rival[score] > own[score] or (rival[score] == own[score] and (v, u) < (y, x))
                    best &= not is_better or apart_x**2 + apart_y**2 > 1
            if best:
                peaks[count, 0], peaks[count, 1] = y, x
                count += 1
    return count


@entry(uint8[:, ::1], uint8[:, ::1])
def has_changed(before: Picture, now: Picture) -> bool:
    """Whether two thumbnails differ by more than sensor noise, all over or in any one cell."""
    total = largest = 0
    for y in range(now.shape[0]):
        for x in range(now.shape[1]):
            difference = int(abs(np.int64(now[y, x]) - np.int64(before[y, x])))
            total += difference
            largest = max(largest, difference)
    mean = total / max(now.size, 1)
    return bool(mean > 3.5 or largest > 2.5 + 5 * mean)
