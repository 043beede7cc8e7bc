"""What a reader of a benchmark needs to know about the machine."""

import os
import platform
import re
import subprocess
from importlib.metadata import version
from pathlib import Path
from typing import Any

from edge_eyes.device import temperature

CPU_INFO = Path("/proc/cpuinfo")
BOARD_FILE = Path("/sys/firmware/devicetree/base/model")
GOVERNOR_FILE = Path("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor")
ARM_PARTS = {"0xd03": "Cortex-A53", "0xd08": "Cortex-A72", "0xd0b": "Cortex-A76"}
THROTTLING_CAUSES = ("under-voltage", "frequency capped", "throttled", "soft temperature limit")  # by bit
EARLIER = 16  # each cause has a second bit, this much higher, for "since boot"


def describe_machine() -> dict[str, Any]:
    import cv2

    from edge_eyes.runtime.network import xnnpack_active

    libraries = {name: version(name) for name in ("edge-eyes", "numpy", "numba", "ai-edge-litert")}
    return {
        "cpu": cpu_model(),
        "cpu_kind": cpu_kind(),
        "board": _read(BOARD_FILE),
        "cores": os.cpu_count(),
        "governor": _read(GOVERNOR_FILE),
        "temperature_c": temperature(),
        "throttling": throttling(),
        "xnnpack": xnnpack_active(),
        "versions": {"python": platform.python_version(), **libraries, "opencv": cv2.__version__},
    }


def cpu_model() -> str:
    fields = _cpu_fields()
    return str(ARM_PARTS.get(fields.get("CPU part", "")) or fields.get("model name") or platform.machine())


def cpu_kind() -> str | None:
    """Whether it has an int8 dot product, which speeds up our networks and not a peer's floats. Of Pis, the 5."""
    fields = _cpu_fields()
    if "flags" in fields:
        return "with VNNI" if {"avx_vnni", "avx512_vnni"} & {*fields["flags"].split()} else "without VNNI"
    if "Features" in fields:
        return "with SDOT" if "asimddp" in fields["Features"].split() else "without SDOT"
    return None


def _cpu_fields() -> dict[str, str]:
    return dict(re.findall(r"^(.+?)\s*: (.+)$", _read(CPU_INFO) or "", re.MULTILINE))


def throttling() -> list[str] | None:
    """What a Raspberry Pi's firmware reports; None on other machines. sysfs's copy loses the bits for "since boot"."""
    try:
        answer = subprocess.run(["vcgencmd", "get_throttled"], capture_output=True, text=True, timeout=5, check=True)
        flags = int(answer.stdout.rpartition("=")[2], 16)
    except (OSError, subprocess.SubprocessError, ValueError):
        return None
    return [
        cause if flags >> bit & 1 else f"{cause} earlier"
        for bit, cause in enumerate(THROTTLING_CAUSES)
        if flags >> bit & (1 | 1 << EARLIER)
    ]


def _read(path: Path) -> str | None:
    try:
        return path.read_text(errors="replace").strip("\0 \n")
    except OSError:
        return None
