"""Joins a detector to a method: a picture in, the landmarks of its faces out."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from edge_eyes.errors import InputError, ModelError
from edge_eyes.methods.cascade.finder import Finder, Proposal, Strip
from edge_eyes.methods.cascade.layout import FINDER, SCOUT, Layout
from edge_eyes.methods.cascade.method import Cascade
from edge_eyes.methods.found import Found
from edge_eyes.methods.geometry import BOX_SIDE, Place, box_around, place_in
from edge_eyes.methods.landmarks import Landmarks, is_among, landmarks_at, place_at, score_of
from edge_eyes.methods.registry import box_method, builtin_bundle
from edge_eyes.methods.rejections import Rejections
from edge_eyes.models.bundle import Bundle
from edge_eyes.picture import Picture
from edge_eyes.results import Box

DETECTORS = ("builtin", "viola-jones")
SIZE_TOLERANCE = 0.85  # a face at the least eye distance may be measured this much smaller
ROUGHEST_SIZE = 0.75  # of a face's own, for the finder's guess at it
LARGEST_SHARE = 0.45  # of the picture's diagonal; too little of a larger face is in sight to judge it


class Locator:
    """It holds interpreters and working space, so it belongs to one thread. Pictures have a channel axis."""

    def __init__(self, bundle: Bundle, detector: str, live: bool = False) -> None:
        """`live` is for a tracker. Raises InputError for an unknown detector, and ModelError for a faulty bundle."""
        if detector not in DETECTORS:
            raise InputError(f"unknown detector {detector!r}: choose from {', '.join(DETECTORS)}")
        self.bundle, self.detector = bundle, detector
        self._box_method = box_method(bundle)
        # The papers' methods use the cascade's networks only to find and verify a box.
        networks = builtin_bundle("cascade") if self._box_method else bundle
        try:
            layout = Layout.from_settings(networks.settings)
            self.cascade = Cascade(layout, networks.files, live or self._box_method is not None)
            self.finders = {
                name: Finder(layout.finder, networks.files[f"{name}.tflite"], layout.thresholds.propose)
                for name in (layout.finders if live else [FINDER])
            }
        except (KeyError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
            raise ModelError(f"{bundle.path} is not a whole cascade: {type(error).__name__}: {error}") from error
        self.finder = self.finders[FINDER]
        self.scout = self.finders.get(SCOUT, self.finder)
        self.can_track = self._box_method is None
        self.needs_colour = self._box_method is not None and self._box_method.needs_colour

    def search(
        self,
        pixels: Picture,
        least_size: float,
        room: float,
        held: Sequence[Landmarks] = (),
        strips: Sequence[Strip] | None = None,
        hints: Sequence[Landmarks] = (),
        rejections: Rejections | None = None,
        scouts: bool = False,
    ) -> list[Landmarks]:
        """The largest faces other than those held, as many as there is room for.

        `strips` limits the search. `hints` are where faces were lately, which the finder may be too coarse to see.
        `rejections` spares verifying again what earlier searches have turned down, and learns from this one.
        With `scouts` the search costs less and misses a little more.
        """
        if self.needs_colour:
            from edge_eyes.methods.clued.method import require_colour

            require_colour(_as_given(pixels))
        too_small = SIZE_TOLERANCE * least_size
        if self.detector == "viola-jones":
            from edge_eyes.methods.viola_jones import find_boxes

            return self.locate_in_boxes(pixels, find_boxes(_as_given(pixels), BOX_SIDE * too_small), room, held)
        if strips is None:
            strips = self.finder.plan(pixels.shape[0], pixels.shape[1], least_size)
        levels = (self.scout if scouts else self.finder).propose(pixels, strips)
        found = Found(self.cascade.sure)
        if not self.can_track:
            # A box method gets the finder's own best box, which owes nothing to the cascade's eyes.
            best_first = sorted((proposal for _, proposals in levels for proposal in proposals), reverse=True)
            self._verify(pixels, best_first, too_small, held, found)
            return _largest([self._locate_in_box(pixels, place, score_of(face)) for place, face in found], room)
        lately = [(math.inf, place_at(hint)) for hint in hints]
        for searched_down_to, proposals in chain([(0.0, lately)], levels):
            if proposals:
                self._verify(pixels, proposals, too_small, held, found, rejections)
            if len(found) >= room and found.count_sure(searched_down_to) >= room:
                break
        if not found:
            return []
        faces = _largest((face for _, face in found), room)
        for face in faces:
            self.cascade.refine(pixels, face)
        return _largest(faces, room)

    def locate_in_boxes(
        self, pixels: Picture, boxes: Iterable[Box], room: float, held: Sequence[Landmarks] = ()
    ) -> list[Landmarks]:
        """Locate the faces that another detector found."""
        found = Found(self.cascade.sure)
        for place in map(place_in, boxes):
            landmarks = self._locate_in_box(pixels, place, math.nan)
            if landmarks is not None and not is_among(held, *place_at(landmarks)[:3]):
                found.offer(place, landmarks)
        return _largest((face for _, face in found), room)

    def _verify(
        self,
        pixels: Picture,
        proposals: list[Proposal],
        too_small: float,
        held: Sequence[Landmarks],
        found: Found,
        rejections: Rejections | None = None,
    ) -> None:
        """Offer `found` the proposals that prove to be new faces."""
        too_large = LARGEST_SHARE * math.hypot(*pixels.shape[:2])
        for score, place in proposals:
            is_taken = (held and is_among(held, *place[:3])) or (found and found.is_sure_of(place))
            if is_taken or place.size < ROUGHEST_SIZE * too_small or (rejections and rejections.covers(score, place)):
                continue
            landmarks = landmarks_at(place)
            if self.cascade.is_face(pixels, landmarks):
                x, y, size, _ = place_at(landmarks)
                if too_small <= size <= too_large and not is_among(held, x, y, size):
                    found.offer(place, landmarks)
            elif rejections and score < math.inf and score_of(landmarks) < self.cascade.thresholds.keep:
                rejections.add(score, place)

    def _locate_in_box(self, pixels: Picture, place: Place, score: float) -> Landmarks | None:
        if self._box_method is None:
            # Detectors differ in how much of the head they box.
            tries = (landmarks_at(place._replace(size=place.size * zoom)) for zoom in (1.0, 0.7, 1.4))
            return next((landmarks for landmarks in tries if self.cascade.locate_near(pixels, landmarks)), None)
        pupils = self._box_method.pupils(_as_given(pixels), box_around(*place[:3]))
        if pupils is None:
            return None
        landmarks = landmarks_at(place)
        landmarks["score"] = score
        for eye, (x, y) in zip(("right", "left"), pupils, strict=True):
            landmarks[eye]["pupil_x"], landmarks[eye]["pupil_y"] = x, y
        return landmarks


def least_eye_distance(height: int, width: int, chosen: float | None) -> float:
    return max(14.0, max(height, width) / 80) if chosen is None else chosen


def checked_boxes(boxes: Iterable[Iterable[float]]) -> Iterator[Box]:
    try:
        for box in boxes:
            x, y, width, height = map(float, box)
            if not (width > 0 and height > 0 and abs(x) + abs(y) + width + height < 1e6):
                raise ValueError(f"got {(x, y, width, height)}")
            yield x, y, width, height
    except (TypeError, ValueError) as error:
        raise InputError(f"boxes is a list of (x, y, width, height), with sizes above 0: {error}") from error


def _largest(faces: Iterable[Landmarks | None], room: float) -> list[Landmarks]:
    ordered = sorted(
        (landmarks for landmarks in faces if landmarks is not None), key=lambda landmarks: -place_at(landmarks).size
    )
    return ordered[: int(min(room, len(ordered)))]


def _as_given(pixels: Picture) -> Picture:
    return pixels[:, :, 0] if pixels.shape[2] == 1 else pixels
