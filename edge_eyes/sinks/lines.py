"""JSON lines or CSV to stdout or a file, unbuffered."""

import os
import select
import stat
from contextlib import suppress
from pathlib import Path

from edge_eyes.picture import Picture
from edge_eyes.results import Result
from edge_eyes.sinks.backlog import Backlog, can_write
from edge_eyes.sinks.destination import is_stream
from edge_eyes.sinks.formats import LineFormat
from edge_eyes.sinks.logfile import LogFile

STDOUT = 1
BACKLOG_RESULTS = 150  # five seconds at 30 frames a second


class Lines:
    """For a source that can wait: nothing is dropped, and a failed write is an error."""

    def __init__(self, path: Path | None, form: LineFormat) -> None:
        self._path = path
        self._encode = form.encode
        self._descriptor = STDOUT if path is None else os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        self._header = form.header  # goes out with the first result, so that a job with none leaves nothing

    def write(self, result: Result, picture: Picture | None) -> None:
        self.send(self._encode(result))

    def send(self, line: bytes) -> None:
        if self._header:
            line, self._header = self._header + line, b""
        try:
            _write_all(self._descriptor, line)
        except OSError as error:
            error.filename = self._path or "standard output"
            raise

    def close(self) -> None:
        if self._path is None:
            self.send(b"")
        else:
            os.close(self._descriptor)


class LiveLines:
    """For a camera: never waits. The frame's own thread writes, since waking another costs more than the write."""

    def __init__(self, path: Path | None, form: LineFormat) -> None:
        self._encode = form.encode
        self._target: LogFile | _Stream
        if stat.S_ISREG(os.fstat(STDOUT).st_mode) if path is None else not is_stream(path):
            self._target = LogFile(path or STDOUT, form)
        else:
            self._target = _Stream(path, form.header)
        self.backlog = Backlog(str(path or "standard output"), self._target.send, BACKLOG_RESULTS)

    @property
    def problem(self) -> str:
        return self.backlog.problem

    def write(self, result: Result, picture: Picture | None) -> None:
        line = self._encode(result)
        if self.backlog.items or (line := self._target.offer(line)):
            if isinstance(self.backlog.error, BrokenPipeError):
                raise self.backlog.error
            self.backlog.put(line)

    def close(self) -> None:
        if self.backlog.close():
            self._target.close()


class _Stream:
    """A pipe, a socket or a terminal."""

    def __init__(self, path: Path | None, header: bytes) -> None:
        self._header = header
        self._may_block = False
        flags = os.O_NONBLOCK | os.O_NOCTTY | os.O_APPEND
        if path is not None:
            # Opened for reading too, a named pipe neither waits for its reader nor breaks when that restarts.
            self._descriptor = os.open(path, flags | os.O_RDWR)
            return
        try:  # anew, since O_NONBLOCK on the inherited descriptor would reach everyone who shares it
            self._descriptor = os.open(f"/proc/self/fd/{STDOUT}", flags | os.O_WRONLY)
        except OSError:  # a socket, or another user's pipe
            self._descriptor, self._may_block = os.dup(STDOUT), True

    def offer(self, line: bytes) -> bytes:
        """Write what goes without waiting, and return the rest."""
        if self._header:
            line, self._header = self._header + line, b""
        if self._may_block and (len(line) > select.PIPE_BUF or not can_write(self._descriptor)):
            return line
        try:
            return line[os.write(self._descriptor, line) :]
        except BrokenPipeError:
            raise
        except OSError:
            return line

    def send(self, line: bytes) -> None:
        _write_all(self._descriptor, line)

    def close(self) -> None:
        with suppress(OSError):
            os.close(self._descriptor)


def _write_all(descriptor: int, content: bytes) -> None:
    while content:
        try:
            content = content[os.write(descriptor, content) :]
        except BlockingIOError:
            room = select.poll()
            room.register(descriptor, select.POLLOUT)
            room.poll()
