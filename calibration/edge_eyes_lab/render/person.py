"""All that stays the same while a head moves: its shape, skin, hair, eyes, what it wears, and the light."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from edge_eyes.picture import Picture
from edge_eyes_lab.arrays import Array, mix, ramp, smooth_noise
from edge_eyes_lab.faces.covers import cloth_pattern
from edge_eyes_lab.faces.portraits import Photo
from edge_eyes_lab.render import head_model as parts
from edge_eyes_lab.render.eyes import Eyes, random_eyes
from edge_eyes_lab.render.head_model import EYE_OUTLINES, HeadModel
from edge_eyes_lab.render.light import Light, random_light, share_lit
from edge_eyes_lab.render.raster import vertex_normals
from edge_eyes_lab.render.spectacles import Spectacles, random_spectacles

# The labelled points that pin a photograph to the mesh, as means of two of the 68 landmarks.
_PINS = {
    "right_outer": (36, 36), "left_outer": (45, 45), "right_inner": (39, 39), "left_inner": (42, 42),
    "right_upper": (37, 38), "left_upper": (43, 44), "right_lower": (40, 41), "left_lower": (46, 47),
    "right_mouth": (48, 48), "left_mouth": (54, 54), "right_cheek": (0, 1), "left_cheek": (15, 16),
    "nose": (30, 30), "chin": (8, 8),
}  # fmt: skip
PINNED = (*_PINS, "forehead")
_FOREHEAD = (0, 9.3)
TEXTURE_SIDE = 192


class Outfit(NamedTuple):
    spectacles: bool = False
    dark_lenses: bool = False
    mask: bool = False
    veil: bool = False
    infrared: bool = False


def random_outfit(random: Generator) -> Outfit:
    lenses, cloth = random.random(2)
    return Outfit(lenses < 0.33, lenses < 0.09, cloth < 0.13, cloth < 0.02, random.random() < 0.14)


@dataclass(frozen=True)
class Person:
    """Arrays have a value for each vertex, unless they are pictures."""

    mesh: Array
    photo: Array
    in_photo: Array  # (2, vertices)
    photo_share: Array
    paint: Array  # the tone where the photograph is not used
    lid_paint: float  # a lowered lid's, which no open-eyed photograph shows
    texture: Array  # hair above, cloth below
    in_texture: Array
    hair: Array  # the share of each vertex that the hair's texture covers
    cloth: Array  # above 0 under a mask or veil
    long_hair: tuple[float, float] | None  # how far it hangs, and its half width
    open_gap: float  # between the lids, over the eye's width
    eyes: Eyes
    spectacles: Spectacles | None
    light: Light
    distance: float  # from the camera
    masked: bool


class Casting:
    """Makes people from one head model."""

    def __init__(self, model: HeadModel) -> None:
        self.model = model
        x, y, z = model.neutral
        pins = np.vstack([model.neutral[:2, model.landmarks[[*_PINS.values()]]].mean(axis=2).T, _FOREHEAD])
        self._to_photo = _thin_plate_weights(pins, np.column_stack([x.clip(-6.5, 6.5), y.clip(-7.8, 10)]))
        self.normals = vertex_normals(model.neutral, model.triangles)
        self._is_skin = model.parts == parts.SKIN
        self._around = np.arctan2(x, z - 1)  # radians from the nose
        self._ear = ramp(1 - np.hypot((y - 1.6) / 4.2, (z - 0.4) / 3.2), 0.2) * ramp(np.abs(x) - 7.3, 0.5)
        lowered = model.expressions["eyeBlink_R"][1] + model.expressions["eyeBlink_L"][1]
        edge = model.neutral[:, model.landmarks[EYE_OUTLINES[1, 3::-1]]]
        above_edge = y - np.interp(np.abs(x), edge[0], edge[1])
        self.upper_lid = np.clip(-lowered / 0.3, 0, 1) * ramp(above_edge.astype(np.float32) - 0.1, 0.16) * self._is_skin
        self.from_lid_edge = np.abs(above_edge).astype(np.float32)
        self.lid_middle = np.clip(-lowered / 0.25, 0, 1) * self._is_skin
        lashes, skin = model.neutral[:, model.parts == parts.LASHES], model.neutral[:, (lowered != 0) & self._is_skin]
        self.along_lash = np.zeros_like(x)
        self.along_lash[model.parts == parts.LASHES] = np.linalg.norm(lashes[..., None] - skin[:, None], axis=0).min(1)
        self._nostrils = (np.abs(x) < 1.6) * (np.abs(y) < 1.6) * (z > 8) * ramp(0.2 - _openness(model), 0.3)
        self._eye_region = ramp(1 - np.hypot((np.abs(x) - 3.15) / 2.4, (y - 3.6) / 1.9), 0.6) * (z > 6)

    def person(self, photo: Photo, outfit: Outfit, scenery: Picture, random: Generator) -> Person:
        model = self.model
        x, y, z = model.neutral
        picture, pins = photo.picture(), photo.points(PINNED)
        tones = _in_infrared(picture, random) if outfit.infrared else picture.astype(np.float32)
        tones *= min(1, 150 / (_tones_of(tones, pins)[0] + 1))  # room for the lamp
        skin, dark = _tones_of(tones, pins)
        mesh = model.neutral + np.tensordot(random.standard_normal(len(model.identity), np.float32), model.identity, 1)
        mesh[1] += np.maximum(2 - y, 0) * random.uniform(-0.02, 0.16)  # the model has only adults' long faces
        mesh[1, model.parts == parts.TEETH] -= random.uniform(0, 0.4)  # the upper ones show on some people
        hair, hair_depth = self._hair(outfit.veil or random.random() < 0.04, random)
        mesh += self.normals * hair_depth
        cloth = self._cloth(outfit, mesh, random) if outfit.mask else np.full_like(x, -1)
        # The photograph shows only the front of the face.
        front = ramp(z - random.uniform(4.5, 6.5), 3) * ramp(y + 8.2, 1.5) * self._is_skin
        paint = np.full_like(x, skin * random.uniform(0.7, 0.95))
        paint = mix(paint, float(random.uniform(10, 230)), ramp(-random.uniform(10, 14) - y - 0.2 * z, 0.8))  # a collar
        throat = dark * random.uniform(0.2, 1) + skin * random.uniform(0, 1.1) * ramp(-3.2 - y, 1.5) * ramp(
            z - random.uniform(2, 7), 5
        )
        paint = np.where(model.parts == parts.MOUTH, throat, paint)
        paint[model.parts == parts.SOCKET] = skin * 0.6
        paint = mix(
            paint, skin * random.uniform(0.3, 1.5) * ramp(z - random.uniform(8, 9.5), 2.6), model.parts == parts.TEETH
        )
        front, paint = front * (1 - self._nostrils), mix(paint, dark, self._nostrils)
        hair_tone = dark + (skin * 1.2 - dark) * random.random() ** (1 if outfit.infrared else 3)
        strands = smooth_noise((TEXTURE_SIDE,) * 2, (int(random.integers(4, 40)), 64), random) * random.uniform(0, 0.3)
        strands = (hair_tone + 8) * (1 + strands + 0.25 * smooth_noise(strands.shape, (5, 7), random))
        fabric = cloth_pattern(strands.shape, skin, scenery, random)
        width = np.linalg.norm(pins[0:2] - pins[2:4], axis=1).mean()
        gap = np.linalg.norm(pins[4:6] - pins[6:8], axis=1).mean() / width
        return Person(
            mesh.astype(np.float32),
            tones,
            (self._to_photo @ pins.astype(np.float32)).T,
            front.astype(np.float32),
            paint.astype(np.float32),
            skin * random.uniform(0.6, 1.0),
            np.vstack([fabric if outfit.veil else strands, fabric]).astype(np.float32),
            (np.stack([self._around / 6.4 + 0.5, (15 - y) / 35]) * TEXTURE_SIDE).astype(np.float32),
            hair.astype(np.float32),
            cloth.astype(np.float32),
            (random.uniform(4, 22), random.uniform(8, 11.5)) if outfit.veil or random.random() < 0.35 else None,
            float(np.clip(gap * random.normal(1.05, 0.08), 0.23, 0.46)),
            random_eyes(skin, dark, outfit.infrared, random),
            random_spectacles(outfit.dark_lenses, skin, scenery, random) if outfit.spectacles else None,
            random_light(outfit.infrared, random),
            random.uniform(35, 80) if random.random() < 0.6 else random.uniform(80, 250),
            outfit.mask,
        )

    def _hair(self, is_scarf: bool, random: Generator) -> tuple[Array, Array]:
        """Each vertex's share of hair, and how far that lifts it."""
        y, turn = self.model.neutral[1], np.abs(self._around)
        over_ears = is_scarf or random.random() < 0.35
        fringe, temple = random.uniform(5.5, 13), random.uniform(0.75, 1.1)
        below = (
            [-20, -20, -20] if is_scarf else random.uniform(-12, 0, 3) if over_ears else [random.uniform(0, 4), 4, -4]
        )
        line = np.interp(turn, [0, temple - 0.25, temple, temple + 0.2, 1.6, 2.3], [fringe, fringe, 5.5, *below])
        ragged = np.interp(self._around, np.linspace(-3.2, 3.2, 70), random.normal(0, random.uniform(0, 0.7), 70))
        inside = (y - line + ragged + random.normal(0, 1.2) * np.sin(self._around)).astype(np.float32)
        share = ramp(inside, random.uniform(0.5, 2)) * self._is_skin * (1 if over_ears else 1 - self._ear)
        share *= (1 - self._eye_region) * (is_scarf or random.random() < 0.93)
        return share, share * ramp(inside - 1.2, 3) * (1 - self._ear) * random.uniform(0.1, 2.2)

    def _cloth(self, outfit: Outfit, mesh: Array, random: Generator) -> Array:
        """Stretch the mesh from the nose to the chin as a mask does. Returns how far within its edge each vertex is."""
        x, y, z = self.model.neutral
        top = random.uniform(1.0, 2.9) - random.uniform(0.05, 0.3) * np.abs(x)
        back = -9 if outfit.veil else random.uniform(2, 5.5)
        inside = np.minimum(np.minimum(top - y, z - back), y + (30 if outfit.veil else 9))
        strap = random.uniform(0, 0.3) - np.abs(np.abs(y + 2 - 0.35 * (6 - z)) - 2.3)
        inside = np.maximum(inside, np.minimum(strap, np.minimum(z, 6 - z)))
        nose, chin = mesh[2, self.model.landmarks[[30, 8]]]
        ridge = np.interp(
            y, [-9, -7.5, -3, 0.4, 3], [chin - 1.5, chin + 0.4, nose + random.uniform(-0.5, 1), nose, nose - 2]
        )
        taut = ridge + 0.2 - random.uniform(0.26, 0.34) * np.abs(x) ** 1.6
        mesh[2] += np.maximum(taut - mesh[2], 0) * ramp(inside - 0.7, 1.4) * ramp(z - 6.5, 3) * self._is_skin
        return np.asarray(np.where(self._is_skin | (y < 0), inside, -1))


def can_be_worn(photo: Photo) -> bool:
    """Whether the face is square to the camera and at rest, with nothing on it that would be baked into the skin."""
    yaw, pitch, doubt, lip_gap, hidden, glasses = (
        *photo.values("yaw", "pitch"),
        *photo.values("doubt", "lip_gap", "hidden", "glasses", absent=0),
    )
    is_square = abs(yaw) < 13 and abs(pitch + 3) < 14 and doubt < 0.04
    is_bare = hidden == 0 and glasses != 1 and not lip_gap > 0.07
    return bool(
        is_square and is_bare and np.isfinite(photo.points(PINNED)).all() and photo.labelled().gaps.min() > 0.21
    )


def _openness(model: HeadModel) -> Array:
    """The share of directions, from ahead and below, from which each vertex can be seen."""
    views = [(yaw, pitch) for yaw in (-50, 0, 50) for pitch in (-60, -25, 10)]
    return np.asarray(np.mean([share_lit(model.neutral, model.triangles, *view) for view in views], axis=0))


def _thin_plate_weights(pins: Array, points: Array) -> Array:
    """(points, pins): how each point follows the pins when they are moved."""

    def basis(places: Array) -> Array:
        squares = ((places[:, None] - pins) ** 2).sum(axis=2)
        return np.column_stack([squares * np.log(squares + 1e-9), np.ones(len(places)), places])

    count = len(pins)
    system = np.zeros((count + 3, count + 3))
    system[:count] = basis(pins) + 0.02 * np.eye(count, count + 3)
    system[count:, :count] = system[:count, count:].T
    return np.asarray(basis(points) @ np.linalg.inv(system)[:, :count], np.float32)


def _in_infrared(picture: Picture, random: Generator) -> Array:
    """Every skin is pale and smooth there."""
    tones = cv2.GaussianBlur(picture, (0, 0), random.uniform(0.5, 1.3)).astype(np.float32) + 5
    return np.asarray(120 * (tones / np.median(tones)) ** random.uniform(0.3, 0.8), np.float32)


def _tones_of(picture: Array, pins: Array) -> tuple[float, float]:
    """The cheeks' tone, and the darkest about the eyes."""
    (x, y), apart = pins[4:8].mean(axis=0).tolist(), float(np.linalg.norm(pins[4] - pins[5]))
    cheeks = cv2.getRectSubPix(picture, (int(1.2 * apart), 8), (x, y + 0.35 * apart))
    eyes = cv2.getRectSubPix(picture, (int(1.3 * apart), 12), (x, y))
    return float(np.median(cheeks)), float(np.percentile(eyes, 1))
