"""One numbering for all cameras: ribbon cameras first, then USB webcams."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from edge_eyes.addresses import looks_like_address, name_address
from edge_eyes.errors import InputError
from edge_eyes.sources import ribbon, v4l2
from edge_eyes.sources.base import Capture, Device, Source
from edge_eyes.sources.live import LiveSource

if TYPE_CHECKING:
    from edge_eyes.sources.webcam import Webcam


class Camera(NamedTuple):
    name: str
    address: str  # libcamera's id or a path, which outlasts unplugging
    is_ribbon: bool


def list_cameras() -> list[Camera]:
    """The cameras that are attached now, in the order of their numbers."""
    ribbons = ribbon.list_ribbon_cameras() if may_have_ribbon_camera() else []
    return [Camera(*found, True) for found in ribbons] + [Camera(*found, False) for found in v4l2.list_webcams()]


def may_have_ribbon_camera() -> bool:
    """False where the kernel shows a webcam and no image sensor, which spares picamera2's memory and start-up."""
    return any(v4l2.SYSFS.glob("v4l-subdev*")) or not v4l2.list_webcams()


def open_camera(choice: int | str | os.PathLike[str], capture: Capture) -> Source:
    """`choice` is a number from `list_cameras`, or a V4L2 device's path. The source has its `lens` by the first frame.

    Raises InputError for an address or a missing tuning file. A camera's own faults come with its frames.
    """
    text = str(choice)
    if looks_like_address(text) and not os.path.lexists(text) and not text.startswith("/dev/"):
        raise InputError(f"{name_address(text)} is no camera of this computer: a stream goes in --video (`video =`)")
    camera = None if text.isdecimal() else Camera(text, text, False)
    if camera is None and may_have_ribbon_camera():
        ribbon.prepare(capture.tuning_file)

    def connect() -> Device:
        nonlocal camera
        # Numbers shift when a camera goes, so after the first success only that same camera will do.
        found = camera or _numbered(int(text))
        device = (ribbon.RibbonCamera if found.is_ribbon else _open_webcam)(found.address, capture)
        camera, source.lens = found, device.lens
        return device

    source = LiveSource(connect, capture)
    source.name = camera_name(text)
    return source


def _open_webcam(path: str, capture: Capture) -> "Webcam":
    from edge_eyes.sources.webcam import Webcam

    return Webcam(path, capture)


def camera_name(choice: str) -> str:
    """What messages call it, and what its stored distance is filed under."""
    return f"camera {choice}"


def why_no_camera() -> str:
    """The likeliest cause, with its remedy."""
    for node in sorted(Path("/dev").glob("media*")):
        if not os.access(node, os.R_OK | os.W_OK):  # libcamera then lists nothing
            return v4l2.forbidden(str(node))
    if ribbon.load_picamera2() is None:
        return f"plug in a USB webcam; for a ribbon camera, {ribbon.why_no_picamera2()}"
    return "plug in a USB webcam, or power off, reseat the ribbon cable and try `rpicam-hello --list-cameras`"


def _numbered(number: int) -> Camera:
    cameras = list_cameras()
    if number < len(cameras):
        return cameras[number]
    choices = ", ".join(f"{index} ({camera.name})" for index, camera in enumerate(cameras))
    raise InputError(f"there is no camera {number}: {f'choose {choices}' if cameras else why_no_camera()}")
