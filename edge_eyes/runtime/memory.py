"""Arrays over memory that a kernel knows by address, so that it needs no argument for each. Nothing is checked."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic

from edge_eyes.runtime.jit import PIXELS


def _array_over(context: Any, builder: Any, kind: Any, pointer: Any, shape: list[Any]) -> Any:
    array = context.make_array(kind)(context, builder)
    item = context.get_data_type(kind.dtype)
    strides = [context.get_constant(types.intp, context.get_abi_sizeof(item))]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    array.data, array.itemsize = builder.bitcast(pointer, item.as_pointer()), strides[-1]
    array.shape, array.strides = cgutils.pack_array(builder, shape), cgutils.pack_array(builder, strides)
    array.nitems = builder.udiv(builder.mul(shape[0], strides[0]), strides[-1])
    return array._getvalue()


def _array_at(dtype: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = builder.inttoptr(arguments[0], cgutils.voidptr_t)
        return _array_over(
            context, builder, signature.return_type, pointer, cgutils.unpack_tuple(builder, arguments[1])
        )

    def array_at(typing_context: Any, address: Any, shape: Any) -> Any:
        """The contiguous array of a shape that begins at an address."""
        return types.Array(dtype, len(shape), "C")(types.intp, types.UniTuple(types.intp, len(shape))), emit

    return intrinsic(array_at)


bytes_at, greys_at, floats_at, sizes_at = map(_array_at, (types.int8, types.uint8, types.float32, types.intp))


def records_at(dtype: np.dtype[np.void]) -> Any:
    """The same for arrays of a `record`."""
    return _array_at(from_dtype(dtype))


@intrinsic  # type: ignore[untyped-decorator]
def pixels_at(typing_context: Any, address: Any, shape: Any, strides: Any) -> Any:
    """The picture (height, width, channels) whose first byte is at an address."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, first = context.make_array(PIXELS)(context, builder), builder.inttoptr(arguments[0], cgutils.voidptr_t)
        context.populate_array(array, data=first, shape=arguments[1], strides=arguments[2], itemsize=1, meminfo=None)
        return array._getvalue()

    return PIXELS(types.intp, types.UniTuple(types.intp, 3), types.UniTuple(types.intp, 3)), emit


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing_context: Any, address: Any) -> Any:
    """Start loading the cache line at an address, and go on. A wrong address does no harm."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.inttoptr(arguments[0], cgutils.voidptr_t), *map(cgutils.int32_t, (0, 2, 1))])
        return context.get_dummy_value()

    return types.void(types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def copy_bytes(typing_context: Any, target: Any, source: Any, count: Any) -> Any:
    """From one address to another. A small constant count makes it one instruction each way."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointers = (builder.inttoptr(address, cgutils.voidptr_t) for address in arguments[:2])
        cgutils.raw_memcpy(builder, *pointers, arguments[2], 1)
        return context.get_dummy_value()

    return types.void(types.intp, types.intp, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def fields_of(typing_context: Any, record: Any) -> Any:
    """A record of nothing but float64, as an array of them."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shape = [context.get_constant(types.intp, record.size // 8)]
        return _array_over(context, builder, signature.return_type, arguments[0], shape)

    return types.float64[::1](record), emit
