"""Opens whatever `--video` names: a file, a pipe or an address. PyAV is imported only for what needs decoding."""

import os
import re
import stat
import sys
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes

from edge_eyes.addresses import looks_like_address, name_location
from edge_eyes.errors import InputError
from edge_eyes.sources.base import Capture, Feed, Frame, Source, Thinner

STDIN = "-"
SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".ogv", ".3gp", ".mxf", ".dv", ".nut"}
    | {".mpg", ".mpeg", ".vob", ".ts", ".mts", ".m2ts", ".m2v", ".y4m"}
    | {".h264", ".264", ".h265", ".hevc", ".mjpeg", ".mjpg"}
)
# What FFmpeg reads ahead to learn about a pipe comes late and all at once, so it may read little.
_BRIEF_PROBE = {"fpsprobesize": "0", "analyzeduration": "40000"}


def open_video(video: str | os.PathLike[str], capture: Capture) -> Source:
    """The source for a path, a URL, or "-" for standard input.

    Raises InputError if there is no video that can be used. Its message never holds more of a URL than scheme and host.
    """
    path = local_path(video)
    if path is None:
        from edge_eyes.sources.stream import open_url

        if capture.raw:
            raise InputError("--raw reads a file or a pipe, not an address")
        opened = open_url(os.fspath(video), capture)
        return opened if isinstance(opened, Source) else Recording(opened, capture.fps)
    name = "standard input" if video == STDIN else name_location(path)
    descriptor = _open_descriptor(None if video == STDIN else path, name)
    try:
        is_file = stat.S_ISREG(os.fstat(descriptor).st_mode)
        feed = _open_feed(descriptor, name, capture, is_file)
    finally:
        os.close(descriptor)  # the feed has its own
    if is_file:
        return Recording(feed, capture.fps)
    from edge_eyes.sources.pipe import Pipe

    return Pipe(feed, capture)


def local_path(video: str | os.PathLike[str]) -> Path | None:
    """The file or pipe that a path, a file: URL or "-" names, or None for a network address."""
    text = os.fspath(video)
    if video == STDIN:
        return Path("/dev/stdin")
    if os.path.lexists(text):
        return Path(text)
    if match := re.match(r"\s*file:(//(localhost)?)?", text, re.IGNORECASE):
        path = text[match.end() :]
        return Path(path if os.path.lexists(path) else os.fsdecode(unquote_to_bytes(path)))
    is_url = re.match(r"\s*[A-Za-z][\w+.-]*://", text) or (looks_like_address(text) and not text.startswith(("/", ".")))
    return None if is_url else Path(text)


def _open_descriptor(path: Path | None, name: str) -> int:
    if path is None:
        if sys.__stdin__ is None or os.isatty(0):  # if it was closed, some other file has its number by now
            raise InputError("--video - reads standard input, which is a terminal or closed: pipe a video in")
        return os.dup(0)
    try:
        mode = path.stat().st_mode
        if stat.S_ISCHR(mode):
            raise InputError(f"{name} is a device: use --camera {name}")
        if stat.S_ISDIR(mode):
            raise InputError(f"{name}: a folder, not a video; `edge-eyes analyse` takes folders")
        return os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        raise InputError(f"{name}: no such file") from None
    except OSError as error:
        raise InputError(f"{name}: {(error.strerror or 'cannot be read').lower()}") from None


def _open_feed(descriptor: int, name: str, capture: Capture, is_file: bool) -> Feed:
    if capture.raw:
        from edge_eyes.sources.raw import RawFrames

        return RawFrames(descriptor, name, capture.raw, capture)
    import av

    from edge_eyes.sources.decoder import Decoder

    # By its descriptor, or FFmpeg would take "12:30.mp4" for a protocol and "%d.jpg" for a pattern, and draw
    # "notes.txt" as a video.
    try:
        return Decoder("fd:", name, capture, {"fd": str(descriptor)} | ({} if is_file else _BRIEF_PROBE))
    except MemoryError:
        raise InputError(f"{name}: there is not enough memory to open it") from None
    except av.FFmpegError:
        is_container = Path(name).suffix.lower() in SUFFIXES
        hint = "it may be cut short or damaged" if is_container else "bare YUV frames need --raw WxH"
        raise InputError(f"{name}: not a video that can be decoded ({hint})") from None


class Recording(Source):
    """Every frame of a video that ends, as fast as they are asked for. If any was lost, InputError follows the last.

    Raises InputError at once if the frames have no times.
    """

    kind = "file"

    def __init__(self, feed: Feed, fps: float | None) -> None:
        super().__init__(fps)
        self.name, self.own_fps, self.seconds = feed.name, feed.fps, feed.seconds
        self._feed = feed
        self._frames = (timed for timed in feed.frames() if timed[0] is not None)
        if feed.fps is None:
            first = list(islice(self._frames, 2))
            if len(first) > 1:  # a single picture needs no rate
                feed.close()
                raise InputError(f"{feed.name} does not say its frame rate: give it with --source-fps")
            self._frames = (timed for timed in first)

    def frames(self) -> Iterator[Frame]:
        feed, thinner = self._feed, Thinner(jitter=0.001)  # some containers round to milliseconds
        # Decoding some frames and then tracking them keeps each in the CPU's caches, which saves a seventh.
        batches = iter(lambda: list(islice(self._frames, feed.read_ahead)), [])
        for frame, seconds in chain.from_iterable(batches):
            if self.fps is None or thinner.passes(seconds or 0.0, self.fps):
                yield feed.picture(frame), seconds or 0.0
        feed.check_whole()

    def __exit__(self, *exception: Any) -> None:
        self._feed.close()
