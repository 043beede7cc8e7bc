"""The parts of picamera2 that libcamera's virtual camera cannot exercise: sensor modes, row padding and exposure."""

import os
import time
from types import SimpleNamespace

import cv2
import numpy as np

from edge_eyes.sources.demo import demo_frame


def mode(size, crop, fps, bit_depth=10):
    return {"size": size, "crop_limits": crop, "fps": fps, "bit_depth": bit_depth}


IMX219 = [
    mode((640, 480), (1000, 752, 1280, 960), 103.3),
    mode((1640, 1232), (0, 0, 3280, 2464), 41.9),
    mode((1920, 1080), (680, 692, 1920, 1080), 47.6),
    mode((3280, 2464), (0, 0, 3280, 2464), 21.2),
    mode((1640, 1232), (0, 0, 3280, 2464), 83.7, 8),
]
IMX708 = [
    mode((1536, 864), (768, 432, 3072, 1728), 120.1),
    mode((2304, 1296), (0, 0, 4608, 2592), 56.0),
    mode((4608, 2592), (0, 0, 4608, 2592), 14.4),
]
STRIDE = 384


class Picamera2:
    platform = SimpleNamespace(name="VC4")
    sensor_modes = IMX219
    camera_controls = dict.fromkeys(["FrameDurationLimits", "AeExposureMode", "ExposureTime", "ExposureValue"])
    scene: SimpleNamespace  # what the test sets and sees

    @classmethod
    def global_camera_info(cls):
        cls.scene.tuning_when_listed = os.environ.get("LIBCAMERA_RPI_TUNING_FILE")
        return [{"Model": "imx219", "Id": "/base/i2c@1/imx219@10"}, {"Model": "C270", "Id": "/base/usb@0,0-1.1"}]

    def __init__(self, camera_num, tuning):
        self.notifyme_w = os.open(os.devnull, os.O_WRONLY)
        if self.scene.busy:
            cause = RuntimeError("Failed to acquire camera: Device or resource busy")
            raise RuntimeError("Camera __init__ sequence did not complete.") from cause
        self.controls, self.held, self.stamp, self.timed_out, self.closed = {}, 0, 5e12, False, False
        self.scene.cameras.append(self)

    def create_video_configuration(self, **configuration):
        return configuration

    def configure(self, configuration):
        self.configuration = configuration

    def camera_configuration(self):
        return self.configuration

    def set_controls(self, controls):
        assert controls.keys() <= self.camera_controls.keys()
        self.controls |= controls

    def start(self):
        picture = demo_frame(0)
        self.buffer = np.full((360, STRIDE), 255, np.uint8)
        self.buffer[:240, :320] = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
        if self.configuration["main"]["format"] == "RGB888":
            self.buffer = picture

    def capture_request(self, wait):
        time.sleep(0.002)
        if self.scene.loose_cable:
            self.timed_out = True
            raise TimeoutError
        duration = self.controls["FrameDurationLimits"][0]
        exposure = self.controls.get("ExposureTime") or min(duration, self.scene.darkness)
        self.stamp += duration * 1000
        self.held += 1
        self.metadata = metadata = {
            "SensorTimestamp": self.stamp,
            "ExposureTime": exposure,
            "AnalogueGain": max(1, self.scene.darkness / exposure),
        }
        return SimpleNamespace(array=self.buffer, get_metadata=lambda: metadata, release=self.release)

    def release(self):
        self.held -= 1

    def cancel_all_and_flush(self):
        self.timed_out = False

    def close(self):
        os.close(self.notifyme_w)
        self.closed = not self.timed_out  # the real one would hang


class MappedArray:
    def __init__(self, request, stream, write):
        self.array = request.array

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        pass
