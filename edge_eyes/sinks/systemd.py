"""Tells systemd, from inside the frame loop, that the service is ready and alive."""

import contextlib
import os
import socket
import time
from collections.abc import Callable

from edge_eyes.errors import printable
from edge_eyes.picture import Picture
from edge_eyes.results import Result

_INTERVAL = 1.0  # seconds between signs of life


class Notifier:
    """A sink, so that a loop that stops also stops feeding the watchdog. See sd_notify(3)."""

    def __init__(
        self, address: str, camera_problem: Callable[[], str], slowest_fps: float, problems: Callable[[], list[str]]
    ) -> None:
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self._camera_problem = camera_problem
        self._problems = problems
        self._news = ["READY=1"]
        self._status = ""
        self._due = 0.0
        needed_us = round(3e6 / slowest_fps)
        if 0 < int(os.environ.get("WATCHDOG_USEC", 0)) < needed_us and slowest_fps < 1:
            self._news.append(f"WATCHDOG_USEC={needed_us}")

    def write(self, result: Result, picture: Picture | None) -> None:
        now, camera_problem = time.monotonic(), self._camera_problem()
        if now < self._due and not camera_problem:
            return
        doing = f"waiting for the camera: {camera_problem}" if camera_problem else f"tracking with model {result.model}"
        status = printable("; ".join([doing, *self._problems()]))
        if self._send(*self._news, *([f"STATUS={status}"] if status != self._status else []), "WATCHDOG=1"):
            self._news, self._status, self._due = [], status, 0.0 if camera_problem else now + _INTERVAL

    def close(self) -> None:
        self._send("STOPPING=1")
        self._socket.close()

    def _send(self, *lines: str) -> bool:
        with contextlib.suppress(OSError):  # systemd is busy or restarting: the next frame tries again
            self._socket.sendto("\n".join(lines).encode(errors="replace"), self._address)
            return True
        return False
