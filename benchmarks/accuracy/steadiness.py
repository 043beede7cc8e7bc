"""What the default smoothing does to still and moving faces."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from benchmarks.report import Table
from benchmarks.setting import Faces, Setting, grey, warped
from edge_eyes.measure.bench import time_updates
from edge_eyes.measure.scenes import SENSOR_NOISE, at_usual_rate, with_noise
from edge_eyes.methods.pupil_error import pupils_of
from edge_eyes.picture import Picture
from edge_eyes.results import Face
from edge_eyes.sources.base import QVGA, USUAL_FPS

SETTLE = 30  # frames before anything is measured
SLIDE = 20  # px/s
SLIDING: dict[str, Callable[[Face], Sequence[float | None]]] = {
    "yaw and pitch, degrees": lambda face: (face.yaw, face.pitch),
    "gaze, degrees": lambda face: (face.gaze_yaw, face.gaze_pitch),
    "distance, mm": lambda face: [face.position_mm and face.position_mm[2]],
}


def measure_steadiness(setting: Setting) -> Iterator[Table]:
    faces = [grey(picture) for picture in setting.dataset("bioid")[1][::100]]
    cases = [
        ("wander of a still face, px RMS", _wander, SENSOR_NOISE, np.max),
        ("error on the second frame after a 10 px jump, px", _jump_error, SENSOR_NOISE, np.max),
        ("share of a 0.5 px step shown after 0.3 s", _step_shown, 0, np.min),
        ("share of a 0.5 px step shown after 0.3 s", _step_shown, SENSOR_NOISE, np.min),
        ("lag behind a 30 px/s drift, px", _drift_lag, SENSOR_NOISE, np.max),
    ]
    cases += [
        (f"sliding at {SLIDE} px/s, change a frame of {title}", partial(_jitter, values), sigma, np.nanmax)
        for title, values in SLIDING.items()
        for sigma in (0, SENSOR_NOISE)
    ]
    stages, rows = {sigma: [_Stage(setting, face, sigma) for face in faces] for sigma in (0, SENSOR_NOISE)}, []
    for case, measure, sigma, worst in cases:
        values = [measure(stage) for stage in stages[sigma]]
        rows.append([case, f"{sigma:g}", *(f"{of(values):.3f}".replace("nan", "-") for of in (np.nanmedian, worst))])
    with setting.if_possible():
        change = _openness_change(setting)
        rows.append(["change in openness that smoothing makes, `blinks.mp4`", "-", "-", f"{change:.3f}"])
    yield Table("steadiness", [f"{len(faces)} BioID faces at QVGA", "noise sigma", "median", "worst"], rows)


class _Stage:
    """Shows a tracker one face, shifted to the right."""

    def __init__(self, setting: Setting, face: Picture, sigma: float) -> None:
        self._setting, self._face, self._sigma = setting, face, sigma

    def faces(self, shifts: Sequence[float]) -> Faces:
        """At 30 fps, with the SETTLE frames that come before the first shift."""
        random, zoom = np.random.default_rng(0), QVGA[0] / self._face.shape[1]
        views = {x: warped(self._face, np.array([[zoom, 0, x], [0, zoom, 0]]), QVGA) for x in {0.0, *shifts}}
        pictures = (views[x] for x in [0.0] * SETTLE + list(shifts))
        if self._sigma:
            pictures = (with_noise(picture, random, self._sigma) for picture in pictures)
        updates = time_updates(self._setting.tracker(), at_usual_rate(pictures))
        return [next(iter(update.faces), None) for update in updates]

    def pupils(self, shifts: Sequence[float]) -> NDArray[np.float64]:
        """(frames, 2, 2), from where the pupils had settled."""
        pupils = np.array([pupils_of(face) for face in self.faces(shifts)])
        return np.asarray(pupils[SETTLE:] - pupils[SETTLE - 10 : SETTLE].mean(axis=0))

    @cached_property
    def sliding(self) -> list[Face]:
        return [face for face in self.faces([frame * SLIDE / USUAL_FPS for frame in range(60)])[SETTLE:] if face]


def _jitter(values: Callable[[Face], Sequence[float | None]], stage: _Stage) -> float:
    changes = abs(np.diff(np.array([values(face) for face in stage.sliding], np.float64), axis=0))
    known = changes[~np.isnan(changes)]
    return float(known.mean()) if known.size else math.nan


def _wander(stage: _Stage) -> float:
    return math.sqrt(stage.pupils([0.0] * 150).var(axis=0).sum(axis=-1).mean())


def _jump_error(stage: _Stage) -> float:
    return float(np.linalg.norm(stage.pupils([10.0] * 2)[-1] - (10, 0), axis=-1).max())


def _step_shown(stage: _Stage) -> float:
    return float(stage.pupils([0.5] * round(0.3 * USUAL_FPS))[-1, :, 0].mean() / 0.5)


def _drift_lag(stage: _Stage) -> float:
    shifts = np.arange(1, 31) * 30 / USUAL_FPS
    return float((shifts[:, None] - stage.pupils(shifts.tolist())[:, :, 0])[5:].mean())


def _openness_change(setting: Setting) -> float:
    clip = setting.clip("blinks")
    smoothed, raw = (
        [face.right_eye.openness or 0 for update in time_updates(tracker, clip) for face in update.faces]
        for tracker in (setting.tracker(), setting.tracker(smoothing=0))
    )
    return float(abs(np.subtract(smoothed, raw)).max())
