import dataclasses
import gc
import sys
import weakref

import numpy as np
import pytest
from portrait_rig import EMPTY, FRAME, PUPILS, error, noisy, placed, pupils

import edge_eyes
from edge_eyes.methods.registry import builtin_bundle


class Film:
    """Feeds a tracker at a steady rate, and keeps its events."""

    def __init__(self, fps=30, **settings):
        self.tracker, self.fps, self.frames, self.events = edge_eyes.Tracker(**settings), fps, 0, []

    def show(self, frame, times=1, **options):
        for _ in range(times):
            faces = self.tracker.update(frame, self.frames / self.fps, **options)
            self.frames += 1
            self.events += self.tracker.events
        return faces

    @property
    def story(self):
        return [(event.kind, event.face_id) for event in self.events]


@pytest.mark.parametrize("fps", [30, 5])
def test_a_moving_face_keeps_its_id(fps):
    film = Film(fps)
    for time in np.arange(0, 3, 1 / fps):
        frame, truth = placed(160 + 70 * np.sin(2 * time), 100, 1 + 0.3 * np.sin(time), 25 * np.sin(3 * time))
        (face,) = film.show(frame)
        assert error(face, truth) < 0.05
    assert film.story == [("face_found", 1)]


def test_a_lost_face_leaves_at_once_is_announced_after_half_a_second_and_keeps_its_id_for_five():
    film = Film()
    film.show(FRAME, 3)
    assert film.show(EMPTY) == []
    film.show(EMPTY, 12)
    (last_seen,) = film.show(FRAME, 3)
    assert film.story == [("face_found", 1)]
    film.show(EMPTY, 18)
    assert film.events[1].closed is False
    assert film.events[1].pitch == last_seen.pitch
    film.show(EMPTY, 125)
    assert film.show(FRAME, 3)[0].id == 1
    film.show(EMPTY, 170)
    assert film.show(FRAME, 3)[0].id == 2
    assert film.story == [("face_found", 1), ("face_lost", 1)] * 2 + [("face_found", 2)]


@pytest.mark.parametrize("max_faces", [1, 2])
@pytest.mark.parametrize(("zoom", "speed"), [(0.7, 4), (0.7, 9), (0.85, 6), (1.1, 8)])
def test_someone_who_passes_in_front_leaves_the_sitter_their_id_and_history(max_faces, zoom, speed):
    film, (sitter, truth) = Film(max_faces=max_faces), placed(zoom=0.7, onto=EMPTY)
    film.show(sitter, 100)
    for x in range(-100, 420, speed):
        faces = film.show(placed(x, 104, zoom, onto=sitter)[0])
        assert all(abs(pupils(face) - truth).max() < 2.5 * 35 for face in faces if face.id == 1)
    (face,) = film.show(sitter, 15)
    assert face.id == 1
    assert face.blink_rate is not None


def test_a_face_that_shrinks_below_the_least_size_is_let_go_unless_its_box_is_given():
    film = Film()
    sizes = [face.box[2] / 2.6 for zoom in np.geomspace(0.6, 0.1, 90) for face in film.show(placed(zoom=zoom)[0])]
    assert 10 < min(sizes) < 14
    assert Film(min_eye_distance=90).show(FRAME, 3, boxes=[edge_eyes.locate(FRAME)[0].box])


@pytest.mark.parametrize(("gain", "light"), [(1, "ok"), (0.15, "dark"), (1.45, "bright")])
def test_light_is_that_of_the_face_if_there_is_one(gain, light):
    film = Film()
    head = placed(onto=EMPTY)[0]
    assert film.show(np.where(head == EMPTY, EMPTY, (head * float(gain)).clip(0, 255)).astype(np.uint8))
    assert film.tracker.light == light
    film.show(np.full_like(EMPTY, round(170 * gain)), 2)
    assert film.tracker.light == light


def test_a_face_elsewhere_does_not_inherit_the_id():
    film = Film()
    film.show(placed(60, 70, 0.5)[0], 3)
    assert film.show(placed(250, 150, 0.5)[0])[0].id == 2


@pytest.mark.parametrize("y", [40, 110, 190])
@pytest.mark.parametrize("wait", [40, 41, 42])
def test_a_small_face_that_appears_in_a_still_scene_is_reported_within_three_frames(y, wait):
    film, random = Film(), np.random.default_rng(0)
    states = []
    for _ in range(wait):
        film.show(noisy(EMPTY, random))
        states.append(film.tracker.state)
    assert states.count("idle") > 0.8 * wait
    assert len(film.show(noisy(placed(90, y, 0.32, onto=EMPTY)[0], random), 3)) == 1


def test_a_much_larger_face_takes_over_from_a_poster_and_a_like_one_does_not():
    poster, film = placed(50, 60, 0.45, onto=EMPTY)[0], Film()
    film.show(poster, 5)
    assert film.show(placed(220, 110, 0.55, onto=poster)[0], 70)[0].id == 1
    frame, truth = placed(220, 110, 0.9, onto=poster)
    (face,) = film.show(frame, 32)
    assert face.id == 2
    assert error(face, truth) < 0.05


def test_a_doubtful_face_that_could_not_be_found_again_is_not_held_for_ever():
    doubter = builtin_bundle("cascade")
    thresholds = {**doubter.settings["thresholds"], "keep": -99, "dismiss": -99}
    film = Film(model=dataclasses.replace(doubter, settings={**doubter.settings, "thresholds": thresholds}))
    film.show(FRAME)
    assert film.show(EMPTY, 5)
    assert not film.show(EMPTY, 45)


def test_several_faces_keep_their_own_ids_as_their_order_changes():
    film = Film(max_faces=3)
    for step in range(30):
        frame, first = placed(80, 100, 0.7 - step / 100, onto=EMPTY)
        frame, second = placed(240, 120, 0.45 + step / 100, onto=frame)
        faces = film.show(frame)
        assert faces[0].box[2] >= faces[1].box[2]
        assert all(error(face, (first, second)[face.id - 1]) < 0.08 for face in faces)
    assert [face.id for face in faces] == [2, 1]


def test_a_still_face_under_noise_is_steady():
    film, random = Film(), np.random.default_rng(0)
    trace = np.array([pupils(film.show(noisy(FRAME, random))[0]) for _ in range(150)])[30:]
    assert np.sqrt(((trace - trace.mean(axis=0)) ** 2).sum(axis=2).mean()) <= 0.05


def test_smoothing_lets_jumps_small_steps_and_drifts_through():
    def seen_after(shifts):
        film = Film()
        start = pupils(film.show(placed()[0], 30)[0])
        return [(pupils(film.show(placed(x=160 + shift)[0])[0]) - start)[:, 0].mean() for shift in shifts][-1]

    assert seen_after([10, 10]) == pytest.approx(10, abs=1)
    assert seen_after([0.5] * 9) >= 0.4
    assert seen_after(range(1, 31)) == pytest.approx(30, abs=1)


def test_a_fast_loop_without_timestamps_does_not_lag():
    tracker = edge_eyes.Tracker()
    for frame, truth in [placed(x=130 + step) for step in range(40)]:
        assert error(tracker.update(frame)[0], truth) < 0.045


@pytest.mark.parametrize("timestamp", [0.5, 9.0])
def test_time_going_back_or_jumping_resets_smoothing_and_keeps_the_face(timestamp):
    tracker = edge_eyes.Tracker(smoothing=1000)
    tracker.update(placed()[0], 1.0)
    frame, truth = placed(x=164)
    assert error(tracker.update(frame, 1.0)[0], truth) > 0.05
    (face,) = tracker.update(frame, timestamp)
    assert face.id == 1
    assert error(face, truth) < 0.03


def test_the_frame_may_change_size_mid_stream():
    film = Film()
    film.show(placed()[0], 3)
    frame, truth = placed(320, 200, 2, size=(640, 480))
    (face,) = film.show(frame)
    assert face.id == 1
    assert error(face, truth) < 0.04
    assert film.show(np.zeros((1, 1), np.uint8)) == []
    assert error(film.show(FRAME)[0], PUPILS) < 0.04


def test_boxes_are_tracked_and_no_box_is_no_face():
    film, box = Film(), edge_eyes.locate(FRAME)[0].box
    assert film.show(FRAME, 3, boxes=[box])[0].id == 1
    assert film.show(FRAME, boxes=[]) == []
    assert film.show(FRAME, boxes=[box])[0].id == 1


def test_after_a_reset_a_tracker_answers_as_a_new_one():
    used, new = Film(), Film()
    used.show(placed(60, 70, 0.5)[0], 40)
    used.show(EMPTY, 2)
    used.tracker.reset()
    used.frames, used.events = 0, []
    for frame in [EMPTY] * 5 + [placed(x=x)[0] for x in range(150, 170)]:
        assert used.show(frame) == new.show(frame)
    assert used.events == new.events


def test_losing_the_camera_ends_every_track():
    film = Film()
    film.show(FRAME)
    assert [(event.kind, event.face_id) for event in film.tracker.lose_faces(0.1)] == [("face_lost", 1)]
    assert film.show(FRAME)[0].id == 2


def test_a_tracker_keeps_no_frame_and_does_not_grow():
    film, frame = Film(perclos_window=1), FRAME.copy()
    film.show(frame)
    watched, frame = weakref.ref(frame), None
    assert watched() is None
    blocks = []
    for _ in range(2):
        for _ in range(100):
            film.show(FRAME, 20)
            film.show(EMPTY, 20)
        film.events.clear()
        gc.collect()
        sys._clear_type_cache()  # it holds on to some names that numpy makes anew, up to its own fixed size
        blocks.append(sys.getallocatedblocks())
    assert blocks[1] - blocks[0] < 50


@pytest.mark.parametrize(
    "settings",
    [{"max_faces": 0}, {"smoothing": -1}, {"perclos_window": 0}, {"field_of_view": "60"}, {"calibration": 3}]
    + [{"lens_distortion": 1}, {"away_angle": float("nan")}, {"yawn_after": 10**400}]
    + [{name: None} for name, default in edge_eyes.Tracker.__init__.__kwdefaults__.items() if type(default) is float],
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(edge_eyes.InputError, match=next(iter(settings))):
        edge_eyes.Tracker(**settings)


@pytest.mark.parametrize("timestamp", [float("nan"), "now"])
def test_a_bad_timestamp_is_refused(timestamp):
    with pytest.raises(edge_eyes.InputError, match="timestamp"):
        edge_eyes.Tracker().update(FRAME, timestamp)
