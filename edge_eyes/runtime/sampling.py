"""Kernels that read brightness straight from a frame, whatever its channels and strides."""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from edge_eyes.picture import Picture
from edge_eyes.runtime.jit import inner, part
from edge_eyes.runtime.memory import prefetch
from edge_eyes.runtime.simd import BYTE, FLOAT, LANES, LONG, WORD, Lanes

Floats = NDArray[np.float32]
BLUE, GREEN, RED = 29, 150, 77  # BT.601 luma, in 256ths
SUB_STEP, MAX_SUB_STEPS = 1.5, 4  # pixels between the samples that are averaged for a faint patch, and how many a side
CACHE_LINE = 64  # bytes
FADE = 0.2  # averaging comes in over this share of the limit, so that no answer jumps there


def with_channels(picture: Picture) -> Picture:
    """The (height, width, channels) view that kernels take."""
    return picture if picture.ndim == 3 else picture[:, :, None]


@intrinsic  # type: ignore[untyped-decorator]
def byte_at(typing_context: Any, pixels: Any, offset: Any) -> Any:
    """The byte `offset` bytes from an array's first: indexing, less its multiplications and sign checks."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        return builder.zext(builder.load(builder.gep(data, [arguments[1]])), LONG)

    return types.int64(pixels, types.int64), emit


@inner
def luma_at(pixels: Picture, offset: int, channel_stride: int) -> int:
    """256 times the brightness of the BGR pixel at a byte offset."""
    luma: int = (
        BLUE * byte_at(pixels, offset)
        + GREEN * byte_at(pixels, offset + channel_stride)
        + RED * byte_at(pixels, offset + 2 * channel_stride)
    )
    return luma


def _lane_sampler(layout: str) -> Any:
    """An intrinsic that fills patch[row, column:column + LANES], for "grey", "packed" BGR or "strided" BGR."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pixels, patch = (context.make_array(signature.args[i])(context, builder, arguments[i]) for i in range(2))
        row, column = arguments[2:4]
        x, y, step_x, step_y, lead, per_reach, last_x, last_y = cgutils.unpack_tuple(builder, arguments[4])
        right, below = cgutils.unpack_tuple(builder, arguments[5])
        row_stride, column_stride, channel_stride = cgutils.unpack_tuple(builder, pixels.strides)
        steps = Lanes.of(builder, [FLOAT(lane) for lane in range(LANES)]) + builder.sitofp(column, FLOAT)
        at_x, at_y = steps * step_x + x, steps * step_y + y
        left, top = (at_x - lead).clip(0.0, last_x).to(WORD), (at_y - lead).clip(0.0, last_y).to(WORD)
        share_x, share_y = (
            ((at - first.to(FLOAT)) * per_reach).clip(0.0, 1.0) for at, first in ((at_x, left), (at_y, top))
        )
        corners = [
            builder.gep(pixels.data, [offset])
            for offset in (top.to(LONG) * row_stride + left.to(LONG) * column_stride).each()
        ]

        def gather(offset: Any, kind: Any) -> Lanes:
            addresses = (builder.bitcast(builder.gep(corner, [offset]), kind.as_pointer()) for corner in corners)
            return Lanes.of(builder, [builder.load(address, align=1) for address in addresses]).to(WORD)

        def brightness(offset: Any, is_right: bool) -> Lanes:
            if layout == "grey":
                return gather(offset, BYTE).to(FLOAT)
            if layout == "packed":  # four bytes at once, the spare one on the side of the other tap
                word = gather(builder.sub(offset, LONG(int(is_right))), WORD) >> 8 * is_right
                blue, green, red = word & 255, (word >> 8) & 255, (word >> 16) & 255
            else:
                blue, green, red = (
                    gather(builder.add(offset, builder.mul(channel_stride, LONG(c))), BYTE) for c in range(3)
                )
            return (blue * BLUE + green * GREEN + red * RED).to(FLOAT) * (1 / 256)

        a, b = brightness(LONG(0), False), brightness(right, True)
        c, d = brightness(below, False), brightness(builder.add(below, right), True)
        upper, lower = a + (b - a) * share_x, c + (d - c) * share_x
        address = cgutils.get_item_pointer(context, builder, signature.args[1], patch, (row, column))
        (upper + (lower - upper) * share_y).store(address)
        return context.get_dummy_value()

    def sample_lanes(typing_context: Any, pixels: Any, patch: Any, row: Any, column: Any, line: Any, taps: Any) -> Any:
        return types.void(
            pixels, types.float32[:, ::1], types.int64, types.int64, types.UniTuple(types.float32, 8), taps
        ), emit

    return intrinsic(sample_lanes)


_sample_grey, _sample_packed, _sample_strided = map(_lane_sampler, ("grey", "packed", "strided"))


@part
def sample_patch(
    pixels: Picture, x: float, y: float, step_x: float, step_y: float, mirrored: bool, patch: Floats
) -> None:
    """Fill patch (rows, at least 8 columns) with the brightness of pixels (height, width, channels) around (x, y).

    (step_x, step_y) leads from one column to the next; rows are a quarter turn clockwise from that. Up to a step
    of 2.5 px this is bilinear interpolation. Beyond it the four taps move apart, which smooths in step with the
    face's size at a fixed cost. Outside the picture its edge repeats.
    """
    _sample(pixels, x, y, step_x, step_y, mirrored, (step_x * step_x + step_y * step_y) ** 0.5, patch)


@inner
def _reach(span: float) -> int:
    """Pixels between a sample's taps."""
    return max(1, int(span * 0.5 + 0.75)) if span < 1e6 else 1


@inner
def prefetch_patch(pixels: Picture, x: float, y: float, step_x: float, step_y: float, rows: int, columns: int) -> None:
    """Ask for the pixels of a `sample_patch` all at once. A new frame is in no cache, and row by row is slower."""
    row_stride, column_stride, _ = pixels.strides
    reach = _reach((step_x * step_x + step_y * step_y) ** 0.5)
    lines = min(int(columns * (abs(step_x * column_stride) / CACHE_LINE + abs(step_y))) + 2, columns)
    for row in range(rows):
        v = row - (rows - 1) / 2
        for line in range(lines):
            u = (columns - 1) * (line / (lines - 1) - 0.5)
            left, top = x + u * step_x - v * step_y, y + u * step_y + v * step_x - (reach - 1) / 2
            address = np.int64(pixels.ctypes.data) + int(top) * row_stride + int(left) * column_stride
            prefetch(address)
            prefetch(address + reach * row_stride)


@inner
def _sample(
    pixels: Picture, x: float, y: float, step_x: float, step_y: float, mirrored: bool, span: float, patch: Floats
) -> None:
    """Each sample's four taps stand for a square of `span` pixels a side."""
    height, width, channels = pixels.shape
    row_stride, column_stride, channel_stride = pixels.strides
    rows, columns = patch.shape
    if columns < LANES:
        raise ValueError("a patch is at least 8 columns wide")
    reach = _reach(span)
    reach_x, reach_y = min(reach, width - 1), min(reach, height - 1)
    taps = reach_x * column_stride, reach_y * row_stride
    is_packed = channel_stride == 1 and column_stride == channels and reach_x > 0
    side = -1.0 if mirrored else 1.0
    # Beyond 2 ** 24, float32 could round the limit up and out of the picture.
    last_x, last_y = min(width - 1 - reach_x, 2**24), min(height - 1 - reach_y, 2**24)
    for row in range(rows):
        u, v = -side * (columns - 1) / 2, row - (rows - 1) / 2
        first_x, first_y = x + u * step_x - v * step_y, y + u * step_y + v * step_x
        line = first_x, first_y, side * step_x, side * step_y, (reach - 1) / 2, 1 / reach, float(last_x), float(last_y)
        for first in range(0, columns, LANES):
            column = min(first, columns - LANES)
            if channels == 1:
                _sample_grey(pixels, patch, row, column, line, taps)
            elif is_packed:
                _sample_packed(pixels, patch, row, column, line, taps)
            else:
                _sample_strided(pixels, patch, row, column, line, taps)


@part
def sample_faint_patch(
    pixels: Picture,
    x: float,
    y: float,
    step_x: float,
    step_y: float,
    mirrored: bool,
    faint: float,
    patch: Floats,
    spare: Floats,
) -> None:
    """`sample_patch`, but where the patch's deviation is below `faint`, each sample averages its whole square.

    Four taps leave too much of the sensor's noise in a dim face. `spare` is working space of the patch's shape.
    """
    step = (step_x * step_x + step_y * step_y) ** 0.5
    _sample(pixels, x, y, step_x, step_y, mirrored, step, patch)
    if not (faint > 0 and SUB_STEP < step < 1e6):
        return
    share = min((1 - _moments(patch)[1] / faint) / FADE, 1.0)
    if share <= 0:
        return
    count = min(max(int(step / SUB_STEP + 0.5), 2), MAX_SUB_STEPS)
    values, others, kept, gain = patch.flat, spare.flat, np.float32(1 - share), np.float32(share / count**2)
    for down in range(count):
        for across in range(count):
            u, v = (across + 0.5) / count - 0.5, (down + 0.5) / count - 0.5
            _sample(
                pixels,
                x + u * step_x - v * step_y,
                y + u * step_y + v * step_x,
                step_x,
                step_y,
                mirrored,
                step / count,
                spare,
            )
            for index in range(patch.size):
                values[index] = kept * values[index] + gain * others[index]
            kept = np.float32(1)


@inner
def _moments(patch: Floats) -> tuple[np.float32, Any]:
    """The mean and the deviation. Each CPU sums in its own order, so single precision would give each its own."""
    values = patch.flat
    total = squares = 0.0
    for index in range(patch.size):
        value = np.float64(values[index])
        total, squares = total + value, squares + value * value
    mean = total / patch.size
    return np.float32(mean), np.float32(max(squares / patch.size - mean * mean, 0.0) ** 0.5)


@part
def standardise(patch: Floats, floor: float) -> None:
    """Take brightness and contrast out of patch (rows, columns), while `floor` keeps a flat one's noise small."""
    values, (mean, deviation) = patch.flat, _moments(patch)
    gain = np.float32(1 / (deviation + floor))
    for index in range(patch.size):
        values[index] = (values[index] - mean) * gain


@part
def quantise(values: Floats, scale: float, zero_point: float, out: NDArray[np.int8]) -> None:
    """values (n,) -> out (n,), as TFLite defines int8."""
    gain, offset = np.float32(1 / scale), np.float32(zero_point)
    for index in range(len(out)):
        out[index] = np.int32(min(max(np.rint(values[index] * gain + offset), np.float32(-128)), np.float32(127)))
