"""What every source of frames has in common."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol

from edge_eyes.picture import Picture

Size = tuple[int, int]  # width, height
# A picture, valid until the next is asked for, and seconds since the first. No picture: the camera is lost.
Frame = tuple[Picture | None, float]

QVGA = (320, 240)
USUAL_FPS = 30.0


class Capture(NamedTuple):
    """What is asked of a source."""

    colour: bool = False  # if not, the source gives grey or BGR, whichever is cheaper
    fps: float | None = None
    size: Size = QVGA  # cameras only
    wait: bool = False  # for a camera or stream that is absent at the start
    controls: Mapping[str, Any] = {}  # ribbon cameras only, like the tuning file
    tuning_file: str | None = None


class Source:
    """Frames in order. Leaving the `with` block hands the file or camera back."""

    live = False
    own_fps: float | None = None
    problem = ""  # why the camera is lost
    stuck = False  # a thread was left behind inside a driver

    def __init__(self, fps: float | None) -> None:
        self.fps = fps  # at most; may be changed between frames

    def frames(self) -> Iterator[Frame]:
        raise NotImplementedError

    def __enter__(self) -> "Source":
        return self

    def __exit__(self, *exception: Any) -> None:
        pass


class Device(Protocol):
    """An open camera or stream. One thread uses it, and any call may block."""

    patience: float  # seconds without a frame that mean a stall

    def grab(self) -> float:
        """Wait for the next frame, and give its timestamp in seconds. Raises InputError if none comes."""

    def take(self) -> tuple[Picture, Callable[[], object]]:
        """The grabbed frame, and the call that hands its buffer back."""

    def set_fps(self, fps: float | None) -> None:
        """Change the sensor's own rate, where that is quick."""

    def close(self) -> None: ...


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
