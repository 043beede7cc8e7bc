import dataclasses

import cv2
import numpy as np
import pytest

from edge_eyes import InputError, ModelError, locate
from edge_eyes.measure.labels import read_labels
from edge_eyes.measure.scoring import percent_within
from edge_eyes.methods.clued.clusters import build_tree, k_means, make_clusters, nearest_centre
from edge_eyes.methods.clued.kernels import red_complement, select_points
from edge_eyes.methods.clued.method import Clued
from edge_eyes.methods.pupil_error import NO_PUPILS, eye_errors
from edge_eyes.methods.registry import builtin_bundle
from edge_eyes.methods.viola_jones import find_boxes
from edge_eyes.sources.demo import demo_frame
from edge_eyes.sources.images import read_picture

BOX = (19.5, 9.5, 160.0, 160.0)


def clued(name="clued", **changes):
    bundle = builtin_bundle(name)
    return Clued(dataclasses.replace(bundle, settings={**bundle.settings, **changes}))


def drawn_face(*eyes, radius=3):
    picture = np.full((180, 200, 3), (110, 140, 200), np.uint8)
    for eye in eyes:
        cv2.circle(picture, eye, radius, (120, 100, 60), cv2.FILLED)
    return picture


def test_the_kd_tree_agrees_with_brute_force():
    random = np.random.default_rng(0)
    for _ in range(200):
        clusters = make_clusters(random.integers(1, 40))
        clusters.centres[:] = random.integers(0, random.choice([4, 30, 1000]), clusters.centres.shape)  # many ties
        build_tree(clusters.centres, clusters.nodes, clusters.order)
        for point in random.integers(-2, clusters.centres.max() + 3, (20, 2)).astype(float):
            expected = ((clusters.centres - point) ** 2).sum(axis=1).argmin()
            assert nearest_centre(clusters.nodes, clusters.pending, *point) == expected


def test_k_means_agrees_with_plain_numpy():
    random = np.random.default_rng(1)
    for _ in range(50):
        clusters, points = make_clusters(8), random.integers(0, 100, (random.integers(1, 200), 3), np.int32)
        clusters.centres[:] = expected = random.uniform(0, 100, (8, 2))
        for _ in range(5):
            owners = ((points[:, None, :2] - expected) ** 2).sum(axis=2).argmin(axis=1)
            for owner in np.unique(owners):
                expected[owner] = points[owners == owner, :2].mean(axis=0)
        k_means(points, 5, clusters)
        assert clusters.centres == pytest.approx(expected)


def test_the_filter_agrees_with_plain_numpy():
    random = np.random.default_rng(2)
    for _ in range(100):
        rows, columns = random.integers(3, 40, 2)
        region = random.integers(0, random.choice([8, 256]), (rows, columns, 4), np.uint8)[::-1, :, :3]
        levels, points = np.zeros(rows * columns, np.uint8), np.zeros((rows * columns, 3), np.int32)
        threshold = random.uniform(0.5, 1)
        red_complement(region, levels)
        count = select_points(levels, columns, threshold, np.zeros(256, np.int32), points)
        complement = np.floor(255 * (1 - region[:, :, 2] / (region.sum(axis=2) + 1)) + 1e-9).astype(int)
        running = np.bincount(complement.ravel()).cumsum() - (complement == complement.min()).sum()
        equalised = np.floor(running * (255 / running[-1]) + 0.5)[complement]
        assert levels.tolist() == complement.ravel().tolist()
        assert np.abs(equalised - cv2.equalizeHist(complement.astype(np.uint8))).max() <= 1
        assert points[:count, 1::-1].tolist() == np.argwhere(equalised >= threshold * 255).tolist()


@pytest.mark.parametrize("name", ["clued", "clued-paper"])
@pytest.mark.parametrize("eyes", [((70, 72), (130, 72)), ((60, 62), (125, 70)), ((80, 80), (141, 78))])
def test_it_follows_the_eyes_wherever_they_are_in_the_box(name, eyes):
    assert np.array(clued(name).pupils(drawn_face(*eyes), BOX)) == pytest.approx(np.array(eyes), abs=2)


@pytest.mark.parametrize(
    ("picture", "changes"),
    [
        (drawn_face(), {}),
        (drawn_face((70, 72)), {}),
        (drawn_face((70, 62), (130, 80)), {}),  # 17 degrees
        (drawn_face((70, 72), (130, 72)), {"min_size": 0.002}),
        (drawn_face((70, 72), (130, 72), radius=10), {"max_size": 0.001}),
    ],
)
def test_without_a_valid_pair_the_face_is_left_out(picture, changes):
    assert clued(**changes).pupils(picture, BOX) is None


def test_answers_do_not_depend_on_earlier_calls_or_on_the_arrays_layout():
    method, picture = clued(), demo_frame(0)
    (box, *_) = find_boxes(picture)
    first = method.pupils(picture, box)
    method.pupils(demo_frame(3), BOX)
    assert first is not None
    assert method.pupils(picture[::-1].copy()[::-1], box) == first
    assert method.pupils(cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA), box) == first


def test_any_box_is_safe():
    random, method = np.random.default_rng(3), clued("clued-paper", bottom=1.0)
    picture = random.integers(0, 256, (600, 700, 3), np.uint8)
    for x, y, side in [*random.uniform((-900, -900, 0), (900, 900, 2000), (100, 3)), (np.nan, 0, 9), (0, 0, np.inf)]:
        pupils = method.pupils(picture, (x, y, side, side))
        assert pupils is None or (np.clip(pupils, 0, (699, 599)) == pupils).all()


@pytest.mark.parametrize("detector", ["builtin", "viola-jones"])
def test_a_grey_picture_is_told_that_clued_needs_colour(detector):
    grey = demo_frame(0, colour=False)
    for picture in (grey, cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)):
        with pytest.raises(InputError, match="CLUED needs colour"):
            locate(picture, method="clued", detector=detector)
    assert locate(np.zeros((240, 320, 3), np.uint8), method="clued", detector=detector) == []


@pytest.mark.parametrize("changes", [{"clusters": 10**6}, {"clusters": 2.5}, {"threshold": None}, {"left": 0.9}])
def test_bad_settings_are_a_model_error(changes):
    with pytest.raises(ModelError):
        clued(**changes)


def test_drawing_marks_the_points_that_passed():
    picture = drawn_face((70, 72), (130, 72))
    canvas = picture.copy()
    clued().draw(canvas, picture, BOX)
    assert (canvas[72, [70, 130]] != picture[72, 70]).any(axis=1).all()
    assert (canvas[120:] == picture[120:]).all()


def test_the_shipped_settings_keep_their_accuracy_on_unseen_faces(dataset):
    labels, method, found = read_labels(dataset("scut")).rows(slice(1, None, 2)), clued(), []
    for picture in map(read_picture, labels.images):
        boxes = find_boxes(picture)
        found.append((boxes and method.pupils(picture, boxes[0])) or NO_PUPILS)
    near, located = percent_within(eye_errors(found, labels.pupils()), (0.10, 0.25))
    assert near >= 50
    assert located >= 80
