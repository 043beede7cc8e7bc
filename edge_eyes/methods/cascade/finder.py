"""Proposes faces: a small convolutional network, slid over a pyramid of the picture's log brightness."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_eyes.methods.cascade.layout import FINDER_OUTPUTS, FinderLayout
from edge_eyes.methods.cascade.pyramid import CELLS, Bytes, Taps, find_peaks, shrink, write_level
from edge_eyes.methods.geometry import Place
from edge_eyes.picture import Picture
from edge_eyes.runtime.jit import unchecked
from edge_eyes.runtime.network import Network
from edge_eyes.runtime.sampling import Floats
from edge_eyes.runtime.unfolding import tensor_shape

INSET = 4  # level pixels from the picture's edge to the centre of the outermost windows, which hang over it
SMALLEST_FACE, LARGEST_FACE = 7.0, 11.2  # the face sizes that one level answers for, in its own pixels
STRIP_AREA = 20_480  # level pixels; levels are searched in strips, which bounds memory and spreads the work
CROPPED_AREA = 6_000  # a smaller strip costs less to search than to crop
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
    rows: Taps
    columns: Taps

    @property
    def area(self) -> int:
        return len(self.rows) * len(self.columns)


def log_brightness(values: NDArray[Any], dark: float) -> Floats:
    """The finder's input, from -1 to 1. In it a dim face has the same contrast as a bright one."""
    return np.asarray(np.log(values / dark + 1) * (2 / math.log1p(255 / dark)) - 1, np.float32)


class Finder:
    """It belongs to one thread. Raises ValueError if the file is not the network that the layout describes."""

    def __init__(self, layout: FinderLayout, content: bytes, least_score: float) -> None:
        self._layout, window, stride = layout, layout.window, layout.stride
        self._network_for = functools.lru_cache(maxsize=64)(functools.partial(_sized_network, content, layout.unfolded))
        network = self._network_for(window + stride, window + 2 * stride)[0]
        if network.output.values.shape != (1, 2, 3, len(layout.outputs)):
            raise ValueError(f"a finder's network is not a {window} px window of stride {stride}")
        (source,) = network.inputs
        tones = log_brightness(np.arange(256), layout.dark) / source.scale + source.zero_point
        self._tones = np.rint(tones).clip(-128, 127).astype(np.int8)
        cells = self._cells = np.zeros(1, CELLS)
        for channel, output in enumerate(layout.outputs):
            index = FINDER_OUTPUTS.index(output.name)
            cells["channels"][0, index], cells["units"][0, index] = channel, output.unit * network.output.scale
        cells["least_score"], cells["stride"], cells["face_size"] = least_score, stride, window / layout.width
        cells["are_close"] = stride <= INSET
        self._peaks = np.zeros((MAX_PEAKS, 5))

    def plan(self, height: int, width: int, min_eye_distance: float) -> tuple[Strip, ...]:
        """Every strip of a picture's pyramid, those of the largest faces first."""
        return _plan(self._layout, height, width, min_eye_distance)

    def crop(self, strip: Strip, region: Region) -> Strip | None:
        """As much of a strip as could find a face that reaches into the region, or None if none of it could."""
        if strip.area < CROPPED_AREA:
            return strip
        left, top, right, bottom = region
        across = self._span(strip.columns, strip.left, left / strip.scale, right / strip.scale)
        down = self._span(strip.rows, strip.top, top / strip.scale, bottom / strip.scale)
        if across is None or down is None:
            return None
        corner = strip.left + across.start, strip.top + down.start
        return Strip(*strip[:3], *corner, strip.rows[down], strip.columns[across])

    def _span(self, lines: Taps, first_centre: int, start: float, end: float) -> slice | None:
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
        octaves = _octaves(pixels, strips)
        line = np.zeros(pixels.shape[1] // strips[-1].factor + 1, np.int32)
        found: list[Proposal] = []
        for strip, following in zip(strips, [*strips[1:], None], strict=True):
            network, level, tensor, outputs = self._network_for(len(strip.rows), len(strip.columns))
            _write_level(octaves[strip.factor], strip.rows, strip.columns, self._tones, line, level, tensor)
            network.invoke()
            if count := _find_peaks(outputs, self._cells, strip.left, strip.top, strip.scale, self._peaks):
                found += [(peak[0], Place._make(peak[1:])) for peak in self._peaks[:count].tolist()]
            if following is None or following.scale != strip.scale:
                yield strip.scale * SMALLEST_FACE, sorted(found, reverse=True)
                found = []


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


def _taps(layout: FinderLayout, centre: int, windows: int, ratio: float, length: int) -> Taps:
    """The rows or columns under a line of windows."""
    lines = np.arange((windows - 1) * layout.stride + layout.window)
    positions = (lines + centre - layout.window / 2 + 0.5) * ratio - 0.5
    return np.stack(np.divmod((positions.clip(0, length - 1) * 256).astype(np.int32), 256), axis=1)


def _sized_network(content: bytes, unfolded: bool, rows: int, columns: int) -> tuple[Network, Bytes, int, Bytes]:
    """With the level and the tensor that `write_level` takes, and its cells."""
    network = Network(content, (1, *tensor_shape(rows, columns, unfolded)))
    source, cells = network.inputs[0].values, network.output.values[0]
    if unfolded:
        return network, np.empty((rows, columns), np.int8), source.ctypes.data, cells
    return network, source.reshape(rows, columns), 0, cells


def _octaves(pixels: Picture, strips: Sequence[Strip]) -> dict[int, Picture]:
    """The picture shrunk by each factor that leads to the strips' own. Of a lone strip's, only its rows."""
    first, last = strips[-1].first_factor, strips[0].factor
    top, bottom = 0, len(pixels)
    if len(strips) == 1:
        top, bottom = last * strips[0].rows.item(0, 0), last * (strips[0].rows.item(-1, 0) + 2)
    octaves, factor, step = {}, first, first
    while factor <= last:
        octave = octaves[factor] = np.empty((pixels.shape[0] // step, pixels.shape[1] // step), np.uint8)
        _shrink(pixels[top // factor * step :], step, octave[top // factor : bottom // factor])
        pixels, factor, step = octave[:, :, None], 2 * factor, 2
    return octaves
