"""The inputs of the DCT-MLP paper's networks. Training calls the same kernels as the device."""

import numpy as np
from numba import float32, float64, int8, int32, uint8, uint32
from numpy.typing import NDArray

from edge_eyes.methods.dct_mlp.dct import DctPlan, dct
from edge_eyes.methods.equalisation import equalising_table
from edge_eyes.picture import Picture
from edge_eyes.runtime.jit import PIXELS, entry, part
from edge_eyes.runtime.sampling import Floats, quantise, sample_patch

FACE_SIDE = 64
COEFFICIENTS = 210  # the triangle p + q < 20
PATCH_SIDE = 15
FACE_CENTRE = (FACE_SIDE - 1) / 2

_VECTOR, _MATRIX = float32[::1], float32[:, ::1]


@entry(
    *(PIXELS, float64, float64, float64, float64, _MATRIX, uint8[::1], int32[::1]),
    *(_MATRIX, _MATRIX, _MATRIX, _MATRIX, uint32[:, ::1], _VECTOR),
)
def describe_face(
    pixels: Picture,
    x: float,
    y: float,
    step_x: float,
    step_y: float,
    face: Floats,
    levels: NDArray[np.uint8],
    table: NDArray[np.int32],
    down: Floats,
    across: Floats,
    half_done: Floats,
    spectrum: Floats,
    kept: NDArray[np.uint32],
    coefficients: Floats,
) -> None:
    """Fill face (64, 64) with the equalised sample around (x, y), and coefficients (210,) with its DCT."""
    sample_patch(pixels, x, y, step_x, step_y, False, face)
    for row in range(FACE_SIDE):
        for column in range(FACE_SIDE):
            levels[row * FACE_SIDE + column] = np.int32(face[row, column] + np.float32(0.5))
    equalising_table(levels, table)
    for row in range(FACE_SIDE):
        for column in range(FACE_SIDE):
            face[row, column] = table[levels[row * FACE_SIDE + column]]
    dct(face, DctPlan(down, across, half_done, spectrum, kept), coefficients)


@part
def cut_patch(face: Floats, x: float, y: float, patch: Floats) -> tuple[int, int]:
    """Fill patch (225,) from around the pixel nearest to (x, y), kept inside the face. Returns that pixel."""
    reach = PATCH_SIDE // 2
    centre_x = min(max(int(x + 0.5), reach), FACE_SIDE - 1 - reach)
    centre_y = min(max(int(y + 0.5), reach), FACE_SIDE - 1 - reach)
    for row in range(PATCH_SIDE):
        line = face[centre_y - reach + row, centre_x - reach :]
        for column in range(PATCH_SIDE):
            patch[row * PATCH_SIDE + column] = line[column]
    return centre_x, centre_y


@entry(_VECTOR, _MATRIX, int8[::1])
def feed(values: Floats, scaling: Floats, network_input: NDArray[np.int8]) -> None:
    """Standardise and quantise values (n,) in one step: scaling (2, n) holds a gain and an offset for each."""
    for index in range(len(values)):
        values[index] = values[index] * scaling[0, index] + scaling[1, index]
    quantise(values, 1.0, 0.0, network_input)


@entry(_MATRIX, float64, float64, _VECTOR, _MATRIX, int8[::1])
def feed_patch(
    face: Floats, x: float, y: float, patch: Floats, scaling: Floats, network_input: NDArray[np.int8]
) -> tuple[int, int]:
    centre = cut_patch(face, x, y, patch)
    feed(patch, scaling, network_input)
    return centre
