"""One line on the terminal that rewrites itself."""

import contextlib
import os
import time

from edge_eyes.errors import printable
from edge_eyes.picture import Picture
from edge_eyes.results import Eye, Result
from edge_eyes.sinks.backlog import can_write
from edge_eyes.sinks.base import FrameRate
from edge_eyes.sinks.lines import STDOUT

REDRAW_SECONDS = 0.1


class StatusLine:
    def __init__(self, descriptor: int = STDOUT) -> None:
        self._descriptor = descriptor
        self._rate = FrameRate()
        self._latest: Result | None = None
        self._next_redraw = 0.0

    def write(self, result: Result, picture: Picture | None) -> None:
        self._latest = result
        now = time.monotonic()
        if now >= self._next_redraw or result.camera == "lost":
            self._next_redraw = now + REDRAW_SECONDS
            self._draw(result, "\r")  # from the line's start, a log message replaces it

    def close(self) -> None:
        if self._latest is not None:
            self._draw(self._latest, "\n")

    def _draw(self, result: Result, ending: str) -> None:
        with contextlib.suppress(OSError):  # the terminal has gone
            if can_write(self._descriptor):  # not after Ctrl-S, or on a stalled ssh link
                columns = os.get_terminal_size(self._descriptor).columns or 80
                text = describe(result, self._rate.read(result))
                if len(text) >= columns:
                    text = text[: columns - 1].rsplit("  ", 1)[0]
                os.write(self._descriptor, f"\r{text}\x1b[K{ending}".encode())


def describe(result: Result, fps: float | None) -> str:
    """The most useful facts first, since a narrow terminal cuts the end."""
    if result.camera == "lost":
        return "no camera: trying again"
    parts = [f"frame {result.frame}"] + ([f"{fps:.0f} fps"] if fps is not None else [])
    if result.light in ("dark", "bright"):
        parts.append(f"too {result.light}")
    if not result.faces:
        return "  ".join([*parts, "nobody there"])
    face = result.faces[0]
    if len(result.faces) > 1:
        parts.append(f"{len(result.faces)} faces")
    parts += filter(None, [face.state and face.state.replace("_", " "), face.zone and printable(face.zone)])
    parts += [_describe_eye("right", face.right_eye), _describe_eye("left", face.left_eye)]
    if face.position_mm is not None:
        parts.append(f"{face.position_mm[2] / 10:.0f} cm")
    if face.gaze_yaw is not None and face.gaze_pitch is not None:
        parts.append(f"gaze {face.gaze_yaw:+03.0f},{face.gaze_pitch:+03.0f}")
    if face.yaw is not None and face.pitch is not None:
        parts.append(f"yaw {face.yaw:+03.0f} pitch {face.pitch:+03.0f}")
    if face.blink_rate is not None:
        parts.append(f"{face.blink_rate:.0f} blinks/min")
    return "  ".join(parts)


def _describe_eye(name: str, eye: Eye) -> str:
    state = {True: " shut", False: " open", None: ""}[eye.closed]
    return f"{name} {eye.x:.1f},{eye.y:.1f}{state}"
