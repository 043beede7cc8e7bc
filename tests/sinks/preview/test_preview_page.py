"""The page in a browser, on results made up for each case."""

import socket
import threading
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import numpy as np
import pytest
from browser_rig import DESKTOP, PHONE, PHONE_ON_ITS_SIDE, TOKEN, flowing, open_test_preview, stand_in_tracker
from gaze_rig import face_looking_at
from output_samples import eventually, sample_face, sample_result

from edge_eyes.lens import Lens
from edge_eyes.results import Event
from edge_eyes.sinks.preview.feed import GOODBYE_SECONDS
from edge_eyes.sources.demo import demo_frame
from edge_eyes.tracking import setup

PICTURE = demo_frame(0)


@pytest.fixture
def scene():
    """Frames flow into a preview. `faces`, `light` and `camera` last, and each of `events` is sent once."""
    scene = SimpleNamespace(faces=[sample_face()], light="ok", camera="ok", events=[], tracker=stand_in_tracker())

    def next_frame(number):
        events = [scene.events.pop(0)] if scene.events else []
        if scene.camera == "lost":
            return sample_result(number, [], events, "lost"), None
        return sample_result(number, scene.faces, events)._replace(
            light=scene.light
        ), PICTURE // 6 if scene.light == "dark" else PICTURE

    with ExitStack() as running:

        def start(port=0):
            scene.preview = running.enter_context(open_test_preview(scene.tracker, port))
            scene.port, scene.flow = scene.preview.port, running.enter_context(ExitStack())
            scene.flow.enter_context(flowing(scene.preview, next_frame))

        scene.start, scene.stop = start, running.close
        start()
        yield scene


def moved(face, right, **changes):
    eyes = {
        name: eye._replace(x=eye.x + right, inner=None, outer=None)
        for name, eye in (("right_eye", face.right_eye), ("left_eye", face.left_eye))
    }
    return face._replace(box=(face.box[0] + right, *face.box[1:]), **eyes, **changes)


def trace_is_drawn(page):
    trace = page.pixels("#trace")
    return np.count_nonzero(trace[:, :, 0] > 230) > 10


def test_a_tracked_face_is_shown_on_a_phone(page, scene):
    page.open(scene.port)
    page.wait_for("#status", "Tracking")
    eventually(lambda: page.text("#fps")[0].isdigit())
    assert "cascade model 1.0.0" in page.text("#about")
    assert (page.text("#distance"), page.text("#left_eye b")) == ("60 cm", "90% open")
    assert page.green_pixels("#picture") > 20 and page.green_pixels("#right_eye canvas") > 20
    assert page.driver.execute_script("return document.documentElement.scrollWidth") == PHONE[0]
    scene.faces = [sample_face(closed=True)._replace(state="asleep")]
    page.wait_for("#left_eye b", "shut")
    assert page.text("#state") == "asleep"
    scene.faces = []
    page.wait_for("#status", "Nobody there")


@pytest.mark.parametrize("size", [PHONE, PHONE_ON_ITS_SIDE, DESKTOP])
def test_the_picture_and_the_advice_are_in_sight(page, scene, size):
    scene.light = "dark"
    page.open(scene.port, size)
    page.wait_for("#status", "Too dark")
    page.keep_screenshot(f"dark-{size[0]}")
    for selector in ("#status", "#picture", "#notice"):
        box = page.box(selector)
        assert 0 <= box.top < box.bottom <= size[1] and 0 <= box.left < box.right <= size[0]
    assert page.box("#picture").height > 240


def test_a_lost_source_is_explained_in_its_own_words_as_text(page, scene):
    scene.preview._source.problem, scene.camera = "rtsp://door:554 refused the <b>password</b>", "lost"
    page.open(scene.port)
    page.wait_for("#status", "No camera")
    assert page.text("#notice") == "rtsp://door:554 refused the <b>password</b>"
    scene.preview._source.problem, scene.camera = "", "ok"
    page.wait_for("#status", "Tracking")


def test_frames_that_stop_are_not_shown_as_tracking(page, scene):
    page.open(scene.port)
    page.wait_for("#status", "Tracking")
    scene.flow.close()
    page.wait_for("#status", "No frames", seconds=5)
    assert (page.text("#fps"), page.text("#distance"), page.green_pixels("#picture")) == ("–", "–", 0)  # noqa: RUF001


class Cable:
    """A relay that can be cut. What was open then never carries anything again, and nobody is told."""

    def __init__(self, port):
        self.listener, self.generation, self.is_cut = socket.create_server(("127.0.0.1", 0)), 0, False
        self.port, self.sockets = self.listener.getsockname()[1], [self.listener]
        threading.Thread(target=self._accept, args=[port], daemon=True).start()

    def cut(self):
        self.is_cut, self.generation = True, self.generation + 1

    def close(self):
        for end in self.sockets:
            with end, suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _accept(self, port):
        with suppress(OSError):
            while True:
                self.sockets.append(near := self.listener.accept()[0])
                if not self.is_cut:
                    self.sockets.append(far := socket.create_connection(("127.0.0.1", port)))
                    for ends in ((near, far), (far, near)):
                        threading.Thread(target=self._carry, args=[*ends, self.generation], daemon=True).start()

    def _carry(self, start, end, generation):
        with suppress(OSError):
            while (content := start.recv(2**16)) and generation == self.generation:
                end.sendall(content)


def test_a_cut_link_is_reported_and_everything_recovers(page, scene, request):
    cable = Cable(scene.port)
    request.addfinalizer(cable.close)
    page.open(cable.port, DESKTOP)
    page.wait_for("#status", "Tracking")
    cable.cut()
    page.wait_for("#status", "Offline", seconds=3)  # before the request is given up
    assert not page.text("#fps")[0].isdigit() and page.green_pixels("#picture") == 0
    page.keep_screenshot("offline")
    cable.is_cut = False
    page.wait_for("#status", "Tracking")
    scene.events.append(Event("yawn", 9.0, 1, 3.0))
    page.wait_for("#event dd", "yawn (3.00 s)")
    eventually(lambda: trace_is_drawn(page))


def test_a_stop_is_named_and_a_restart_forgets_the_old_events(page, scene, monkeypatch):
    monkeypatch.setitem(GOODBYE_SECONDS, "stopped", 2)  # for a busy machine
    page.open(scene.port)
    page.wait_for("#status", "Tracking")
    scene.events.append(Event("blink", 1.0, 1, 0.2))
    page.wait_for("#event dd", "blink")
    scene.stop()
    page.wait_for("#status", "Stopped")
    assert not page.text("#distance")[0].isdigit()
    scene.start(scene.port)
    page.wait_for("#status", "Tracking")
    assert "blink" not in page.text("#event dd")


def test_seven_windows_all_track(page, scene):
    driver, first = page.driver, page.driver.current_window_handle
    try:
        page.open(scene.port)
        for _ in range(6):
            driver.switch_to.new_window("window")
            page.open(scene.port)
        for handle in driver.window_handles:
            driver.switch_to.window(handle)
            assert not driver.execute_script("return document.hidden")
            page.wait_for("#status", "Tracking")
    finally:
        for handle in set(driver.window_handles) - {first}:
            driver.switch_to.window(handle)
            driver.close()
        driver.switch_to.window(first)


@pytest.mark.parametrize(("token", "title"), [(None, "needs its token"), ("<b>old", "token is wrong")])
def test_a_missing_and_a_wrong_token_get_readable_pages(page, scene, token, title):
    page.open(scene.port, token=token)
    page.keep_screenshot(f"token-{bool(token)}")
    assert title in page.text("h1") and "terminal" in page.text("body") and "preview-token" in page.text("body")
    assert page.driver.execute_script("return document.documentElement.scrollWidth") == PHONE[0]
    page.submit("input", TOKEN)
    eventually(lambda: page.driver.title == "edge-eyes preview")
    page.wait_for("#status", "Tracking")
    scene.preview._server.token = "another"
    page.wait_for("#status", "Wrong token")


@pytest.mark.parametrize("size", [PHONE, PHONE_ON_ITS_SIDE])
def test_a_tap_chooses_whose_figures_and_events_are_shown(page, scene, size):
    from selenium.webdriver import ActionChains

    scene.faces = [moved(sample_face(4), -80), moved(sample_face(7, closed=True), 90, position_mm=(0, 0, 900))]
    page.open(scene.port, size)
    page.wait_for("#status", "Tracking 2 faces")
    scene.events += [Event("blink", 1.0, 4, 0.2), Event("eyes_shut", 1.0, 7, 1.5)]
    eventually(lambda: not scene.events)
    page.wait_for("#event dd", "blink")
    assert "face 4" in page.text("#openness") and "eyes shut" not in page.text("#event dd")

    offset = round(90 / 240 * page.box("#picture").height)
    ActionChains(page.driver).move_to_element_with_offset(page.element("#picture"), offset, 0).click().perform()
    page.wait_for("#right_eye", "face 7")
    assert (page.text("#distance"), page.text("#left_eye b")) == ("90 cm", "shut")
    assert "eyes shut" in page.text("#event dd") and "blink" not in page.text("#event dd")
    page.keep_screenshot(f"faces-{size[0]}")
    page.element("#faces button").click()
    page.wait_for("#distance", "60 cm")


def test_an_empty_trace_is_explained(page, scene):
    face = sample_face()
    scene.stop()
    scene.tracker.method = "clued"
    scene.faces = [face._replace(right_eye=type(face.right_eye)(140, 90), left_eye=type(face.left_eye)(190, 90))]
    scene.start()
    page.open(scene.port)
    page.wait_for("#untraced", "clued finds only pupils")
    assert page.text("#status") == "Tracking" and "clued model" in page.text("#about")


def test_the_distance_is_called_a_guess_until_it_is_set(page, scene):
    page.open(scene.port, DESKTOP)
    page.wait_for("#lens", "is a guess")
    assert "guess" in page.text("dl")
    page.submit("#centimetres", "75")
    page.wait_for("#lens", "You have set")
    assert scene.tracker.distance_scale == setup.stored_distance_scale("test") == 1.25
    assert "guess" not in page.text("dl")
    scene.tracker.lens = Lens(is_guess=False)
    page.element("#forget-distance").click()
    page.wait_for("#lens", "If it reads wrong")
    assert (scene.tracker.distance_scale, setup.stored_distance_scale("test")) == (1, None)


def test_a_zone_is_added_by_looking_and_its_name_stays_text(page, scene):
    name, face = "<img src=x> & ü", face_looking_at((-300, 350, 0))
    scene.faces = [face]
    page.open(scene.port)
    page.wait_for("#status", "Tracking")
    page.submit("#zone-name", name)
    page.wait_for("#zones", name)
    page.keep_screenshot("zone")
    stored = setup.Calibration.load(setup.calibration_file())
    assert stored == scene.tracker.calibration
    assert stored.zone_at(face.gaze_yaw, face.gaze_pitch, face.position_mm) == name
    page.element("#zones button").click()
    eventually(lambda: not page.text("#zones"))
    assert scene.tracker.calibration is None and not setup.calibration_file().exists()
