"""Rings the terminal's bell while the eyes stay shut, and while the face or the camera is lost.

    python examples/drowsiness_alarm.py [CAMERA_NUMBER_OR_VIDEO]

This is no certified safety device: never rely on it to keep anyone awake.
"""

import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress

import edge_eyes

FACE_GONE_SECONDS = 2.0  # a head that has dropped out of view looks like this


def dangers(results: Iterable[edge_eyes.Result]) -> Iterator[tuple[float, str | None]]:
    """Each result's time, with the reason for alarm if there is one."""
    asleep: set[int | None] = set()
    face_seen = 0.0
    for result in results:
        for event in result.events:
            if event.kind == "eyes_shut":
                asleep.add(event.face_id)
            elif event.kind in ("eyes_opened", "face_lost"):
                asleep.discard(event.face_id)
        if result.faces:
            face_seen = result.time
        if result.camera == "lost":
            yield result.time, "the camera is lost"
        elif result.time - face_seen >= FACE_GONE_SECONDS:
            yield result.time, "the face is lost"
        else:
            yield result.time, "the eyes are shut" if asleep else None


def sound(results: Iterable[edge_eyes.Result]) -> None:
    last_danger, last_bell = None, 0.0
    for time, danger in dangers(results):
        if danger and (danger != last_danger or time - last_bell >= 1):
            print(f"\a{time:7.1f} s  ALARM: {danger}", flush=True)
            last_bell = time
        elif last_danger and not danger:
            print(f"{time:7.1f} s  all clear", flush=True)
        last_danger = danger


if __name__ == "__main__":
    source = sys.argv[1] if len(sys.argv) > 1 else "0"
    try:
        with suppress(KeyboardInterrupt):
            sound(edge_eyes.watch(camera=int(source)) if source.isdecimal() else edge_eyes.watch(video=source))
    except edge_eyes.EdgeEyesError as error:
        sys.exit(f"\aALARM: {error}")
