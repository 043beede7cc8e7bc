"""`watch` as a whole process: quiet libraries, signals, and an exit status."""

import gc
import logging
import os
from contextlib import closing
from typing import Any

from edge_eyes.service.shutdown import Stop


def serve(**keywords: Any) -> None:
    """Run `watch(**keywords)` until its source ends. A signal ends the process, with status 0 if that is live."""
    video = keywords.get("video") or ""
    is_file = os.path.isfile(video.removeprefix("file://"))  # noqa: PTH113 (Path.is_file may raise)
    is_pipe = video == "-" and not keywords.get("wait_for_camera")
    with Stop(is_job=is_file or is_pipe) as stop:  # until the first result tells
        calm_libraries()
        gc.disable()  # imports make no garbage, but many objects for the collector to walk
        try:
            from edge_eyes.service.watch import watch

            results = watch(**keywords)
            gc.freeze()
        finally:
            gc.enable()
        with closing(results):
            for result in results:
                stop.is_job = result.unix_time is None
                if stop.requested:
                    break
            stop.tidying = True


def calm_libraries() -> None:
    """One thread, and none of their own messages: ours name the cause, and keep passwords out of the journal."""
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", "4")
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:FATAL")
    logging.getLogger("picamera2").setLevel(logging.CRITICAL)
