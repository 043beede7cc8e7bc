"""What the user has set up on the preview page, kept in the state folder: a calibration, and each camera's distance."""

import json
import logging
from pathlib import Path
from typing import Protocol

from edge_eyes.device import state_dir
from edge_eyes.errors import InputError
from edge_eyes.files import write_whole
from edge_eyes.tracking.calibration import Calibration

DISTANCE_FORMAT = 1
DISTANCE_SCALES = (0.1, 20.0)  # from a fisheye to a long lens, against the usual guess

logger = logging.getLogger(__name__)


class Adjustable(Protocol):
    """The settings of a `Tracker` that may change between frames."""

    calibration: Calibration | None
    distance_scale: float


def calibration_file() -> Path:
    return state_dir() / "calibration.json"


def distance_file() -> Path:
    return state_dir() / "distance.json"


def restore(tracker: Adjustable, camera: str) -> None:
    """Give the tracker what was stored; a calibration that it has already stays. A damaged file is only logged."""
    tracker.distance_scale = stored_distance_scale(camera) or 1.0
    if tracker.calibration is None:
        tracker.calibration = stored_calibration(camera)


def stored_calibration(camera: str) -> Calibration | None:
    """None if there is none, it is damaged, or it would give wrong answers because it is another camera's."""
    try:
        if not calibration_file().exists():
            return None
        calibration = Calibration.load(calibration_file())
    except (InputError, OSError) as error:
        logger.warning("the saved calibration is not used: %s", error)
        return None
    if calibration.camera not in (None, camera):
        logger.info("the saved calibration is not used: it is for %s, and this is %s", calibration.camera, camera)
        return None
    return calibration


def stored_distance_scale(camera: str) -> float | None:
    """What this camera's distances are multiplied by. None if the user has not set it."""
    return _distance_scales().get(camera)


def store_distance_scale(camera: str, scale: float | None) -> None:
    """None forgets it. Raises OSError."""
    scales = {name: value for name, value in (_distance_scales() | {camera: scale}).items() if value is not None}
    state_dir().mkdir(parents=True, exist_ok=True)
    write_whole(distance_file(), json.dumps({"format": DISTANCE_FORMAT, "scales": scales}, indent=2).encode() + b"\n")


def store_calibration(calibration: Calibration | None) -> None:
    """None forgets it. Raises InputError or OSError."""
    if calibration is None:
        calibration_file().unlink(missing_ok=True)
    else:
        state_dir().mkdir(parents=True, exist_ok=True)
        calibration.save(calibration_file())


def _distance_scales() -> dict[str, float]:
    least, most = DISTANCE_SCALES
    try:
        record = json.loads(distance_file().read_bytes())
        if record["format"] == DISTANCE_FORMAT and all(least <= scale <= most for scale in record["scales"].values()):
            return dict(record["scales"])
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError):
        pass
    logger.warning("%s cannot be read, so distances are not corrected: set the distance again", distance_file())
    return {}
