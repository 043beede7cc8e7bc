"""Plays a file at its own rate."""

import time

from edge_eyes.picture import Picture
from edge_eyes.results import Result

CATCH_UP_SECONDS = 0.25  # after a longer hold-up it goes on from there, with no rush


class RealTime:
    """A sink that holds each result back until it is due. Put it before the others."""

    def __init__(self) -> None:
        self._origin = -1e9  # the monotonic time that stands for 0

    def write(self, result: Result, picture: Picture | None) -> None:
        early = self._origin + result.time - time.monotonic()
        if early > 0:
            time.sleep(early)
        elif early < -CATCH_UP_SECONDS:
            self._origin -= early

    def close(self) -> None:
        pass
