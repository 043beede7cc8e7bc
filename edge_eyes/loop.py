"""The frame loop: source, then tracker, then sinks."""

import os
import time
from collections.abc import Generator, Sequence

from edge_eyes.picture import Picture
from edge_eyes.results import Event, Result
from edge_eyes.sinks.base import Sink, bgr_copy
from edge_eyes.sources.base import Capture, Source
from edge_eyes.sources.view import View, mirrored
from edge_eyes.tracking.tracker import Tracker

IDLE_AFTER = 2.0  # seconds without a face


def open_source(
    camera: int | str | os.PathLike[str] | None, video: str | os.PathLike[str] | None, capture: Capture
) -> Source:
    """The camera, else the video, else the demo. Only that one's module is imported."""
    if camera is not None:
        from edge_eyes.sources.cameras import open_camera

        return open_camera(camera, capture)
    if video is not None:
        from edge_eyes.sources.video import open_video

        return open_video(video, capture)
    from edge_eyes.sources.demo import DemoCamera

    return DemoCamera(capture)


def track_frames(
    source: Source,
    tracker: Tracker,
    view: View,
    sinks: Sequence[Sink] = (),
    *,
    frames: int | None = None,
    idle_fps: float | None = None,
    pictures: bool = False,
) -> Generator[Result, None, None]:
    """Track each frame, write its result to the sinks, and give it. Close this before the source."""
    count = width = height = 0
    lost, last_seen, shape = False, 0.0, None
    full_fps, given_lens, live = source.fps, tracker.lens, source.live
    idle_fps = idle_fps and min(idle_fps, full_fps or idle_fps)
    writers = [sink.write for sink in sinks]
    picture: Picture | None
    for picture, seconds in source.frames():
        unix_time = time.time() if live else None
        if picture is None:
            events = [] if lost else [*tracker.lose_faces(seconds), Event("camera_lost", seconds)]
            lost, last_seen, shape = True, seconds, None
            result = Result(count, seconds, width, height, tracker.model, [], events, "lost", unix_time)
        else:
            if picture.shape != shape:
                shape = picture.shape
                lens = source.lens if given_lens.is_guess and source.lens else given_lens
                tracker.lens = view.lens(lens, (shape[1], shape[0]))
                height, width = (view.shape(picture) if view.reshapes else picture).shape[:2]
            if view.reshapes:
                picture = view.shape(picture)
            faces = tracker.update(picture, seconds)
            events, source.has_face = tracker.events, bool(faces)
            if lost:
                lost, events = False, [Event("camera_found", seconds), *events]
            if view.mirror:
                faces, picture = [mirrored(face, width) for face in faces], picture[:, ::-1]
            if idle_fps:
                last_seen = seconds if faces else last_seen
                source.fps = idle_fps if seconds - last_seen >= IDLE_AFTER else full_fps
            fields = count, seconds, width, height, tracker.model, faces, events, "ok", unix_time, tracker.light, None
            result = tuple.__new__(Result, fields)  # spares a call of Python, which is dear with cold caches
            count += 1
        for write in writers:
            write(result, picture)
        yield result._replace(picture=bgr_copy(picture)) if pictures and picture is not None else result
        if frames is not None and count >= frames:
            return
