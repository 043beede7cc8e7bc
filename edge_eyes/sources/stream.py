"""Video from a network address: a live stream, or a file on a server.

FFmpeg's errors repeat the address, so each is replaced by our own words, and none is kept as a cause.
"""

import time
from collections.abc import Callable

import av

from edge_eyes.addresses import name_address, split_address
from edge_eyes.errors import InputError
from edge_eyes.picture import Picture
from edge_eyes.sources.base import Capture, Device
from edge_eyes.sources.decoder import Decoder
from edge_eyes.sources.live import LiveSource, SettingError

OPEN_TIMEOUT, READ_TIMEOUT = 15.0, 5.0  # seconds
_PEEK_SECONDS, _PEEK_BYTES = 1.0, 16 * 2**20  # read ahead, to tell a file of unstated length from a live stream
_LONGEST_WITHOUT_FRAME = 15.0  # seconds of packets that give none; some cameras send a key frame every 10 s
_OPTIONS = {"rtsp_flags": "prefer_tcp"}  # UDP loses packets, which smears frames
_ADVICE: dict[type[Exception] | tuple[type[Exception], ...], str] = {
    (av.HTTPUnauthorizedError, av.HTTPForbiddenError): "it refuses the login; check the user's name and the password",
    av.HTTPNotFoundError: "it has nothing at that path; check the address",
    ConnectionRefusedError: "nothing listens there; check the address and the port",
    (av.ExitError, TimeoutError): "it does not answer; check the address and the network",
    (av.InvalidDataError, av.EOFError): "what it sends is not a video; check the address",
}


def open_url(url: str, capture: Capture) -> LiveSource | Decoder:
    """A source for a live stream, or the decoder of a file. Raises InputError, unless a stream is to be waited for."""
    url = url.strip()
    # udp://@:5000 and its like name a port to listen on, with no host.
    split_address(url.replace("//@:", "//any:", 1).replace("//:", "//any:", 1), "the video's address")
    name = name_address(url)
    opened = [] if capture.wait else [_connect(url, name, capture)]
    if opened and opened[0].is_finite(_PEEK_SECONDS, _PEEK_BYTES):
        return opened[0]

    def connect() -> Device:
        return Stream(opened.pop() if opened else _connect(url, name, capture))

    source = LiveSource(connect, capture)
    source.kind, source.name = "stream", name
    source.stalled = f"{name} sends no frames: check the camera and the network"
    return source


def _connect(url: str, name: str, capture: Capture) -> Decoder:
    scheme, rest = url.split(":", 1)
    try:
        return Decoder(f"{scheme.lower()}:{rest}", name, capture, _OPTIONS, (OPEN_TIMEOUT, READ_TIMEOUT))
    except av.ProtocolNotFoundError:
        failure: InputError = SettingError(f"{name}: no video there: an address of that scheme cannot be read")
    except av.FFmpegError as error:
        advice = next((text for kind, text in _ADVICE.items() if isinstance(error, kind)), None)
        failure = InputError(f"{name}: no video there: {advice or 'check the address, the password and the network'}")
    raise failure


class Stream:
    """A live `Device`. A frame that cannot be decoded is passed over."""

    patience = 3.0
    is_prompt = False  # each packet must be decoded as it comes, or they pile up

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._frames = decoder.frames()

    def grab(self) -> float:
        deadline = time.monotonic() + _LONGEST_WITHOUT_FRAME
        for frame, seconds in self._frames:
            if frame is not None:
                self._frame = frame
                return time.monotonic() if seconds is None else seconds
            if time.monotonic() > deadline:
                raise InputError(f"{self._decoder.name} sends no frame that can be decoded")
        raise InputError(f"{self._decoder.name} stopped sending frames: check the camera and the network")

    def take(self) -> tuple[Picture, Callable[[], object]]:
        return self._decoder.picture(self._frame), lambda: None

    def set_fps(self, fps: float | None) -> None:
        """Unwanted frames are dropped before `take`; the sender's rate is its own."""

    def close(self) -> None:
        self._decoder.close()
