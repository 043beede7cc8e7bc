"""`watch`: puts a source, a tracker, the installed model and the outputs together. `edge-eyes run` calls it too."""

import math
from collections.abc import Generator, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, cast

from edge_eyes.errors import InputError
from edge_eyes.loop import open_source, track_frames
from edge_eyes.results import Result
from edge_eyes.service import shutdown
from edge_eyes.service.outputs import Pipeline, check_outputs, open_sinks, wants_preview
from edge_eyes.service.settings import OutputSettings, PathLike, Settings, TrackerSettings
from edge_eyes.sources.base import Capture, Size
from edge_eyes.sources.view import View
from edge_eyes.tracking.tracker import Tracker

if TYPE_CHECKING:
    from edge_eyes.updates.hot_swap import LiveModel


def watch(
    camera: int | PathLike | None = None,
    *,
    video: PathLike | None = None,
    demo: bool = False,
    raw: Size | None = None,
    source_fps: float | None = None,
    frames: int | None = None,
    fps: float | None = None,
    idle_fps: float | None = None,
    size: Size | None = None,
    rotate: int = 0,
    mirror: bool = False,
    wait_for_camera: bool = False,
    controls: Mapping[str, Any] | None = None,
    tuning_file: str | None = None,
    pictures: bool = False,
    updates: bool = False,
    **settings: Unpack[Settings],
) -> Generator[Result, None, None]:
    """Follow the faces in a camera, a video file, stream or pipe, or the demo.

    The keywords are the flags of `edge-eyes run`, which docs/run.md explains, and these:

    Args:
        pictures: Give each result a `picture`: the caller's own BGR copy of the frame.
        updates: Use the installed model, and change to a newer one as soon as that is installed.
        settings: Those of `Tracker`, and the outputs: `output`, `annotate`, `preview`, `mqtt`, `opentrack`, ...

    Returns:
        A generator of one result per frame. The source and the outputs open at the first, and close when the loop is
        left. A camera or stream that fails later is reopened; until then, results with `camera == "lost"` come about
        once a second.

    Raises:
        InputError: A setting is wrong, or, from the generator, the source or an output cannot be used.
        ModelError: The model cannot be used.
        OSError: From the generator, an output cannot be opened, or a file's results cannot be written.
    """
    _check_source(camera, video, demo, raw=raw, source_fps=source_fps)
    _check_positive(frames=frames, fps=fps, idle_fps=idle_fps, source_fps=source_fps)
    tracking, outputs = _split(settings)
    check_outputs(outputs)
    if updates and tracking.get("model") is not None:
        raise InputError("give either model or updates=True, which follows the installed model")
    view = View(rotate, size, mirror, camera is not None)

    def results() -> Generator[Result | None, None, None]:
        # The model's trial ends first, since a blocked reader or driver may use up the time that a stop allows.
        with ExitStack() as ends, ExitStack() as models:
            live_model = _follow_installed_model(models, tracking) if updates else None
            tracker = Tracker(**tracking)
            yield None

            colour = tracker.needs_colour or pictures or bool(outputs.get("annotate"))
            asked = colour, fps, view.camera_size, wait_for_camera, controls or {}, tuning_file, raw, source_fps
            source = open_source(camera, video, Capture(*asked))
            ends.callback(lambda: shutdown.skip_python_exit() if source.stuck else None)
            ends.enter_context(source)
            # A distance set on the page corrects the lens that was assumed then, so another lens has another name.
            name = source.name + ("" if tracker.lens.is_guess else f" at {tracker.field_of_view:g} degrees")
            if source.live or wants_preview(outputs):
                from edge_eyes.tracking.setup import restore

                restore(tracker, name)
            pipeline = Pipeline(
                source, tracker, name, _input_file(video), tracking.get("model"), idle_fps, rotate, mirror
            )
            sinks = ends.enter_context(open_sinks(outputs, pipeline))
            loop = track_frames(source, tracker, view, sinks, frames=frames, idle_fps=idle_fps, pictures=pictures)
            with closing(loop):
                if live_model is None:
                    yield from loop
                    return
                for result in loop:
                    if result.camera == "ok":
                        live_model.after_frame(tracker, result.faces)
                    yield result

    started = results()
    next(started)  # as far as the tracker, so that a wrong setting is refused by this call
    return cast(Generator[Result, None, None], started)


def _check_source(camera: object, video: object, demo: bool, **of_a_video: object) -> None:
    if (camera is not None) + (video is not None) + bool(demo) != 1:
        raise InputError("give exactly one of camera, video and demo")
    for name, value in of_a_video.items():
        if value is not None and video is None:
            raise InputError(f"--{name.replace('_', '-')} describes a video: give --video too")


def _check_positive(**numbers: float | None) -> None:
    for name, value in numbers.items():
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"{name} must be above 0, not {value!r}")


def _split(settings: Mapping[str, Any]) -> tuple[TrackerSettings, OutputSettings]:
    for name in settings.keys() - Settings.__optional_keys__:
        raise TypeError(f"watch() got an unexpected keyword argument {name!r}")
    tracking, outputs = (
        {name: settings[name] for name in settings.keys() & kind.__optional_keys__}
        for kind in (TrackerSettings, OutputSettings)
    )
    return cast(TrackerSettings, tracking), cast(OutputSettings, outputs)


def _follow_installed_model(stack: ExitStack, tracking: TrackerSettings) -> "LiveModel":
    from edge_eyes.updates.hot_swap import LiveModel

    live_model = stack.enter_context(LiveModel(tracking.get("method")))
    stack.push(shutdown.excuse)
    tracking["model"] = live_model.bundle
    return live_model


def _input_file(video: PathLike | None) -> Path | None:
    if video is None:
        return None
    from edge_eyes.sources.video import local_path

    return local_path(video)
