"""Lids are scripted as the eye networks would read them, and pass through a whole track."""

import numpy as np
import pytest

from edge_eyes.methods import signals as fields
from edge_eyes.methods.geometry import Place
from edge_eyes.methods.landmarks import landmarks_at
from edge_eyes.methods.signals import optics_for
from edge_eyes.tracking.lids import Lids
from edge_eyes.tracking.track import Track

OPEN, NARROW, SHUT, HIDDEN = 0.32, 0.17, 0.05, None


class Person:
    def __init__(self, fps=30, window=60.0):
        record = landmarks_at(Place(160.0, 120.0, 50.0, 0.0))
        landmarks = record.view("f8")
        landmarks[fields.YAW :] = 0
        landmarks[fields.RIGHT :][:6], landmarks[fields.LEFT :][:6] = (
            (135, 100, 125, 100, 146, 100),
            (185, 100, 195, 100, 174, 100),
        )
        self.track, self.fps, self.frames, self.events = Track(1, record, Lids(1, window, 1.5)), fps, 0, []

    def hold(self, gap, seconds, left=...):
        for _ in range(round(seconds * self.fps)):
            for eye, own in ((fields.RIGHT, gap), (fields.LEFT, gap if left is ... else left)):
                self.track.landmarks.view("f8")[eye + fields.GAP :][:3] = (
                    (0.2, -6, 0) if own is None else (own, 6, np.clip(60 * (0.14 - own), -12, 6))
                )
            face = self.track.report(
                self.frames / self.fps, 1 / self.fps, 1.0, optics_for(240, 320, 62, 63), self.events
            )
            self.frames += 1
        return face

    def play(self, *spells):
        return [self.hold(*spell) for spell in spells][-1]

    @property
    def story(self):
        return [event.kind for event in self.events]


@pytest.mark.parametrize("fps", [10, 30, 120])
def test_a_blink_has_its_duration_at_any_frame_rate(fps):
    person = Person(fps)
    person.play((OPEN, 1), (SHUT, 0.2), (OPEN, 1))
    assert [(event.kind, event.duration) for event in person.events] == [("blink", pytest.approx(0.2))]


@pytest.mark.parametrize(
    "spells",
    [
        [(OPEN, 1), (SHUT, 0.6), (OPEN, 1)],
        [(OPEN, 1), (HIDDEN, 0.2), (OPEN, 1)],
        [(OPEN, 1), (SHUT, 0.1), (HIDDEN, 0.1), (OPEN, 1)],
        [(SHUT, 0.2), (OPEN, 1)],
        [(OPEN, 1), (SHUT, 0.2, OPEN), (OPEN, 1)],
    ],
    ids=["too long", "hidden", "hidden while shut", "shut from the start", "wink"],
)
def test_what_is_no_blink(spells):
    person = Person()
    person.play(*spells)
    assert person.story == []


def test_a_blink_caught_half_way_counts_and_lids_lowered_slowly_that_far_do_not():
    quick, slow = Person(), Person()
    quick.play((OPEN, 1), (0.165, 2 / 30), (OPEN, 1))
    slow.play((OPEN, 1), (0.2, 0.3), (0.165, 2 / 30), (OPEN, 1))
    assert (quick.story, slow.story) == (["blink"], [])


def test_openness_is_never_delayed():
    person = Person()
    assert person.hold(OPEN, 1).left_eye.openness > 0.9
    eye = person.hold(SHUT, 1 / 30).left_eye
    assert eye.closed
    assert eye.openness < 0.05
    assert eye.confidence < 0.3


def test_eyes_shut_from_the_first_frame_raise_the_event_once():
    person = Person()
    assert person.hold(SHUT, 120).perclos == pytest.approx(1)
    person.hold(OPEN, 1)
    assert person.story == ["eyes_shut", "eyes_opened"]
    assert [event.duration for event in person.events] == pytest.approx([1.5, 120], abs=0.04)


def test_a_flicker_does_not_put_off_the_alarm():
    person = Person()
    person.play((OPEN, 1), (SHUT, 1), (NARROW, 1 / 30), (SHUT, 0.6))
    assert person.story == ["eyes_shut"]


def test_a_droop_over_five_minutes_is_not_learned_as_open():
    person = Person(fps=10)
    person.play(*[(gap, 3) for gap in np.linspace(OPEN, 0.11, 100)])
    assert person.story == ["eyes_shut"]


@pytest.mark.parametrize("usual", [NARROW, 0.155])
def test_narrow_eyes_are_open_and_their_blinks_count(usual):
    person = Person()
    face = person.play((usual, 6), (0.135, 3), (usual, 1), (SHUT, 0.2), (usual, 1))
    assert person.story == ["blink"]
    assert face.perclos < 0.03
    assert face.right_eye.openness > 0.7


def test_rate_and_perclos_cover_their_window_and_leave_out_hidden_time():
    person = Person(window=20)
    face = person.play(*[(OPEN, 1.8), (SHUT, 0.2)] * 20, (OPEN, 0.5))
    assert (face.blink_rate, face.perclos) == pytest.approx((30, 0.1), rel=0.07)
    assert person.play((HIDDEN, 6), (OPEN, 0.5)).perclos == pytest.approx(0.1, rel=0.15)
    face = person.hold(OPEN, 21)
    assert (face.blink_rate, face.perclos) == (0, 0)


def test_eyes_hidden_for_a_whole_window_leave_no_stale_figures():
    assert Person(window=5).play((OPEN, 3), (SHUT, 1), (HIDDEN, 6))[-2:] == (None, None)


def test_sparse_frames_give_perclos_but_no_blink_rate():
    face = Person(fps=5).play((OPEN, 8), (SHUT, 2))
    assert face.blink_rate is None
    assert face.perclos == pytest.approx(0.2, abs=0.01)
