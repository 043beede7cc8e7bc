"""The low frequencies of a patch's two-dimensional DCT-II, orthonormal as in OpenCV and SciPy."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from edge_eyes.runtime.jit import part
from edge_eyes.runtime.sampling import Floats
from edge_eyes.runtime.simd import FLOAT, LANES, Lanes


class DctPlan(NamedTuple):
    """What `dct` needs for one patch size. It holds working space, so it belongs to one thread."""

    down: Floats  # (vertical frequencies, rows)
    across: Floats  # (columns, horizontal frequencies padded to LANES)
    half_done: Floats  # (vertical frequencies, columns)
    spectrum: Floats  # (vertical frequencies, horizontal frequencies padded to LANES)
    kept: NDArray[np.uint32]  # (count, 2): vertical and horizontal frequency, lowest first


def plan_dct(rows: int, columns: int, count: int) -> DctPlan:
    """Keep the triangle of the `count` lowest frequencies (p, q)."""
    if columns % LANES or not 0 < count <= rows * columns:
        raise ValueError(f"no DCT of {count} coefficients on {columns}x{rows}: widths are multiples of {LANES}")
    p, q = np.divmod(np.arange(rows * columns), columns)
    lowest = np.argsort(p * columns + q * rows, kind="stable")[:count]
    p, q = p[lowest], q[lowest]
    tall, wide = p.max() + 1, (q.max() // LANES + 1) * LANES
    return DctPlan(
        down=_cosines(rows)[:tall].copy(),
        across=_cosines(columns)[:wide].T.copy(),
        half_done=np.zeros((tall, columns), np.float32),
        spectrum=np.zeros((tall, wide), np.float32),
        kept=np.stack([p, q], axis=1).astype(np.uint32),
    )


def _cosines(length: int) -> Floats:
    frequency, position = np.ogrid[:length, :length]
    basis = np.cos(np.pi * frequency * (position + 0.5) / length) * np.sqrt(2 / length)
    basis[0] /= np.sqrt(2)
    return np.asarray(basis, np.float32)


@intrinsic  # type: ignore[untyped-decorator]
def _multiply_lanes(typing_context: Any, a: Any, b: Any, out: Any, row: Any, column: Any) -> Any:
    """out[row, column:column + LANES] = a[row] @ b[:, column:column + LANES], for C-ordered float32 arrays."""
    if not all(array.layout == "C" and array.dtype == types.float32 for array in (a, b, out)):
        return None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        arrays = [context.make_array(signature.args[i])(context, builder, arguments[i]) for i in range(3)]
        row, column = arguments[3:]

        def address(which: int, *index: Any) -> Any:
            return cgutils.get_item_pointer(context, builder, signature.args[which], arrays[which], index)

        total = cgutils.alloca_once_value(builder, Lanes.of(builder, [FLOAT(0)] * LANES).vector)
        with cgutils.for_range(builder, builder.extract_value(arrays[0].shape, 1)) as loop:
            term = Lanes.load(builder, address(1, loop.index, column)) * builder.load(address(0, row, loop.index))
            (Lanes.load(builder, total) + term).store(total)
        Lanes.load(builder, total).store(address(2, row, column))
        return context.get_dummy_value()

    return types.void(a, b, out, types.int64, types.int64), emit


@part
def _multiply(a: Floats, b: Floats, out: Floats) -> None:
    for row in range(out.shape[0]):
        for column in range(0, out.shape[1], LANES):
            _multiply_lanes(a, b, out, row, column)


@part
def dct(patch: Floats, plan: DctPlan, coefficients: Floats) -> None:
    """patch (rows, columns), as planned -> coefficients (count,)."""
    _multiply(plan.down, patch, plan.half_done)
    _multiply(plan.half_done, plan.across, plan.spectrum)
    for index in range(len(plan.kept)):
        coefficients[index] = plan.spectrum[plan.kept[index, 0], plan.kept[index, 1]]
