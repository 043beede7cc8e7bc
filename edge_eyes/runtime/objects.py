"""Python's own objects inside a kernel, which holds the GIL. With cold caches, each line of Python spared counts.

An object is known by its `id`. The layouts are those of CPython's and NumPy's C interfaces.
"""

import math
from typing import Any

import numpy as np
from llvmlite import binding, ir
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


def id_in_kernels(name: str, thing: object) -> Any:
    """A function that gives the `id` of a lasting object. A cached kernel has to learn that from the linker."""
    name = f"{__name__}.{name}"
    binding.add_symbol(name, id(thing))

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ptrtoint(context.get_c_value(builder, cgutils.int8_t, name), cgutils.intp_t)

    return intrinsic(lambda typing_context: (types.intp(), emit))


@intrinsic  # type: ignore[untyped-decorator]
def item_of(typing_context: Any, items: Any, index: Any) -> Any:
    """An item of the tuple with this `id`, as an OBJECT that must be returned or put in a `named_tuple`, once."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        python = context.get_python_api(builder)
        get = python._get_function(ir.FunctionType(python.pyobj, [python.pyobj, cgutils.intp_t]), "PySequence_GetItem")
        return builder.call(get, [builder.inttoptr(arguments[0], python.pyobj), arguments[1]])

    return OBJECT(types.intp, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def named_tuple(typing_context: Any, kind: Any, fields: Any) -> Any:
    """The fields as the NamedTuple whose class has this `id`: an OBJECT like that of `item_of`.

    Numba's own way makes a plain tuple first, and then runs the class's constructor, which is Python.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        python = context.get_python_api(builder)
        make = python._get_function(
            ir.FunctionType(python.pyobj, [python.pyobj, cgutils.intp_t]), "PyType_GenericAlloc"
        )
        made = builder.call(make, [builder.inttoptr(arguments[0], python.pyobj), cgutils.intp_t(len(fields))])
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, made)):
            context.call_conv.return_exc(builder)
        words = builder.bitcast(made, cgutils.intp_t.as_pointer())
        for word in range(object.__basicsize__ // 8 + 1, tuple.__basicsize__ // 8):  # Python 3.14's hash: not known yet
            builder.store(cgutils.intp_t(-1), builder.gep(words, [cgutils.intp_t(word)]))
        for index, value in enumerate(cgutils.unpack_tuple(builder, arguments[1])):
            python.tuple_setitem(made, index, python.from_native_value(fields[index], value))
        return made

    return OBJECT(types.intp, fields), emit


@intrinsic  # type: ignore[untyped-decorator]
def new_list(typing_context: Any, length: Any) -> Any:
    """An OBJECT like that of `item_of`. Each of its places must be filled with `put`."""
    return OBJECT(types.intp), lambda context, builder, _, given: context.get_python_api(builder).list_new(given[0])


@intrinsic  # type: ignore[untyped-decorator]
def put(typing_context: Any, items: Any, index: Any, item: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        context.get_python_api(builder).list_setitem(*arguments)
        return context.get_dummy_value()

    return types.void(OBJECT, types.intp, OBJECT), emit


_ndarray, _uint8 = id_in_kernels("ndarray", np.ndarray), id_in_kernels("uint8", type(np.dtype(np.uint8)))
_float, _float64 = id_in_kernels("float", float), id_in_kernels("float64", np.float64)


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
