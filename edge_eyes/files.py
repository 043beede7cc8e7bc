"""Writes that survive a power cut, folders shared between root and the service's user, and a muted stderr."""

import fcntl
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

TEMPORARY_SUFFIX = ".tmp"
_MUTING = threading.RLock()  # descriptors are global to the process


def write_whole(path: Path, content: bytes) -> None:
    """Readers see the old file or the new one, even after a power cut. The caller holds the folder's lock."""
    temporary = path.with_name(path.name + TEMPORARY_SUFFIX)
    temporary.unlink(missing_ok=True)
    try:
        with os.fdopen(create(temporary), "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
    sync(path.parent)


def create(path: Path, mode: int = 0o644) -> int:
    """Open a new file for appending. Root hands it to the folder's owner."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND, mode)
    os.fchmod(descriptor, mode)
    folder = path.parent.stat()
    if os.geteuid() == 0 and folder.st_uid != 0:
        os.fchown(descriptor, folder.st_uid, folder.st_gid)
    return descriptor


def sync(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def try_lock(descriptor: int, kind: int = fcntl.LOCK_EX) -> bool:
    """The kernel drops this lock when its holder dies, so none is ever stale."""
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def as_owner_of(folder: Path) -> Iterator[None]:
    """Whatever root leaves in the folder is its owner's to use. Root gives up its rights for good, if it can."""
    os.umask(0o022)
    if os.geteuid() != 0 or not folder.exists() or (owner := folder.stat()).st_uid == 0:
        yield
        return
    os.setgroups([])
    os.setresgid(owner.st_gid, owner.st_gid, 0)
    os.setresuid(owner.st_uid, owner.st_uid, 0)
    if all(os.access(path, os.R_OK) for path in (sys.executable, os.__file__, __file__)):
        os.setresgid(-1, -1, owner.st_gid)
        os.setresuid(-1, -1, owner.st_uid)
        yield
        return
    # This Python is root's alone, so root does the work and hands it over afterwards.
    os.setresuid(0, 0, 0)
    os.setresgid(0, 0, 0)
    try:
        yield
    finally:
        for _, folders, files, parent in os.fwalk(folder):
            for name in folders + files:
                with suppress(FileNotFoundError):
                    os.chown(name, owner.st_uid, owner.st_gid, dir_fd=parent, follow_symlinks=False)


@contextmanager
def muted_stderr() -> Iterator[None]:
    """For C libraries that print their own notices and complaints."""
    with _MUTING, ExitStack() as stack:
        with suppress(OSError):  # stderr is closed
            stderr = os.dup(2)
            stack.callback(os.close, stderr)
            stack.callback(os.dup2, stderr, 2)
            os.dup2(stack.enter_context(Path(os.devnull).open("wb")).fileno(), 2)
        yield
