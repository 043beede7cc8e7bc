"""What a cascade's networks take and give, as its manifest describes them. Training and the device both use this.

Lengths are in face sizes. Points are offsets from a patch's centre along its own axes, the left eye's mirrored.
Kernels check no bounds, so every class here refuses values out of range with a ValueError.
"""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

from edge_eyes.runtime.unfolding import tensor_shape

FINDER, FACE = "finder", "face"  # the networks that every cascade has; each is stored as NAME.tflite
SCOUT = "scout"  # a lighter finder of the same layout, for scenes that are searched again and again
FINDERS = (FINDER, SCOUT)
SIDES = ("right", "left")
FINDER_OUTPUTS = ("score", "x", "y", "log_size", "roll", "roll_cos", "roll_sin")
FACE_POINTS = ("right_eye_x", "right_eye_y", "left_eye_x", "left_eye_y", "mouth_x", "mouth_y")
EYE_FIELDS = ("seen", "pupil_x", "pupil_y", "outer_x", "outer_y", "inner_x", "inner_y", "gap", "shut")
EYE_OUTPUTS = tuple(f"{side}_{field}" for side in SIDES for field in EYE_FIELDS)
GAZE_OUTPUTS, MOUTH_OUTPUTS = ("gaze_yaw", "gaze_pitch"), ("mouth_open", "mouth_seen")
OUTPUTS = ("score", *FACE_POINTS, "yaw", "pitch", *GAZE_OUTPUTS, *MOUTH_OUTPUTS, *EYE_OUTPUTS)


def _require(condition: object, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


def _require_range(owner: object, **limits: tuple[float, float]) -> None:
    """Limits that are ints ask for an int."""
    for name, (low, high) in limits.items():
        value = getattr(owner, name)
        fits = isinstance(value, int if isinstance(low, int) else int | float) and low <= value <= high
        _require(fits, f"{name} is out of range: {value!r}")


@dataclass(frozen=True)
class Input:
    """One input tensor, a batch of patches: the face, or the right eye and then the left one mirrored."""

    on: Literal["face", "eyes"]
    rows: int
    columns: int
    width: float
    floor: float = 2.0  # grey levels added to the deviation that the patch is divided by
    faint: float = 0.0  # the deviation below which each sample averages all its pixels, against sensor noise
    unfolded: bool = False  # whether the tensor holds each patch's windows, as `runtime.unfolding` writes them

    def __post_init__(self) -> None:
        _require(self.on in ("face", "eyes"), f"an input is on the face or the eyes, not on {self.on!r}")
        _require_range(self, rows=(1, 128), columns=(8, 128), width=(0.01, 10.0), floor=(0.01, 255.0))
        _require_range(self, faint=(0.0, 255.0), unfolded=(0, 1))
        tensor_shape(self.rows, self.columns, self.unfolded)

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """Of its patches, before any unfolding."""
        return 2 if self.on == "eyes" else 1, self.rows, self.columns, 1


@dataclass(frozen=True)
class Output:
    """One value of the output tensor. Several of one name are averaged, which resolves less than an int8 step."""

    name: str
    unit: float  # what an output of 1 stands for; the networks answer within -1 to 1

    def __post_init__(self) -> None:
        _require_range(self, unit=(1e-6, 360.0))


@dataclass(frozen=True)
class NetworkLayout:
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]

    def __post_init__(self) -> None:
        _require(0 < len(self.inputs) <= 4, "a network has 1 to 4 inputs")
        _require(0 < len(self.outputs) <= 1024, "a network has 1 to 1024 outputs")
        names = self.names
        _require(names <= set(OUTPUTS), f"unknown outputs: {sorted(names - set(OUTPUTS))}")
        for group in (FACE_POINTS, EYE_OUTPUTS, GAZE_OUTPUTS, MOUTH_OUTPUTS):
            _require(self.gives(group) or names.isdisjoint(group), f"a network gives all or none of {', '.join(group)}")
        _require(self.sees_eyes or names.isdisjoint(EYE_OUTPUTS), "a network that gives pupils needs the eyes as input")

    @property
    def names(self) -> set[str]:
        return {output.name for output in self.outputs}

    @property
    def sees_eyes(self) -> bool:
        return any(source.on == "eyes" for source in self.inputs)

    def gives(self, names: Iterable[str]) -> bool:
        return self.names.issuperset(names)


@dataclass(frozen=True)
class FinderLayout:
    """A convolutional network over a level of the pyramid, with one cell of outputs for each window."""

    window: int  # level pixels
    stride: int
    width: float  # of the window
    dark: float  # grey levels added before the logarithm, so that noise in the shadows stays small
    outputs: tuple[Output, ...]
    unfolded: bool = False  # as for an `Input`

    def __post_init__(self) -> None:
        _require_range(self, window=(8, 64), stride=(2, 16), width=(1.0, 10.0), dark=(0.1, 255.0), unfolded=(0, 1))
        tensor_shape(self.window, self.window + self.stride, self.unfolded)
        rolls = [["roll"], ["roll_cos", "roll_sin"]]
        _require(
            sorted(output.name for output in self.outputs) in [sorted([*FINDER_OUTPUTS[:4], *roll]) for roll in rolls],
            "the finder gives score, x, y, log_size, and roll or roll_cos and roll_sin, once each",
        )
        _require(all(output.unit <= 4 for output in self.outputs if output.name != "score"), "a unit is out of range")


@dataclass(frozen=True)
class Look:
    """One step of refinement. Each weight is its answer's share, against what was known before."""

    network: str
    zoom: float = 1.0  # of its patches
    points: float = 1.0  # pupils, corners and the face's place
    lids: float = 1.0  # each eye's gap, seen and shut
    pose: float = 1.0  # yaw, pitch and the mouth
    gaze: float = 1.0

    def __post_init__(self) -> None:
        share = (0.0, 1.0)
        _require_range(self, zoom=(0.5, 2.0), points=share, lids=share, pose=share, gaze=share)


@dataclass(frozen=True)
class Thresholds:
    """Logits."""

    propose: float  # the finder's, for a window to be looked at
    dismiss: float  # the face network's, below which it does not look again
    keep: float  # for a held face, or one that another detector found
    accept: float  # for a new face
    shut: float  # above which an eye is shut
    sure: float = 7.0  # from which a face needs no second opinion

    def __post_init__(self) -> None:
        _require_range(self, **dict.fromkeys(vars(self), (-1e6, math.inf)))


@dataclass(frozen=True)
class Layout:
    """A cascade bundle's settings."""

    finder: FinderLayout
    networks: dict[str, NetworkLayout]
    refinement: tuple[Look, ...]  # after the face network, for stills
    thresholds: Thresholds
    tracker: str | None = None  # the network that follows a face alone; without one, every frame is done as a still
    has_scout: bool = False

    def __post_init__(self) -> None:
        networks = self.networks
        _require_range(self, has_scout=(0, 1))
        _require(
            len(networks) <= 8 and 0 < len(self.refinement) <= 16, "there are at most 8 networks, and 1 to 16 looks"
        )
        _require(all(re.fullmatch(r"\w+", name) and name not in FINDERS for name in networks), "a network is misnamed")
        for name in (FACE, *(look.network for look in self.refinement), FACE if self.tracker is None else self.tracker):
            _require(name in networks, f"there is no network {name!r}")
        _require(
            networks[FACE].gives(("score", *FACE_POINTS)) and not networks[FACE].sees_eyes,
            "the face network gives the score, eyes and mouth from the face alone",
        )
        _require(
            any(look.points and look.lids and networks[look.network].gives(EYE_OUTPUTS) for look in self.refinement),
            "no look of the refinement gives the pupils and lids",
        )
        _require(
            self.tracker is None or networks[self.tracker].gives(("score", *FACE_POINTS, *EYE_OUTPUTS)),
            "the tracker network gives the score, eyes, mouth, pupils and lids",
        )

    @property
    def finders(self) -> tuple[str, ...]:
        return FINDERS if self.has_scout else (FINDER,)

    def to_settings(self) -> dict[str, Any]:
        """What `save_bundle` takes, in format 2."""
        return asdict(self)

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        """Of either format. Raises KeyError, TypeError, AttributeError or ValueError if they are damaged."""
        if "networks" not in settings:
            settings = _from_format_1(settings)

        def outputs(stored: Mapping[str, Any]) -> tuple[Output, ...]:
            return tuple(Output(**output) for output in stored["outputs"])

        return cls(
            FinderLayout(**{**settings["finder"], "outputs": outputs(settings["finder"])}),
            {
                name: NetworkLayout(tuple(Input(**source) for source in stored["inputs"]), outputs(stored))
                for name, stored in settings["networks"].items()
            },
            tuple(Look(**look) for look in settings["refinement"]),
            Thresholds(**settings["thresholds"]),
            settings["tracker"],
            settings["has_scout"],
        )


def _from_format_1(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 had four fixed networks, and stored only each one's patch and units."""
    views = settings["views"]

    def outputs(name: str, names: tuple[str, ...], copies: int = 1) -> list[dict[str, Any]]:
        units = list(views[name]["units"]) * copies
        _require(len(units) == len(names), f"the number of {name}'s units is out of range")
        return [{"name": name, "unit": float(unit)} for name, unit in zip(names, units, strict=True)]

    def patch(name: str, on: str) -> list[dict[str, Any]]:
        view = views[name]
        return [{"on": on, "rows": int(view["rows"]), "columns": int(view["columns"]), "width": float(view["width"])}]

    face = {"inputs": patch(FACE, "face"), "outputs": outputs(FACE, ("score", *FACE_POINTS, "yaw", "pitch"))}
    eyes = {
        name: {"inputs": patch(name, "eyes"), "outputs": outputs(name, EYE_OUTPUTS, 2)} for name in ("coarse", "fine")
    }
    finder = {"window": 24, "stride": 4, "width": float(views[FINDER]["width"]), "dark": 12.0}
    thresholds = ("propose", "dismiss", "keep", "accept", "shut")
    return {
        "finder": {**finder, "outputs": outputs(FINDER, FINDER_OUTPUTS[:5])},
        "networks": {FACE: face, **eyes},
        "refinement": [{"network": "coarse"}, {"network": "fine", "lids": 0.6}],
        "thresholds": {name: float(settings["thresholds"][name]) for name in thresholds},
        "tracker": None,
        "has_scout": False,
    }
