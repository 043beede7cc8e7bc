"""One plain verdict on how the camera is aimed, with what to do about it."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Literal, NamedTuple

import numpy as np

from edge_eyes.picture import Picture
from edge_eyes.results import Eye, Face, Result

SMALL_FACE = 20.0  # pixels between the pupils
EDGE_MARGIN = 0.15  # in eye distances: a pupil nearer the picture's edge has lost a lid or a corner
UPSIDE_DOWN_ROLL = 135.0
GLARE, SHADOW = 200, 60  # grey levels
BACKLIT_SHARE = 0.2  # of the picture
TURN_SECONDS = 2.0  # between looks at the turned picture

Locate = Callable[[Picture], list[Face]]


class Verdict(NamedTuple):
    title: str
    level: Literal["good", "plain", "poor", "bad"]
    advice: str = ""


TRACKING = Verdict("Tracking", "good")
WAITING = Verdict("Starting", "plain", "Waiting for the first frame.")
ENDED = Verdict("Ended", "plain", "The video has ended. Run the command again to play it again.")
STOPPED = Verdict("Stopped", "plain", "edge-eyes was stopped. This page carries on when it runs again.")
STALLED = Verdict("No frames", "bad", "The device answers, but its frames have stopped.")
NOBODY = Verdict("Nobody there", "plain", "If somebody is, come closer and get the whole face into the picture.")
DARK = Verdict("Too dark", "poor", "Put more light on the face. At night, use a NoIR camera and an infrared lamp.")
BRIGHT = Verdict("Too bright", "poor", "The picture is burnt out. Turn from direct light, or lower the exposure.")
BACKLIT = Verdict(
    "Backlit", "poor", "Turn the camera from the window or lamp behind, or light the face from the front."
)
SMALL = Verdict("Come closer", "poor", "The face is too small to read its lids well. Move closer, or raise --size.")
HIDDEN = Verdict("Eyes hidden", "poor", "Take away dark glasses or whatever covers the eyes, or come closer.")


def chosen_face(result: Result, face_id: int | None) -> Face | None:
    """The face with this id, else the largest."""
    return next((face for face in result.faces if face.id == face_id), result.faces[0] if result.faces else None)


def no_camera(problem: str) -> Verdict:
    return Verdict("No camera", "bad", problem or "No picture is coming.")


class Judge:
    """Judges recent frames. Pages' threads share it; `rotate` is the turn that the pictures have already had."""

    def __init__(self, locate: Locate, rotate: int) -> None:
        self._locate = locate
        turn = (rotate + 180) % 360
        remedy = f"run with --rotate {turn}" if turn else "leave out --rotate"
        self._upside_down = Verdict("Upside down", "poor", f"The camera seems upside down. Turn it over, or {remedy}.")
        self._lock = threading.Lock()
        self._worker = ThreadPoolExecutor(1, "preview")
        self._look: Future[bool] | None = None
        self._look_due = -math.inf
        self._found_turned = False

    def judge(self, results: Sequence[Result], picture: Picture, face_id: int | None) -> Verdict:
        """What most of the results say, so that a blink or one odd frame does not make it flicker."""
        verdicts = Counter(self._of_frame(result, chosen_face(result, face_id)) for result in reversed(results))
        verdict = verdicts.most_common(1)[0][0]
        if self._shows_face_when_turned(picture, worth_a_look=verdict in (NOBODY, HIDDEN)):
            return self._upside_down
        if verdict in (DARK, NOBODY) and _is_backlit(picture):
            return BACKLIT if verdict is DARK else NOBODY._replace(advice=f"If somebody is: {BACKLIT.advice}")
        if verdict is TRACKING and len(results[-1].faces) > 1:
            return verdict._replace(title=f"Tracking {len(results[-1].faces)} faces")
        return verdict

    def close(self) -> None:
        with self._lock:
            self._look_due = math.inf
        self._worker.shutdown(wait=False)

    def _of_frame(self, result: Result, face: Face | None) -> Verdict:
        if face is not None and (side := _side_cut_off(face, result)):
            return Verdict("Eyes cut off", "poor", f"The eyes are out of the picture. Aim the camera {side}.")
        if result.light in ("dark", "bright"):
            return DARK if result.light == "dark" else BRIGHT
        if face is None:
            return NOBODY
        if abs(face.roll or 0) > UPSIDE_DOWN_ROLL:
            return self._upside_down
        if _eye_distance(face) < SMALL_FACE * math.cos(math.radians(face.yaw or 0)):  # a turn narrows it too
            return SMALL
        return HIDDEN if _is_hidden(face.right_eye) and _is_hidden(face.left_eye) else TRACKING

    def _shows_face_when_turned(self, picture: Picture, *, worth_a_look: bool) -> bool:
        """The tracker finds no face that is upside down. The search runs aside, so that no page waits for it."""
        with self._lock:
            now = time.monotonic()
            if self._look is not None and self._look.done():
                look, self._look = self._look, None
                self._found_turned = look.result()
            if not worth_a_look or now > self._look_due + TURN_SECONDS:  # that answer is out of date
                self._found_turned = False
            if worth_a_look and self._look is None and now >= self._look_due:
                self._look, self._look_due = self._worker.submit(self._finds_face_turned, picture), now + TURN_SECONDS
            return self._found_turned

    def _finds_face_turned(self, picture: Picture) -> bool:
        faces = self._locate(picture[::-1, ::-1])
        return any(abs(face.roll or 0) < 180 - UPSIDE_DOWN_ROLL and not _is_hidden(face.right_eye) for face in faces)


def _eye_distance(face: Face) -> float:
    return math.dist(face.right_eye[:2], face.left_eye[:2])


def _is_hidden(eye: Eye) -> bool:
    """A method that knows no lids gives no confidence either."""
    return eye.closed is None and eye.confidence is not None


def _side_cut_off(face: Face, result: Result) -> str | None:
    margin = EDGE_MARGIN * _eye_distance(face)
    for x, y in (face.right_eye[:2], face.left_eye[:2]):
        if not margin <= y <= result.height - 1 - margin:
            return "higher" if y < margin else "lower"
        if not margin <= x <= result.width - 1 - margin:
            return f"towards the picture's {'left' if x < margin else 'right'}"
    return None


def _is_backlit(picture: Picture) -> bool:
    step = max(1, max(picture.shape[:2]) // 64)
    grey = np.atleast_3d(picture[::step, ::step])[:, :, :3].mean(axis=2)
    return bool((grey >= GLARE).mean() > BACKLIT_SHARE and (grey <= SHADOW).mean() > BACKLIT_SHARE / 2)
