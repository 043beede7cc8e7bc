"""Where an output file goes: never over an input, a file of another kind, or earlier results before the job is done."""

import errno
import itertools
import logging
import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Self

from edge_eyes.errors import InputError
from edge_eyes.files import sync

RESERVE_BYTES = 256 * 10**6  # that a live source leaves free, for model updates and the system
RESERVE_SHARE = 0.1  # of a small disk

logger = logging.getLogger(__name__)


def refuse_to_overwrite(inputs: Iterable[Path | None], outputs: Iterable[Path | None]) -> None:
    """Raise InputError if an output is an input or another output, under any name."""
    uses = {_identity(path): "an input" for path in filter(None, inputs)}
    for path in filter(None, outputs):
        if use := uses.get(identity := _identity(path)):
            raise InputError(f"{path} is {use}, and would be overwritten: write the output somewhere else")
        uses[identity] = "another output"


def refuse_other_kind(path: Path, is_ours: Callable[[Path], bool]) -> None:
    """Raise InputError if `path` holds something that edge-eyes did not write."""
    if has_content(path) and not is_ours(path):
        raise InputError(f"{path} is not such a file as edge-eyes writes, so it stays: name another, or delete it")


def has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def is_stream(path: Path) -> bool:
    """A named pipe, a device or an inherited descriptor, which holds nothing that could be replaced."""
    inherited = str(path) in ("/dev/stdout", "/dev/stderr") or str(path.parent) in ("/dev/fd", "/proc/self/fd")
    return inherited or (path.exists() and not path.is_file() and not path.is_dir())


def free_name(path: Path, is_usable: Callable[[Path], bool] = lambda _: False) -> Path:
    """The first of `path`, NAME-2.EXT, NAME-3.EXT, ... that is new, empty or usable."""
    names = itertools.chain([path], (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2)))
    return next(name for name in names if not name.is_dir() and (not has_content(name) or is_usable(name)))


def check_room(folder: Path | int) -> None:
    """Raise the error of a full disk while there is still some room on it. `folder` may be a descriptor."""
    disk = os.statvfs(folder)
    if disk.f_bavail * disk.f_frsize < min(RESERVE_BYTES, RESERVE_SHARE * disk.f_blocks * disk.f_frsize):
        raise OSError(errno.ENOSPC, "the disk is nearly full, so writing has paused")


class Replacement:
    """A job's output. Write to `draft`, which takes the place of an earlier file once the `with` block has succeeded.

    With no earlier file, `draft` is the path itself, so that it can be read while it grows.
    """

    def __init__(self, path: Path, is_ours: Callable[[Path], bool]) -> None:
        self.failed = False  # set this for a failure that raises nothing
        self.draft = self._path = path
        self._is_new = not os.path.lexists(path)
        if not is_stream(path) and has_content(path):
            refuse_other_kind(path, is_ours)
            if not os.access(path, os.W_OK):
                raise InputError(f"{path} is write-protected")
            self._path = path.resolve() if path.is_symlink() else path
            self.draft = free_name(self._path.with_name(f"{self._path.stem}.partial{path.suffix}"))
            self.draft.touch(0o600)
            shutil.copymode(path, self.draft)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        replaces = self.draft != self._path
        if not has_content(self.draft):
            if replaces or self._is_new:
                self.draft.unlink(missing_ok=True)
        elif replaces and (kind or self.failed):
            logger.warning("%s is as it was; what this run did is in %s", self._path, self.draft)
        elif replaces:
            sync(self.draft)
            self.draft.replace(self._path)


def _identity(path: Path) -> object:
    """The same for every name of a file, hard links included."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino
