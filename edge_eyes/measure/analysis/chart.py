"""Draws a timeline. A short clip is tracked in a few milliseconds, so the picture may take no more than that:
it has a small palette, which compresses quickly, and its words and frame are drawn once and stamped.
"""

import itertools
import math
import zlib
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw, ImageFont

from edge_eyes.errors import printable
from edge_eyes.measure.analysis.timeline import Lane, Timeline
from edge_eyes.measure.analysis.totals import STATE_CODES

WIDTH, LEFT, RIGHT = 960, 84, 940
TOP, BOTTOM, LANE_HEIGHT = 30, 44, 232
# A lane's rows, in pixels from its top
OPENNESS, GAZE, STATE, EVENTS = (16, 76), (88, 168), (178, 192), (200, 224)
GAZE_LIMIT = 40  # degrees either way

_GREYS = 8  # the palette runs from white to black, and then come the colours
_GRID, _AXIS = 1, 3
_TRACE_COLOURS = {"openness": "#222222", "gaze yaw": "#0072b2", "gaze pitch": "#d55e00"}
_STATE_COLOURS = {
    "attentive": "#a6dcc0",
    "looking_away": "#56b4e9",
    "drowsy": "#e69f00",
    "asleep": "#c1121f",
    "eyes_hidden": "#999999",
}
# Each event's colour, and which of the three rows it is marked in
_EVENT_MARKS = {
    "blink": ("#222222", 0),
    "long_blink": ("#e69f00", 0),
    "eyes_shut": ("#c1121f", 0),
    "looked_away": ("#56b4e9", 1),
    "distracted": ("#5b2a86", 1),
    "yawn": ("#009e73", 2),
    "dwell": ("#cc79a7", 2),
}
_COLOURS = sorted({*_TRACE_COLOURS.values(), *_STATE_COLOURS.values(), *(mark[0] for mark in _EVENT_MARKS.values())})
_INK = {colour: _GREYS + index for index, colour in enumerate(_COLOURS)}
_PALETTE = bytes(
    [255 - 255 * grey // (_GREYS - 1) for grey in range(_GREYS) for _ in "rgb"]
    + [channel for colour in _COLOURS for channel in ImageColor.getrgb(colour)]
)
_TICKS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)  # seconds


def save_chart(timeline: Timeline, title: str, path: Path) -> None:
    image = _frame(len(timeline.lanes)).copy()
    draw = ImageDraw.Draw(image)
    note = " (some faces are left out)" if timeline.is_crowded else ""
    title = printable(title)
    _stamp(image, (title if len(title) <= 90 else f"...{title[-87:]}") + note, LEFT, 6)
    span = max(timeline.seconds, timeline.bin_seconds)
    _draw_time_axis(image, draw, span, len(timeline.lanes))
    scale = (RIGHT - LEFT) * timeline.bin_seconds / span
    filled = np.flatnonzero(timeline.has_frame)
    for index, lane in enumerate(timeline.lanes):
        _draw_lane(image, draw, lane, TOP + index * LANE_HEIGHT, filled, scale)
    image.save(path, "PNG", compress_level=1, compress_type=zlib.Z_RLE, bits=8)


def _draw_lane(
    image: Image.Image, draw: ImageDraw.ImageDraw, lane: Lane, top: int, filled: NDArray[np.intp], scale: float
) -> None:
    xs = (LEFT + filled * scale).round()
    least, most = lane.least[:, filled], lane.most[:, filled]
    axes = [(OPENNESS, 0, 1), (GAZE, -GAZE_LIMIT, GAZE_LIMIT), (GAZE, -GAZE_LIMIT, GAZE_LIMIT)]
    for trace, (colour, (rows, low, high)) in enumerate(zip(_TRACE_COLOURS.values(), axes, strict=True)):
        shares = (np.array([least[trace], most[trace]]).clip(low, high) - low) / (high - low)
        ys = (top + rows[1] - shares * (rows[1] - rows[0])).round()
        points = np.stack([xs, ys[0], xs, ys[1]], axis=1)
        for start, end in _runs(np.isnan(ys[0])):
            if not np.isnan(ys[0, start]):
                draw.line(points[start:end].ravel().tolist(), _INK[colour])
    states, edges = np.nan_to_num(most[3], nan=-1).astype(int), [*xs.tolist(), RIGHT]
    inks = {STATE_CODES[state]: _INK[colour] for state, colour in _STATE_COLOURS.items()}
    for start, end in sorted(_runs(states), key=lambda run: int(states[run[0]])):
        if ink := inks.get(int(states[start])):
            draw.rectangle((edges[start], top + STATE[0], edges[end], top + STATE[1]), ink)
    height = (EVENTS[1] - EVENTS[0]) // 3
    for kind, (colour, row) in _EVENT_MARKS.items():  # in order, so that the graver mark is on top
        y = top + EVENTS[0] + row * height
        for x in (round(LEFT + place * scale) for place, other in lane.events if other == kind):
            draw.rectangle((x - 1, y, x + 1, y + height - 1), _INK[colour])
    free_from = 0
    for place, face_id in sorted(lane.arrivals.items()):
        if (x := min(round(LEFT + place * scale), RIGHT - 30)) >= free_from:
            free_from = x + _stamp(image, f"face {face_id}", x, top) + 6


def _runs(values: NDArray[np.generic]) -> list[tuple[int, int]]:
    """The start and end of each stretch of equal values."""
    return list(itertools.pairwise([0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist(), len(values)]))


def _draw_time_axis(image: Image.Image, draw: ImageDraw.ImageDraw, span: float, lanes: int) -> None:
    step = next((step for step in _TICKS if span / step <= 12), 3600 * (span // (12 * 3600) + 1))
    bottom = TOP + lanes * LANE_HEIGHT
    for seconds in (round(index * step, 1) for index in range(int(span / step) + 1)):
        x = round(LEFT + (RIGHT - LEFT) * seconds / span)
        draw.line((x, bottom - 5, x, bottom), _AXIS)
        minutes = int(seconds // 60)
        text = f"{minutes // 60}:{minutes % 60:02}:{int(seconds % 60):02}" if span > 120 else f"{seconds:g} s"
        _stamp(image, text, x - _words(text).width // 2, bottom + 1)


@cache
def _frame(lanes: int) -> Image.Image:
    """All that is the same for every video."""
    image = Image.new("P", (WIDTH, TOP + lanes * LANE_HEIGHT + BOTTOM))
    image.putpalette(_PALETTE)
    draw = ImageDraw.Draw(image)
    for top in range(TOP, TOP + lanes * LANE_HEIGHT, LANE_HEIGHT):
        for name, rows in (("openness", OPENNESS), ("gaze", GAZE), ("state", STATE), ("events", EVENTS)):
            draw.rectangle((LEFT - 1, top + rows[0] - 1, RIGHT + 1, top + rows[1] + 1), outline=_GRID)
            _stamp(image, name, 8, top + sum(rows) // 2 - 8)
        draw.line((LEFT, top + sum(GAZE) // 2, RIGHT, top + sum(GAZE) // 2), _GRID)
        limits = {
            "1": OPENNESS[0],
            "0": OPENNESS[1] - 4,
            f"+{GAZE_LIMIT}°": GAZE[0] + 4,
            f"-{GAZE_LIMIT}°": GAZE[1] - 4,
        }
        for text, y in limits.items():
            _stamp(image, text, LEFT - 5 - _words(text).width, top + y - 8)
    x, y = 8, image.height - 20
    keys: list[tuple[str, str, tuple[int, int] | None]]
    keys = [(name, colour, (5, 5)) for name, colour in _TRACE_COLOURS.items() if name != "openness"]
    keys += [(name, colour, (0, 10)) for name, colour in _STATE_COLOURS.items()]
    keys += [(name, colour, None) for name, (colour, _) in _EVENT_MARKS.items()]
    for name, colour, rows_of_key in keys:
        width, (first, last) = (9, rows_of_key) if rows_of_key else (2, (1, 9))
        draw.rectangle((x, y + 3 + first, x + width, y + 3 + last), _INK[colour])
        x += width + 3
        x += _stamp(image, name.replace("_", " ").removeprefix("gaze "), x, y) + 10
    return image


def _stamp(image: Image.Image, text: str, x: int, y: int) -> int:
    """Returns the text's width."""
    words = _words(text)
    image.paste(words, (x, y))
    return words.width


@lru_cache(256)
def _words(text: str) -> Image.Image:
    greys = np.hstack([_letter(letter) for letter in text])
    return Image.frombytes("P", greys.shape[::-1], greys.tobytes())


@lru_cache(512)
def _letter(letter: str) -> NDArray[np.uint8]:
    mask = Image.new("L", (max(1, math.ceil(_font().getlength(letter))), 15))
    ImageDraw.Draw(mask).text((0, 0), letter, 255, _font())
    return np.asarray(np.asarray(mask) // (256 // _GREYS), np.uint8)


@cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(12)
