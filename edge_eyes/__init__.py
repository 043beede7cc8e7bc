"""Finds and follows people's pupils: `locate` in a picture, `Tracker` over frames, `watch` from a camera or video."""

import importlib
from typing import TYPE_CHECKING, Any

from edge_eyes.errors import EdgeEyesError, InputError, ModelError
from edge_eyes.results import Event, Eye, Face, Result

if TYPE_CHECKING:
    from edge_eyes.service.watch import watch
    from edge_eyes.single_image import locate
    from edge_eyes.sinks.drawing import draw
    from edge_eyes.tracking.calibration import Calibration
    from edge_eyes.tracking.tracker import Tracker

__all__ = [
    "Calibration",
    "EdgeEyesError",
    "Event",
    "Eye",
    "Face",
    "InputError",
    "ModelError",
    "Result",
    "Tracker",
    "draw",
    "locate",
    "watch",
]

# Loaded on first use, so that commands which track nothing start without Numba and LiteRT.
_MODULE_OF = {
    "locate": "single_image",
    "Tracker": "tracking.tracker",
    "watch": "service.watch",
    "draw": "sinks.drawing",
    "Calibration": "tracking.calibration",
}


if not TYPE_CHECKING:  # or a type checker would accept any misspelt name

    def __getattr__(name: str) -> Any:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(importlib.import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
        return value


def __dir__() -> list[str]:
    return __all__
