import json
import math
import random
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from gaze_rig import NINE_TARGETS, SEAT, face_looking_at, on_screen
from output_samples import sample_face

from edge_eyes.errors import InputError
from edge_eyes.sources.view import mirrored
from edge_eyes.tracking import setup
from edge_eyes.tracking.calibration import Calibration

RADIO, DOOR = (-300, 350, 0), (500, 0, 100)


def samples(targets=NINE_TARGETS, noise=1.0, frames=30, seed=0):
    draw = np.random.default_rng(seed).normal
    return [
        (face_looking_at(on_screen(*target), noise=draw(0, noise, 2)), target)
        for target in targets
        for _ in range(frames)
    ]


def sight(face):
    return face.gaze_yaw, face.gaze_pitch, face.position_mm


def miss(calibration, position=SEAT):
    """The mean over places that were no target, in screen widths."""
    places = np.random.default_rng(1).uniform(0.1, 0.9, (50, 2))
    found = [calibration.screen_point(*sight(face_looking_at(on_screen(*place), position))) for place in places]
    return np.hypot(*((found - places) * (1, 9 / 16)).T).mean()


@pytest.fixture(scope="module")
def calibration():
    return Calibration.fit(samples()).with_zone("radio", [face_looking_at(RADIO)])


@pytest.mark.parametrize("position", [SEAT, (150, 60, 600), (-120, 0, 600), (20, 140, 520), (20, 60, 720)])
def test_the_screen_is_hit_from_the_seat_and_after_the_head_has_moved(calibration, position):
    assert miss(calibration, position) < (0.01 if position == SEAT else 0.04)


def test_what_moving_the_head_does_is_learnt_if_the_samples_show_it():
    def biased(target, right):
        return face_looking_at(on_screen(*target), (right, 60, 600), noise=(right / 30, 0))

    fitted = Calibration.fit((biased(target, right), target) for right in (-100, 0, 100) for target in NINE_TARGETS)
    assert fitted.screen_point(*sight(biased((0.3, 0.6), 130))) == pytest.approx((0.3, 0.6), abs=0.02)


def test_the_error_comes_from_targets_left_out():
    corners = [NINE_TARGETS[index] for index in (0, 2, 6, 8)]
    pairs = [(face_looking_at(on_screen(x + 0.08 * (index == 0), y)), (x, y)) for index, (x, y) in enumerate(corners)]
    fitted = Calibration.fit(pairs)
    on_own_targets = np.mean([math.dist(fitted.screen_point(*sight(face)), target) for face, target in pairs])
    assert on_own_targets < 0.03 and 0.08 <= fitted.error < 0.13


def test_blinks_stray_looks_and_a_missed_target_are_dropped():
    pairs = samples()
    for index in range(0, len(pairs), 5):
        pairs[index] = face_looking_at(DOOR), pairs[index][1]
        pairs[index + 1] = sample_face(closed=True)._replace(gaze_yaw=0.0, gaze_pitch=-40.0), pairs[index][1]
    pairs[-30:] = [(face_looking_at(on_screen(0.5, 0.5)), NINE_TARGETS[-1])] * 30
    fitted = Calibration.fit(pairs)
    assert fitted.targets == 8 and fitted.error < 0.02 and miss(fitted) < 0.012


def test_a_target_that_never_stops_moving_will_do():
    path = [(0.5 + 0.45 * math.sin(step / 50), 0.5 + 0.45 * math.sin(step / 77)) for step in range(600)]
    assert miss(Calibration.fit(samples(path, noise=0.5, frames=1))) < 0.012


def test_mirrored_faces_give_the_same_calibration(calibration):
    def flip(face):
        return mirrored(face, 320)._replace(gaze_yaw=-face.gaze_yaw)

    flipped = Calibration.fit((flip(face), target) for face, target in samples())
    assert flipped.with_zone("radio", [flip(face_looking_at(RADIO))]) == calibration


def test_a_gaze_just_past_an_edge_is_on_it_and_one_far_off_is_nowhere(calibration):
    assert calibration.screen_point(*sight(face_looking_at(on_screen(1.1, -0.1)))) == (1, 0)
    assert calibration.screen_point(*sight(face_looking_at(DOOR))) is None
    assert calibration.screen_point(179, 89, SEAT) is None


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        ([], "4 targets"),
        ([(sample_face()._replace(gaze_yaw=None), target) for target in NINE_TARGETS], "gives gaze"),
        (samples([(x, x) for x in (0.1, 0.3, 0.6, 0.9)], frames=1), "in a line"),
        ([(face_looking_at(RADIO), target) for target in NINE_TARGETS], "hardly moved"),
        ([(sample_face(), (960, 540))], "not in pixels"),
        ([(sample_face(), (math.nan, 0))], "from 0 to 1"),
        ([sample_face()], "a sample is"),
    ],
)
def test_samples_that_cannot_be_fitted_are_refused_with_the_cause(pairs, cause):
    with pytest.raises(InputError, match=cause):
        Calibration.fit(pairs)


def test_zones_need_no_screen_and_follow_the_head():
    zones = Calibration().with_zone(" radio ", [face_looking_at(RADIO)] * 5 + [face_looking_at(DOOR)])
    zones = zones.with_zone("door", [face_looking_at(DOOR)])
    for position in (SEAT, (120, 20, 560)):
        things = (RADIO, DOOR, (0, 0, 0))
        assert [zones.zone_at(*sight(face_looking_at(thing, position))) for thing in things] == ["radio", "door", None]
    yaw, pitch, _ = sight(face_looking_at(RADIO))
    assert zones.direction_to("radio", SEAT) == pytest.approx((yaw, pitch), abs=0.05)
    assert [zones.zone_at(yaw + 9, pitch, SEAT, current) for current in (None, "radio")] == [None, "radio"]
    assert zones.screen_point(yaw, pitch, SEAT) is None
    assert len(zones.with_zone("door", [face_looking_at(RADIO)]).zones) == 2


@pytest.mark.parametrize("name", ["", "  ", "a\nb", "\x1b[2J", "x" * 41, None])
def test_a_zone_needs_a_plain_name(name):
    with pytest.raises(InputError, match="name"):
        Calibration().with_zone(name, [face_looking_at(RADIO)])


def test_setting_the_distance_afterwards_moves_nothing(calibration):
    yaw, pitch, (right, down, away) = before = sight(face_looking_at(on_screen(0.2, 0.8)))
    rescaled = calibration.for_distances_times(1.5)
    assert rescaled.screen_point(yaw, pitch, (right, down, away * 1.5)) == calibration.screen_point(*before)
    direction = rescaled.direction_to("radio", (right, down, away * 1.5))
    assert direction == pytest.approx(calibration.direction_to("radio", SEAT), abs=0.01)


def test_it_is_saved_and_loaded_whole(calibration, tmp_path):
    calibration.save(tmp_path / "mine.json")
    assert Calibration.load(str(tmp_path / "mine.json")) == calibration
    for encoding in ("utf-8-sig", "utf-16"):  # as Windows's editors save it
        (tmp_path / "edited.json").write_text((tmp_path / "mine.json").read_text(), encoding)
        assert Calibration.load(tmp_path / "edited.json") == calibration


def test_a_stored_file_of_format_1_answers_as_it_did():
    stored = Calibration.load(Path(__file__).with_name("calibration_format_1.json"))
    assert miss(stored) < 0.01 and stored.zone_at(*sight(face_looking_at(RADIO))) == "radio"


def test_a_newer_or_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        Calibration.load(tmp_path / "new.json")
    (tmp_path / "new.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="format 2"):
        Calibration.load(tmp_path / "new.json")


def test_a_damaged_file_is_refused_or_still_works(calibration, tmp_path):
    calibration.save(path := tmp_path / "mine.json")
    text, draw = path.read_text(), random.Random(0)
    for _ in range(300):
        record = part = json.loads(text)
        while True:
            key = draw.choice(list(part) if isinstance(part, dict) else range(len(part)))
            if not isinstance(part[key], dict | list) or draw.random() < 0.3:
                break
            part = part[key]
        part[key] = draw.choice([None, "", "x", [], {}, [1], 0, -1, 10**400, 1e308, math.nan])
        path.write_text(json.dumps(record))
        try:
            loaded = Calibration.load(path)
        except InputError as error:
            assert "\n" not in str(error)
        else:
            assert all(0 <= share <= 1 for share in loaded.screen_point(0, -10, SEAT) or ())
            assert loaded.zone_at(0, -10, SEAT) in (None, "radio", "x")


def test_what_was_set_up_comes_back_for_its_own_camera(calibration):
    setup.store_calibration(calibration)
    setup.store_distance_scale("one", 1.25)
    setup.store_distance_scale("two", 0.5)
    setup.store_distance_scale("two", None)
    setup.restore(tracker := SimpleNamespace(calibration=None), "one")
    assert (tracker.calibration, tracker.distance_scale) == (calibration, 1.25)
    setup.restore(tracker := SimpleNamespace(calibration=Calibration()), "two")
    assert (tracker.calibration, tracker.distance_scale) == (Calibration(), 1.0)


def test_damaged_stored_files_are_reported_and_stop_nothing(caplog):
    setup.store_distance_scale("one", 1.25)
    setup.distance_file().write_text('{"format": 1, "scales": {"one": "far"}}')
    setup.calibration_file().write_text("{")
    setup.restore(tracker := SimpleNamespace(calibration=None), "one")
    assert (tracker.calibration, tracker.distance_scale) == (None, 1.0)
    assert "calibrate again" in caplog.text and "set the distance again" in caplog.text
