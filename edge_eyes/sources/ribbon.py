"""Raspberry Pi ribbon cameras, through picamera2."""

import contextlib
import difflib
import gc
import importlib
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from edge_eyes.addresses import name_location
from edge_eyes.errors import InputError
from edge_eyes.picture import Picture
from edge_eyes.sources.base import USUAL_FPS, Capture
from edge_eyes.sources.live import SettingError
from edge_eyes.sources.sensors import binned_sizes, lens_of
from edge_eyes.sources.v4l2 import BUSY

MAX_EXPOSURE_US = 33_333  # what 30 frames a second allow; slower frames would let faces blur
_SLOWEST_FPS = 1.0  # a new rate takes several frames to reach the sensor
_SHORT_EXPOSURES = 1  # libcamera's AeExposureModeEnum.Short
_CONTINUOUS_FOCUS = 2  # libcamera's AfModeEnum.Continuous
_EXPOSURE_CONTROLS = {"ExposureTime", "AnalogueGain", "AeExposureMode", "AeEnable"}  # with these, the user decides
_TUNING_FOLDER = Path("/usr/share/libcamera/ipa/rpi")
_TUNING_VARIABLE = "LIBCAMERA_RPI_TUNING_FILE"


@contextlib.contextmanager
def _deferred(name: str) -> Iterator[None]:
    """An `import name` inside this block gets a stand-in, which loads the module when it is first used."""

    def attribute(wanted: str) -> Any:
        if wanted.startswith("__"):  # only the import system looking it over
            raise AttributeError(wanted)
        withdraw()
        return getattr(importlib.import_module(name), wanted)

    def withdraw() -> None:
        if sys.modules.get(name) is stand_in:
            del sys.modules[name]

    stand_in = ModuleType(name)
    vars(stand_in)["__getattr__"] = attribute
    sys.modules.setdefault(name, stand_in)
    try:
        yield
    finally:
        withdraw()


def load_picamera2() -> Any:
    """The module, or None where it cannot be had."""
    if module := sys.modules.get("picamera2"):
        return module
    try:
        with _deferred("av"):  # Bookworm's picamera2 loads PyAV's 13 MB for encoders that we do not use
            import picamera2
    except (ImportError, ValueError):  # ValueError: it was built for another numpy
        return None
    return picamera2


def why_no_picamera2() -> str:
    try:
        import picamera2  # noqa: F401
    except (ImportError, ValueError) as error:
        if getattr(error, "name", None) != "picamera2":
            return f"picamera2 fails to load ({error}): keep the system's numpy, as deploy/install.sh does"
    return "run `sudo apt install python3-picamera2` and use a venv made with --system-site-packages"


def prepare(tuning_file: str | None) -> None:
    """Load picamera2 and name the tuning file, which libcamera reads when cameras are first listed."""
    picamera2 = load_picamera2()
    if picamera2 is None or tuning_file is None:
        return
    path = Path(tuning_file)
    if not path.is_file() and path.name == tuning_file:
        path = _TUNING_FOLDER / picamera2.Picamera2.platform.name.lower() / tuning_file
    if not path.is_file():
        raise InputError(f"there is no tuning file {name_location(path)}")
    os.environ[_TUNING_VARIABLE] = str(path.absolute())


def list_ribbon_cameras() -> list[tuple[str, str]]:
    """Sensors and ids, in picamera2's order. It lists USB cameras too, last."""
    picamera2 = load_picamera2()
    cameras = picamera2.Picamera2.global_camera_info() if picamera2 else []
    return [(camera.get("Model", "camera"), camera["Id"]) for camera in cameras if not _is_usb(camera["Id"])]


def _is_usb(camera_id: str) -> bool:
    return "/usb" in camera_id or camera_id.startswith("\\_SB_")  # a device-tree path, or a PC's ACPI path


def _first_cause(error: BaseException) -> BaseException:
    """picamera2 wraps libcamera's error, and names it as the cause only from 0.3.35, which Bookworm lacks."""
    while earlier := error.__cause__ or error.__context__:
        error = earlier
    return error


class RibbonCamera:
    """One camera, started. Opening it raises InputError, or SettingError for a control that it refuses."""

    patience = 2.0
    is_prompt = True

    def __init__(self, camera_id: str, capture: Capture) -> None:
        self._picamera2 = load_picamera2()
        self._camera = self._acquire(camera_id)
        self._own_controls = capture.controls
        self._request: Any = None
        self._capped = False
        self._frame_seconds = 0.0
        try:
            self._start(capture)
            # libcamera drops frames until exposure settles. Only a frame tells the crop that is really used.
            crop = self._next_request(5 + 10 * self._frame_seconds).get("ScalerCrop")
            self.lens = lens_of(self._camera.camera_properties.get("Model", ""), crop and crop[2])
        except BaseException:
            self.close()
            raise

    def _acquire(self, camera_id: str) -> Any:
        picamera = self._picamera2.Picamera2
        ids = [camera["Id"] for camera in picamera.global_camera_info()]
        if camera_id not in ids:
            raise InputError("the ribbon camera has gone: power off and reseat its cable")
        camera = picamera.__new__(picamera)
        try:
            camera.__init__(ids.index(camera_id), tuning=os.environ.get(_TUNING_VARIABLE))
        except (RuntimeError, IndexError) as error:
            with contextlib.suppress(AttributeError):
                os.close(camera.notifyme_w)  # picamera2 leaks this on each failure, and a service retries for ever
            cause = str(_first_cause(error))
            reason = BUSY if "busy" in cause.lower() else f"cannot be opened ({cause}): run `edge-eyes doctor`"
            raise InputError(f"the ribbon camera {reason}") from None
        return camera

    def _start(self, capture: Capture) -> None:
        self._configure_full_view(capture)
        self._size = self._camera.camera_configuration()["main"]["size"]
        self.set_fps(capture.fps)
        if "LensPosition" not in self._own_controls:
            self._suggest(AfMode=_CONTINUOUS_FOCUS)  # or a Module 3 stays at 1 m
        self._set_own_controls(capture.controls)
        self._camera.start()

    def _configure_full_view(self, capture: Capture) -> None:
        """Take the cheapest sensor mode that sees everything. Left alone, small pictures get a cropped one.

        picamera2's `sensor_modes` would tell, but it allocates raw buffers for each mode, more than a Zero 2 W has.
        """
        import libcamera

        camera, resolution = self._camera, self._camera.sensor_resolution
        width, height = (side + side % 2 for side in capture.size)
        for sensor_size in binned_sizes(resolution, capture.size):
            # The ISP crops the mode's view to the picture's shape, so pixels stay square.
            configuration = camera.create_video_configuration(
                main={"size": (width, height), "format": "RGB888" if capture.colour else "YUV420"},  # RGB888 is B, G, R
                sensor={"output_size": sensor_size},  # picamera2 takes the nearest mode
                raw=None,
                colour_space=libcamera.ColorSpace.Sycc(),  # full range
                buffer_count=5,  # one being tracked, one waiting, three for the sensor
                queue=True,  # keeps the newest frame, so that a caller who is late need not wait for the next
            )
            camera.configure(configuration)
            crops = camera.camera_controls.get("ScalerCrop")  # the least, the largest and the usual one
            if crops is None or crops[1][3] >= 0.98 * resolution[1]:
                return

    def _set_own_controls(self, controls: Mapping[str, Any]) -> None:
        known = [*self._camera.camera_controls, "FrameRate"]
        for name, value in controls.items():
            if name not in known:
                choices = difflib.get_close_matches(name, known, 1) or sorted(known)
                raise SettingError(f"this camera has no control {name}; it has {', '.join(choices)}")
            if isinstance(value, str):
                raise SettingError(f"the control {name} takes a number, true, false or a list, not {value!r}")
        self._camera.set_controls(dict(controls))

    def _suggest(self, **controls: Any) -> None:
        """Set those controls that the camera has and the user has not set."""
        known = self._camera.camera_controls
        self._camera.set_controls({k: v for k, v in controls.items() if k in known and k not in self._own_controls})

    def set_fps(self, fps: float | None) -> None:
        seconds = 1 / max(fps or USUAL_FPS, _SLOWEST_FPS)
        if seconds == self._frame_seconds:
            return
        self._frame_seconds = seconds
        self.patience = max(self.patience, 1 + 3 * seconds)
        duration = round(seconds * 1e6)
        if "FrameRate" not in self._own_controls:
            self._suggest(FrameDurationLimits=(duration, duration))
        if duration > MAX_EXPOSURE_US:
            self._suggest(AeExposureMode=_SHORT_EXPOSURES)

    def grab(self) -> float:
        metadata = self._next_request(self.patience)
        self._cap_exposure(metadata.get("ExposureTime", 0), metadata.get("AnalogueGain", 1.0))
        return float(metadata["SensorTimestamp"] / 1e9)

    def _next_request(self, seconds: float) -> Any:
        """Hold the next frame, and give its metadata."""
        self._drop_request()
        try:
            self._request = self._camera.capture_request(wait=seconds)
        except TimeoutError:
            raise InputError("the ribbon camera gives no frames: power off and reseat its cable") from None
        return self._request.get_metadata()

    def _cap_exposure(self, exposure_us: int, gain: float) -> None:
        """libcamera has no upper limit to set, so in dim light fix the exposure and let the gain follow the light."""
        if not _EXPOSURE_CONTROLS.isdisjoint(self._own_controls):
            return
        if not self._capped and exposure_us > 1.05 * MAX_EXPOSURE_US:
            self._capped = True
            self._suggest(ExposureTime=MAX_EXPOSURE_US)
        elif self._capped and gain < 1.5:
            self._capped = False
            self._suggest(ExposureTime=0)  # automatic again

    def take(self) -> tuple[Picture, Callable[[], object]]:
        with contextlib.ExitStack() as held:
            request, self._request = self._request, None
            held.callback(request.release)
            array = held.enter_context(self._picamera2.MappedArray(request, "main", write=False)).array
            width, height = self._size
            # In YUV420 the colour planes lie below the picture, and rows are padded on the right.
            return array[:height, :width], held.pop_all().close

    def _drop_request(self) -> None:
        request, self._request = self._request, None
        if request is not None:
            request.release()

    def close(self) -> None:
        try:
            self._drop_request()
            self._camera.cancel_all_and_flush()  # or stopping waits for a capture that timed out
        finally:
            self._camera.close()
            gc.collect()  # picamera2 leaves open files in reference cycles
