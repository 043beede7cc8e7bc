"""Masks, sunglasses, winks, infrared, yawns and turned heads; and what must not be reported."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from benchmarks.report import Table, figures
from benchmarks.setting import Faces, Setting
from edge_eyes.measure.bench import time_updates
from edge_eyes.measure.evaluation import Answers, score
from edge_eyes.measure.labels import Labels
from edge_eyes.measure.scoring import percent
from edge_eyes.methods.pupil_error import pupils_of

MOST_PITCH = 30  # in `pose`; people tilt far less than they were told, which spoils the yaw beyond this
FAR_TURN = 60

Scorer = Callable[[Labels, Faces], Sequence[float | None]]


def as_eval_gives(*names: str) -> Scorer:
    def pick(labels: Labels, faces: Faces) -> list[float | None]:
        report = score(labels, Answers(faces, np.ones(len(faces), bool), []))
        return [report.get(name) for name in names]

    return pick


def found_if_level(labels: Labels, faces: Faces) -> list[float | None]:
    return [percent(np.array([face is not None for face in faces])[abs(labels.numbers["pitch"]) <= MOST_PITCH])]


def found_in_the_box(labels: Labels, faces: Faces) -> list[float | None]:
    offsets = np.mean([pupils_of(face) for face in faces], axis=1) - labels.columns("box_x", "box_y")
    return [percent(((offsets >= 0) & (offsets <= labels.columns("box_width", "box_height"))).all(axis=1))]


def yaw_errors(labels: Labels, faces: Faces) -> list[float | None]:
    yaw, pitch = labels.columns("yaw", "pitch").T
    misses = abs(np.array([face and face.yaw for face in faces], np.float64) - yaw)
    level = (abs(pitch) <= MOST_PITCH) & ~np.isnan(misses)
    return [misses[rows].mean() if rows.any() else None for rows in (level, level & (abs(yaw) >= FAR_TURN))]


SHUT_AND_HIDDEN = as_eval_gives("percent_open_called_closed", "percent_bare_called_hidden")
REAL_LIFE: list[tuple[str, str, Scorer]] = [
    ("masks", "% found", found_in_the_box),
    (
        "sunglasses",
        "% called hidden, with / without them",
        as_eval_gives("percent_hidden_called_hidden", "percent_bare_called_hidden"),
    ),
    (
        "winks",
        "% called a wink, of winks / of the others",
        as_eval_gives("percent_winks_called_winks", "percent_others_called_winks"),
    ),
    ("night", "% called right, shut / open", as_eval_gives("percent_shut_called_closed", "percent_open_called_open")),
    ("closed-eyes", "% called shut", as_eval_gives("percent_shut_called_closed")),
    (
        "drivers",
        "% called a yawn, of yawns / of the others",
        as_eval_gives("percent_yawns_called_yawns", "percent_others_called_yawns"),
    ),
    ("pose", "% found", found_if_level),
    ("pose", f"yaw error in degrees, all / from {FAR_TURN} on", yaw_errors),
]


def measure_real_life(setting: Setting) -> Iterator[Table]:
    rows, sides = [], {}
    for name, title, scorer in REAL_LIFE:
        with setting.if_possible():
            labels, pictures = setting.dataset(name)
            if name not in sides:
                tracked = None if setting.quick else setting.tracked_faces(pictures)
                sides[name] = setting.largest_faces(pictures), tracked, setting.peer_faces(pictures)
            rows.append([f"`{name}`: {title}", *(figures(scorer(labels, f)) if f else "-" for f in sides[name])])
    yield Table("real-life", ["set", "`locate`", "`Tracker`", "MediaPipe"], rows)


def measure_false_reports(setting: Setting) -> Iterator[Table]:
    rows: list[list[object]] = []
    with setting.if_possible():
        empty = setting.dataset("no-face-test")[1]
        sides = setting.largest_faces(empty), setting.peer_faces(empty)
        counts = (len(faces) - faces.count(None) if faces else "-" for faces in sides)
        rows.append([f"`no-face-test`: pictures with a face, of {len(empty)}", *counts])
    with setting.if_possible():
        clip = setting.clip("no-face")
        ours = sum(bool(update.faces) for update in time_updates(setting.tracker(), clip))
        theirs = setting.optional(setting.peers.faces_in_runs, "mediapipe-video", [clip])
        title = f"`no-face.mp4`: frames with a face, of {len(clip)}"
        rows.append([title, ours, len(clip) - theirs.count(None) if theirs else "-"])
    for name in ("bioid", "fgnet", "scut", "london"):
        with setting.if_possible():
            labels, pictures = setting.dataset(name)
            sides = setting.largest_faces(pictures), setting.peer_faces(pictures)
            cells = (figures(SHUT_AND_HIDDEN(labels, faces)) if faces else "-" for faces in sides)
            rows.append([f"`{name}`: % with an eye called shut / hidden", *cells])
    yield Table("false-reports", ["set", "edge-eyes", "MediaPipe"], rows)
