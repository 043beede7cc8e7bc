"""The pupils in still pictures, end to end, beside the peers; and BioID made harder."""

from collections.abc import Callable, Iterator
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks.report import Table, shares
from benchmarks.setting import Setting, errors, grey, resized, warped
from edge_eyes.measure.scenes import with_noise
from edge_eyes.measure.scoring import percent
from edge_eyes.measure.tables import figure
from edge_eyes.methods.pupil_error import eye_distance
from edge_eyes.picture import Picture

PEERS = {"mediapipe-image": "MediaPipe", "yunet": "YuNet", "viola-jones": "Viola-Jones"}
SHOWINGS_ON_ITS_SIDE = 15  # a tracker searches for such faces in only some frames

Pupils = NDArray[np.float64]
Change = Callable[[Picture, Pupils, np.random.Generator], tuple[Picture, Pupils]]


def measure_pupils(setting: Setting) -> Iterator[Table]:
    rows = []
    for name in ("bioid", "fgnet", "scut", "london"):
        with setting.if_possible():
            labels, pictures = setting.dataset(name)
            sides = [setting.largest_faces(pictures), *(setting.peer_faces(pictures, peer) for peer in PEERS)]
            rows.append([f"`{name}`", *(shares(errors(faces, labels.pupils())) for faces in sides)])
            if name == "bioid" and not setting.quick:
                tracked = errors(setting.tracked_faces(pictures), labels.pupils())
                rows.append(["`bioid`, through a `Tracker`", shares(tracked), *["-"] * len(PEERS)])
    yield Table("pupils", ["% within 0.025 / 0.05 / 0.10", "edge-eyes", *PEERS.values()], rows)


def half_size(picture: Picture, pupils: Pupils, _: np.random.Generator) -> tuple[Picture, Pupils]:
    return resized(picture, (picture.shape[1] // 2, picture.shape[0] // 2)), (pupils + 0.5) / 2 - 0.5


def dimmed(picture: Picture, pupils: Pupils, random: np.random.Generator) -> tuple[Picture, Pupils]:
    return with_noise(picture // 4, random), pupils


def rolled(picture: Picture, pupils: Pupils, random: np.random.Generator) -> tuple[Picture, Pupils]:
    height, width = picture.shape
    matrix = np.asarray(cv2.getRotationMatrix2D((width / 2, height / 2), random.choice([-30.0, 30.0]), 1), np.float64)
    return warped(picture, matrix, (width, height)), pupils @ matrix[:, :2].T + matrix[:, 2]


def on_its_side(picture: Picture, pupils: Pupils, random: np.random.Generator) -> tuple[Picture, Pupils]:
    (height, width), (x, y) = picture.shape, pupils.T
    if random.integers(2):
        return np.rot90(picture).copy(), np.stack([y, width - 1 - x], axis=1)
    return np.rot90(picture, -1).copy(), np.stack([height - 1 - y, x], axis=1)


def bright_pupils(picture: Picture, pupils: Pupils, _: np.random.Generator) -> tuple[Picture, Pupils]:
    radius, painted = 0.04 * float(eye_distance(pupils)), picture.astype(np.float32)
    rows, columns = (np.arange(side, dtype=np.float32) for side in picture.shape)
    for x, y in pupils.tolist():
        painted += (230 - painted) * np.clip(radius + 0.5 - np.hypot(columns - x, rows[:, None] - y), 0, 1)
    return cast(Picture, painted.astype(np.uint8)), pupils


CHANGES: dict[str, Change] = {
    "half size": half_size,
    "a quarter as bright, with noise of sigma 4": dimmed,
    "bright pupils painted in": bright_pupils,
    "rolled by 30 degrees, either way": rolled,
    "rolled by 90 degrees, either way": on_its_side,
}


def measure_degraded(setting: Setting) -> Iterator[Table]:
    labels, originals = setting.dataset("bioid")
    greys, rows = [grey(picture) for picture in originals], []
    for name, change in CHANGES.items():
        random = np.random.default_rng(0)
        changed = [change(picture, pupils, random) for picture, pupils in zip(greys, labels.pupils(), strict=True)]
        pictures, truth = [picture for picture, _ in changed], np.array([pupils for _, pupils in changed])
        sides = setting.largest_faces(pictures), setting.peer_faces(pictures)
        rows.append([name, *(shares(errors(faces, truth)) for faces in sides)])
        if change is on_its_side:
            tracked = errors(setting.tracked_faces(pictures[::5], SHOWINGS_ON_ITS_SIDE), truth[::5])
            rows.append([f"the same through a `Tracker`, after {SHOWINGS_ON_ITS_SIDE} frames", shares(tracked), "-"])
    yield Table("degraded", ["BioID, % within 0.025 / 0.05 / 0.10", "edge-eyes", "MediaPipe"], rows)
    yield _covered(setting, greys[::5], labels.pupils()[::5])


def _covered(setting: Setting, pictures: list[Picture], truth: NDArray[np.float64]) -> Table:
    random, covered = np.random.default_rng(0), []
    for picture, pupils in zip(pictures, truth, strict=True):
        patched, radius = picture.copy(), round(0.3 * float(eye_distance(pupils)))
        cv2.circle(patched, np.rint(pupils[0]).astype(int).tolist(), radius, int(random.integers(20, 220)), cv2.FILLED)
        covered.append(patched)
    faces = [face for face in setting.largest_faces(covered) if face]
    rows = [
        [
            name,
            f"{np.median([eye.confidence or 0 for eye in eyes]):.2f}",
            figure(percent([eye.closed is None for eye in eyes])),
        ]
        for name, eyes in (("covered", [f.right_eye for f in faces]), ("in sight", [f.left_eye for f in faces]))
    ]
    title = f"BioID with a disc over one eye; {len(faces)} of {len(pictures)} faces found"
    return Table("covered", [title, "median confidence", "% with `closed` None"], rows)
