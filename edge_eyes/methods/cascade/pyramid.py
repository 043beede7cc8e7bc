"""The finder's kernels: shrink a frame, write a level into the network, and read its peaks."""

from collections.abc import Callable

import numpy as np
from numba import float64, int8, int32, int64, uint8
from numba.types import UniTuple
from numpy.typing import NDArray

from edge_eyes.picture import Picture
from edge_eyes.runtime.jit import PIXELS, entry, inner
from edge_eyes.runtime.sampling import BLUE, GREEN, RED, byte_at, luma_at

Bytes = NDArray[np.int8]
MAX_TAPS = 4  # a side, so that the cost follows the result's size and not the frame's


def _row_shrinker(factor: int, channels: int) -> Callable[[Picture, int, Picture], None]:
    """A kernel for packed pixels. Knowing both numbers, LLVM unrolls and vectorises it."""

    def shrink_row(pixels: Picture, top: int, row: Picture) -> None:
        row_stride = pixels.strides[0]
        for x in range(len(row)):
            blue = green = red = 0
            for down in range(factor):
                for across in range(factor):
                    offset = top + down * row_stride + (factor * x + across) * channels
                    blue += byte_at(pixels, offset)
                    if channels == 3:
                        green, red = green + byte_at(pixels, offset + 1), red + byte_at(pixels, offset + 2)
            total = BLUE * blue + GREEN * green + RED * red if channels == 3 else 256 * blue
            row[x] = np.uint32(np.uint32(total + 128 * factor * factor) // np.uint32(256 * factor * factor))

    return inner(shrink_row)


_halve_grey, _halve_bgr = _row_shrinker(2, 1), _row_shrinker(2, 3)
_third_grey, _third_bgr = _row_shrinker(3, 1), _row_shrinker(3, 3)


@entry(PIXELS, int64, uint8[:, ::1])
def shrink(pixels: Picture, factor: int, small: Picture) -> None:
    """Average the brightness of pixels (height, width, channels) into small (height // factor, width // factor)."""
    channels = pixels.shape[2]
    row_stride, column_stride, channel_stride = pixels.strides
    is_packed = column_stride == channels and (channels == 1 or (channels == 3 and channel_stride == 1))
    taps = min(factor, MAX_TAPS)
    spacing = factor // taps
    margin = (factor - 1 - spacing * (taps - 1)) // 2
    for y in range(small.shape[0]):
        top = (y * factor + margin) * row_stride
        if is_packed and factor == 2 and channels == 1:
            _halve_grey(pixels, top, small[y])
        elif is_packed and factor == 2:
            _halve_bgr(pixels, top, small[y])
        elif is_packed and factor == 3 and channels == 1:
            _third_grey(pixels, top, small[y])
        elif is_packed and factor == 3:
            _third_bgr(pixels, top, small[y])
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


@entry(uint8[:, ::1], int32[:, ::1], int32[:, ::1], int64, int8[::1], int32[::1], int8[::1])
def write_level(
    octave: Picture,
    rows: NDArray[np.int32],
    columns: NDArray[np.int32],
    fold: int,
    tones: Bytes,
    line: NDArray[np.int32],
    level: Bytes,
) -> None:
    """Resample an octave bilinearly, through the table tones (256,), into the flat tensor of a `FinderLayout`.

    `rows` and `columns` are (n, 2), in rising order: the first of two neighbours, and the second's weight in 256ths.
    `line` is working space, one longer than the octave is wide.
    """
    height, width = octave.shape
    start, end = columns[0, 0], min(columns[-1, 0] + 2, width)
    mixed = line[start:end]
    for y in range(len(rows)):
        upper, lower = octave[rows[y, 0], start:end], octave[min(rows[y, 0] + 1, height - 1), start:end]
        weight = rows[y, 1]
        for x in range(len(mixed)):
            mixed[x] = upper[x] * (256 - weight) + lower[x] * weight
        for phase in range(fold):
            offset = (y // fold * len(columns) + y % fold) * fold + phase
            for block in range(len(columns) // fold):
                column = np.uint64(block * fold + phase)
                first, share = np.uint32(columns[column, 0]), columns[column, 1]
                value = line[first] * (256 - share) + line[first + np.uint32(1)] * share
                level[np.uint64(offset + block * fold * fold)] = tones[np.uint8((value + 32768) >> 16)]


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
