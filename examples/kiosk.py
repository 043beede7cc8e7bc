"""A kiosk that wakes when somebody looks at it, and not when they only walk past.

    python examples/kiosk.py [CAMERA_NUMBER_OR_VIDEO]

It prints "wake" and "sleep": switch your display there. Mount the camera on the display's edge.
"""

import math
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress

import edge_eyes

LOOK_SECONDS = 0.4  # longer than a passing glance
STAY_SECONDS = 10.0  # awake after the last look
READING_ANGLE = 30.0  # degrees from the lens, within which a gaze may be on the display


def changes(results: Iterable[edge_eyes.Result]) -> Iterator[tuple[float, bool]]:
    """The time of each change, and whether the kiosk is awake from then on."""
    is_awake, looking_since, last_look = False, math.inf, 0.0
    for result in results:
        is_looked_at = any(face.looking_at_camera for face in result.faces)
        looking_since = min(looking_since, result.time) if is_looked_at else math.inf
        if is_looked_at or any(map(may_be_reading, result.faces)):
            last_look = result.time
        if result.time - last_look >= STAY_SECONDS if is_awake else result.time - looking_since >= LOOK_SECONDS:
            is_awake = not is_awake
            yield result.time, is_awake


def may_be_reading(face: edge_eyes.Face) -> bool:
    yaw, pitch = face.gaze_yaw, face.gaze_pitch
    return yaw is not None and pitch is not None and math.hypot(yaw, pitch) < READING_ANGLE


def main(source: str = "0") -> None:
    if source.isdecimal():
        results = edge_eyes.watch(camera=int(source), max_faces=4, idle_fps=5)
    else:
        results = edge_eyes.watch(video=source, max_faces=4)
    for time, is_awake in changes(results):
        print(f"{time:7.1f} s  {'wake' if is_awake else 'sleep'}", flush=True)


if __name__ == "__main__":
    try:
        with suppress(KeyboardInterrupt):
            main(*sys.argv[1:2])
    except edge_eyes.EdgeEyesError as error:
        sys.exit(f"kiosk: {error}")
