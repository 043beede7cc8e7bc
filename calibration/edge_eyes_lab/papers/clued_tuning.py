"""Fits CLUED's settings to labelled faces, by a random search that narrows around the best so far."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import trange

from edge_eyes.measure.scoring import percent_within
from edge_eyes.methods.clued.method import Clued
from edge_eyes.methods.clued.settings import CluedSettings
from edge_eyes.methods.pupil_error import NO_PUPILS, eye_errors
from edge_eyes.models.bundle import Bundle
from edge_eyes_lab.papers.faces import BoxedFace

# A smaller region, or a filter that passes more, would leave k-means marking fixed places whatever the picture shows.
RANGES = {
    "threshold": (0.96, 0.995),
    "left": (0.0, 0.18),
    "top": (0.0, 0.28),
    "right": (0.82, 1.0),
    "bottom": (0.50, 0.60),
    "clusters": (4, 12),
    "min_size": (0.0, 0.001),
    "max_size": (0.001, 0.02),
    "centre_weight": (0.0, 60.0),
    "side_centres": (0, 1),
}
SMALLEST_REGION: dict[str, Any] = {"left": 0.18, "top": 0.28, "right": 0.82, "bottom": 0.50}
AIMS = (0.10, 0.25)
SEEDS_TRIED = 3  # so that no setting wins by one lucky set of starts


def clued_errors(settings: CluedSettings, faces: Sequence[BoxedFace]) -> NDArray[np.float64]:
    method = Clued(Bundle(Path(), "clued", "0", settings._asdict(), {}))
    found = [method.pupils(face.picture, face.box) or NO_PUPILS for face in faces]
    return eye_errors(found, [face.pupils for face in faces])


def tune_clued(faces: Sequence[BoxedFace], trials: int, seed: int) -> CluedSettings:
    random = np.random.default_rng(seed)
    low, high = np.array(list(RANGES.values())).T
    starts = [CluedSettings(), CluedSettings(**SMALLEST_REGION, threshold=0.975, side_centres=True, centre_weight=30)]
    best_merit, start = max((_merit(start, faces), start) for start in starts)
    best = np.array([getattr(start, name) for name in RANGES])
    for trial in trange(trials, desc="tuning", disable=None):
        reach = 0.6 * (1 - trial / trials) + 0.05
        moved = random.random(len(best)) < 0.4
        values = np.clip(best + moved * random.normal(0, reach, len(best)) * (high - low), low, high)
        if (merit := _merit(_as_settings(values), faces)) > best_merit:
            best, best_merit = values, merit
    return _as_settings(best)


def _as_settings(values: NDArray[np.float64]) -> CluedSettings:
    chosen = dict(zip(RANGES, values.round(5).tolist(), strict=True))
    return CluedSettings(
        **chosen | {"clusters": round(chosen["clusters"]), "side_centres": chosen["side_centres"] > 0.5}
    )


def _merit(settings: CluedSettings, faces: Sequence[BoxedFace]) -> float:
    others = [settings._replace(seed=settings.seed * (2 + turn)) for turn in range(SEEDS_TRIED)]
    return sum(percent_within(np.concatenate([clued_errors(other, faces) for other in others]), AIMS))
