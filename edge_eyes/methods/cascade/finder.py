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
_shrink, _write_level, _find_peaks = unchecked(shrink), unchecked(write_level), unchecked(find_peaks)


class Strip(NamedTuple):
    """Some rows of one pyramid level."""

    scale: float  # picture pixels to one of the level's
    factor: int  # the same for the octave that it is resampled from
    top: int  # the centre of its first row of windows, in level pixels from the picture's top edge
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

    def propose(self, pixels: Picture, strips: Sequence[Strip]) -> Iterator[tuple[float, list[Proposal]]]:
        """Each level's smallest face size, and its proposals, best first; searched only when asked for."""
        if not strips:
            return
        octaves = _octaves(pixels, strips[-1].factor, strips[0].factor)
        line = np.zeros(pixels.shape[1] // strips[-1].factor + 1, np.int32)
        found: list[Proposal] = []
        for strip, following in zip(strips, [*strips[1:], None], strict=True):
            network, level, outputs = self._network_for(len(strip.rows), len(strip.columns))
            _write_level(octaves[strip.factor], strip.rows, strip.columns, self._tones, line, level)
            network.invoke()
            if count := _find_peaks(outputs, self._channels, self._least, self._steps, self._peaks):
                found += [self._proposal(strip, y, x, outputs[y, x].tolist()) for y, x in self._peaks[:count].tolist()]
            if following is None or following.scale != strip.scale:
                yield strip.scale * SMALLEST_FACE, sorted(found, reverse=True)
                found = []

    def _proposal(self, strip: Strip, row: int, column: int, cell: list[int]) -> Proposal:
        said = {name: value * unit for name, value, unit in zip(self._names, cell, self._units, strict=True)}
        x = INSET + column * self._layout.stride + said["x"] * self._face_size
        y = strip.top + row * self._layout.stride + said["y"] * self._face_size
        size = self._face_size * math.exp(said["log_size"]) * strip.scale
        roll = said["roll"] if "roll" in said else math.atan2(said["roll_sin"], said["roll_cos"])
        return said["score"], Place(x * strip.scale - 0.5, y * strip.scale - 0.5, size, roll)


@functools.lru_cache(maxsize=16)
def _plan(layout: FinderLayout, height: int, width: int, min_eye_distance: float) -> tuple[Strip, ...]:
    strips: list[Strip] = []
    stride, fold = layout.stride, layout.fold
    scale = max(1.0, min_eye_distance / SMALLEST_FACE)
    factor = int(scale)
    while scale * SMALLEST_FACE < 0.75 * min(height, width):
        factor *= 2 if scale >= 2 * factor else 1
        down, across = (max(1, math.ceil((side / scale - 2 * INSET) / stride) + 1) for side in (height, width))
        tall = math.ceil(down / math.ceil(down / max(8, STRIP_AREA // stride**2 // across)))
        columns = _taps(layout, INSET, across, scale / factor, width // factor, fold * fold, 1)
        for first in range(0, down, tall):
            top = INSET + first * stride
            rows = _taps(layout, top, tall, scale / factor, height // factor, fold * len(columns), fold)
            strips.append(Strip(scale, factor, top, rows, columns))
        scale *= LARGEST_FACE / SMALLEST_FACE
    return tuple(reversed(strips))


def _taps(
    layout: FinderLayout, centre: int, windows: int, ratio: float, length: int, block_step: int, step: int
) -> NDArray[np.int32]:
    """The rows or columns under some windows. The tensor has blocks `block_step` apart, and their lines `step`."""
    lines = np.arange((windows - 1) * layout.stride + layout.window)
    positions = (lines + centre - layout.window / 2 + 0.5) * ratio - 0.5
    first, share = np.divmod((positions.clip(0, length - 1) * 256).astype(np.int32), 256)
    offsets = lines // layout.fold * block_step + lines % layout.fold * step
    return np.stack([first, share, offsets], axis=1).astype(np.int32)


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
