"""What the default smoothing does to still and moving faces, and memory over a long run."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from benchmarks.report import Table, goal
from benchmarks.setting import Setting, grey, warped
from edge_eyes.measure.bench import time_updates
from edge_eyes.measure.scenes import SENSOR_NOISE, at_usual_rate, replayed, with_noise
from edge_eyes.measure.scoring import pupils_of
from edge_eyes.measure.timing import memory_mb
from edge_eyes.picture import Picture
from edge_eyes.sources.base import QVGA, USUAL_FPS

SETTLE = 30  # frames before anything is measured
LONG_RUN = 1_000_000


def measure_steadiness(setting: Setting) -> Iterator[Table]:
    faces = [grey(picture) for picture in setting.dataset("bioid")[1][::100]]
    cases = [
        ("wander of a still face, px RMS", _wander, SENSOR_NOISE, "at most", 0.05),
        ("error on the second frame after a 10 px jump, px", _jump_error, SENSOR_NOISE, "at most", 1),
        ("share of a 0.5 px step shown after 0.3 s", _step_shown, 0, "at least", 0.8),
        ("share of a 0.5 px step shown after 0.3 s", _step_shown, SENSOR_NOISE, "at least", 0.8),
        ("lag behind a 30 px/s drift, px", _drift_lag, SENSOR_NOISE, "under", 1),
    ]
    rows = []
    for case, measure, sigma, comparison, limit in cases:
        values = [measure(_Stage(setting, face, sigma)) for face in faces]
        median, worst = float(np.median(values)), np.min(values) if comparison == "at least" else np.max(values)
        rows.append([case, f"{sigma:g}", f"{median:.3f}", f"{worst:.3f}", goal(median, comparison, limit)])
    change = _openness_change(setting)
    rows.append(
        ["change in openness that smoothing makes, `blinks`", "-", "-", f"{change:.3f}", goal(change, "at most", 0.01)]
    )
    yield Table("steadiness", [f"{len(faces)} BioID faces at QVGA", "noise sigma", "median", "worst", "goal"], rows)


class _Stage:
    """Shows a tracker one face, shifted to the right."""

    def __init__(self, setting: Setting, face: Picture, sigma: float) -> None:
        self._setting, self._face, self._sigma = setting, face, sigma

    def pupils(self, shifts: Sequence[float]) -> NDArray[np.float64]:
        """(frames, 2, 2) at 30 fps, from where the pupils had settled before the first shift."""
        random, zoom = np.random.default_rng(0), QVGA[0] / self._face.shape[1]
        views = {x: warped(self._face, np.array([[zoom, 0, x], [0, zoom, 0]]), QVGA) for x in {0.0, *shifts}}
        pictures = (with_noise(views[x], random, self._sigma) for x in [0.0] * SETTLE + list(shifts))
        updates = time_updates(self._setting.tracker(), at_usual_rate(pictures))
        pupils = np.array([pupils_of(next(iter(update.faces), None)) for update in updates])
        return np.asarray(pupils[SETTLE:] - pupils[SETTLE - 10 : SETTLE].mean(axis=0))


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


def measure_memory(setting: Setting) -> Iterator[Table]:
    """One tracker sees a face that blinks, leaves and comes back under a new id, again and again."""
    clip = [grey(shot.picture) for shot in replayed(setting.clip("blinks")[:60], 980)]
    pictures, tracker, readings = clip + [np.zeros_like(clip[0])] * 20, setting.tracker(), {}
    for frame in range(1, LONG_RUN + 1):
        tracker.update(pictures[frame % len(pictures)], frame / USUAL_FPS)
        if frame in (LONG_RUN // 10, LONG_RUN):
            readings[frame] = memory_mb("VmRSS") or 0
    growth = readings[LONG_RUN] - readings[LONG_RUN // 10]
    row = [
        f"growth from frame {LONG_RUN // 10:,} to {LONG_RUN:,}",
        f"{growth:.1f} MB",
        goal(growth, "at most", 1, " MB"),
    ]
    yield Table("memory", ["resident memory", "edge-eyes", "goal"], [row])
