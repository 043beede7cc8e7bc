"""CLUED's three steps: the colour filter, the clustering, and the choice of one cluster a side."""

import math

import numpy as np
from numba import float64, int32, uint8
from numpy.typing import NDArray

from edge_eyes.methods.clued.clusters import Clusters, Doubles, Integers, k_means, scatter_centres
from edge_eyes.methods.clued.settings import CluedSettings
from edge_eyes.methods.equalisation import equalising_table
from edge_eyes.picture import Picture
from edge_eyes.runtime.jit import PIXELS, entry, part
from edge_eyes.runtime.sampling import byte_at

MOST_SAMPLES = 256  # along a box's side; larger faces are read at every second, third, ... pixel
# The kernels take CluedSettings as an array, which costs less to pass. These are its indices.
THRESHOLD, LEFT, TOP, RIGHT, BOTTOM, _, ITERATIONS, MAX_TILT, SIDE_CENTRES, MIN_SIZE, MAX_SIZE, CENTRE_WEIGHT, SEED = (
    range(len(CluedSettings._fields))
)
NO_COLOUR = -1
GREY_TOLERANCE = 2  # lossy files leave a grey pixel's channels this far apart


@part
def red_complement(region: Picture, levels: NDArray[np.uint8]) -> bool:
    """region (rows, columns, BGR) -> levels (rows * columns,) = 255 * (1 - r / (r + g + b + 1)). False if grey."""
    rows, columns, _ = region.shape
    row_stride, column_stride, channel_stride = region.strides
    coloured = False
    for row in range(rows):
        line = levels[row * columns : (row + 1) * columns]
        for column in range(columns):
            at = row * row_stride + column * column_stride
            blue, green = byte_at(region, at), byte_at(region, at + channel_stride)
            red = byte_at(region, at + 2 * channel_stride)
            line[column] = np.uint32(255 * (blue + green + 1)) // np.uint32(red + green + blue + 1)
            if not coloured:
                coloured = max(abs(red - green), abs(blue - green)) > GREY_TOLERANCE
    return coloured


@part
def select_points(levels: NDArray[np.uint8], columns: int, threshold: float, table: Integers, points: Integers) -> int:
    """Write the column and row of each level that is at least threshold * 255 once equalised. Returns how many."""
    equalising_table(levels, table)
    lowest = 0
    while lowest < 256 and table[lowest] < threshold * 255:
        lowest += 1
    count = 0
    for row in range(len(levels) // columns):
        line = levels[row * columns : (row + 1) * columns]
        for column in range(columns):
            if line[column] >= lowest:
                points[count, 0], points[count, 1] = column, row
                count += 1
    return count


@part
def choose_pair(
    centres: Doubles, sizes: Doubles, x: float, y: float, side: float, settings: Doubles
) -> tuple[int, int]:
    """The clusters of the right and left eye in the square at (x, y), or -1 twice."""
    best, best_score = (-1, -1), -1e300
    slope = math.tan(math.radians(settings[MAX_TILT]))
    smallest, largest = max(1.0, settings[MIN_SIZE] * side * side), settings[MAX_SIZE] * side * side
    for right in range(len(centres)):
        if not (centres[right, 0] < x + side / 2 and smallest <= sizes[right] <= largest):
            continue
        for left in range(len(centres)):
            if not (centres[left, 0] > x + side / 2 and smallest <= sizes[left] <= largest):
                continue
            if abs(centres[left, 1] - centres[right, 1]) > slope * (centres[left, 0] - centres[right, 0]):
                continue
            score = math.log(sizes[right] * sizes[left])
            for cluster, edge in ((right, settings[LEFT]), (left, settings[RIGHT])):
                across, down = (centres[cluster, 0] - x) / side - 0.5, (centres[cluster, 1] - y) / side - 0.5
                if settings[SIDE_CENTRES]:
                    across -= (edge - 0.5) / 2
                    down -= (settings[TOP] + settings[BOTTOM]) / 2 - 0.5
                score -= settings[CENTRE_WEIGHT] * math.sqrt(across * across + down * down)
            if score > best_score:
                best, best_score = (right, left), score
    return best


@part
def _pixel_span(start: float, side: float, first: float, last: float, length: int) -> tuple[int, int]:
    """The pixels whose centres lie between two shares of a box's side."""
    return math.ceil(min(max(start + first * side, 0), length)), math.ceil(min(max(start + last * side, 0), length))


@entry(
    *(PIXELS, float64, float64, float64, float64[::1], uint8[::1], int32[::1], int32[:, ::1]),
    *(float64[:, ::1], float64[:, ::1], float64[:, ::1], int32[::1], float64[:, ::1]),
)
def find_eye_clusters(
    pixels: Picture,
    x: float,
    y: float,
    side: float,
    settings: Doubles,
    levels: NDArray[np.uint8],
    table: Integers,
    points: Integers,
    centres: Doubles,
    sums: Doubles,
    nodes: Doubles,
    order: Integers,
    pending: Doubles,
) -> tuple[int, int, int]:
    """The number of points (or NO_COLOUR) and the right and left eye's cluster (or -1) in the square at (x, y).

    levels and points hold MOST_SAMPLES ** 2. Points and centres are left in the picture's coordinates.
    """
    if not (side > 0 and side + abs(x) + abs(y) < 1e7):  # also NaN
        return 0, -1, -1
    step = int(side) // MOST_SAMPLES + 1
    left, right = _pixel_span(x, side, settings[LEFT], settings[RIGHT], pixels.shape[1])
    top, bottom = _pixel_span(y, side, settings[TOP], settings[BOTTOM], pixels.shape[0])
    region = pixels[top:bottom:step, left:right:step][:MOST_SAMPLES, :MOST_SAMPLES]
    rows, columns, channels = region.shape
    if channels < 3 or not red_complement(region, levels):
        return NO_COLOUR, -1, -1
    count = select_points(levels[: rows * columns], columns, settings[THRESHOLD], table, points)
    if count == 0:
        return 0, -1, -1
    for index in range(count):
        points[index, 0], points[index, 1] = left + step * points[index, 0], top + step * points[index, 1]
    scatter_centres(left, top, right - left, bottom - top, int(settings[SEED]), centres)
    k_means(points[:count], int(settings[ITERATIONS]), Clusters(centres, sums, nodes, order, pending))
    for index in range(len(sums)):
        sums[index, 2] *= step * step
    right_eye, left_eye = choose_pair(centres, sums[:, 2], x, y, side, settings)
    return count, right_eye, left_eye
