"""The largest face's pose, for opentrack's "UDP over network" input.

The packet is what its tracker-udp reads: six little-endian doubles in the order of `enum Axis` (X, Y, Z, yaw, pitch,
roll), in centimetres and degrees. The signs are those of its own camera tracker, tracker-neuralnet.
"""

import socket
import struct
import threading

from edge_eyes.picture import Picture
from edge_eyes.results import Result
from edge_eyes.sinks.backlog import warn

HOLD_SECONDS = 1.0  # a face that is back this soon does not jerk the view
LOOKUP_SECONDS = 30.0
_PACKET = struct.Struct("<6d")


class OpenTrack:
    def __init__(self, host: str, port: int, *, mirrored: bool = False) -> None:
        self._right = -1.0 if mirrored else 1.0  # opentrack wants the person's own motion
        self._socket: socket.socket | None = None
        self._address: tuple[object, ...] = ()
        self._place: tuple[float, float, float] | None = None  # as last sent
        self._seen = 0.0
        self._looked_up = threading.Event()
        self._closed = threading.Event()
        threading.Thread(target=self._follow_host, args=(host, port), name="opentrack", daemon=True).start()
        self._looked_up.wait(2.0)

    def write(self, result: Result, picture: Picture | None) -> None:
        face = result.faces[0] if result.faces else None
        if face is not None and face.position_mm is not None:
            x, y, z = face.position_mm
            right = self._right
            self._place = place = right * x / 10, -y / 10, z / 10
            self._seen = result.time
            self._send(_PACKET.pack(*place, -right * (face.yaw or 0), face.pitch or 0, right * (face.roll or 0)))
        elif result.camera == "lost" or result.time - self._seen >= HOLD_SECONDS:
            self._face_forward()

    def close(self) -> None:
        self._face_forward()
        self._closed.set()
        if self._socket is not None:
            self._socket.close()

    def _face_forward(self) -> None:
        """opentrack holds the last pose for ever, and a face is mostly lost while it is turned far away."""
        if self._place is not None:
            self._send(_PACKET.pack(*self._place, 0, 0, 0))
            self._place = None

    def _send(self, packet: bytes) -> None:
        if self._socket is not None:
            try:  # noqa: SIM105 (suppress costs half a microsecond)
                self._socket.sendto(packet, socket.MSG_DONTWAIT, self._address)
            except OSError:
                pass  # no network, or its queue is full: the next pose replaces this one

    def _follow_host(self, host: str, port: int) -> None:
        """Look the name up away from the frame loop, and again and again: the PC may be off, or get a new address."""
        while True:
            try:
                choices = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)
                family, *_, self._address = min(choices, key=lambda choice: choice[0])  # IPv4 first
                if self._socket is None or self._socket.family != family:
                    self._socket = socket.socket(family, socket.SOCK_DGRAM)
            except (OSError, UnicodeError) as error:
                if not self._looked_up.is_set():
                    warn(f"opentrack: cannot find {host} ({error}); trying again in the background")
            self._looked_up.set()
            if self._closed.wait(LOOKUP_SECONDS):
                return
