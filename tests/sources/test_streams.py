import socket
import threading
import time
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import pytest

from edge_eyes import InputError, watch
from edge_eyes.sources.base import Capture
from edge_eyes.sources.demo import demo_frame
from edge_eyes.sources.video import open_video

pytestmark = pytest.mark.usefixtures("quick_retries")
MOTION_JPEG = {"Content-Type": "multipart/x-mixed-replace; boundary=part"}


def parts(count, broken=()):
    for index in range(count):
        jpeg = cv2.imencode(".jpg", demo_frame(index / 30))[1].tobytes()
        yield b"--part\r\nContent-Type: image/jpeg\r\n\r\n%b\r\n" % (jpeg[:100] if index in broken else jpeg)


@pytest.fixture
def serve():
    """serve(chunks, headers, status, pause) is the host and port at which each request gets that answer."""
    answer = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(answer["status"])
            for header in answer["headers"].items():
                self.send_header(*header)
            self.end_headers()
            for chunk in answer["chunks"]:
                self.wfile.write(chunk)
                time.sleep(answer["pause"])

    def start(chunks=(), headers=(), status=200, pause=0.01):
        answer.update(chunks=list(chunks), headers=dict(headers), status=status, pause=pause)
        return f"127.0.0.1:{http.server_port}"

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        http.handle_error = lambda *_: None
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        yield start
        http.shutdown()


def until(results, kind):
    taken = [next(results)]
    while kind not in [event.kind for event in taken[-1].events]:
        taken.append(next(results))
    return taken


def test_a_dropped_stream_is_reopened_and_time_goes_on(serve):
    results = watch(video=f"http://{serve(parts(40), MOTION_JPEG)}/live")
    seen = until(results, "camera_lost") + until(results, "camera_found")
    results.close()
    assert seen[0].faces and seen[0].unix_time and seen[-1].faces
    assert [result.time for result in seen] == sorted(result.time for result in seen)


def test_one_bad_jpeg_loses_nothing_else_and_times_are_by_arrival(serve):
    server = serve(parts(13, broken={6}), MOTION_JPEG, pause=0.1)
    with open_video(f"http://{server}/live", Capture()) as source:
        for picture, seconds in source.frames():
            if picture is None:
                break
            last = picture, seconds
        assert source.problem.startswith(f"http://{server} stopped sending") and source.kind == "stream"
    assert cv2.absdiff(last[0], demo_frame(11 / 30, colour=False)).mean() < 3 and last[1] > 0.7


@pytest.mark.parametrize("says_its_length", [True, False])
@pytest.mark.parametrize("kind", ["avi", "webm"])
def test_a_file_on_a_server_is_read_whole_and_once(serve, clip, ffmpeg, kind, says_its_length):
    if kind == "webm":  # as a browser records it, with no duration
        clip = ffmpeg("a.webm", "-i", clip, "-c:v", "libvpx", "-deadline", "realtime", "-live", 1)
    server = serve([clip.read_bytes()], {"Content-Length": clip.stat().st_size} if says_its_length else {})
    assert [result.frame for result in watch(video=f"http://{server}/clip", frames=200)] == list(range(90))


def test_a_container_sent_as_it_is_filmed_is_live(serve, ffmpeg, mp4):
    content = ffmpeg("a.mkv", "-i", mp4, "-c", "copy", "-live", 1, "-cluster_time_limit", 100).read_bytes()
    step = len(content) // 30
    server = serve((content[start : start + step] for start in range(0, len(content), step)), pause=0.1)
    with open_video(f"http://{server}/live", Capture()) as source:
        assert source.live and next(source.frames())[0].shape == (240, 320)


def test_a_download_that_breaks_off_says_so(serve, ffmpeg, clip):
    content = ffmpeg("a.webm", "-i", clip, "-c:v", "libvpx", "-deadline", "realtime", "-live", 1).read_bytes()
    server = serve([content[: len(content) * 3 // 4]], {"Content-Length": len(content)})
    with pytest.raises(InputError, match=f"^http://{server} is cut short"):
        list(watch(video=f"http://{server}/clip"))


@pytest.mark.parametrize(
    ("status", "advice"), [(401, "refuses the login"), (404, "nothing at that path"), (200, "not a video")]
)
def test_a_wrong_address_is_told_with_its_cause(serve, status, advice):
    server = serve([b"<html>" * 99], {"Content-Length": 594}, status=status)
    with open_video(f"http://me:se@cret@{server}/gone?token=secret", Capture(wait=True)) as source:
        assert next(source.frames())[0] is None
        assert source.problem.startswith(f"http://{server}: no video") and advice in source.problem
        assert "cable" not in source.problem


@pytest.mark.parametrize("wait", [False, True])
@pytest.mark.parametrize(
    "address",
    [
        "rtsp://admin:{secret}@{server}/live",
        "rtsp://{server}/user=a&password={secret}",
        "http://{server}/?user=me@example.org&pwd={secret}",
        " rtsp://admin:{secret}@{server}",
        "rtsp:/admin:{secret}@{server}",
        "http://admin:{secret}#1@{server}",
        "admin:{secret}@{server}/live",
        "nosuch://admin:{secret}@{server}",
    ],
)
def test_a_password_is_in_no_message_and_no_traceback(address, wait, caplog, capfd):
    secret = "hunter" + "2"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = address.format(secret=secret, server=f"127.0.0.1:{closed.getsockname()[1]}")
        try:
            with open_video(address, Capture(wait=wait)) as source:
                next(source.frames())
                said = source.problem
        except InputError:
            said = traceback.format_exc()
    assert "address" in said
    assert secret not in said + caplog.text + capfd.readouterr().err
