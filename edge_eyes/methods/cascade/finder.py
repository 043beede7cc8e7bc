"""Proposes faces: a small convolutional network, slid over a pyramid of the picture's log brightness."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_eyes.methods.cascade.layout import FINDER_OUTPUTS, FinderLayout
from edge_eyes.methods.cascade.pyramid import Bytes, find_peaks, shrink, write_level
from edge_eyes.methods.geometry import Place
from edge_eyes.picture import Picture
from edge_eyes.runtime.jit import unchecked
from edge_eyes.runtime.network import Network
from edge_eyes.runtime.sampling import Floats

INSET = 4  # level pixels from the picture's edge to the centre of the outermost windows, which hang over it
SMALLEST_FACE, LARGEST_FACE = 7.0, 11.2  # the face sizes that one level answers for, in its own pixels
STRIP_AREA = (
    10_240  # level pixels; a level is searched in strips, which bounds memory and lets a tracker spread the work
)
MAX_PEAKS = 256  # in a strip

Proposal = tuple[float, Place]  # with its score
Region = tuple[int, int, int, int]  # left, top, right and bottom, in the picture
_shrink, _write_level, _find_peaks = unchecked(shrink), unchecked(write_level), unchecked(find_peaks)


class Strip(NamedTuple):
    """A rectangle of one pyramid level."""

    scale: float  # picture pixels to one of the level's
    factor: int  # the same for the octave that it is resampled from
    first_factor: int  # and for the first of the octaves that lead to that one, each half the last
    left: int  # the centre of its first window, in level pixels from the picture's edges
    top: int
    rows: NDArray[np.int32]  # as `write_level` takes them
    columns: NDArray[np.int32]

    @property
    def area(self) -> int:
        return len(self.rows) * len(self.columns)


def log_brightness(values: NDArray[Any], dark: float) -> Floats:
    """The finder's input, from -1 to 1. In it a dim face has the same contrast as a bright one."""
    return np.asarray(2 * np.log1p(values / dark) / float(np.log1p(255 / dark)) - 1, np.float32)


class Finder:
    """It belongs to one thread. Raises ValueError if the file is not the network that the layout describes."""

    def __init__(self, layout: FinderLayout, content: bytes, least_score: float) -> None:
        self._layout, window, stride = layout, layout.window, layout.stride
        self._network_for = functools.lru_cache(maxsize=64)(functools.partial(_sized_network, content, layout.fold))
        network = self._network_for(window + stride, window + 2 * stride)[0]
        if network.output.values.shape != (1, 2, 3, len(layout.outputs)):
            raise ValueError(f"finder.tflite is not a {window} px window of stride {stride}")
        (source,) = network.inputs
        tones = log_brightness(np.arange(256), layout.dark) / source.scale + source.zero_point
        self._tones = np.rint(tones).clip(-128, 127).astype(np.int8)
        self._names = [output.name for output in layout.outputs]
        self._units = [output.unit * network.output.scale for output in layout.outputs]
        self._face_size = window / layout.width
        score, x, y = map(self._names.index, FINDER_OUTPUTS[:3])
        self._channels = score, x, y
        self._least = least_score / self._units[score]
        # In face sizes, for one cell and for an int8 step of x and y. Close cells always hold the same face.
        self._steps = (stride / self._face_size, self._units[x], self._units[y]) if stride > INSET else (0.0, 0.0, 0.0)
        self._peaks = np.zeros((MAX_PEAKS, 2), np.int64)

    def plan(self, height: int, width: int, min_eye_distance: float) -> tuple[Strip, ...]:
        """Every strip of a picture's pyramid, those of the largest faces first."""
        return _plan(self._layout, height, width, min_eye_distance)

    def crop(self, strip: Strip, region: Region) -> Strip | None:
        """As much of a strip as could find a face that reaches into the region, or None if none of it could."""
        left, top, right, bottom = region
        across = self._span(strip.columns, strip.left, left / strip.scale, right / strip.scale)
        down = self._span(strip.rows, strip.top, top / strip.scale, bottom / strip.scale)
        if across is None or down is None:
            return None
        corner = strip.left + across.start, strip.top + down.start
        return Strip(*strip[:3], *corner, strip.rows[down], strip.columns[across])

    def _span(self, lines: NDArray[np.int32], first_centre: int, start: float, end: float) -> slice | None:
        """The lines under the windows whose centres lie within a face of start to end."""
        window, stride = self._layout.window, self._layout.stride
        total = (len(lines) - window) // stride + 1
        first = max(math.ceil((start - LARGEST_FACE - first_centre) / stride), 0)
        count = min(math.floor((end + LARGEST_FACE - first_centre) / stride) + 1, total) - first
        if count <= 0:
            return None
        # Each size of tensor needs an interpreter of its own, so there are few: 4, 6, 8, 12, 16, 24 windows...
        step = 1 << max((count - 1).bit_length() - 2, 1)
        count = min(max(-(-count // step) * step, 4), total)
        first = min(first, total - count)
        return slice(first * stride, (first + count - 1) * stride + window)

    def propose(self, pixels: Picture, strips: Sequence[Strip]) -> Iterator[tuple[float, list[Proposal]]]:
        """Each level's smallest face size, and its proposals, best first; searched only when asked for."""
        if not strips:
            return
        octaves = _octaves(pixels, strips[-1].first_factor, strips[0].factor)
        line = np.zeros(pixels.shape[1] // strips[-1].factor + 1, np.int32)
        found: list[Proposal] = []
        for strip, following in zip(strips, [*strips[1:], None], strict=True):
            network, level, outputs = self._network_for(len(strip.rows), len(strip.columns))
            _write_level(octaves[strip.factor], strip.rows, strip.columns, self._layout.fold, self._tones, line, level)
            network.invoke()
            if count := _find_peaks(outputs, self._channels, self._least, self._steps, self._peaks):
                found += [self._proposal(strip, y, x, outputs[y, x].tolist()) for y, x in self._peaks[:count].tolist()]
            if following is None or following.scale != strip.scale:
                yield strip.scale * SMALLEST_FACE, sorted(found, reverse=True)
                found = []

    def _proposal(self, strip: Strip, row: int, column: int, cell: list[int]) -> Proposal:
        said = {name: value * unit for name, value, unit in zip(self._names, cell, self._units, strict=True)}
        x = strip.left + column * self._layout.stride + said["x"] * self._face_size
        y = strip.top + row * self._layout.stride + said["y"] * self._face_size
        size = self._face_size * math.exp(said["log_size"]) * strip.scale
        roll = said["roll"] if "roll" in said else math.atan2(said["roll_sin"], said["roll_cos"])
        return said["score"], Place(x * strip.scale - 0.5, y * strip.scale - 0.5, size, roll)


@functools.lru_cache(maxsize=16)
def _plan(layout: FinderLayout, height: int, width: int, min_eye_distance: float) -> tuple[Strip, ...]:
    strips: list[Strip] = []
    stride = layout.stride
    scale = max(1.0, min_eye_distance / SMALLEST_FACE)
    factor = finest = int(scale)
    while scale * SMALLEST_FACE < 0.75 * min(height, width):
        factor *= 2 if scale >= 2 * factor else 1
        first_factor = finest if factor <= 6 else factor  # beyond that, sampling the picture is the quicker way
        down, across = (max(1, math.ceil((side / scale - 2 * INSET) / stride) + 1) for side in (height, width))
        tall = math.ceil(down / math.ceil(down / max(8, STRIP_AREA // stride**2 // across)))
        columns = _taps(layout, INSET, across, scale / factor, width // factor)
        for first in range(0, down, tall):
            top = INSET + first * stride
            rows = _taps(layout, top, tall, scale / factor, height // factor)
            strips.append(Strip(scale, factor, first_factor, INSET, top, rows, columns))
        scale *= LARGEST_FACE / SMALLEST_FACE
    return tuple(reversed(strips))


def _taps(layout: FinderLayout, centre: int, windows: int, ratio: float, length: int) -> NDArray[np.int32]:
    """The rows or columns under a line of windows."""
    lines = np.arange((windows - 1) * layout.stride + layout.window)
    positions = (lines + centre - layout.window / 2 + 0.5) * ratio - 0.5
    return np.stack(np.divmod((positions.clip(0, length - 1) * 256).astype(np.int32), 256), axis=1)


def _sized_network(content: bytes, fold: int, rows: int, columns: int) -> tuple[Network, Bytes, Bytes]:
    """With its input, flat, and its cells."""
    network = Network(content, (1, rows // fold, columns // fold, fold * fold))
    return network, network.inputs[0].values.ravel(), network.output.values[0]


def _octaves(pixels: Picture, first: int, last: int) -> dict[int, Picture]:
    """The picture shrunk by each factor from first to last, doubling."""
    octaves, factor, step = {}, first, first
    while factor <= last:
        octaves[factor] = np.empty((pixels.shape[0] // step, pixels.shape[1] // step), np.uint8)
        _shrink(pixels, step, octaves[factor])
        pixels, factor, step = octaves[factor][:, :, None], 2 * factor, 2
    return octaves
