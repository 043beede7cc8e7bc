"""Hands frames to a peer in its own environment. The child process inherits our core."""

import hashlib
import json
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.data import Missing, missing
from edge_eyes.errors import EdgeEyesError
from edge_eyes.measure.scenes import Shot
from edge_eyes.picture import Picture
from edge_eyes.results import Eye, Face
from edge_eyes_lab.mediapipe_env import mediapipe_python, offline_variables

WORKER = Path(__file__).with_name("peer_worker.py")
PROTOCOL = 1  # raise it when a change to the worker changes a peer's answers, so that the kept ones are dropped
LANDMARKER = "face_landmarker.task"
MODEL_FILES = {"mediapipe": LANDMARKER, "yunet": "face_detection_yunet_2023mar.onnx"}
BLINK_SCORE, JAW_SCORE = 0.4, 0.1  # above these MediaPipe calls an eye shut and a mouth open: about its best here

Runs = Sequence[Sequence[Shot]]


class Times(NamedTuple):
    microseconds: NDArray[np.float64]  # of CPU time, for each frame
    tracked: NDArray[np.bool_]


class Peers:
    """Whatever needs a peer that is absent or switched off raises Missing."""

    def __init__(self, environment: Path | None, models: Path, cache: Path, wanted: bool = True) -> None:
        self._environment, self._models, self._cache, self._wanted = environment, models, cache, wanted

    def model_file(self, name: str) -> Path:
        if not self._wanted:
            raise Missing("the peers are left out")
        if not (self._models / name).is_file():
            raise missing(self._models / name, name)
        return self._models / name

    @property
    def models(self) -> Path:
        return self.model_file(LANDMARKER).parent

    @cached_property
    def python(self) -> Path:
        self.model_file(LANDMARKER)  # without it, installing MediaPipe is of no use
        return mediapipe_python(self._environment)

    @cached_property
    def versions(self) -> str:
        script = (
            "import cv2, importlib.metadata as m; print('MediaPipe', m.version('mediapipe'), end=', ');"
            "print('OpenCV', cv2.__version__)"
        )
        return _output_of([self.python, "-I", "-c", script]).strip()

    def command(self, peer: str, job: str, argument: Path | str) -> list[str | Path]:
        """peer_worker.py lists the jobs. Run it with `offline_variables()`, or MediaPipe reports its use."""
        self._model_of(peer)
        return [self.python, "-I", WORKER, peer, self._models, job, argument]

    def times(self, peer: str, runs: Runs, paced: bool = False) -> Times:
        """For all frames, one run after another."""
        found, microseconds = zip(*self._work(peer, "paced" if paced else "times", runs), strict=True)
        return Times(np.array(microseconds), np.array(found))

    def faces(self, peer: str, pictures: Sequence[Picture]) -> list[Face | None]:
        return self.faces_in_runs(peer, [[Shot(picture, 0.0) for picture in pictures]])

    def faces_in_runs(self, peer: str, runs: Runs) -> list[Face | None]:
        """The peer's largest face in every frame, with what it tells in our own fields."""
        key = [f"{PROTOCOL} {self.versions}".encode(), self._model_of(peer)]
        pictures = (shot.picture for run in runs for shot in run)
        answers = self.remembered(peer, key, pictures, lambda: self._work(peer, "answers", runs))
        return [answer and _as_face(answer) for answer in answers]

    def remembered(
        self, peer: str, key: Iterable[bytes], pictures: Iterable[Picture], work: Callable[[], list[Any]]
    ) -> list[Any]:
        """What `work` gives, kept on disk for as long as the key and the pixels stay the same."""
        digest = hashlib.sha256(b"".join(key))
        for picture in pictures:
            digest.update(np.ascontiguousarray(picture).data)
        file = self._cache / f"{peer}-{digest.hexdigest()[:16]}.json"
        if not file.exists():
            partial = file.with_suffix(".partial")
            partial.write_text(json.dumps(work()), encoding="utf-8")
            partial.replace(file)
        return list(json.loads(file.read_bytes()))

    def _model_of(self, peer: str) -> bytes:
        name = MODEL_FILES.get(peer.partition("-")[0])
        return self.model_file(name).read_bytes() if name else b""

    def _work(self, peer: str, job: str, runs: Runs) -> list[Any]:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "frames.npz")
            command = self.command(peer, job, file)
            save_runs(file, runs)
            return list(json.loads(_output_of(command)))


def save_runs(file: Path, runs: Runs) -> None:
    shots = [shot for run in runs for shot in run]
    times, lengths = [shot.time for shot in shots], [len(run) for run in runs]
    np.savez(file, *(shot.picture for shot in shots), times=times, lengths=lengths)


def _as_face(answer: dict[str, Any]) -> Face:
    lids = [(1 - score, score > BLINK_SCORE) for score in answer.get("blinks", ())] or [(None, None)] * 2
    right, left = (Eye(x, y, *lid) for (x, y), lid in zip(answer["pupils"], lids, strict=True))
    mouth = float(answer["jaw"] > JAW_SCORE) if "jaw" in answer else None
    return Face(1, None, (0, 0, 0, 0), right, left, answer.get("yaw"), answer.get("pitch"), mouth_open=mouth)


def _output_of(command: Sequence[str | Path]) -> str:
    done = subprocess.run(command, capture_output=True, text=True, env=offline_variables(), check=False)
    if done.returncode:
        raise EdgeEyesError(f"the peer failed: {done.stderr.strip().rpartition(chr(10))[2]}")
    return done.stdout
