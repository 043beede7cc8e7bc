"""The ICT Face Model Light, cut down to the parts that are drawn."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge_eyes.errors import InputError
from edge_eyes_lab.arrays import Array

SKIN, MOUTH, SOCKET, TEETH, LEFT_EYE, RIGHT_EYE, LASHES = range(1, 8)
# Each part's first vertex in the published meshes. Gums, irises and the tear meshes are left out.
_PART_FROM = {
    0: SKIN, 11248: MOUTH, 13294: SOCKET, 14062: 0, 17039: TEETH, 21451: LEFT_EYE, 22221: 0, 23021: RIGHT_EYE,
    23791: 0, 25351: LASHES,
}  # fmt: skip
IDENTITY_MODES = 40
SIDED = (
    *("eyeBlink", "eyeLookDown", "eyeLookUp", "eyeLookIn", "eyeLookOut", "eyeSquint", "eyeWide", "cheekSquint"),
    *("cheekRaiser", "browDown", "browInnerUp", "browOuterUp", "mouthSmile", "mouthStretch"),
)
EXPRESSIONS = (*(f"{name}_{side}" for name in SIDED for side in "RL"), "jawOpen", "mouthFunnel")
# Among the usual 68 landmarks, for the right eye and the left: the outer corner, the upper lid, the inner, the lower.
EYE_OUTLINES = np.array([[36, 37, 38, 39, 40, 41], [45, 44, 43, 42, 47, 46]])


@dataclass(frozen=True)
class HeadModel:
    """Meshes are (x y z, vertices)."""

    neutral: Array
    identity: Array  # (modes, 3, vertices); weights are about N(0, 1)
    expressions: dict[str, Array]  # offsets for a weight of 1
    parts: Array  # of each vertex
    triangles: Array  # all but the lashes'
    lash_triangles: Array
    landmarks: Array  # the vertices of the usual 68 points


def load_head_model(path: Path) -> HeadModel:
    """Read ICT-FaceKit's FaceXModel folder, or the same repacked as one .npz file. Raises InputError."""
    try:
        stored = _read_meshes(path) if path.is_dir() else dict(np.load(path))
        neutral, offsets = stored["neutral"], dict(zip(stored["names"], stored["expression"], strict=True))
        parts = np.array([*_PART_FROM.values()])[np.searchsorted([*_PART_FROM], np.arange(len(neutral)), "right") - 1]
        kept = (parts > 0) & ((parts != TEETH) | (neutral[:, 2] > 8.3))  # back teeth never show
        number = np.cumsum(kept) - 1
        triangles = number[stored["triangles"][kept[stored["triangles"]].all(axis=1)]].astype(np.int32)

        def cut(meshes: Array) -> Array:
            return np.ascontiguousarray(np.swapaxes(meshes[..., kept, :], -1, -2), np.float32)

        is_lash = parts[kept][triangles[:, 0]] == LASHES
        return HeadModel(
            cut(neutral),
            cut(stored["identity"][:IDENTITY_MODES]),
            {name: cut(offsets[name]) for name in EXPRESSIONS},
            parts[kept],
            triangles[~is_lash],
            triangles[is_lash],
            number[stored["landmarks"]],
        )
    except (OSError, ValueError, KeyError, IndexError, TypeError, EOFError) as error:
        raise InputError(f"{path} is not the ICT face model: {type(error).__name__}: {error}") from error


def _read_meshes(folder: Path) -> dict[str, Array]:
    def rows(name: str, kind: str) -> list[list[str]]:
        lines = (folder / f"{name}.obj").read_text(encoding="utf-8").splitlines()
        return [line.split()[1:] for line in lines if line.startswith(f"{kind} ")]

    def mesh(name: str) -> Array:
        return np.array(rows(name, "v"), np.float32)[:, :3]

    neutral = mesh("generic_neutral_mesh")
    polygons = [[int(corner.split("/")[0]) - 1 for corner in row] for row in rows("generic_neutral_mesh", "f")]
    indices = json.loads((folder / "vertex_indices.json").read_text(encoding="utf-8"))
    return {
        "neutral": neutral,
        "triangles": np.array([(p[0], p[i], p[i + 1]) for p in polygons for i in range(1, len(p) - 1)]),
        "identity": np.array([mesh(f"identity{mode:03}") - neutral for mode in range(IDENTITY_MODES)]),
        "expression": np.array([mesh(name) - neutral for name in EXPRESSIONS]),
        "names": np.array(EXPRESSIONS),
        "landmarks": np.array(indices["idx_to_landmark_verts"]),
    }
