"""Proposes faces: a small convolutional network, slid over a pyramid of the picture's log brightness."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_eyes.errors import ModelError
from edge_eyes.methods.cascade.layout import FINDER_DARK, FINDER_STRIDE, OUTPUTS
from edge_eyes.methods.cascade.method import view_of
from edge_eyes.methods.cascade.pyramid import find_peaks, shrink, write_level
from edge_eyes.methods.geometry import Place
from edge_eyes.models.bundle import Bundle
from edge_eyes.picture import Picture
from edge_eyes.runtime.network import Network
from edge_eyes.runtime.sampling import Floats

WINDOW, MARGIN = 24, 8  # level pixels; the margin lets a window hang over the picture's edge
SMALLEST_FACE, LARGEST_FACE = 7.0, 11.2  # the face sizes that one level answers for, in its own pixels
STRIP_WINDOWS = 640  # a level is searched in strips, which bounds memory and lets a tracker spread the work


class Strip(NamedTuple):
    """Some rows of one pyramid level."""

    scale: float  # picture pixels to one of the level's
    factor: int  # the same for the octave that it is resampled from
    top: int  # its first row, in level pixels from the picture's top edge
    rows: NDArray[np.int32]
    columns: NDArray[np.int32]

    @property
    def area(self) -> int:
        return len(self.rows) * len(self.columns)


@functools.lru_cache(maxsize=16)
def plan_strips(height: int, width: int, min_eye_distance: float) -> tuple[Strip, ...]:
    """Every strip of a picture's pyramid, those of the largest faces first."""
    strips: list[Strip] = []
    scale = max(1.0, min_eye_distance / SMALLEST_FACE)
    factor = int(scale)
    while scale * SMALLEST_FACE < 0.75 * min(height, width):
        factor *= 2 if scale >= 2 * factor else 1
        down, across = (math.ceil((side / scale + 2 * MARGIN - WINDOW) / FINDER_STRIDE) + 1 for side in (height, width))
        tall = math.ceil(down / math.ceil(down / max(8, STRIP_WINDOWS // across)))
        columns = _neighbours(-MARGIN, across, scale / factor, width // factor)
        for first in range(0, down, tall):
            top = first * FINDER_STRIDE - MARGIN
            strips.append(Strip(scale, factor, top, _neighbours(top, tall, scale / factor, height // factor), columns))
        scale *= LARGEST_FACE / SMALLEST_FACE
    return tuple(reversed(strips))


def _neighbours(first: int, windows: int, ratio: float, length: int) -> NDArray[np.int32]:
    positions = (np.arange(first, first + (windows - 1) * FINDER_STRIDE + WINDOW) + 0.5) * ratio - 0.5
    return np.stack(np.divmod((positions.clip(0, length - 1) * 256).astype(np.int32), 256), axis=1)


def log_brightness(values: NDArray[Any]) -> Floats:
    """The finder's input, from -1 to 1. In it a dim face has the same contrast as a bright one."""
    return np.asarray(2 * np.log1p(values / FINDER_DARK) / float(np.log1p(255 / FINDER_DARK)) - 1, np.float32)


class Finder:
    def __init__(self, bundle: Bundle, least_score: float) -> None:
        view, content = view_of(bundle, "finder"), bundle.files["finder.tflite"]
        self._network_for = functools.lru_cache(maxsize=64)(functools.partial(_sized_network, content))
        network, outputs = self._network_for(WINDOW, WINDOW + FINDER_STRIDE)[0], OUTPUTS["finder"]
        if network.output.shape != (1, 1, 2, outputs):
            raise ModelError(f"{bundle.path}: finder.tflite is not a {WINDOW} px window of stride {FINDER_STRIDE}")
        tones = log_brightness(np.arange(256)) / network.input_scale + network.input_zero_point
        self._tones = np.rint(tones).clip(-128, 127).astype(np.int8)
        self._units = [unit * network.output_scale for unit in view.units]
        self._least = least_score / self._units[0]
        self._face_size = WINDOW / view.width
        self._peaks = np.zeros((256, 2), np.int64)

    def propose(self, pixels: Picture, strips: Sequence[Strip]) -> Iterator[tuple[float, list[tuple[float, Place]]]]:
        """Each level's smallest face size, and its scores and places, best first; searched only when asked for."""
        if not strips:
            return
        octaves = _octaves(pixels, strips[-1].factor, strips[0].factor)
        line = np.zeros(pixels.shape[1] // strips[-1].factor + 1, np.int32)
        found: list[tuple[float, Place]] = []
        for strip, following in zip(strips, [*strips[1:], None], strict=True):
            network, level, outputs = self._network_for(len(strip.rows), len(strip.columns))
            write_level(octaves[strip.factor], strip.rows, strip.columns, self._tones, line, level)
            network.invoke()
            if count := find_peaks(outputs, self._least, self._peaks):
                found += [self._proposal(strip, y, x, outputs[y, x].tolist()) for y, x in self._peaks[:count].tolist()]
            if following is None or following.scale != strip.scale:
                yield strip.scale * SMALLEST_FACE, sorted(found, reverse=True)
                found = []

    def _proposal(self, strip: Strip, row: int, column: int, said: list[int]) -> tuple[float, Place]:
        score, right, down, log_size, roll = (value * unit for value, unit in zip(said, self._units, strict=True))
        x = column * FINDER_STRIDE - MARGIN + WINDOW / 2 + right * self._face_size
        y = row * FINDER_STRIDE + strip.top + WINDOW / 2 + down * self._face_size
        size = self._face_size * math.exp(log_size) * strip.scale
        return score, Place(x * strip.scale - 0.5, y * strip.scale - 0.5, size, roll)


def _sized_network(content: bytes, rows: int, columns: int) -> tuple[Network, NDArray[np.int8], NDArray[np.int8]]:
    network = Network(content, (1, rows, columns, 1))
    return network, network.input.reshape(rows, columns), network.output[0]


def _octaves(pixels: Picture, first: int, last: int) -> dict[int, Picture]:
    """The picture shrunk by each factor from first to last, doubling."""
    octaves, factor, step = {}, first, first
    while factor <= last:
        octaves[factor] = np.empty((pixels.shape[0] // step, pixels.shape[1] // step), np.uint8)
        shrink(pixels, step, octaves[factor])
        pixels, factor, step = octaves[factor][:, :, None], 2 * factor, 2
    return octaves
