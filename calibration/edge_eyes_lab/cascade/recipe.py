"""The shape of each network, what it sees, and how long it trains."""

from typing import NamedTuple

from edge_eyes_lab.cascade.format1 import PatchSpec, Thresholds


class Recipe(NamedTuple):
    view: PatchSpec
    hidden: tuple[int | tuple[int, int, int], ...]  # a dense layer's units, or a convolution's (channels, size, stride)
    steps: int
    rate: float = 4e-3  # the peak learning rate


SCENES = 160_000
FINE_TUNING_SHARE, FINE_TUNING_RATE = 0.05, 1e-4
EYE_SPREADS = {"coarse": 0.045, "fine": 0.018}  # the usual error of the stage before, in face sizes
THRESHOLDS = Thresholds(propose=-1.5, dismiss=-4.0, keep=-1.0, accept=3.0, shut=-1.0)
JOIN = 0  # in `hidden`: the layers after it see both eyes at once
LOGIT = 12.0
RECIPES = {
    "finder": Recipe(
        PatchSpec(24, 24, 24 / 9, (LOGIT, 0.6, 0.6, 0.5, 1.0)),
        ((16, 4, 2), (16, 3, 2), (24, 3, 1), (32, 3, 1)),
        steps=12_000,
        rate=8e-3,
    ),
    "face": Recipe(
        PatchSpec(32, 32, 2.5, (LOGIT, *[1.4] * 6, 70.0, 70.0)),
        ((16, 4, 2), (32, 3, 2), (48, 3, 1), (64, 3, 2), 128),
        steps=40_000,
    ),
    "coarse": Recipe(
        PatchSpec(16, 24, 0.85, (LOGIT, *[0.4] * 2, *[0.6] * 4, 0.7, LOGIT)),
        ((16, 4, 2), (32, 3, 2), 128, JOIN, 96),
        steps=40_000,
    ),
    "fine": Recipe(
        PatchSpec(20, 32, 0.62, (LOGIT, *[0.14] * 2, *[0.4] * 4, 0.7, LOGIT)),
        ((16, 4, 2), (32, 3, 2), (48, 3, 1), 128, JOIN, 128),
        steps=50_000,
    ),
}
