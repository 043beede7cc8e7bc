"""Passes results and pictures from the frame loop to whoever is waiting for them, and does nothing if nobody is."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from edge_eyes.picture import Picture
from edge_eyes.results import Result

CLIENT_BACKLOG = 150


class Client:
    """One client's queue. A slow client loses its oldest frames."""

    def __init__(self, wants_picture: bool) -> None:
        self.wants_picture = wants_picture
        self.frames: deque[tuple[Result, Picture | None]] = deque(maxlen=1 if wants_picture else CLIENT_BACKLOG)


class Feed:
    def __init__(self) -> None:
        self.clients: list[Client] = []
        self.closed = False
        self._changed = threading.Condition()

    def offer(self, result: Result, picture: Picture | None) -> None:
        with self._changed:
            wanted = any(client.wants_picture for client in self.clients)
            copy = picture.copy() if wanted and picture is not None else None
            for client in self.clients:
                client.frames.append((result, copy if client.wants_picture else None))
            self._changed.notify_all()

    @contextmanager
    def client(self, *, wants_picture: bool) -> Iterator[Client]:
        client = Client(wants_picture)
        with self._changed:
            self.clients.append(client)
        try:
            yield client
        finally:
            with self._changed:
                self.clients.remove(client)
                self._changed.notify_all()

    def take(self, client: Client, seconds: float) -> tuple[Result, Picture | None] | None:
        """The client's next frame, or None if the feed closes or the time runs out first."""
        with self._changed:
            self._changed.wait_for(lambda: client.frames or self.closed, seconds)
            return client.frames.popleft() if client.frames else None

    def close(self, seconds: float) -> None:
        """Gives clients a moment to take their last frames."""
        with self._changed:
            self.closed = True
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self.clients, seconds)
