"""Hands frames to a peer in its own environment. The child process inherits our core."""

import hashlib
import json
import subprocess
import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_eyes.errors import EdgeEyesError
from edge_eyes.measure.scenes import Shot
from edge_eyes.measure.scoring import NO_PUPILS
from edge_eyes.picture import Picture
from edge_eyes_lab.mediapipe_env import mediapipe_python

WORKER = Path(__file__).with_name("peer_worker.py")


class PeerAnswers(NamedTuple):
    pupils: NDArray[np.float64]  # (frames, 2, 2); NaN without a face
    microseconds: NDArray[np.float64]

    @property
    def found(self) -> NDArray[np.bool_]:
        return np.asarray(~np.isnan(self.pupils[:, 0, 0]))


class Peers:
    def __init__(self, environment: Path | None, models: Path, cache: Path) -> None:
        self._environment, self._models, self._cache = environment, models, cache

    @cached_property
    def _python(self) -> Path:
        return mediapipe_python(self._environment)

    @cached_property
    def versions(self) -> str:
        script = "import cv2, mediapipe; print(f'MediaPipe {mediapipe.__version__}, OpenCV {cv2.__version__}')"
        return _output_of([self._python, "-I", "-c", script]).strip()

    def command(self, peer: str, kind: str, file: Path) -> list[str | Path]:
        return [self._python, "-I", WORKER, peer, self._models, kind, file]

    def run(self, peer: str, runs: Sequence[Sequence[Shot]]) -> PeerAnswers:
        """The answers for all frames, one run after another."""
        shots = [shot for run in runs for shot in run]
        with tempfile.TemporaryDirectory() as folder:
            file, times = Path(folder, "frames.npz"), [shot.time for shot in shots]
            np.savez(file, *(shot.picture for shot in shots), times=times, lengths=[len(run) for run in runs])
            pupils, microseconds = zip(*json.loads(_output_of(self.command(peer, "frames", file))), strict=True)
        return PeerAnswers(np.array([found or NO_PUPILS for found in pupils]), np.array(microseconds))

    def pupils(self, peer: str, pictures: Sequence[Picture]) -> NDArray[np.float64]:
        """Kept on disk, for as long as the pixels, the peer and its version stay the same."""
        digest = hashlib.sha256(WORKER.read_bytes() + self.versions.encode())
        for content in (*(path.read_bytes() for path in sorted(self._models.iterdir())), *map(np.ravel, pictures)):
            digest.update(bytes(content))
        file = self._cache / f"{peer}-{digest.hexdigest()[:16]}.npy"
        if not file.exists():
            partial = file.with_suffix(".partial.npy")
            np.save(partial, self.run(peer, [[Shot(picture, 0.0) for picture in pictures]]).pupils)
            partial.replace(file)
        return np.asarray(np.load(file))


def _output_of(command: Sequence[str | Path]) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise EdgeEyesError(f"the peer failed: {done.stderr.strip().rpartition(chr(10))[2]}")
    return done.stdout
