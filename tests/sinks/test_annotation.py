import os
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest
from browser_rig import chromium  # noqa: F401 (a fixture)
from output_samples import eventually, sample_face, sample_result
from PIL import Image

from edge_eyes.errors import InputError
from edge_eyes.picture import WRITTEN_SUFFIXES
from edge_eyes.results import Eye, Face
from edge_eyes.sinks.annotate import open_annotation
from edge_eyes.sinks.drawing import GAZE, draw
from edge_eyes.sources.demo import demo_frame

BLACK = np.zeros((240, 320), np.uint8)


def annotate(path, pictures, *, live=False):
    with open_annotation(path, live=live, fps=30) as sink:
        for frame, picture in enumerate(pictures):
            sink.write(sample_result(frame, camera="lost" if picture is None else "ok"), picture)


def read_video(path):
    with av.open(str(path)) as video:
        frames = list(video.decode(video=0))
        codec = video.streams.video[0].codec_context.name
    return [frame.to_ndarray(format="bgr24") for frame in frames], [frame.time for frame in frames], codec


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def failing(pictures):
    yield from pictures
    raise InputError("cut short")


def test_marks_are_centred_on_the_pupils():
    face = Face(1, None, (100, 40, 120, 140), Eye(130.25, 100.5), Eye(190.75, 99.0))
    green = draw(BLACK, [face])[:, :, 1]
    for eye in (face.right_eye, face.left_eye):
        left, top = int(eye.x) - 12, int(eye.y) - 12
        moments = cv2.moments(green[top : top + 25, left : left + 25])
        centre = left + moments["m10"] / moments["m00"], top + moments["m01"] / moments["m00"]
        assert centre == pytest.approx(eye[:2], abs=0.35)


@pytest.mark.parametrize("picture", [BLACK, BLACK[:1, :1], demo_frame(0)[::-1], np.zeros((50, 60, 4), np.uint8)])
def test_any_picture_is_drawn_on_a_copy(picture):
    before = picture.copy()
    assert draw(picture, [sample_face(), sample_face(2, closed=True)]).shape == (*picture.shape[:2], 3)
    assert np.array_equal(picture, before)


@pytest.mark.parametrize(("name", "live"), [("größe.mp4", False), ("a.avi", False), ("a.mkv", False), ("a.mp4", True)])
def test_a_video_keeps_every_frame_through_a_change_of_size_and_a_lost_camera(tmp_path, capfd, name, live):
    annotate(tmp_path / name, [BLACK, np.zeros((481, 333, 3), np.uint8), None, BLACK], live=live)
    frames, times, codec = read_video(tmp_path / name)
    assert (frames[0].shape, codec) == ((240, 320, 3), "mjpeg" if name == "a.avi" else "h264")
    assert times == pytest.approx([index / 30 for index in range(4)], abs=0.001)
    assert frames[0][:, :, 1].max() > 150
    assert capfd.readouterr().err == ""


def test_a_folder_gets_each_frame_and_a_picture_the_last(tmp_path):
    annotate(tmp_path / "frames", [BLACK, BLACK])
    annotate(tmp_path / "last.png", [BLACK, demo_frame(0)])
    assert sorted(path.name for path in (tmp_path / "frames").iterdir()) == ["frame-000000.jpg", "frame-000001.jpg"]
    assert np.array_equal(cv2.imread(str(tmp_path / "last.png")), draw(demo_frame(0), [sample_face()]))


@pytest.mark.parametrize(("yaw", "pitch", "offset"), [(30, 0, (1, 0)), (-30, 0, (-1, 0)), (0, 30, (0, -1))])
def test_gaze_and_pose_point_where_they_should(yaw, pitch, offset):
    plain = Face(1, None, (100, 40, 120, 140), Eye(140, 100, closed=False), Eye(180, 100, closed=False))
    gaze, pose = plain._replace(gaze_yaw=yaw, gaze_pitch=pitch), plain._replace(yaw=yaw, pitch=pitch)
    for face, start, length in ((gaze, (160, 100), 10), (pose, (160, 100 + 22 * np.cos(np.radians(pitch))), 1.5)):
        rows, columns = np.nonzero((draw(BLACK, [face]) != draw(BLACK, [plain])).any(axis=2))
        shift = np.array([columns.mean(), rows.mean()]) - start
        assert shift @ offset > length and abs(shift @ offset[::-1]) < 1
    shut = gaze._replace(right_eye=Eye(140, 100, closed=True), left_eye=Eye(180, 100, confidence=0.1))
    assert (np.abs(draw(BLACK, [shut]).astype(int) - GAZE).sum(axis=2) > 60).all()


def test_the_state_is_in_the_label_and_a_pil_image_is_taken():
    face, image = sample_face(), Image.fromarray(demo_frame(0)[:, :, ::-1])
    assert np.array_equal(draw(image, [face]), draw(demo_frame(0), [face]))
    assert not np.array_equal(draw(image, [face]), draw(image, [face._replace(state="asleep")]))


def test_a_recording_stops_short_of_filling_the_disk_and_says_so(tmp_path, monkeypatch, caplog):
    room = iter([10**6] * 3)
    monkeypatch.setattr(
        os, "statvfs", lambda _: SimpleNamespace(f_bavail=next(room, 99), f_frsize=4096, f_blocks=10**7)
    )
    with open_annotation(tmp_path / "live.mp4", live=True, fps=30) as sink:
        for frame in range(10):
            sink.write(sample_result(frame), BLACK)
        assert "nearly full" in eventually(lambda: sink.problem)
    assert len(read_video(tmp_path / "live.mp4")[0]) == 3
    assert "7 results were dropped" in caplog.text


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.jpg"])
def test_a_jobs_failed_write_is_an_error_however_late_it_comes(tmp_path, name):
    (tmp_path / name).symlink_to("/dev/full")
    with pytest.raises(OSError, match="No space left"):
        annotate(tmp_path / name, [BLACK] * 2)


@pytest.mark.parametrize(
    "name", ["a.mp4", "a.mov", "a.mkv", "a.avi", "frames", *(f"a{end}" for end in WRITTEN_SUFFIXES)]
)
def test_a_job_replaces_its_own_earlier_output_only_once_it_has_succeeded(tmp_path, name):
    annotate(tmp_path / name, [BLACK] * 3)
    earlier = contents(tmp_path)
    annotate(tmp_path / name, [demo_frame(0)] * 2)
    later = contents(tmp_path)
    assert later.keys() <= earlier.keys() and len(later) == (2 if name == "frames" else 1)
    assert all(later[path] != earlier[path] for path in later)
    with pytest.raises(InputError, match="cut short"):
        annotate(tmp_path / name, failing([BLACK]))
    assert contents(tmp_path).items() > later.items()
    if name.endswith(WRITTEN_SUFFIXES):
        assert np.asarray(Image.open(tmp_path / name)).shape == cv2.imread(str(tmp_path / name)).shape == (240, 320, 3)


@pytest.mark.parametrize(("name", "other"), [("a.avi", "a.avi"), ("a.jpg", "a.jpg"), (".", "frame-000001.jpg")])
def test_someone_elses_picture_or_video_is_never_replaced(tmp_path, clip, name, other):
    precious = clip.read_bytes() if name == "a.avi" else cv2.imencode(".jpg", BLACK)[1].tobytes()
    (tmp_path / other).write_bytes(precious)
    with pytest.raises(InputError, match="not such a file as edge-eyes writes"):
        annotate(tmp_path / name, [BLACK] * 2)
    assert contents(tmp_path) == {other: precious}
    annotate(tmp_path / name, [BLACK] * 2, live=True)
    assert contents(tmp_path).items() > {other: precious}.items()


@pytest.mark.parametrize(("name", "added"), [("a.mp4", "a-{}.mp4"), ("frames", "frames/restart{}/frame-000000.jpg")])
def test_a_restart_keeps_earlier_recordings(tmp_path, name, added):
    annotate(tmp_path / name, [demo_frame(0)], live=True)
    first = contents(tmp_path)
    for _ in range(2):
        annotate(tmp_path / name, [BLACK], live=True)
    numbers = ("", "-2") if name == "frames" else (2, 3)
    assert contents(tmp_path).items() > first.items()
    assert contents(tmp_path).keys() - first.keys() == {added.format(number) for number in numbers}


def test_the_last_frame_of_a_live_source_is_saved_however_that_ends(tmp_path):
    annotate(tmp_path / "last.png", [BLACK], live=True)
    with pytest.raises(InputError):
        annotate(tmp_path / "last.png", failing([demo_frame(0)]), live=True)
    assert contents(tmp_path).keys() == {"last.png"} and cv2.imread(str(tmp_path / "last.png")).mean() > 50


KILLED = """
import os, pathlib, sys, numpy
from edge_eyes.sinks.recording import Recording
recording = Recording(pathlib.Path(sys.argv[1]), (320, 240), 30, endless=sys.argv[2] == "True")
for frame in range(90):
    recording.write(numpy.full((240, 320, 3), (40, 90, 200), numpy.uint8), frame / 30)
os.kill(os.getpid(), 9)
"""


def record_and_kill(path, endless):
    assert subprocess.run([sys.executable, "-c", KILLED, path, str(endless)]).returncode == -signal.SIGKILL


@pytest.mark.parametrize(("name", "endless"), [("a.mp4", True), ("a.mp4", False), ("a.mkv", True), ("a.avi", True)])
def test_a_kill_loses_half_a_second_at_most(tmp_path, name, endless):
    record_and_kill(tmp_path / name, endless)
    assert len(read_video(tmp_path / name)[0]) >= 74


PLAYER = """<body><script>
const play = name => new Promise(done => {
  const video = Object.assign(document.createElement("video"), {src: name, muted: true, playbackRate: 4});
  video.onerror = () => done(video.error.message);
  video.onended = () => {
    const canvas = document.createElement("canvas").getContext("2d");
    canvas.drawImage(video, 0, 0);
    done([video.currentTime, ...canvas.getImageData(5, 5, 1, 1).data]);
  };
  video.play();
});
</script>"""


def test_finished_and_killed_videos_play_in_a_browser_in_their_own_colours(tmp_path, chromium):  # noqa: F811
    record_and_kill(tmp_path / "killed.mp4", True)
    annotate(tmp_path / "finished.mp4", [np.full((240, 320, 3), (40, 90, 200), np.uint8)] * 90)
    (tmp_path / "player.html").write_text(PLAYER)
    files = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as server, ExitStack() as stack:
        threading.Thread(target=server.serve_forever).start()
        stack.callback(server.shutdown)
        chromium.get(f"http://127.0.0.1:{server.server_port}/player.html")
        for name in ("killed.mp4", "finished.mp4"):
            seconds, *colour = chromium.execute_async_script("play(arguments[0]).then(arguments[1])", name)
            assert 2.4 < seconds < 3.1 and colour == pytest.approx([200, 90, 40, 255], abs=5)


def test_an_unknown_ending_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.mp4"):
        annotate(tmp_path / "a.wmv", [])
