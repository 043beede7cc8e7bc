"""CLUED's settings, which are all that its bundle holds."""

from typing import NamedTuple

from edge_eyes.errors import ModelError
from edge_eyes.models.bundle import Bundle


class CluedSettings(NamedTuple):
    """Lengths are shares of the face box's side, and sizes shares of its area. The defaults are the paper's."""

    threshold: float = 0.96  # of the equalised filter's range
    left: float = 0.0  # the region that is searched
    top: float = 0.0
    right: float = 1.0
    bottom: float = 0.5
    clusters: int = 8
    iterations: int = 5
    max_tilt: float = 10.0  # degrees
    side_centres: bool = False  # measure from the middle of each side's half of the region, not of the box
    # The paper gives no values for the rest.
    min_size: float = 0.0003
    max_size: float = 0.01
    centre_weight: float = 10.0  # a cluster scores log(size) - centre_weight * its distance from the centre
    seed: int = 12345


LIMITS = {"clusters": (2, 64), "iterations": (1, 100), "max_tilt": (0, 90), "centre_weight": (0, 1000)}
LIMITS |= {"seed": (0, 2**31)}


def read_settings(bundle: Bundle) -> CluedSettings:
    values = []
    for name, default in CluedSettings()._asdict().items():
        value, (low, high) = bundle.settings.get(name), LIMITS.get(name, (0, 1))
        if not isinstance(value, int | type(default)) or not low <= value <= high:
            kind = "number" if isinstance(default, float) else "whole number"
            raise ModelError(f"{bundle.path}: CLUED's {name} must be a {kind} from {low} to {high}, not {value!r}")
        values.append(type(default)(value))
    settings = CluedSettings(*values)
    if not (settings.left < 0.5 < settings.right and settings.top < settings.bottom):
        raise ModelError(f"{bundle.path}: CLUED's region must have some height, and reach both sides of the face")
    if settings.min_size > settings.max_size:
        raise ModelError(f"{bundle.path}: CLUED's min_size is above its max_size")
    return settings
