"""States and events: on rendered, scripted clips, which test the logic, and every alarm on the real clips."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

import cv2
import numpy as np

from benchmarks.accuracy.attention_script import Behaviour, Due
from benchmarks.data import Missing
from benchmarks.report import Table
from benchmarks.setting import SINGLE_FACE_CLIPS, Setting, grey, resized
from edge_eyes.measure.scenes import clip_shots, with_noise
from edge_eyes.picture import Picture
from edge_eyes.results import Event
from edge_eyes.tracking.tracker import Tracker
from edge_eyes_lab.faces.portraits import list_photos
from edge_eyes_lab.render.clips import play
from edge_eyes_lab.render.head_model import load_head_model
from edge_eyes_lab.render.person import Casting, Outfit, can_be_worn

CAMERAS = {"ahead": (0.0, 0.0), "20 degrees low": (0.0, -20.0), "30 degrees to the side": (30.0, 0.0)}
PEOPLE, FPS, NOISE = 21, 15, 2.0
IN_TIME = 0.3  # seconds
NEVER_ORDINARY = ("looked_away", "distracted", "long_blink", "eyes_shut", "yawn", "eyes_hidden", "face_lost")
ALARMS = ("eyes_shut", "long_blink", "yawn", "distracted")

log = logging.getLogger(__name__)


def rendered_clips(setting: Setting, behaviours: list[Behaviour]) -> Iterator[Iterator[tuple[float, Picture]]]:
    """A clip of another person for each behaviour. The cameras take turns, and one in four wears spectacles."""
    if not (path := setting.shared / "heads" / "head-model.npz").is_file():
        raise Missing(f"no {path}: docs/training.md says how to get the head model")
    casting, scenery = Casting(load_head_model(path)), setting.empty_pictures()
    photos = filter(can_be_worn, list_photos(setting.folder("fairface-val")))
    # FairFace's labels do not mark sunglasses, which would be baked into the skin.
    bare = (photo for photo in photos if _shows_eyes(setting, photo.picture()))
    for number, (behaviour, photo) in enumerate(zip(behaviours, bare, strict=False)):
        backdrop, camera = grey(scenery[number]), [*CAMERAS.values()][number % len(CAMERAS)]
        person = casting.person(photo, Outfit(spectacles=number % 4 == 3), backdrop, np.random.default_rng(number))
        yield ((time, shot.picture) for time, shot in play(casting, person, behaviour.script(), backdrop, FPS, camera))


def _shows_eyes(setting: Setting, picture: Picture) -> bool:
    (face,) = setting.largest_faces([picture])
    return face is not None and face.right_eye.closed is not None and face.left_eye.closed is not None


def events_in(tracker: Tracker, clip: Iterable[tuple[float, Picture]]) -> list[Event]:
    random, events = np.random.default_rng(0), []
    for time, picture in clip:
        tracker.update(with_noise(picture, random, NOISE), time)
        events += tracker.events
    return events


def is_in_time(due: Due, events: list[Event]) -> bool:
    return any(event.kind == due.kind and abs(event.time - due.time) <= IN_TIME for event in events)


def false_events(behaviour: Behaviour, events: list[Event]) -> list[Event]:
    return [event for event in events if event.kind in NEVER_ORDINARY and event.time <= behaviour.ordinary_for]


def measure_attention(setting: Setting) -> Iterator[Table]:
    behaviours = [Behaviour(0, 6.0)] if setting.quick else [Behaviour(seed) for seed in range(PEOPLE)]
    called_for, in_time, false, minutes = Counter[tuple[str, str]](), Counter[tuple[str, str]](), Counter[str](), 0.0
    for number, (behaviour, clip) in enumerate(zip(behaviours, rendered_clips(setting, behaviours), strict=True)):
        events, columns = events_in(setting.tracker(), clip), ([*CAMERAS][number % len(CAMERAS)], "all")
        minutes += behaviour.ordinary_for / 60
        for column in columns:
            called_for.update((due.case, column) for due in behaviour.due)
            in_time.update((due.case, column) for due in behaviour.due if is_in_time(due, events))
            false[column] += len(false_events(behaviour, events))
    rows: list[list[object]] = [
        [case, *(f"{in_time[case, column]} of {called_for[case, column]}" for column in (*CAMERAS, "all"))]
        for case in sorted({case for case, _ in called_for})
    ]
    rows.append([f"false events in {minutes:.1f} ordinary minutes", *(false[column] for column in (*CAMERAS, "all"))])
    yield Table("attention", [f"{len(behaviours)} rendered people; the camera is", *CAMERAS, "all"], rows)


def measure_alarms(setting: Setting) -> Iterator[Table]:
    """Lists every alarm on the real clips, and saves its frame in the cache, to be looked at."""
    paths = [setting.clip_path(name) for name in (*SINGLE_FACE_CLIPS, "three-people")]
    paths += sorted(setting.folder("blinks").glob("*.mp4"))
    rows: list[list[object]] = []
    clips = list(islice(paths, 2 if setting.quick else None))
    for path in clips:
        tracker, drowsy = setting.tracker(3 if path.stem == "three-people" else 1), set()
        for shot in clip_shots(path):
            faces = tracker.update(shot.picture, shot.time)
            alarms = [(str(event.kind), event.face_id) for event in tracker.events if event.kind in ALARMS]
            alarms += [("drowsy", face.id) for face in faces if face.state == "drowsy" and face.id not in drowsy]
            drowsy |= {face.id for face in faces if face.state == "drowsy"}
            for kind, face_id in alarms:
                rows.append([f"`{path.stem}`", f"{shot.time:.2f}", face_id, f"`{kind}`"])
                saved = setting.cache / f"alarm-{path.stem}-{shot.time:.2f}-{kind}.png"
                cv2.imwrite(str(saved), resized(shot.picture, (640, 480)))
                log.info("look at %s", saved)
    yield Table(
        "alarms", [f"alarms in {len(clips)} real clips", "s", "face", "alarm"], rows or [["none", "-", "-", "-"]]
    )
