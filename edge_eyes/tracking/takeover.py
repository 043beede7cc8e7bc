"""When to search for a face so much larger than a held one that it takes its place."""

import numpy as np
from numba import float64, uint8
from numpy.typing import NDArray

from edge_eyes.methods.landmarks import LANDMARKS, Landmarks
from edge_eyes.picture import Picture
from edge_eyes.runtime.jit import Record, array_of, entry, inner, record
from edge_eyes.tracking.changes import most_covered, pass_over

TAKEOVER_SIZE = 1.5  # times the held face's
PAUSE = 1.0  # seconds between looks at the scene
RESTING_TAKEOVER_PAUSE = 10.0  # between searches, if nothing changes
BUSY_PAUSE = 3.0  # the pause grows to this while the scene keeps changing
HEAD_SIDE, LEAST_COVERED = 2.0, 0.45  # a square within the larger head, in its sizes, and the share that it changes
LIKE_SIZE = 0.9  # of the held face, to that at the last search

TAKEOVER = record(
    look_at=float,  # on the clock of steps
    pause=float,
    search_by=float,  # whatever the scene does
    searched_for=float,  # the held face's size at the last search
    safe_size=float,  # from which no face in the picture can be large enough
    head=(float, 3),  # the held face's x, y and size at the last look
    cell=int,  # the thumbnails' pixel, in the frame's
)


def new_takeover(safe_size: float, cell: int) -> NDArray[np.void]:
    return np.array([(PAUSE, PAUSE, 0.0, np.inf, safe_size, (0, 0, 0), cell)], TAKEOVER)


@inner
def puts_off_search(takeover: Record, searched: Picture, thumbnail: Picture, face: Record, clock: float) -> bool:
    """Whether the scene is still as it was at the last search, but for the held face. If not, it may be asked again."""
    head, size = takeover.head, face.size
    pass_over(searched, thumbnail, takeover.cell, head[0], head[1], head[2])  # what the head has uncovered
    head[0], head[1], head[2] = face.x, face.y, size
    if size < takeover.safe_size:
        side = max(round(HEAD_SIDE * TAKEOVER_SIZE * size / takeover.cell), 1)
        is_changed = most_covered(searched, thumbnail, side) >= LEAST_COVERED * side**2
        if is_changed or clock >= takeover.search_by or size <= LIKE_SIZE * takeover.searched_for:
            return False
    takeover.look_at, takeover.pause = clock + PAUSE, PAUSE
    return True


@entry(array_of(TAKEOVER), uint8[:, ::1], uint8[:, ::1], array_of(LANDMARKS), float64)
def begins_search(
    takeovers: NDArray[np.void], searched: Picture, thumbnail: Picture, landmarks: Landmarks, clock: float
) -> bool:
    """Whether to search now. If so, the search counts as done."""
    takeover: Record = takeovers[0]
    if puts_off_search(takeover, searched, thumbnail, landmarks[0], clock):
        return False
    takeover.look_at, takeover.pause = clock + takeover.pause, min(2 * takeover.pause, BUSY_PAUSE)
    takeover.search_by, takeover.searched_for = clock + RESTING_TAKEOVER_PAUSE, landmarks[0].size
    return True
