"""Moves the cursor to where you look, and clicks where your gaze rests.

    pip install python-xlib
    python examples/pointer.py [CAMERA_NUMBER_OR_VIDEO [CALIBRATION]]

By default it takes the calibration that the preview page saved: see docs/calibration.md.
It needs X11, since Wayland lets no program move the cursor.
"""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress

from Xlib import X, display, error
from Xlib.ext import xtest

import edge_eyes

LEFT_BUTTON = 1
PATIENCE_SECONDS = 5.0


def point(results: Iterable[edge_eyes.Result], desktop: display.Display) -> None:
    screen = desktop.screen()

    def move(x: float, y: float) -> None:
        column, row = round(x * (screen.width_in_pixels - 1)), round(y * (screen.height_in_pixels - 1))
        xtest.fake_input(desktop, X.MotionNotify, x=column, y=row)

    needs_no_hint = False
    for result in results:
        if result.faces and result.faces[0].screen:
            move(*result.faces[0].screen)
            needs_no_hint = True
        elif not needs_no_hint and result.time > PATIENCE_SECONDS:
            print("no gaze on the screen yet: is the camera calibrated? See docs/calibration.md", file=sys.stderr)
            needs_no_hint = True
        for event in result.events:
            if event.kind == "dwell" and event.screen:
                move(*event.screen)  # the middle of the rest, which is surer than any one frame
                xtest.fake_input(desktop, X.ButtonPress, LEFT_BUTTON)
                xtest.fake_input(desktop, X.ButtonRelease, LEFT_BUTTON)
                print(f"{result.time:7.1f} s  click", flush=True)
        desktop.sync()


def main(source: str = "0", calibration: str | None = None) -> None:
    if os.environ.get("XDG_SESSION_TYPE") == "wayland":
        sys.exit("this desktop is Wayland: log in to X11 (on a Pi: raspi-config, Advanced Options, Wayland)")
    if source.isdecimal():
        results = edge_eyes.watch(camera=int(source), size=(640, 480), calibration=calibration)
    else:
        results = edge_eyes.watch(video=source, calibration=calibration)
    point(results, display.Display())


if __name__ == "__main__":
    try:
        with suppress(KeyboardInterrupt):
            main(*sys.argv[1:3])
    except (edge_eyes.EdgeEyesError, error.DisplayError) as cause:
        sys.exit(f"pointer: {cause}")
