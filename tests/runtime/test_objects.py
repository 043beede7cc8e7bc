import math
import pickle

import numpy as np
import pytest
from numba import int64

from edge_eyes.runtime.jit import entry, linked, unchecked
from edge_eyes.runtime.memory import pixels_at
from edge_eyes.runtime.objects import OBJECT, call, float_in, id_of, layout_of

PICTURE = np.random.default_rng(0).integers(0, 256, (6, 8, 4), np.uint8)


@entry(OBJECT)
def describe(thing):
    pixels, total = pixels_at(*layout_of(id_of(thing))), 0
    for row in range(pixels.shape[0]):
        for column in range(pixels.shape[1]):
            for channel in range(pixels.shape[2]):
                total = (31 * total + pixels[row, column, channel]) % 1_000_003
    return pixels.shape, total, float_in(id_of(thing))


@entry(int64)
def call_once(function):
    call(function)
    return 1


_call_once = linked(call_once)


@entry(int64)
def call_twice(function):
    return _call_once(function) + _call_once(function)


@pytest.mark.parametrize(
    "picture",
    [
        PICTURE,
        PICTURE[::-1, ::2, 2::-1],
        PICTURE[..., 0],
        PICTURE[..., :1],
        np.rot90(PICTURE[..., 1]),
        pickle.loads(pickle.dumps(PICTURE)),
    ],
)
def test_a_kernel_reads_an_array_as_numpy_does(picture):
    total = 0
    for value in picture.ravel().tolist():
        total = (31 * total + value) % 1_000_003
    assert unchecked(describe)(picture)[:2] == (np.atleast_3d(picture).shape, total)


@pytest.mark.parametrize(
    "thing",
    [
        None,
        b"bytes",
        PICTURE.tolist(),
        PICTURE[0, 0],
        PICTURE[None],
        PICTURE[..., :2],
        PICTURE.view(np.int8),
        PICTURE.astype(np.uint16),
        np.ma.array(PICTURE),
    ],
)
def test_anything_else_has_no_pixels_and_is_no_float(thing):
    shape, _, number = unchecked(describe)(thing)
    assert shape == (0, 0, 0) and math.isnan(number)


def test_only_floats_have_a_value():
    values = [unchecked(describe)(thing)[2] for thing in (1.5, np.float64(2.5), 3, "4.5", np.float32(5))]
    np.testing.assert_array_equal(values, [1.5, 2.5, math.nan, math.nan, math.nan])


def test_linked_kernels_call_python_and_pass_on_what_it_raises():
    calls = []

    def count():
        calls.append(None)
        if len(calls) == 3:
            raise LookupError("the third")

    assert call_twice(id(count)) == len(calls) == 2
    with pytest.raises(LookupError, match="the third"):
        call_twice(id(count))
    assert len(calls) == 3
