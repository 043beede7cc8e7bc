"""Runs as a script in the peers' environment, so it imports nothing of ours.

peer_worker.py PEER MODELS frames FILE   the runs of frames in a .npz file -> one JSON list of answers and CPU times
peer_worker.py PEER MODELS video FILE    a clip -> a JSON line for each frame, as `edge-eyes run` gives
"""

import contextlib
import json
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

Pupils = list[list[float]] | None  # right and left
Peer = Callable[[Any, float], Pupils]  # a picture in the peer's own channel order, and its time


@contextlib.contextmanager
def open_mediapipe(models: Path, video: bool) -> Iterator[Peer]:
    """One face and no blendshapes, which is its cheapest setting."""
    import mediapipe
    from mediapipe.tasks.python import BaseOptions, vision

    mode = vision.RunningMode.VIDEO if video else vision.RunningMode.IMAGE
    options = vision.FaceLandmarkerOptions(BaseOptions(str(models / "face_landmarker.task")), running_mode=mode)
    with vision.FaceLandmarker.create_from_options(options) as landmarker:

        def find(rgb: Any, seconds: float) -> Pupils:
            image = mediapipe.Image(mediapipe.ImageFormat.SRGB, rgb)
            found = landmarker.detect_for_video(image, round(seconds * 1000)) if video else landmarker.detect(image)
            height, width = rgb.shape[:2]
            for points in found.face_landmarks:
                return [[points[index].x * width - 0.5, points[index].y * height - 0.5] for index in (468, 473)]
            return None

        yield find


@contextlib.contextmanager
def open_yunet(models: Path) -> Iterator[Peer]:
    detector = cv2.FaceDetectorYN.create(str(models / "face_detection_yunet_2023mar.onnx"), "", (320, 240), 0.6)

    def find(bgr: Any, _: float) -> Pupils:
        detector.setInputSize(bgr.shape[1::-1])
        faces: Any = detector.detect(bgr)[1]
        return None if faces is None else faces[faces[:, 2].argmax(), 4:8].reshape(2, 2).tolist()

    yield find


@contextlib.contextmanager
def open_viola_jones() -> Iterator[Peer]:
    """OpenCV's face cascade, then its eye cascade in each upper quarter of the largest face."""
    folder = Path(cv2.__file__).parent / "data"
    faces, eyes = (
        cv2.CascadeClassifier(str(folder / f"haarcascade_{name}.xml")) for name in ("frontalface_alt", "eye")
    )

    def find(bgr: Any, _: float) -> Pupils:
        grey = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
        boxes = faces.detectMultiScale(grey, 1.1, 2, minSize=(50, 50))
        if len(boxes) == 0:
            return None
        x, y, side, _height = map(int, max(boxes, key=lambda box: box[2]))
        top, pupils = y + side // 5, []
        for left in (x, x + side // 2):
            found, votes = eyes.detectMultiScale2(grey[top : y + side * 3 // 5, left : left + side // 2], 1.1, 2)
            if len(found) == 0:
                return None
            column, row, width, height = map(int, found[int(np.argmax(votes))])
            pupils.append([left + column + (width - 1) / 2, top + row + (height - 1) / 2])
        return pupils

    yield find


def open_peer(name: str, models: Path) -> contextlib.AbstractContextManager[Peer]:
    if name.startswith("mediapipe"):
        return open_mediapipe(models, video=name == "mediapipe-video")
    return open_yunet(models) if name == "yunet" else open_viola_jones()


def in_own_order(name: str, picture: Any) -> Any:
    bgr = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR) if picture.ndim == 2 else picture
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB) if name.startswith("mediapipe") else bgr


def answer_frames(name: str, models: Path, file: str) -> None:
    """Each run gets a fresh peer. The change of channel order is not timed."""
    answers: list[tuple[Pupils, float]] = []
    with np.load(file) as saved:
        times = saved["times"].tolist()
        for length in saved["lengths"]:
            with open_peer(name, models) as find:
                for _ in range(length):
                    picture = in_own_order(name, saved[f"arr_{len(answers)}"])
                    before = time.process_time_ns()
                    pupils = find(picture, times[len(answers)])
                    answers.append((pupils, (time.process_time_ns() - before) / 1000))
    print(json.dumps(answers))


def answer_video(name: str, models: Path, file: str) -> None:
    clip = cv2.VideoCapture(file, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    with open_peer(name, models) as find:
        frame = 0
        while (picture := clip.read()[1]) is not None:
            pupils = find(in_own_order(name, picture), frame / 30)
            print(json.dumps({"frame": frame, "time": frame / 30, "pupils": pupils}), flush=True)
            frame += 1


if __name__ == "__main__":
    cv2.setNumThreads(1)
    peer, models_folder, kind, path = sys.argv[1:]
    (answer_frames if kind == "frames" else answer_video)(peer, Path(models_folder), path)
