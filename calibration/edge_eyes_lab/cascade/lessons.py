"""What each network is asked: batches of inputs, with the right answers and how much each one counts."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from edge_eyes.methods.geometry import place_of
from edge_eyes_lab.cascade import format1 as layout
from edge_eyes_lab.cascade.format1 import PatchSpec
from edge_eyes_lab.cascade.patches import MIRRORED, ROLL, SIZE, X, Y, cut_features, cut_levels, in_picture, seen_from
from edge_eyes_lab.cascade.portraits import INNER, MOUTH, OUTER, PUPIL, Array
from edge_eyes_lab.cascade.scenes import Scenes

Predict = Callable[[Array], Array]
SHUT_GAP, OPEN_GAP = (
    0.09,
    0.17,
)  # between the lids, over the eye's width; unlike a blink score it is fair to narrow eyes


class Batch(NamedTuple):
    inputs: Array
    answers: Array  # (n, outputs), in the outputs' units; a probability where the output is a logit
    weights: Array  # (n, outputs); 0 where the answer is unknown


class Lesson:
    logits: tuple[int, ...] = (0,)
    points: tuple[int, ...] = ()  # outputs that begin an (x, y) pair, which is judged by distance

    def __init__(self, scenes: Scenes, view: PatchSpec) -> None:
        self.scenes, self.view = scenes, view
        self.pool = np.arange(len(scenes.places))  # the faces to draw from; one may stand more than once
        self.hard = np.empty((0, 6))  # cuts without a face that some network took for one

    def batch(self, random: Generator) -> Batch:
        raise NotImplementedError

    def mine(self, predict: Predict, random: Generator) -> None:
        """Look for new mistakes of the network as it stands."""

    def _on_faces(self, count: int, random: Generator) -> tuple[Array, Array]:
        faces = self.pool[random.integers(len(self.pool), size=count)]
        return faces, np.column_stack([faces, self.scenes.places[faces], random.integers(2, size=count)])

    def _on_scenery(self, count: int, random: Generator, sizes: tuple[float, float] = (5, 50)) -> Array:
        extents = self.scenes.album.extents
        pictures = random.integers(len(self.scenes.places), len(extents), size=count)
        centres = random.random((count, 2)) * extents[pictures][:, [2, 1]]
        quarter_turns = random.integers(4, size=count) * (random.random(count) < 0.4)
        rolls = quarter_turns * np.pi / 2 + random.normal(0, 0.3, count) * (random.random(count) < 0.5)
        size = np.exp(random.uniform(np.log(sizes[0]), np.log(sizes[1]), count))
        return np.column_stack([pictures, centres, size, rolls, random.integers(2, size=count)])

    def _beside_faces(self, count: int, random: Generator) -> Array:
        """Parts of a face, places that a track has drifted off to, and faces upside down."""
        cuts = self._on_faces(count, random)[1]
        part = random.random(count) < 0.5
        distance = np.where(part, random.uniform(0, 1.3, count), random.uniform(0.85, 1.8, count))
        angle = random.uniform(0, 2 * np.pi, count)
        cuts[:, [X, Y]] += (cuts[:, SIZE] * distance)[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
        cuts[:, SIZE] *= np.where(part, random.uniform(0.2, 0.45, count), random.uniform(0.5, 1.2, count))
        cuts[:, ROLL] += random.normal(0, 0.4, count)
        upturned = _shake(self._on_faces(count // 5, random)[1], 0.3, 0.2, 0.3, random)
        upturned[:, ROLL] += np.pi
        return np.vstack([cuts[len(upturned) :], upturned])

    def _without_faces(self, count: int, random: Generator) -> Array:
        hard = self.hard[random.integers(len(self.hard), size=count * 5 // 8)] if len(self.hard) else self.hard
        beside = self._beside_faces(count // 8, random)
        return np.vstack(
            [_shake(hard, 0.04, 0.04, 0.04, random), beside, self._on_scenery(count - len(hard) - len(beside), random)]
        )

    def _remember(self, cuts: Array) -> None:
        self.hard = np.vstack([cuts, self.hard])[:40_000]


class FinderLesson(Lesson):
    points = (layout.FINDER_SHIFT,)

    def batch(self, random: Generator) -> Batch:
        count = 128
        faces, cuts = self._on_faces(count, random)
        log_size, roll = random.uniform(-0.31, 0.31, count), random.normal(0, 0.32, count).clip(-0.85, 0.85)
        cuts[:, SIZE] /= np.exp(log_size)
        cuts[:, ROLL] -= roll * (1 - 2 * cuts[:, MIRRORED])
        shift = random.uniform(-0.28, 0.28, (count, 2))
        cuts[:, [X, Y]] = in_picture(cuts, -shift[:, None])[:, 0]
        cuts = np.vstack([cuts, self._without_faces(count, random)])
        answers = np.column_stack([np.ones(len(faces)), shift, log_size, roll])
        inputs = cut_levels(self.scenes.album, cuts, self.view, self.view.columns, random)
        return _with_negatives(inputs, answers, np.tile([1.0, 2, 2, 2, 1.5], (count, 1)))

    def mine(self, predict: Predict, random: Generator) -> None:
        self._remember(self.false_proposals(predict, random))

    def false_proposals(self, predict: Predict, random: Generator, corrected: bool = False) -> Array:
        """The best-scoring windows of some scenery, or if `corrected` the places that the finder makes of them."""
        side, window = 88, self.view.columns
        cuts = self._on_scenery(48, random, sizes=(5, 22))
        cuts[:, [X, Y]] = cuts[:, [X, Y]] / 2 + self.scenes.album.extents[cuts[:, 0].astype(int)][:, [2, 1]] / 4
        outputs = predict(cut_levels(self.scenes.album, cuts, self.view, side, random))
        best = np.argsort(-outputs[..., layout.FINDER_SCORE], axis=None)[:96]
        which, row, column = np.unravel_index(best, outputs.shape[:3])
        offsets = (
            (np.column_stack([column, row]) * layout.FINDER_STRIDE + (window - side) / 2) * self.view.width / window
        )
        found, said = cuts[which], outputs[which, row, column] * corrected
        found[:, [X, Y]] = in_picture(found, (offsets + said[:, layout.FINDER_SHIFT :][:, :2])[:, None])[:, 0]
        found[:, SIZE] *= np.exp(said[:, layout.FINDER_LOG_SIZE])
        found[:, ROLL] += said[:, layout.FINDER_ROLL] * (1 - 2 * found[:, MIRRORED])
        return np.asarray(found)


class FaceLesson(Lesson):
    points = (layout.FACE_RIGHT_EYE, layout.FACE_LEFT_EYE, layout.FACE_MOUTH)

    def __init__(self, scenes: Scenes, view: PatchSpec, propose: Callable[[Generator], Array]) -> None:
        super().__init__(scenes, view)
        self.propose = propose

    def batch(self, random: Generator) -> Batch:
        count = 176
        faces, cuts = self._on_faces(count, random)
        spread = random.choice([0.3, 1.0, 1.8], (count, 1), p=[0.45, 0.35, 0.2])  # held, proposed, and moving fast
        cuts = _shake(cuts, 0.13 * spread, 0.11 * spread, 0.14 * spread, random)
        points, mirrored = self.scenes.points[faces], cuts[:, MIRRORED] > 0
        pupils = np.where(mirrored[:, None, None], points[:, ::-1, PUPIL], points[:, :, PUPIL])
        marks = seen_from(cuts, np.concatenate([pupils, points[:, :, MOUTH].mean(axis=1, keepdims=True)], axis=1))
        yaw, pitch = self.scenes.poses[faces].T
        answers = np.column_stack([np.ones(count), marks.reshape(count, -1), np.where(mirrored, -yaw, yaw), pitch])
        weights = np.tile([1.0, 4, 4, 4, 4, 2, 2, 0.02, 0.02], (count, 1))
        cuts = np.vstack([cuts, self._without_faces(80, random)])
        return _with_negatives(cut_features(self.scenes.album, cuts, self.view, random), answers, weights)

    def mine(self, predict: Predict, random: Generator) -> None:
        """Follow false proposals as the device does, to the place where they look most like a face."""
        cuts = np.vstack([self.propose(random), self._on_scenery(128, random), self._beside_faces(32, random)])
        outputs = predict(cut_features(self.scenes.album, cuts, self.view, random))
        marks = in_picture(cuts, outputs[:, layout.FACE_RIGHT_EYE : layout.FACE_YAW].reshape(-1, 3, 2))
        mirrored = cuts[:, MIRRORED] > 0
        marks[mirrored] = marks[mirrored][:, [1, 0, 2]]
        followed = cuts.copy()
        followed[:, X:MIRRORED] = [place_of(*row) for row in marks.reshape(-1, 6)]
        followed = followed[cuts[:, 0] >= len(self.scenes.places)]  # beside a face, it may have found the face
        scores = predict(cut_features(self.scenes.album, followed, self.view, random))[:, layout.FACE_SCORE]
        best = np.argsort(-np.concatenate([outputs[:, layout.FACE_SCORE], scores]))[:64]
        self._remember(np.vstack([cuts, followed])[best])


class EyeLesson(Lesson):
    logits = (layout.EYE_SCORE, layout.EYE_SHUT)
    points = (layout.EYE_PUPIL, layout.EYE_OUTER, layout.EYE_INNER)

    def __init__(self, scenes: Scenes, view: PatchSpec, spread: float) -> None:
        super().__init__(scenes, view)
        # Tiny faces cannot teach fine detail, so the larger ones come up more often.
        self.pool = self.pool.repeat(np.where(scenes.places[:, 2] > 26, 2, 1))
        self.spread = spread  # the stage before's usual error, in face sizes

    def batch(self, random: Generator) -> Batch:
        count = 240
        faces, cuts = self._on_faces(count // 2, random)
        # Eyes come in pairs, in either order, and a left eye is mirrored into a right one.
        faces, cuts = faces.repeat(2), _shake(cuts, 0, 0.06, 0.06, random).repeat(2, axis=0)
        cuts[1::2, MIRRORED] = 1 - cuts[1::2, MIRRORED]
        sides = cuts[:, MIRRORED].astype(int)
        points = self.scenes.points[faces, sides]
        cuts[:, [X, Y]] = points[:, PUPIL]
        cuts = _shake(cuts, self.spread * random.choice([1.0, 2.0], (count, 1), p=[0.75, 0.25]), 0, 0, random)
        gaps, hidden = self.scenes.gaps[faces, sides], self.scenes.hidden[faces, sides]
        in_sight, outlined = np.where(hidden == 1, 0, 1), np.isfinite(gaps)
        marks = seen_from(cuts, points[:, [PUPIL, OUTER, INNER]]).reshape(count, -1)
        marks[hidden == 1, :2] = 0  # nothing to see: leave the answer where it was
        shut = np.clip((OPEN_GAP - gaps) / (OPEN_GAP - SHUT_GAP), 0, 1)
        answers = np.column_stack([1 - hidden, marks, gaps, shut])
        pupil, corner = 30 * self.scenes.trust[faces, sides] * (0.2 + 0.8 * in_sight), 3 * in_sight * outlined
        weights = np.column_stack([np.full(count, 0.5), pupil, pupil, *[corner] * 4, 4 * in_sight, in_sight])
        astray = self._on_faces(8, random)[1]  # on a cheek, the nose or the mouth
        astray[:, [X, Y]] = in_picture(astray, random.uniform((-0.7, 0.1), (0.7, 1.0), (8, 1, 2)))[:, 0]
        cuts = np.vstack([cuts, astray, self._on_scenery(8, random, sizes=(14, 80))])
        return _with_negatives(cut_features(self.scenes.album, cuts, self.view, random), answers, weights)


def _shake(cuts: Array, shift: Array | float, scale: Array | float, turn: Array | float, random: Generator) -> Array:
    noise = random.normal(size=(len(cuts), 4)).clip(-2.6, 2.6)
    shaken = cuts.copy()
    shaken[:, [X, Y]] += noise[:, :2] * shift * cuts[:, [SIZE]]
    shaken[:, [SIZE]] *= np.exp(noise[:, 2:3] * scale)
    shaken[:, [ROLL]] += noise[:, 3:] * turn
    return shaken


def _with_negatives(inputs: Array, answers: Array, weights: Array) -> Batch:
    """Inputs beyond the answers hold nothing to find, so only their score counts."""
    all_answers, all_weights = np.zeros((2, len(inputs), answers.shape[1]), np.float32)
    all_answers[: len(answers)], all_weights[: len(answers)] = np.nan_to_num(answers), weights * np.isfinite(answers)
    all_weights[len(answers) :, 0] = 1
    return Batch(inputs, all_answers, all_weights)
