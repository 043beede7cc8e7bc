"""The default method: small networks on patches of a face, each looking where the last one said."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from edge_eyes.methods.cascade.layout import FACE, SIDES, Layout, Look, NetworkLayout
from edge_eyes.methods.cascade.stage import Looker, Stage
from edge_eyes.methods.landmarks import Landmarks, place_at
from edge_eyes.picture import Picture

# In face sizes. An answer further than this from where a network looked is worth another look.
HELD_SETTLED, NEW_SETTLED = 0.09, 0.04  # the face network's
PUPILS_SETTLED = 0.08  # the tracker network's
# How far off the eyes may be for the tracker network's pupils to count, in its successive looks at one frame.
REACHES = (0.12, 0.2, math.inf)
AGREEMENT = 0.2  # between the places and eyes that the two networks give for one face
MAX_LOOKS = 4
VOUCHED_FRAMES, VOUCHED_DROP = 8, 2.0  # how long the face network's word holds, and for how many logits less
OTHER_ZOOMS = (0.88, 1.12)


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
        self.stages = {
            name: make_stage(name, network, files[f"{name}.tflite"], thresholds.shut)
            for name, network in layout.networks.items()
            if name in (FACE, tracker, *(look.network for look in refinement))
        }
        self._face = self.looker(Look(FACE), scores=True, afresh=True)
        self._other_views = [self.looker(Look(FACE, zoom), least_score=math.inf) for zoom in OTHER_ZOOMS]
        self._refinement = [self.looker(look) for look in refinement]
        self._usual: Looker | None = None
        self._again: list[Looker] = []  # after the usual look
        self._further: list[Looker] = []  # after the face network
        if tracker:
            look = Look(tracker)
            # A hidden eye has no pupil to hold it in place, and would drift. So it counts as a doubt.
            rules = {"least_score": thresholds.keep, "hidden_score": self.sure - 0.1, "scores": True, "afresh": True}
            self._usual = self.looker(look, reach=REACHES[0], predicts=True, **rules)
            self._again = [self.looker(look, reach=reach, **rules) for reach in REACHES[1:]]
            self._further = [self.looker(look, reach=reach, afresh=True) for reach in REACHES[1:]]

    def looker(self, look: Look, **rules: Any) -> Looker:
        """A function that takes one look. `rules` are those of `Stage.plan`."""
        stage = self.stages[look.network]
        return stage.looker(stage.plan(look, **rules))

    def track(self, pixels: Picture, landmarks: Landmarks) -> bool:
        """Follow a face from the landmarks of the frame before. False if it has gone."""
        if self._usual is None:
            return self.locate_near(pixels, landmarks)
        score, moved = self._usual(pixels, landmarks)
        if moved > PUPILS_SETTLED:
            for look in self._again:
                if moved <= PUPILS_SETTLED or score < self.thresholds.keep:
                    break
                score, moved = look(pixels, landmarks)
        return (score >= self.sure and moved < AGREEMENT) or self._resolve_doubt(pixels, landmarks, score, moved)

    def locate_near(self, pixels: Picture, landmarks: Landmarks) -> bool:
        """Locate the face near a place that is known to hold one. False if there is none."""
        if self._align(pixels, landmarks, HELD_SETTLED) < self.thresholds.keep:
            return False
        self.refine(pixels, landmarks)
        return True

    def verify(self, pixels: Picture, landmarks: Landmarks) -> bool:
        """The same for a place that may never have held a face."""
        if not self.is_face(pixels, landmarks):
            return False
        self.refine(pixels, landmarks)
        return True

    def is_face(self, pixels: Picture, landmarks: Landmarks) -> bool:
        """Align a proposal, and judge it. The landmarks get a place, a score and rough eyes."""
        score = self._align(pixels, landmarks, NEW_SETTLED)
        if self.thresholds.keep <= score < self.sure:
            # Aligning seeks out the one view in which a thing looks most like a face. A face does in others too.
            score = (score + sum(look(pixels, landmarks)[0] for look in self._other_views)) / (1 + len(OTHER_ZOOMS))
        return score >= self.thresholds.accept

    def refine(self, pixels: Picture, landmarks: Landmarks) -> None:
        """Measure an aligned face's eyes."""
        for look in self._refinement:
            look(pixels, landmarks)
        self._settle(pixels, landmarks, 0.0)

    def _align(self, pixels: Picture, landmarks: Landmarks, settled: float) -> float:
        """Move the landmarks onto the face near them, and return the face's score."""
        for _ in range(MAX_LOOKS):
            score, moved = self._face(pixels, landmarks)
            if moved < settled or score < self.thresholds.dismiss:
                break
        return score

    def _settle(self, pixels: Picture, landmarks: Landmarks, settled: float) -> None:
        for look in self._further:
            if look(pixels, landmarks)[1] < settled:
                break

    def _resolve_doubt(self, pixels: Picture, landmarks: Landmarks, doubt: float, moved: float) -> bool:
        face = landmarks[0]
        if moved < AGREEMENT and face["vouched_frames"] > 0 and doubt > face["vouched_above"]:
            face["score"] = max(face["score"], face["vouched_score"])
            return True
        aligned = landmarks.copy()
        score = self._align(pixels, aligned, HELD_SETTLED)
        if score < self.thresholds.keep:
            return bool(moved < AGREEMENT and face["score"] >= self.sure)
        agrees = moved < AGREEMENT and _apart(landmarks, aligned) < AGREEMENT
        if not agrees:
            landmarks[:] = aligned
            self._settle(pixels, landmarks, PUPILS_SETTLED)
        face["score"] = face["vouched_score"] = score
        face["vouched_above"] = doubt - VOUCHED_DROP
        face["vouched_frames"] = VOUCHED_FRAMES if agrees and score >= self.thresholds.accept else 0
        return True


def _apart(one: Landmarks, other: Landmarks) -> float:
    """How far two faces' places or eyes lie apart at most, in face sizes."""
    eyes = (math.dist(one[side].item()[:2], other[side].item()[:2]) for side in SIDES)
    return max(math.dist(place_at(one)[:3], place_at(other)[:3]), *eyes) / place_at(one).size
