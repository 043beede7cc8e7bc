"""Remembers what searches have turned down, since a moving scene proposes the same things again and again."""

from typing import NamedTuple

from edge_eyes.methods.geometry import Place

KEPT_FOR = 1.0  # seconds
MOST_KEPT = 32
NEAR, LIKE_SIZE = 1.0, 1.5  # face sizes, and a ratio of sizes
BETTER_BY, STRONG = 2.0, 4.0  # the finder's logits, for a proposal to be verified in spite of a rejection


class _Rejection(NamedTuple):
    place: Place
    score: float
    until: float


class Rejections:
    def __init__(self) -> None:
        self._kept: list[_Rejection] = []
        self._clock = 0.0

    def advance(self, clock: float) -> None:
        self._clock, self._kept = clock, [kept for kept in self._kept[-MOST_KEPT:] if kept.until > clock]

    def clear(self) -> None:
        self._kept = []

    def add(self, score: float, place: Place) -> None:
        self._kept.append(_Rejection(place, score, self._clock + KEPT_FOR))

    def covers(self, score: float, place: Place) -> bool:
        """Whether this proposal is a rejected one again, and no better. The rejection then moves along with it."""
        if score >= STRONG:
            return False
        x, y, size, _ = place
        for index, ((own_x, own_y, own_size, _), own_score, until) in enumerate(self._kept):
            is_near = (x - own_x) ** 2 + (y - own_y) ** 2 < (NEAR * size) ** 2
            if is_near and 1 / LIKE_SIZE < size / own_size < LIKE_SIZE and score < own_score + BETTER_BY:
                self._kept[index] = _Rejection(place, own_score, until)
                return True
        return False
