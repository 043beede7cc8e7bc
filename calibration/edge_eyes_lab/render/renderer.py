"""Draws a person in a pose, and says exactly what the picture shows."""

from typing import NamedTuple

import cv2
import numpy as np

from edge_eyes.picture import Picture
from edge_eyes_lab.arrays import Array, mix, ramp
from edge_eyes_lab.faces.directions import angles_of, direction, unrolled
from edge_eyes_lab.faces.portraits import WIDEST_LIP_GAP, Portrait
from edge_eyes_lab.render import head_model as parts
from edge_eyes_lab.render import spectacles
from edge_eyes_lab.render.eyes import eye_tones
from edge_eyes_lab.render.head_model import EYE_OUTLINES
from edge_eyes_lab.render.light import shade
from edge_eyes_lab.render.person import TEXTURE_SIDE, Casting, Person
from edge_eyes_lab.render.pose import Pose, rotation
from edge_eyes_lab.render.raster import FAR, rasterise, share_in_sight, vertex_normals

EYE_DISTANCE = 6.3
_PUPIL = np.array([3.16, 3.6, 9.3])  # the neutral head's left one
# Photographs are labelled by MediaPipe, and these match its conventions, as measured on rendered heads.
_LEVEL = rotation(0, 3.3)
_CORNERS_OUT = 0.025, 0.04  # the outer and inner corner, in eye widths
SHUT_READS, GAP_GAIN = 0.04, 1.07


class Framing(NamedTuple):
    width: int = 256
    height: int = 256
    x: float = 127.5  # the point between the eyes
    y: float = 104.0
    eye_distance: float = 68.0  # px, for a usual head that faces the camera


class _Camera(NamedTuple):
    """It looks at the point between the eyes."""

    framing: Framing
    distance: float

    @property
    def scale(self) -> float:
        return self.framing.eye_distance / EYE_DISTANCE

    def project(self, points: Array) -> Array:
        """(x y z, n) -> (column row z, n)"""
        zoom = float(self.scale * self.distance) / (float(self.distance) - points[2])
        return np.stack([self.framing.x + points[0] * zoom, self.framing.y - points[1] * zoom, points[2]])


def render(casting: Casting, person: Person, pose: Pose, backdrop: Picture, framing: Framing = Framing()) -> Portrait:  # noqa: B008
    """A grey picture of the person before the backdrop, which is stretched to fill it, with its labels."""
    model, camera = casting.model, _Camera(framing, person.distance)
    head = rotation(pose.yaw, pose.pitch) @ _LEVEL
    sight = head.T @ direction(pose.gaze_yaw, pose.gaze_pitch)
    mesh, lowered = _posed_mesh(casting, person, pose, *angles_of(sight))
    pivots = _eye_pivots(casting, person)
    middle = (pivots.mean(axis=0) + np.array([0, 0, person.eyes.lever]))[:, None].astype(np.float32)
    turned = head @ (mesh - middle)
    points = camera.project(turned)
    lit = shade(person.light, turned, vertex_normals(turned, model.triangles), model.triangles)
    picture = _behind(person, pose, backdrop, camera)
    depth = np.full(picture.shape, FAR, np.float32)
    part, lighting = _draw_skin(casting, person, lowered, points, lit, depth, picture)

    pupils = []
    for pivot, side, eyeball in zip(pivots - middle.T, (-1, 1), (parts.RIGHT_EYE, parts.LEFT_EYE), strict=True):
        yaw, pitch = angles_of(sight * person.eyes.focus - pivot * (1, 0, 0))
        axis = direction(yaw + side * person.eyes.kappa, pitch)
        pupil, at_rest = (
            camera.project(head @ (pivot + person.eyes.lever * a)[:, None]) for a in (axis, direction(0, 0))
        )
        pupils.append((at_rest if (pose.right_shut, pose.left_shut)[side > 0] > 0.9 else pupil)[:2, 0])
        _draw_eye(person, part == eyeball, pupil[:2, 0], head @ axis, camera.scale, lighting, picture)
    _draw_lashes(casting, person, points, depth, picture)
    outlines = model.landmarks[EYE_OUTLINES]
    hidden = _hidden(share_in_sight(points[:, outlines.ravel()], depth, 1.0).reshape(2, -1).mean(axis=1), pose)
    if person.spectacles:
        _draw_spectacles(person.spectacles, camera.project(head @ person.spectacles.corners), depth, picture)
        hidden = np.where(hidden == 1, 1, np.maximum(hidden, person.spectacles.hidden))

    outer, upper, upper_too, inner, lower, lower_too = points[:2, outlines].transpose(2, 1, 0)
    outer, inner = outer + _CORNERS_OUT[0] * (outer - inner), inner + _CORNERS_OUT[1] * (inner - outer)
    lips = points[:2, model.landmarks[[48, 54]]].T
    marks = np.stack([np.array(pupils), outer, inner, (upper + upper_too) / 2, (lower + lower_too) / 2, lips], axis=1)
    gaps, shut = _lids(turned[:, outlines], np.array([pose.right_shut, pose.left_shut]))
    picture = cv2.GaussianBlur(picture, (3, 3), 0.55)  # the triangles' edges are hard
    portrait = Portrait(
        np.asarray(picture.clip(0, 255), np.uint8),
        marks.astype(np.float64),
        pose=np.array([pose.yaw, pose.pitch]),
        gaze=np.array([pose.gaze_yaw, pose.gaze_pitch]),
        gaps=gaps,
        shut=shut,
        hidden=hidden,
        mouth_open=np.nan if person.masked else min(pose.mouth_open, 1),
        masked=float(person.masked),
        rendered=True,
    )
    return _rolled(portrait, pose.roll, framing) if pose.roll else portrait


def _posed_mesh(casting: Casting, person: Person, pose: Pose, eye_yaw: float, eye_pitch: float) -> tuple[Array, Array]:
    """The mesh with its expression, and how far each vertex of the upper lids has come down, from 0 to 1."""
    model, mesh = casting.model, person.mesh.copy()
    lowered = np.zeros(mesh.shape[1], np.float32)

    def move(name: str, weight: float) -> None:
        if abs(weight) > 0.01:
            np.add(mesh, float(weight) * model.expressions[name], out=mesh)

    def gap_in(offsets: Array, outline: Array) -> float:
        return float(offsets[1, outline[1:3]].mean() - offsets[1, outline[4:]].mean())

    down, up = max(-eye_pitch, 0) / person.eyes.lid_follows, max(eye_pitch, 0) / person.eyes.lid_follows * 1.3
    for side, sign, shut, outline in zip("RL", (-1, 1), pose[5:7], model.landmarks[EYE_OUTLINES], strict=True):
        blink = model.expressions[f"eyeBlink_{side}"]
        width = float(np.linalg.norm(mesh[:, outline[0]] - mesh[:, outline[3]]))
        move(f"eyeSquint_{side}", person.eyes.lower_lid)
        rest = ((person.open_gap - SHUT_READS) / GAP_GAIN * width - gap_in(mesh, outline)) / gap_in(blink, outline)
        squint = pose.squint * (1 + shut * abs(pose.right_shut - pose.left_shut))
        weights = {
            "eyeBlink": max(rest, 0),
            "eyeWide": min(max(-rest, 0) * 2.5, 1),
            "eyeLookDown": down * (1 - 0.7 * shut),
            "eyeLookUp": up * (1 - shut),
            "eyeLookIn": max(-sign * eye_yaw, 0) / 45,
            "eyeLookOut": max(sign * eye_yaw, 0) / 45,
            "eyeSquint": 0.7 * squint - 0.25 * down * (1 - shut),
            "cheekSquint": 0.4 * squint,
            "cheekRaiser": 0.3 * pose.smile,
            "browDown": max(-pose.brows, 0) + 0.3 * squint * shut,
            "browInnerUp": max(pose.brows, 0),
            "browOuterUp": max(pose.brows, 0),
            "mouthSmile": 0 if person.masked else pose.smile,
        }
        for name, weight in weights.items():
            move(f"{name}_{side}", weight)
        closing = shut * (gap_in(mesh, outline) + 0.05) / -gap_in(blink, outline)
        move(f"eyeBlink_{side}", closing)
        travel = float(np.clip(closing + 0.8 * weights["eyeLookDown"], 0, 1))
        lowered += casting.upper_lid * (sign * model.neutral[0] > 0) * min(1.6 * travel, 1)
        # On some heads the eyeball would poke through a lowered lid.
        mesh[2, model.parts == (parts.RIGHT_EYE if side == "R" else parts.LEFT_EYE)] -= 0.05 + 0.25 * travel
    if not person.masked:
        lips, size = model.landmarks[[62, 66]], EYE_DISTANCE
        wanted = pose.mouth_open * WIDEST_LIP_GAP * size
        move("mouthFunnel", pose.funnel * min(wanted / 2, 1))
        jaw = model.expressions["jawOpen"][1, lips]
        move("jawOpen", max(wanted - (mesh[1, lips[0]] - mesh[1, lips[1]]), 0) / (jaw[0] - jaw[1]))
    return mesh, lowered


def _eye_pivots(casting: Casting, person: Person) -> Array:
    """(right and left, 3): where the eyes turn."""
    pivots, (outwards, up) = [], person.eyes.rests_at
    for side, eyeball in ((-1, parts.RIGHT_EYE), (1, parts.LEFT_EYE)):
        moved = (person.mesh - casting.model.neutral)[:, casting.model.parts == eyeball].mean(axis=1)
        pivots.append(moved + (_PUPIL + np.array([outwards, up, -person.eyes.lever])) * (side, 1, 1))
    return np.array(pivots)


def _behind(person: Person, pose: Pose, backdrop: Picture, camera: _Camera) -> Array:
    size = camera.framing[:2]
    picture = cv2.resize(backdrop, size).astype(np.float32) * float(person.light.backdrop_gain)
    if person.long_hair:
        length, half_width = person.long_hair
        x, y, _ = camera.project(rotation(pose.yaw, pose.pitch) @ np.array([[0], [0], [-10.0]]))[:, 0]
        outline = np.zeros(picture.shape, np.uint8)
        extent = np.array([2 * half_width, length + 11]) * camera.scale * 0.88
        cv2.ellipse(outline, ((x, y + (length - 11) / 2 * camera.scale), tuple(extent), 0), (1,), -1)
        np.copyto(picture, cv2.resize(person.texture[:TEXTURE_SIDE], size) * 0.8, where=outline > 0)
    return np.asarray(picture)


def _draw_skin(
    casting: Casting, person: Person, lowered: Array, points: Array, lit: Array, depth: Array, picture: Array
) -> tuple[Array, Array]:
    """Returns each pixel's part and lighting."""
    share = person.photo_share * (1 - 0.85 * lowered)
    paint = mix(person.paint, person.lid_paint, lowered > 0) * (1 - share)
    # Lashes lie thick along a lowered lid's edge, where the photograph has none.
    lash_line = ramp(person.eyes.lash_line - casting.from_lid_edge, 0.12) * np.minimum(0.4 + 2 * lowered.max(), 1)
    lash_line *= float(person.eyes.lash_density) * casting.lid_middle
    share, paint = share * (1 - lash_line), mix(paint, person.eyes.black, lash_line)
    # The photograph has its own shading, from the front.
    share /= 0.75 + 0.25 * np.maximum(casting.normals[2], 0)
    values = np.vstack(
        [person.in_photo, person.in_texture, share, paint, person.hair, person.cloth, lit], dtype=np.float32
    )
    drawn = np.zeros((len(values), *picture.shape), np.float32)
    vertex = rasterise(points, casting.model.triangles, values, False, depth, drawn)
    photo_x, photo_y, across, down, share, paint, hair, cloth, lighting = drawn
    skin = cv2.remap(person.photo, photo_x, photo_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) * share + paint
    skin = mix(skin, cv2.remap(person.texture, across, down, cv2.INTER_NEAREST), hair)
    if person.masked:
        skin = mix(skin, cv2.remap(person.texture, across, down + TEXTURE_SIDE, cv2.INTER_NEAREST), ramp(cloth, 0.15))
    np.copyto(picture, skin * lighting, where=vertex >= 0)
    return np.where(vertex >= 0, casting.model.parts[vertex], 0), lighting


def _draw_eye(
    person: Person, opening: Array, pupil: Array, axis: Array, scale: float, lighting: Array, picture: Array
) -> None:
    left, top, width, height = cv2.boundingRect(opening.view(np.uint8))
    if width:
        top, left = max(top - 6, 0), max(left - 6, 0)
        window = slice(top, top + height + 12), slice(left, left + width + 12)
        opening = opening[window]
        rows, columns = np.nonzero(opening)
        offsets = np.stack([columns + left - pupil[0], pupil[1] - rows - top]) / scale
        light = mix(lighting[window].mean(), lighting[window][opening], 0.4)
        picture[window][opening] = eye_tones(person.eyes, opening, offsets, axis, scale) * light


def _draw_lashes(casting: Casting, person: Person, points: Array, depth: Array, picture: Array) -> None:
    eyes, is_lower = person.eyes, casting.model.neutral[1] < 3.2
    density = np.clip(1.15 - casting.along_lash / eyes.lash_length, 0, 1) * eyes.lash_density * (1 - 0.7 * is_lower)
    cover = np.zeros((1, *picture.shape), np.float32)
    rasterise(points, casting.model.lash_triangles, density[None].astype(np.float32), True, depth - 0.05, cover)
    picture += (eyes.black - picture) * cv2.GaussianBlur(cover[0], (3, 3), 0.7)


def _draw_spectacles(pair: spectacles.Spectacles, corners: Array, depth: Array, picture: Array) -> None:
    pieces = spectacles.TRIANGLES.reshape(-1, 2, 3)
    for triangles in sorted(pieces, key=lambda piece: corners[2, piece].mean()):
        places = np.full((2, *picture.shape), -9, np.float32)
        in_sight = rasterise(corners, triangles, pair.in_sheet, True, depth - 0.4, places) >= 0
        left, top, width, height = cv2.boundingRect(in_sight.view(np.uint8))
        if width:
            window = slice(top, top + height), slice(left, left + width)
            drawn = cv2.remap(pair.sheet, places[0][window], places[1][window], cv2.INTER_LINEAR, borderValue=(1, 0))
            picture[window] = picture[window] * drawn[..., 0] + drawn[..., 1]


def _hidden(in_sight: Array, pose: Pose) -> Array:
    """The nose, or the curve of the face, hides the far eye."""
    away = pose.yaw * np.array([-1, 1])
    return np.where((in_sight < 0.3) | (away > 66), 1, np.where((in_sight < 0.7) | (away > 50), np.nan, 0))


def _lids(outlines: Array, closure: Array) -> tuple[Array, Array]:
    """Each eye's gap as photographs are labelled, and whether it is shut, from outlines (3, eyes, 6)."""
    height = outlines[1, :, 1:3].mean(axis=1) - outlines[1, :, 4:].mean(axis=1)
    seen = np.maximum(height, 0) / np.linalg.norm(outlines[..., 0] - outlines[..., 3], axis=0)
    # An open eye that shows no iris teaches nothing: calling it open would silence an alarm.
    shut = np.where(closure > 0.1, np.clip((0.12 - seen) / 0.07, 0, 1), np.where(seen > 0.09, 0, np.nan))
    return SHUT_READS + GAP_GAIN * seen, np.where(closure > 0.9, 1, shut)


def _rolled(portrait: Portrait, degrees: float, framing: Framing) -> Portrait:
    turn = cv2.getRotationMatrix2D((framing.x, framing.y), -degrees, 1)
    portrait.picture = np.asarray(cv2.warpAffine(portrait.picture, turn, framing[:2], borderMode=cv2.BORDER_REPLICATE))
    portrait.points = portrait.points @ turn[:, :2].T + turn[:, 2]
    portrait.pose, portrait.gaze = (unrolled(angles, -np.radians(degrees)) for angles in (portrait.pose, portrait.gaze))
    return portrait
