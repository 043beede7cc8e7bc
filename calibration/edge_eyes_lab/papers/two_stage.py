"""Trains the DCT-MLP paper's networks, and packs them as a bundle."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_eyes.methods.dct_mlp.method import CORRECTORS, FIRST_STAGE, DctMlp
from edge_eyes.methods.pupil_error import eye_errors
from edge_eyes.models.bundle import Bundle
from edge_eyes.runtime.sampling import Floats
from edge_eyes_lab.papers.faces import BoxedFace
from edge_eyes_lab.papers.perceptron import Perceptron, fit_perceptron
from edge_eyes_lab.papers.samples import Samples, cut_patches, transformed_samples

SHALLOW, DEEP, CORRECTOR = (18, 18), (20, 20, 20, 20), (20, 20, 20)


class Recipe(NamedTuple):
    samples: int  # for each stage
    steps: int  # for each network
    seed: int


class Stages(NamedTuple):
    first: Perceptron
    correctors: list[Perceptron]  # right and left, or none

    def predict(self, samples: Samples) -> Floats:
        """The float networks' pupils, (n, 2, 2)."""
        pupils = self.first.predict(samples.coefficients).reshape(-1, 2, 2)
        for eye, corrector in enumerate(self.correctors):
            patches, centres = cut_patches(samples, pupils[:, eye])
            pupils[:, eye] = centres + corrector.predict(patches)
        return pupils

    def first_alone(self) -> "Stages":
        return Stages(self.first, [])

    def errors(self, samples: Samples) -> NDArray[np.float64]:
        return eye_errors(self.predict(samples), samples.pupils)

    def as_bundle(self, folder: Path, version: str) -> Bundle:
        settings: dict[str, Any] = {"stages": 2 if self.correctors else 1}
        files = {}
        for name, network in zip((FIRST_STAGE, *CORRECTORS), (self.first, *self.correctors), strict=False):
            files[f"{name}.tflite"], settings[name] = network.export()
        return Bundle(folder, "dct-mlp", version, settings, files)


def train_stages(faces: Sequence[BoxedFace], stages: int, recipe: Recipe) -> Stages:
    """One stage is the paper's 18-18 network; two are its 20-20-20-20 and a corrector for each eye."""
    random = np.random.default_rng(recipe.seed)
    coefficients, pupils = transformed_samples(faces, recipe.samples, random)[1:]
    hidden = SHALLOW if stages == 1 else DEEP
    first = Stages(fit_perceptron(coefficients, pupils.reshape(-1, 4), hidden, recipe.steps, recipe.seed), [])
    if stages == 1:
        return first
    fresh, correctors = transformed_samples(faces, recipe.samples, random), []
    rough = first.predict(fresh)
    for eye in range(2):
        patches, centres = cut_patches(fresh, rough[:, eye])
        correctors.append(fit_perceptron(patches, fresh.pupils[:, eye] - centres, CORRECTOR, recipe.steps, recipe.seed))
    return first._replace(correctors=correctors)


def int8_errors(bundle: Bundle, faces: Sequence[BoxedFace]) -> NDArray[np.float64]:
    """Through the code that runs on the device."""
    method = DctMlp(bundle)
    return eye_errors(np.array([method.pupils(face.picture, face.box) for face in faces]), [f.pupils for f in faces])
