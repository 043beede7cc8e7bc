"""Python's own objects inside a kernel, which holds the GIL. With cold caches, each line of Python spared counts.

An object is known by its `id`. The layouts are those of CPython's and NumPy's C interfaces.
"""

import math
from typing import Any

import numpy as np
from llvmlite import binding
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from edge_eyes.runtime.jit import inner, record
from edge_eyes.runtime.memory import records_at, sizes_at

OBJECT = types.Object(object)  # for `entry`: an argument that is taken as it is
_HEAD = {"references": (np.uint8, object.__basicsize__ - 8), "type": int}
_objects_at, _floats_at = records_at(record(**_HEAD)), records_at(record(**_HEAD, value=float))
_arrays_at = records_at(record(**_HEAD, data=int, ndim=np.intc, shape=int, strides=int, base=int, dtype=int))


@intrinsic  # type: ignore[untyped-decorator]
def id_of(typing_context: Any, thing: Any) -> Any:
    """For an argument of the type OBJECT."""
    return types.intp(thing), lambda context, builder, signature, given: builder.ptrtoint(given[0], cgutils.intp_t)


@intrinsic  # type: ignore[untyped-decorator]
def call(typing_context: Any, function: Any) -> Any:
    """Call the function of this `id` with no arguments. What it raises leaves the kernel."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        python = context.get_python_api(builder)
        answer = python.call(builder.inttoptr(arguments[0], python.pyobj))
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, answer)):
            context.call_conv.return_exc(builder)
        python.decref(answer)
        return context.get_dummy_value()

    return types.void(types.intp), emit


def _id_in_kernels(kind: Any) -> Any:
    """It differs between processes, so a cached kernel has to learn it from the linker."""
    name = f"{__name__}.{kind.__name__}"
    binding.add_symbol(name, id(kind))

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ptrtoint(context.get_c_value(builder, cgutils.int8_t, name), cgutils.intp_t)

    return intrinsic(lambda typing_context: (types.intp(), emit))


_ndarray, _uint8, _float, _float64 = map(_id_in_kernels, (np.ndarray, type(np.dtype(np.uint8)), float, np.float64))


@inner
def _type_of(thing: int) -> int:
    return int(_objects_at(thing, (1,))[0].type)


@inner
def float_in(thing: int) -> float:
    """NaN for what is no float."""
    return float(_floats_at(thing, (1,))[0].value) if _type_of(thing) in (_float(), _float64()) else math.nan


@inner
def layout_of(thing: int) -> tuple[int, tuple[int, int, int], tuple[int, int, int]]:
    """What `pixels_at` takes, of an 8-bit array of grey, BGR or BGRA. Anything else has a shape of zeros."""
    data, shape, strides = 0, (0, 0, 0), (0, 0, 0)
    array = _arrays_at(thing, (1,))[0]
    if _type_of(thing) == _ndarray() and _type_of(array.dtype) == _uint8() and 2 <= array.ndim <= 3:
        sides, steps = sizes_at(array.shape, (3,)), sizes_at(array.strides, (3,))
        channels, channel_step = (sides[2], steps[2]) if array.ndim == 3 else (1, 0)
        if channels in (1, 3, 4):
            data, shape, strides = array.data, (sides[0], sides[1], channels), (steps[0], steps[1], channel_step)
    return data, shape, strides
