"""Blinks against the marked ones, and sleep: a clip held on a frame with the eyes shut."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.peers import BLINK_SCORE
from benchmarks.report import Table
from benchmarks.setting import Faces, Setting
from edge_eyes.measure.labels import read_table
from edge_eyes.measure.scenes import Shot, clip_shots, with_noise
from edge_eyes.measure.tables import figure
from edge_eyes.results import Event
from edge_eyes.sources.base import USUAL_FPS

SLACK = 0.07  # seconds by which a blink may miss a marked one
HELD_FOR, HELD_NOISE = 3.0, 2.0
PEER_ASLEEP_AFTER = 1.5  # seconds. MediaPipe has no events: its shorter closures are its blinks

Span = tuple[float, float]


class Outcome(NamedTuple):
    marked: int
    found: int
    reported: int
    right: int
    asleep: bool


def measure_blinks(setting: Setting) -> Iterator[Table]:
    ours, with_long, theirs = [], [], []
    for name, marks in _marks(setting).items():
        clip = list(clip_shots(setting.folder("blinks") / name))
        spans, sleep = [mark[:2] for mark in marks], _asleep(clip, max(mark[2] for mark in marks))
        closures = [(e.kind, (e.time - (e.duration or 0), e.time)) for e in _events(setting, clip) if "blink" in e.kind]
        blinks = [span for kind, span in closures if kind == "blink"]
        with_long.append(match_blinks(spans, [span for _, span in closures], False))
        ours.append(match_blinks(spans, blinks, any(event.kind == "eyes_shut" for event in _events(setting, sleep))))
        if faces := setting.optional(setting.peers.faces_in_runs, "mediapipe-video", [clip, sleep]):
            ended = [span for span in _closures(clip, faces[: len(clip)]) if span[1] < clip[-1].time]
            blinks = [(start, end) for start, end in ended if end - start < PEER_ASLEEP_AFTER]
            asleep = any(end - start >= PEER_ASLEEP_AFTER for start, end in _closures(sleep, faces[len(clip) :]))
            theirs.append(match_blinks(spans, blinks, asleep))
    titles = [
        "% of the marked blinks that are reported",
        "% of the reported blinks that are marked",
        "% of the sleeps that are reported",
    ]
    corner = f"`blinks`: {len(ours)} clips, {sum(outcome.marked for outcome in ours)} blinks"
    rows = list(zip(titles, _cells(ours), _cells(theirs), strict=True))
    rows.insert(1, ("the same, `long_blink` included", _cells(with_long)[0], _cells(theirs)[0]))
    yield Table("blinks", [corner, "edge-eyes", "MediaPipe"], rows)


def _marks(setting: Setting) -> dict[str, list[tuple[float, float, float]]]:
    cells, marks = read_table(setting.folder("blinks") / "labels.csv", key="clip")[0], defaultdict(list)
    for clip, start, end, shut_at in zip(*(cells[name] for name in ("clip", "start", "end", "shut_at")), strict=True):
        marks[clip].append((float(start), float(end), float(shut_at or 0)))  # a half blink has none
    return marks


def _asleep(clip: list[Shot], shut_at: float) -> list[Shot]:
    last, random = int(np.argmin([abs(shot.time - shut_at) for shot in clip])), np.random.default_rng(0)
    picture, time = clip[last]
    frames = range(1, round(HELD_FOR * USUAL_FPS) + 1)
    return clip[: last + 1] + [Shot(with_noise(picture, random, HELD_NOISE), time + n / USUAL_FPS) for n in frames]


def _events(setting: Setting, shots: list[Shot]) -> Iterator[Event]:
    tracker = setting.tracker()
    for picture, time in shots:
        tracker.update(picture, time)
        yield from tracker.events


def _closures(shots: list[Shot], faces: Faces) -> Iterator[Span]:
    """By the mean of the two eyes' scores."""
    openness = [((face.right_eye.openness or 0) + (face.left_eye.openness or 0)) / 2 if face else 1 for face in faces]
    shut = [1 - share > BLINK_SCORE for share in openness]
    for is_shut, run in itertools.groupby(zip(shut, shots, strict=True), key=lambda pair: pair[0]):
        times = [shot.time for _, shot in run]
        if is_shut:
            yield times[0], times[-1]


def match_blinks(marks: Sequence[Span], blinks: Sequence[Span], asleep: bool) -> Outcome:
    """One blink finds no more than one mark."""
    unfound, right = list(marks), 0
    for start, end in blinks:
        overlapping = [mark for mark in marks if start <= mark[1] + SLACK and mark[0] - SLACK <= end]
        right += bool(overlapping)
        if fresh := [mark for mark in overlapping if mark in unfound]:
            unfound.remove(fresh[0])
    return Outcome(len(marks), len(marks) - len(unfound), len(blinks), right, asleep)


def _cells(outcomes: list[Outcome]) -> list[str]:
    marked, found, reported, right, asleep = np.sum([Outcome(0, 0, 0, 0, False), *outcomes], axis=0)
    fractions = (found, marked), (right, reported), (asleep, len(outcomes))
    return [figure(100 * part / whole if whole else None) for part, whole in fractions]
