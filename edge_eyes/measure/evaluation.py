"""Scores a method's answers against whatever a set's labels can tell."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_eyes.errors import InputError
from edge_eyes.measure.labels import PUPIL_COLUMNS, Labels
from edge_eyes.measure.scoring import angles_between, gaze_of, nearest_face, percent, summarise_errors
from edge_eyes.methods.pupil_error import eye_errors, pupils_of
from edge_eyes.picture import Picture
from edge_eyes.results import Face
from edge_eyes.sources.images import read_picture

log = logging.getLogger(__name__)

# A blink score alone also marks squints and downward looks, so the gap between the lids has to agree.
SHUT_BLINK, SHUT_GAP, OPEN_GAP = 0.5, 0.12, 0.18
HALF = 0.5  # a `hidden` label from here on means hidden, and a `mouth_open` above it is a yawn's


@dataclass(frozen=True)
class Answers:
    faces: list[Face | None]  # one for each row of the labels
    scored: NDArray[np.bool_]  # False for the rows that were left out
    unreadable: list[Path]


def collect_answers(
    labels: Labels,
    find: Callable[[Picture, int], list[Face]],
    leave_out: Callable[[Picture], bool] | None = None,
) -> Answers:
    """`find(picture, n)` gives the n largest faces. A picture gets as many tries as it has labelled faces."""
    rows_of_image = defaultdict(list)
    for row, image in enumerate(labels.images):
        rows_of_image[image].append(row)
    truth, answers = _true_pupils(labels), Answers([None] * len(labels), np.ones(len(labels), bool), [])
    for image, rows in rows_of_image.items():
        try:
            picture = read_picture(image)
        except InputError as error:
            log.error("%s", error)
            answers.unreadable.append(image)
            continue
        if leave_out and leave_out(picture):
            answers.scored[rows] = False
            continue
        faces = find(picture, len(rows))
        for row in rows:
            answers.faces[row] = nearest_face(faces, truth[row])
    return answers


def errors_of(labels: Labels, faces: Sequence[Face | None]) -> NDArray[np.float64]:
    """Infinite for a missed face, and NaN for a row without labelled pupils."""
    truth = _true_pupils(labels)
    return np.where(np.isnan(truth[:, 0, 0]), np.nan, eye_errors([pupils_of(face) for face in faces], truth))


def score(labels: Labels, answers: Answers) -> dict[str, Any]:
    """The figures over all rows, and under "groups" the same for each value of the group column."""
    figures = _Figures(labels, answers.faces)
    report = figures.over(answers.scored)
    groups = np.array(labels.texts.get("group", [""] * len(labels)))
    if names := sorted(set(groups[answers.scored].tolist()) - {""}):
        report["groups"] = {name: figures.over(answers.scored & (groups == name)) for name in names}
    return report


class _Share(NamedTuple):
    """A percentage: how many of the labelled rows got a certain answer. A missed face got none."""

    counted_as: str
    labelled: NDArray[np.bool_]
    called: NDArray[np.bool_]


class _Figures:
    def __init__(self, labels: Labels, faces: Sequence[Face | None]) -> None:
        self.errors = errors_of(labels, faces)
        self.found = np.array([face is not None for face in faces])
        self.empty = _column(labels, "faces") == 0
        self.shares = _lid_shares(labels, faces) | _yawn_shares(labels, faces)
        self.misses = {
            name: abs(_field(faces, name) - _column(labels, name)) for name in ("yaw", "pitch", "mouth_open")
        }
        true_gaze = np.column_stack([_column(labels, "gaze_yaw"), _column(labels, "gaze_pitch")])
        self.misses["gaze"] = angles_between([gaze_of(face) for face in faces], true_gaze)
        self.has_gaze = ~np.isnan(true_gaze).any(axis=1)

    def over(self, rows: NDArray[np.bool_]) -> dict[str, Any]:
        with_face, empty = rows & ~self.empty, rows & self.empty
        report: dict[str, Any] = {"images": int(rows.sum())}
        if with_face.any():
            report["missed"] = int((with_face & ~self.found).sum())
        if (placed := with_face & ~np.isnan(self.errors)).any():
            report |= summarise_errors(self.errors[placed])
        if empty.any():
            report |= {"no_face_images": int(empty.sum()), "false_faces": int((empty & self.found).sum())}
        for name, share in self.shares.items():
            if (chosen := share.labelled & with_face).any():
                report |= {share.counted_as: int(chosen.sum()), f"percent_{name}": percent(share.called[chosen])}
        for name, misses in self.misses.items():
            if (known := rows & ~np.isnan(misses)).any():
                report[f"mean_{name}_error"] = float(misses[known].mean())
        if (chosen := self.has_gaze & with_face).any():
            report["gaze_unanswered"] = int(np.isnan(self.misses["gaze"][chosen]).sum())
        return report


def _lid_shares(labels: Labels, faces: Sequence[Face | None]) -> dict[str, _Share]:
    if np.isnan(_field(faces, "yaw")).all():  # the papers' methods know neither pose nor lids
        return {}
    closed = np.array([(f.right_eye.closed, f.left_eye.closed) if f else (None, None) for f in faces], np.float64)
    called_shut, called_open = (closed == 1).sum(axis=1), (closed == 0).sum(axis=1)
    called_hidden = np.isnan(closed).sum(axis=1) * np.array([face is not None for face in faces])
    hidden = labels.numbers.get("hidden", np.zeros(len(labels)))
    shut_eyes = np.where(hidden >= HALF, np.nan, _true_shut_eyes(labels))
    shares = {
        "shut_called_closed": _Share("shut_faces", shut_eyes == 2, called_shut == 2),
        "open_called_closed": _Share("open_faces", shut_eyes == 0, called_shut > 0),
        "open_called_open": _Share("open_faces", shut_eyes == 0, called_open == 2),
        "hidden_called_hidden": _Share("hidden_faces", hidden >= HALF, called_hidden == 2),
        "bare_called_hidden": _Share("bare_faces", hidden < HALF, called_hidden > 0),
    }
    if "shut_eyes" in labels.numbers:
        winks = (called_shut == 1) & (called_open == 1)
        shares["winks_called_winks"] = _Share("winks", shut_eyes == 1, winks)
        shares["others_called_winks"] = _Share("not_winks", np.isin(shut_eyes, (0, 2)), winks)
    return shares


def _yawn_shares(labels: Labels, faces: Sequence[Face | None]) -> dict[str, _Share]:
    mouths, yawn = _field(faces, "mouth_open"), _column(labels, "yawn")
    if np.isnan(mouths).all():
        return {}
    return {
        "yawns_called_yawns": _Share("yawns", yawn == 1, mouths > HALF),
        "others_called_yawns": _Share("not_yawns", yawn == 0, mouths > HALF),
    }


def _field(faces: Sequence[Face | None], name: str) -> NDArray[np.float64]:
    """None becomes NaN."""
    return np.array([getattr(face, name, None) for face in faces], np.float64)


def _column(labels: Labels, name: str) -> NDArray[np.float64]:
    return labels.numbers.get(name, np.full(len(labels), np.nan))


def _true_pupils(labels: Labels) -> NDArray[np.float64]:
    return labels.pupils() if PUPIL_COLUMNS[0] in labels.numbers else np.full((len(labels), 2, 2), np.nan)


def _true_shut_eyes(labels: Labels) -> NDArray[np.float64]:
    """How many of each row's eyes are shut, or NaN if that is unclear. Labels that say nothing of lids mean none."""
    if "shut_eyes" in labels.numbers:
        return labels.numbers["shut_eyes"]
    if "closed" in labels.numbers:
        return 2 * labels.numbers["closed"]
    sides, parts = ("right", "left"), ("upper", "lower", "outer", "inner")
    names = [f"{side}_{part}_{axis}" for side in sides for part in parts for axis in "xy"]
    if not labels.numbers.keys() >= {*names, "right_blink", "left_blink"}:
        return np.zeros(len(labels))
    spans = np.linalg.norm(np.diff(labels.columns(*names).reshape(-1, 2, 2, 2, 2), axis=3)[:, :, :, 0], axis=-1)
    gaps, widths = spans[..., 0], spans[..., 1]
    shut = (labels.columns("right_blink", "left_blink") > SHUT_BLINK) & (gaps < SHUT_GAP * widths)
    return np.select([shut.all(axis=1), (gaps > OPEN_GAP * widths).all(axis=1)], [2, 0], np.nan)
