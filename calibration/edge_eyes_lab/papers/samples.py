"""The DCT-MLP paper's training samples: faces under random scale, rotation and shift."""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_eyes.methods.dct_mlp.kernels import COEFFICIENTS, FACE_CENTRE, FACE_SIDE, PATCH_SIDE, cut_patch
from edge_eyes.methods.dct_mlp.method import FaceDescriber
from edge_eyes.runtime.sampling import Floats
from edge_eyes_lab.papers.faces import BoxedFace

SCALES = (0.8, 1.2)
MAX_ANGLE = math.pi / 16
MAX_SHIFT = 15 / 140 * FACE_SIDE  # the paper's 15 px, taken at the size of BioID's median box


class Samples(NamedTuple):
    faces: NDArray[np.uint8]  # (n, 64, 64), equalised
    coefficients: Floats  # (n, 210)
    pupils: Floats  # (n, right and left, x and y), in pixels of the 64x64 face


def clean_samples(faces: Sequence[BoxedFace]) -> Samples:
    return _describe(faces, np.ones(len(faces), complex), np.zeros(len(faces), complex))


def transformed_samples(faces: Sequence[BoxedFace], count: int, random: np.random.Generator) -> Samples:
    """Each face in turn, under x' = a R x + b about the centre of its box."""
    similarities = [
        cmath.rect(scale, angle)
        for scale, angle in random.uniform((SCALES[0], -MAX_ANGLE), (SCALES[1], MAX_ANGLE), (count, 2))
    ]
    shifts = random.uniform(-MAX_SHIFT, MAX_SHIFT, (count, 2)) @ (1, 1j)
    turns = np.resize(random.permutation(len(faces)), count)
    return _describe([faces[turn] for turn in turns.tolist()], np.array(similarities), shifts.astype(complex))


def cut_patches(samples: Samples, around: Floats) -> tuple[Floats, Floats]:
    """The patches (n, 225) around one point (n, 2) of each face, and the pixels (n, 2) at their centres."""
    patches = np.zeros((len(around), PATCH_SIDE**2), np.float32)
    centres = [
        cut_patch(face.astype(np.float32), x, y, patch)
        for face, (x, y), patch in zip(samples.faces, around.tolist(), patches, strict=True)
    ]
    return patches, np.array(centres, np.float32)


def _describe(
    faces: Sequence[BoxedFace], similarities: NDArray[np.complex128], shifts: NDArray[np.complex128]
) -> Samples:
    """Points are complex numbers here, so that a rotation with a scale is one product."""
    count, describer = len(faces), FaceDescriber()
    samples = Samples(
        np.zeros((count, FACE_SIDE, FACE_SIDE), np.uint8),
        np.zeros((count, COEFFICIENTS), np.float32),
        np.zeros((count, 2, 2), np.float32),
    )
    boxes = np.array([face.box for face in faces])
    steps = boxes[:, 2] / FACE_SIDE / similarities
    centres = (boxes[:, :2] + boxes[:, 2:] / 2) @ (1, 1j) - shifts * steps
    for index, (face, centre, step) in enumerate(zip(faces, centres.tolist(), steps.tolist(), strict=True)):
        describer.describe(face.picture, centre.real, centre.imag, step.real, step.imag)
        samples.faces[index], samples.coefficients[index] = describer.face, describer.coefficients
    pupils = (np.array([face.pupils for face in faces]) @ (1, 1j) - centres[:, None]) / steps[:, None]
    samples.pupils[:] = np.stack([pupils.real, pupils.imag], axis=-1) + FACE_CENTRE
    return samples
