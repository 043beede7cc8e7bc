"""Release 1.0.0's cascade stands for the fine-tunes that users have stored."""

import json

import numpy as np
from format1_answers import BUNDLE, answers, figures

from edge_eyes.methods.cascade.layout import Layout
from edge_eyes.models.bundle import MANIFEST, load_bundle, save_bundle


def test_it_answers_as_it_did_with_none_for_what_it_lacks():
    expected = json.loads(BUNDLE.with_name("format1_answers.json").read_text())
    for faces, before in zip(answers(), expected, strict=True):
        np.testing.assert_allclose(figures(faces), before, atol=0.002)
        assert all((face.gaze_yaw, face.gaze_pitch, face.mouth_open) == (None, None, None) for face in faces)


def test_it_is_saved_again_in_format_1_and_its_translation_in_format_2(tmp_path):
    bundle = load_bundle(BUNDLE)
    layout = Layout.from_settings(bundle.settings)
    for settings, expected in ((bundle.settings, 1), (layout.to_settings(), 2)):
        save_bundle(tmp_path, "cascade", "1", settings, bundle.files)
        assert json.loads((tmp_path / MANIFEST).read_text())["format"] == expected
        assert Layout.from_settings(load_bundle(tmp_path).settings) == layout
