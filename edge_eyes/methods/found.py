"""The faces that one search has verified, with no two in the same place."""

import math
from collections import defaultdict
from collections.abc import Iterator

from edge_eyes.methods.geometry import Place
from edge_eyes.methods.landmarks import Landmarks, is_among, place_at, score_of

Find = tuple[Place, Landmarks]  # the finder's proposal, and what the cascade made of it
BETTER_BY = 1.0  # a logit


class Found:
    """Filed in one grid for each octave of size, so that a crowd costs no more for each face than a portrait."""

    def __init__(self, sure: float) -> None:
        self._sure = sure  # a logit
        self._finds: dict[int, Find] = {}
        self._grids: dict[float, defaultdict[tuple[int, int], list[int]]] = {}
        self._added = 0

    def __iter__(self) -> Iterator[Find]:
        return iter(self._finds.values())

    def __len__(self) -> int:
        return len(self._finds)

    def count_sure(self, least_size: float) -> int:
        return sum(place_at(face).size >= least_size and score_of(face) >= self._sure for _, face in self)

    def is_sure_of(self, place: Place) -> bool:
        return any(score_of(self._finds[key][1]) >= self._sure for key in self._covering(*place[:3]))

    def offer(self, place: Place, landmarks: Landmarks) -> None:
        """Add a face, unless one about as good is in its place. Worse ones there give way."""
        x, y, size, _ = place_at(landmarks)
        rivals = self._covering(x, y, size)
        if not all(score_of(landmarks) > score_of(self._finds[key][1]) + BETTER_BY for key in rivals):
            return
        for key in rivals:
            del self._finds[key]
        cell = 2.0 ** math.ceil(math.log2(size))
        self._added += 1
        self._finds[self._added] = place, landmarks
        self._grids.setdefault(cell, defaultdict(list))[int(x // cell), int(y // cell)].append(self._added)

    def _covering(self, x: float, y: float, size: float) -> list[int]:
        near: list[int] = []
        for cell, grid in self._grids.items():
            reach = max(size, cell)
            for column in range(int((x - reach) // cell), int((x + reach) // cell) + 1):
                for row in range(int((y - reach) // cell), int((y + reach) // cell) + 1):
                    near += grid.get((column, row), ())
        return [key for key in near if key in self._finds and is_among([self._finds[key][1]], x, y, size)]
