"""The decorators for Numba kernels, and the types of their arguments."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import types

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
    return dispatcher
