"""The retained message by which a device tells the fleet how it is."""

import time
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from typing import Any

from edge_eyes.device import temperature
from edge_eyes.errors import EdgeEyesError

HEALTH_FORMAT = 1
ModelStatus = Callable[[str], dict[str, Any]]  # the updater's report on a method's models
HEALTH_SECONDS = 30.0


@cache
def software_version() -> str:
    return version("edge-eyes")


def health(
    device: str, method: str, model_status: ModelStatus, model: str | None, camera: str, fps: float | None
) -> dict[str, Any]:
    try:
        status = model_status(method)
    except (EdgeEyesError, OSError) as error:
        status = {"last_check": None, "rolled_back": None, "problems": [str(error)]}
    return {
        "format": HEALTH_FORMAT,
        "id": device,
        "unix_time": round(time.time(), 1),
        "interval": HEALTH_SECONDS,
        "software": software_version(),
        "method": method,
        "model": model,
        "camera": camera,
        "fps": fps,
        "temperature": temperature(),
        **{name: status[name] for name in ("last_check", "rolled_back", "problems")},
    }
