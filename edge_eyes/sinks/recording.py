"""A video file that plays at whatever moment its writer is stopped."""

import errno
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from edge_eyes.picture import Picture

COMMENT = "marked up by edge-eyes"
HEADER_BYTES = 2**14  # within which every container has the comment
FRAGMENT_SECONDS = 0.5  # the most that a kill loses
KEYFRAME_SECONDS = 2.0
_TICKS = 90_000  # a second
_MATROSKA = {"cluster_time_limit": str(round(FRAGMENT_SECONDS * 1e3))}
_CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".avi": "avi"}
_BT601, _LIMITED_RANGE = 6, 1  # FFmpeg's numbers for what OpenCV's conversion gives; a browser would guess BT.709


def is_recording(path: Path) -> bool:
    with path.open("rb") as file:
        return COMMENT.encode() in file.read(HEADER_BYTES)


class Recording:
    """H.264, or Motion JPEG in an AVI. It keeps the first frame's size, and each frame's own time.

    An `endless` one keeps no index, which would grow in memory for as long as the camera runs.
    """

    def __init__(self, path: Path, size: tuple[int, int], fps: float, *, endless: bool) -> None:
        self._path = path
        self._size = size[0] + size[0] % 2, size[1] + size[1] % 2  # the codecs need even sides
        self._start: float | None = None
        self._tick = -1
        kind = _CONTAINERS[path.suffix.lower()]
        options = _MATROSKA if kind == "matroska" else {} if kind == "avi" else _fragments(endless)
        # With "file:", FFmpeg takes no part of the name for a protocol.
        self._file = av.open(f"file:{path}", "w", kind, container_options={"flush_packets": "1", **options})
        self._file.metadata["comment"] = COMMENT
        rate = Fraction(max(fps, 0.01)).limit_denominator(1001)
        self._is_h264 = kind != "avi"
        if self._is_h264:
            tuning = {"preset": "superfast", "tune": "zerolatency", "crf": "21"}
            self._stream = self._file.add_stream("h264", rate, tuning)
            self._stream.codec_context.gop_size = max(1, round(KEYFRAME_SECONDS * fps))
            self._stream.codec_context.colorspace, self._stream.codec_context.color_range = _BT601, _LIMITED_RANGE
        else:
            self._stream = self._file.add_stream("mjpeg", rate, {"qmin": "3", "qmax": "3"})
        self._tick_length = Fraction(1, _TICKS) if self._is_h264 else 1 / rate
        self._period = round(1 / (rate * self._tick_length))
        encoder = self._stream.codec_context
        encoder.width, encoder.height = self._size
        encoder.pix_fmt = "yuv420p" if self._is_h264 else "yuvj420p"
        encoder.time_base, encoder.thread_count = self._tick_length, 1

    def write(self, canvas: Picture, seconds: float) -> None:
        """Add a BGR picture. Raises OSError."""
        canvas = _fit(canvas, *self._size)
        if self._is_h264:
            planes = np.asarray(cv2.cvtColor(canvas, cv2.COLOR_BGR2YUV_I420), np.uint8)
            frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
        else:
            frame = av.VideoFrame.from_ndarray(canvas, "bgr24")
        self._start = seconds if self._start is None else self._start
        self._tick = max(self._tick + 1, round((seconds - self._start) / self._tick_length))
        frame.pts, frame.time_base = self._tick, self._tick_length
        try:
            self._encode(frame)
        except av.FFmpegError as error:
            with suppress(av.FFmpegError):
                self._file.close()
            raise self._failure(error) from None

    def close(self) -> None:
        """Raises OSError if the end of the file cannot be written."""
        try:
            with self._file:
                self._encode(None)
        except av.FFmpegError as error:
            raise self._failure(error) from None

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = self._period
            self._file.mux(packet)

    def _failure(self, error: av.FFmpegError) -> OSError:
        if isinstance(error, OSError):
            return OSError(error.errno, error.strerror, str(self._path))
        return OSError(errno.EIO, "cannot write a {}x{} video there".format(*self._size), str(self._path))


def _fragments(endless: bool) -> dict[str, str]:
    """A hybrid MP4 becomes an ordinary one as it is closed, which more editors can seek in."""
    flags = "empty_moov+default_base_moof+" + ("skip_trailer" if endless else "hybrid_fragmented")
    return {"movflags": flags, "frag_duration": str(round(FRAGMENT_SECONDS * 1e6))}


def _fit(canvas: Picture, width: int, height: int) -> Picture:
    """A frame of another size is shrunk or padded, never stretched."""
    if canvas.shape[:2] == (height, width):
        return canvas
    scale = min(width / canvas.shape[1], height / canvas.shape[0])
    if scale < 1:
        size = max(1, int(canvas.shape[1] * scale)), max(1, int(canvas.shape[0] * scale))
        canvas = np.asarray(cv2.resize(canvas, size, interpolation=cv2.INTER_AREA), np.uint8)
    rows, columns = height - canvas.shape[0], width - canvas.shape[1]
    return np.pad(canvas, ((rows // 2, rows - rows // 2), (columns // 2, columns - columns // 2), (0, 0)))
