"""Lets several processes share one run's folder."""

import contextlib
import fcntl
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def claimed(result: Path, waits: bool) -> Iterator[bool]:
    """Whether it falls to this process to make a file: it is missing, and no other process is making it."""
    with result.with_suffix(".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | (0 if waits else fcntl.LOCK_NB))
            is_mine = not result.exists()
        except BlockingIOError:
            is_mine = False
        yield is_mine
