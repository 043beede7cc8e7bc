"""The three methods side by side."""

from collections.abc import Iterator

import numpy as np

from benchmarks.report import Table, goal, shares, verdict
from benchmarks.setting import Setting
from edge_eyes import Tracker
from edge_eyes.measure.bench import time_updates
from edge_eyes.measure.scoring import NO_PUPILS, eye_errors, percent_within
from edge_eyes.measure.timing import timed
from edge_eyes.methods.clued.method import is_grey
from edge_eyes.methods.registry import box_method, builtin_bundle
from edge_eyes.methods.viola_jones import find_boxes
from edge_eyes_lab.papers.faces import guess_pupils

REPORTED = (0.05, 0.10, 0.25)
BOX_MODELS = ("dct-mlp", "dct-mlp-one-stage", "clued", "clued-paper")
SPEED_GOALS = {"dct-mlp": 100, "clued": 50}


def measure_methods(setting: Setting) -> Iterator[Table]:
    columns = {}
    for title, name in {"`bioid`": "bioid", "`fgnet`, colour": "fgnet", "`scut`, odd rows": "scut"}.items():
        labels, pictures = setting.dataset(name)
        chosen = [row for row in range(len(labels)) if name != "fgnet" or not is_grey(pictures[row])]
        chosen = chosen[1::2] if name == "scut" else chosen
        pictures, truth = [pictures[row] for row in chosen], labels.pupils()[chosen]
        boxes = [next(iter(find_boxes(picture)), None) for picture in pictures]
        errors = {("cascade", "builtin"): setting.errors(pictures, truth)}
        for model in BOX_MODELS:
            method = box_method(builtin_bundle(model))
            if method and not (method.needs_colour and name == "bioid"):
                errors[model, "builtin"] = setting.errors(pictures, truth, model=model)
                found = [box and method.pupils(picture, box) for picture, box in zip(pictures, boxes, strict=True)]
                errors[model, "viola-jones"] = eye_errors([pupils or NO_PUPILS for pupils in found], truth)
        guesses = [guess_pupils(box) if box else NO_PUPILS for box in boxes]
        errors["fixed places in the box", "viola-jones"] = eye_errors(np.array(guesses), truth)
        columns[f"{title} ({len(chosen)})"] = errors
    _, near, located = percent_within(errors["clued", "viola-jones"], REPORTED)
    goals = {("clued", "viola-jones"): verdict("- / 50 / 80 on `scut`", near >= 50 and located >= 80)}
    rows = [
        [
            *key,
            *(shares(column[key], REPORTED) if key in column else "grey" for column in columns.values()),
            goals.get(key, "-"),
        ]
        for key in errors
    ]
    yield Table("methods", ["% within 0.05 / 0.10 / 0.25", "detector", *columns, "goal"], rows)


def measure_method_speed(setting: Setting) -> Iterator[Table]:
    clip = setting.clip("blinks")
    theirs = setting.peers.run("mediapipe-video", [clip])
    mediapipe = float(np.median(theirs.microseconds[theirs.found]))
    boxed = [(shot.picture, boxes[0]) for shot in clip[::3] if (boxes := find_boxes(shot.picture))]
    rows: list[list[str]] = []

    def add(case: str, microseconds: float, least: int | None) -> None:
        ratio = mediapipe / microseconds
        rows.append(
            [case, f"{microseconds:.1f}", f"{ratio:.1f}x", goal(ratio, "at least", least, "x") if least else "-"]
        )

    for model in BOX_MODELS:
        if method := box_method(builtin_bundle(model)):
            times = [timed(method.pupils, picture, box)[1] for picture, box in boxed * 5]
            add(f"{model}, given the box, median", float(np.median(times)), SPEED_GOALS.get(model))
    for model in SPEED_GOALS:
        for detector, shots, least in (("builtin", clip, 4), ("viola-jones", clip[::10], None)):
            times = [update.microseconds for update in time_updates(Tracker(model=model, detector=detector), shots)]
            add(f"{model}, whole frame with {detector}, mean", float(np.mean(times)), least)
    rows.append(["MediaPipe, video mode, median", f"{mediapipe:.0f}", "-", "-"])
    yield Table("method-speed", ["`blinks.mp4`, QVGA", "CPU time, us", "cheaper than MediaPipe by", "goal"], rows)
