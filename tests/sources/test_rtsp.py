"""A camera that speaks just enough RTSP: a login, and H.264 over the same TCP connection."""

import base64
import re
import socketserver
import struct
import threading
import time

import cv2
import pytest

from edge_eyes.errors import InputError
from edge_eyes.sources.base import Capture
from edge_eyes.sources.demo import demo_frame
from edge_eyes.sources.video import open_video

SDP = "v=0\r\ns=camera\r\nt=0 0\r\na=range:npt=0-\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:v\r\n"
LOGIN = base64.b64encode(b"admin:se#cret")


@pytest.fixture
def camera(ffmpeg, mp4, quick_retries):
    video = ffmpeg("a.h264", "-i", mp4, "-preset", "ultrafast", "-crf", 15, "-threads", 1)
    units = re.split(b"\0?\0\0\1", video.read_bytes())[1:]

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            while request := b"".join(iter(lambda: self.rfile.readline() or b"\r\n", b"\r\n")):
                status, headers, body = "200 OK", "Session: 1\r\n", ""
                if LOGIN not in request:
                    status, headers = "401 Unauthorized", 'WWW-Authenticate: Basic realm="camera"\r\n'
                elif request.startswith(b"DESCRIBE"):
                    headers, body = f"Content-Length: {len(SDP)}\r\n", SDP
                elif request.startswith(b"SETUP"):
                    headers += "Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
                number = int(re.search(rb"CSeq: (\d+)", request)[1])
                self.wfile.write(f"RTSP/1.0 {status}\r\nCSeq: {number}\r\n{headers}\r\n{body}".encode())
                if request.startswith(b"PLAY"):
                    return self.play()

        def play(self):
            frame = 0
            for number, unit in enumerate(units):
                is_picture = unit[0] & 31 in (1, 5)
                packet = struct.pack(">BBHII", 0x80, 96 | is_picture << 7, number, 3000 * (frame + 1), 1) + unit
                self.wfile.write(b"$\0" + len(packet).to_bytes(2) + packet)
                frame += is_picture
                time.sleep(0.01)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"127.0.0.1:{server.server_address[1]}"
        server.shutdown()


def test_an_rtsp_camera_is_live_with_its_own_times_and_is_reopened(camera):
    with open_video(f"rtsp://admin:se%23cret@{camera}/live", Capture()) as source:
        frames = source.frames()
        seen = list(iter(lambda: frame if (frame := next(frames))[0] is not None else None, None))
        assert source.live and source.problem.startswith(f"rtsp://{camera} stopped sending")
        assert next(seconds for picture, seconds in frames if picture is not None) > seen[-1][1]
    assert cv2.absdiff(seen[-1][0], demo_frame(89 / 30, colour=False)).mean() < 5
    assert len(seen) > 1 and all(seconds * 30 == pytest.approx(round(seconds * 30), abs=0.01) for _, seconds in seen)


def test_a_wrong_password_is_told_as_that(camera):
    with pytest.raises(InputError, match=f"^rtsp://{camera}: no video there: it refuses the login"):
        open_video(f"rtsp://admin:wrong@{camera}/live", Capture())
