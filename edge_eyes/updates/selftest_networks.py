"""Tries the cascade's networks one at a time, since on an easy portrait the others cover for a senseless one."""

import math
from itertools import chain
from statistics import median

from edge_eyes.errors import ModelError
from edge_eyes.methods.cascade.finder import plan_strips
from edge_eyes.methods.locator import Locator
from edge_eyes.methods.signals import LEFT, PUPIL, RIGHT
from edge_eyes.models.bundle import Bundle
from edge_eyes.runtime.sampling import with_channels
from edge_eyes.sources.demo import demo_frame, demo_pupils

POSES = range(0, 20, 4)  # seconds into the demo
SMALLEST_EYE_DISTANCE = 14.0
NUDGES = {"coarse": 0.2, "fine": 0.1}  # eye distances
MAX_LEFT_OF_NUDGE = 0.8  # a senseless network leaves all of it, or more


def check_stages(bundle: Bundle) -> None:
    if median(_finder_error(bundle, seconds) for seconds in POSES) > 1:
        raise ModelError("its finder's best guess is not the demo portrait's face")
    for name in NUDGES:
        if median(chain.from_iterable(_left_of_nudges(bundle, name, seconds) for seconds in POSES)) > MAX_LEFT_OF_NUDGE:
            raise ModelError(f"its {name} eye network does not move towards the demo portrait's pupils")


def _finder_error(bundle: Bundle, seconds: float) -> float:
    """From the best proposal to the point between the eyes, in eye distances."""
    pixels, (right, left) = with_channels(demo_frame(seconds)), demo_pupils(seconds)
    strips = plan_strips(*pixels.shape[:2], SMALLEST_EYE_DISTANCE)
    levels = Locator(bundle, "builtin").finder.propose(pixels, strips)
    best = max((proposal for _, proposals in levels for proposal in proposals), default=None)
    between = (right[0] + left[0]) / 2, (right[1] + left[1]) / 2
    return math.dist(best[1][:2], between) / math.dist(right, left) if best else math.inf


def _left_of_nudges(bundle: Bundle, name: str, seconds: float) -> list[float]:
    """Start one eye network beside the pupils, in four directions: the share of the way that it does not make up."""
    locator, pixels, pupils = Locator(bundle, "builtin"), with_channels(demo_frame(seconds)), demo_pupils(seconds)
    found = locator.search(pixels, SMALLEST_EYE_DISTANCE, 1)
    if not found:
        return [math.inf] * 8
    landmarks, cascade, nudge = found[0], locator.cascade, NUDGES[name] * math.dist(*pupils)
    cascade.coarse = cascade.fine = getattr(cascade, name)
    eyes, shares = [landmarks.view("f8")[eye + PUPIL :][:2] for eye in (RIGHT, LEFT)], []
    for across, down in [(nudge, 0), (-nudge, 0), (0, nudge), (0, -nudge)]:
        for eye, (x, y) in zip(eyes, pupils, strict=True):
            eye[:] = x + across, y + down
        cascade.refine(pixels, landmarks)
        shares += [math.dist(eye, pupil) / nudge for eye, pupil in zip(eyes, pupils, strict=True)]
    return shares
