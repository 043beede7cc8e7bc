"""Following faces through the clips: coverage, ids, phantoms, and how soon a face is found."""

import itertools
from collections.abc import Iterator

import numpy as np

from benchmarks.report import Table
from benchmarks.setting import SINGLE_FACE_CLIPS, Setting, grey, resized
from edge_eyes.measure.bench import Update, time_updates
from edge_eyes.measure.runs import PAPER_FPS
from edge_eyes.measure.scenes import Shot, at_usual_rate, thinned, with_noise
from edge_eyes.measure.scoring import percent
from edge_eyes.measure.tables import figure
from edge_eyes.methods.pupil_error import eye_distance, eye_errors, pupils_of
from edge_eyes.results import Box
from edge_eyes.sources.base import QVGA

CROWD = "three-people"
LEAST_EYE_DISTANCE = 20
LEAD_IN, AFTER_CUT = 10, 8  # frames


def measure_tracking(setting: Setting) -> Iterator[Table]:
    clips = {name: setting.clip(name) for name in (*SINGLE_FACE_CLIPS, CROWD)}
    rows, every, sparse, updates = [], [], [], {}
    for name, shots in clips.items():
        updates[name], hits = _coverage(setting, name, shots, shots)
        slow_hits = _coverage(setting, name, shots, thinned(shots, PAPER_FPS))[1]
        ids = {face.id for update in updates[name] for face in update.faces}
        rows.append([f"`{name}`", len(hits), figure(percent(hits)), figure(percent(slow_hits)), len(ids)])
        every += hits
        sparse += slow_hits
    rows.append(["all", len(every), figure(percent(every)), figure(percent(sparse)), "-"])
    yield Table("clips", ["clip", "reference faces", "% within 0.25", "the same at 5 fps", "ids given"], rows)
    swaps, phantoms, delays = _swaps(updates[CROWD]), _phantom_frames(setting, clips), _finding_delays(setting)
    cases = [
        (f"ids that pass to another person in `{CROWD}`", swaps),
        (f"frames that still show a face after a cut to none, worst of {len(phantoms)} cuts", max(phantoms)),
        (f"frames until a face that appears and sits still is reported, worst of {len(delays)}", max(delays)),
    ]
    yield Table("tracks", ["case", "edge-eyes"], cases)


def _coverage(setting: Setting, name: str, shots: list[Shot], given: list[Shot]) -> tuple[list[Update], list[bool]]:
    """For each of the reference's faces in the given frames, whether one of ours is on it."""
    updates = time_updates(setting.tracker(3 if name == CROWD else 1), given)
    faces_at = {shot.time: update.faces for shot, update in zip(given, updates, strict=True)}
    return updates, [
        any(eye_errors(pupils_of(face), pupils) <= 0.25 for face in faces_at[shots[frame].time])
        for frame, pupils in setting.reference(name)
        if shots[frame].time in faces_at and eye_distance(pupils) >= LEAST_EYE_DISTANCE
    ]


def _swaps(updates: list[Update]) -> int:
    """People sit apart in this clip, so an id that moves by more than its face's width has changed person."""
    last: dict[int, Box] = {}
    swaps = 0
    for face in (face for update in updates for face in update.faces):
        before, last[face.id] = last.get(face.id, face.box), face.box
        swaps += bool(np.hypot(face.box[0] - before[0], face.box[1] - before[1]) > face.box[2])
    return swaps


def _phantom_frames(setting: Setting, clips: dict[str, list[Shot]]) -> list[int]:
    """Every no-face picture follows some moment of some clip. Counts the frames before the held faces are gone."""
    random, counts = np.random.default_rng(0), []
    for empty, (name, shots) in zip(setting.empty_pictures(), itertools.cycle(clips.items())):
        cut = int(random.integers(LEAD_IN, len(shots)))
        before = [shot.picture for shot in shots[cut - LEAD_IN : cut]]
        after = [resized(empty, (before[0].shape[1], before[0].shape[0]))] * AFTER_CUT
        updates = time_updates(setting.tracker(3 if name == CROWD else 1), at_usual_rate(before + after))
        if held := {face.id for face in updates[LEAD_IN - 1].faces}:
            counts.append(sum(any(face.id in held for face in update.faces) for update in updates[LEAD_IN:]))
    return counts


def _finding_delays(setting: Setting) -> list[int]:
    """A face of some size is put into a still scene in which the search has come to rest."""
    random, delays = np.random.default_rng(0), []
    for turn, (empty, face) in enumerate(
        zip(setting.empty_pictures()[::5], setting.dataset("bioid")[1][::36], strict=False)
    ):
        width, height = (round(side * (0.45, 0.7, 1.0)[turn % 3]) for side in QVGA)
        scene, waiting = grey(empty), 20 + turn % 7
        entered = scene.copy()
        entered[:height, :width] = resized(grey(face), (width, height))
        if setting.largest_faces([scene, entered]).count(None) == 1:
            pictures = (with_noise(picture, random) for picture in [scene] * waiting + [entered] * 30)
            updates = time_updates(setting.tracker(), at_usual_rate(pictures))[waiting:]
            delays.append(next((count for count, update in enumerate(updates, 1) if update.faces), len(updates)))
    return delays
