"""One look: sample a network's patches, run it, and move the landmarks to its answer."""

import math

import numpy as np
from numpy.typing import NDArray

from edge_eyes.methods.geometry import angle_of, length_of, place_of, wrapped
from edge_eyes.methods.landmarks import EYE, LANDMARKS, Landmarks
from edge_eyes.picture import Picture
from edge_eyes.runtime.jit import PIXELS, Record, array_of, entry, inner, linked, record
from edge_eyes.runtime.memory import bytes_at, fields_of, floats_at, records_at
from edge_eyes.runtime.objects import call
from edge_eyes.runtime.sampling import prefetch_patch, quantise, sample_faint_patch, standardise
from edge_eyes.runtime.unfolding import unfold

Records = NDArray[np.void]

# One patch of an input tensor.
FACE, RIGHT_EYE, LEFT_EYE = range(3)
PATCH = record(
    on=int,  # one of the three above
    rows=int,
    columns=int,
    step=float,  # between columns, in face sizes
    floor=float,
    faint=float,
    unfolded=bool,
    scale=float,  # the tensor's
    zero_point=float,
    tensor=int,  # the address of the patch's bytes in it
    scratch=int,  # the address of rows * columns float32
    spare=int,  # and of as many more
)
# One value of the output tensor.
OUTPUT = record(field=int, gain=float)  # its place among the ANSWER's fields, and what one int8 step adds to that
# A network's outputs by name, in real units. Those that it lacks are NaN.
ANSWER = record(
    score=float,
    right_eye_x=float,
    right_eye_y=float,
    left_eye_x=float,
    left_eye_y=float,
    mouth_x=float,
    mouth_y=float,
    yaw=float,
    pitch=float,
    gaze_yaw=float,
    gaze_pitch=float,
    mouth_open=float,
    mouth_seen=float,
    right=EYE,
    left=EYE,
)
# How a look is taken, and what is made of its answer.
LOOK = record(
    patches=int,  # the address of the network's PATCH records
    patch_count=int,
    outputs=int,  # of its OUTPUT records
    output_count=int,
    tensor=int,  # of its output tensor
    invoke=int,  # the id of the function that runs it
    zoom=float,
    points=float,  # these four are the weights of a layout's Look
    lids=float,
    pose=float,
    gaze=float,
    shut_above=float,
    least_score=float,  # below which the answer is ignored, but for its score
    hidden_score=float,  # the most that is returned as the score while an eye is hidden
    reach=float,  # in face sizes; pupils are not believed if the whole face says that the eyes are further off
    predicts=bool,  # the landmarks first move on at their velocity
    scores=bool,  # the answer's score becomes theirs
    afresh=bool,  # what this network does not give becomes unknown
    answer=ANSWER,
)

STILL_SPEED = 0.02  # face sizes a frame; anything slower is as likely noise
SUDDEN = 10.0  # times the last frame's speed
MOMENTUM = 0.85  # the share of its last step that a face is expected to move again
SEEN_SPAN = 4.0  # logits, over which an eye's place passes from the face's estimate to the pupil's

_patches_at, _outputs_at = records_at(PATCH), records_at(OUTPUT)


@inner
def _predict(face: Record) -> None:
    face.vouched_frames -= 1
    # One step from rest may be a jump, which does not go on.
    speed = math.sqrt(face.velocity_x**2 + face.velocity_y**2)
    is_moving, face.last_speed = STILL_SPEED * face.size < speed < SUDDEN * face.last_speed, speed
    across, down = (MOMENTUM * face.velocity_x, MOMENTUM * face.velocity_y) if is_moving else (0.0, 0.0)
    face.x, face.y, face.velocity_x, face.velocity_y = face.x + across, face.y + down, across, down
    face.right.pupil_x, face.right.pupil_y = face.right.pupil_x + across, face.right.pupil_y + down
    face.left.pupil_x, face.left.pupil_y = face.left.pupil_x + across, face.left.pupil_y + down


@inner
def _line_of(face: Record, patch: Record, zoom: float) -> tuple[float, float, float, float]:
    """A patch's centre, and the step between its columns."""
    eye = face.left if patch.on == LEFT_EYE else face.right
    x, y = (face.x, face.y) if patch.on == FACE else (eye.pupil_x, eye.pupil_y)
    step = patch.step * (face.size * zoom)
    return x, y, step * math.cos(face.roll), step * math.sin(face.roll)


@entry(array_of(LOOK), PIXELS, array_of(LANDMARKS))
def sample_inputs(looks: Records, pixels: Picture, landmarks: Landmarks) -> None:
    """Fill a network's input tensors from pixels (height, width, channels), around the landmarks."""
    look, face = looks[0], landmarks[0]
    patches = _patches_at(look.patches, (look.patch_count,))
    if look.predicts:
        _predict(face)
        for patch in patches:
            x, y, step_x, step_y = _line_of(face, patch, look.zoom)
            prefetch_patch(pixels, x, y, step_x, step_y, patch.rows, patch.columns)
    for patch in patches:
        x, y, step_x, step_y = _line_of(face, patch, look.zoom)
        shape, size = (patch.rows, patch.columns), patch.rows * patch.columns
        values, spare = floats_at(patch.scratch, shape), floats_at(patch.spare, shape)
        sample_faint_patch(pixels, x, y, step_x, step_y, patch.on == LEFT_EYE, patch.faint, values, spare)
        standardise(values, patch.floor)
        stored = bytes_at(patch.spare if patch.unfolded else patch.tensor, (size,))
        quantise(floats_at(patch.scratch, (size,)), patch.scale, patch.zero_point, stored)
        if patch.unfolded:
            unfold(bytes_at(patch.spare, shape), patch.tensor)


@inner
def _blend(known: float, answer: float, weight: float) -> float:
    if weight == 0 or math.isnan(answer):
        return known
    return answer if weight == 1 or math.isnan(known) else known + weight * (answer - known)


@inner
def _blend_point(x: float, y: float, answer: complex, weight: float) -> tuple[float, float]:
    return _blend(x, answer.real, weight), _blend(y, answer.imag, weight)


@inner
def _forget(face: Record) -> None:
    face.yaw = face.pitch = face.gaze_yaw = face.gaze_pitch = face.mouth_open = face.mouth_seen = math.nan


@inner
def _apply_eye(
    said: Record, look: Record, side: float, axis: complex, rough: complex, is_far: bool, eye: Record
) -> tuple[complex, float]:
    """Returns the pupil as answered, and how far in pixels the eye's patch was off, if that matters.

    `rough` is where the face's patch puts the eye, or NaN. It stands in for a pupil that is hidden or out of reach.
    """
    centre = complex(eye.pupil_x, eye.pupil_y)
    pupil, off = rough, 0.0
    if not math.isnan(said.pupil_x):
        pupil = centre + complex(side * said.pupil_x, said.pupil_y) * axis
        outer = centre + complex(side * said.outer_x, said.outer_y) * axis
        inner = centre + complex(side * said.inner_x, said.inner_y) * axis
        trust = 0.0 if is_far else min(max(0.5 + said.seen / SEEN_SPAN, 0.0), 1.0)
        shift = 0j if math.isnan(rough.real) else (1 - trust) * (rough - pupil)
        off = trust * length_of(pupil - centre)
        pupil += shift
        eye.outer_x, eye.outer_y = _blend_point(eye.outer_x, eye.outer_y, outer + shift, look.points)
        eye.inner_x, eye.inner_y = _blend_point(eye.inner_x, eye.inner_y, inner + shift, look.points)
        eye.gap, eye.seen = _blend(eye.gap, said.gap, look.lids), _blend(eye.seen, said.seen, look.lids)
        eye.shut = _blend(eye.shut, said.shut - look.shut_above, look.lids)
    eye.pupil_x, eye.pupil_y = _blend_point(eye.pupil_x, eye.pupil_y, pupil, look.points)
    return pupil, off


@inner
def _apply_angles(answer: Record, look: Record, turn: complex, face: Record) -> None:
    face.yaw, face.pitch = _blend(face.yaw, answer.yaw, look.pose), _blend(face.pitch, answer.pitch, look.pose)
    if not math.isnan(answer.mouth_open):
        face.mouth_open = _blend(face.mouth_open, min(max(answer.mouth_open, 0.0), 1.0), look.pose)
        face.mouth_seen = _blend(face.mouth_seen, answer.mouth_seen, look.pose)
    if not math.isnan(answer.gaze_yaw):
        yaw, pitch = math.radians(answer.gaze_yaw), math.radians(answer.gaze_pitch)
        sideways = complex(math.cos(pitch) * math.sin(yaw), -math.sin(pitch)) * turn  # right, and down
        ahead = math.cos(pitch) * math.cos(yaw)
        face.gaze_yaw = _blend(face.gaze_yaw, math.degrees(angle_of(ahead, sideways.real)), look.gaze)
        upwards = angle_of(length_of(complex(sideways.real, ahead)), -sideways.imag)
        face.gaze_pitch = _blend(face.gaze_pitch, math.degrees(upwards), look.gaze)


@inner
def _apply_place(right: complex, left: complex, mouth: complex, weight: float, face: Record) -> float:
    """Returns how far the answered place is from the known one, in face sizes."""
    x, y, size, roll = place_of(right.real, right.imag, left.real, left.imag, mouth.real, mouth.imag)
    across, down, turned = x - face.x, y - face.y, wrapped(roll - face.roll)
    moved = max(math.sqrt(across**2 + down**2 + (size - face.size) ** 2) / face.size, 0.7 * abs(turned))
    face.velocity_x, face.velocity_y = face.velocity_x + weight * across, face.velocity_y + weight * down
    face.x, face.y = _blend_point(face.x, face.y, complex(x, y), weight)
    face.size, face.roll = max(_blend(face.size, size, weight), 1.0), roll - (1 - weight) * turned
    return float(moved)


@inner
def _apply_answer(look: Record, face: Record) -> float:
    """Move the landmarks to `look.answer`. Returns how far off they were, in face sizes; infinite if it is ignored."""
    answer = look.answer
    if look.scores:
        face.score = answer.score
    if answer.score < look.least_score:
        return math.inf
    if look.afresh:
        _forget(face)
    size, centre, turn = face.size, complex(face.x, face.y), complex(math.cos(face.roll), math.sin(face.roll))
    axis = size * look.zoom * turn
    right = centre + complex(answer.right_eye_x, answer.right_eye_y) * axis
    left = centre + complex(answer.left_eye_x, answer.left_eye_y) * axis
    right_off = length_of(right - complex(face.right.pupil_x, face.right.pupil_y)) / size
    left_off = length_of(left - complex(face.left.pupil_x, face.left.pupil_y)) / size
    rough_off = (right_off + left_off) / 2
    is_far = rough_off > look.reach
    right, right_off = _apply_eye(answer.right, look, 1.0, axis, right, is_far, face.right)
    left, left_off = _apply_eye(answer.left, look, -1.0, axis, left, is_far, face.left)
    _apply_angles(answer, look, turn, face)
    moved = rough_off if is_far else max(right_off, left_off) / size
    if not math.isnan(answer.mouth_x):
        shift = _apply_place(right, left, centre + complex(answer.mouth_x, answer.mouth_y) * axis, look.points, face)
        # The face's patch bears twice the shift that the eyes' patches do.
        moved = max(moved, shift if math.isnan(answer.right.pupil_x) else shift / 2)
    return float(moved)


_sample_inputs = linked(sample_inputs)


@entry(array_of(LOOK), PIXELS, array_of(LANDMARKS))
def take_look(looks: Records, pixels: Picture, landmarks: Landmarks) -> tuple[float, float]:
    """Returns the answer's score, and how far it moved the landmarks, in face sizes."""
    look = looks[0]
    _sample_inputs(looks, pixels, landmarks)
    call(look.invoke)
    outputs, tensor = _outputs_at(look.outputs, (look.output_count,)), bytes_at(look.tensor, (look.output_count,))
    fields = fields_of(look.answer)
    for output in outputs:
        fields[output.field] = 0.0
    for index in range(len(outputs)):
        fields[outputs[index].field] += tensor[index] * outputs[index].gain
    score, is_hidden = look.answer.score, look.answer.right.seen < 0 or look.answer.left.seen < 0
    return min(score, look.hidden_score) if is_hidden else score, _apply_answer(look, landmarks[0])
