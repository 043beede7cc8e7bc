"""The networks of bundle format 1."""

from typing import NamedTuple

from edge_eyes.models.bundle import Bundle

NETWORKS = ("finder", "face", "coarse", "fine")

# Outputs. Points are (x, y) from the patch's centre along its own axes, in face sizes.
FINDER_SCORE, FINDER_SHIFT, FINDER_LOG_SIZE, FINDER_ROLL = 0, 1, 3, 4
FACE_SCORE, FACE_RIGHT_EYE, FACE_LEFT_EYE, FACE_MOUTH, FACE_YAW, FACE_PITCH = 0, 1, 3, 5, 7, 8
EYE_SCORE, EYE_PUPIL, EYE_OUTER, EYE_INNER, EYE_GAP, EYE_SHUT = 0, 1, 3, 5, 7, 8
OUTPUTS = {"finder": 5, "face": 9, "coarse": 9, "fine": 9}
BATCHES = {"finder": 1, "face": 1, "coarse": 2, "fine": 2}  # the right eye, then the left one mirrored

FINDER_STRIDE = 4
FINDER_DARK = 12.0  # added before the logarithm, so that noise in the shadows stays small


class PatchSpec(NamedTuple):
    """One network's preprocessing, as a bundle's manifest holds it."""

    rows: int
    columns: int
    width: float  # of the patch, in face sizes
    units: tuple[float, ...]  # what an output of 1 stands for; the networks answer within -1 to 1

    @property
    def input_shape(self) -> tuple[int, ...]:
        return self.rows, self.columns, 1


def view_of(bundle: Bundle, name: str) -> PatchSpec:
    stored = bundle.settings["views"][name]
    return PatchSpec(stored["rows"], stored["columns"], stored["width"], tuple(stored["units"]))


class Thresholds(NamedTuple):
    """Logits, as a bundle's manifest holds them."""

    propose: float  # the finder's, for a window to be looked at
    dismiss: float  # the face network's, below which it does not look again
    keep: float  # for a held face, or one that another detector found
    accept: float  # for a new face
    shut: float  # the eye networks', above which an eye is shut
