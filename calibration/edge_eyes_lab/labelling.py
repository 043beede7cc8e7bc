"""Labels a picture's largest face with MediaPipe Face Landmarker, in the training set's conventions."""

import contextlib
import json
import math
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_eyes.errors import EdgeEyesError
from edge_eyes.measure.scoring import eye_distance, eye_errors
from edge_eyes.picture import Picture

# MediaPipe's point numbers. Pairs are the person's right, then left, and swap in a mirror.
PAIRED = {
    "": (468, 473),
    "_outer": (33, 263),
    "_inner": (133, 362),
    "_upper": (159, 386),
    "_lower": (145, 374),
    "_mouth": (61, 291),
    "_cheek": (234, 454),
}
SINGLE = {"nose": 1, "chin": 152, "forehead": 10}
POINT_NAMES = [side + part for part in PAIRED for side in ("right", "left")] + list(SINGLE)
POINT_NUMBERS = [number for pair in PAIRED.values() for number in pair] + list(SINGLE.values())
MIRROR_ORDER = [index ^ 1 if index < 2 * len(PAIRED) else index for index in range(len(POINT_NAMES))]
COLUMNS = [
    "image",
    *(f"{name}_{axis}" for name in POINT_NAMES for axis in "xy"),
    *("right_blink", "left_blink", "yaw", "pitch", "doubt", "group"),
]

Landmarker = Callable[[Picture], list[dict[str, Any]]]  # RGB in; the worker's faces out


class FaceLabel(NamedTuple):
    points: NDArray[np.float64]  # (len(POINT_NAMES), 2)
    blinks: NDArray[np.float64]  # right, left
    yaw: float
    pitch: float
    doubt: float = 0.0

    def cells(self) -> list[str]:
        numbers = [f"{value:.2f}" for value in (*self.points.ravel(), *self.blinks)]
        return [*numbers, str(round(self.yaw)), str(round(self.pitch)), f"{self.doubt:.3f}"]


@contextlib.contextmanager
def open_landmarker(python: Path, landmarker_file: Path) -> Iterator[Landmarker]:
    command: list[str | Path] = [python, "-I", Path(__file__).with_name("mediapipe_worker.py"), landmarker_file]
    with (
        tempfile.TemporaryFile("w+", errors="replace") as messages,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=messages) as worker,
    ):
        assert worker.stdin and worker.stdout
        requests, replies = worker.stdin, worker.stdout

        def detect(rgb: Picture) -> list[dict[str, Any]]:
            with contextlib.suppress(BrokenPipeError):
                requests.write(b"%d %d\n" % rgb.shape[:2] + rgb.tobytes())
                requests.flush()
                if reply := replies.readline():
                    return list(json.loads(reply))
            worker.communicate()  # also closes the pipe that could not be flushed
            messages.seek(0)
            errors = [line.strip() for line in messages if "Error" in line] or [f"exit status {worker.returncode}"]
            raise EdgeEyesError(f"MediaPipe failed: {errors[-1]}")

        yield detect


def label_picture(picture: Picture, detect: Landmarker) -> FaceLabel | None:
    """The mean of a pass over the picture and one over its mirror image; `doubt` is how far they disagree."""
    rgb = np.asarray(cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB if picture.ndim == 2 else cv2.COLOR_BGR2RGB), np.uint8)
    direct = _largest_face(rgb, detect)
    mirrored = _largest_face(rgb[:, ::-1], detect) if direct else None
    if direct is None or mirrored is None:
        return None
    points = (mirrored.points * (-1, 1) + (rgb.shape[1] - 1, 0))[MIRROR_ORDER]
    return FaceLabel(
        points=(direct.points + points) / 2,
        blinks=(direct.blinks + mirrored.blinks[::-1]) / 2,
        yaw=(direct.yaw - mirrored.yaw) / 2,
        pitch=(direct.pitch + mirrored.pitch) / 2,
        doubt=float(eye_errors(points[:2], direct.points[:2])),
    )


def _largest_face(rgb: Picture, detect: Landmarker) -> FaceLabel | None:
    faces = []
    for face in detect(rgb):
        right, up, near = face["forward"]
        faces.append(
            FaceLabel(
                points=np.array(face["points"])[POINT_NUMBERS] * rgb.shape[1::-1] - 0.5,
                blinks=np.array([face["scores"]["eyeBlinkRight"], face["scores"]["eyeBlinkLeft"]]),
                yaw=math.degrees(math.atan2(right, near)),
                pitch=math.degrees(math.atan2(up, math.hypot(right, near))),
            )
        )
    return max(faces, key=lambda face: float(eye_distance(face.points[:2])), default=None)
