"""What each network is asked: batches of inputs, with the right answers and how much each one counts."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from edge_eyes.methods.cascade.layout import FinderLayout, NetworkLayout, Output
from edge_eyes.methods.geometry import place_of
from edge_eyes_lab.arrays import Array
from edge_eyes_lab.cascade.album import Album
from edge_eyes_lab.cascade.answers import Answers, eye_answers, face_answers
from edge_eyes_lab.cascade.outputs import units_of
from edge_eyes_lab.cascade.patches import (
    MIRRORED,
    PICTURE,
    ROLL,
    SIZE,
    X,
    cut_levels,
    cut_patches,
    in_picture,
    shake,
)
from edge_eyes_lab.faces.portraits import PUPIL

Predict = Callable[[Sequence[Array]], Array]
WIDEST_ROLL = np.radians(120)  # that the finder answers for
USUAL_EYES = np.array([[(-0.5, -0.37), (0.5, -0.37)]])  # from a face's centre, in face sizes
HARD_KEPT = 40_000
MINED_REACH = 32  # level pixels that the finder slides each way, in looking for its mistakes


class Batch(NamedTuple):
    inputs: list[Array]  # each (n, batch, rows, columns, channels)
    answers: Array  # (n, outputs), in the outputs' units; a probability where the output is a logit
    weights: Array  # (n, outputs); 0 where the answer is unknown


class Task:
    _upturned_spread = 0.7  # radians; the face network must not take a face that lies across its patch

    def __init__(self, album: Album, input_shapes: Sequence[tuple[int, ...]], outputs: Sequence[Output]) -> None:
        self.album, self.input_shapes, self.names = album, input_shapes, list(units_of(outputs))
        self.pool = np.arange(len(album.faces))  # the faces to draw from; one may stand more than once
        self.hard = np.empty((0, 6))  # cuts without a face that the network took for one

    def batch(self, random: Generator) -> Batch:
        raise NotImplementedError

    def mine(self, predict: Predict, random: Generator) -> None:
        """Look for new mistakes of the network as it stands."""

    def _on_faces(self, count: int, random: Generator) -> Array:
        faces = self.pool[random.integers(len(self.pool), size=count)]
        return np.column_stack([faces, self.album.faces["place"][faces], random.integers(2, size=count)])

    def _on_scenery(self, count: int, random: Generator, sizes: tuple[float, float] = (5, 50)) -> Array:
        extents = self.album.extents
        pictures = random.integers(len(self.album.faces), len(extents), size=count)
        centres = random.random((count, 2)) * extents[pictures][:, [2, 1]]
        quarter_turns = random.integers(4, size=count) * (random.random(count) < 0.5)
        rolls = quarter_turns * np.pi / 2 + random.normal(0, 0.3, count) * (random.random(count) < 0.5)
        size = np.exp(random.uniform(np.log(sizes[0]), np.log(sizes[1]), count))
        return np.column_stack([pictures, centres, size, rolls, random.integers(2, size=count)])

    def _beside_faces(self, count: int, random: Generator) -> Array:
        """Parts of a face, places that a track has drifted off to, and faces upside down."""
        cuts = self._on_faces(count, random)
        part = random.random(count) < 0.5
        distance = np.where(part, random.uniform(0, 1.3, count), random.uniform(1.05, 1.8, count))
        angle = random.uniform(0, 2 * np.pi, count)
        cuts[:, X:SIZE] += (cuts[:, SIZE] * distance)[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
        cuts[:, SIZE] *= np.where(part, random.uniform(0.2, 0.45, count), random.uniform(0.5, 1.2, count))
        cuts[:, ROLL] += random.normal(0, 0.4, count) + random.uniform(-3, 3, count) * (random.random(count) < 0.4)
        upturned = shake(self._on_faces(count // 4, random), 0.25, 0.2, self._upturned_spread, random)
        upturned[:, ROLL] += np.pi
        return np.vstack([cuts[len(upturned) :], upturned])

    def _without_faces(self, count: int, random: Generator) -> Array:
        hard = self.hard[random.integers(len(self.hard), size=count * 9 // 16)] if len(self.hard) else self.hard
        beside = self._beside_faces(count // 5, random)
        plain = self._on_scenery(count - len(hard) - len(beside), random)
        return np.vstack([shake(hard, 0.04, 0.04, 0.04, random), beside, plain])

    def _remember(self, cuts: Array) -> None:
        self.hard = np.vstack([cuts, self.hard])[:HARD_KEPT]

    def _batch_of(self, inputs: list[Array], faces: int, known: Answers) -> Batch:
        """Inputs beyond the first `faces` hold nothing to find, so only their scores count."""
        answers, weights = np.zeros((2, len(inputs[0]), len(self.names)), np.float32)
        for column, name in enumerate(self.names):
            answers[:faces, column], weights[:faces, column] = known[name]
            weights[faces:, column] = {"score": 1, "right_seen": 0.2, "left_seen": 0.2}.get(name, 0)
        unknown = np.isnan(answers + weights)
        answers[unknown] = weights[unknown] = 0
        return Batch(inputs, answers, weights)


class FinderTask(Task):
    _upturned_spread = 0.2

    def __init__(self, album: Album, layout: FinderLayout) -> None:
        super().__init__(album, [(1, layout.window, layout.window, 1)], layout.outputs)
        self._layout = layout

    def batch(self, random: Generator) -> Batch:
        count, layout = 224, self._layout
        cuts = self._on_faces(count, random)
        log_size, roll = random.uniform(-0.3, 0.3, count), random.normal(0, 0.3, count).clip(-0.85, 0.85)
        if "roll_cos" in self.names:
            roll = np.where(random.random(count) < 0.42, random.uniform(-WIDEST_ROLL, WIDEST_ROLL, count), roll)
        cuts[:, SIZE] /= np.exp(log_size)
        cuts[:, ROLL] -= roll * (1 - 2 * cuts[:, MIRRORED])
        shift = random.uniform(-1, 1, (count, 2)) * (layout.stride + 1) / 2 * layout.width / layout.window
        cuts[:, X:SIZE] = in_picture(cuts, -shift[:, None])[:, 0]
        cuts = np.vstack([cuts, self._without_faces(count, random)])
        known: Answers = {
            "score": (1, 1),
            "x": (shift[:, 0], 1.5),
            "y": (shift[:, 1], 1.5),
            "log_size": (log_size, 1.5),
        }
        known |= {"roll": (roll, 1.5), "roll_cos": (np.cos(roll), 0.8), "roll_sin": (np.sin(roll), 0.8)}
        return self._batch_of([cut_levels(self.album, cuts, layout, layout.window, random)], count, known)

    def mine(self, predict: Predict, random: Generator) -> None:
        self._remember(self.false_proposals(predict, random))

    def false_proposals(self, predict: Predict, random: Generator, corrected: bool = False) -> Array:
        """The best-scoring windows of some scenery, or if `corrected` the places that the finder makes of them."""
        layout = self._layout
        cuts = self._on_scenery(40, random, sizes=(5, 22))
        cuts[:, X:SIZE] = cuts[:, X:SIZE] / 2 + self.album.extents[cuts[:, PICTURE].astype(int)][:, [2, 1]] / 4
        outputs = predict([cut_levels(self.album, cuts, layout, layout.window + 2 * MINED_REACH, random)])
        best = np.argsort(-outputs[..., self.names.index("score")], axis=None)[:96]
        which, row, column = np.unravel_index(best, outputs.shape[:3])
        offsets = (np.column_stack([column, row]) * layout.stride - MINED_REACH) * layout.width / layout.window
        found, said = cuts[which], dict(zip(self.names, outputs[which, row, column].T, strict=True))
        offsets += np.column_stack([said["x"], said["y"]]) * corrected
        found[:, X:SIZE] = in_picture(found, offsets[:, None])[:, 0]
        if corrected:
            roll = said["roll"] if "roll" in said else np.arctan2(said["roll_sin"], said["roll_cos"])
            found[:, SIZE] *= np.exp(said["log_size"])
            found[:, ROLL] += roll * (1 - 2 * found[:, MIRRORED])
        return np.asarray(found)


class FaceTask(Task):
    """For a network that sees the face alone: it aligns and verifies the finder's proposals."""

    def __init__(self, album: Album, layout: NetworkLayout, propose: Callable[[Generator], Array]) -> None:
        super().__init__(album, [source.shape for source in layout.inputs], layout.outputs)
        self._layout = layout
        self._propose = propose
        self.pool = self.pool.repeat(1 + (album.faces["mouth_open"] > 0.35))

    def batch(self, random: Generator) -> Batch:
        count = 176
        spread = random.choice([0.3, 1.0, 1.8], (count, 1), p=[0.45, 0.35, 0.2])  # held, proposed, and moving fast
        cuts = shake(self._on_faces(count, random), 0.13 * spread, 0.11 * spread, 0.17 * spread, random)
        known = face_answers(self.album.faces[cuts[:, PICTURE].astype(int)], cuts)
        return self._batch_of(self._inputs(np.vstack([cuts, self._without_faces(96, random)]), random), count, known)

    def mine(self, predict: Predict, random: Generator) -> None:
        """Follow false proposals as the device does, to the place where they look most like a face."""
        cuts = np.vstack(
            [self._propose(random), self._on_scenery(160, random, (8, 150)), self._beside_faces(32, random)]
        )
        outputs, score = predict(self._inputs(cuts, random)), self.names.index("score")
        columns = [self.names.index(f"{point}_{axis}") for point in ("right_eye", "left_eye", "mouth") for axis in "xy"]
        marks = in_picture(cuts, outputs[:, columns].reshape(-1, 3, 2))
        mirrored = cuts[:, MIRRORED] > 0
        marks[mirrored] = marks[mirrored][:, [1, 0, 2]]
        followed = cuts.copy()
        followed[:, X:MIRRORED] = [place_of(*row) for row in marks.reshape(-1, 6)]
        followed = followed[cuts[:, PICTURE] >= len(self.album.faces)]  # beside a face, it may have found the face
        scores = np.concatenate([outputs[:, score], predict(self._inputs(followed, random))[:, score]])
        self._remember(np.vstack([cuts, followed])[np.argsort(-scores)[:48]])

    def _inputs(self, cuts: Array, random: Generator) -> list[Array]:
        return [cut_patches(self.album, cuts[:, None], self._layout.inputs[0], random)]


class EyeTask(Task):
    """For a network that sees both eyes, and perhaps the face."""

    def __init__(self, album: Album, layout: NetworkLayout, is_tracking: bool) -> None:
        super().__init__(album, [source.shape for source in layout.inputs], layout.outputs)
        self._layout = layout
        self._is_tracking = is_tracking
        # Tiny faces cannot teach fine detail, so the larger come up more often. So do those with no mouth to go by.
        faces = album.faces
        shares = np.digitize(faces["place"][:, 2], [0, 22, 36]) * (2 + (faces["masked"] == 1))
        self.pool = self.pool.repeat(shares // np.where(np.abs(faces["pose"][:, 0]) > 55, 2, 1))

    def batch(self, random: Generator) -> Batch:
        count, negatives = (256, 32) if self._is_tracking else (152, 8)
        true = self._on_faces(count, random)
        faces = self.album.faces[true[:, PICTURE].astype(int)]
        # How far the head has moved since the last look: not at all, a little, or too far for the eyes' patches.
        shares = [0.62, 0.22, 0.16] if self._is_tracking else [0.85, 0.15, 0]
        motion = random.choice([0.008, 0.04, 0.19], (count, 1), p=shares)
        cuts = shake(true, motion, 0.04 + motion / 3, 0.035 + motion / 2, random)
        first = cuts[:, MIRRORED].astype(int)
        sides = np.column_stack([first, 1 - first])  # a mirrored face's left eye stands as its right
        pupils = faces["points"][np.arange(count)[:, None], sides, PUPIL]
        astray = random.normal(0, 0.015, (count, 2, 2)) + random.normal(0, 0.012, (count, 1, 2))
        astray += random.normal(0, (0.05, 0.02), (count, 1, 2)) * (random.random((count, 1, 1)) < 0.12)  # a saccade
        eye_cuts = _eye_cuts(cuts, pupils + (cuts - true)[:, None, X:SIZE] + astray * true[:, SIZE, None, None])
        eye_cuts[-count // 3 :, :, SIZE] *= np.exp(random.normal(0, 0.1, (-(-count // 3), 1)))  # eyes differ in size
        cuts = shake(cuts, 0.025, 0, 0, random)
        known = face_answers(faces, cuts)
        # Some faces get a stranger's eye, so that each lid is judged by itself, as a wink needs.
        eyes = np.column_stack([faces, faces])
        swapped, slot = np.arange(count // 14), random.integers(2, size=count // 14)
        for array in (eyes, eye_cuts, sides):
            array[swapped, slot] = array[-1 - swapped, slot]
        known |= eye_answers(eyes, sides, eye_cuts, cuts)
        for name in ("gaze_yaw", "gaze_pitch"):
            np.asarray(known[name][1])[swapped] = 0
        empty = self._without_faces(negatives, random)
        inputs = self._inputs(np.vstack([cuts, empty]), np.vstack([eye_cuts, _usual_eye_cuts(empty)]), random)
        return self._batch_of(inputs, count, known)

    def mine(self, predict: Predict, random: Generator) -> None:
        if self._is_tracking:
            cuts = np.vstack([self._on_scenery(224, random, sizes=(12, 120)), self._beside_faces(32, random)])
            scores = predict(self._inputs(cuts, _usual_eye_cuts(cuts), random))[:, self.names.index("score")]
            self._remember(cuts[np.argsort(-scores)[:12]])

    def _inputs(self, cuts: Array, eye_cuts: Array, random: Generator) -> list[Array]:
        chosen = {"face": cuts[:, None], "eyes": eye_cuts}
        return [cut_patches(self.album, chosen[spec.on], spec, random) for spec in self._layout.inputs]


def _eye_cuts(cuts: Array, centres: Array) -> Array:
    """(n, 2, 6). The second eye is mirrored into a right one."""
    eye_cuts = np.stack([cuts, cuts], axis=1)
    eye_cuts[..., X:SIZE], eye_cuts[:, 1, MIRRORED] = centres, 1 - cuts[:, MIRRORED]
    return eye_cuts


def _usual_eye_cuts(cuts: Array) -> Array:
    return _eye_cuts(cuts, in_picture(cuts, USUAL_EYES))
