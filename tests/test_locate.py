import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image
from portrait_rig import EMPTY, EYE_DISTANCE, FRAME, PUPILS, error, placed, pupils

import edge_eyes

GREY = cv2.cvtColor(FRAME, cv2.COLOR_BGR2GRAY)


def read_only(frame):
    return np.frombuffer(frame.tobytes(), np.uint8).reshape(frame.shape)


def test_the_portraits_eyes_are_found_and_named_from_her_own_side():
    (face,) = edge_eyes.locate(FRAME)
    assert error(face, PUPILS) < 0.03
    assert face.right_eye.outer[0] < face.right_eye.x < face.right_eye.inner[0] < face.left_eye.x
    assert face.right_eye.closed is False
    assert min(face.confidence, face.left_eye.confidence, face.left_eye.openness) > 0.7
    assert abs(face.yaw) < 10
    with pytest.raises(AttributeError):
        face.right_eye.x = 0


SAME_PICTURE = {
    "grey": GREY,
    "one channel": GREY[:, :, None],
    "bgra": cv2.cvtColor(FRAME, cv2.COLOR_BGR2BGRA),
    "16-bit": FRAME.astype(np.uint16) * 257,
    "12-bit": GREY.astype(np.uint16) << 4,
    "10-bit, big-endian": (GREY.astype(np.uint16) << 2).astype(">u2"),
    "pil": Image.fromarray(FRAME[:, :, ::-1].copy()),
    "pil with alpha": Image.fromarray(FRAME[:, :, ::-1].copy()).convert("RGBA"),
    "pil palette": Image.fromarray(GREY).convert("P"),
    "read-only": read_only(FRAME),
    "sliced": np.repeat(FRAME, 2, axis=1)[:, ::2],
    "negative strides": FRAME[::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1],
    "fortran order": np.asfortranarray(FRAME),
}


@pytest.mark.parametrize("form", SAME_PICTURE)
def test_every_form_of_a_picture_gives_the_same_eyes(form):
    (face,) = edge_eyes.locate(SAME_PICTURE[form])
    np.testing.assert_allclose(pupils(face), pupils(edge_eyes.locate(FRAME)[0]), atol=0.3)


@pytest.mark.parametrize("eye_distance", [14, 17, 22, 30, 45, 70, 100, 135])
def test_faces_from_14_px_to_filling_the_frame_are_found(eye_distance):
    frame, truth = placed(y=80, zoom=eye_distance / EYE_DISTANCE)
    (face,) = edge_eyes.locate(frame)
    assert error(face, truth) < 0.07


@pytest.mark.parametrize("degrees", [-40, -20, 20, 40])
def test_a_rolled_face_is_found_with_its_roll(degrees):
    frame, truth = placed(degrees=degrees)
    (face,) = edge_eyes.locate(frame)
    assert error(face, truth) < 0.04
    assert face.roll == pytest.approx(edge_eyes.locate(FRAME)[0].roll + degrees, abs=2)


def test_faces_come_largest_first_and_can_be_limited():
    frame, small = placed(60, 70, 0.45, onto=EMPTY)
    frame, large = placed(220, 110, 0.9, onto=frame)
    first, second = edge_eyes.locate(frame)
    assert max(error(first, large), error(second, small)) < 0.06
    assert edge_eyes.locate(frame, max_faces=1) == [first]
    assert [error(face, large) < 0.06 for face in edge_eyes.locate(frame, min_eye_distance=35)] == [True]


def test_each_face_of_a_crowd_is_found_once():
    tile, truth = placed(40, 35, 0.4, size=(80, 90))
    faces = edge_eyes.locate(np.tile(tile, (5, 8, 1)))
    assert sorted((int(face.right_eye.x // 80), int(face.right_eye.y // 90)) for face in faces) == [*np.ndindex(8, 5)]
    assert max(abs(pupils(face) % (80, 90) - truth).max() for face in faces) < 1


def test_distance_follows_the_size_of_the_face():
    usual = edge_eyes.locate(FRAME)[0].position_mm[2]
    assert usual == pytest.approx(160 / np.tan(np.radians(31.1)) * 63 / EYE_DISTANCE, rel=0.05)
    for zoom in (0.5, 0.75, 1.5, 2):
        across, down, away = edge_eyes.locate(placed(200, 90, zoom)[0])[0].position_mm
        assert away == pytest.approx(usual / zoom, rel=0.05)
        assert across > 0 > down
    (face,) = edge_eyes.locate(FRAME, field_of_view=90, eye_distance_mm=50)
    assert face.position_mm[2] == pytest.approx(160 * 50 / EYE_DISTANCE, rel=0.05)


@pytest.mark.parametrize("colour", [20, 170])
def test_a_covered_eye_is_neither_open_nor_closed(colour):
    frame = cv2.circle(FRAME.copy(), PUPILS[0].astype(int).tolist(), 17, (colour,) * 3, -1)
    (face,) = edge_eyes.locate(frame)
    assert (face.right_eye.closed, face.right_eye.openness, face.left_eye.closed) == (None, None, False)
    assert face.right_eye.confidence < 0.3


def test_boxes_from_another_detector_replace_the_search():
    x, y = PUPILS.mean(axis=0)
    for box in ((x - 65, y - 50, 130, 130), np.array([x - 50, y - 55, 100, 135], int), (x - 100, y - 100, 200, 220)):
        (face,) = edge_eyes.locate(FRAME, boxes=[box])
        assert error(face, PUPILS) < 0.03
    assert edge_eyes.locate(FRAME, boxes=[]) == edge_eyes.locate(EMPTY, boxes=[(90, 40, 130, 130)]) == []


def test_tiny_black_and_cut_pictures_never_crash():
    for shape in ((1, 1), (1, 500, 3), (500, 1), (9, 9, 4), (240, 320), (20, 4000)):
        assert edge_eyes.locate(np.zeros(shape, np.uint8)) == []
    cuts = [FRAME[:, :cut] for cut in range(100, 260, 20)] + [FRAME[cut:] for cut in range(40, 140, 20)]
    faces = [face for cut in cuts for face in edge_eyes.locate(cut)]
    assert len(faces) >= 4
    assert all(np.isfinite(pupils(face)).all() for face in faces)


@pytest.mark.parametrize(
    ("image", "settings", "cause"),
    [
        (FRAME.astype(np.float32), {}, "float32"),
        (FRAME[:, :, :2], {}, "shape"),
        (FRAME[:0], {}, "empty"),
        (np.broadcast_to(np.uint8(0), (10_001, 10_000)), {}, "100 megapixels"),
        (None, {}, "NoneType"),
        (FRAME, {"max_faces": 0}, "max_faces"),
        (FRAME, {"min_eye_distance": float("nan")}, "min_eye_distance"),
        (FRAME, {"field_of_view": 180}, "field_of_view"),
        (FRAME, {"boxes": (1, 2, 3, 4)}, "boxes"),
        (FRAME, {"boxes": [(1, 2, 0, 4)]}, "boxes"),
        (FRAME, {"method": "magic"}, "magic"),
        (FRAME, {"detector": "magic"}, "magic"),
    ],
)
def test_bad_input_is_named(image, settings, cause):
    with pytest.raises(edge_eyes.InputError, match=cause):
        edge_eyes.locate(image, **settings)


def test_threads_get_the_same_answers():
    frames = [placed(x=120 + 2 * step)[0] for step in range(40)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(edge_eyes.locate, frames * 5)) == [edge_eyes.locate(frame) for frame in frames] * 5


def test_tracking_loads_only_what_it_uses_and_prints_nothing():
    code = "import sys, numpy, edge_eyes; edge_eyes.Tracker().update(numpy.zeros((99, 99), 'u1')); print(*sys.modules)"
    edge_eyes.Tracker()  # so that the kernels are cached
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert not {"cv2", "PIL", "torch", "tuf", "paho", "edge_eyes_lab", "edge_eyes_fleet"} & set(done.stdout.split())
    assert done.stderr == ""


def test_a_lens_that_distorts_moves_a_face_at_the_edge_and_not_one_in_the_middle():
    def change(x):
        frame = placed(x, 120, 0.6)[0]
        plain, bent = (edge_eyes.locate(frame, lens_distortion=amount)[0].position_mm for amount in (0, 0.3))
        return abs(np.arctan2(bent[0], bent[2]) - np.arctan2(plain[0], plain[2]))

    assert change(160) < 0.002 < change(250)
