import numpy as np
import pytest
from actor_rig import HIDDEN, NARROW, OPEN, SHUT, Actor, speech


@pytest.mark.parametrize("fps", [10, 30, 120])
def test_a_blink_has_its_duration_at_any_frame_rate(fps):
    person = Actor(fps)
    person.play((OPEN, 1), (SHUT, 0.2), (OPEN, 1))
    assert [(event.kind, event.duration) for event in person.events[1:]] == [("blink", pytest.approx(0.2))]


@pytest.mark.parametrize(
    "spells",
    [
        [(OPEN, 1), (HIDDEN, 0.2), (OPEN, 1)],
        [(OPEN, 1), (SHUT, 0.1), (HIDDEN, 0.1), (OPEN, 1)],
        [(SHUT, 0.2), (OPEN, 1)],
        [(OPEN, 1), (SHUT, 0.2, OPEN), (OPEN, 1)],
    ],
    ids=["hidden", "hidden while shut", "shut from the start", "wink"],
)
def test_what_is_no_blink(spells):
    person = Actor()
    person.play(*spells)
    assert person.story == []


def test_a_blink_caught_half_way_counts_and_lids_lowered_slowly_that_far_do_not():
    quick, slow = Actor(), Actor()
    quick.play((OPEN, 1), (0.165, 2 / 30), (OPEN, 1))
    slow.play((OPEN, 1), (0.2, 0.3), (0.165, 2 / 30), (OPEN, 1))
    assert (quick.story, slow.story) == (["blink"], [])


@pytest.mark.parametrize("sigma", [0, 0.01, 0.02, 0.03])
def test_neither_noisy_lids_nor_a_look_down_are_half_done_blinks(sigma):
    person, noise = Actor(), np.random.default_rng(0)
    person.hold(30, gap=lambda _: noise.normal(OPEN, sigma))
    person.play((0.19, 0.4), (OPEN, 1))
    assert person.story == []


def test_lids_that_rise_slowly_after_a_blink_make_no_second_one():
    person = Actor()
    person.play((OPEN, 1), (0.22, 1 / 30), (SHUT, 0.1), (0.21, 0.1), (0.27, 0.1), (OPEN, 1))
    assert person.story == ["blink"]


def test_openness_is_never_delayed():
    person = Actor()
    assert person.hold(1).left_eye.openness > 0.9
    eye = person.hold(1 / 30, gap=SHUT).left_eye
    assert eye.closed
    assert eye.openness < 0.05
    assert eye.confidence < 0.3


def test_eyes_shut_from_the_first_frame_raise_the_event_once():
    person = Actor()
    assert person.hold(120, gap=SHUT).perclos == pytest.approx(1)
    person.hold(1)
    assert person.story == ["eyes_shut", "eyes_opened"]
    assert [event.duration for event in person.events[1:]] == pytest.approx([1.5, 120], abs=0.04)


def test_a_flicker_does_not_put_off_the_alarm():
    person = Actor()
    person.play((OPEN, 1), (SHUT, 1), (NARROW, 1 / 30), (SHUT, 0.6))
    assert person.story == ["eyes_shut"]


def test_a_droop_over_five_minutes_is_not_learned_as_open():
    person = Actor(fps=10)
    person.play(*[(gap, 3) for gap in np.linspace(OPEN, 0.11, 100)])
    assert person.story == ["eyes_shut"]


@pytest.mark.parametrize("usual", [NARROW, 0.155])
def test_narrow_eyes_are_open_and_their_blinks_count(usual):
    person = Actor()
    face = person.play((usual, 6), (0.135, 3), (usual, 1), (SHUT, 0.2), (usual, 1))
    assert person.story == ["blink"]
    assert face.perclos < 0.03
    assert face.right_eye.openness > 0.7


def test_rate_and_perclos_cover_their_window_and_leave_out_hidden_time():
    person = Actor(perclos_window=20)
    face = person.play(*[(OPEN, 1.8), (SHUT, 0.2)] * 20, (OPEN, 0.5))
    assert (face.blink_rate, face.perclos) == pytest.approx((30, 0.1), rel=0.07)
    assert person.play((HIDDEN, 6), (OPEN, 0.5)).perclos == pytest.approx(0.1, rel=0.15)
    face = person.hold(21)
    assert (face.blink_rate, face.perclos) == (0, 0)


def test_eyes_hidden_for_a_whole_window_leave_no_stale_figures():
    face = Actor(perclos_window=5).play((OPEN, 3), (SHUT, 1), (HIDDEN, 6))
    assert (face.blink_rate, face.perclos) == (None, None)


def test_sparse_frames_give_perclos_but_no_blink_rate():
    face = Actor(fps=5).play((OPEN, 8), (SHUT, 2))
    assert face.blink_rate is None
    assert face.perclos == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize(
    ("seconds", "story"),
    [(0.5, ["blink"]), (0.6, ["long_blink"]), (1.4, ["long_blink"]), (1.6, ["eyes_shut", "eyes_opened"])],
)
def test_every_closure_gives_an_event_by_its_length(seconds, story):
    person = Actor()
    person.play((OPEN, 1), (SHUT, seconds), (OPEN, 0.3))
    assert person.story == story
    assert person.events[-1].duration == pytest.approx(seconds)


def test_a_wink_shuts_one_eye_and_keeps_the_gaze():
    face = Actor().play((OPEN, 1), (SHUT, 2, OPEN))
    assert (face.right_eye.closed, face.left_eye.closed, face.gaze_yaw, face.state) == (True, False, 0, "attentive")


def test_hidden_eyes_are_announced_through_a_flicker_and_raise_no_alarm():
    person = Actor()
    face = person.play((OPEN, 1), *[(HIDDEN, 0.3), (SHUT, 1 / 30)] * 20, (HIDDEN, 0.1))
    assert (face.state, face.gaze_yaw, face.looking_at_camera) == ("eyes_hidden", None, None)
    assert person.hold(1).state == "attentive"
    assert person.story == ["eyes_hidden", "eyes_visible"]
    assert person.times("eyes_hidden") == pytest.approx([2.15], abs=0.15)


def test_eyes_that_were_never_seen_are_not_attentive():
    assert Actor().play((HIDDEN, 0.1)).state == "eyes_hidden"


def test_a_sleeper_whose_eyes_drop_out_of_sight_has_not_woken():
    person = Actor()
    assert person.play((OPEN, 1), (SHUT, 2), (HIDDEN, 5)).state == "asleep"
    assert person.play((HIDDEN, 10)).state == "eyes_hidden"
    assert person.story == ["eyes_shut", "eyes_hidden"]


@pytest.mark.parametrize("fps", [15, 30])
def test_lowered_lids_while_talking_are_reading_until_the_talk_stops(fps):
    person = Actor(fps)
    person.hold(3, mouth=speech)
    face = person.hold(6, gap=SHUT, mouth=speech)
    assert (face.right_eye.closed, face.state, face.gaze_pitch) == (False, "looking_away", None)
    assert face.perclos < 0.02
    assert not {"eyes_shut", "long_blink"} & set(person.story)
    assert person.hold(1.6, gap=SHUT).state == "asleep"


def test_sleep_straight_after_talking_is_on_time():
    person = Actor()
    person.hold(3, mouth=speech)
    person.hold(2, gap=SHUT)
    assert person.times("eyes_shut") == pytest.approx([4.5])


def test_a_nodding_head_and_slow_breathing_do_not_hide_sleep():
    person = Actor()
    person.hold(1)
    person.hold(3, gap=SHUT, head=lambda t: (0, 8 * np.sin(9 * t)), mouth=lambda t: 0.2 + 0.1 * np.sin(1.5 * t))
    assert person.times("eyes_shut") == pytest.approx([2.5])


@pytest.mark.parametrize(
    "looks",
    [{"mouth": speech, "lips": 0.2}, {"mouth": lambda time: min(0.4, (time - 2) / 2)}],
    ids=["a wavering network", "a jaw that drops"],
)
def test_what_is_no_speech_does_not_put_off_the_alarm(looks):
    person = Actor()
    person.hold(2)
    person.hold(3, gap=SHUT, **looks)
    assert person.times("eyes_shut") == pytest.approx([3.5])


def test_lids_and_head_that_both_keep_moving_are_reading():
    person = Actor()
    person.hold(2, gaze=None)
    person.hold(4, gaze=None, gap=lambda t: 0.07 + 0.05 * np.sin(8 * t), head=lambda t: (0, 4 * np.sin(9 * t)))
    assert "eyes_shut" not in person.story


def test_a_small_face_s_doubtful_lids_are_not_judged_and_its_clear_ones_are():
    doubtful, clear = Actor(), Actor()
    face = doubtful.hold(10, size=22, gap=lambda time: 0.15 + 0.04 * np.sin(3 * time))
    assert (face.right_eye.closed, face.right_eye.openness, face.perclos) == (None, None, None)
    assert doubtful.story == ["eyes_hidden"]
    clear.hold(2, size=22)
    assert clear.hold(2, size=22, gap=SHUT).state == "asleep"


def test_lids_smeared_by_a_quick_movement_are_no_blink():
    person = Actor()
    person.hold(1)
    assert person.hold(0.2, gap=0.12, x=lambda time: 168 + 240 * (time - 1)).left_eye.closed is None
    person.hold(1, x=208)
    assert person.story == []


@pytest.mark.parametrize(("gap", "story"), [(0.12, []), (SHUT, ["blink"])])
def test_in_a_shaking_picture_only_eyes_that_are_surely_shut_blink(gap, story):
    person, shake = Actor(), np.random.default_rng(0)
    for seconds, own in [(3, OPEN), (0.2, gap), (1, OPEN)]:
        person.hold(seconds, gap=own, x=lambda _: shake.normal(160, 1))
    assert person.story == story


def test_shut_lids_that_come_to_look_a_little_open_still_raise_the_alarm():
    person = Actor()
    person.play((OPEN, 1), (SHUT, 0.7), (0.175, 1.2))
    assert person.story == ["eyes_shut"]


def test_a_squint_beside_a_blink_makes_no_long_blink_of_it():
    person = Actor()
    person.play((OPEN, 1), (SHUT, 0.2), (0.14, 0.5), (OPEN, 1))
    assert (person.story, person.durations("blink")) == (["blink"], [pytest.approx(0.2)])
