import cv2
import pytest

from edge_eyes.sources import live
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


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr(live, "TICK", 0.02)
    monkeypatch.setattr(live, "BACK_OFF", (0.01, 0.02))
