"""Scores a method's answers against whatever a set's labels can tell."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_eyes.errors import InputError
from edge_eyes.measure.labels import PUPIL_COLUMNS, Labels
from edge_eyes.measure.scoring import eye_errors, nearest_face, percent, pupils_of, summarise_errors
from edge_eyes.picture import Picture
from edge_eyes.results import Face
from edge_eyes.sources.images import read_picture

log = logging.getLogger(__name__)

# A blink score alone also marks squints and downward looks, so the gap between the lids has to agree.
SHUT_BLINK, SHUT_GAP, OPEN_GAP = 0.5, 0.12, 0.18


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


class _Figures:
    def __init__(self, labels: Labels, faces: Sequence[Face | None]) -> None:
        self.errors = errors_of(labels, faces)
        self.found = np.array([face is not None for face in faces])
        self.empty = labels.numbers.get("faces", np.ones(len(labels))) == 0
        self.shut, self.open = _true_lids(labels)
        # None becomes NaN.
        told = np.array([(f.right_eye.closed, f.left_eye.closed) if f else (None, None) for f in faces], np.float64)
        self.called_shut, self.tells_lids = told == 1, not np.isnan(told).all()
        self.angle_errors = {
            angle: abs(np.array([getattr(face, angle, None) for face in faces], np.float64) - labels.numbers[angle])
            for angle in ("yaw", "pitch")
            if angle in labels.numbers
        }

    def over(self, rows: NDArray[np.bool_]) -> dict[str, Any]:
        with_face, empty = rows & ~self.empty, rows & self.empty
        report: dict[str, Any] = {"images": int(rows.sum())}
        if with_face.any():
            report["missed"] = int((with_face & ~self.found).sum())
        if (placed := with_face & ~np.isnan(self.errors)).any():
            report |= summarise_errors(self.errors[placed])
        if empty.any():
            report |= {"no_face_images": int(empty.sum()), "false_faces": int((empty & self.found).sum())}
        if self.tells_lids:
            for name, chosen, called in (
                ("shut", self.shut, self.called_shut.all(axis=1)),
                ("open", self.open, self.called_shut.any(axis=1)),
            ):
                if (chosen := chosen & with_face).any():
                    report |= {
                        f"{name}_faces": int(chosen.sum()),
                        f"percent_{name}_called_closed": percent(called[chosen]),
                    }
        for angle, errors in self.angle_errors.items():
            if (known := rows & ~np.isnan(errors)).any():
                report[f"mean_{angle}_error"] = float(errors[known].mean())
        return report


def _true_pupils(labels: Labels) -> NDArray[np.float64]:
    return labels.pupils() if PUPIL_COLUMNS[0] in labels.numbers else np.full((len(labels), 2, 2), np.nan)


def _true_lids(labels: Labels) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The rows with both eyes shut, and those with both open. Labels that say nothing of lids count as open."""
    if "closed" in labels.numbers:
        return labels.numbers["closed"] == 1, labels.numbers["closed"] == 0
    sides, parts = ("right", "left"), ("upper", "lower", "outer", "inner")
    names = [f"{side}_{part}_{axis}" for side in sides for part in parts for axis in "xy"]
    if not labels.numbers.keys() >= {*names, "right_blink", "left_blink"}:
        return np.zeros(len(labels), bool), np.ones(len(labels), bool)
    spans = np.linalg.norm(np.diff(labels.columns(*names).reshape(-1, 2, 2, 2, 2), axis=3)[:, :, :, 0], axis=-1)
    gaps, widths = spans[..., 0], spans[..., 1]
    shut = (labels.columns("right_blink", "left_blink") > SHUT_BLINK) & (gaps < SHUT_GAP * widths)
    return np.asarray(shut.all(axis=1)), np.asarray((gaps > OPEN_GAP * widths).all(axis=1))
