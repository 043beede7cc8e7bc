"""Tells systemd, from inside the frame loop, that the service is ready and alive."""

import contextlib
import os
import socket
import time
from collections.abc import Callable

from edge_eyes.picture import Picture
from edge_eyes.results import Result

_INTERVAL = 1.0  # seconds between signs of life


class Notifier:
    """A sink, so that a loop that stops also stops feeding the watchdog. See sd_notify(3)."""

    def __init__(self, address: str, camera_problem: Callable[[], str | None], slowest_fps: float) -> None:
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self._camera_problem = camera_problem
        self._news = ["READY=1"]
        self._state: tuple[str | None, str] | None = None
        self._due = 0.0
        needed_us = round(3e6 / slowest_fps)
        if 0 < int(os.environ.get("WATCHDOG_USEC", 0)) < needed_us and slowest_fps < 1:
            self._news.append(f"WATCHDOG_USEC={needed_us}")

    def write(self, result: Result, picture: Picture | None) -> None:
        now, state = time.monotonic(), (self._camera_problem(), result.model)
        if state != self._state:
            self._state = state
            doing = f"waiting for the camera: {state[0]}" if state[0] else f"tracking with model {result.model}"
            self._news = [line for line in self._news if not line.startswith("STATUS=")]
            self._news.append("STATUS=" + " ".join(doing.split()))
        if (self._news or now >= self._due) and self._send(*self._news, "WATCHDOG=1"):
            self._news, self._due = [], now + _INTERVAL

    def close(self) -> None:
        self._send("STOPPING=1")
        self._socket.close()

    def _send(self, *lines: str) -> bool:
        with contextlib.suppress(OSError):  # systemd is busy or restarting: the next frame tries again
            self._socket.sendto("\n".join(lines).encode(errors="replace"), self._address)
            return True
        return False
