"""A rendered head that sits before the screen of gaze_rig, as a camera on the screen's top edge sees it."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import pytest
from gaze_rig import gaze_at, on_screen

from edge_eyes.lens import Lens

SEAT = (0.0, 60.0, 600.0)
HEAD_SHARE = 0.3  # of each turn of the gaze from the screen's middle


class Sitter:
    def __init__(self, casting, photo, seed=0, size=(640, 480)):
        from edge_eyes_lab.render.light import Light
        from edge_eyes_lab.render.person import Outfit

        self.size, self._casting, self._random = size, casting, np.random.default_rng(seed)
        self._wall = np.full(size[::-1], 120, np.uint8)
        person = casting.person(photo, Outfit(), self._wall, self._random)
        self._person = replace(person, light=Light(10, 20, 0.3, 0.05, False, 1.0))
        self._noise = self._random.normal(0, 2, (31, *size[::-1])).round().astype(np.int16)
        self._drawn = lru_cache(64)(self._draw)

    def looking_at(self, place, seat=SEAT, shut=False):
        """A grey frame, with a sensor's noise. `place` is on the screen, from 0 to 1, or beyond it."""
        picture = self._drawn(tuple(place), seat, shut) + self._noise[self._random.integers(len(self._noise))]
        return picture.clip(0, 255).astype(np.uint8)

    def _draw(self, place, seat, shut):
        from edge_eyes_lab.render.pose import Pose
        from edge_eyes_lab.render.renderer import Framing, render

        gaze, middle = gaze_at(on_screen(*place), seat), gaze_at(on_screen(0.5, 0.5), seat)
        pose = Pose(*(middle / 2 + HEAD_SHARE * (gaze - middle)).tolist(), 0, *gaze.tolist(), shut, shut)
        (width, height), scale = self.size, Lens().focal_length(self.size[0]) / seat[2]
        framing = Framing(width, height, width / 2 + seat[0] * scale, height / 2 + seat[1] * scale, 63 * scale)
        return render(self._casting, self._person, pose, self._wall, framing).picture


@pytest.fixture(scope="session")
def sitter(shared, dataset):
    from edge_eyes_lab.faces.portraits import list_photos
    from edge_eyes_lab.render.head_model import load_head_model
    from edge_eyes_lab.render.person import Casting, can_be_worn

    photo = next(filter(can_be_worn, list_photos(dataset("fairface-val"))))
    return Sitter(Casting(load_head_model(shared / "heads" / "head-model.npz")), photo)
