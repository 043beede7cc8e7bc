import itertools
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import pytest

from edge_eyes import InputError, Tracker, watch
from edge_eyes.loop import track_frames
from edge_eyes.sources import live
from edge_eyes.sources.base import Capture
from edge_eyes.sources.demo import demo_frame
from edge_eyes.sources.view import View

pytestmark = pytest.mark.usefixtures("quick_retries")


class Device:
    """Its clock starts anew at each opening. After `good` frames it blocks until `freed` is set."""

    patience = 0.3

    def __init__(self, freed, good=10**9):
        self.freed, self.good, self.count, self.out, self.closed = freed, good, 0, 0, False

    def grab(self):
        self.count += 1
        self.freed.wait(None if self.count > self.good else 0.002)
        return 1000 + self.count / 500

    def take(self):
        self.out += 1
        return demo_frame(0), lambda: setattr(self, "out", self.out - 1)

    def set_fps(self, fps):
        pass

    def close(self):
        self.closed = True


@pytest.fixture
def freed():
    event = threading.Event()
    yield event
    event.set()


def until(results, kind):
    taken = [next(results)]
    while kind not in [event.kind for event in taken[-1].events]:
        taken.append(next(results))
    return taken


def test_a_slow_reader_gets_the_newest_frame_and_every_buffer_goes_back(freed):
    device = Device(freed, good=50)
    with live.LiveSource(lambda: device, Capture()) as source:
        frames = source.frames()
        next(frames)
        first = source._clock._stamp
        while device.count <= 50:
            time.sleep(0.01)
        assert next(frames)[1] == pytest.approx(1000.1 - first) and device.out == 1
        freed.set()
    source._readers[0].join(30)
    assert device.closed and device.out == 0


def test_a_hung_driver_is_left_behind_and_nobody_stays_present(freed, monkeypatch):
    monkeypatch.setattr(live, "DRIVER_PATIENCE", 0.5)
    devices = itertools.chain([Device(freed, good=3)], iter(lambda: Device(freed), None))
    with live.LiveSource(lambda: next(devices), Capture()) as source:
        results = track_frames(source, Tracker(), View())
        before, during = until(results, "camera_lost"), until(results, "camera_found")
    assert [event.kind for event in before[-1].events] == ["face_lost", "camera_lost"]
    assert all(result.camera == "lost" and not result.faces and not result.events for result in during[:-1])
    assert len(during) > 2 and during[-1].camera == "ok" and during[-1].faces[0].id == 2
    times = [result.time for result in before + during]
    assert times == sorted(times) and times[-1] > 0.5 and source.stuck


def test_a_driver_that_always_hangs_ends_the_loop_so_that_a_restart_can_help(freed, monkeypatch):
    monkeypatch.setattr(live, "DRIVER_PATIENCE", 0.05)
    with pytest.raises(InputError, match="stuck"):
        list(live.LiveSource(freed.wait, Capture(wait=True)).frames())


def test_an_absent_camera_is_an_error_unless_waited_for(tmp_path, caplog):
    with pytest.raises(InputError, match=r"no camera at .*: plug it in"):
        next(watch(camera=tmp_path / "video0"))
    results = list(itertools.islice(watch(camera=tmp_path / "video0", wait_for_camera=True), 5))
    assert [[event.kind for event in result.events] for result in results] == [["camera_lost"], [], [], [], []]
    assert {(result.camera, result.time) for result in results} == {("lost", 0)}
    assert caplog.text.count("waiting for the camera") == 1


@pytest.fixture
def server(clip):
    """/live drops the connection after every 40 JPEGs, and /clip.avi is a file."""
    part = b"--part\r\nContent-Type: image/jpeg\r\n\r\n" + cv2.imencode(".jpg", demo_frame(0))[1].tobytes() + b"\r\n"

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path not in ("/live", "/clip.avi"):
                return self.send_error(404)
            self.send_response(200)
            if self.path == "/live":
                self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=part")
            else:
                self.send_header("Content-Length", str(clip.stat().st_size))
            self.end_headers()
            for content in [part] * 40 if self.path == "/live" else [clip.read_bytes()]:
                self.wfile.write(content)
                time.sleep(0.01)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        http.handle_error = lambda *_: None
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        yield f"127.0.0.1:{http.server_port}"
        http.shutdown()


def test_a_dropped_stream_is_reopened_and_time_goes_on(server):
    results = watch(video=f"http://{server}/live")
    seen = until(results, "camera_lost") + until(results, "camera_found")
    results.close()
    assert seen[0].faces and seen[0].unix_time and seen[-1].faces
    assert [result.time for result in seen] == sorted(result.time for result in seen)


def test_a_file_on_a_server_is_read_whole_and_once(server):
    assert [result.frame for result in watch(video=f"http://{server}/clip.avi")] == list(range(90))


def test_a_streams_password_stays_out_of_messages(server):
    with pytest.raises(InputError, match=f"^http://{server}/gone: no video"):
        next(watch(video=f"http://me:se@cret@{server}/gone?token=secret"))
