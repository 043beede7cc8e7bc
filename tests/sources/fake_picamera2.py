"""The parts of picamera2 that libcamera's virtual camera cannot exercise: sensor modes, crops, padding and exposure."""

import os
import time
from types import SimpleNamespace

import cv2
import numpy as np

from edge_eyes.sources.demo import demo_frame

# Each sensor's modes: the size, and the part of the sensor that it reads.
OV5647 = {(640, 480): (2560, 1920), (1296, 972): (2592, 1944), (1920, 1080): (1928, 1080), (2592, 1944): (2592, 1944)}
IMX219 = {(640, 480): (1280, 960), (1640, 1232): (3280, 2464), (1920, 1080): (1920, 1080), (3280, 2464): (3280, 2464)}
IMX708 = {(1536, 864): (3072, 1728), (2304, 1296): (4608, 2592), (4608, 2592): (4608, 2592)}
SENSORS = {
    "ov5647": OV5647,
    "imx219": IMX219,
    "imx290": {(1280, 720): (1280, 720), (1920, 1080): (1920, 1080)},
    "imx477": {(2028, 1080): (4056, 2160), (2028, 1520): (4056, 3040), (4056, 3040): (4056, 3040)},
    "imx500": {(2028, 1520): (4056, 3040), (4056, 3040): (4056, 3040)},
    "imx708": IMX708,
    "imx708_wide": IMX708,
    "imx708_wide_noir": IMX708,
}
CONTROLS = ["FrameDurationLimits", "AeExposureMode", "ExposureTime", "ExposureValue", "ScalerCrop"]
STRIDE = 384


def distance(asked, mode):
    """By picamera2's rule, a mode that is too small counts eight times as much as one that is too large."""
    misses = [asked[0] - mode[0], asked[1] - mode[1], 1500 * (asked[0] / asked[1] - mode[0] / mode[1])]
    return sum(2 * miss if miss > 0 else -miss / 4 for miss in misses)


class Picamera2:
    platform = SimpleNamespace(name="VC4")
    scene: SimpleNamespace  # what the test sets and sees

    @classmethod
    def global_camera_info(cls):
        cls.scene.tuning_when_listed = os.environ.get("LIBCAMERA_RPI_TUNING_FILE")
        return [{"Model": cls.scene.model, "Id": "/base/i2c@1/sensor@10"}, {"Model": "C270", "Id": "/base/usb@0,0-1.1"}]

    def __init__(self, camera_num, tuning):
        self.notifyme_w = os.open(os.devnull, os.O_WRONLY)
        try:
            if self.scene.busy:
                raise RuntimeError("Failed to acquire camera: Device or resource busy")
        except RuntimeError as error:
            if self.scene.release == "bookworm":
                raise RuntimeError("Camera __init__ sequence did not complete.")  # noqa: B904
            raise RuntimeError("Camera __init__ sequence did not complete.") from error
        self.modes = SENSORS[self.scene.model]
        self.sensor_resolution = max(self.modes)
        self.camera_properties = {"Model": self.scene.model}
        self.camera_controls = dict.fromkeys(CONTROLS + ["AfMode", "LensPosition"] * (self.modes is IMX708))
        self.controls, self.held, self.stamp, self.timed_out, self.closed = {}, 0, 5e12, False, False
        self.scene.cameras.append(self)

    @property
    def sensor_modes(self):
        raise OSError(12, "Cannot allocate memory")  # as on a Zero 2 W

    def create_video_configuration(self, **configuration):
        return configuration

    def configure(self, configuration):
        assert configuration["raw"] is None  # or it would allocate raw buffers
        self.configuration, self.controls = configuration, {}
        self.mode = min(self.modes, key=lambda mode: distance(configuration["sensor"]["output_size"], mode))
        (across, down), (width, height) = self.modes[self.mode], configuration["main"]["size"]
        scale = min(across / width, down / height)
        self.crop = (0, 0, int(width * scale), int(height * scale))
        self.camera_controls["ScalerCrop"] = ((0, 0, 64, 64), (0, 0, across, down), self.crop)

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
            "ScalerCrop": self.controls.get("ScalerCrop", self.crop),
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
