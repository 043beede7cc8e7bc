"""BioID made harder: small, dim, rolled, as under infrared, and with an eye covered."""

from collections.abc import Callable, Iterator
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks.report import Table, goal, shares
from benchmarks.setting import Setting, grey, resized, warped
from edge_eyes.measure.scenes import with_noise
from edge_eyes.measure.scoring import eye_distance, eye_errors, percent, percent_within
from edge_eyes.picture import Picture

Pupils = NDArray[np.float64]
Change = Callable[[Picture, Pupils, np.random.Generator], tuple[Picture, Pupils]]


def half_size(picture: Picture, pupils: Pupils, _: np.random.Generator) -> tuple[Picture, Pupils]:
    return resized(picture, (picture.shape[1] // 2, picture.shape[0] // 2)), (pupils + 0.5) / 2 - 0.5


def dimmed(picture: Picture, pupils: Pupils, random: np.random.Generator) -> tuple[Picture, Pupils]:
    return with_noise(picture // 4, random), pupils


def rolled(picture: Picture, pupils: Pupils, random: np.random.Generator) -> tuple[Picture, Pupils]:
    height, width = picture.shape
    matrix = np.asarray(cv2.getRotationMatrix2D((width / 2, height / 2), random.choice([-30.0, 30.0]), 1), np.float64)
    return warped(picture, matrix, (width, height)), pupils @ matrix[:, :2].T + matrix[:, 2]


def bright_pupils(picture: Picture, pupils: Pupils, _: np.random.Generator) -> tuple[Picture, Pupils]:
    radius, painted = 0.04 * eye_distance(pupils), picture.astype(np.float32)
    rows, columns = np.ogrid[: picture.shape[0], : picture.shape[1]]
    for x, y in pupils:
        painted += (230 - painted) * np.clip(radius + 0.5 - np.hypot(columns - x, rows - y), 0, 1)
    return cast(Picture, painted.astype(np.uint8)), pupils


CHANGES: dict[str, Change] = {
    "half size": half_size,
    "a quarter as bright, with noise of sigma 4": dimmed,
    "rolled by 30 degrees, either way": rolled,
    "bright pupils painted in": bright_pupils,
}


def measure_degraded(setting: Setting) -> Iterator[Table]:
    labels, originals = setting.dataset("bioid")
    greys, rows = [grey(picture) for picture in originals], []
    for name, change in CHANGES.items():
        random = np.random.default_rng(0)
        changed = [change(picture, pupils, random) for picture, pupils in zip(greys, labels.pupils(), strict=True)]
        pictures, truth = [picture for picture, _ in changed], np.array([pupils for _, pupils in changed])
        ours = setting.errors(pictures, truth)
        theirs = eye_errors(setting.peers.pupils("mediapipe-image", pictures), truth)
        gap = percent_within(theirs, [0.10])[0] - percent_within(ours, [0.10])[0]
        rows.append([name, shares(ours), shares(theirs), goal(gap, "at most", 2, " behind at 0.10")])
    yield Table("degraded", ["BioID, % within 0.025 / 0.05 / 0.10", "edge-eyes", "MediaPipe", "goal"], rows)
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
            f"{percent([eye.closed is None for eye in eyes]):.1f}",
        ]
        for name, eyes in (("covered", [f.right_eye for f in faces]), ("in sight", [f.left_eye for f in faces]))
    ]
    title = f"BioID with a disc over one eye; {len(faces)} of {len(pictures)} faces found"
    return Table("covered", [title, "median confidence", "% with `closed` None"], rows)
