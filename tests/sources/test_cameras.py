import math
import os
import sys
from types import SimpleNamespace

import fake_picamera2
import numpy as np
import pytest

from edge_eyes import InputError, watch
from edge_eyes.sources import ribbon, webcam
from edge_eyes.sources.base import Capture
from edge_eyes.sources.cameras import list_cameras, open_camera
from edge_eyes.sources.demo import demo_pupils


@pytest.fixture(autouse=True)
def scene(monkeypatch, tmp_path, quick_retries):
    """A Pi with an IMX219. `darkness` is the exposure in microseconds that it needs at a gain of 1."""
    scene = SimpleNamespace(cameras=[], busy=False, loose_cable=False, darkness=10_000)
    monkeypatch.setattr(fake_picamera2.Picamera2, "scene", scene, raising=False)
    monkeypatch.setitem(sys.modules, "picamera2", fake_picamera2)
    monkeypatch.setitem(sys.modules, "libcamera", SimpleNamespace(ColorSpace=SimpleNamespace(Sycc=lambda: "sYCC")))
    monkeypatch.setenv("LIBCAMERA_RPI_TUNING_FILE", "")
    monkeypatch.setattr(webcam, "SYSFS", tmp_path / "class")
    monkeypatch.setattr(webcam, "DEV", tmp_path / "dev")
    return scene


def test_ribbon_cameras_come_first_and_only_real_webcams_follow(tmp_path):
    (tmp_path / "class").mkdir()
    nodes = {0: ("unicam", 0), 2: ("usb1/1-1", 0), 3: ("usb1/1-1", 1), 10: ("usb1/1-2", 0), 14: ("bcm2835-isp", 0)}
    for number, (parent, index) in nodes.items():
        node = tmp_path / "devices" / parent / f"video{number}"
        node.mkdir(parents=True)
        (node / "name").write_text(f"{parent}\n")
        (node / "index").write_text(f"{index}\n")
        (tmp_path / "class" / node.name).symlink_to(node)
    steady = tmp_path / "dev/v4l/by-id/usb-C270-video-index0"
    steady.parent.mkdir(parents=True)
    steady.symlink_to("../../video2")
    addresses = ["/base/i2c@1/imx219@10", str(steady), str(tmp_path / "dev/video10")]
    assert [camera.address for camera in list_cameras()] == addresses
    with pytest.raises(InputError, match=r"no camera 3: choose 0 \(imx219\), 1"):
        next(watch(camera=3))


@pytest.mark.parametrize(
    ("modes", "size", "chosen"),
    [
        (fake_picamera2.IMX219, (320, 240), (1640, 1232)),
        (fake_picamera2.IMX219, (1920, 1440), (3280, 2464)),
        (fake_picamera2.IMX708, (320, 240), (2304, 1296)),
    ],
)
def test_the_sensor_mode_sees_the_full_height(modes, size, chosen):
    mode = ribbon.full_view_mode(modes, size, 30)
    assert (mode["size"], mode["bit_depth"]) == (chosen, 10)


def test_the_y_plane_comes_uncopied_and_without_its_padding(scene):
    with open_camera(0, Capture()) as source:
        picture, _ = next(source.frames())
        (camera,) = scene.cameras
        assert picture.shape == (240, 320) and np.shares_memory(picture, camera.buffer)
    source._readers[0].join(30)
    assert camera.closed and camera.held == 0
    assert camera.configuration["sensor"]["output_size"] == (1640, 1232)
    assert camera.configuration["colour_space"] == "sYCC" and not camera.configuration["queue"]


def test_fps_slows_the_sensor_and_times_are_the_sensors(scene):
    results = list(watch(camera=0, fps=5, frames=4, controls={"ExposureValue": 0.5}))
    assert scene.cameras[0].controls.items() >= {"FrameDurationLimits": (200000, 200000), "ExposureValue": 0.5}.items()
    assert all(result.time * 5 == pytest.approx(round(result.time * 5)) for result in results)
    assert results[-1].time > 0.59 and math.dist(results[-1].faces[0].right_eye[:2], demo_pupils(0)[0]) < 2


def test_exposure_is_capped_in_the_dark_and_freed_in_the_light(scene):
    camera = ribbon.RibbonCamera("/base/i2c@1/imx219@10", Capture(fps=5))
    for scene.darkness, exposure in ((400_000, 33_333), (60_000, 33_333), (5_000, 5_000)):
        camera.grab()
        camera.grab()
        assert scene.cameras[0].metadata["ExposureTime"] == exposure
    camera.close()


def test_a_loose_cable_is_reported_and_the_camera_reopened(scene):
    results = watch(camera=0)
    next(results)
    scene.loose_cable = True
    assert next(result for result in results if result.camera == "lost").faces == []
    scene.loose_cable = False
    assert next(result for result in results if result.camera == "ok").faces
    results.close()
    assert scene.cameras[0].closed


def test_a_busy_camera_names_the_remedy_and_leaks_nothing(scene):
    scene.busy, before = True, len(os.listdir("/dev/fd"))  # noqa: PTH208
    for _ in range(20):
        with pytest.raises(InputError, match=r"busy.*systemctl stop"):
            ribbon.RibbonCamera("/base/i2c@1/imx219@10", Capture())
    assert len(os.listdir("/dev/fd")) < before + 10  # noqa: PTH208


def test_a_misspelt_control_is_named_even_while_waiting():
    with pytest.raises(InputError, match="no control ExposureValeu; it has ExposureValue"):
        next(watch(camera=0, controls={"ExposureValeu": 1}, wait_for_camera=True))


def test_the_tuning_file_is_found_by_name_and_set_before_libcamera_starts(scene, tmp_path, monkeypatch):
    monkeypatch.setattr(ribbon, "_TUNING_FOLDER", tmp_path)
    with pytest.raises(InputError, match="no tuning file"):
        next(watch(camera=0, tuning_file="imx219_noir.json"))
    (tmp_path / "vc4").mkdir()
    (tmp_path / "vc4/imx219_noir.json").touch()
    next(watch(camera=0, tuning_file="imx219_noir.json"))
    assert scene.tuning_when_listed == str(tmp_path / "vc4/imx219_noir.json")


def test_a_file_is_no_camera(clip):
    with pytest.raises(InputError, match=r"not a camera.*--video"):
        next(watch(camera=clip))
