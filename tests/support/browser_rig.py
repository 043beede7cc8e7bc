"""One headless Chromium for all the tests, and a preview with frames flowing into it."""

import os
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from output_samples import eventually

from edge_eyes.lens import Lens
from edge_eyes.sinks.preview.server import Preview

TOKEN = "a-token-for-the-tests-only"
PHONE, PHONE_ON_ITS_SIDE, DESKTOP = (360, 740), (844, 340), (1280, 800)
OFF_THE_NETWORK = (
    "--disable-background-networking --disable-component-update --disable-sync --disable-quic --no-first-run"
)


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, port, size=PHONE, token=TOKEN):
        self.resize(size)
        self.driver.get(f"http://127.0.0.1:{port}/" + ("" if token is None else f"?token={token}"))

    def resize(self, size):
        metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": size[0] < 1000}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def element(self, selector):
        return self.driver.find_element("css selector", selector)

    def text(self, selector):
        return self.driver.execute_script("return document.querySelector(arguments[0]).innerText", selector)

    def wait_for(self, selector, words, seconds=30):
        deadline = time.monotonic() + seconds
        while words not in (text := self.text(selector)):
            assert time.monotonic() < deadline, f"{selector} says {text!r}, not {words!r}"
            time.sleep(0.05)

    def box(self, selector):
        script = "return document.querySelector(arguments[0]).getBoundingClientRect().toJSON()"
        return SimpleNamespace(**self.driver.execute_script(script, selector))

    def pixels(self, selector):
        """BGR, as signed numbers."""
        shot = self.element(selector).screenshot_as_png
        return cv2.imdecode(np.frombuffer(shot, np.uint8), cv2.IMREAD_COLOR).astype(int)

    def green_pixels(self, selector):
        picture = self.pixels(selector)
        return np.count_nonzero(picture[:, :, 1] - picture[:, :, 2] > 100)

    def submit(self, selector, text):
        self.element(selector).clear()
        self.element(selector).send_keys(text + "\n")

    def keep_screenshot(self, name):
        """For a person to look at, in the folder that EDGE_EYES_SCREENSHOTS names."""
        if folder := os.environ.get("EDGE_EYES_SCREENSHOTS"):
            Path(folder).mkdir(parents=True, exist_ok=True)
            self.driver.save_screenshot(Path(folder, f"{name}.png"))


@pytest.fixture(scope="session")
def chromium(program):
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in ("--headless", "--disable-gpu", "--disable-dev-shm-usage", *OFF_THE_NETWORK.split()):
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"))) as driver:
        yield driver


@pytest.fixture
def page(chromium):
    """It fails the test if a script raised or broke the page's own security policy."""
    yield Page(chromium)
    chromium.get("about:blank")
    assert [entry for entry in chromium.get_log("browser") if entry["source"] != "network"] == []


def stand_in_tracker(**changes):
    return SimpleNamespace(
        **{"method": "cascade", "calibration": None, "distance_scale": 1.0, "lens": Lens()} | changes
    )


def open_test_preview(tracker=None, port=0, locate=lambda picture: [], **options):
    source = SimpleNamespace(kind="camera", problem="", fps=None, own_fps=30.0)
    return closing(
        Preview(
            "127.0.0.1", port, TOKEN, tracker or stand_in_tracker(), source, camera="test", locate=locate, **options
        )
    )


@contextmanager
def flowing(preview, next_frame, fps=30):
    """A thread writes `next_frame(number)`, a result and its picture, until the block ends."""
    stop = threading.Event()

    def feed():
        number, due = 0, time.monotonic()
        while not stop.wait(max(0, (due := due + 1 / fps) - time.monotonic())):
            preview.write(*next_frame(number := number + 1))

    thread = threading.Thread(target=feed, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        eventually(lambda: not thread.is_alive())
