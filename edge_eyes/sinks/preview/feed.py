"""Passes results and pictures from the frame loop to whoever is waiting for them, and does nothing if nobody is."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from edge_eyes.picture import Picture
from edge_eyes.results import Result

READER_BACKLOG = 150


class Reader:
    """One client's queue. A slow client loses its oldest frames."""

    def __init__(self, wants_picture: bool) -> None:
        self.wants_picture = wants_picture
        self.frames: deque[tuple[Result, Picture | None]] = deque(maxlen=1 if wants_picture else READER_BACKLOG)


class Feed:
    def __init__(self) -> None:
        self.readers: list[Reader] = []
        self.closed = False
        self._changed = threading.Condition()

    def offer(self, result: Result, picture: Picture | None) -> None:
        with self._changed:
            wanted = any(reader.wants_picture for reader in self.readers)
            copy = picture.copy() if wanted and picture is not None else None
            for reader in self.readers:
                reader.frames.append((result, copy if reader.wants_picture else None))
            self._changed.notify_all()

    @contextmanager
    def reader(self, *, wants_picture: bool) -> Iterator[Reader]:
        reader = Reader(wants_picture)
        with self._changed:
            self.readers.append(reader)
        try:
            yield reader
        finally:
            with self._changed:
                self.readers.remove(reader)
                self._changed.notify_all()

    def take(self, reader: Reader, seconds: float) -> tuple[Result, Picture | None] | None:
        """The reader's next frame, or None if the feed closes or the time runs out first."""
        with self._changed:
            self._changed.wait_for(lambda: reader.frames or self.closed, seconds)
            return reader.frames.popleft() if reader.frames else None

    def close(self, seconds: float) -> None:
        """Gives readers a moment to take their last frames."""
        with self._changed:
            self.closed = True
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self.readers, seconds)
