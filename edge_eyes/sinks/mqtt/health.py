"""The retained message by which a device tells the fleet how it is."""

import time
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from typing import Any, NamedTuple

from edge_eyes.device import temperature
from edge_eyes.errors import EdgeEyesError
from edge_eyes.results import Light

HEALTH_FORMAT = 1
HEALTH_SECONDS = 30.0

ModelStatus = Callable[[str], dict[str, Any]]  # the updater's report on a method's models


class Condition(NamedTuple):
    """The part of health that is sent again as soon as it changes."""

    model: str | None
    camera: str
    camera_problem: str | None = None
    light: Light | None = None
    output_problems: tuple[str, ...] = ()


@cache
def software_version() -> str:
    return version("edge-eyes")


def health(
    device: str, method: str, model_status: ModelStatus, condition: Condition, fps: float | None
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
        **condition._asdict(),
        "fps": fps,
        "temperature": temperature(),
        **{name: status[name] for name in ("last_check", "rolled_back", "problems")},
    }
