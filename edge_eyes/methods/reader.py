"""Joins a detector to a method: a picture in, readings of its faces out."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from edge_eyes.errors import InputError, ModelError
from edge_eyes.methods.cascade import Cascade
from edge_eyes.methods.finder import Finder, Strip, plan_strips
from edge_eyes.methods.geometry import Place, box_around, place_in
from edge_eyes.methods.reading import LEFT, RIGHT, ROLL, SCORE, SIZE, Reading, covers, reading_at
from edge_eyes.methods.registry import box_method, builtin_bundle
from edge_eyes.models.bundle import Bundle
from edge_eyes.picture import Picture
from edge_eyes.results import Box

DETECTORS = ("builtin", "viola-jones")
SIZE_TOLERANCE = 0.85  # a face at the least eye distance may be measured this much smaller


class Reader:
    """It holds interpreters and working space, so it belongs to one thread. Pictures have a channel axis."""

    def __init__(self, bundle: Bundle, detector: str) -> None:
        if detector not in DETECTORS:
            raise InputError(f"unknown detector {detector!r}: choose from {', '.join(DETECTORS)}")
        self.bundle, self.detector = bundle, detector
        self._box_method = box_method(bundle)
        # The papers' methods use the cascade's networks only to find and verify a box.
        networks = builtin_bundle("cascade") if self._box_method else bundle
        try:
            self.cascade = Cascade(networks)
            self.finder = Finder(networks, self.cascade.thresholds.propose)
        except (KeyError, TypeError, ValueError, ArithmeticError) as error:
            raise ModelError(f"{bundle.path} is not a whole cascade: {type(error).__name__}: {error}") from error
        self.can_follow = self._box_method is None
        self.needs_colour = self._box_method is not None and self._box_method.needs_colour

    def follow(self, pixels: Picture, reading: Reading) -> bool:
        """Read a face again, starting from where it was. Only if `can_follow`."""
        cascade = self.cascade
        if not cascade.align(pixels, reading, cascade.thresholds.keep):
            return False
        cascade.read_eyes(pixels, reading)
        return True

    def search(
        self,
        pixels: Picture,
        least_size: float,
        room: float,
        held: Sequence[Reading] = (),
        strips: Sequence[Strip] | None = None,
        hints: Sequence[Reading] = (),
    ) -> list[Reading]:
        """The largest faces other than those held, as many as there is room for.

        `strips` limits the search. `hints` are where faces were lately, which the finder may be too coarse to see.
        """
        if self.needs_colour:
            from edge_eyes.methods.clued import require_colour

            require_colour(pixels)
        if self.detector == "viola-jones":
            from edge_eyes.methods.viola_jones import find_boxes

            boxes = [box for box in find_boxes(_as_given(pixels)) if place_in(box).size >= SIZE_TOLERANCE * least_size]
            return self.read_boxes(pixels, boxes, room, held)
        found: list[Reading] = []
        strips = plan_strips(*pixels.shape[:2], least_size) if strips is None else strips
        lately = [(0.0, Place(*hint[: ROLL + 1].tolist())) for hint in hints]
        for proposals in chain([lately], self.finder.propose(pixels, strips)):
            for _, place in proposals:
                known = [*held, *found]
                if _is_among(known, *place[:ROLL]):
                    continue
                reading = reading_at(place)
                if not self.cascade.align(pixels, reading, self.cascade.thresholds.accept):
                    continue
                if reading[SIZE] < SIZE_TOLERANCE * least_size or _is_among(known, *reading[:ROLL]):
                    continue
                if self.can_follow:
                    self.cascade.read_eyes(pixels, reading)
                    found.append(reading)
                elif from_box := self._read_box(pixels, box_around(*place[:ROLL]), reading[SCORE]):
                    found += from_box
            if len(found) >= room:
                break
        return _largest(found, room)

    def read_boxes(
        self, pixels: Picture, boxes: Iterable[Box], room: float, held: Sequence[Reading] = ()
    ) -> list[Reading]:
        """Read the faces that another detector found."""
        found: list[Reading] = []
        for box in boxes:
            for reading in self._read_box(pixels, box, math.nan):
                if not _is_among([*held, *found], *reading[:ROLL]):
                    found.append(reading)
        return _largest(found, room)

    def _read_box(self, pixels: Picture, box: Box, score: float) -> list[Reading]:
        place = place_in(box)
        if self._box_method is None:
            # Detectors differ in how much of the head they box.
            tries = (reading_at(place._replace(size=place.size * zoom)) for zoom in (1.0, 0.7, 1.4))
            return next(([reading] for reading in tries if self.follow(pixels, reading)), [])
        pupils = self._box_method.pupils(_as_given(pixels), box_around(*place[:ROLL]))
        if pupils is None:
            return []
        (right_x, right_y), (left_x, left_y) = pupils
        reading = reading_at(place._replace(roll=math.atan2(left_y - right_y, left_x - right_x)))
        reading[SCORE], reading[RIGHT : RIGHT + 2], reading[LEFT : LEFT + 2] = score, *pupils
        return [reading]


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


def _is_among(readings: list[Reading], x: float, y: float, size: float) -> bool:
    return any(covers(reading, x, y, size) for reading in readings)


def _largest(readings: list[Reading], room: float) -> list[Reading]:
    return sorted(readings, key=lambda reading: -reading[SIZE])[: int(min(room, len(readings)))]


def _as_given(pixels: Picture) -> Picture:
    return pixels[:, :, 0] if pixels.shape[2] == 1 else pixels
