"""Keeps a slow consumer away from live tracking."""

import logging
import select
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

from edge_eyes.errors import os_reason

Item = TypeVar("Item")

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
    """Hands items to `consume` in a thread, started by the first. Beyond `limit` the oldest are dropped and counted.

    An OSError, such as a full disk, is taken as a blocked consumer: the item is tried again.
    """

    def __init__(self, name: str, consume: Callable[[Item], None], limit: int) -> None:
        self.items: deque[Item] = deque()  # the first is being consumed, and is never dropped
        self.limit = limit
        self.dropped = 0
        self.error: OSError | None = None
        self._name = name
        self._consume = consume
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._next_warning = 0.0
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)

    @property
    def problem(self) -> str:
        """Why nothing is being written, or "" while all is well."""
        return self._trouble() if self.error else ""

    def put(self, item: Item) -> None:
        if self._thread.ident is None:
            self._thread.start()
        with self._changed:
            self.items.append(item)
            if len(self.items) > self.limit + 1:
                del self.items[1]
                self.dropped += 1
            else:
                self._changed.notify_all()
                if self.error is None:
                    return
        if time.monotonic() >= self._next_warning and not isinstance(self.error, BrokenPipeError):
            self._next_warning = time.monotonic() + WARNING_SECONDS
            warn(f"{self._trouble()}; tracking goes on, and the oldest results are dropped ({self.dropped} so far)")

    def close(self) -> bool:
        """Give the consumer a moment to catch up, and tell whether its thread is out of the way."""
        with self._changed:
            self._changed.wait_for(lambda: not self.items or self.error, CLOSE_SECONDS)
            self._closed.set()
            self._changed.notify_all()
        if self._thread.is_alive():
            self._thread.join(LAST_ITEM_SECONDS)
        lost = self.dropped + len(self.items)
        if lost and not isinstance(self.error, BrokenPipeError):
            warn(f"{self._trouble()}; {lost} results were dropped")
        return not self._thread.is_alive()

    def _trouble(self) -> str:
        error = self.error
        return f"{self._name}: {os_reason(error) if error else 'not keeping up'}"

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self.items or self._closed.is_set())
                if self._closed.is_set():
                    return
                item = self.items[0]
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
            if failure is None:
                self.items.popleft()
            self._changed.notify_all()
        return failure is None
