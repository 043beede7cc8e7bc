import math
import os
import subprocess
import sys
import time
from types import SimpleNamespace
from unittest import mock

import fake_picamera2
import numpy as np
import pytest

from edge_eyes import InputError, watch
from edge_eyes.sources import ribbon, v4l2
from edge_eyes.sources.base import Capture
from edge_eyes.sources.cameras import list_cameras, open_camera
from edge_eyes.sources.demo import demo_pupils


@pytest.fixture(autouse=True)
def scene(monkeypatch, tmp_path, quick_retries):
    """A Pi with an IMX219. `darkness` is the exposure in microseconds that it needs at a gain of 1."""
    scene = SimpleNamespace(
        cameras=[], model="imx219", release="trixie", busy=False, loose_cable=False, darkness=10_000
    )
    monkeypatch.setattr(fake_picamera2.Picamera2, "scene", scene, raising=False)
    monkeypatch.setitem(sys.modules, "picamera2", fake_picamera2)
    monkeypatch.setitem(sys.modules, "libcamera", SimpleNamespace(ColorSpace=SimpleNamespace(Sycc=lambda: "sYCC")))
    monkeypatch.setenv("LIBCAMERA_RPI_TUNING_FILE", "")
    monkeypatch.setattr(v4l2, "SYSFS", tmp_path / "class")
    monkeypatch.setattr(v4l2, "DEV", tmp_path / "dev")
    return scene


def test_ribbon_cameras_come_first_and_only_real_webcams_follow(tmp_path):
    (tmp_path / "class/v4l-subdev0").mkdir(parents=True)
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
    addresses = ["/base/i2c@1/sensor@10", str(steady), str(tmp_path / "dev/video10")]
    assert [camera.address for camera in list_cameras()] == addresses
    with pytest.raises(InputError, match=r"no camera 3: choose 0 \(imx219\), 1"):
        next(watch(camera=3))


def test_a_webcam_alone_is_found_without_picamera2(scene, tmp_path):
    node = tmp_path / "devices/usb1/1-1/video0"
    node.mkdir(parents=True)
    (node / "name").write_text("C270\n")
    (node / "index").write_text("0\n")
    (tmp_path / "class").mkdir()
    (tmp_path / "class/video0").symlink_to(node)
    del sys.modules["picamera2"]
    asked = []
    spy = SimpleNamespace(find_spec=lambda name, *_: asked.append(name))
    with mock.patch.object(sys, "meta_path", [spy, *sys.meta_path]), pytest.raises(InputError, match="dev/video0"):
        next(watch(camera=0))
    assert "picamera2" not in asked


def test_bookworms_picamera2_gets_pyav_only_when_it_uses_it(tmp_path):
    (tmp_path / "picamera2.py").write_text("import av")
    code = """if True:
        import sys
        from edge_eyes.sources.ribbon import load_picamera2
        picamera2 = load_picamera2()
        assert "av" not in sys.modules
        assert picamera2.av.open is sys.modules["av"].open
    """
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 0


def opened(**capture):
    camera = ribbon.RibbonCamera("/base/i2c@1/sensor@10", Capture(**capture))
    camera.close()
    return camera


@pytest.mark.parametrize(
    ("model", "size", "chosen"),
    [
        ("ov5647", (320, 240), (640, 480)),
        ("ov5647", (1280, 720), (1296, 972)),
        ("imx219", (320, 240), (1640, 1232)),
        ("imx219", (1920, 1440), (3280, 2464)),
        ("imx290", (320, 240), (1920, 1080)),
        ("imx477", (320, 240), (2028, 1520)),
        ("imx708", (320, 240), (2304, 1296)),
    ],
)
def test_the_sensor_mode_is_the_cheapest_that_sees_the_full_height(scene, model, size, chosen):
    scene.model = model
    opened(size=size)
    assert scene.cameras[0].mode == chosen


@pytest.mark.parametrize(
    ("model", "capture", "degrees"),
    [
        ("ov5647", {}, 53),
        ("imx219", {}, 62.2),
        ("imx219", {"controls": {"ScalerCrop": [820, 616, 1640, 1232]}}, 33.6),
        ("imx500", {}, 66.5),
        ("imx708", {}, 53),
        ("imx708", {"size": (640, 360)}, 67.2),
        ("imx708_wide", {}, 84),
        ("imx708_wide_noir", {"size": (640, 360)}, 102),
        ("imx708_wide", {"size": (240, 240)}, 67),  # as wide as the sensor is high
    ],
)
def test_the_angle_comes_from_the_module_and_the_crop_in_use(scene, model, capture, degrees):
    scene.model = model
    lens = opened(**capture).lens
    assert lens.field_of_view == pytest.approx(degrees, abs=0.2) and not lens.is_guess


def test_a_camera_that_takes_any_lens_gives_a_guess(scene):
    scene.model = "imx477"
    with open_camera(0, Capture()) as source:
        next(source.frames())
        assert source.lens.is_guess


@pytest.mark.parametrize(("controls", "mode"), [({}, 2), ({"AfMode": 1}, 1), ({"LensPosition": 2.0}, None)])
def test_a_module_3_keeps_focusing_unless_the_user_sets_its_focus(scene, controls, mode):
    scene.model = "imx708"
    opened(controls=controls)
    assert scene.cameras[0].controls.get("AfMode") == mode


def test_a_loose_cable_at_the_start_frees_the_camera(scene):
    scene.loose_cable = True
    with pytest.raises(InputError, match="reseat"):
        opened()
    assert scene.cameras[0].closed


@pytest.mark.parametrize("address", ["rtsp://admin:SECRET@cam/1", " rtsp:/admin:SECRET@cam", "cam/?pwd=SECRET"])
def test_a_stream_given_as_a_camera_is_refused_without_its_password(address):
    with pytest.raises(InputError, match="--video") as refusal:
        next(watch(camera=address, wait_for_camera=True))
    assert "SECRET" not in str(refusal.value)


def test_the_y_plane_comes_uncopied_and_without_its_padding(scene):
    with open_camera(0, Capture()) as source:
        picture, _ = next(source.frames())
        (camera,) = scene.cameras
        assert picture.shape == (240, 320) and np.shares_memory(picture, camera.buffer)
    deadline = time.monotonic() + 30
    while not camera.closed and time.monotonic() < deadline:
        time.sleep(0.01)
    assert camera.closed and camera.held == 0
    assert camera.configuration["colour_space"] == "sYCC"


def test_fps_slows_the_sensor_and_times_are_the_sensors(scene):
    results = list(watch(camera=0, fps=5, frames=4, controls={"ExposureValue": 0.5}))
    assert scene.cameras[0].controls.items() >= {"FrameDurationLimits": (200000, 200000), "ExposureValue": 0.5}.items()
    assert all(result.time * 5 == pytest.approx(round(result.time * 5)) for result in results)
    assert results[-1].time > 0.59 and math.dist(results[-1].faces[0].right_eye[:2], demo_pupils(0)[0]) < 2


def test_exposure_is_capped_in_the_dark_and_freed_in_the_light(scene):
    camera = ribbon.RibbonCamera("/base/i2c@1/sensor@10", Capture(fps=5))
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


@pytest.mark.parametrize("release", ["bookworm", "trixie"])
def test_a_busy_camera_names_the_remedy_and_leaks_nothing(scene, release):
    scene.release, scene.busy, before = release, True, len(os.listdir("/dev/fd"))  # noqa: PTH208
    for _ in range(20):
        with pytest.raises(InputError, match=r"busy.*systemctl stop"):
            ribbon.RibbonCamera("/base/i2c@1/sensor@10", Capture())
    assert len(os.listdir("/dev/fd")) < before + 10  # noqa: PTH208


def test_a_misspelt_control_is_named_even_while_waiting():
    with pytest.raises(InputError, match="no control ExposureValeu; it has ExposureValue"):
        next(watch(camera=0, controls={"ExposureValeu": 1}, wait_for_camera=True))


def test_an_address_given_as_the_tuning_file_keeps_its_password():
    with pytest.raises(InputError, match="no tuning file") as refusal:
        next(watch(camera=0, tuning_file="rtsp://admin:S3CRET@camera.invalid/stream"))
    assert "S3CRET" not in str(refusal.value)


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


def test_a_ribbon_camera_loads_no_opencv():
    code = (
        "import sys, edge_eyes.service.watch, edge_eyes.sources.cameras, edge_eyes.tracking.setup;"
        "print('cv2' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"
