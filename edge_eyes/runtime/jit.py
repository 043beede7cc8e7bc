"""The decorators for Numba kernels, and the types of their arguments."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import binding
from numba.core import cgutils, imputils, types
from numba.extending import intrinsic

from edge_eyes.runtime.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])
Record = Any  # one element of an array of a `record`, inside a kernel

# A picture of any strides with a channel axis, so that one compiled kernel serves every layout.
PIXELS = types.Array(types.uint8, 3, "A", readonly=True)


def record(**fields: Any) -> np.dtype[np.void]:
    """A dtype with named fields. Each is float, int, bool, another record, or (one of those, length)."""
    return np.dtype(list(fields.items()), align=True)


def array_of(dtype: np.dtype[np.void]) -> Any:
    """For `entry`: the type of a contiguous one-dimensional array of records."""
    return numba.from_dtype(dtype)[::1]


def unchecked(kernel: Function) -> Function:
    """An `entry` without Numba's dispatch, which is most of a cold call.

    Nothing checks the arrays' dtypes, dimensions and strides against the signature: the caller must be sure of them.
    """
    (compiled,) = cast(Any, kernel).overloads.values()
    return cast(Function, compiled.entry_point)


def linked(kernel: Function) -> Function:
    """An `entry` for other kernels to call. Numba would compile a copy of it into each, and these share the one."""
    (compiled,) = cast(Any, kernel).overloads.values()
    name, wanted = f"{kernel.__module__}.{kernel.__name__}", compiled.signature
    binding.add_symbol(name, compiled.library.get_pointer_to_function(compiled.fndesc.mangled_name))

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        given = zip(cgutils.unpack_tuple(builder, arguments[0]), signature.args[0], wanted.args, strict=True)
        values, convention = [context.cast(builder, *argument) for argument in given], context.call_conv
        kind = convention.get_function_type(wanted.return_type, wanted.args)
        callee = cgutils.get_or_insert_function(builder.module, kind, name)
        status, answer = convention.call_function(builder, callee, wanted.return_type, wanted.args, values)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return imputils.fix_returning_optional(context, builder, wanted, status, answer)

    def call(typing_context: Any, *arguments: Any) -> Any:
        return wanted.return_type(numba.types.StarArgTuple.from_types(arguments)), emit

    return cast(Function, intrinsic(call))


def part(function: Function) -> Function:
    """A piece of other kernels that allocates nothing. Python can call it too."""
    return cast(Function, cached_dispatcher(function, allocates=False))


def inner(function: Function) -> Function:
    """A `part` that Python cannot call, which compiles in less time and memory."""
    return cast(Function, cached_dispatcher(function, allocates=False, no_cpython_wrapper=True))


def entry(*argument_types: Any) -> Callable[[Function], Function]:
    """A kernel that Python calls on every frame: one signature, loaded at once, so no frame waits for the compiler."""

    def load(function: Function) -> Function:
        dispatcher = cached_dispatcher(function, allocates=False)
        dispatcher.compile(argument_types)
        dispatcher.disable_compile()
        return cast(Function, dispatcher)

    return load


def cached_dispatcher(function: Callable[..., Any], allocates: bool, **options: bool) -> Any:
    # Without Numba's reference counting, passing an array costs nothing. NaN stays meaningful under these flags.
    fast = {"nsz", "contract", "afn", "reassoc"}
    dispatcher = numba.njit(
        function, fastmath=fast, error_model="numpy", _nrt=allocates, no_cfunc_wrapper=True, **options
    )
    dispatcher._cache = KernelCache(function, allocates)
    # Numba would compile it again for each constant that it is called with.
    template_for, unliteral = dispatcher.get_call_template, numba.types.unliteral
    dispatcher.get_call_template = lambda given, named: template_for(tuple(map(unliteral, given)), named)
    return dispatcher
