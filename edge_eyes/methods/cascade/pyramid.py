"""The finder's kernels: shrink a frame, write a level into the network, and read its peaks."""

import math
from collections.abc import Callable

import numpy as np
from numba import float64, int8, int32, int64, uint8
from numpy.typing import NDArray

from edge_eyes.methods.cascade.layout import FINDER_OUTPUTS
from edge_eyes.picture import Picture
from edge_eyes.runtime.jit import PIXELS, Record, array_of, entry, inner, record
from edge_eyes.runtime.memory import prefetch
from edge_eyes.runtime.sampling import BLUE, CACHE_LINE, GREEN, RED, byte_at, luma_at
from edge_eyes.runtime.unfolding import unfold

Bytes = NDArray[np.int8]
Taps = NDArray[np.int32]  # (n, 2), in rising order: the first of two neighbours, and the second's weight in 256ths
ROWS_AHEAD = 2  # of the result, whose pixels are asked for early
MAX_TAPS = 4  # a side, so that the cost follows the result's size and not the frame's

SCORE, X, Y, LOG_SIZE, ROLL, ROLL_COS, ROLL_SIN = range(len(FINDER_OUTPUTS))
# How to read the network's cells.
CELLS = record(
    channels=(int, len(FINDER_OUTPUTS)),
    units=(float, len(FINDER_OUTPUTS)),  # of an int8 step; 0 for an output that it lacks
    least_score=float,
    stride=float,  # these two are in level pixels
    face_size=float,
    are_close=bool,  # so that neighbours always hold the same face
)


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
        if is_packed and spacing * column_stride < CACHE_LINE:  # the CPU foresees no jump to another page
            for down in range(taps):
                ahead = np.int64(pixels.ctypes.data) + top + (ROWS_AHEAD * factor + spacing * down) * row_stride
                for offset in range(0, pixels.shape[1] * channels, CACHE_LINE):
                    prefetch(ahead + offset)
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


@inner
def _is_aligned(taps: Taps) -> bool:
    weights = 0
    for tap in taps:  # with `any`, each start would import Numba's linear algebra, and SciPy's if that is there
        weights |= tap[1]
    return weights == 0


@inner
def _resample(octave: Picture, rows: Taps, columns: Taps, tones: Bytes, line: NDArray[np.int32], level: Bytes) -> None:
    height, width = octave.shape
    start, end = columns[0, 0], min(columns[-1, 0] + 2, width)
    mixed = line[start:end]
    is_aligned = _is_aligned(rows) and _is_aligned(columns)  # as the finest level is, which has most of the pixels
    for y in range(len(rows)):
        if is_aligned:
            row = octave[rows[y, 0]]
            for x in range(len(columns)):
                level[y, x] = tones[row[np.uint32(columns[x, 0])]]
            continue
        upper, lower = octave[rows[y, 0], start:end], octave[min(rows[y, 0] + 1, height - 1), start:end]
        weight = rows[y, 1]
        for x in range(len(mixed)):
            mixed[x] = upper[x] * (256 - weight) + lower[x] * weight
        for x in range(len(columns)):
            first, share = np.uint32(columns[x, 0]), columns[x, 1]
            value = line[first] * (256 - share) + line[first + np.uint32(1)] * share
            level[y, x] = tones[np.uint8((value + 32768) >> 16)]


@entry(uint8[:, ::1], int32[:, ::1], int32[:, ::1], int8[::1], int32[::1], int8[:, ::1], int64)
def write_level(
    octave: Picture, rows: Taps, columns: Taps, tones: Bytes, line: NDArray[np.int32], level: Bytes, tensor: int
) -> None:
    """Resample an octave bilinearly, through the table tones (256,), into level (rows, columns).

    Unless `tensor` is 0, the level is then unfolded to that address. `line` is working space, one longer than the
    octave is wide.
    """
    _resample(octave, rows, columns, tones, line, level)
    if tensor:
        unfold(level, tensor)


@inner
def _is_peak(outputs: Bytes, y: int, x: int, cells: Record) -> bool:
    """Whether no neighbouring cell is better for the same face."""
    rows, columns, _ = outputs.shape
    own, score, across, down = outputs[y, x], cells.channels[SCORE], cells.channels[X], cells.channels[Y]
    for v in range(max(y - 1, 0), min(y + 2, rows)):
        for u in range(max(x - 1, 0), min(x + 2, columns)):
            rival = outputs[v, u]
            if rival[score] > own[score] or (rival[score] == own[score] and (v, u) < (y, x)):
                apart_x = (u - x) * cells.stride / cells.face_size + (
                    np.int64(rival[across]) - own[across]
                ) * cells.units[X]
                apart_y = (v - y) * cells.stride / cells.face_size + (np.int64(rival[down]) - own[down]) * cells.units[
                    Y
                ]
                if cells.are_close or apart_x**2 + apart_y**2 <= 1:
                    return False
    return True


@inner
def _said(cell: Bytes, cells: Record, output: int) -> float:
    return float(cell[cells.channels[output]] * cells.units[output])


@entry(int8[:, :, ::1], array_of(CELLS), float64, float64, float64, float64[:, ::1])
def find_peaks(
    outputs: Bytes, layouts: NDArray[np.void], left: float, top: float, scale: float, peaks: NDArray[np.float64]
) -> int:
    """Find each cell of outputs (rows, columns, channels) that is the best for its face, and count them.

    A row of peaks (n, 5) gets the score, and the face's `Place` in the picture. The rest are as in a `Strip`.
    """
    cells: Record = layouts[0]
    count = 0
    for y in range(outputs.shape[0]):
        for x in range(outputs.shape[1]):
            cell = outputs[y, x]
            if (
                _said(cell, cells, SCORE) < cells.least_score
                or count == len(peaks)
                or not _is_peak(outputs, y, x, cells)
            ):
                continue
            peak, count = peaks[count], count + 1
            peak[0] = _said(cell, cells, SCORE)
            peak[1] = (left + x * cells.stride + _said(cell, cells, X) * cells.face_size) * scale - 0.5
            peak[2] = (top + y * cells.stride + _said(cell, cells, Y) * cells.face_size) * scale - 0.5
            peak[3] = cells.face_size * math.exp(_said(cell, cells, LOG_SIZE)) * scale
            if cells.units[ROLL]:
                peak[4] = _said(cell, cells, ROLL)
            else:
                peak[4] = math.atan2(_said(cell, cells, ROLL_SIN), _said(cell, cells, ROLL_COS))
    return count
