"""The DCT-MLP paper's experiments, each giving the errors behind some rows of its tables."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from edge_eyes.errors import InputError
from edge_eyes.methods.pupil_error import eye_errors
from edge_eyes_lab.papers.faces import BoxedFace
from edge_eyes_lab.papers.samples import Samples, clean_samples, transformed_samples
from edge_eyes_lab.papers.two_stage import Recipe, int8_errors, train_stages

BIOID_TRAINING_SHARE = 979 / 1430
MERGED_TRAINING_SHARE = 1652 / 2359
TEST_SAMPLES_EACH = 20  # 14,000 from the paper's 707 faces
MOST_SVR_SAMPLES = 8000  # its cost grows with their square

Faces = Sequence[BoxedFace]
Errors = NDArray[np.float64]


class Row(NamedTuple):
    name: str
    errors: Errors
    published: dict[float, float] | None = None  # percent by threshold


class Experiment(NamedTuple):
    name: str  # of its plot's file
    title: str
    rows: list[Row]


def split_at_random(faces: Faces, share: float, random: np.random.Generator) -> tuple[Faces, Faces]:
    shuffled, cut = [faces[index] for index in random.permutation(len(faces))], round(share * len(faces))
    return shuffled[:cut], shuffled[cut:]


def split_by_person(faces: Faces, share: float, random: np.random.Generator) -> tuple[Faces, Faces]:
    """A face with no subject could be anybody, so it is never tested on."""
    people = random.permutation(sorted({face.subject for face in faces} - {""})).tolist()
    if len(people) < 2:
        raise InputError("splitting by person needs two or more: a subject column, or FG-NET's own file names")
    tested = set(people[round(share * len(people)) :])
    return [face for face in faces if face.subject not in tested], [face for face in faces if face.subject in tested]


def bioid_experiment(faces: Faces, recipe: Recipe) -> Experiment:
    training, test = split_at_random(faces, BIOID_TRAINING_SHARE, np.random.default_rng(recipe.seed))
    stages = train_stages(training, 1, recipe)
    rows = [
        Row("test pictures", stages.errors(clean_samples(test)), {0.10: 98.0, 0.25: 100.0}),
        Row("test pictures, int8", int8_errors(stages.as_bundle(Path(), "0"), test)),
        Row("full set", stages.errors(clean_samples(faces)), {0.10: 98.3, 0.25: 99.9}),
    ]
    return Experiment("table-1", f"Table 1: BioID, 18-18, split {len(training)}/{len(test)}", rows)


def merged_experiment(faces: Faces, recipe: Recipe) -> Experiment:
    random = np.random.default_rng([recipe.seed, 1])
    training, test = split_at_random(faces, MERGED_TRAINING_SHARE, random)
    stages = train_stages(training, 2, recipe)
    svr_errors = _fit_svr(transformed_samples(training, min(recipe.samples, MOST_SVR_SAMPLES), random))
    clean, transformed = clean_samples(test), transformed_samples(test, TEST_SAMPLES_EACH * len(test), random)
    methods: list[tuple[str, Callable[[Samples], Errors], dict[float, float]]] = [
        ("stage 1", stages.first_alone().errors, {0.10: 84.9, 0.25: 99.3}),
        ("stages 1 + 2", stages.errors, {0.10: 95.3, 0.25: 99.2}),
        ("SVR", svr_errors, {0.10: 89.8, 0.25: 99.5}),
    ]
    rows = [Row(f"{name}, transformed", errors(transformed), published) for name, errors, published in methods]
    rows += [Row(f"{name}, clean", errors(clean)) for name, errors, _ in methods]
    rows.append(Row("stages 1 + 2, clean, int8", int8_errors(stages.as_bundle(Path(), "0"), test)))
    if named := [face for face in test if face.subject]:
        rows.append(Row("stages 1 + 2, clean, named people only", stages.errors(clean_samples(named))))
    return Experiment("table-2", f"Table 2: BioID + FG-NET, split {len(training)}/{len(test)}", rows)


def person_experiment(faces: Faces, recipe: Recipe) -> Experiment:
    random = np.random.default_rng([recipe.seed, 2])
    training, test = split_by_person(faces, MERGED_TRAINING_SHARE, random)
    stages = train_stages(training, 2, recipe)
    tests = {
        "transformed": transformed_samples(test, TEST_SAMPLES_EACH * len(test), random),
        "clean": clean_samples(test),
    }
    rows = [
        Row(f"{name}, {kind}", method.errors(samples))
        for kind, samples in tests.items()
        for name, method in (("stage 1", stages.first_alone()), ("stages 1 + 2", stages))
    ]
    return Experiment("by-person", f"BioID + FG-NET, split by person {len(training)}/{len(test)}", rows)


def _fit_svr(training: Samples) -> Callable[[Samples], Errors]:
    """One regressor for each coordinate. All four share one kernel matrix."""
    scaler = StandardScaler().fit(training.coefficients)
    known = scaler.transform(training.coefficients)
    gamma = 0.5 / known.shape[1]
    kernel = rbf_kernel(known, gamma=gamma).astype(np.float64)
    targets = training.pupils.reshape(-1, 4).T
    regressors = [SVR(kernel="precomputed", C=10, epsilon=0.3).fit(kernel, target) for target in targets]

    def errors(samples: Samples) -> Errors:
        found = []
        for part in np.array_split(scaler.transform(samples.coefficients), len(samples.pupils) // 1000 + 1):
            similarities = rbf_kernel(part, known, gamma=gamma).astype(np.float64)
            found.append(np.stack([regressor.predict(similarities) for regressor in regressors], axis=1))
        return eye_errors(np.concatenate(found).reshape(-1, 2, 2), samples.pupils)

    return errors
