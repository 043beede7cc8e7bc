"""A training run: its folder, and the order in which the networks learn."""

import json
import logging
from dataclasses import asdict, dataclass
from pathlib import Path

import cv2
import numpy as np
import torch

from edge_eyes.errors import InputError
from edge_eyes.methods.registry import choose_bundle
from edge_eyes.models.bundle import Bundle
from edge_eyes_lab.cascade.fit import fit
from edge_eyes_lab.cascade.format1 import NETWORKS, PatchSpec, view_of
from edge_eyes_lab.cascade.lessons import EyeLesson, FaceLesson, FinderLesson, Lesson
from edge_eyes_lab.cascade.net import Net, random_layers
from edge_eyes_lab.cascade.portraits import load_portraits, load_scenery
from edge_eyes_lab.cascade.recipe import EYE_SPREADS, FINE_TUNING_RATE, FINE_TUNING_SHARE, RECIPES, SCENES
from edge_eyes_lab.cascade.scenes import Scenes, render_scenes
from edge_eyes_lab.cascade.trained import Trained, load_trained, save_trained, trained_path
from edge_eyes_lab.tflite import read_layers

log = logging.getLogger(__name__)

RUN_FORMAT = 1
CALIBRATION_BATCHES = 16


@dataclass(frozen=True)
class Plan:
    """All that decides a run's result."""

    faces: list[str]
    no_faces: list[str]
    base: str | None  # the bundle to fine-tune
    effort: float
    seed: int


def train(plan: Plan, run: Path, only: list[str] | None = None) -> None:
    """Train whichever networks the run folder still lacks."""
    # The networks are too small to gain from threads, and one thread makes a run repeatable.
    torch.set_num_threads(1)
    cv2.setNumThreads(0)
    base = choose_bundle("cascade", plan.base) if plan.base else None
    _check_folder(run, plan)
    wanted = [name for name in NETWORKS if name in (only or NETWORKS) and not trained_path(run, name).exists()]
    if not wanted:
        log.info("%s is trained already", run)
        return
    portraits, scenery = load_portraits([*map(Path, plan.faces)]), load_scenery([*map(Path, plan.no_faces)])
    run.mkdir(parents=True, exist_ok=True)
    (run / "run.json").write_text(json.dumps({"format": RUN_FORMAT, **asdict(plan)}, indent=1), encoding="utf-8")
    if not scenery:
        log.warning(
            "without --no-faces, " + ("the finder and face networks stay as they are" if base else "expect false faces")
        )
    # What the labels leave out, such as lids and pose, is learned from a model that knows it.
    is_partial = not all(portrait.outlined and np.isfinite(portrait.yaw + portrait.pitch) for portrait in portraits)
    tutor = (base or choose_bundle("cascade", None)) if is_partial else None
    share = plan.effort * (FINE_TUNING_SHARE if base else 1)
    scenes = render_scenes(portraits, scenery, max(round(SCENES * min(share, 1)), 500), plan.seed)
    for name in wanted:
        view = view_of(base, name) if base else RECIPES[name].view
        if name == "face" and not trained_path(run, "finder").exists():
            raise InputError("the face network learns from the finder's mistakes: train the finder first")
        lesson, random = _lesson(name, view, scenes, run), np.random.default_rng([plan.seed, NETWORKS.index(name)])
        net = _net_from(base, name) if base else Net(random_layers(RECIPES[name], random), view.units, normalised=True)
        if scenery or not base or name in EYE_SPREADS:
            steps, rate = max(round(RECIPES[name].steps * share), 20), FINE_TUNING_RATE if base else RECIPES[name].rate
            teacher = _net_from(tutor, name) if tutor and name != "finder" and view_of(tutor, name) == view else None
            fit(net, lesson, steps, rate, plan.seed, run / f"{name}.pt", teacher)
        samples = np.vstack([lesson.batch(random).inputs for _ in range(CALIBRATION_BATCHES)])
        save_trained(run, name, Trained(view, net.layers(), samples))


def _check_folder(run: Path, plan: Plan) -> None:
    record = run / "run.json"
    if record.exists():
        if record.read_text(encoding="utf-8") != json.dumps({"format": RUN_FORMAT, **asdict(plan)}, indent=1):
            raise InputError(f"{run} holds a run with other settings (see {record}): repeat those, or use a new folder")
    elif run.exists() and any(run.iterdir()):
        raise InputError(f"{run} is not empty, and is not a training run")


def _lesson(name: str, view: PatchSpec, scenes: Scenes, run: Path) -> Lesson:
    if name == "finder":
        return FinderLesson(scenes, view)
    if name == "face":
        trained = load_trained(run, "finder")
        finder, search = Net(trained.layers, trained.view.units, normalised=False), FinderLesson(scenes, trained.view)
        return FaceLesson(scenes, view, lambda random: search.false_proposals(finder.predict, random, corrected=True))
    return EyeLesson(scenes, view, EYE_SPREADS[name])


def _net_from(bundle: Bundle, name: str) -> Net:
    return Net(read_layers(bundle.files[f"{name}.tflite"]), view_of(bundle, name).units, normalised=False)
