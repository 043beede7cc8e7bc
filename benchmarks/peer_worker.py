"""Runs as a script in the peers' environment, so it imports nothing of ours.

peer_worker.py PEER MODELS answers FILE  the runs of frames in a .npz file -> a JSON list of all that the peer tells
peer_worker.py PEER MODELS times FILE    the same frames back to back -> a JSON list of [found, CPU microseconds]
peer_worker.py PEER MODELS paced FILE    the same, each frame at its own time
peer_worker.py PEER MODELS counted FILE  one run's frames, in the part that cost/work.py has callgrind count
peer_worker.py PEER MODELS video FILE    a clip -> a JSON line for each frame, as `edge-eyes run` gives
peer_worker.py PEER MODELS raw WxH       the same from YUV 4:2:0 frames on stdin
peer_worker.py PEER MODELS tables DIR OUT  each clip in a folder -> a CSV file of its pupils
"""

import contextlib
import csv
import json
import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

Answer = dict[str, Any] | None  # "pupils" is right and left; MediaPipe can add "blinks", "jaw", "yaw" and "pitch"
Peer = Callable[[Any, float], Answer]  # a picture in the peer's own channel order, and its time


@contextlib.contextmanager
def open_mediapipe(models: Path, video: bool, faces: int, everything: bool) -> Iterator[Peer]:
    """It is timed without blendshapes and pose, which is its cheapest setting."""
    import mediapipe
    from mediapipe.tasks.python import BaseOptions, vision

    options = vision.FaceLandmarkerOptions(
        BaseOptions(str(models / "face_landmarker.task")),
        running_mode=vision.RunningMode.VIDEO if video else vision.RunningMode.IMAGE,
        num_faces=faces,
        output_face_blendshapes=everything,
        output_facial_transformation_matrixes=everything,
    )
    with vision.FaceLandmarker.create_from_options(options) as landmarker:

        def find(rgb: Any, seconds: float) -> Answer:
            image = mediapipe.Image(mediapipe.ImageFormat.SRGB, rgb)
            found = landmarker.detect_for_video(image, round(seconds * 1000)) if video else landmarker.detect(image)
            height, width = rgb.shape[:2]
            for points in found.face_landmarks:
                pupils = [[points[index].x * width - 0.5, points[index].y * height - 0.5] for index in (468, 473)]
                return {"pupils": pupils, **(_signals(found) if everything else {})}
            return None

        yield find


def _signals(found: Any) -> dict[str, Any]:
    scores = {shape.category_name: shape.score for shape in found.face_blendshapes[0]}
    right, up, forward = found.facial_transformation_matrixes[0][:3, 2].tolist()
    return {
        "blinks": [scores["eyeBlinkRight"], scores["eyeBlinkLeft"]],
        "jaw": scores["jawOpen"],
        "yaw": math.degrees(math.atan2(right, forward)),
        "pitch": math.degrees(math.atan2(up, math.hypot(right, forward))),
    }


@contextlib.contextmanager
def open_yunet(models: Path) -> Iterator[Peer]:
    detector = cv2.FaceDetectorYN.create(str(models / "face_detection_yunet_2023mar.onnx"), "", (320, 240), 0.6)

    def find(bgr: Any, _: float) -> Answer:
        detector.setInputSize(bgr.shape[1::-1])
        faces: Any = detector.detect(bgr)[1]
        return None if faces is None else {"pupils": faces[faces[:, 2].argmax(), 4:8].reshape(2, 2).tolist()}

    yield find


@contextlib.contextmanager
def open_viola_jones() -> Iterator[Peer]:
    """OpenCV's face cascade, then its eye cascade in each upper quarter of the largest face."""
    folder = Path(cv2.__file__).parent / "data"
    faces, eyes = (
        cv2.CascadeClassifier(str(folder / f"haarcascade_{name}.xml")) for name in ("frontalface_alt", "eye")
    )

    def find(bgr: Any, _: float) -> Answer:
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
        return {"pupils": pupils}

    yield find


def open_peer(name: str, models: Path, everything: bool = False) -> contextlib.AbstractContextManager[Peer]:
    if name.startswith("mediapipe"):
        return open_mediapipe(models, "video" in name, 3 if name.endswith("three") else 1, everything)
    return open_yunet(models) if name == "yunet" else open_viola_jones()


def in_own_order(name: str, picture: Any) -> Any:
    bgr = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR) if picture.ndim == 2 else picture
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB) if name.startswith("mediapipe") else bgr


def saved_runs(name: str, file: str) -> Iterator[Iterator[tuple[Any, float]]]:
    with np.load(file) as saved:
        times, first = saved["times"].tolist(), 0
        for length in saved["lengths"].tolist():
            yield ((in_own_order(name, saved[f"arr_{index}"]), times[index]) for index in range(first, first + length))
            first += length


def answer_runs(name: str, models: Path, file: str) -> list[Answer]:
    """Each run gets a fresh peer."""
    answers = []
    for run in saved_runs(name, file):
        with open_peer(name, models, everything=True) as find:
            answers += [find(picture, seconds) for picture, seconds in run]
    return answers


def time_runs(name: str, models: Path, file: str, paced: bool) -> list[tuple[bool, float]]:
    """The change of channel order is not timed."""
    times = []
    for run in map(list, saved_runs(name, file)):
        with open_peer(name, models) as find:
            began = time.monotonic() - run[0][1]
            for picture, seconds in run:
                if paced:
                    time.sleep(max(0.0, began + seconds - time.monotonic()))
                before = time.process_time_ns()
                answer = find(picture, seconds)
                times.append((answer is not None, (time.process_time_ns() - before) / 1000))
    return times


def run_counted(name: str, models: Path, file: str) -> None:
    """The first frame, in which the face is found, is left out."""
    first, *others = next(map(list, saved_runs(name, file)))
    with open_peer(name, models) as find:
        find(*first)
        input("ready\n")
        for picture, seconds in others:
            find(picture, seconds)
        input("done\n")


def video_pictures(name: str, file: str) -> Iterator[Any]:
    clip = cv2.VideoCapture(file, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    while (picture := clip.read()[1]) is not None:
        yield in_own_order(name, picture)


def raw_pictures(size: str) -> Iterator[Any]:
    width, height = map(int, size.split("x"))
    while frame := sys.stdin.buffer.read(width * height * 3 // 2):
        yield cv2.cvtColor(np.frombuffer(frame, np.uint8).reshape(-1, width), cv2.COLOR_YUV2RGB_I420)


def write_lines(name: str, models: Path, pictures: Iterable[Any]) -> None:
    with open_peer(name, models) as find:
        for frame, picture in enumerate(pictures):
            print(json.dumps({"frame": frame, "time": frame / 30, "face": find(picture, frame / 30)}), flush=True)


def write_tables(name: str, models: Path, clips: Path, out: Path) -> None:
    for clip in sorted(clips.iterdir()):
        with open_peer(name, models) as find, (out / f"{clip.stem}.csv").open("w", newline="") as file:
            table = csv.writer(file)
            table.writerow(["frame", "time", "right_x", "right_y", "left_x", "left_y"])
            for frame, picture in enumerate(video_pictures(name, str(clip))):
                right, left = (find(picture, frame / 30) or {}).get("pupils", [[], []])
                table.writerow([frame, frame / 30, *right, *left])


def main(name: str, models: Path, job: str, argument: str, out: str = "") -> None:
    cv2.setNumThreads(1)
    if job == "answers":
        print(json.dumps(answer_runs(name, models, argument)))
    elif job == "tables":
        write_tables(name, models, Path(argument), Path(out))
    elif job in ("times", "paced"):
        print(json.dumps(time_runs(name, models, argument, job == "paced")))
    elif job == "counted":
        run_counted(name, models, argument)
    else:
        write_lines(name, models, video_pictures(name, argument) if job == "video" else raw_pictures(argument))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), *sys.argv[3:])
