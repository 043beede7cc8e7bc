"""Gaze in degrees, as it comes and after nine targets; and eyes that look down, which must not be called shut."""

import itertools
from collections.abc import Iterator
from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray

from benchmarks.data import Missing, missing
from benchmarks.report import Table, figures
from benchmarks.setting import Faces, Setting, grey
from edge_eyes.measure.labels import Labels
from edge_eyes.measure.scenes import with_noise
from edge_eyes.measure.scoring import angles_between, gaze_of, percent
from edge_eyes.measure.tables import figure
from edge_eyes.methods.registry import builtin_bundle
from edge_eyes.models.bundle import MANIFEST, Bundle
from edge_eyes.picture import Picture
from edge_eyes.results import Point
from edge_eyes.single_image import locate
from edge_eyes_lab.faces.portraits import list_photos
from edge_eyes_lab.labelling.gaze import GazeModel
from edge_eyes_lab.render.head_model import load_head_model
from edge_eyes_lab.render.person import Casting, Outfit, can_be_worn
from edge_eyes_lab.render.pose import Pose
from edge_eyes_lab.render.renderer import Framing, render

STRIP_BOX = (85, 55, 150, 150)  # `gaze` shows only a strip from brows to nose; this is where its face would be
CALIBRATED_HEAD_YAWS = TARGET_YAWS = (-15, 0, 15)
RENDERED_DOWN = (10, 20, 30)  # degrees below the lens: the middle and the bottom of a screen, and a keyboard
RENDERED_PEOPLE = 250
AT_A_DESK = Framing(192, 192, 95.5, 80.0, 45.0)

Angles = NDArray[np.float64]  # (pictures, yaw and pitch)


def measure_gaze(setting: Setting) -> Iterator[Table]:
    labels, pictures = setting.dataset("gaze")
    answers = {
        "edge-eyes": np.array([gaze_of(face) for face in _strip_faces(pictures, setting.bundle)]),
        "Intel's gaze-estimation-adas-0002": setting.optional(_intel, setting, pictures),
        "always 0, 0": np.zeros((len(labels), 2)),
    }
    rows = [[name, *_cells(labels, angles)] for name, angles in answers.items()]
    yield Table("gaze", ["`gaze`, mean error in degrees", "as it comes", "after nine targets", "% answered"], rows)


def measure_looking_down(setting: Setting) -> Iterator[Table]:
    cases = {}
    with setting.if_possible():
        labels, pictures = setting.dataset("gaze")
        down = np.flatnonzero(labels.numbers["gaze_pitch"] < 0)
        cases[f"`gaze`, the {len(down)} that look 10 degrees down"] = [pictures[row] for row in down]
    with setting.if_possible():
        for degrees, pictures in zip(RENDERED_DOWN, _rendered_looking_down(setting), strict=True):
            cases[f"{len(pictures)} rendered heads that look {degrees} degrees down"] = pictures
    rows = [
        [title, _called_shut(setting.largest_faces(pictures)), _called_shut(setting.peer_faces(pictures))]
        for title, pictures in cases.items()
    ]
    yield Table("looking-down", ["% found / % of those called shut", "edge-eyes", "MediaPipe"], rows)


def _strip_faces(pictures: list[Picture], bundle: Bundle) -> Faces:
    found = (locate(p, max_faces=1, model=bundle) or locate(p, boxes=[STRIP_BOX], model=bundle) for p in pictures)
    return [next(iter(faces), None) for faces in found]


def _intel(setting: Setting, pictures: list[Picture]) -> Angles:
    """It finds nothing itself, so the built-in cascade gives it the eyes' corners and the head's pose."""
    file, cascade = setting.peers.model_file("gaze-estimation-adas-0002.xml"), builtin_bundle("cascade")

    def work() -> list[Point]:
        if not find_spec("openvino"):
            raise Missing("Intel's gaze model needs OpenVINO: pip install openvino")
        model, answers = GazeModel(file), []
        for picture, face in zip(pictures, _strip_faces(pictures, cascade), strict=True):
            if face:
                corners = [(e.inner or (e.x, e.y), e.outer or (e.x, e.y)) for e in (face.right_eye, face.left_eye)]
                answers.append(model.estimate(picture, np.mean(corners, axis=1), face.yaw or 0, face.pitch or 0)[:2])
            else:
                answers.append(gaze_of(None))
        return answers

    key = [file.with_suffix(".bin").read_bytes(), (cascade.path / MANIFEST).read_bytes()]
    return np.array(setting.peers.remembered("intel", key, pictures, work))


def _rendered_looking_down(setting: Setting) -> list[list[Picture]]:
    """For each of RENDERED_DOWN. The head takes up to half of the way, and three people in ten wear spectacles."""
    if not (file := setting.shared / "heads" / "head-model.npz").exists():
        raise missing(file, file.name)
    photos = [photo for photo in list_photos(setting.folder("fairface-val")) if can_be_worn(photo)][:RENDERED_PEOPLE]
    scenes = itertools.cycle(map(grey, setting.empty_pictures()))
    casting, random = Casting(load_head_model(file)), np.random.default_rng(0)
    pictures: list[list[Picture]] = [[] for _ in RENDERED_DOWN]
    for photo, scene in zip(photos, scenes, strict=False):
        person = casting.person(photo, Outfit(spectacles=random.random() < 0.3), scene, random)
        for degrees, shown in zip(RENDERED_DOWN, pictures, strict=True):
            yaw, pitch = random.normal(0, 8), -degrees * random.uniform(0, 0.5)
            pose = Pose(yaw, pitch, gaze_yaw=yaw + random.normal(0, 8), gaze_pitch=-degrees)
            shown.append(with_noise(render(casting, person, pose, scene, AT_A_DESK).picture, random, 2))
    return pictures


def _cells(labels: Labels, angles: Angles | None) -> list[str]:
    """No answer counts as 0, 0."""
    if angles is None:
        return ["-"] * 3
    truth, answers = labels.columns("gaze_yaw", "gaze_pitch"), np.nan_to_num(angles)
    errors = angles_between(answers, truth).mean(), after_nine_targets(labels, answers, truth)
    return [*(figure(error, ".2f") for error in errors), figure(percent(~np.isnan(angles[:, 0])))]


def after_nine_targets(labels: Labels, answers: Angles, truth: Angles) -> float:
    """For each person and head yaw, an affine map is fitted on nine pictures and scored on the other twelve."""
    people, errors = np.array(labels.texts["person"]), []
    terms, is_target = np.column_stack([answers, np.ones(len(answers))]), np.isin(truth[:, 0], TARGET_YAWS)
    for person, yaw in itertools.product(np.unique(people), CALIBRATED_HEAD_YAWS):
        sitting = (people == person) & (labels.numbers["yaw"] == yaw)
        mapping = np.linalg.lstsq(terms[sitting & is_target], truth[sitting & is_target], rcond=None)[0]
        errors.append(angles_between(terms[sitting & ~is_target] @ mapping, truth[sitting & ~is_target]))
    return float(np.concatenate(errors).mean())


def _called_shut(faces: Faces | None) -> str:
    """As for a tracker's events, that is every eye in sight."""
    if faces is None:
        return "-"
    lids = [{face.right_eye.closed, face.left_eye.closed} - {None} for face in faces if face]
    return figures([100 * len(lids) / len(faces), percent([told == {True} for told in lids])])
