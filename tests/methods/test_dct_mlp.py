import dataclasses
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from edge_eyes import ModelError, locate
from edge_eyes.measure.labels import read_labels
from edge_eyes.methods.dct_mlp.method import DctMlp, FaceDescriber
from edge_eyes.methods.pupil_error import eye_errors, pupils_of
from edge_eyes.methods.registry import builtin_bundle
from edge_eyes.methods.viola_jones import find_boxes
from edge_eyes.sources.demo import demo_frame, demo_pupils
from edge_eyes_lab.papers.faces import BoxedFace, usual_box
from edge_eyes_lab.papers.samples import transformed_samples


def test_the_features_are_opencvs_dct_of_the_equalised_face():
    picture, describer = demo_frame(0, colour=False), FaceDescriber()
    describer.describe(picture, 128 + 31.5, 70 + 31.5, 1.0, 0.0)
    equalised = cv2.equalizeHist(picture[70:134, 128:192]).astype(np.float32)
    assert np.abs(describer.face - equalised).max() <= 1
    triangle = np.add.outer(np.arange(64), np.arange(64)) < 20
    assert np.sort(describer.coefficients) == pytest.approx(np.sort(cv2.dct(describer.face)[triangle]), abs=0.05)


def test_a_transformed_samples_labels_stay_on_its_pupils():
    picture, pupils = np.full((200, 200), 200, np.uint8), np.array([(75.0, 80.0), (125.0, 84.0)])
    for pupil in pupils.astype(int).tolist():
        cv2.circle(picture, pupil, 5, 0, cv2.FILLED)
    samples = transformed_samples([BoxedFace(picture, usual_box(pupils), pupils)], 40, np.random.default_rng(0))
    for face, labelled in zip(samples.faces, samples.pupils, strict=True):
        dark = np.argwhere(face < 128)[:, ::-1]
        on_right = dark[:, 0] < labelled[:, 0].mean()
        assert np.array([dark[on_right].mean(axis=0), dark[~on_right].mean(axis=0)]) == pytest.approx(labelled, abs=0.5)
    assert np.ptp(samples.pupils, axis=0).min() > 5


@pytest.mark.parametrize("detector", ["builtin", "viola-jones"])
@pytest.mark.parametrize("model", ["dct-mlp", "dct-mlp-one-stage"])
def test_the_shipped_networks_find_the_demos_pupils(model, detector):
    for seconds in (0, 1, 4):
        face = locate(demo_frame(seconds), model=model, detector=detector)[0]
        assert eye_errors(pupils_of(face), demo_pupils(seconds)) < 0.15
        assert face.right_eye.openness is None


def test_the_second_stage_improves_on_the_first_on_unseen_faces(dataset):
    labels, bundle = read_labels(dataset("bioid")).rows(slice(None, None, 10)), builtin_bundle("dct-mlp")
    first, both = (
        eye_errors(
            [pupils_of(next(iter(locate(image, model=model)), None)) for image in labels.images], labels.pupils()
        )
        for model in (dataclasses.replace(bundle, settings={**bundle.settings, "stages": 1}), bundle)
    )
    assert np.mean(both <= 0.05) > np.mean(first <= 0.05) + 0.2
    assert np.mean(both <= 0.10) > 0.85


def test_a_box_beyond_the_picture_gives_finite_pupils():
    method = DctMlp(builtin_bundle("dct-mlp"))
    for picture in (demo_frame(0), np.zeros((1, 1), np.uint8)):
        for box in ((-500, -500, 90, 90), (300, 200, 4000, 4000), (5, 5, 0.01, 0.01)):
            assert np.isfinite(method.pupils(picture, box)).all()


def test_a_damaged_bundle_is_a_model_error():
    bundle = builtin_bundle("dct-mlp")
    settings, files = bundle.settings, bundle.files
    for changes in (
        {"settings": {}},
        {"settings": {**settings, "face": {**settings["face"], "input_mean": [0.0]}}},
        {"settings": {**settings, "face": {**settings["face"], "output_deviation": float("nan")}}},
        {"files": {**files, "face.tflite": files["left_eye.tflite"]}},
        {"files": {**files, "face.tflite": b"junk"}},
    ):
        with pytest.raises(ModelError):
            DctMlp(dataclasses.replace(bundle, **changes))


def test_viola_jones_gives_the_largest_face_first_from_any_thread():
    picture = np.hstack([demo_frame(8.5)[:170, 40:220], demo_frame(3)[:170, 100:300]])
    boxes = find_boxes(picture)
    assert boxes[0][0] > 180 > boxes[1][0]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(find_boxes, [picture] * 6)) == [boxes] * 6
    assert find_boxes(picture[:1, :1]) == []
