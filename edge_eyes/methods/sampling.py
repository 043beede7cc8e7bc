"""Kernels that read brightness straight from a frame, whatever its channels and strides."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from edge_eyes.methods.jit import part
from edge_eyes.methods.layout import FINDER_DARK
from edge_eyes.picture import Picture

Floats = NDArray[np.float32]
BLUE, GREEN, RED = 29, 150, 77  # BT.601 luma, in 256ths


def with_channels(picture: Picture) -> Picture:
    """The (height, width, channels) view that kernels take."""
    return picture if picture.ndim == 3 else picture[:, :, None]


@intrinsic  # type: ignore[untyped-decorator]
def byte_at(typing_context: Any, pixels: Any, offset: Any) -> Any:
    """The byte `offset` bytes from an array's first: indexing, less its multiplications and sign checks."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        return builder.zext(builder.load(builder.gep(data, [arguments[1]])), ir.IntType(64))

    return types.int64(pixels, types.int64), emit


@part
def luma_at(pixels: Picture, offset: int, channel_stride: int) -> int:
    """256 times the brightness of the BGR pixel at a byte offset."""
    luma: int = (
        BLUE * byte_at(pixels, offset)
        + GREEN * byte_at(pixels, offset + channel_stride)
        + RED * byte_at(pixels, offset + 2 * channel_stride)
    )
    return luma


@part
def sample_patch(
    pixels: Picture, x: float, y: float, step_x: float, step_y: float, mirrored: bool, patch: Floats
) -> None:
    """Fill patch (rows, columns) with the brightness of pixels (height, width, channels) around (x, y).

    (step_x, step_y) leads from one column to the next; rows are a quarter turn clockwise from that. Up to a step
    of 2.5 px this is bilinear interpolation. Beyond it the four taps move apart, which smooths in step with the
    face's size at a fixed cost. Outside the picture its edge repeats.
    """
    height, width, channels = pixels.shape
    row_stride, column_stride, channel_stride = pixels.strides
    rows, columns = patch.shape
    step = (step_x * step_x + step_y * step_y) ** 0.5
    if not step + abs(x) + abs(y) < 1e7:  # also NaN
        x = y = step_x = step_y = step = 0.0
    reach = max(1, int(step * 0.5 + 0.75))
    reach_x, reach_y = min(reach, width - 1), min(reach, height - 1)
    right, below = reach_x * column_stride, reach_y * row_stride
    last_x, last_y = width - 1 - reach_x, height - 1 - reach_y
    side = -1.0 if mirrored else 1.0
    # Positions are fixed-point with 16 fractional bits, and weights with 8.
    across_x, across_y = int(side * step_x * 65536), int(side * step_y * 65536)
    lead, per_reach = (reach - 1) << 15, 65536 // reach
    for row in range(rows):
        u, v = -side * (columns - 1) / 2, row - (rows - 1) / 2
        at_x, at_y = int((x + u * step_x - v * step_y) * 65536), int((y + u * step_y + v * step_x) * 65536)
        for column in range(columns):
            left, top = min(max((at_x - lead) >> 16, 0), last_x), min(max((at_y - lead) >> 16, 0), last_y)
            weight_x = min(max(((at_x - (left << 16)) * per_reach + (1 << 23)) >> 24, 0), 256)
            weight_y = min(max(((at_y - (top << 16)) * per_reach + (1 << 23)) >> 24, 0), 256)
            offset = top * row_stride + left * column_stride
            if channels == 1:
                a, b = byte_at(pixels, offset) << 8, byte_at(pixels, offset + right) << 8
                c, d = byte_at(pixels, offset + below) << 8, byte_at(pixels, offset + below + right) << 8
            else:
                a, b = luma_at(pixels, offset, channel_stride), luma_at(pixels, offset + right, channel_stride)
                c = luma_at(pixels, offset + below, channel_stride)
                d = luma_at(pixels, offset + below + right, channel_stride)
            upper, lower = (a << 8) + (b - a) * weight_x, (c << 8) + (d - c) * weight_x
            patch[row, column] = np.float32((upper << 8) + (lower - upper) * weight_y) * np.float32(2.0**-24)
            at_x += across_x
            at_y += across_y


@part
def standardise(patch: Floats) -> None:
    """Take brightness and contrast out of patch (rows, columns), without blowing up the noise of a flat one."""
    values = patch.flat
    total = squares = np.float32(0)
    for index in range(patch.size):
        total += values[index]
    mean = total / np.float32(patch.size)
    for index in range(patch.size):
        squares += (values[index] - mean) ** 2
    gain = np.float32(1 / ((squares / patch.size) ** 0.5 + 2))
    for index in range(patch.size):
        values[index] = (values[index] - mean) * gain


def log_brightness(values: NDArray[Any]) -> Floats:
    """The finder's input, from -1 to 1. In it a dim face has the same contrast as a bright one."""
    return np.asarray(2 * np.log1p(values / FINDER_DARK) / float(np.log1p(255 / FINDER_DARK)) - 1, np.float32)


@part
def quantise(values: Floats, scale: float, zero_point: float, out: NDArray[np.int8]) -> None:
    """values (n,) -> out (n,), as TFLite defines int8."""
    gain, offset = np.float32(1 / scale), np.float32(zero_point)
    for index in range(len(out)):
        out[index] = np.int32(min(max(np.rint(values[index] * gain + offset), np.float32(-128)), np.float32(127)))
