"""What the page can change, asked for as the page asks."""

import json
import urllib.error
import urllib.request

import pytest
from browser_rig import TOKEN, open_test_preview, stand_in_tracker
from gaze_rig import NINE_TARGETS, face_looking_at, on_screen
from output_samples import sample_result

from edge_eyes.tracking import setup
from edge_eyes.tracking.calibration import Calibration


@pytest.fixture
def tracker():
    return stand_in_tracker()


@pytest.fixture
def preview(tracker):
    with open_test_preview(tracker) as preview:
        yield preview


def post(preview, path, request, token=TOKEN):
    body = request if isinstance(request, bytes) else json.dumps({"run": preview._feed.run} | request).encode()
    try:
        with urllib.request.urlopen(f"http://127.0.0.1:{preview.port}/{path}?token={token}", body, 30) as response:
            return json.load(response)
    except urllib.error.HTTPError as error:
        with error:
            return json.load(error) if error.status == 400 else error.status


def look(preview, *faces):
    preview._feed.watch(0)
    for _ in range(5):
        preview.write(sample_result(faces=list(faces)), None)
    last = preview._feed.history()[-1].number
    return {"first": last - 4, "last": last, "face": 1}


def nine_looks(preview, places=NINE_TARGETS):
    onlooker = face_looking_at((0, 0, 0))._replace(id=2)
    looks = [
        {"target": target, **look(preview, onlooker, face_looking_at(on_screen(*place)))}
        for target, place in zip(NINE_TARGETS, places, strict=True)
    ]
    return {"looks": looks, "aspect": 16 / 9}


def test_nothing_changes_without_the_token(preview, tracker):
    request = nine_looks(preview)
    assert [post(preview, path[1:], request, "wrong") for path in preview._controls.actions] == [403] * 6
    assert tracker.calibration is None and not setup.calibration_file().exists()


def test_the_chosen_face_calibrates_and_zones_and_the_screen_outlive_each_other(preview, tracker):
    post(preview, "add-zone", {"name": "door", **look(preview, face_looking_at((500, 0, 0)))})
    answer = post(preview, "calibrate", nine_looks(preview))
    assert answer["screen"]["error"] < 0.02 and answer["zones"] == ["door"] and answer["unsaved"] is None
    assert Calibration.load(setup.calibration_file()) == tracker.calibration
    assert post(preview, "forget-screen", {})["zones"] == ["door"] and not tracker.calibration.has_screen


def test_a_calibration_that_was_not_followed_leaves_the_old_one(preview, tracker):
    post(preview, "calibrate", nine_looks(preview))
    before = tracker.calibration
    shuffled = [NINE_TARGETS[index] for index in (4, 8, 0, 2, 6, 3, 5, 1, 7)]
    assert "missed the targets" in post(preview, "calibrate", nine_looks(preview, shuffled))["error"]
    assert "restarted" in post(preview, "calibrate", nine_looks(preview) | {"run": "earlier"})["error"]
    assert tracker.calibration == before == Calibration.load(setup.calibration_file())


def test_setting_the_distance_keeps_the_calibration_true(preview, tracker):
    post(preview, "calibrate", nine_looks(preview))
    face = face_looking_at(on_screen(0.2, 0.8))
    assert post(preview, "set-distance", {"mm": 900, **look(preview, face)})["distance"] == "set"
    setup.restore(restarted := stand_in_tracker(), "test")
    right, down, away = face.position_mm
    position = right, down, away * restarted.distance_scale
    assert position[2] == 900
    point = restarted.calibration.screen_point(face.gaze_yaw, face.gaze_pitch, position)
    assert point == pytest.approx((0.2, 0.8), abs=0.02)


def test_a_cameras_calibration_is_not_given_to_another(preview, tracker):
    post(preview, "calibrate", nine_looks(preview))
    assert (setup.stored_calibration("test"), setup.stored_calibration("other")) == (tracker.calibration, None)


def test_setting_the_distance_does_not_put_a_given_calibration_in_the_saved_ones_place(preview):
    face = face_looking_at((0, 0, 0))
    post(preview, "add-zone", {"name": "saved", **look(preview, face)})
    with open_test_preview(stand_in_tracker(calibration=Calibration().with_zone("given", [face]))) as other:
        answer = post(other, "set-distance", {"mm": 900, **look(other, face)})
    assert answer["given"] and answer["zones"] == ["given"]
    assert [(zone.name, zone.position_mm[2]) for zone in setup.stored_calibration("test").zones] == [("saved", 900)]


def test_what_cannot_be_saved_is_used_and_said_to_be_unsaved(preview, tracker, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("EDGE_EYES_STATE_DIR", str(tmp_path / "file" / "state"))
    assert "Not a directory" in post(preview, "calibrate", nine_looks(preview))["unsaved"]
    assert tracker.calibration.has_screen


def test_bad_requests_get_a_cause(preview, tracker, capfd):
    seen, nobody = look(preview, face_looking_at((0, 0, 0))), look(preview)
    for path, request, cause in [
        ("set-distance", {"mm": 6, **seen}, "from 10 to 1000 cm"),
        ("set-distance", {"mm": None, **seen}, "not one that the page sends"),
        ("set-distance", {"mm": 600, **nobody}, "no face"),
        ("add-zone", {"name": " ", **seen}, "name"),
        ("add-zone", {"name": "door", **nobody}, "no gaze"),
        ("calibrate", {"looks": [1], "aspect": 1}, "not one"),
        ("calibrate", b"[]", "not one"),
        ("calibrate", b"[" * 4000, "not one"),
        ("calibrate", b"\xff", "not one"),
    ]:
        assert cause in post(preview, path, request)["error"]
    assert (tracker.calibration, tracker.distance_scale, capfd.readouterr().err) == (None, 1, "")
