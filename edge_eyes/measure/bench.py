"""Measures one machine: a live frame, each stage, each state of the tracker, each method, start-up and memory."""

import itertools
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edge_eyes.errors import InputError
from edge_eyes.measure import scenes
from edge_eyes.measure.machine import describe_machine
from edge_eyes.measure.runs import FORMAT, PAPER_FPS
from edge_eyes.measure.scenes import Shot
from edge_eyes.measure.timing import summarise_times, timed, watch_start
from edge_eyes.methods.registry import box_method, builtin_bundle, choose_bundle
from edge_eyes.methods.stages import cascade_stages
from edge_eyes.models.bundle import METHODS, Bundle
from edge_eyes.picture import Picture
from edge_eyes.results import Face
from edge_eyes.single_image import locate
from edge_eyes.sources.base import USUAL_FPS
from edge_eyes.tracking.tracker import Tracker

PATIENCE = 1.5  # seconds for one measurement, so that a slow detector or board gives fewer samples, not a long wait
FEWEST_SAMPLES = 10
EMPTY_FRAMES = 90
STARTS = 3
LIVE_SECONDS = 4  # at each rate


class Update(NamedTuple):
    faces: list[Face]
    state: str
    microseconds: float


def time_updates(tracker: Tracker, shots: Iterable[Shot], patience: float | None = None) -> list[Update]:
    updates, began = [], time.process_time()
    for picture, seconds in shots:
        faces, microseconds = timed(tracker.update, picture, seconds)
        updates.append(Update(faces, tracker.state, microseconds))
        if patience and len(updates) >= FEWEST_SAMPLES and time.process_time() - began > patience:
            break
    return updates


def paced(shots: Sequence[Shot]) -> Iterator[Shot]:
    """Each shot at its own time, as a camera gives them. The CPU's caches go cold in between."""
    began = time.monotonic() - shots[0].time
    for shot in shots:
        time.sleep(max(0.0, began + shot.time - time.monotonic()))
        yield shot


def run_bench(clip: Path | None, frames: int, options: dict[str, Any]) -> dict[str, Any]:
    """`options` are the tracker's method, detector, model and min_eye_distance."""
    bundle = choose_bundle(options["method"], options["model"])
    options = options | {"method": None, "model": bundle}
    source = scenes.clip_shots(clip) if clip else scenes.demo_shots(frames)
    shots = scenes.replayed(scenes.held_in_memory(source, frames), frames)
    height, width = shots[0].picture.shape[:2]
    time_updates(Tracker(**options), shots[:FEWEST_SAMPLES])  # loads the kernels
    updates = time_updates(Tracker(**options), shots, PATIENCE)
    with_face = next((shot.picture for shot, update in zip(shots, updates, strict=False) if update.faces), None)
    stages = {} if with_face is None else _stages(with_face, bundle, options)
    report = {
        "format": FORMAT,
        "settings": {
            "method": bundle.method,
            "model": bundle.version,
            "detector": options["detector"],
            "frames": f"{clip.name if clip else 'demo'}, {width}x{height} BGR",
        },
        "live": {f"{fps:g} fps": _live(shots, fps, options) for fps in (USUAL_FPS, PAPER_FPS)},
        "stages": {name: _time_repeatedly(call, frames) for name, call in stages.items()},
        "states": _by_state(updates + _without_a_face(width, height, options)),
        "methods": {
            name: _frame_rates(shots, options | {"model": bundle if name == bundle.method else builtin_bundle(name)})
            for name in METHODS
        },
    }
    del shots
    return report | _start_up(bundle, options["detector"]) | {"machine": describe_machine()}


def _live(shots: list[Shot], fps: float, options: dict[str, Any]) -> dict[str, float]:
    """Of every frame but the first, in which the face is found. The shots are taken as 30 a second."""
    step = round(USUAL_FPS / fps)
    run = [Shot(shot.picture, index / fps) for index, shot in enumerate(shots[::step][: round(LIVE_SECONDS * fps)])]
    times = [update.microseconds for update in time_updates(Tracker(**options), paced(run), PATIENCE)]
    summary = summarise_times(times[1:] or times)
    return summary | {"percent_of_core": round(summary["mean_us"] * fps / 1e4, 4)}


def _stages(picture: Picture, bundle: Bundle, options: dict[str, Any]) -> dict[str, Callable[[], object]]:
    stages: dict[str, Callable[[], object]] = {}
    if options["detector"] == "viola-jones":
        from edge_eyes.methods.viola_jones import find_boxes

        stages["Viola-Jones, whole frame"] = partial(find_boxes, picture)
    whole = partial(locate, picture, max_faces=1, **options)
    if method := box_method(bundle):
        for face in whole():
            stages["pupils, given the box"] = partial(method.pupils, picture, face.box)
    elif locate(picture, model=bundle):
        stages |= cascade_stages(picture, bundle)
    return stages | {"locate, all stages": whole}


def _time_repeatedly(call: Callable[[], object], count: int) -> dict[str, float]:
    first = timed(call)[1]
    count = min(count, max(FEWEST_SAMPLES, int(PATIENCE * 1e6 / (first + 1))))
    return summarise_times([timed(call)[1] for _ in range(count)])


def _without_a_face(width: int, height: int, options: dict[str, Any]) -> list[Update]:
    """A pan, which has to be searched, and then a still scene with sensor noise."""
    scene, random = scenes.empty_scene(2 * width, height), np.random.default_rng(0)
    still = (scenes.with_noise(scene[:, :width], random) for _ in itertools.count())
    updates = []
    for pictures in (scenes.panning(scene, width, EMPTY_FRAMES), still):
        shots = scenes.held_in_memory(scenes.at_usual_rate(pictures), EMPTY_FRAMES)
        updates += time_updates(Tracker(**options), shots, PATIENCE)
    return [update for update in updates if not update.faces]


def _by_state(updates: Sequence[Update]) -> dict[str, dict[str, float]]:
    times = defaultdict(list)
    for update in updates:
        times[update.state].append(update.microseconds)
    return {state: summarise_times(times[state]) for state in ("tracking", "searching", "idle") if state in times}


def _frame_rates(shots: list[Shot], options: dict[str, Any]) -> dict[str, float] | None:
    """The slow rate gets a run of its own, since faces move further between its frames. None for CLUED on grey."""
    try:
        time_updates(Tracker(**options), shots[:1])
        runs = [time_updates(Tracker(**options), run, PATIENCE) for run in (shots, scenes.thinned(shots, PAPER_FPS))]
    except InputError:
        if options["model"].method == "clued":
            return None
        raise
    fast, slow = (statistics.fmean(update.microseconds for update in run) for run in runs)
    return {"fps": round(1e6 / fast, 1), "percent_of_core_at_5_fps": round(slow * PAPER_FPS / 1e4, 4)}


def _start_up(bundle: Bundle, detector: str) -> dict[str, float | None]:
    """Of `run --demo`. Naming the model keeps these starts out of an installed model's trial."""
    command = [sys.executable, "-m", "edge_eyes", "run", "--demo", "--model", str(bundle.path), "--detector", detector]
    # The median passes over a first start that has to compile.
    starts = [watch_start(command) for _ in range(STARTS - 1)] + [watch_start(command, lines=20)]
    return {
        "start_s": round(statistics.median(start.seconds for start in starts), 3),
        "peak_memory_mb": starts[-1].peak_memory_mb,
    }
