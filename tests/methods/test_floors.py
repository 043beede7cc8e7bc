"""Accuracy floors of the built-in cascade. docs/benchmarks.md has the measured figures."""

import csv
import functools
import math
from collections import defaultdict

import numpy as np
import pytest

import edge_eyes
from benchmarks.accuracy import blinks, gaze, pupils, real_life, steadiness
from benchmarks.peers import Peers
from benchmarks.setting import Setting
from edge_eyes.measure.evaluation import collect_answers, score
from edge_eyes.measure.labels import PUPIL_COLUMNS, read_labels
from edge_eyes.measure.scenes import clip_shots, thinned
from edge_eyes.methods.pupil_error import eye_distance, eye_errors, pupils_of
from edge_eyes.sources.images import read_picture


@pytest.fixture(scope="module")
def report(dataset):
    def scored(name):
        labels = read_labels(dataset(name))
        return score(labels, collect_answers(labels, lambda picture, count: edge_eyes.locate(picture, max_faces=count)))

    return scored


@pytest.mark.parametrize(
    ("name", "floors"),
    [("bioid", (80.1, 97.2, 99.7)), ("fgnet", (80, 94.5, 99.2)), ("scut", (60.4, 94, 99)), ("london", (93, 100, 100))],
)
def test_pupils_are_exact_and_open_eyes_are_open(report, name, floors):
    figures = report(name)
    shares = [figures["percent_within"][threshold] for threshold in ("0.025", "0.05", "0.1")]
    assert all(share >= floor for share, floor in zip(shares, floors, strict=True)), shares
    if name in ("scut", "london"):
        assert figures["percent_open_called_closed"] <= 2


def test_scenes_without_faces_yield_next_to_none(report):
    assert report("no-face-test")["false_faces"] <= 2


def test_closed_eyes_are_closed(report):
    assert report("closed-eyes")["percent_shut_called_closed"] >= 92


def test_yaw_and_pitch_are_within_five_degrees(report):
    figures = report("fairface-val")
    assert max(figures["mean_yaw_error"], figures["mean_pitch_error"]) <= 5


@pytest.fixture(scope="module")
def benchmark(shared, tmp_path_factory):
    """benchmark(section, start) is our figures in the first row whose title starts so."""
    cache = tmp_path_factory.mktemp("benchmarks")
    setting = Setting(shared, cache, Peers(None, shared / "peers", cache, wanted=False), None, quick=True)
    rows = functools.cache(lambda section: next(section(setting)).rows)

    def figures(section, start):
        cells = next(row[1:] for row in rows(section) if row[0].startswith(start))
        return [float(text) for cell in cells for text in cell.split(" / ") if text != "-"]

    return figures


def at_least(floor):
    return floor, math.inf


def at_most(ceiling):
    return 0, ceiling


ANY = 0, math.inf
LIMITS = [
    (blinks.measure_blinks, "% of the marked", [at_least(94)]),
    (blinks.measure_blinks, "% of the reported", [at_least(98)]),
    (blinks.measure_blinks, "% of the sleeps", [at_least(97)]),
    (real_life.measure_real_life, "`masks`", [at_least(95)]),
    (real_life.measure_real_life, "`sunglasses`", [at_least(96), at_most(1.3)]),
    (real_life.measure_real_life, "`winks`", [at_least(73), at_most(5)]),
    (real_life.measure_real_life, "`night`", [at_least(88), at_least(94)]),
    (real_life.measure_real_life, "`pose`: % found", [at_least(98)]),
    (real_life.measure_real_life, "`pose`: yaw", [at_most(10)]),
    (real_life.measure_real_life, "`drivers`", [at_least(90), at_most(2)]),
    (gaze.measure_gaze, "edge-eyes", [at_most(6.7), at_most(2.6)]),
    (pupils.measure_degraded, "rolled by 90", [ANY, ANY, at_least(98)]),
    (steadiness.measure_steadiness, "sliding at 20 px/s, change a frame of yaw", [at_most(0.04)]),
    (steadiness.measure_steadiness, "wander", [ANY, at_most(0.05)]),
]


@pytest.mark.parametrize(("section", "row", "limits"), LIMITS, ids=[row for _, row, _ in LIMITS])
def test_the_benchmarks_stay_within_their_limits(benchmark, section, row, limits):
    figures = benchmark(section, row)[: len(limits)]
    assert all(least <= figure <= most for figure, (least, most) in zip(figures, limits, strict=True)), figures


@pytest.mark.parametrize(("fps", "floor"), [(None, 0.98), (5, 0.95)])
def test_clips_are_followed_and_leave_no_phantom(shared, dataset, fps, floor):
    hits, scenes = [], read_labels(dataset("no-face-test")).images
    for number, clip in enumerate(sorted((shared / "data" / "video").glob("*.mp4"))):
        reference = defaultdict(list)
        for row in csv.DictReader(clip.with_suffix(".csv").read_text().splitlines()):
            reference[int(row["frame"])].append(np.float64([row[name] for name in PUPIL_COLUMNS]).reshape(2, 2))
        shots, tracker = list(clip_shots(clip)), edge_eyes.Tracker(3 if clip.stem == "three-people" else 1)
        frame_at = {shot.time: frame for frame, shot in enumerate(shots)}
        for picture, time in thinned(shots, fps) if fps else shots:
            found = [pupils_of(face) for face in tracker.update(picture, time)]
            assert not (found and clip.stem == "no-face")
            truths = [truth for truth in reference[frame_at[time]] if eye_distance(truth) >= 20]
            hits += [bool(found) and eye_errors(found, truth).min() <= 0.25 for truth in truths]
        scene = read_picture(scenes[number])
        tracker.update(scene, time + 0.03)
        assert tracker.update(scene, time + 0.06) == []
    assert np.mean(hits) >= floor


def test_the_reader_blinks_once(shared):
    results = edge_eyes.watch(video=shared / "data" / "video" / "blinks.mp4")
    (frame,) = [result.frame for result in results for event in result.events if event.kind == "blink"]
    assert 6 <= frame <= 9
