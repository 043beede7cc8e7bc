"""Decides how much of a frame to search, so that looking for faces costs little more than following them."""

from collections.abc import Sequence

import numpy as np

from edge_eyes.methods.cascade.finder import LARGEST_FACE, Region, Strip
from edge_eyes.methods.cascade.pyramid import shrink
from edge_eyes.methods.landmarks import Landmarks, place_at
from edge_eyes.methods.locator import Locator
from edge_eyes.methods.rejections import Rejections
from edge_eyes.picture import Picture
from edge_eyes.runtime.jit import unchecked
from edge_eyes.tracking.changes import pass_over_head, take_changes
from edge_eyes.tracking.takeover import RESTING_TAKEOVER_PAUSE, TAKEOVER_SIZE, begins_search, new_takeover

PARTS = 3  # a search is spread over this many frames
SPARSE_FRAMES = 0.09  # seconds apart; slower frames each get every part
RESTING_PAUSE = 0.4  # seconds between parts that are searched all over, in case a still face was missed
MOSTLY = 0.7  # of the picture; cropping a search to a larger change saves less than it costs
LEVEL_OVERLAP = 1.1  # a level also finds faces this much smaller than it answers for

_shrink, _take_changes, _pass_over_head = unchecked(shrink), unchecked(take_changes), unchecked(pass_over_head)
_begins_search = unchecked(begins_search)


class SearchSchedule:
    """For frames of one size, with a channel axis. Its clock is the sum of the times between frames."""

    def __init__(self, locator: Locator, height: int, width: int, least_size: float) -> None:
        self._locator, self.least_size = locator, least_size
        self._strips = locator.finder.plan(height, width, least_size)
        self._parts = _share_out(self._strips)
        self._whole: Region = 0, 0, width, height
        self._owed: dict[int, Region] = {}  # what has changed since each part's last search, the longest waiting first
        self._is_urgent, self._rejections = True, Rejections()
        self._resting_part, self._resting_due, self._is_resting_owed = 0, 0.0, False
        self._restless_frames = 0
        self._cell = max(4, round(least_size * 8 / 7))
        self._thumbnail, self._searched = np.zeros((2, height // self._cell, width // self._cell), np.uint8)
        largest = LARGEST_FACE * self._strips[0].scale / LEVEL_OVERLAP if self._strips else 0.0
        self._takeover = new_takeover(largest / TAKEOVER_SIZE, self._cell)
        self._search_by = self._takeover["search_by"]
        self.scene = self._takeover, self._searched, self._thumbnail  # for a kernel that looks out for a takeover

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
        self._search_by[0] = 0.0
        self._glance(pixels, held)
        strips, scouts = self._strips_due(clock, elapsed)
        if not strips:
            return None if strips is None else []
        self._rejections.clock = clock
        found = self._locator.search(pixels, self.least_size, room, held, strips, lost, self._rejections, scouts)
        if found and strips is self._strips and not (held or lost):  # these are the largest faces that there are
            self._takeover["searched_for"] = place_at(found[-1]).size
            self._search_by[0] = clock + RESTING_TAKEOVER_PAUSE
        return found

    def is_takeover_due(self, clock: float) -> bool:
        return bool(clock >= self._takeover["look_at"].item())

    def search_larger(
        self, pixels: Picture, clock: float, smallest: Landmarks, held: Sequence[Landmarks]
    ) -> list[Landmarks]:
        """A face large enough to take the place of the smallest held one, if there is one."""
        self._glance(pixels, held)
        if not _begins_search(self._takeover, self._searched, self._thumbnail, smallest, clock):
            return []
        self._searched[...], self._is_urgent = self._thumbnail, True  # smaller faces go unsearched
        least = TAKEOVER_SIZE * place_at(smallest).size
        strips = [strip for strip in self._strips if strip.scale > LEVEL_OVERLAP * least / LARGEST_FACE]
        return [face for face in self._locator.search(pixels, least, 1, held, strips) if place_at(face).size >= least]

    def _glance(self, pixels: Picture, held: Sequence[Landmarks]) -> None:
        _shrink(pixels, self._cell, self._thumbnail)
        for landmarks in held:
            _pass_over_head(self._searched, self._thumbnail, self._cell, landmarks)

    def _strips_due(self, clock: float, elapsed: float) -> tuple[Sequence[Strip] | None, bool]:
        """With whether the scout will do for them."""
        owed, cell = self._owed, self._cell
        if self._is_urgent:
            self._searched[...], self._is_urgent, self._resting_due = self._thumbnail, False, clock + RESTING_PAUSE
            owed.clear()
            self._rejections.clear()
            return self._strips, False
        left, top, right, bottom = _take_changes(self._searched, self._thumbnail)
        # What the scout misses in a restless scene gets another chance at once, and the finder's when it settles.
        self._restless_frames = self._restless_frames + 1 if right else 0
        scouts = self._restless_frames > PARTS
        if right:
            changed = left * cell, top * cell, (right + 1) * cell, (bottom + 1) * cell
            is_whole = (right - left) * (bottom - top) > MOSTLY * self._thumbnail.size
            for part in range(PARTS):
                owed[part] = self._whole if is_whole else _join(owed.get(part), changed)
        if clock >= self._resting_due:
            self._resting_part, self._resting_due = (self._resting_part + 1) % PARTS, clock + RESTING_PAUSE
            owed[self._resting_part], self._is_resting_owed = self._whole, True
        if not owed:
            return None, False
        regions = {part: owed.pop(part) for part in list(owed)[: PARTS if elapsed > SPARSE_FRAMES else 1]}
        if self._is_resting_owed and self._resting_part in regions:
            self._is_resting_owed = scouts = False
        strips = []
        for strip, part in self._parts:
            if region := regions.get(part):
                cropped = strip if region is self._whole else self._locator.finder.crop(strip, region)
                strips += [cropped] if cropped else []
        return strips, scouts


def _join(one: Region | None, other: Region) -> Region:
    if one is None or one == other:
        return other
    return min(one[0], other[0]), min(one[1], other[1]), max(one[2], other[2]), max(one[3], other[3])


def _share_out(strips: tuple[Strip, ...]) -> list[tuple[Strip, int]]:
    """Each strip with its part. The first has the levels of the largest faces.

    Each part has to shrink the frame anew, so one stays empty if that makes no frame's work larger.
    """
    areas, loads, parts = [strip.area for strip in strips], [0] * PARTS, {}
    for index, strip in enumerate(strips):
        if loads[0] + strip.area > max(sum(areas) / PARTS, *areas):
            break
        parts[index], loads[0] = 0, loads[0] + strip.area
    for index in sorted(range(len(parts), len(strips)), key=lambda index: -strips[index].area):
        parts[index] = lightest = loads.index(min(loads))
        loads[lightest] += strips[index].area
    return [(strip, parts[index]) for index, strip in enumerate(strips)]
