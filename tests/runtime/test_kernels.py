import cv2
import numpy as np
import pytest
from numba import boolean, float32, float64

from edge_eyes.methods.cascade.pyramid import shrink
from edge_eyes.methods.dct_mlp.dct import dct, plan_dct
from edge_eyes.methods.geometry import box_around, place_in, place_of
from edge_eyes.runtime.jit import PIXELS, entry
from edge_eyes.runtime.sampling import quantise, sample_faint_patch, sample_patch, standardise


@entry(PIXELS, float64, float64, float64, float64, boolean, float32[:, ::1])
def sample_any_layout(pixels, x, y, step_x, step_y, mirrored, patch):
    sample_patch(pixels, x, y, step_x, step_y, mirrored, patch)


def sampled(pixels, x, y, step_x, step_y, mirrored=False, shape=(10, 20)):
    patch = np.empty(shape, np.float32)
    sample_any_layout(pixels, x, y, step_x, step_y, mirrored, patch)
    return patch


def layouts(random, height, width):
    bgra = random.integers(0, 256, (height, width, 4), np.uint8)
    bgr = bgra[:, :, :3].copy()
    return [bgra, bgr, bgra[:, :, :3], bgr[::-1, ::-1], bgr[:, :, ::-1], bgr[:, :, :1].copy(), bgr[:, :, 1:2]]


def brightness(pixels):
    return (pixels[:, :, 0] if pixels.shape[2] == 1 else pixels[:, :, :3] @ (0.114, 0.587, 0.299)).astype(np.float32)


@pytest.mark.parametrize("seed", range(8))
def test_sampling_is_opencvs_bilinear_warp_in_every_layout(seed):
    random = np.random.default_rng(seed)
    for pixels in layouts(random, *random.integers(1, 40, 2)):
        (x, y), (step_x, step_y) = random.uniform(-10, 50, 2), random.uniform(-1.5, 1.5, 2)
        v, u = np.mgrid[:10, :20] - np.array([4.5, 9.5])[:, None, None]
        maps = np.float32([x + u * step_x - v * step_y, y + u * step_y + v * step_x])
        expected = cv2.remap(brightness(pixels), *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        patch = sampled(pixels, x, y, step_x, step_y)
        np.testing.assert_allclose(patch, expected, atol=8)  # OpenCV places samples to 1/32 px
        assert abs(patch - expected).mean() < 1.5
        np.testing.assert_allclose(sampled(pixels, x, y, step_x, step_y, mirrored=True), patch[:, ::-1], atol=0.01)


def test_wide_steps_keep_a_ramp_exact():
    ramp = np.tile(np.arange(250, dtype=np.uint8), (250, 1))[:, :, None]
    for step in (2.6, 5.0, 9.3):
        np.testing.assert_allclose(
            sampled(ramp, 124.3, 125, step, 0)[0], 124.3 + (np.arange(20) - 9.5) * step, atol=0.01
        )


@pytest.mark.parametrize(("step", "gain"), [(2.2, 0.85), (4.5, 0.55), (9.0, 0.4)])
def test_a_faint_patch_has_less_noise_in_the_same_place_and_a_strong_one_is_left_alone(step, gain):
    ramp = np.tile(np.linspace(20, 30, 400), (400, 1))[:, :, None]
    pixels = np.rint(ramp + np.random.default_rng(0).normal(0, 4, ramp.shape)).astype(np.uint8)
    plain, faint, strong, spare = np.empty((4, 24, 24), np.float32)
    for limit, patch in ((0.0, plain), (10.0, faint), (1.0, strong)):
        sample_faint_patch(pixels, 200.3, 199.6, step, 0.1, False, limit, patch, spare)
    truth = 20 + (200.3 + (np.arange(24) - 11.5) * step) * 10 / 399
    assert (faint - truth).std() < gain * (plain - truth).std()
    assert abs((faint - truth).mean()) < 0.2
    np.testing.assert_array_equal(strong, plain)


@pytest.mark.parametrize("wild", [np.nan, np.inf, -np.inf, 1e30, -1e12])
def test_sampling_never_leaves_the_picture(wild):
    surrounded = np.full((30, 30, 3), 255, np.uint8)
    for height, width in ((1, 1), (1, 9), (9, 2)):
        surrounded[10 : 10 + height, 10 : 10 + width] = 7
        for arguments in ((wild, 0, 1, 0), (0, wild, 0, 1), (0, 0, wild, 1), (3, 3, 40, wild)):
            assert (sampled(surrounded[10 : 10 + height, 10 : 10 + width], *arguments) == 7).all()


@pytest.mark.parametrize("factor", [1, 2, 3, 4])
def test_shrinking_is_opencvs_area_resize(factor):
    for pixels in layouts(np.random.default_rng(factor), 36, 132):
        small = np.empty((36 // factor, 132 // factor), np.uint8)
        shrink(pixels, factor, small)
        np.testing.assert_allclose(
            small, cv2.resize(brightness(pixels), small.shape[::-1], interpolation=cv2.INTER_AREA), atol=1
        )


@pytest.mark.parametrize(("rows", "columns", "count"), [(16, 24, 180), (64, 64, 210), (8, 8, 64)])
def test_the_dct_is_opencvs(rows, columns, count):
    patch = np.random.default_rng(0).normal(size=(rows, columns)).astype(np.float32)
    plan, coefficients = plan_dct(rows, columns, count), np.empty(count, np.float32)
    dct(patch, plan, coefficients)
    p, q = plan.kept.T
    np.testing.assert_allclose(coefficients, cv2.dct(patch)[p, q], atol=1e-3)


def test_210_coefficients_are_the_triangle_below_20():
    assert plan_dct(64, 64, 210).kept.sum(axis=1).max() == 19


def test_standardising_and_quantising_match_numpy():
    patch = np.random.default_rng(0).uniform(0, 255, (16, 24)).astype(np.float32)
    expected, stored = (patch - patch.mean()) / (patch.std() + 2), np.empty(patch.size, np.int8)
    standardise(patch, 2.0)
    quantise(patch.ravel(), 0.01, -5.0, stored)
    np.testing.assert_allclose(patch, expected, atol=1e-4)
    np.testing.assert_allclose(stored, (expected.ravel() / 0.01 - 5).clip(-128, 127), atol=0.51)


def test_a_place_moves_turns_and_grows_with_its_face():
    random, upright = np.random.default_rng(0), np.array([-0.5, 0.5, 1j])
    for _ in range(50):
        size, roll, centre = random.uniform(5, 300), random.uniform(-3, 3), complex(*random.uniform(-99, 99, 2))
        axis = size * np.exp(1j * roll)
        x, y, *rest = place_of(*(upright * axis + centre).view(np.float64))
        assert (complex(x, y), *rest) == pytest.approx((centre + 0.35j * axis, size, roll))
        assert place_in(box_around(x, y, size)) == pytest.approx((x, y, size, 0))
