"""Remembers what searches have turned down, since a moving scene proposes the same things again and again."""

import numpy as np
from numba import float64
from numba.types import UniTuple
from numpy.typing import NDArray

from edge_eyes.methods.geometry import Place
from edge_eyes.runtime.jit import array_of, entry, record, unchecked

KEPT_FOR = 1.0  # seconds
MOST_KEPT = 32
NEAR, LIKE_SIZE = 1.0, 1.5  # face sizes, and a ratio of sizes
BETTER_BY, STRONG = 2.0, 4.0  # the finder's logits, for a proposal to be verified in spite of a rejection

REJECTION = record(x=float, y=float, size=float, score=float, until=float)


@entry(array_of(REJECTION), float64, float64, UniTuple(float64, 4))
def find_rejection(rejections: NDArray[np.void], clock: float, score: float, place: Place) -> bool:
    x, y, size, _ = place
    for kept in rejections:
        is_near = kept.until > clock and (x - kept.x) ** 2 + (y - kept.y) ** 2 < (NEAR * size) ** 2
        if is_near and 1 / LIKE_SIZE < size / kept.size < LIKE_SIZE and score < kept.score + BETTER_BY:
            kept.x, kept.y, kept.size = x, y, size
            return True
    return False


_find_rejection = unchecked(find_rejection)


class Rejections:
    def __init__(self) -> None:
        self._kept, self._added = np.zeros(MOST_KEPT, REJECTION), 0
        self.clock = 0.0

    def clear(self) -> None:
        self._kept["until"] = 0.0

    def add(self, score: float, place: Place) -> None:
        self._kept[self._added % MOST_KEPT] = (*place[:3], score, self.clock + KEPT_FOR)
        self._added += 1

    def covers(self, score: float, place: Place) -> bool:
        """Whether this proposal is a rejected one again, and no better. The rejection then moves along with it."""
        return score < STRONG and _find_rejection(self._kept, self.clock, score, place)
