"""The page's verdict on pictures that the real tracker is given."""

import cv2
import numpy as np
import pytest
from browser_rig import flowing, open_test_preview
from output_samples import sample_face, sample_result

from edge_eyes import Eye, Result, Tracker, locate
from edge_eyes.sinks.preview.verdict import Judge
from edge_eyes.sources.demo import demo_frame, demo_pupils

PORTRAIT = demo_frame(0, colour=False)
EYES_X, EYES_Y = np.mean(demo_pupils(0), axis=0).tolist()


def placed(zoom=1.0, down=0.0):
    to_frame = np.array([[zoom, 0, EYES_X * (1 - zoom)], [0, zoom, EYES_Y * (1 - zoom) + down]])
    return cv2.warpAffine(PORTRAIT, to_frame, (320, 240), borderValue=128)


def against_a_window(_):
    head = cv2.ellipse(np.zeros_like(PORTRAIT), (160, 110), (75, 110), 0, 0, 360, 1, -1)
    return np.where(head, PORTRAIT // 7, 250).astype(np.uint8)


def in_dark_glasses(_):
    picture = PORTRAIT.copy()
    for x, y in demo_pupils(0):
        cv2.ellipse(picture, (round(x), round(y) + 3), (23, 17), 0, 0, 360, 20, -1, cv2.LINE_AA)
    return picture


@pytest.mark.parametrize(
    ("picture", "title", "advice"),
    [
        (lambda _: PORTRAIT, "Tracking", ""),
        (lambda _: PORTRAIT // 12, "Too dark", "more light"),
        (lambda _: cv2.multiply(PORTRAIT, 2.2), "Too bright", "burnt out"),
        (against_a_window, "Backlit", "window"),
        (lambda progress: placed(down=progress * (2 - EYES_Y)), "Eyes cut off", "higher"),
        (lambda progress: placed(zoom=1 - 0.66 * progress), "Come closer", "too small"),
        (lambda progress: placed(zoom=0.12**progress), "Nobody there", "come closer"),
        (in_dark_glasses, "Eyes hidden", "glasses"),
        (lambda _: np.rot90(PORTRAIT, 2), "Upside down", "--rotate 180"),
        (lambda _: np.full_like(PORTRAIT, 128), "Nobody there", "come closer"),
    ],
)
def test_each_fault_gets_its_verdict(page, picture, title, advice):
    """`picture` takes a progress from 0 to 1, so that a face can be followed into its fault."""
    tracker = Tracker()

    def next_frame(number):
        frame = picture(min(number / 40, 1))
        faces = tracker.update(frame, number / 30)
        return Result(number, number / 30, 320, 240, tracker.model, faces, [], light=tracker.light), frame

    for number in range(60):
        next_frame(number)
    with open_test_preview(tracker, locate=locate) as preview, flowing(preview, lambda n: next_frame(60 + n)):
        page.open(preview.port)
        page.wait_for("#status", title)
        page.keep_screenshot(title)
        assert advice in page.text("#notice")
        assert (page.element("#status").get_attribute("class") == "good") == (title == "Tracking")


def test_hidden_eyes_count_only_when_most_frames_have_them():
    face = sample_face()
    hidden = face._replace(right_eye=Eye(140, 90, confidence=0.02), left_eye=Eye(190, 90, confidence=0.02))
    seen, unseen, judge = sample_result(), sample_result(faces=[hidden]), Judge(lambda _: [], 0)
    assert judge.judge([seen, seen, unseen], PORTRAIT, None).title == "Tracking"
    assert judge.judge([seen, unseen, unseen], PORTRAIT, None).title == "Eyes hidden"
    judge.close()


def test_the_turned_picture_is_searched_seldom_and_never_while_a_face_is_tracked():
    searched = []
    judge = Judge(lambda picture: searched.append(picture) or [sample_face()], 180)
    judge.judge([sample_result()], PORTRAIT, None)
    assert judge._look is None
    judge.judge([sample_result(faces=[])], PORTRAIT, None)
    judge._look.result()
    verdicts = {judge.judge([sample_result(faces=[])], PORTRAIT, None) for _ in range(20)}
    judge.close()
    assert len(searched) == 1 and "leave out --rotate" in verdicts.pop().advice
