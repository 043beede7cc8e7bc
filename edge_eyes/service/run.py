"""The long-lived run: the frame loop with the active model, until the source ends or a signal comes."""

import argparse
import gc
import logging
import os
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, ExitStack, closing
from typing import TYPE_CHECKING, Any

from edge_eyes.service.shutdown import Stop
from edge_eyes.sinks.base import Sink

if TYPE_CHECKING:
    from edge_eyes.sources.base import Source

OpenSinks = Callable[..., AbstractContextManager[Iterable[Sink]]]  # takes live=, fps= and method=


def serve(arguments: argparse.Namespace, settings: dict[str, Any], wants_colour: bool, open_sinks: OpenSinks) -> int:
    """Track the source that `arguments` name with a `Tracker(**settings)`, and return the exit status."""
    sources: list[Source] = []
    with Stop() as stop:
        _run(arguments, settings, wants_colour, open_sinks, stop, sources)
    if stop.requested or any(source.stuck for source in sources):
        # Everything is closed. Python's own exit is slow on a small board, and would wait for a stuck driver.
        os._exit(0)
    return 0


def calm_libraries() -> None:
    """One thread, and none of their own messages: ours name the cause, and keep passwords out of the journal."""
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", "4")
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:FATAL")
    logging.getLogger("picamera2").setLevel(logging.CRITICAL)
    import cv2

    cv2.setNumThreads(1)


def _run(
    arguments: argparse.Namespace,
    settings: dict[str, Any],
    wants_colour: bool,
    open_sinks: OpenSinks,
    stop: Stop,
    sources: list["Source"],
) -> None:
    # The model's trial ends first, since a blocked reader or driver may use up the time that a stop allows.
    with ExitStack() as ends, ExitStack() as models:
        gc.disable()  # imports make no garbage, but many objects for the collector to walk
        models.callback(gc.enable)
        calm_libraries()
        from edge_eyes.loop import open_source, track_frames
        from edge_eyes.sources.base import USUAL_FPS, Capture
        from edge_eyes.sources.view import View
        from edge_eyes.tracking.tracker import Tracker
        from edge_eyes.updates.hot_swap import LiveModel

        view = View(arguments.rotate, arguments.size, arguments.mirror, arguments.camera is not None)
        live_model = None if arguments.model else models.enter_context(LiveModel(arguments.method))
        if live_model:
            models.push(stop.excuse)
            settings["model"] = live_model.bundle
        tracker = Tracker(**settings)
        systemd_address = os.environ.get("NOTIFY_SOCKET")
        if systemd_address:
            _rehearse(settings)
        gc.freeze()
        gc.enable()

        colour = tracker.needs_colour or wants_colour
        controls = dict(arguments.control or ())
        capture = Capture(
            colour, arguments.fps, view.camera_size, arguments.wait_for_camera, controls, arguments.tuning_file
        )
        source = ends.enter_context(open_source(arguments.camera, arguments.video, capture))
        sources.append(source)
        fps = min(filter(None, (arguments.fps, source.own_fps)), default=None)
        sinks = list(ends.enter_context(open_sinks(live=source.live, fps=fps, method=tracker.method)))
        if systemd_address:
            from edge_eyes.sinks.systemd import Notifier

            slowest = min(fps or USUAL_FPS, arguments.idle_fps or USUAL_FPS)
            sinks.append(ends.enter_context(closing(Notifier(systemd_address, lambda: source.problem, slowest))))

        results = track_frames(source, tracker, view, sinks, frames=arguments.frames, idle_fps=arguments.idle_fps)
        try:
            for result in results:
                if live_model and result.camera == "ok":
                    live_model.after_frame(tracker, result.faces)
                if stop.requested:
                    break
        finally:
            stop.tidying = True
            results.close()


def _rehearse(settings: dict[str, Any]) -> None:
    """Compile every kernel before the watchdog starts, since the camera's first face may come much later."""
    from edge_eyes.sources.demo import demo_frame
    from edge_eyes.tracking.tracker import Tracker

    tracker = Tracker(**settings)
    for seconds in (0.0, 0.1, 0.2):
        tracker.update(demo_frame(seconds), seconds)
