"""The decorator for Numba kernels, with a disk cache that can never stop the program."""

import contextlib
import functools
import hashlib
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, runtime, types

Function = TypeVar("Function", bound=Callable[..., Any])
Record = Any  # one element of an array of a `record`, inside a kernel

log = logging.getLogger(__name__)

_IMPORT = re.compile(r"^from (edge_eyes(?:\.\w+)+) import (\([^)]*|.*)", re.MULTILINE)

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


def entry(*argument_types: Any) -> Callable[[Function], Function]:
    """A kernel that Python calls on every frame: one signature, loaded at once, so no frame waits for the compiler."""

    def load(function: Function) -> Function:
        dispatcher = cached_dispatcher(function, allocates=False)
        dispatcher.compile(argument_types)
        dispatcher.disable_compile()
        return cast(Function, dispatcher)

    return load


def cached_dispatcher(function: Callable[..., Any], allocates: bool) -> Any:
    # Without Numba's reference counting, passing an array costs nothing. NaN stays meaningful under these flags.
    fast = {"nsz", "contract", "afn", "reassoc"}
    dispatcher = numba.njit(function, fastmath=fast, error_model="numpy", _nrt=allocates)
    try:
        dispatcher._cache = _ForgivingCache(function, allocates)
    except RuntimeError:
        _say("compiling kernels at every start, for no folder is writable: set NUMBA_CACHE_DIR to one that is")
    return dispatcher


class _ForgivingCache(caching.FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any], allocates: bool) -> None:
        super().__init__(function)
        self._allocates, self._source = allocates, Path(function.__code__.co_filename)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own method first imports its whole compiler, which loading does not need.
        if self._allocates:
            runtime.rtsys.initialize(context)
        try:
            compiled = self._load_overload(signature, context)
        except Exception:  # a file cut short by a power failure can raise anything
            compiled = None
            with contextlib.suppress(OSError):
                self.flush()
        if compiled is None:
            _say("compiling kernels for this CPU; later starts are quick")
            context.refresh()
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception as error:  # a full disk, or a damaged index that could not be replaced
            log.debug("kernel not cached: %s", error)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        # Numba watches only the kernel's own file, and would keep stale callees and constants from those it imports.
        return super()._index_key(signature, codegen), _digest_of(self._source)


@functools.cache
def _digest_of(source: Path) -> str:
    """Of a file and every module of this package that it imports, at any depth, wherever they are installed."""
    reached, waiting = {source}, [source]
    while waiting:
        imported = _read(waiting.pop())[1] - reached
        reached |= imported
        waiting += imported
    return hashlib.sha256(b"".join(sorted(_read(path)[0] for path in reached))).hexdigest()


@functools.cache
def _read(source: Path) -> tuple[bytes, set[Path]]:
    """A file's hash, and the files that its top-level imports name."""
    content, imported = source.read_bytes(), set()
    for module, names in _IMPORT.findall(content.decode()):
        path = Path(__file__).parents[1].joinpath(*module.split(".")[1:])
        named = [path / name for name in re.findall(r"\w+", names)] if path.is_dir() else [path]
        imported |= {file for path in named if (file := path.with_suffix(".py")).is_file()}
    return hashlib.sha256(content).digest(), imported


@functools.cache
def _say(message: str) -> None:
    """Once in a process."""
    log.warning(message)
