"""Decides how much of a frame to search, so that looking for faces costs little more than following them."""

import math
from collections.abc import Sequence

import numpy as np

from edge_eyes.methods.cascade.finder import LARGEST_FACE, Strip
from edge_eyes.methods.cascade.pyramid import has_changed, shrink
from edge_eyes.methods.landmarks import Landmarks
from edge_eyes.methods.locator import Locator
from edge_eyes.picture import Picture

PARTS = 3  # a search is spread over this many frames
SPARSE_FRAMES = 0.09  # seconds apart; slower frames are each searched whole
RESTING_PAUSE = 0.4  # seconds between parts while nothing moves, in case a still face was missed
TAKEOVER_PAUSE, TAKEOVER_SIZE = 1.0, 1.5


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
        strips = self._strips_for(pixels, clock, elapsed)
        return self._locator.search(pixels, self.least_size, room, held, strips, lost) if strips else None

    def _strips_for(self, pixels: Picture, clock: float, elapsed: float) -> tuple[Strip, ...]:
        """What to search while there is room for another face; nothing while the scene is still."""
        shrink(pixels, self._cell, self._thumbnail)
        if self._is_urgent or has_changed(self._searched, self._thumbnail):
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
