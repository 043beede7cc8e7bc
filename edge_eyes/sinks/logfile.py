"""The file that a live source adds to for months: whole lines only, through log rotation and a filling disk."""

import errno
import os
import time
from functools import partial
from pathlib import Path

from edge_eyes.errors import DISK_FULL
from edge_eyes.sinks.backlog import warn
from edge_eyes.sinks.destination import check_room, free_name
from edge_eyes.sinks.formats import LineFormat

CHECK_SECONDS = 1.0  # between looks at the file's name and the disk's room
STALL_SECONDS = 0.05  # after a write that took this long, ...
WARY_SECONDS = 600.0  # ... writes are left to another thread for this long


class LogFile:
    """Appends to `place`, a path or an inherited descriptor. A file that holds anything else gets one beside it."""

    def __init__(self, place: Path | int, form: LineFormat) -> None:
        self._form = form
        self._asked = self._path = place if isinstance(place, Path) else None
        self._descriptor = os.dup(place) if isinstance(place, int) else -1
        self._lead = form.header  # what must go before the next line
        self._next_check = self._wary_until = 0.0
        try:
            self._follow_name()
        except OSError as error:
            if error.errno not in DISK_FULL:  # with a full disk, each write tries again
                raise

    def offer(self, line: bytes) -> bytes:
        """Write the line unless the disk is full or has been slow of late. Returns it if it was not written."""
        start = time.monotonic()
        if start < self._wary_until:
            return line
        try:
            self.send(line)
        except OSError:
            return line
        if time.monotonic() - start > STALL_SECONDS:
            self._wary_until = start + WARY_SECONDS
        return b""

    def send(self, line: bytes) -> None:
        """Write all of the line, or none of it and raise OSError."""
        if (now := time.monotonic()) >= self._next_check:
            self._follow_name()
            check_room(self._descriptor)
            self._next_check = now + CHECK_SECONDS
        size = os.lseek(self._descriptor, 0, os.SEEK_END)
        content = (self._lead if size else self._form.header) + line  # it is empty again after copytruncate
        if os.write(self._descriptor, content) < len(content):
            os.ftruncate(self._descriptor, size)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        self._lead = b""

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, -1
        if descriptor >= 0:
            os.close(descriptor)

    def _follow_name(self) -> None:
        """Open the file, and again once it has been moved or deleted."""
        if self._asked is None or self._path is None:
            return
        try:
            if os.path.samestat(self._path.stat(), os.fstat(self._descriptor)):
                return
        except OSError:
            pass
        self.close()
        path = free_name(self._asked, partial(_starts_with, self._form.opening))
        if path not in (self._asked, self._path):
            warn(f"{self._asked} holds other columns or another format, so the results go to {path}")
        self._path = path
        self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o666)
        size = os.fstat(self._descriptor).st_size
        is_cut = size and os.pread(self._descriptor, 1, size - 1) != b"\n"  # by a power failure
        self._lead = b"\n" if is_cut else b""


def _starts_with(opening: bytes, path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(opening)) == opening
