import http.client
import json
import logging
import os
import pty
import sys
import threading
from contextlib import closing
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from browser_rig import TOKEN, open_test_preview, stand_in_tracker
from output_samples import eventually, sample_face, sample_result

from edge_eyes.errors import InputError
from edge_eyes.sinks.preview import feed
from edge_eyes.sinks.preview.start import open_preview
from edge_eyes.sinks.preview.token import stored_token, token_file
from edge_eyes.sinks.preview.view import view


@pytest.fixture
def preview():
    with open_test_preview() as preview:
        yield preview


def announced_preview():
    return closing(
        open_preview("127.0.0.1", 0, stand_in_tracker(), SimpleNamespace(kind="demo"), camera="test", locate=None)
    )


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


def test_the_token_stays_out_of_the_log(caplog, capfd):
    caplog.set_level(logging.DEBUG)
    with announced_preview() as sink:
        token = token_file().read_text().strip()
        with get(sink.port, f"/?token={token}") as response:
            assert b"<canvas" in response.read()
    assert token_file().stat().st_mode & 0o777 == 0o600
    assert str(token_file()) in caplog.text
    assert token not in caplog.text + "".join(capfd.readouterr())


def test_a_terminal_is_shown_the_address_and_a_code_that_scans(monkeypatch):
    screen, terminal = pty.openpty()
    with os.fdopen(terminal, "w", encoding="utf-8") as stderr, os.fdopen(screen, encoding="utf-8") as shown:
        monkeypatch.setattr(sys, "stderr", stderr)
        with announced_preview() as sink:
            lines = [shown.readline()]
            while "preview at" not in lines[-1]:
                lines.append(shown.readline())
    address = f"http://127.0.0.1:{sink.port}/?token={stored_token()}"
    assert lines.pop() == f"preview at {address}\n"
    lit = [[mark in half for mark in line.rstrip("\n")] for line in lines for half in ("█▀", "█▄")]
    picture = np.pad(np.kron(np.array(lit, np.uint8) * 255, np.ones((8, 8), np.uint8)), 40)
    assert cv2.QRCodeDetector().detectAndDecode(picture)[0] == address


def test_the_token_lasts_unless_it_was_exposed_or_cut_short():
    first = stored_token()
    assert stored_token() == first
    token_file().chmod(0o644)
    assert stored_token() != first
    token_file().write_text("")
    assert len(stored_token()) >= 22


def test_a_busy_port_is_named(preview):
    with pytest.raises(InputError, match="already in use"):
        open_test_preview(port=preview.port)


def test_pictures_are_left_alone_until_one_is_asked_for(preview):
    untouchable = object()
    preview.write(sample_result(0), untouchable)
    with get(preview.port, f"/results?token={TOKEN}") as stream:
        preview.write(sample_result(1), untouchable)
        assert json.loads(stream.readline())["frame"] == 1


def test_nothing_is_kept_once_the_page_has_gone(preview, monkeypatch):
    with get(preview.port, f"/frame?token={TOKEN}") as response:
        assert json.load(response)["verdict"]["title"] == "Starting"
    preview.write(sample_result(0), np.zeros((8, 8), np.uint8))
    assert preview._feed.history() and preview._feed._shot
    later = feed.time.monotonic() + feed.WATCH_SECONDS
    monkeypatch.setattr(feed, "time", SimpleNamespace(monotonic=lambda: later))
    preview.write(sample_result(1), object())
    assert not (preview._feed.history() or preview._feed._shot or preview._feed.has_viewers)


def test_a_client_of_the_stream_counts_as_a_viewer_and_gets_every_frame(preview):
    def play():
        preview.wait_for_viewer()
        for frame in range(20):
            preview.write(sample_result(frame), None)
        preview.finish()

    threading.Thread(target=play, daemon=True).start()
    with get(preview.port, f"/results?token={TOKEN}") as stream:
        assert [json.loads(line)["frame"] for line in stream] == list(range(20))


def test_closing_waits_for_a_picture_that_is_being_encoded(preview, monkeypatch):
    begun, done = threading.Event(), threading.Event()

    def slowly(*_):
        begun.set()
        feed.time.sleep(1)
        done.set()

    monkeypatch.setattr("edge_eyes.sinks.preview.view.view", slowly)
    preview._feed.watch(0)
    preview.write(sample_result(), np.zeros((8, 8), np.uint8))
    threading.Thread(target=preview._report, args=[{}]).start()
    assert begun.wait(30)
    preview.close()
    assert done.is_set()


def test_the_stream_speaks_server_sent_events_on_request(preview):
    with get(preview.port, f"/results?token={TOKEN}", Accept="text/event-stream") as stream:
        preview.write(sample_result(camera="lost"), None)
        assert json.loads(stream.readline().removeprefix(b"data: "))["camera"] == "lost"
        assert stream.readline() == b"\n"


def test_a_client_that_stops_reading_skips_ahead_and_is_forgotten_when_it_leaves(preview):
    with get(preview.port, f"/results?token={TOKEN}") as stream:
        for frame in range(5000):
            preview.write(sample_result(frame), None)
        assert len(preview._feed.clients[0]) <= feed.CLIENT_BACKLOG
        frames = list(iter(lambda: json.loads(stream.readline())["frame"], 4999))
        assert len(frames) < 4999
    eventually(lambda: preview.write(sample_result(), None) or not preview._feed.clients)


@pytest.mark.parametrize("shape", [(1, 1), (1, 4000), (1080, 1920, 3), (240, 320, 4)])
def test_any_frame_can_be_shown(shape):
    shown = view(sample_result(), np.zeros(shape, np.uint8), sample_face())
    assert shown["picture"].startswith("data:image/jpeg") and len(shown["eyes"]) == 2
