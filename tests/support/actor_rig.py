"""A person whose landmarks are scripted as the networks would read them, and pass through a whole Tracker."""

import numpy as np

from edge_eyes import Tracker
from edge_eyes.methods.geometry import Place
from edge_eyes.methods.landmarks import landmarks_at

OPEN, NARROW, SHUT, HIDDEN = 0.32, 0.17, 0.05, None  # gaps between the lids
GREY = np.full((240, 320), 128, np.uint8)


def scripted(gap=OPEN, left=..., gaze=(0, 0), head=(0, 0), mouth=0.0, x=160.0, size=50.0):
    """`gaze=None` is a model without gaze or mouth, and `mouth=None` a mask."""
    landmarks = landmarks_at(Place(x, 120.0, size, 0.0))
    landmarks["yaw"], landmarks["pitch"], landmarks["score"] = *head, 12
    for name, side, own in (("right", -1, gap), ("left", 1, gap if left is ... else left)):
        pupil = x + side * size / 2 * np.cos(np.radians(head[0]))
        lids = (0.2, -6, 0) if own is None else (own, 6, min(max(60 * (0.14 - own), -12), 6))
        landmarks[name] = (pupil, 100, pupil + side * size / 5, 100, pupil - side * size / 5, 100, *lids)
    if gaze is not None:
        landmarks["gaze_yaw"], landmarks["gaze_pitch"] = gaze
        landmarks["mouth_open"], landmarks["mouth_seen"] = (0.9, -6) if mouth is None else (mouth, 6)
    return landmarks


def picture_with(mouth):
    """Nothing but the dark between the lips."""
    picture = GREY.copy()
    picture[145:165, 145:175] = 128 - 100 * np.clip(40 * mouth - np.arange(20), 0, 1)[:, None]
    return picture


def speech(time):
    return 0.15 + 0.12 * np.sin(2 * np.pi * 3 * time)


class Actor:
    def __init__(self, fps=30, **settings):
        self.tracker, self.fps, self.time, self.events, self.faces = Tracker(**settings), fps, 0.0, [], []
        self.tracker._locator.locate_in_boxes = lambda *_: self._in_view

    def hold(self, seconds, away=False, **looks):
        """Each of `scripted`'s keywords may be a function of time. Returns the last face.

        `lips` is the mouth in the picture, where that differs from the network's `mouth`.
        """
        for _ in range(round(seconds * self.fps)):
            now = {name: value(self.time) if callable(value) else value for name, value in looks.items()}
            picture = picture_with(now.pop("lips", now.get("mouth")) or 0)
            self._in_view = [] if away else [scripted(**now)]
            self.faces += self.tracker.update(picture, self.time, boxes=[])
            self.events += self.tracker.events
            self.time += 1 / self.fps
        return self.faces[-1] if self.faces else None

    def play(self, *spells):
        """Each spell is (gap, seconds), or with the left eye's own gap after them."""
        return [self.hold(seconds, gap=gap, left=left[0] if left else ...) for gap, seconds, *left in spells][-1]

    @property
    def story(self):
        return [event.kind for event in self.events[1:]]

    def times(self, kind):
        return [event.time for event in self.events if event.kind == kind]

    def durations(self, kind):
        return [event.duration for event in self.events if event.kind == kind]
