import numpy as np
import pytest
from portrait_rig import EMPTY, FRAME, noisy, placed

import edge_eyes
from edge_eyes.methods.cascade.finder import Finder
from edge_eyes.methods.geometry import Place
from edge_eyes.methods.rejections import Rejections
from edge_eyes.runtime.cost import counting_multiply_adds


@pytest.fixture
def searches(monkeypatch):
    """The strips of each search so far."""
    asked, propose = [], Finder.propose
    monkeypatch.setattr(Finder, "propose", lambda *given: asked.append(given[2]) or propose(*given))
    return asked


@pytest.mark.parametrize(("light", "sigma"), [(1, 0), (1, 4), (1 / 8, 0), (1 / 8, 1)])
@pytest.mark.parametrize("zoom", [0.4, 1])
def test_a_face_that_enters_wakes_the_search_and_noise_does_not(light, sigma, zoom):
    tracker, random, states = edge_eyes.Tracker(), np.random.default_rng(0), []
    for frame in range(42):
        picture = EMPTY if frame < 41 else placed(zoom=zoom, onto=EMPTY)[0]
        tracker.update(noisy(picture * light, random, sigma), frame / 30)
        states.append(tracker.state)
    assert states[:-1].count("idle") >= 36
    assert states[-2] == "idle" != states[-1]


def test_a_small_movement_costs_a_small_search_and_hides_no_face_elsewhere():
    def cost(region):
        random = np.random.default_rng(0)
        with counting_multiply_adds() as count:
            tracker = edge_eyes.Tracker()
            tracker._locator.scout = tracker._locator.finder  # so that only the cropping differs
            for frame in range(60):
                picture = EMPTY.copy()
                picture[region] = 40 + 150 * (frame % 2)
                count.total *= frame > 1
                assert not tracker.update(noisy(picture, random), frame / 30)
            spent = count.total
        entered = placed(250, 170, 0.35, onto=picture)[0]
        assert [tracker.update(entered, 2 + frame / 30) for frame in range(3)][-1]
        return spent

    assert cost(np.s_[10:40, 10:40]) < 0.4 * cost(np.s_[:, :])


@pytest.mark.parametrize("seed", range(30))
def test_a_face_is_found_within_three_frames_wherever_it_appears(seed):
    random, tracker = np.random.default_rng(seed), edge_eyes.Tracker()
    entered = placed(random.uniform(40, 280), random.uniform(35, 190), random.uniform(0.35, 1), onto=EMPTY)[0]
    for frame, picture in enumerate([EMPTY] * random.integers(5, 30) + [entered] * 3):
        faces = tracker.update(noisy(picture, random), frame / 30)
    assert len(faces) == 1


def restless(picture, frame, random):
    """Under a flickering light, which changes all of it on every frame."""
    return noisy(picture * (0.7 + 0.3 * (frame % 2)), random)


@pytest.mark.parametrize("seed", range(30))
def test_a_face_is_found_within_three_frames_in_a_restless_scene_too(seed):
    random, tracker = np.random.default_rng(seed), edge_eyes.Tracker()
    entered = placed(random.uniform(40, 280), random.uniform(35, 190), random.uniform(0.35, 1), onto=EMPTY)[0]
    for frame, picture in enumerate([EMPTY] * random.integers(8, 30) + [entered] * 3):
        faces = tracker.update(restless(picture, frame, random), frame / 30)
    assert len(faces) == 1


def test_the_finder_makes_up_for_a_blind_scout_when_the_scene_settles_and_even_if_it_does_not():
    def frames_until_found(settles):
        random, tracker = np.random.default_rng(0), edge_eyes.Tracker()
        tracker._locator.scout.propose = lambda pixels, strips: iter(())
        entered = placed(zoom=0.4, onto=EMPTY)[0]
        for frame, picture in enumerate([EMPTY] * 15 + [entered] * 60):
            if tracker.update(restless(picture, min(frame, 15) if settles else frame, random), frame / 30):
                return frame - 14

    assert frames_until_found(settles=True) <= 4
    assert 4 < frames_until_found(settles=False) <= 42


def test_a_rejected_proposal_is_passed_over_as_it_moves_until_it_improves_or_time_is_up():
    rejections = Rejections()
    rejections.add(0.0, Place(100, 100, 20, 0))
    assert all(rejections.covers(0.5, Place(x, 100, 22, 0)) for x in (110, 125, 140))
    assert not any(rejections.covers(0.5, Place(*place, 0)) for place in ((100, 100, 20), (140, 100, 40)))
    assert not rejections.covers(2.5, Place(140, 100, 20, 0))
    rejections.clock = 1.1
    assert not rejections.covers(0.5, Place(140, 100, 20, 0))


def test_while_nothing_but_the_held_face_changes_a_larger_one_is_seldom_searched_for(searches):
    tracker, random = edge_eyes.Tracker(), np.random.default_rng(0)
    for frame in range(60):
        assert tracker.update(noisy(placed(160 + 9 * np.sin(frame), zoom=0.7, onto=EMPTY)[0], random), frame / 5)
    assert len(searches) == 2


def test_a_face_that_walks_away_gives_way_to_one_that_stayed():
    tracker, poster = edge_eyes.Tracker(), placed(60, 70, 0.6, onto=np.full_like(FRAME, 90))[0]
    for frame in range(100):
        (face,) = tracker.update(placed(230, 110, max(0.35, 0.9 - frame / 100), onto=poster)[0], frame / 30)
        assert frame > 0 or face.right_eye.x > 160
    assert face.right_eye.x < 160
