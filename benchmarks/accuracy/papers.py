"""The three methods side by side."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks.report import Table, shares
from benchmarks.setting import Setting, errors
from edge_eyes.methods.clued.method import is_grey
from edge_eyes.methods.pupil_error import NO_PUPILS, eye_errors
from edge_eyes.methods.registry import box_method, builtin_bundle
from edge_eyes.methods.viola_jones import find_boxes
from edge_eyes.picture import Picture
from edge_eyes_lab.papers.faces import guess_pupils

REPORTED = (0.05, 0.10, 0.25)
BOX_MODELS = ("dct-mlp", "dct-mlp-one-stage", "clued", "clued-paper")


def measure_methods(setting: Setting) -> Iterator[Table]:
    columns = {}
    for title, name in {"`bioid`": "bioid", "`fgnet`, colour": "fgnet", "`scut`, odd rows": "scut"}.items():
        with setting.if_possible():
            labels, pictures = setting.dataset(name)
            chosen = [row for row in range(len(labels)) if name != "fgnet" or not is_grey(pictures[row])]
            chosen = chosen[1::2] if name == "scut" else chosen
            pictures, truth = [pictures[row] for row in chosen], labels.pupils()[chosen]
            columns[f"{title} ({len(chosen)})"] = _errors(setting, pictures, truth, in_colour=name != "bioid")
    methods = next(reversed(columns.values()), {})
    rows = [
        [*key, *(shares(column[key], REPORTED) if key in column else "grey" for column in columns.values())]
        for key in methods
    ]
    yield Table("methods", ["% within 0.05 / 0.10 / 0.25", "detector", *columns], rows)


def _errors(
    setting: Setting, pictures: list[Picture], truth: NDArray[np.float64], in_colour: bool
) -> dict[tuple[str, str], NDArray[np.float64] | None]:
    """By method and detector."""
    boxes = setting.peers.remembered(
        "boxes", [cv2.__version__.encode()], pictures, lambda: [next(iter(find_boxes(p)), None) for p in pictures]
    )
    found = {("cascade", "builtin"): errors(setting.largest_faces(pictures), truth)}
    for model in BOX_MODELS:
        method = box_method(builtin_bundle(model))
        if method and (in_colour or not method.needs_colour):
            found[model, "builtin"] = errors(setting.largest_faces(pictures, model), truth)
            pupils = [box and method.pupils(picture, tuple(box)) for picture, box in zip(pictures, boxes, strict=True)]
            found[model, "viola-jones"] = eye_errors([pair or NO_PUPILS for pair in pupils], truth)
    guesses = [guess_pupils(tuple(box)) if box else NO_PUPILS for box in boxes]
    found["fixed places in the box", "viola-jones"] = eye_errors(np.array(guesses), truth)
    return found
