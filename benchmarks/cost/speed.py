"""CPU time per frame beside the peers, on the same frames."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from benchmarks.report import Table, goal
from benchmarks.setting import SINGLE_FACE_CLIPS, Setting, grey, resized
from edge_eyes import locate
from edge_eyes.measure.bench import time_updates
from edge_eyes.measure.scenes import Shot, at_usual_rate, panning, with_noise
from edge_eyes.measure.timing import timed

REPEATS = 3  # of our own runs, which are over so soon that one interruption would colour them
FRAMES_FOR_DETECTORS = 12  # of each run; YuNet and Viola-Jones keep nothing between frames
Runs = Sequence[Sequence[Shot]]


def our_times(setting: Setting, runs: Runs, faces: int = 1) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Each frame's median time over the repeats, and whether it held that many faces and did not search for more."""
    repeats = [[update for run in runs for update in time_updates(setting.tracker(faces), run)] for _ in range(REPEATS)]
    tracked = np.array([update.state == "tracking" and len(update.faces) == faces for update in repeats[0]])
    return np.median([[update.microseconds for update in repeat] for repeat in repeats], axis=0), tracked


def measure_speed(setting: Setting) -> Iterator[Table]:
    def row(case: str, ours: float, mediapipe: float, least: int, detectors: list[str]) -> list[str]:
        ratio = mediapipe / ours
        return [
            case,
            f"{ours:.1f}",
            f"{mediapipe:.0f}",
            f"{ratio:.1f}x",
            goal(ratio, "at least", least, "x"),
            *detectors,
        ]

    clips = [setting.clip(name) for name in SINGLE_FACE_CLIPS]
    theirs, detectors = setting.peers.run("mediapipe-video", clips), _detector_times(setting, clips)
    with_face = float(np.median(theirs.microseconds[theirs.found]))
    times, tracked = our_times(setting, clips)
    grey_times, grey_tracked = our_times(
        setting, [[Shot(grey(picture), time) for picture, time in clip] for clip in clips]
    )
    rows = [
        row("tracked frame, BGR, median", float(np.median(times[tracked])), with_face, 100, ["-", "-"]),
        row("tracked frame, grey, median", float(np.median(grey_times[grey_tracked])), with_face, 100, ["-", "-"]),
        row("single-face clips with their searches, mean", times.mean(), theirs.microseconds.mean(), 50, detectors),
    ]
    for case, runs, least in (
        ("panning across no-face pictures, mean", _pans(setting), 4),
        ("still no-face scenes with noise, mean", _stills(setting), 20),
    ):
        mediapipe = setting.peers.run("mediapipe-video", runs).microseconds.mean()
        rows.append(row(case, our_times(setting, runs)[0].mean(), mediapipe, least, _detector_times(setting, runs)))
    bioid = list(at_usual_rate(setting.dataset("bioid")[1][::4]))
    find = partial(locate, max_faces=1, model=setting.bundle)
    ours = np.median([[timed(find, shot.picture)[1] for shot in bioid] for _ in range(REPEATS)], axis=0).mean()
    mediapipe = setting.peers.run("mediapipe-image", [bioid]).microseconds.mean()
    detectors = _detector_times(setting, [bioid, bioid[1:], bioid[2:]])
    rows.append(row("`locate` on BioID against image mode, mean", ours, mediapipe, 15, detectors))
    yield Table("speed", ["CPU time, us", "edge-eyes", "MediaPipe", "cheaper by", "goal", "YuNet", "Viola-Jones"], rows)
    yield _scaling(setting)


def _detector_times(setting: Setting, runs: Runs) -> list[str]:
    sample = [shot for run in runs for shot in run[:: max(1, len(run) // FRAMES_FOR_DETECTORS)]]
    return [f"{setting.peers.run(peer, [sample]).microseconds.mean():.0f}" for peer in ("yunet", "viola-jones")]


def _pans(setting: Setting) -> Runs:
    scenes = setting.empty_pictures((400, 240))[::4]
    return [list(at_usual_rate(picture for scene in scenes for picture in panning(scene, 320, 20)))]


def _stills(setting: Setting) -> Runs:
    random, scenes = np.random.default_rng(0), setting.empty_pictures()[::40]
    return [list(at_usual_rate(with_noise(scene, random) for _ in range(150))) for scene in scenes]


def _scaling(setting: Setting) -> Table:
    def median(shots: list[Shot], faces: int = 1) -> float:
        times, tracked = our_times(setting, [shots], faces)
        return float(np.median(times[tracked]))

    clip = setting.clip("blinks")[:90]
    margins = ((0, 0), (240, 240), (0, 0))
    large = median([Shot(np.pad(resized(picture, (1440, 1080)), margins, "edge"), time) for picture, time in clip])
    small = median(clip)
    crowd = [Shot(np.hstack([picture] * 3), time) for picture, time in clip]
    first = median(crowd)
    further = (median(crowd, 3) - first) / 2
    rows = [
        [case, f"{cost:.1f}", f"{base:.1f}", f"{cost / base:.2f}x", goal(cost / base, "at most", most, "x")]
        for case, cost, base, most in (
            ("1080p, against the same frames at QVGA", large, small, 2),
            ("each further face of three, against the first", further, first, 1),
        )
    ]
    return Table("scaling", ["tracked frame, median", "us", "against, us", "ratio", "goal"], rows)
