"""CPU time of frames that come back to back, as from a file, beside the peers on the same frames."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.peers import Runs, Times
from benchmarks.report import Table, beside
from benchmarks.setting import SINGLE_FACE_CLIPS, Setting, grey, resized
from edge_eyes.measure.bench import time_updates
from edge_eyes.measure.scenes import Shot, at_usual_rate, panning, with_noise
from edge_eyes.measure.tables import figure
from edge_eyes.measure.timing import timed
from edge_eyes.methods.registry import box_method, builtin_bundle
from edge_eyes.methods.viola_jones import find_boxes
from edge_eyes.picture import Picture
from edge_eyes.single_image import locate
from edge_eyes.tracking.tracker import Tracker

REPEATS = 3  # of our own runs, which are over so soon that one interruption would colour them
FRAMES_FOR_DETECTORS = 36  # YuNet and Viola-Jones keep nothing between frames, so a sample will do
QUICK_FRAMES = 10
BOX_MODELS = ("dct-mlp", "dct-mlp-one-stage", "clued", "clued-paper")


def measure_back_to_back(setting: Setting) -> Iterator[Table]:
    rows: list[list[str]] = []
    for cases in (_on_clips, _without_faces, _on_stills):
        with setting.if_possible():
            rows += cases(setting)
    header = ["CPU time, back to back, us", "edge-eyes", "MediaPipe", "cheaper by", "YuNet", "Viola-Jones"]
    yield Table("back-to-back", header, rows)


def _on_clips(setting: Setting) -> Iterator[list[str]]:
    clips = _sized(setting, [setting.clip(name) for name in SINGLE_FACE_CLIPS])
    ours, theirs = _our_times(setting, clips), _their_times(setting, clips)
    in_grey = _our_times(setting, [[Shot(grey(picture), time) for picture, time in clip] for clip in clips])
    yield _medians("tracked frame, BGR, median", ours, theirs)
    yield _medians("tracked frame, grey, median", in_grey, theirs)
    yield _means("single-face clips with their searches, mean", ours, theirs) + _detectors(setting, clips)

    margins, clip = ((0, 0), (240, 240), (0, 0)), clips[SINGLE_FACE_CLIPS.index("blinks")][:45]
    large = [[Shot(np.pad(resized(picture, (1440, 1080)), margins, "edge"), time) for picture, time in clip]]
    yield _medians("tracked frame at 1080p, BGR, median", _our_times(setting, large), _their_times(setting, large))
    crowd = [[Shot(_three_of(picture), time) for picture, time in clip]]
    ours, theirs = _our_times(setting, crowd, 3), _their_times(setting, crowd, "mediapipe-video-three")
    yield _medians("three tracked faces at 640x480, median", ours, theirs)
    crowd = _sized(setting, [setting.clip("three-people")[:300]])
    ours, theirs = _our_times(setting, crowd, 3), _their_times(setting, crowd, "mediapipe-video-three")
    yield [*_means("`three-people` at 640x480 with its searches, mean", ours, theirs), "-", "-"]


def _without_faces(setting: Setting) -> Iterator[list[str]]:
    random, wide = np.random.default_rng(0), setting.empty_pictures((400, 240))[::4]
    pans = [list(at_usual_rate(picture for scene in wide for picture in panning(scene, 320, 20)))]
    stills = [list(at_usual_rate(with_noise(s, random) for _ in range(150))) for s in setting.empty_pictures()[::40]]
    for case, runs in (
        ("moving scene with no face, mean", pans),
        ("still scene with no face, under noise, mean", stills),
    ):
        runs = _sized(setting, runs)
        yield _means(case, _our_times(setting, runs), _their_times(setting, runs)) + _detectors(setting, runs)


def _on_stills(setting: Setting) -> Iterator[list[str]]:
    (bioid,) = runs = _sized(setting, [list(at_usual_rate(setting.dataset("bioid")[1][::4]))])
    find = partial(locate, max_faces=1, model=setting.bundle)
    times = np.median([[timed(find, shot.picture)[1] for shot in bioid] for _ in range(REPEATS)], axis=0)
    ours, theirs = Times(times, times > 0), _their_times(setting, runs, "mediapipe-image")
    yield _means("`locate` on BioID, against image mode, mean", ours, theirs) + _detectors(setting, runs)


def measure_method_speed(setting: Setting) -> Iterator[Table]:
    (clip,) = _sized(setting, [setting.clip("blinks")])
    theirs = _their_times(setting, [clip])
    mediapipe = theirs and _tracked_median(theirs)
    boxed = [(shot.picture, boxes[0]) for shot in clip[::3] if (boxes := find_boxes(shot.picture))]
    rows = []
    for model in BOX_MODELS:
        if method := box_method(builtin_bundle(model)):
            times = [timed(method.pupils, picture, box)[1] for picture, box in boxed * 5]
            rows.append([f"{model}, given the box, median", *beside(float(np.median(times)), mediapipe, ",.1f")])
    for model in ("dct-mlp", "clued"):
        for detector, shots in (("builtin", clip), ("viola-jones", clip[::10])):
            time_updates(Tracker(model=model, detector=detector), shots[:2])  # loads the kernels
            times = [update.microseconds for update in time_updates(Tracker(model=model, detector=detector), shots)]
            case = f"{model}, whole frame with {detector}, mean"
            rows.append([case, *beside(float(np.mean(times)), mediapipe, ",.1f")])
    header = ["`blinks.mp4` back to back, CPU time, us", "edge-eyes", "MediaPipe's median", "cheaper by"]
    yield Table("method-speed", header, rows)


def _three_of(picture: Picture) -> Picture:
    """The middle of the picture, three times on a VGA frame. MediaPipe finds no faces much smaller than these."""
    frame = np.zeros((480, 640, 3), np.uint8)
    frame[80:400, :639] = np.hstack([resized(picture[:200, 94:227], (213, 320))] * 3)
    return frame


def _sized(setting: Setting, runs: list[list[Shot]]) -> list[list[Shot]]:
    return [run[:QUICK_FRAMES] for run in runs] if setting.quick else runs


def _our_times(setting: Setting, runs: Runs, faces: int = 1) -> Times:
    """Each frame's median time over the repeats. It is tracked if it held that many faces and sought no more."""
    repeats = [[update for run in runs for update in time_updates(setting.tracker(faces), run)] for _ in range(REPEATS)]
    tracked = np.array([update.state == "tracking" and len(update.faces) == faces for update in repeats[0]])
    return Times(np.median([[update.microseconds for update in repeat] for repeat in repeats], axis=0), tracked)


def _their_times(setting: Setting, runs: Runs, peer: str = "mediapipe-video") -> Times | None:
    return setting.optional(setting.peers.times, peer, runs)


def _tracked_median(times: Times) -> float:
    return float(np.median(times.microseconds[times.tracked]))


def _medians(case: str, ours: Times, theirs: Times | None) -> list[str]:
    return [case, *beside(_tracked_median(ours), theirs and _tracked_median(theirs), ",.1f"), "-", "-"]


def _means(case: str, ours: Times, theirs: Times | None) -> list[str]:
    return [case, *beside(ours.microseconds.mean(), theirs and theirs.microseconds.mean(), ",.1f")]


def _detectors(setting: Setting, runs: Runs) -> list[str]:
    shots = [shot for run in runs for shot in run]
    sample = _sized(setting, [shots[:: max(1, len(shots) // FRAMES_FOR_DETECTORS)]])
    times = (_their_times(setting, sample, peer) for peer in ("yunet", "viola-jones"))
    return [figure(of_peer and of_peer.microseconds.mean(), ",.0f") for of_peer in times]
