"""Whether a face, or a picture without one, is too dark or too bright, from a few of its pixels."""

from collections.abc import Sequence

from numba import float64, int64

from edge_eyes.methods.geometry import place_in
from edge_eyes.picture import Picture
from edge_eyes.results import Face, Light
from edge_eyes.runtime.jit import PIXELS, entry, inner
from edge_eyes.runtime.sampling import with_channels

LIGHTS: tuple[Light, ...] = ("ok", "dark", "bright")
OK, DARK, BRIGHT = range(len(LIGHTS))
GRID = 6  # samples across and down
FACE_SPAN = 1.4  # face sizes: brows to mouth, and no background
# Grey levels. Video's limited range has black at 16 and white at 235, and these hold for it too.
LIT, BURNT = 42, 232
LEAST_LIT, MOST_BURNT = 0.12, 0.45  # shares. Dark skin in good light still has highlights.
STICKINESS = 4  # grey levels by which a verdict holds on


@inner
def _light_in(pixels: Picture, x: float, y: float, width: float, height: float, before: int) -> int:
    """In a rectangle about (x, y). Of colour it takes green, which is most of brightness."""
    rows, columns, channels = pixels.shape
    lit_from, burnt_from = LIT + STICKINESS * (before == DARK), BURNT - STICKINESS * (before == BRIGHT)
    lit = burnt = 0
    for down in range(GRID):
        row = min(max(int(y + height * ((down + 0.5) / GRID - 0.5)), 0), rows - 1)
        for across in range(GRID):
            column = min(max(int(x + width * ((across + 0.5) / GRID - 0.5)), 0), columns - 1)
            level = pixels[row, column, min(1, channels - 1)]
            lit += level >= lit_from
            burnt += level >= burnt_from
    return DARK if lit < LEAST_LIT * GRID**2 else BRIGHT if burnt > MOST_BURNT * GRID**2 else OK


@entry(PIXELS, float64, float64, float64, int64)
def light_on_face(pixels: Picture, x: float, y: float, size: float, before: int) -> int:
    """An index into LIGHTS, as `before` is."""
    return _light_in(pixels, x, y, FACE_SPAN * size, FACE_SPAN * size, before)


@entry(PIXELS, int64)
def light_on_scene(pixels: Picture, before: int) -> int:
    rows, columns, _ = pixels.shape
    return _light_in(pixels, columns / 2, rows / 2, float(columns), float(rows), before)


def light_of(picture: Picture, faces: Sequence[Face]) -> Light:
    """The light on the first face, or on the whole picture if there is none."""
    pixels = with_channels(picture)
    return LIGHTS[light_on_face(pixels, *place_in(faces[0].box)[:3], OK) if faces else light_on_scene(pixels, OK)]
