"""JSON lines or CSV to stdout or a file, unbuffered."""

import os
import select
import stat
from collections.abc import Callable
from pathlib import Path

from edge_eyes.picture import Picture
from edge_eyes.results import Result
from edge_eyes.sinks.backlog import DISK_FULL, Backlog, can_write

STDOUT = 1
BACKLOG_RESULTS = 150  # five seconds at 30 frames a second


class Lines:
    """For a source that can wait: nothing is dropped, and a failed write is an error. A file is replaced."""

    def __init__(self, path: Path | None, encode: Callable[[Result], bytes], header: bytes = b"") -> None:
        self._path = path
        self._encode = encode
        self._descriptor = STDOUT if path is None else os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
        self.send(header)

    def write(self, result: Result, picture: Picture | None) -> None:
        self.send(self._encode(result))

    def send(self, line: bytes) -> None:
        try:
            while line:
                line = line[os.write(self._descriptor, line) :]
        except OSError as error:
            error.filename = self._path or "standard output"
            raise

    def close(self) -> None:
        if self._path is not None:
            os.close(self._descriptor)


class LiveLines:
    """For a camera: never waits. A file is added to, so that a restart loses nothing."""

    def __init__(self, path: Path | None, encode: Callable[[Result], bytes], header: bytes = b"") -> None:
        self._path = path
        self._encode = encode
        self._lead = header  # what must go out before the next line
        self._written = 0  # of that and the line, when a write was cut short
        self._descriptor: int | None = None
        self._is_pipe = False
        try:
            self._open()
        except OSError as error:
            if error.errno not in DISK_FULL:  # with a full disk, each write tries again
                raise
        self.backlog = Backlog(str(path or "standard output"), self._send, BACKLOG_RESULTS)

    def write(self, result: Result, picture: Picture | None) -> None:
        line = self._encode(result)
        if isinstance(self.backlog.error, BrokenPipeError):
            raise self.backlog.error
        # A pipe that has room takes PIPE_BUF bytes without waiting, which spares waking the thread.
        if self._is_pipe and not self.backlog.unfinished and len(line) + len(self._lead) <= select.PIPE_BUF:
            assert self._descriptor is not None
            if can_write(self._descriptor):
                self._send(line)
                return
        self.backlog.put(line)

    def close(self) -> None:
        if self.backlog.close() and self._path is not None and self._descriptor is not None:
            status = os.fstat(self._descriptor)
            if self._written and stat.S_ISREG(status.st_mode):  # leave no half line on a full disk
                os.ftruncate(self._descriptor, max(0, status.st_size - self._written))
            os.close(self._descriptor)

    def _open(self) -> int:
        # Opened for reading too, a named pipe neither waits for its reader nor breaks when that restarts.
        flags = os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_NOCTTY
        descriptor = STDOUT if self._path is None else os.open(self._path, flags, 0o666)
        status = os.fstat(descriptor)
        if self._path is not None and stat.S_ISREG(status.st_mode) and status.st_size:
            ends_whole = os.pread(descriptor, 1, status.st_size - 1) == b"\n"  # not so after a power cut
            self._lead = b"" if ends_whole else b"\n"
        self._descriptor = descriptor
        self._is_pipe = stat.S_ISFIFO(status.st_mode)
        return descriptor

    def _send(self, line: bytes) -> None:
        descriptor = self._open() if self._descriptor is None else self._descriptor
        content = self._lead + line
        while self._written < len(content):
            self._written += os.write(descriptor, content[self._written :])
        self._lead, self._written = b"", 0
