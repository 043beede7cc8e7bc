"""Rings the terminal's bell for sleep, distraction, a lost face or a lost camera. Warns of drowsiness and hidden eyes.

    python examples/drowsiness_alarm.py [CAMERA_NUMBER_OR_VIDEO]

This is no certified safety device: never rely on it to keep anyone awake.
"""

import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress

import edge_eyes

FACE_GONE_SECONDS = 2.0  # a head that has dropped out of view looks like this
REPEAT_SECONDS = {"ALARM": 1.0, "WARNING": 30.0}


def dangers(results: Iterable[edge_eyes.Result]) -> Iterator[tuple[float, str | None]]:
    """Each result's time, with what is wrong, if anything."""
    danger, face_seen, is_distracted = None, 0.0, False
    for result in results:
        if result.camera == "lost":
            danger = "ALARM: the camera is lost"
        elif result.faces:
            face_seen, state = result.time, result.faces[0].state
            is_distracted = state == "looking_away" and (
                is_distracted or any(event.kind == "distracted" for event in result.events)
            )
            if state == "asleep":
                danger = "ALARM: the eyes are shut"
            elif is_distracted:
                danger = "ALARM: looking away for too long"
            elif state == "eyes_hidden":
                danger = "WARNING: the eyes cannot be seen, so sleep would go unnoticed"
            elif state == "drowsy":
                danger = "WARNING: drowsy, take a break"
            elif state == "attentive" or (danger or "").startswith("ALARM"):  # a glance away ends no warning
                danger = None
        elif result.time - face_seen >= FACE_GONE_SECONDS:  # until then, what was last known stands
            danger = "ALARM: the face is lost"
        yield result.time, danger


def sound(results: Iterable[edge_eyes.Result]) -> None:
    last_danger, last_bell = None, 0.0
    for time, danger in dangers(results):
        if danger and (danger != last_danger or time - last_bell >= REPEAT_SECONDS[danger.split(":")[0]]):
            print(f"\a{time:7.1f} s  {danger}", flush=True)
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
