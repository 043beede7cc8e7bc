import subprocess

import cv2
import pytest

from edge_eyes.sources import live, pipe, raw
from edge_eyes.sources.demo import demo_frame


@pytest.fixture(scope="session")
def make_clip(tmp_path_factory):
    """Writes pictures as a 30 fps video, nearly without loss."""

    def make(name, pictures):
        path = tmp_path_factory.mktemp("clip") / name
        writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 30, pictures[0].shape[1::-1])
        for picture in pictures:
            writer.write(picture)
        writer.release()
        return path

    return make


@pytest.fixture(scope="session")
def clip(make_clip):
    """The demo's first three seconds."""
    return make_clip("demo.avi", [demo_frame(index / 30) for index in range(90)])


@pytest.fixture(scope="session")
def ffmpeg(program, tmp_path_factory):
    """ffmpeg("a.mkv", "-i", clip) is the path of the file that this command makes."""

    def run(name, *words):
        path = tmp_path_factory.mktemp("ffmpeg") / name
        subprocess.run([program("ffmpeg"), "-v", "error", "-nostdin", *map(str, words), path], check=True)
        return path

    return run


@pytest.fixture(scope="session")
def mp4(ffmpeg, clip):
    """The same three seconds as H.264, with B frames and a key frame each second."""
    return ffmpeg("demo.mp4", "-i", clip, "-preset", "ultrafast", "-bf", 2, "-g", 30, "-pix_fmt", "yuv420p", "-crf", 15)


@pytest.fixture
def quick_retries(monkeypatch):
    for module in (live, pipe, raw):
        monkeypatch.setattr(module, "TICK", 0.02)
    monkeypatch.setattr(pipe, "PATIENCE", 0.5)
    monkeypatch.setattr(live, "BACK_OFF", (0.01, 0.02))
