"""Decides how much of a frame to search, so that looking for faces costs little more than following them."""

import math
from collections.abc import Sequence

import numpy as np

from edge_eyes.methods.cascade.finder import LARGEST_FACE, Strip
from edge_eyes.methods.cascade.pyramid import shrink
from edge_eyes.methods.landmarks import Landmarks, place_at
from edge_eyes.methods.locator import Locator
from edge_eyes.picture import Picture
from edge_eyes.runtime.jit import unchecked
from edge_eyes.tracking.changes import count_covered, has_changed

PARTS = 3  # a search is spread over this many frames
SPARSE_FRAMES = 0.09  # seconds apart; slower frames are each searched whole
RESTING_PAUSE = 0.4  # seconds between parts while nothing moves, in case a still face was missed
TAKEOVER_SIZE = 1.5  # a face this many times as large takes a held one's place
TAKEOVER_PAUSE, RESTING_TAKEOVER_PAUSE = 1.0, 10.0  # seconds between looks for one, and searches if nothing changes
TAKEOVER_AREA = 4.0  # in squared sizes of the held face: a quarter of the larger one's box
HEAD_RADIUS = 2.4  # face sizes, with room to move
LIKE_SIZE = 0.9

_shrink, _has_changed, _count_covered = unchecked(shrink), unchecked(has_changed), unchecked(count_covered)


class SearchSchedule:
    """For frames of one size. Its clock is the sum of the times between frames."""

    def __init__(self, locator: Locator, height: int, width: int, least_size: float) -> None:
        self._locator, self.least_size = locator, least_size
        self._strips = locator.finder.plan(height, width, least_size)
        self._parts = _share_out(self._strips)
        self._turn = 0
        self._owed = 0  # parts not yet searched since the scene last changed
        self._is_urgent = True
        self._rested_at = -math.inf
        self.takeover_at = TAKEOVER_PAUSE
        self._larger_due, self._larger_than = (
            0.0,
            math.inf,
        )  # when to search in any case, and the last size searched for
        self._cell = max(4, round(least_size * 8 / 7))
        self._thumbnail, self._searched = np.zeros((2, height // self._cell, width // self._cell), np.uint8)

    def hurry(self) -> None:
        """Make the next search a whole one."""
        self._is_urgent = True

    def search(
        self,
        pixels: Picture,
        clock: float,
        elapsed: float,
        room: int,
        held: Sequence[Landmarks],
        lost: Sequence[Landmarks],
    ) -> list[Landmarks] | None:
        """New faces in the part of the frame whose turn it is, or None if nothing needed searching."""
        self._larger_due = 0.0
        strips = self._strips_for(pixels, clock, elapsed)
        return self._locator.search(pixels, self.least_size, room, held, strips, lost) if strips else None

    def _strips_for(self, pixels: Picture, clock: float, elapsed: float) -> tuple[Strip, ...]:
        """What to search while there is room for another face; nothing while the scene is still."""
        _shrink(pixels, self._cell, self._thumbnail)
        if self._is_urgent or _has_changed(self._searched, self._thumbnail):
            self._searched[...] = self._thumbnail
            self._owed = PARTS
        elif self._owed == 0 and clock - self._rested_at < RESTING_PAUSE:
            return ()
        self._rested_at = clock
        if self._is_urgent or (self._owed and elapsed > SPARSE_FRAMES):
            self._is_urgent, self._owed = False, 0
            return self._strips
        self._turn, self._owed = (self._turn + 1) % PARTS, max(0, self._owed - 1)
        return self._parts[self._turn]

    def search_larger(self, pixels: Picture, clock: float, size: float, held: Sequence[Landmarks]) -> list[Landmarks]:
        """A face large enough to take the place of a held one of this size, if there is one. Due at `takeover_at`."""
        self.takeover_at, least = clock + TAKEOVER_PAUSE, TAKEOVER_SIZE * size
        if not self._strips or self._strips[0].scale * LARGEST_FACE <= least:
            return []
        _shrink(pixels, self._cell, self._thumbnail)
        if clock < self._larger_due and size > LIKE_SIZE * self._larger_than:
            x, y, _, _ = place_at(held[0])
            head = x / self._cell, y / self._cell, HEAD_RADIUS * size / self._cell
            if _count_covered(self._searched, self._thumbnail, *head) * self._cell**2 < TAKEOVER_AREA * size**2:
                return []
        self._searched[...] = self._thumbnail
        self._larger_due, self._larger_than, self._owed = clock + RESTING_TAKEOVER_PAUSE, size, PARTS
        strips = [strip for strip in self._strips if strip.scale * LARGEST_FACE > least]
        return [face for face in self._locator.search(pixels, least, 1, held, strips) if face["size"] >= least]


def _share_out(strips: tuple[Strip, ...]) -> list[tuple[Strip, ...]]:
    """Parts of like cost. The levels of the largest faces cost so little that every part has them."""
    total, spent, loads = sum(strip.area for strip in strips), 0, [0] * PARTS
    owners: dict[int, int | None] = {}
    for index, strip in enumerate(strips):
        spent += strip.area
        if spent < 0.1 * total:
            owners[index] = None
    for index in sorted(set(range(len(strips))) - set(owners), key=lambda index: -strips[index].area):
        owners[index] = lightest = loads.index(min(loads))
        loads[lightest] += strips[index].area
    return [
        tuple(strip for index, strip in enumerate(strips) if owners[index] in (None, part)) for part in range(PARTS)
    ]
