"""One numbering for all cameras: ribbon cameras first, then USB webcams."""

import os
from pathlib import Path
from typing import NamedTuple

from edge_eyes.errors import InputError
from edge_eyes.sources import ribbon, webcam
from edge_eyes.sources.base import Capture, Device, Source
from edge_eyes.sources.live import LiveSource


class Camera(NamedTuple):
    name: str
    address: str  # libcamera's id or a path, which outlasts unplugging
    is_ribbon: bool


def list_cameras() -> list[Camera]:
    ribbons = [Camera(name, address, True) for name, address in ribbon.list_ribbon_cameras()]
    return ribbons + [Camera(name, address, False) for name, address in webcam.list_webcams()]


def open_device(camera: Camera, capture: Capture) -> Device:
    return (ribbon.RibbonCamera if camera.is_ribbon else webcam.Webcam)(camera.address, capture)


def open_camera(choice: int | str | os.PathLike[str], capture: Capture) -> Source:
    """`choice` is a number from `list_cameras`, or a V4L2 device's path."""
    text = str(choice)
    camera = None if text.isdecimal() else Camera(text, text, False)
    if camera is None:
        ribbon.prepare(capture.tuning_file)

    def connect() -> Device:
        nonlocal camera
        # Numbers shift when a camera goes, so after the first success only that same camera will do.
        found = camera or _numbered(int(text))
        device = open_device(found, capture)
        camera = found
        return device

    return LiveSource(connect, capture)


def why_no_camera() -> str:
    """The likeliest cause, with its remedy."""
    for node in sorted(Path("/dev").glob("media*")):
        if not os.access(node, os.R_OK | os.W_OK):  # libcamera then lists nothing
            return webcam.forbidden(str(node))
    if ribbon.load_picamera2() is None:
        return f"plug in a USB webcam; for a ribbon camera, {ribbon.why_no_picamera2()}"
    return "plug in a USB webcam, or power off, reseat the ribbon cable and try `rpicam-hello --list-cameras`"


def _numbered(number: int) -> Camera:
    cameras = list_cameras()
    if number < len(cameras):
        return cameras[number]
    choices = ", ".join(f"{index} ({camera.name})" for index, camera in enumerate(cameras))
    raise InputError(f"there is no camera {number}: {f'choose {choices}' if cameras else why_no_camera()}")
