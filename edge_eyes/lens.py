"""A camera's lens: the angle that the picture spans, and how that angle is spread over it."""

import math
from typing import NamedTuple


class Lens(NamedTuple):
    """A ray `angle` radians off the axis lands `focal_length * tan(k * angle) / k` pixels from the picture's centre.

    k is `1 - distortion`, so 0 is a pinhole, 0.5 a stereographic fisheye, and near 1 an equidistant one.
    """

    field_of_view: float = 62.2  # degrees across the picture; a Camera Module 2's
    distortion: float = 0.0
    is_guess: bool = True  # nothing told us the lens, so distances are only in proportion

    def focal_length(self, width: float) -> float:
        """In pixels, at the centre of a picture that many pixels wide."""
        k = 1 - self.distortion
        return width / 2 * k / math.tan(k * math.radians(self.field_of_view) / 2)

    def cropped(self, share: float) -> "Lens":
        """The lens of a picture that keeps this share of the width, around the centre. Above 1, it widens."""
        k = 1 - self.distortion
        half = math.atan(share * math.tan(k * math.radians(self.field_of_view) / 2)) / k
        return self._replace(field_of_view=math.degrees(2 * half))
