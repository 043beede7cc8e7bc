"""Passes results and pictures from the frame loop to whoever is watching, and does nothing if nobody is."""

import math
import secrets
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from edge_eyes.picture import Picture
from edge_eyes.results import Result

CLIENT_BACKLOG = 150
HISTORY_SECONDS = 40.0  # a whole calibration
HISTORY_LENGTH = 5000
WATCH_SECONDS = 5.0  # after a page's last request, it has gone
# In this time an open page asks again, and learns why there is no more. A stop must be quick.
GOODBYE_SECONDS = {"ended": 1.0, "stopped": 0.4}


class Entry(NamedTuple):
    number: int  # from 1; unlike the frame's, it counts news of a lost camera too
    came: float  # on the monotonic clock
    result: Result


class Shot(NamedTuple):
    entry: Entry
    picture: Picture | None


class Feed:
    """A client of the stream has a queue of its own. Pages share one history, so that they hold no connection open."""

    def __init__(self) -> None:
        self.run = secrets.token_hex(4)  # by which a page knows that the program has restarted
        self.has_viewers = False  # all that the frame loop looks at otherwise
        self.ending: Literal["ended", "stopped"] | None = None
        self.clients: list[deque[Result]] = []
        self._history: deque[Entry] = deque(maxlen=HISTORY_LENGTH)
        self._shot: Shot | None = None
        self._wants_picture = False
        self._count = 0
        self._watched_until = self._quiet_since = -math.inf
        self._changed = threading.Condition()

    def offer(self, result: Result, picture: Picture | None) -> None:
        now = time.monotonic()
        if result.picture is not None:
            result = result._replace(picture=None)
        with self._changed:
            for client in self.clients:
                client.append(result)
            if now < self._watched_until:
                self._record(Entry(self._count + 1, now, result), picture)
            else:
                self._forget()
                self.has_viewers = bool(self.clients)
            self._changed.notify_all()

    def wait_for_viewer(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.has_viewers)

    def watch(self, seconds: float) -> Shot | None:
        """A page's request: the next frame, or the latest if none comes in time."""
        with self._changed:
            now = time.monotonic()
            if now >= self._watched_until:
                self._forget()
                self._quiet_since = now
            self._watched_until = now + WATCH_SECONDS
            self.has_viewers = self._wants_picture = True
            self._changed.notify_all()
            before = self._shot
            self._changed.wait_for(lambda: self._shot is not before or self.ending, seconds)
            return self._shot

    def history(self) -> list[Entry]:
        with self._changed:
            return list(self._history)

    def quiet_for(self) -> float:
        """Seconds that a page has been watching without a result."""
        return time.monotonic() - self._quiet_since

    @contextmanager
    def client(self) -> Iterator[deque[Result]]:
        """A queue of every result from now on. A slow client loses its oldest."""
        client: deque[Result] = deque(maxlen=CLIENT_BACKLOG)
        with self._changed:
            self.clients.append(client)
            self.has_viewers = True
            self._changed.notify_all()
        try:
            yield client
        finally:
            with self._changed:
                self.clients = [other for other in self.clients if other is not client]
                self._changed.notify_all()

    def take(self, client: deque[Result]) -> Result | None:
        """The client's next result, or None once there will be no more."""
        with self._changed:
            self._changed.wait_for(lambda: client or self.ending)
            return client.popleft() if client else None

    def end(self, ending: Literal["ended", "stopped"]) -> None:
        """Gives viewers a moment to take their last frames and the news. Only the first call counts."""
        with self._changed:
            if self.ending is None:
                self.ending = ending
                self._changed.notify_all()
                has_pages = time.monotonic() < self._watched_until
                self._changed.wait_for(lambda: not (self.clients or has_pages), GOODBYE_SECONDS[ending])

    def _record(self, entry: Entry, picture: Picture | None) -> None:
        self._count, self._quiet_since = entry.number, entry.came
        self._history.append(entry)
        while entry.came - self._history[0].came > HISTORY_SECONDS:
            self._history.popleft()
        if self._wants_picture or picture is None:
            self._wants_picture, self._shot = False, Shot(entry, None if picture is None else picture.copy())

    def _forget(self) -> None:
        self._history.clear()
        self._shot, self._wants_picture = None, False
