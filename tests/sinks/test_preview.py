import http.client
import json
import logging
import threading
from contextlib import closing
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from output_samples import eventually, output_arguments, sample_face, sample_result

from edge_eyes.cli.outputs import open_sinks
from edge_eyes.errors import InputError
from edge_eyes.sinks.preview.feed import CLIENT_BACKLOG
from edge_eyes.sinks.preview.server import Preview
from edge_eyes.sinks.preview.token import stored_token, token_file
from edge_eyes.sinks.preview.view import view
from edge_eyes.sources.demo import demo_frame

TOKEN = "a-token-for-the-tests-only"
PICTURE = demo_frame(0)


@pytest.fixture
def preview():
    with closing(Preview("127.0.0.1", 0, TOKEN)) as preview:
        yield preview


@pytest.fixture
def scene(preview):
    """Frames flow into the preview; `scene.now` holds the keywords of their results."""
    scene, stop = SimpleNamespace(now={}), threading.Event()

    def feed():
        frame = 0
        while not stop.wait(1 / 30):
            result = sample_result(frame := frame + 1, **scene.now)
            preview.write(result, PICTURE if result.camera == "ok" else None)

    threading.Thread(target=feed, daemon=True).start()
    yield scene
    stop.set()


@pytest.fixture
def browser(program):
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--disable-background-networking"):
        options.add_argument(flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.add_experimental_option("mobileEmulation", {"deviceMetrics": {"width": 360, "height": 740}})
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"))) as browser:
        yield browser


def get(port, path, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    connection.request("GET", path, headers={"Connection": "close", **headers})
    return connection.getresponse()


@pytest.mark.parametrize("path", ["/", "/frame", "/results", "/other"])
def test_nothing_is_served_without_the_token(preview, path):
    for query in ("", "?token=", f"?token={TOKEN[:-1]}", f"?token={TOKEN}x", "?token=%C3%BC%FF"):
        with get(preview.port, path + query) as response:
            assert response.status == 403
            assert TOKEN.encode() not in response.read()


def test_it_binds_to_loopback_and_keeps_its_token_private(caplog, capfd):
    caplog.set_level(logging.DEBUG)
    assert output_arguments("--preview").preview.startswith("127.0.0.1:")
    arguments = output_arguments("--preview", "0", "--format", "none")
    with open_sinks(arguments, live=True, fps=30, method="cascade") as (sink,):
        token = token_file().read_text().strip()
        assert sink._server.server_address[0] == "127.0.0.1"
        with get(sink.port, f"/?token={token}") as response:
            assert b"<canvas" in response.read()
    assert token_file().stat().st_mode & 0o777 == 0o600
    assert str(token_file()) in caplog.text
    assert token not in caplog.text + "".join(capfd.readouterr())


def test_the_token_lasts_unless_it_was_exposed_or_cut_short():
    first = stored_token()
    assert stored_token() == first
    token_file().chmod(0o644)
    assert stored_token() != first
    token_file().write_text("")
    assert len(stored_token()) >= 22


def test_a_busy_port_is_named(preview):
    with pytest.raises(InputError, match="already in use"):
        Preview("127.0.0.1", preview.port, TOKEN)


def test_pictures_are_left_alone_until_one_is_asked_for(preview):
    untouchable = object()
    preview.write(sample_result(0), untouchable)
    with get(preview.port, f"/results?token={TOKEN}") as stream:
        preview.write(sample_result(1), untouchable)
        assert json.loads(stream.readline())["frame"] == 1


def test_the_stream_speaks_server_sent_events_on_request(preview):
    with get(preview.port, f"/results?token={TOKEN}", Accept="text/event-stream") as stream:
        preview.write(sample_result(camera="lost"), None)
        assert json.loads(stream.readline().removeprefix(b"data: "))["camera"] == "lost"
        assert stream.readline() == b"\n"


def test_a_client_that_stops_reading_skips_ahead_and_is_forgotten_when_it_leaves(preview):
    with get(preview.port, f"/results?token={TOKEN}") as stream:
        for frame in range(5000):
            preview.write(sample_result(frame), None)
        assert len(preview._feed.clients[0].frames) <= CLIENT_BACKLOG
        frames = list(iter(lambda: json.loads(stream.readline())["frame"], 4999))
        assert len(frames) < 4999
    eventually(lambda: preview.write(sample_result(), None) or not preview._feed.clients)


@pytest.mark.parametrize("shape", [(1, 1), (1, 4000), (1080, 1920, 3), (240, 320, 4)])
def test_any_frame_can_be_shown(shape):
    shown = view(sample_result(), np.zeros(shape, np.uint8))
    assert shown["picture"].startswith("data:image/jpeg") and len(shown["eyes"]) == 2


def test_the_page_in_a_phones_browser(preview, scene, browser):
    def text(selector):
        return browser.find_element("css selector", selector).text

    def green_pixels(selector):
        shot = browser.find_element("css selector", selector).screenshot_as_png
        picture = cv2.imdecode(np.frombuffer(shot, np.uint8), cv2.IMREAD_COLOR).astype(int)
        return np.count_nonzero(picture[:, :, 1] - picture[:, :, 2] > 100)

    browser.get(f"http://127.0.0.1:{preview.port}/")
    assert "needs its token" in text("body")
    browser.get_log("browser")

    browser.get(f"http://127.0.0.1:{preview.port}/?token={TOKEN}")
    eventually(lambda: text("#status") == "Tracking" and text("#fps")[0].isdigit())
    assert (text("#model"), text("#distance"), text("#left_eye b")) == ("1.0.0", "60 cm", "90% open")
    assert green_pixels("#picture") > 20 and green_pixels("#right_eye canvas") > 20
    assert browser.execute_script("return document.documentElement.scrollWidth") == 360

    scene.now = {"faces": [sample_face(closed=True)]}
    eventually(lambda: text("#left_eye b") == "shut")
    scene.now = {"faces": []}
    eventually(lambda: text("#status") == "Nobody there")
    scene.now = {"camera": "lost"}
    eventually(lambda: text("#status") == "No camera")
    assert browser.get_log("browser") == []

    scene.now = {}
    eventually(lambda: text("#status") == "Tracking")
    preview.close()
    eventually(lambda: text("#status") == "Offline")
    assert not text("#distance")[0].isdigit()
