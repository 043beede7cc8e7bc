"""The default method: small networks on patches of a face, each looking where the last one said."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from edge_eyes.methods.cascade import steps
from edge_eyes.methods.cascade.kernels import LOOK, Records
from edge_eyes.methods.cascade.layout import FACE, Layout, Look, NetworkLayout
from edge_eyes.methods.cascade.stage import Stage
from edge_eyes.methods.landmarks import Landmarks
from edge_eyes.picture import Picture
from edge_eyes.runtime.jit import unchecked

# In face sizes: how far off the eyes may be for the tracker network's pupils to count, in its looks at one frame.
REACHES = (0.12, 0.2, math.inf)
OTHER_ZOOMS = (0.88, 1.12)

_follow, _refine = unchecked(steps.follow), unchecked(steps.refine)
_is_face, _is_still_face = unchecked(steps.is_face), unchecked(steps.is_still_face)


class Cascade:
    """It belongs to one thread. Pixels have a channel axis, and every method moves the landmarks that it is given.

    Raises KeyError for a missing file, and ValueError for one that does not fit the layout.
    """

    def __init__(
        self,
        layout: Layout,
        files: Mapping[str, bytes],
        live: bool = False,
        make_stage: Callable[[str, NetworkLayout, bytes, float], Stage] = Stage,
    ) -> None:
        """With `live`, `refine` uses the network that `track` will, so a face does not jump on its second frame."""
        self.thresholds = thresholds = layout.thresholds
        self.sure = thresholds.sure
        tracker = layout.tracker if live else None
        refinement = () if tracker else layout.refinement
        self.can_follow = tracker is not None
        self.stages = {
            name: make_stage(name, network, files[f"{name}.tflite"], thresholds.shut)
            for name, network in layout.networks.items()
            if name in (FACE, tracker, *(look.network for look in refinement))
        }
        plans = {
            "face": [self._plan(Look(FACE), scores=True, afresh=True)],
            "other_views": [self._plan(Look(FACE, zoom), least_score=math.inf) for zoom in OTHER_ZOOMS],
            "refinement": [self._plan(look) for look in refinement],
        }
        if tracker:
            # A hidden eye has no pupil to hold it in place, and would drift. So it counts as a doubt.
            rules = {"least_score": thresholds.keep, "hidden_score": self.sure - 0.1, "scores": True, "afresh": True}
            plans["following"] = [
                self._plan(Look(tracker), reach=r, predicts=r == REACHES[0], **rules) for r in REACHES
            ]
            plans["further"] = [self._plan(Look(tracker), reach=reach, afresh=True) for reach in REACHES[1:]]
        self._looks = {name: np.array(looks, LOOK).ravel() for name, looks in plans.items()}
        self.record = np.zeros(1, steps.CASCADE)  # for the kernels of `steps`, while this cascade lives
        for name, looks in self._looks.items():
            self.record[name] = looks.ctypes.data, len(looks)
        for name in ("dismiss", "keep", "accept", "sure"):
            self.record[name] = getattr(thresholds, name)

    def _plan(self, look: Look, **rules: Any) -> Records:
        return self.stages[look.network].plan(look, **rules)

    def track(self, pixels: Picture, landmarks: Landmarks) -> bool:
        """Follow a face from the landmarks of the frame before. False if it has gone."""
        return _follow(self.record, pixels, landmarks) if self.can_follow else self.locate_near(pixels, landmarks)

    def locate_near(self, pixels: Picture, landmarks: Landmarks) -> bool:
        """Locate the face near a place that is known to hold one. False if there is none."""
        if is_there := _is_still_face(self.record, pixels, landmarks):
            self.refine(pixels, landmarks)
        return is_there

    def verify(self, pixels: Picture, landmarks: Landmarks) -> bool:
        """The same for a place that may never have held a face."""
        if is_there := self.is_face(pixels, landmarks):
            self.refine(pixels, landmarks)
        return is_there

    def is_face(self, pixels: Picture, landmarks: Landmarks) -> bool:
        return _is_face(self.record, pixels, landmarks)

    def refine(self, pixels: Picture, landmarks: Landmarks) -> None:
        _refine(self.record, pixels, landmarks)
