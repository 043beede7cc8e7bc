"""A training run: its scenes, and then each network in turn."""

import logging
import shutil
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch

from edge_eyes.errors import InputError
from edge_eyes.methods.cascade.layout import FACE, FINDER, FINDERS, Layout
from edge_eyes.methods.registry import choose_bundle
from edge_eyes.models.bundle import Bundle
from edge_eyes_lab.cascade import tuning
from edge_eyes_lab.cascade.album import Album, make_album
from edge_eyes_lab.cascade.fit import fit, optimisers_for
from edge_eyes_lab.cascade.locks import claimed
from edge_eyes_lab.cascade.net import Net, random_graph
from edge_eyes_lab.cascade.outputs import graph_in, outputs_of, units_of
from edge_eyes_lab.cascade.plan import Plan
from edge_eyes_lab.cascade.recipe import RECIPES, SCENES
from edge_eyes_lab.cascade.tasks import EyeTask, FaceTask, FinderTask, Task
from edge_eyes_lab.cascade.trained import Trained, load_trained, save_trained, trained_path
from edge_eyes_lab.faces.portraits import Photo, list_photos, load_scenery
from edge_eyes_lab.layers import Graph

log = logging.getLogger(__name__)

CALIBRATION_BATCHES = 12
LEAST_SCENES, LEAST_STEPS = 300, 20


def train(plan: Plan, run: Path, only: Sequence[str] | None = None) -> None:
    """Train whichever networks the run folder still lacks. Processes that do so together share the work."""
    # The networks are too small to gain from threads, and one thread makes a run repeatable.
    torch.set_num_threads(1)
    cv2.setNumThreads(0)
    names = plan.networks()
    if unknown := set(only or ()) - set(names):
        raise InputError(f"there is no network {min(unknown)!r}: choose from {', '.join(names)}")
    plan.check_folder(run)
    wanted = [name for name in names if name in (only or names) and not trained_path(run, name).exists()]
    if not wanted:
        log.info("%s is trained already", run)
        return
    photos = [photo for folder in plan.faces for photo in list_photos(Path(folder))]
    scenery = load_scenery([*map(Path, plan.no_faces)])
    plan.record(run)
    if not (scenery or plan.base):
        log.warning("without --no-faces, expect false faces")
    count = (tuning.SCENES if plan.base else SCENES) * min(plan.effort, 1)
    album = make_album(photos, scenery, max(round(count), LEAST_SCENES), plan.seed, run / "scenes")
    taught = tuning.taught_outputs([photo.labelled() for photo in photos], bool(scenery)) if plan.base else ()
    if taught:
        log.info("teaching %s; the rest stays as it is", ", ".join(ending.strip("_") for ending in taught))
    for waits in (False, True):
        for name in wanted:
            if name == FACE and not trained_path(run, FINDER).exists():
                if waits:
                    raise InputError("the face network learns from the finder's mistakes: train the finder first")
                continue
            with claimed(trained_path(run, name), waits) as is_mine:
                if is_mine:
                    task = _task(name, plan.layout(), album, run)
                    net = (
                        _tuned(plan, name, task, taught, run)
                        if plan.base
                        else _from_scratch(plan, name, task, photos, run)
                    )
                    _save(net, task, plan.seed, run, name)
    if all(trained_path(run, name).exists() for name in names):
        shutil.rmtree(run / "scenes", ignore_errors=True)  # gigabytes, and another process may be removing them too


def _from_scratch(plan: Plan, name: str, task: Task, photos: Sequence[Photo], run: Path) -> Net:
    recipe, layout = RECIPES[name], plan.layout()
    random = np.random.default_rng([plan.seed, list(RECIPES).index(name)])
    net = _net(random_graph(recipe, task.input_shapes, len(task.names), random), layout, name)
    # What the labels leave out, such as lids and gaze, is learned from a model that knows it.
    is_whole = all({"right_upper_x", "yaw", "gaze_yaw", "mouth_open"} <= set(photo.labels.numbers) for photo in photos)
    teacher = None if is_whole or name in FINDERS else _teacher(choose_bundle("cascade", None), layout, name)
    steps = max(round(recipe.steps * plan.effort), LEAST_STEPS)
    fit(net, task, optimisers_for(net, recipe.rate), steps, plan.seed, run / f"{name}.pt", teacher)
    return net


def _tuned(plan: Plan, name: str, task: Task, taught: tuple[str, ...], run: Path) -> Net:
    net = _net(graph_in(choose_bundle("cascade", plan.base), name), plan.layout(), name)
    is_taught = [output.endswith(taught) for output in task.names]
    if any(is_taught):
        steps = max(round(tuning.STEPS * plan.effort), LEAST_STEPS)
        fit(net, task, [tuning.head_optimiser(net, is_taught)], steps, plan.seed, run / f"{name}.pt")
    return net


def _teacher(bundle: Bundle, layout: Layout, name: str) -> Net | None:
    is_alike = Layout.from_settings(bundle.settings).networks.get(name) == layout.networks[name]
    return _net(graph_in(bundle, name), layout, name) if is_alike else None


def _task(name: str, layout: Layout, album: Album, run: Path) -> Task:
    if name in FINDERS:
        return FinderTask(album, layout.finder)
    if name == FACE:
        finder, search = _net(load_trained(run, FINDER).graph, layout, FINDER), FinderTask(album, layout.finder)
        return FaceTask(
            album, layout.networks[name], lambda random: search.false_proposals(finder.predict, random, True)
        )
    return EyeTask(album, layout.networks[name], is_tracking=name == layout.tracker)


def _net(graph: Graph, layout: Layout, name: str) -> Net:
    return Net(graph, list(units_of(outputs_of(layout, name)).values()))


def _save(net: Net, task: Task, seed: int, run: Path, name: str) -> None:
    random = np.random.default_rng(seed)
    batches = [task.batch(random).inputs for _ in range(CALIBRATION_BATCHES)]
    save_trained(run, name, Trained(net.graph(), [np.vstack(values) for values in zip(*batches, strict=True)]))
