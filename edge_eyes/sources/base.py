"""What every source of frames has in common."""

import logging
import math
import zlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple, Protocol

from edge_eyes.lens import Lens
from edge_eyes.picture import Picture

log = logging.getLogger(__name__)

Size = tuple[int, int]  # width, height
# A picture, valid until the next is asked for, and seconds since the first. No picture: the camera is lost.
Frame = tuple[Picture | None, float]

QVGA = (320, 240)
USUAL_FPS = 30.0
TICK = 1.0  # seconds between reports that a source is still lost
FROZEN_WITH_FACE, FROZEN_WITHOUT_FACE = 5.0, 60.0  # seconds of one picture, after which a live source is lost
_FREEZE_CHECK_INTERVAL = 0.5  # seconds


class Capture(NamedTuple):
    """What is asked of a source."""

    colour: bool = False  # if not, the source gives grey or BGR, whichever is cheaper
    fps: float | None = None
    size: Size = QVGA  # cameras only
    wait: bool = False  # for a camera or stream that is absent at the start
    controls: Mapping[str, Any] = {}  # ribbon cameras only, like the tuning file
    tuning_file: str | None = None
    raw: Size | None = None  # the video is bare YUV 4:2:0 frames of this size
    source_fps: float | None = None  # the rate at which the video was taken, in place of its own times


class Source:
    """Frames in order. Leaving the `with` block hands the file or camera back."""

    kind: Literal["camera", "stream", "pipe", "file", "demo"] = "camera"
    name = "the camera"  # safe to show
    live = False
    own_fps: float | None = None
    seconds: float | None = None  # the length of a file, if that is stated
    lens: Lens | None = None  # a camera's, if that is known; set before its first frame
    problem = ""  # why the source is lost, and what to do about it: one line that is safe to show
    has_face = False  # set by the frame loop, since a frozen face must go sooner than a frozen empty room
    stuck = False  # a thread was left behind inside a driver

    def __init__(self, fps: float | None) -> None:
        self.fps = fps  # at most; may be changed between frames

    def frames(self) -> Iterator[Frame]:
        raise NotImplementedError

    def report(self, problem: str) -> None:
        """Set `problem`, and log it if it is news. An empty one says that frames are coming again."""
        if problem != self.problem:
            self.problem = problem
            log.warning(f"waiting for the camera: {problem}" if problem else "the camera is back")

    def __enter__(self) -> "Source":
        return self

    def __exit__(self, *exception: Any) -> None:
        pass


class Device(Protocol):
    """An open camera or stream. One thread at a time uses it, and any call may block."""

    patience: float  # seconds without a frame that mean a stall
    # `grab` gives the newest frame and gives up after `patience`, so it needs no thread to drain and watch it.
    is_prompt: bool

    def grab(self) -> float:
        """Wait for the next frame, and give its timestamp in seconds. Raises InputError if none comes."""

    def take(self) -> tuple[Picture, Callable[[], object]]:
        """The grabbed frame, and the call that hands its buffer back."""

    def set_fps(self, fps: float | None) -> None:
        """Change the sensor's own rate, where that is quick."""

    def close(self) -> None: ...


class Feed(Protocol):
    """The frames of a file or pipe, before they are made into pictures."""

    name: str
    fps: float | None  # None if the frames have no times
    read_ahead: int  # how many frames may be held at once

    @property
    def seconds(self) -> float | None:
        """Its length, if that is stated."""

    def frames(self) -> Iterator[tuple[Any, float | None]]:
        """Each frame, and its seconds since the first. A frame of None gives a waiting caller a turn."""

    def picture(self, frame: Any) -> Picture:
        """Valid until the next call."""

    def check_whole(self) -> None:
        """After the last frame. Raises InputError if any were lost."""

    def close(self) -> None: ...


class FreezeWatch:
    """Notices a live source that repeats one picture exactly, which a working sensor's noise never does."""

    def __init__(self) -> None:
        self.due = -math.inf  # frames before this time need no check
        self.problem = ""
        self._sample = b""
        self._checksum: int | None = None
        self._since = 0.0

    def is_frozen(self, picture: Picture, seconds: float, has_face: bool) -> bool:
        """Compares a few rows now and then. Only while those are the same does it compare all of every frame."""
        sample = picture[::32].tobytes()
        checksum = zlib.crc32(picture.tobytes()) if sample == self._sample else None
        if checksum is None or self._checksum not in (None, checksum):
            self._sample, self._checksum, self._since, self.problem = sample, None, seconds, ""
            self.due = seconds + _FREEZE_CHECK_INTERVAL
            return False
        self._checksum, self.due = checksum, -math.inf
        limit = FROZEN_WITH_FACE if has_face else FROZEN_WITHOUT_FACE
        if not self.problem and seconds - self._since >= limit:
            self.problem = (
                f"the picture is frozen, with no change at all for {limit:g} s: restart the camera or its sender"
            )
        return bool(self.problem)


class Thinner:
    """Picks frames by their times, so that on average no more than `fps` a second pass."""

    def __init__(self, jitter: float) -> None:
        self._jitter = jitter
        self._slot = self._last = -math.inf

    def passes(self, seconds: float, fps: float) -> bool:
        period = 1 / fps
        due = self._slot + period
        if self._last <= seconds < due - min(self._jitter, period / 4):
            return False
        self._slot = due if self._last <= seconds < due + period else seconds
        self._last = seconds
        return True
