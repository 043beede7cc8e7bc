"""Facts about the machine that this runs on."""

import os
from contextlib import suppress
from pathlib import Path

SERVICE_STATE_DIR = Path("/var/lib/edge-eyes")
ID_FILES = (Path("/sys/firmware/devicetree/base/serial-number"), Path("/etc/machine-id"))
TEMPERATURE_FILE = Path("/sys/class/thermal/thermal_zone0/temp")


def state_dir() -> Path:
    """Where installed models live. It may not exist yet, and where the service is installed only it and root write."""
    if chosen := os.environ.get("EDGE_EYES_STATE_DIR"):
        return Path(chosen).absolute()
    if SERVICE_STATE_DIR.is_dir():
        return SERVICE_STATE_DIR
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "edge-eyes")  # noqa: PTH111


def device_id() -> str:
    """The board's serial number comes before the machine id, which cloned SD cards share."""
    if chosen := os.environ.get("EDGE_EYES_DEVICE_ID"):
        return chosen
    for path in ID_FILES:
        with suppress(OSError):
            text = path.read_text(errors="replace").strip("\0 \n")
            if text.strip("0"):  # boards without a serial number report zeros
                return text
    return os.uname().nodename


def temperature() -> float | None:
    """The processor's, in degrees Celsius."""
    try:
        return int(TEMPERATURE_FILE.read_text()) / 1000
    except (OSError, ValueError):
        return None
