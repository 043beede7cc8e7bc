"""Keeps a slow consumer away from live tracking."""

import errno
import logging
import select
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

Item = TypeVar("Item")

DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
RETRY_SECONDS = 0.5
CLOSE_SECONDS = 0.3
LAST_ITEM_SECONDS = 0.2
WARNING_SECONDS = 60.0

logger = logging.getLogger(__name__)


def can_write(descriptor: int) -> bool:
    return bool(select.select((), (descriptor,), (), 0)[1])


def warn(message: str) -> None:
    """Log, unless stderr goes to the very reader that is blocked."""
    if can_write(2):
        logger.warning(message)


class Backlog(Generic[Item]):
    """Hands items to `consume` in a thread of its own. Beyond `limit` the oldest are dropped and counted.

    An OSError, such as a full disk, is taken as a blocked consumer: the item is tried again.
    """

    def __init__(self, name: str, consume: Callable[[Item], None], limit: int) -> None:
        self.dropped = 0
        self.unfinished = 0  # waiting, or being consumed
        self.error: OSError | None = None
        self._name = name
        self._consume = consume
        self._limit = limit
        self._items: deque[Item] = deque()
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._next_warning = 0.0
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)
        self._thread.start()

    def put(self, item: Item) -> None:
        with self._changed:
            self._items.append(item)
            if len(self._items) > self._limit:
                self._items.popleft()
                self.dropped += 1
            else:
                self.unfinished += 1
                self._changed.notify_all()
                if self.error is None:
                    return
        if time.monotonic() >= self._next_warning and not isinstance(self.error, BrokenPipeError):
            self._next_warning = time.monotonic() + WARNING_SECONDS
            warn(f"{self._trouble()}; tracking goes on, and the oldest results are dropped ({self.dropped} so far)")

    def close(self) -> bool:
        """Give the consumer a moment to catch up, and tell whether its thread is out of the way."""
        with self._changed:
            self._changed.wait_for(lambda: not self.unfinished or self.error, CLOSE_SECONDS)
            self._closed.set()
            self._changed.notify_all()
        self._thread.join(LAST_ITEM_SECONDS)
        lost = self.dropped + self.unfinished
        if lost and not isinstance(self.error, BrokenPipeError):
            warn(f"{self._trouble()}; {lost} results were dropped")
        return not self._thread.is_alive()

    def _trouble(self) -> str:
        return f"{self._name}: {self.error.strerror if self.error else 'not keeping up'}"

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._items or self._closed.is_set())
                if self._closed.is_set():
                    return
                item = self._items.popleft()
            while not self._try(item):
                if self._closed.wait(RETRY_SECONDS):
                    return

    def _try(self, item: Item) -> bool:
        failure = None
        try:
            self._consume(item)
        except OSError as error:
            failure = error
        with self._changed:
            self.error = failure
            self.unfinished -= failure is None
            self._changed.notify_all()
        return failure is None
