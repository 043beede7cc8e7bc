"""The frame loop: source, then tracker, then sinks."""

import math
import os
import time
from collections.abc import Generator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from edge_eyes.errors import InputError
from edge_eyes.picture import Picture
from edge_eyes.results import Event, Result
from edge_eyes.sources.base import Capture, Size, Source
from edge_eyes.sources.view import View, mirrored

if TYPE_CHECKING:
    from edge_eyes.sinks.base import Sink
    from edge_eyes.tracking.tracker import Tracker

IDLE_AFTER = 2.0  # seconds without a face


def watch(
    camera: int | str | os.PathLike[str] | None = None,
    *,
    video: str | os.PathLike[str] | None = None,
    demo: bool = False,
    frames: int | None = None,
    fps: float | None = None,
    idle_fps: float | None = None,
    size: Size | None = None,
    rotate: int = 0,
    mirror: bool = False,
    wait_for_camera: bool = False,
    controls: Mapping[str, Any] | None = None,
    tuning_file: str | None = None,
    **tracker_settings: Any,
) -> Generator[Result, None, None]:
    """One result per frame of a camera, a video file or stream, or the demo. Other keywords go to `Tracker`.

    The source opens at the first result, and is freed when the loop is left. A camera or stream that fails later is
    reopened; until then, results with `camera == "lost"` come about once a second.
    """
    from edge_eyes.tracking.tracker import Tracker

    if (camera is not None) + (video is not None) + bool(demo) != 1:
        raise InputError("give exactly one of camera, video and demo")
    for name, value in (("frames", frames), ("fps", fps), ("idle_fps", idle_fps)):
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"{name} must be above 0, not {value!r}")
    view = View(rotate, size, mirror, camera is not None)
    tracker = Tracker(**tracker_settings)
    capture = Capture(tracker.needs_colour, fps, view.camera_size, wait_for_camera, controls or {}, tuning_file)

    def results() -> Generator[Result, None, None]:
        with open_source(camera, video, capture) as source:
            yield from track_frames(source, tracker, view, frames=frames, idle_fps=idle_fps)

    return results()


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
    tracker: "Tracker",
    view: View,
    sinks: Sequence["Sink"] = (),
    *,
    frames: int | None = None,
    idle_fps: float | None = None,
) -> Generator[Result, None, None]:
    """Track each frame, write its result to the sinks, and give it. Close this before the source."""
    count = width = height = 0
    lost, last_seen, source_shape = False, 0.0, (0, 0)
    full_fps, field_of_view, live = source.fps, tracker.field_of_view, source.live
    if idle_fps:
        idle_fps = min(idle_fps, full_fps or idle_fps)
    picture: Picture | None
    for picture, seconds in source.frames():
        unix_time = time.time() if live else None
        if picture is None:
            events = [] if lost else [*tracker.lose_faces(seconds), Event("camera_lost", seconds)]
            lost, last_seen = True, seconds
            result = Result(count, seconds, width, height, tracker.model, [], events, "lost", unix_time)
        else:
            if view.reshapes:
                if picture.shape[:2] != source_shape:
                    source_shape = picture.shape[0], picture.shape[1]
                    tracker.field_of_view = view.field_of_view(field_of_view, source_shape[::-1])
                picture = view.shape(picture)
            height, width = picture.shape[:2]
            faces = tracker.update(picture, seconds)
            events = tracker.events
            if lost:
                lost, events = False, [Event("camera_found", seconds), *events]
            if view.mirror:
                faces, picture = [mirrored(face, width) for face in faces], picture[:, ::-1]
            if idle_fps:
                last_seen = seconds if faces else last_seen
                source.fps = idle_fps if seconds - last_seen >= IDLE_AFTER else full_fps
            result = Result(count, seconds, width, height, tracker.model, faces, events, "ok", unix_time)
            count += 1
        for sink in sinks:
            sink.write(result, picture)
        yield result
        if frames is not None and count >= frames:
            return
