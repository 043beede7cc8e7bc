"""The shape of each network, what it sees, and how long it trains."""

from functools import partial
from typing import NamedTuple

from edge_eyes.methods.cascade.layout import (
    EYE_FIELDS,
    FACE_POINTS,
    SIDES,
    FinderLayout,
    Input,
    Layout,
    Look,
    NetworkLayout,
    Output,
    Thresholds,
)

Step = int | tuple[int, int, int]  # a dense layer's units, or a convolution's (channels, size, stride)


class Recipe(NamedTuple):
    branches: tuple[tuple[Step, ...], ...]  # one for each input
    trunk: tuple[Step, ...]  # the layers that see all of them
    steps: int
    rate: float = 4e-3  # the peak learning rate


SCENES = 330_000
LOGIT = 12.0
FLOOR, FAINT = 0.5, 10.0


def _outputs(units: dict[str, float], copies: int = 1) -> tuple[Output, ...]:
    return tuple(Output(name, unit) for name, unit in units.items() for _ in range(copies))


def _eye_outputs(pupil: float, corner: float) -> tuple[Output, ...]:
    units = dict(zip(EYE_FIELDS, (LOGIT, pupil, pupil, *[corner] * 4, 0.7, LOGIT), strict=True))
    return _outputs({f"{side}_{name}": unit for side in SIDES for name, unit in units.items()})


# Copies resolve a fraction of an int8 step, for the outputs whose steps would show.
_POSE = _outputs({"yaw": 100, "pitch": 75}, copies=5)
_FACE = (
    *_outputs({"score": LOGIT, "mouth_open": 1.2, "mouth_seen": LOGIT}),
    *_outputs(dict.fromkeys(FACE_POINTS[:4], 1.4)),
    *_outputs(dict.fromkeys(FACE_POINTS[4:], 1.6), copies=3),
    *_POSE,
)
_EYES = (*_outputs({"gaze_yaw": 110, "gaze_pitch": 75}, copies=5), *_eye_outputs(pupil=0.18, corner=0.45))
_FINDER = _outputs({"score": LOGIT, "x": 0.7, "y": 0.7, "log_size": 0.5, "roll_cos": 1.2, "roll_sin": 1.2})
_input = partial(Input, floor=FLOOR, faint=FAINT, unfolded=True)

LAYOUT = Layout(
    FinderLayout(window=28, stride=8, width=28 / 9, dark=3.0, outputs=_FINDER, unfolded=True),
    {
        "face": NetworkLayout((_input("face", 32, 32, 2.6),), _FACE),
        "track": NetworkLayout((_input("eyes", 16, 28, 0.68), _input("face", 24, 24, 2.5)), (*_FACE, *_EYES)),
        # Gaze is only as good as the head's pose, so this one sees the eyes and nose closely.
        "fine": NetworkLayout((_input("eyes", 20, 36, 0.7), _input("face", 20, 36, 2.4)), (*_POSE, *_EYES)),
        # A second opinion on the pupils alone, for stills.
        "pupils": NetworkLayout((_input("eyes", 20, 32, 0.62, floor=2.0),), _eye_outputs(pupil=0.14, corner=0.4)),
    },
    (
        Look("track", pose=0.3),
        Look("fine", zoom=1.05, points=0.7, lids=0.6, pose=0.4, gaze=0.6),
        Look("fine", zoom=0.95, points=0.45, lids=0.35, pose=0.25, gaze=0.35),
        Look("pupils", points=0.5, lids=0.25),
    ),
    Thresholds(propose=-1.0, dismiss=-4.0, keep=-1.0, accept=3.0, shut=-1.5, sure=6.0),
    tracker="track",
    has_scout=True,
)
# In the order of training: the face network learns from the finder's mistakes.
RECIPES = {
    "finder": Recipe((((16, 4, 2), (32, 3, 2), (48, 2, 2), (64, 3, 1), (48, 1, 1)),), (), steps=40_000, rate=5e-3),
    "track": Recipe(
        (((16, 4, 2), (32, 3, 2), (64, 3, 1), 96), ((16, 4, 2), (24, 3, 2), (48, 3, 2), 96)), (128,), steps=100_000
    ),
    "face": Recipe((((24, 4, 2), (32, 3, 2), (64, 3, 1), (96, 3, 2), 160),), (), steps=50_000, rate=3e-3),
    "fine": Recipe(
        (((24, 4, 2), (40, 3, 2), (64, 3, 1), 128), ((16, 4, 2), (32, 3, 2), (48, 3, 1), 128)),
        (192,),
        steps=85_000,
        rate=3e-3,
    ),
    "pupils": Recipe((((16, 4, 2), (32, 3, 2), (48, 3, 1), 128),), (128,), steps=40_000),
    "scout": Recipe((((8, 4, 2), (24, 3, 2), (32, 2, 2), (56, 3, 1), (48, 1, 1)),), (), steps=55_000, rate=5e-3),
}
