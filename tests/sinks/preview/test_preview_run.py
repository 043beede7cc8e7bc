"""The page in a browser, served by the real command."""

import http.server
import itertools
import json
import math
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import numpy as np
from browser_rig import DESKTOP
from gaze_rig import NINE_TARGETS
from output_samples import eventually, free_port

from edge_eyes.sinks.preview.token import stored_token

RECORD_VERDICTS = """
window.verdicts = [];
new MutationObserver(() => verdicts.push([Date.now() / 1000, document.querySelector("#status").textContent]))
  .observe(document.querySelector("#status"), { childList: true });
"""
ASIDE = (1.5, 1.2)
TARGET = """
const target = document.querySelector("#target");
return target.offsetWidth ? [target.style.left, target.style.top].map((percent) => parseFloat(percent) / 100) : null;
"""
PLACE_OF = """
const { x, y, width } = document.querySelector(arguments[0]).getBoundingClientRect();
return width ? [(x + width / 2) / innerWidth, (y + width / 2) / innerHeight] : null;
"""


@contextmanager
def running(port, *words, **pipes):
    command = [sys.executable, "-m", "edge_eyes", "run", "--preview", str(port), *map(str, words)]
    stored_token()
    with subprocess.Popen(command, stderr=subprocess.PIPE, **{"stdout": subprocess.DEVNULL} | pipes) as process:
        try:
            assert any(b"preview at" in line for line in process.stderr)
            yield process
        finally:
            process.kill()


def verdicts(page):
    return page.driver.execute_script("return verdicts")


def test_a_file_waits_for_the_page_plays_at_its_own_rate_and_says_that_it_has_ended(page, clip):
    with running(port := free_port(), "--video", clip) as process:
        time.sleep(1.5)
        assert process.poll() is None
        opened = time.monotonic()
        page.open(port, token=stored_token())
        page.wait_for("#status", "Tracking")
        page.wait_for("#status", "Ended")
        assert time.monotonic() - opened > 2.9
        assert process.wait(30) == 0
    time.sleep(1)
    page.keep_screenshot("ended")
    assert page.text("#status") == "Ended" and "video has ended" in page.text("#notice")


def test_a_frozen_device_is_reported_and_ctrl_c_raises_no_alarm(page):
    with running(port := free_port(), "--demo") as process:
        page.open(port, DESKTOP, stored_token())
        page.wait_for("#status", "Tracking")
        page.driver.execute_script(RECORD_VERDICTS)
        process.send_signal(signal.SIGSTOP)
        frozen = time.time()
        page.wait_for("#status", "Offline")
        print(f"said after {verdicts(page)[-1][0] - frozen:.2f} s")
        process.send_signal(signal.SIGCONT)
        page.wait_for("#status", "Tracking")
        eventually(lambda: not page.text("#untraced"))

        page.driver.execute_script("verdicts = []")
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
    eventually(lambda: verdicts(page))
    assert verdicts(page)[0][1] in ("Stopped", "Offline")  # a busy browser can miss the goodbye
    print(verdicts(page))


def test_a_wrong_stream_address_is_named_without_its_password(page):
    class Missing(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Missing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        with running(port := free_port(), "--video", f"{address}/cam?pwd=s3cr", "--wait-for-camera"):
            page.open(port, token=stored_token())
            page.wait_for("#notice", address)
            page.keep_screenshot("stream")
            assert "cable" not in page.text("#notice") and "s3cr" not in page.text("body")
        server.shutdown()


@contextmanager
def sitting(port, sitter, **pipes):
    """The command on raw frames of a head that looks at `gaze.place`, blinks, and now and then glances off."""
    gaze, stop = SimpleNamespace(place=(0.5, 0.5), strays=False), threading.Event()
    width, height = sitter.size

    def film(pipe):
        frame, due, no_colour = 0, time.monotonic(), bytes([128]) * (width * height // 2)
        with suppress(OSError, ValueError):
            while not stop.wait(max(0, (due := max(due + 1 / 20, time.monotonic())) - time.monotonic())):
                frame += 1
                place = ASIDE if gaze.strays and frame % 70 > 66 else gaze.place
                pipe.write(sitter.looking_at(place, shut=frame % 40 > 36).tobytes() + no_colour)

    with running(port, "--video", "-", "--raw", f"{width}x{height}", stdin=subprocess.PIPE, bufsize=0, **pipes) as run:
        threading.Thread(target=film, args=[run.stdin], daemon=True).start()
        try:
            yield gaze, run
        finally:
            stop.set()


def test_a_head_that_follows_the_targets_calibrates_and_the_dot_lands_on_what_it_looks_at(page, sitter):
    def place_of(selector):
        return page.driver.execute_script(PLACE_OF, selector)

    def miss(place, found):
        return math.hypot(found[0] - place[0], (found[1] - place[1]) * 9 / 16)

    for place, shut in itertools.product([*NINE_TARGETS, ASIDE], (False, True)):
        sitter.looking_at(place, shut=shut)  # drawn beforehand, or a busy machine makes the head late
    with sitting(port := free_port(), sitter) as (gaze, _):
        page.open(port, (1280, 720), stored_token())
        page.wait_for("#status", "Tracking")
        page.element("#calibrate").click()
        started, visited, gaze.strays, stamps = time.monotonic(), [], True, []
        while target := page.driver.execute_script(TARGET):
            gaze.place = round(target[0], 2), round(target[1], 2)
            visited.append(gaze.place)
            stamps.append(time.monotonic())
            time.sleep(0.05)
        seconds, gaze.strays = time.monotonic() - started, False
        print(f"the head was up to {np.diff(stamps).max():.2f} s late")
        assert page.text("output") == "Saved."
        assert len(set(visited)) == 9 and seconds < 30
        assert page.driver.execute_script("return document.fullscreenElement.id") == "screen"
        assert "% of the screen's width" in page.text("#prompt")

        misses = []
        for gaze.place in [(0.25, 0.3), (0.75, 0.25), (0.7, 0.75), (0.2, 0.8), (0.4, 0.55)]:
            time.sleep(0.9)
            misses.append(miss(gaze.place, np.median([eventually(lambda: place_of("#dot")) for _ in range(9)], 0)))
        page.keep_screenshot("dot")
        print(f"{seconds:.1f} s; {page.text('#prompt')} The dot missed by {np.round(100 * np.array(misses), 1)}%")
        assert max(misses) < 0.08
        page.element("#done").click()

    with sitting(port, sitter, stdout=subprocess.PIPE) as (gaze, run):
        gaze.place = (0.75, 0.25)
        results = (json.loads(run.stdout.readline()) for _ in range(400))
        dwell = next(event for result in results for event in result["events"] if event["kind"] == "dwell")
        assert miss(gaze.place, dwell["screen"]) < 0.08
