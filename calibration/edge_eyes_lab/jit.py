"""Numba kernels for training, which unlike the device's may allocate arrays."""

from typing import cast

from edge_eyes.runtime.jit import Function, cached_dispatcher


def kernel(function: Function) -> Function:
    """Compile on first call, for each kind of arguments. The kernel may allocate arrays."""
    return cast(Function, cached_dispatcher(function, allocates=True))
