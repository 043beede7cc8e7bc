import logging
import random

import numpy as np
import pytest
from actor_rig import GREY, HIDDEN, OPEN, SHUT, Actor, scripted, speech

import edge_eyes
from edge_eyes.methods.signals import optics_for, still_face
from edge_eyes.tracking.calibration import Calibration

PHONE = (10, -35)


@pytest.mark.parametrize("ahead", [(0, 0), (-30, 0), (0, 25)])
@pytest.mark.parametrize("fps", [10, 30])
def test_a_glance_is_measured_from_where_the_person_looked_at_first(ahead, fps):
    person = Actor(fps)
    person.hold(6, gaze=ahead, head=ahead)
    assert person.hold(1, gaze=(ahead[0] + 30, ahead[1]), head=ahead).state == "looking_away"
    assert person.hold(1, gaze=ahead, head=ahead).state == "attentive"
    assert person.story == ["looked_away", "looked_back"]
    assert [event.time for event in person.events[1:]] == pytest.approx([6.2, 7.2], abs=0.06)
    assert person.events[-1].duration == pytest.approx(1, abs=0.05)


def test_a_first_look_elsewhere_is_not_ahead():
    person = Actor()
    person.hold(2, gaze=PHONE)
    assert person.hold(6).state == "attentive"
    assert person.hold(1, gaze=PHONE).state == "looking_away"


def test_minutes_of_looking_at_a_phone_never_become_ahead():
    person = Actor(10)
    person.hold(5.5)
    assert person.hold(300, gaze=PHONE, head=PHONE).state == "looking_away"
    assert person.hold(1).state == "attentive"
    assert person.story == ["looked_away", "distracted", "looked_back"]
    assert person.times("distracted") == pytest.approx([8.5], abs=0.11)


def test_a_gaze_at_the_limit_does_not_flicker():
    person, noise = Actor(), random.Random(0)
    person.hold(6)
    person.hold(2.5, gaze=lambda _: (noise.gauss(21, 2), 0))
    assert person.story == ["looked_away"]


@pytest.mark.parametrize(("between", "due"), [(1, [6 + 4 * 3.2 + 1.2]), (6, [])])
def test_ten_seconds_away_in_thirty_are_distraction(between, due):
    person = Actor()
    person.hold(6)
    for _ in range(6):
        person.hold(2.2, gaze=PHONE)
        person.hold(between)
    assert person.times("distracted") == pytest.approx(due, abs=0.2)


@pytest.mark.parametrize("looks", [{"gap": HIDDEN}, {"gaze": None}], ids=["sunglasses", "a model without gaze"])
def test_the_head_stands_in_for_the_gaze(looks):
    person = Actor()
    person.hold(6, head=(-20, 0), **looks)
    face = person.hold(1, head=(15, 0), **looks)
    assert (face.state, face.gaze_yaw, face.looking_at_camera) == ("looking_away", None, None)
    assert person.hold(1, head=(-20, 0), **looks).state != "looking_away"


def test_a_blink_is_no_look_away_and_keeps_looking_at_the_camera():
    person = Actor()
    person.hold(6)
    for gap in (0.24, 0.16, SHUT, SHUT, SHUT, 0.17, 0.22, OPEN):
        face = person.hold(1 / 30, gap=gap, gaze=(0, -150 * (OPEN - gap)))
        assert face.looking_at_camera
        assert face.gaze_pitch == (None if face.left_eye.closed else 0)
    assert person.story == ["blink"]
    assert not person.hold(0.3, gaze=(18, 0)).looking_at_camera


@pytest.mark.parametrize(
    ("mouth", "yawns"),
    [
        (lambda time: 0.8 * np.sin(np.pi * (time - 1) / 5) ** 0.5, 1),
        (lambda time: 2 * speech(time), 0),
        (lambda time: 0.65 + 0.15 * np.sin(2 * np.pi * 4 * time), 0),
        (0.57, 0),
        (None, 0),
    ],
    ids=["yawn", "loud speech", "laughter", "grin", "mask"],
)
def test_only_a_yawn_is_a_yawn(mouth, yawns):
    person = Actor()
    person.hold(1.1)
    assert (person.hold(4.8, mouth=mouth).mouth_open is None) == (mouth is None)
    assert person.story == ["yawn"] * yawns


def test_long_blinks_and_yawns_make_drowsy_and_it_wears_off():
    person = Actor(15)
    person.play((OPEN, 10), (SHUT, 0.8), (OPEN, 10), (SHUT, 0.8), (OPEN, 10))
    assert person.faces[-1].state == "attentive"
    person.hold(2, mouth=0.8)
    assert person.hold(60).state == "drowsy"
    assert person.hold(60).state == "attentive"


def test_perclos_makes_drowsy_and_a_flurry_of_blinks_at_the_start_does_not():
    person = Actor()
    assert person.play(*[(OPEN, 0.8), (SHUT, 0.4)] * 5).state == "attentive"
    assert person.play(*[(OPEN, 0.8), (SHUT, 0.4)] * 15).state == "drowsy"


def test_history_survives_a_short_absence():
    person = Actor()
    before = person.play((OPEN, 5), (SHUT, 5))
    person.hold(4, away=True)
    after = person.hold(0.1)
    assert (after.id, after.perclos) == (1, pytest.approx(before.perclos, abs=0.02))
    assert person.story == ["eyes_shut", "face_lost", "face_found"]
    assert person.times("face_lost") == pytest.approx([10.5], abs=0.04)
    person.hold(6, away=True)
    assert person.hold(1).id == 2


def test_eyes_that_open_during_a_gap_in_the_frames_end_the_alarm():
    person = Actor()
    person.play((OPEN, 1), (SHUT, 2))
    person.time += 2.3
    assert person.hold(0.3).state != "asleep"
    assert person.story == ["eyes_shut", "eyes_opened"]


@pytest.mark.parametrize("seed", range(12))
def test_every_condition_that_begins_ends_once_whatever_happens_between(seed):
    chance = random.Random(seed)
    person = Actor(chance.choice([5, 15, 30]))
    for _ in range(120):
        happening = chance.random()
        if happening < 0.2:
            person.time += chance.choice([-50, -0.1, -1 / person.fps, 0.7, 2.3, 7, 1e6])
        elif happening < 0.23:
            person.events += person.tracker.lose_faces(person.time)
        person.hold(
            chance.choice([0.1, 0.2, 0.6, 2, 2]),
            away=chance.random() < 0.15,
            gap=chance.choice([OPEN, SHUT, SHUT, HIDDEN, 0.15]),
            gaze=chance.choice([(0, 0), (0, 0), PHONE]),
            mouth=chance.choice([0, 0, speech, 0.9, None]),
            x=chance.choice([160] * 8 + [120, 40]),
        )
    assert person.hold(2, away=True) and person.tracker.lose_faces(person.time) == []
    endings = {"eyes_opened": "eyes_shut", "looked_back": "looked_away", "eyes_visible": "eyes_hidden"}
    begun = {}
    for event in person.events:
        if event.kind == "face_found":
            assert event.face_id not in begun
            begun[event.face_id] = set()
        elif event.kind == "face_lost":
            del begun[event.face_id]
        elif event.kind in endings:
            begun[event.face_id].remove(endings[event.kind])
        elif event.kind in endings.values():
            assert event.kind not in begun[event.face_id]
            begun[event.face_id].add(event.kind)
        assert event.duration is None or event.duration >= 0
    assert not begun
    assert "eyes_shut" in person.story


@pytest.mark.parametrize("seed", range(30))
def test_open_eyes_end_the_alarm_after_any_interruption(seed):
    chance, person = random.Random(seed), Actor(15)
    person.play((OPEN, 1), (SHUT, 2))
    for _ in range(3):
        person.time += chance.choice([0, -9, 0.7, 2.3, 60])
        person.hold(chance.choice([0.1, 0.4, 2]), gap=chance.choice([SHUT, HIDDEN]), away=chance.random() < 0.2)
    assert person.hold(0.5).state in ("attentive", "drowsy")
    assert [kind for kind in person.story if kind in ("eyes_shut", "eyes_opened", "face_lost")][-1] != "eyes_shut"


@pytest.mark.parametrize(("per_second", "unit"), [(1e3, "milliseconds"), (1e6, "microseconds"), (1e9, "nanoseconds")])
def test_timestamps_in_another_unit_are_named_once(per_second, unit, caplog):
    tracker = edge_eyes.Tracker()
    with caplog.at_level(logging.WARNING, "edge_eyes.tracking"):
        for timestamp in (0, 9, 9.1, 20, 20.1, 30, 30.1, 40, 40.1, 50):
            tracker.update(GREY, timestamp)
        assert not caplog.messages
        for frame in range(30):
            tracker.update(GREY, round(frame / 30 * per_second))
    (message,) = caplog.messages
    assert unit in message and "in seconds" in message


def test_angles_are_steady_under_noise_and_quick_on_a_turn():
    person, noise = Actor(), random.Random(0)

    def noisy(yaw):
        return lambda _: (noise.gauss(yaw, 0.6), noise.gauss(0, 0.6))

    person.hold(8, head=noisy(0), gaze=noisy(0))
    trace = np.array([(face.yaw, face.pitch, face.gaze_yaw, face.gaze_pitch) for face in person.faces[60:]])
    assert abs(np.diff(trace, axis=0)).mean() < 0.03
    assert person.hold(2 / 30, head=noisy(0), gaze=noisy(10)).gaze_yaw == pytest.approx(10, abs=1.2)
    start = person.time
    assert person.hold(1, head=lambda time: (30 * (time - start), 0)).yaw == pytest.approx(29, abs=2)


@pytest.mark.parametrize("yaw", [0, 45, 70, 88, -90])
def test_distance_and_roll_hold_up_to_a_profile(yaw):
    landmarks = scripted(head=(yaw, 0))
    landmarks["yaw"] -= 3
    landmarks["left"]["pupil_y"] += 1
    face = still_face(1, landmarks, optics_for(240, 320, 62.2, 63))
    assert face.position_mm[2] == pytest.approx(334, rel=0.05)
    assert abs(face.roll) < 2


def test_a_fisheye_gives_the_distance_of_a_face_at_its_edge():
    actor = Actor(field_of_view=122, lens_distortion=0.5)
    focal_length = actor.tracker.lens.focal_length(320)
    right, left = (159.5 + focal_length * 2 * np.tan(np.arctan(across / 236) / 2) for across in (200, 263))
    across, _, away = actor.hold(0.1, x=(right + left) / 2, size=left - right).position_mm
    assert (across, away) == pytest.approx((231, 236), rel=0.02)
    actor.tracker.distance_scale = 2
    assert actor.hold(0.1, x=(right + left) / 2, size=left - right).position_mm[2] == pytest.approx(2 * away, abs=0.01)


def looking_at(x, y):
    return 40 * (0.5 - x), 24 * (0.5 - y)


@pytest.fixture(scope="module")
def calibration():
    person, targets = Actor(), [(x, y) for x in (0.1, 0.5, 0.9) for y in (0.1, 0.5, 0.9)]
    screen = Calibration.fit([(person.hold(1, gaze=looking_at(*target)), target) for target in targets])
    return screen.with_zone("mirror", [person.hold(1, gaze=(45, 10))])


def test_the_screen_point_is_steady_and_quick_and_each_rest_gives_one_dwell(calibration):
    person, noise = Actor(calibration=calibration), np.random.default_rng(0)
    for target in [(0.2, 0.3), (0.7, 0.6)]:

        def gaze(_, target=target):
            return noise.normal(looking_at(*target), 0.8)

        assert person.hold(0.1, gaze=gaze).screen == pytest.approx(target, abs=0.04)
        person.hold(0.5, gaze=gaze)
        assert person.hold(0.2, gap=SHUT).screen == pytest.approx(target, abs=0.03)
        person.hold(2.2, gaze=gaze)
        assert np.std([face.screen for face in person.faces[-45:]], axis=0).max() < 0.005
        assert [event.screen for event in person.events if event.kind == "dwell"][-1] == pytest.approx(target, abs=0.03)
    assert person.times("dwell") == pytest.approx([1, 4], abs=0.1)
    assert person.hold(1, gap=SHUT).screen is None


def test_a_calibration_set_while_running_gives_zones_until_it_is_taken_away(calibration, tmp_path):
    person = Actor()
    assert person.hold(0.5, gaze=(45, 10)).zone is None
    calibration.save(tmp_path / "mine.json")
    person.tracker.calibration = tmp_path / "mine.json"
    face = person.hold(3, gaze=(45, 10))
    assert (face.zone, face.screen) == ("mirror", None)
    assert [event.zone for event in person.events if event.kind == "dwell"] == ["mirror"]
    person.tracker.calibration = None
    assert person.hold(0.1, gaze=(45, 10)).zone is None


def test_a_zone_named_ahead_is_ahead_from_the_start():
    person = Actor(calibration=Calibration().with_zone("ahead", [Actor().hold(1, gaze=(-30, 0))]))
    assert person.hold(20, gaze=PHONE).state == "looking_away"
    assert person.hold(1, gaze=(-30, 0)).state == "attentive"
