"""What the kernel says of its video devices. It needs no OpenCV, which would add 17 MB to a ribbon camera's process."""

import errno
import fcntl
import struct
from pathlib import Path

SYSFS = Path("/sys/class/video4linux")
DEV = Path("/dev")
# A Pi also has a dozen nodes for its ISP, codecs and CSI receiver, which give no pictures by themselves.
_WEBCAM_PARENTS = ("/usb", "/virtual/", "/vivid")
_VIDIOC_REQBUFS = 0xC0145608
_NO_CAPTURE_BUFFERS = struct.pack("5I", 0, 1, 1, 0, 0)  # count, type, memory

BUSY = "is busy: stop the program that has it (for the service, `sudo systemctl stop edge-eyes`)"


def list_webcams() -> list[tuple[str, str]]:
    """Names and paths. The path is the one under by-id where there is one, since /dev/videoN can change."""
    steady_names = {link.resolve().name: link for link in (DEV / "v4l/by-id").glob("*")}
    found = []
    for node in sorted(SYSFS.glob("video*"), key=lambda node: int(node.name.removeprefix("video"))):
        try:
            name, index = ((node / file).read_text(errors="replace").strip() for file in ("name", "index"))
        except OSError:  # unplugged just now
            continue
        # A webcam's further nodes carry metadata.
        if index == "0" and any(parent in str(node.resolve()) for parent in _WEBCAM_PARENTS):
            found.append((name, str(steady_names.get(node.name, DEV / node.name))))
    return found


def forbidden(path: str) -> str:
    return f"no permission to use {path}: run `sudo usermod -aG video $USER`, then log in again"


def why_not(path: str) -> str:
    """OpenCV gives no reason for a camera that fails, so ask the driver."""
    try:
        with open(path, "r+b", buffering=0) as device:  # noqa: PTH123
            fcntl.ioctl(device, _VIDIOC_REQBUFS, _NO_CAPTURE_BUFFERS)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENODEV, errno.ENXIO):
            return f"there is no camera at {path}: plug it in, or see `edge-eyes doctor` for those there are"
        if error.errno in (errno.EACCES, errno.EPERM):
            return forbidden(path)
        if error.errno == errno.EBUSY:
            return f"camera {path} {BUSY}"
        return f"{path} is not a camera: `edge-eyes doctor` lists them, and --video reads files and streams"
    return f"camera {path} gives no frames: check its cable and power (a ribbon camera needs its number, not a path)"
