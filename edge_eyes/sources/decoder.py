"""Frames and their times from whatever FFmpeg reads, through PyAV."""

import errno
import logging
import math
import time
from collections import deque
from collections.abc import Iterator
from typing import Any, cast

import av
import numpy as np
from av.format import Flags
from av.stream import Disposition
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange, VideoReformatter

from edge_eyes.errors import InputError
from edge_eyes.picture import MAX_PIXELS, Picture, check_size
from edge_eyes.runtime.jit import unchecked
from edge_eyes.runtime.levels import stretch_to_full_range
from edge_eyes.sources.base import USUAL_FPS, Capture

log = logging.getLogger(__name__)

_READ_AHEAD_FRAMES, _READ_AHEAD_PIXELS = 16, 1_300_000
_SHORTFALL = 0.5  # seconds that a whole video may lack of its stated length
_PICTURE_SEQUENCES = ("_pipe", "mjpeg", "mpjpeg")  # how the names of formats end whose 25 fps FFmpeg makes up
_TIMING_FLAGS = cast(int, (Flags.no_timestamps | Flags.ts_discont).value)
_WITH_Y_PLANE = {f"yuv{kind}{chroma}p" for kind in ("", "j", "a") for chroma in (411, 420, 422, 440, 444)} | {"nv12"}
_stretch_to_full_range = unchecked(stretch_to_full_range)


class Decoder:
    """A `Feed` of the main video stream. `name` is all that messages say of where it comes from.

    Raises av.FFmpegError if FFmpeg cannot open it, and InputError if it has no video that can be used.
    """

    def __init__(
        self, url: str, name: str, capture: Capture, options: dict[str, str], timeout: tuple[float, float] | None = None
    ) -> None:
        self.name = name
        self._error: av.FFmpegError | None = None  # that ended the reading
        self._capture = capture
        # The limit holds for the frames that FFmpeg decodes to learn about the stream, too.
        limits = {"max_pixels": str(MAX_PIXELS)}
        self._container = av.open(
            url, options=limits, container_options=options, timeout=timeout, metadata_errors="ignore"
        )
        try:
            self._stream = self._video_stream()
        except InputError:
            self.close()
            raise
        self._codec, self._format = self._stream.codec_context, self._container.format.name
        self._codec.thread_count = 1  # more threads cost more CPU time, and each delays a stream by a frame
        self._codec.options = limits
        self._flags = Flags(self._container.format.flags & _TIMING_FLAGS)
        self._is_bare = Flags.no_timestamps in self._flags or self._format.endswith(_PICTURE_SEQUENCES)
        own_rate = self._codec.framerate if self._is_bare else self._stream.guessed_rate or USUAL_FPS
        self.fps = capture.source_fps or (float(own_rate) if own_rate else None)
        pixels = self._codec.width * self._codec.height
        self.read_ahead = max(1, min(_READ_AHEAD_FRAMES, _READ_AHEAD_PIXELS // pixels)) if pixels else 1
        self._packets = self._container.demux()
        self._peeked: deque[av.Packet[Any]] = deque()
        self._last_packets: dict[int, av.Packet[Any]] = {}  # of each stream
        self._count = self._damaged = self._concealed = 0  # frames given, left out, and given with errors patched over
        self._seconds = 0.0
        self._layout: tuple[int, int, str] | None = None
        self._reformatter = VideoReformatter()

    @property
    def seconds(self) -> float | None:
        """The length that the header states."""
        stated = self._stream.duration and self._stream.duration * (self._stream.time_base or 0)
        return float(stated or (self._container.duration or 0) / av.time_base) or None

    def is_finite(self, patience: float, most_bytes: int) -> bool:
        """Whether a server is sending a file rather than a live stream.

        With no length given, it reads ahead for `patience` seconds: only a file comes much faster than it plays.
        """
        if self._format == "mpjpeg":
            return False
        if self._container.duration or self._container.size:
            return True
        if self._is_bare or not self._container.name.lower().startswith("http") or self._format == "hls":
            return False
        start, frames = time.monotonic(), 0
        while time.monotonic() - start < patience and most_bytes > 0:
            if (packet := self._next_packet()) is None:
                return self._error is None and frames / (self.fps or USUAL_FPS) > 2 * (time.monotonic() - start) + 0.5
            self._peeked.append(packet)
            frames += packet.stream_index == self._stream.index
            most_bytes -= packet.size
        return frames / (self.fps or USUAL_FPS) > 30 * patience or most_bytes <= 0

    def frames(self) -> Iterator[tuple[av.VideoFrame | None, float | None]]:
        """Each frame, and its seconds since the first if it has a time. None for a packet that gives no frame."""
        period = 1 / (self.fps or USUAL_FPS)
        is_counted = self._is_bare or self._capture.source_fps is not None
        tick = float(self._stream.time_base or 0)
        in_decode_order = self._format == "avi"  # which has no presentation times, and FFmpeg's guess swaps them
        previous, offset, seconds = math.inf, 0.0, -period
        for frame in self._decoded():
            if frame is None:
                yield None, None
                continue
            stamp = frame.dts if in_decode_order else frame.pts
            if is_counted:
                seconds = (self._count + self._damaged) * period
            elif stamp is None or stamp == previous:
                seconds += period
            else:
                if stamp < previous:  # the first frame, or a splice
                    offset = seconds + period - stamp * tick
                previous, seconds = stamp, max(seconds, stamp * tick + offset)
            self._count += 1
            self._seconds = seconds
            yield frame, round(seconds * 1e9) / 1e9 if self.fps else None

    def picture(self, frame: av.VideoFrame) -> Picture:
        """Upright, with square pixels and the full range of brightness: grey, or BGR if colour was asked for."""
        layout = frame.width, frame.height, frame.format.name
        try:
            if layout != self._layout:
                self._lay_out(frame)
                self._layout = layout
            picture = self._y_plane(frame) if self._takes_y_plane else self._converted(frame)
        except MemoryError:
            raise self._out_of_memory() from None
        except av.FFmpegError:
            raise InputError(f"{self.name}: its pixel format, {layout[2]}, cannot be converted") from None
        return np.rot90(picture, self._turns) if self._turns else picture

    def check_whole(self) -> None:
        """After the last frame. Raises InputError if any could not be read or decoded."""
        is_seekable = bool(self._container.size)
        if self._count == 0:
            if self._format.startswith("mov") and not is_seekable:
                raise InputError(f"{self.name}: this MP4 has its index at the end, so give it as a file")
            # FFmpeg forgets a size that it refuses.
            limit = "the memory" if self._codec.width else f"the limit of {MAX_PIXELS // 10**6} megapixels"
            raise InputError(f"{self.name}: no frame of it can be decoded: it is damaged, or too large for {limit}")
        if self._ends_early():
            message = (
                f"{self.name} is cut short or damaged: it ends at {self._seconds:.1f} s of {self.seconds or 0:.1f} s"
            )
            if is_seekable or self._format.startswith("mov"):
                raise InputError(message)
            log.warning(message)  # what is written to a pipe can only state the length that was expected
        # Motion JPEG ends on a boundary with no picture after it.
        if self._error is not None and not (self._format == "mpjpeg" and isinstance(self._error, av.InvalidDataError)):
            raise InputError(f"{self.name} is cut short or damaged: it cannot be read past {self._seconds:.1f} s")
        if self._damaged or self._concealed:
            raise InputError(
                f"{self.name} is damaged: {self._damaged + self._concealed} of its frames failed to decode"
            )

    def close(self) -> None:
        self._container.close()

    def _video_stream(self) -> av.VideoStream:
        stream = self._container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.disposition & Disposition.attached_pic:
            raise InputError(f"{self.name}: not a video: it has no moving picture")
        if stream.codec_context is None:
            raise InputError(f"{self.name}: there is no decoder for its kind of video")
        if stream.codec_context.width:
            self._check_size(stream.codec_context.width, stream.codec_context.height)
        return stream

    def _next_packet(self) -> "av.Packet[Any] | None":
        try:
            return next(self._packets, None)
        except av.FFmpegError as error:
            # A server that gave no length ends by hanging up, which FFmpeg takes for a fault.
            if error.errno != errno.EIO or self._container.size:
                self._error = error
            return None

    def _decoded(self) -> Iterator[av.VideoFrame | None]:
        index, has_begun = self._stream.index, False
        while (packet := self._peeked.popleft() if self._peeked else self._next_packet()) is not None:
            frames = []
            if packet.size:
                self._last_packets[packet.stream_index] = packet
                if packet.stream_index == index:
                    has_begun = has_begun or packet.is_keyframe  # a broadcast is joined between two key frames
                    frames = self._decode(packet, has_begun)
            yield from frames or (None,)
        yield from self._decode(None, has_begun)

    def _decode(self, packet: "av.Packet[Any] | None", has_begun: bool) -> list[av.VideoFrame]:
        try:
            frames = self._codec.decode(packet)
        except MemoryError:
            raise self._out_of_memory() from None
        except av.FFmpegError:
            if has_begun:
                if not self._damaged:
                    log.warning("%s: a frame cannot be decoded, and is left out", self.name)
                self._damaged += 1
            return []
        for frame in frames:
            self._concealed += frame.is_corrupt
        return frames

    def _lay_out(self, frame: av.VideoFrame) -> None:
        # The container's word is the last one, but it knows only the first frames.
        aspect = self._stream.sample_aspect_ratio if self._layout is None else self._codec.sample_aspect_ratio
        self._width = max(1, round(frame.width * (aspect or 1)))
        self._check_size(self._width, frame.height)
        self._turns = round(frame.rotation / 90) % 4
        self._is_limited = frame.color_range != ColorRange.JPEG and not frame.format.name.startswith("yuvj")
        has_y_plane = frame.format.name in _WITH_Y_PLANE and frame.planes[0].line_size > 0
        self._takes_y_plane = has_y_plane and self._width == frame.width and not self._capture.colour

    def _y_plane(self, frame: av.VideoFrame) -> Picture:
        plane: Any = VideoPlane(frame, 0)  # `planes` would make them all
        levels = np.frombuffer(plane, np.uint8)
        if self._is_limited:  # or a dim face would lose contrast against a black of 16
            limited, levels = levels, np.empty_like(levels)
            _stretch_to_full_range(limited, levels)
        return np.ndarray((frame.height, self._width), np.uint8, levels, 0, (plane.line_size, 1))

    def _converted(self, frame: av.VideoFrame) -> Picture:
        wanted = "bgr24" if self._capture.colour else "gray"
        converted = self._reformatter.reformat(
            frame, self._width, None, wanted, dst_color_range=ColorRange.JPEG, threads=1
        )
        return cast(Picture, converted.to_ndarray())

    def _ends_early(self) -> bool:
        """Whether neither the video reaches its own stated end, nor any stream the container's."""
        container, video = self._container, self._stream
        is_measured = Flags.ts_discont in self._flags  # as in MPEG-TS, which states no length
        if self._is_bare or is_measured or not container.duration:
            return False
        slack = _SHORTFALL + 1 / float(video.guessed_rate or USUAL_FPS)
        reached = {
            packet.stream_index: float(((packet.pts or packet.dts or 0) + (packet.duration or 0)) * packet.time_base)
            for packet in self._last_packets.values()
            if packet.stream.type != "data"
        }
        # FFmpeg shortens an AVI's duration to what the file's size allows.
        ticks = video.frames if self._format == "avi" and container.size else video.duration
        if ticks and reached[video.index] + slack >= (ticks + (video.start_time or 0)) * (video.time_base or 0):
            return False
        if self._format == "avi":
            return bool(container.size)
        start = 0 if self._format.startswith("matroska") else container.start_time or 0  # its duration is an end
        return max(reached.values()) + slack < (start + container.duration) / av.time_base

    def _check_size(self, width: int, height: int) -> None:
        try:
            check_size(width, height)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None

    def _out_of_memory(self) -> InputError:
        return InputError(
            f"{self.name}: there is not enough memory for its {self._codec.width}x{self._codec.height} frames"
        )
