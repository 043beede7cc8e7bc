"""Keeps compiled kernels on disk. No damaged, stale or unwritable file can stop the program.

Numba's own cache ignores a folder that it cannot write, such as an installation that root has compiled, and misses
changes in the files that a kernel imports.
"""

import contextlib
import functools
import hashlib
import logging
import os
import pickle
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy
from llvmlite import binding
from numba.core import caching, compiler, runtime, serialize

log = logging.getLogger(__name__)

_IMPORT = re.compile(r"^from (edge_eyes(?:\.\w+)+) import (\([^)]*|.*)", re.MULTILINE)
_SEAL_BYTES = 32
_NO_BITCODE = binding.parse_assembly("").as_bitcode()


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """One file for each signature and CPU: a seal, which hashes the sources and the code, and then the code."""

    def __init__(self, function: Callable[..., Any], allocates: bool) -> None:
        self._function, self._allocates, self._source = function, allocates, Path(function.__code__.co_filename)

    def load_overload(self, signature: Any, context: Any) -> Any:
        name = self._file_name(signature, context.codegen())
        for folder in _folders(self._source.parent):
            try:
                content = (folder / name).read_bytes()
            except OSError:
                continue
            if content[:_SEAL_BYTES] == self._seal(code := content[_SEAL_BYTES:]):
                if self._allocates:
                    runtime.rtsys.initialize(context)
                return _rebuild(context, *pickle.loads(code))
        _say("compiling kernels for this CPU; later starts are quick")
        context.refresh()  # imports the whole compiler, which loading does not need
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:
            raise TypeError(f"{self._function.__qualname__} holds an address, which another process could not use")
        name, code = self._file_name(signature, compiled.codegen), _reduce(compiled)
        beside, *others = _folders(self._source.parent)
        for folder in [*others, beside] if os.environ.get("NUMBA_CACHE_DIR") else [beside, *others]:
            with contextlib.suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(self._seal(code) + code)
                return
        _say("compiling kernels at every start, for no folder takes them: set NUMBA_CACHE_DIR to one that does")

    def _file_name(self, signature: Any, codegen: Any) -> str:
        function = self._function
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
        key = repr((signature, closure, codegen.magic_tuple(), sys.implementation.cache_tag))
        return f"{self._source.stem}.{function.__name__}-{_short_hash(function.__qualname__ + key)}.kernel"

    def _seal(self, code: bytes) -> bytes:
        versions = f"{numba.__version__} {numpy.__version__} {_digest_of(Path(__file__))} {_digest_of(self._source)}"
        return hashlib.sha256(versions.encode() + code).digest()


def _reduce(compiled: Any) -> bytes:
    module = compiled.library._get_module_for_linking()
    symbols = {value.name for value in (*module.functions, *module.global_variables) if not value.is_declaration}
    return bytes(serialize.dumps((symbols, *compiled._reduce())))


def _rebuild(context: Any, symbols: set[str], library: Any, *others: Any) -> Any:
    """Numba would spend most of this on reading bitcode, which only compiling a caller of the kernel needs."""
    name, kind, (machine_code, bitcode) = library
    context.codegen()._engine._defined_symbols |= symbols
    compiled = compiler.CompileResult._rebuild(context, (name, kind, (machine_code, _NO_BITCODE)), *others)
    compiled.library._get_module_for_linking = functools.cache(functools.partial(binding.parse_bitcode, bitcode))
    return compiled


@functools.cache
def _folders(package: Path) -> tuple[Path, ...]:
    """The one beside the sources, which whoever installed them may have filled, and the user's own."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    own = os.environ.get("NUMBA_CACHE_DIR") or Path(home, "numba")
    folders = package / "__pycache__", Path(own, f"{package.name}_{_short_hash(str(package))}")
    return folders[:1] if str(own).startswith("~") else folders  # a user may have no home


def _short_hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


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
