"""Handles on the installed service, for systemd_checks.py."""

import json
import time
from pathlib import Path

from checks import run, wait_for

CONFIG = Path("/etc/edge-eyes/config.toml")
STATE = Path("/var/lib/edge-eyes")
OUTPUT = STATE / "eyes.jsonl"
PYTHON = "/opt/edge-eyes/venv/bin/python"
WEBCAM = 'camera = "/dev/video0"'
VIVID = Path("/sys/bus/platform/drivers/vivid")


def systemctl(*words):
    return run("systemctl", *words, "edge-eyes.service").stdout.strip()


def show(name):
    return systemctl("show", "--value", "--property", name)


def pid():
    return int(show("MainPID"))


def is_tracking():
    return show("ActiveState") == "active" and show("StatusText").startswith("tracking")


def is_waiting():
    return show("ActiveState") == "active" and show("StatusText").startswith("waiting")


def journal():
    return run("journalctl", "--output=cat", f"_SYSTEMD_INVOCATION_ID={show('InvocationID')}").stdout


def restart(*settings, output=OUTPUT, fps=2):
    systemctl("stop")
    if WEBCAM not in settings and VIVID.exists():
        plug_webcam(False)  # the replaying camera has no sensor in the kernel, so a webcam would be camera 0
    OUTPUT.unlink(missing_ok=True)
    CONFIG.write_text("\n".join([f"fps = {fps}", *settings, f'output = "{output}"' if output else ""]))
    systemctl("start")


def written():
    return [json.loads(line) for line in OUTPUT.read_text().split("\n")[:-1]]


def sees_the_face():
    already = len(written())
    return wait_for(lambda: any(result["faces"] for result in written()[already:]))


def timed(action):
    start = time.monotonic()
    action()
    return round(time.monotonic() - start, 2)


def plug_webcam(plugged):
    run("modprobe", "vivid")
    if (VIVID / "vivid.0").exists() != plugged:
        (VIVID / ("bind" if plugged else "unbind")).write_text("vivid.0")
    run("udevadm", "settle")


def webcam(*words):
    return run("v4l2-ctl", "--device", str(next(Path("/dev").glob("video*"))), *words).stdout
