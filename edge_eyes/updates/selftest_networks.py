"""Tries the cascade's networks one at a time, since on an easy portrait the others cover for a senseless one."""

import math
from itertools import chain
from statistics import median

from edge_eyes.errors import ModelError
from edge_eyes.methods.cascade.finder import Finder
from edge_eyes.methods.cascade.layout import SIDES, Look
from edge_eyes.methods.cascade.stage import Looker
from edge_eyes.methods.locator import Locator
from edge_eyes.models.bundle import Bundle
from edge_eyes.runtime.sampling import with_channels
from edge_eyes.sources.demo import demo_frame, demo_pupils

POSES = range(0, 20, 4)  # seconds into the demo
SMALLEST_EYE_DISTANCE = 14.0
NUDGE_SHARE, MAX_NUDGE = 0.7, 0.2  # of the range of a network's pupils, and in eye distances
MAX_LEFT_OF_NUDGE = 0.8  # a senseless network leaves all of it, or more


def check_stages(bundle: Bundle) -> None:
    live = Locator(bundle, "builtin", live=True)
    for name, finder in live.finders.items():
        if median(_finder_error(finder, seconds) for seconds in POSES) > 1:
            raise ModelError(f"its {name}'s best guess is not the demo portrait's face")
    stages = live.cascade.stages | Locator(bundle, "builtin").cascade.stages
    for name, stage in stages.items():
        units = [output.unit for output in stage.layout.outputs if output.name == "right_pupil_x"]
        look, nudge = stage.looker(stage.plan(Look(name))), min(NUDGE_SHARE * max(units, default=0), MAX_NUDGE)
        shares = chain.from_iterable(_left_of_nudges(bundle, look, nudge, seconds) for seconds in POSES)
        if units and median(shares) > MAX_LEFT_OF_NUDGE:
            raise ModelError(f"its {name} eye network does not move towards the demo portrait's pupils")


def _finder_error(finder: Finder, seconds: float) -> float:
    """From the best proposal to the point between the eyes, in eye distances."""
    pixels, (right, left) = with_channels(demo_frame(seconds)), demo_pupils(seconds)
    levels = finder.propose(pixels, finder.plan(pixels.shape[0], pixels.shape[1], SMALLEST_EYE_DISTANCE))
    best = max((proposal for _, proposals in levels for proposal in proposals), default=None)
    between = (right[0] + left[0]) / 2, (right[1] + left[1]) / 2
    return math.dist(best[1][:2], between) / math.dist(right, left) if best else math.inf


def _left_of_nudges(bundle: Bundle, look: Looker, nudge: float, seconds: float) -> list[float]:
    """Start one eye network beside the pupils, in four directions: the share of the way that it does not make up."""
    locator, pixels, pupils = Locator(bundle, "builtin"), with_channels(demo_frame(seconds)), demo_pupils(seconds)
    found = locator.search(pixels, SMALLEST_EYE_DISTANCE, 1)
    if not found:
        return [math.inf] * 8
    nudge, shares = nudge * math.dist(*pupils), []
    for across, down in [(nudge, 0), (-nudge, 0), (0, nudge), (0, -nudge)]:
        landmarks = found[0].copy()
        eyes = [landmarks[side] for side in SIDES]
        for eye, (x, y) in zip(eyes, pupils, strict=True):
            eye["pupil_x"], eye["pupil_y"] = x + across, y + down
        for _ in range(2):
            look(pixels, landmarks)
        shares += [math.dist(eye.item()[:2], pupil) / nudge for eye, pupil in zip(eyes, pupils, strict=True)]
    return shares
