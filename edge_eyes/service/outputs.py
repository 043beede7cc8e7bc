"""Opens the sinks that the settings ask for. Each is imported only if it is used."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from edge_eyes.addresses import name_location
from edge_eyes.errors import InputError
from edge_eyes.service.settings import LOOPBACK, OPENTRACK_PORT, PREVIEW_PORT, OutputSettings, PathLike
from edge_eyes.sinks.base import Sink
from edge_eyes.sinks.destination import Replacement, refuse_to_overwrite
from edge_eyes.sinks.formats import holds_results, line_format
from edge_eyes.sinks.lines import Lines, LiveLines
from edge_eyes.sources.base import USUAL_FPS, Source

if TYPE_CHECKING:
    from edge_eyes.methods.registry import Model
    from edge_eyes.sinks.drawing import Underlay
    from edge_eyes.sinks.preview.server import Preview
    from edge_eyes.tracking.tracker import Tracker


class Pipeline(NamedTuple):
    """What the sinks must know of the source and the tracker."""

    source: Source
    tracker: "Tracker"
    camera: str = "demo"  # the source's name
    input_file: Path | None = None
    model: "Model | None" = None
    idle_fps: float | None = None
    rotate: int = 0
    mirror: bool = False

    @property
    def fps(self) -> float:
        return min(filter(None, (self.source.fps, self.source.own_fps)), default=USUAL_FPS)

    @property
    def slowest_fps(self) -> float:
        return min(self.fps, self.idle_fps or math.inf)


def check_outputs(settings: OutputSettings) -> None:
    """Raise InputError for the mistakes that show before a source is opened."""
    for name in ("output", "annotate"):
        if "://" in str(value := settings.get(name)):
            raise InputError(f"--{name} takes a path, and {name_location(str(value))} is none")
    if settings.get("format") not in (None, "jsonl", "csv", "none"):
        raise InputError("format is jsonl, csv or none")
    if not 0 < settings.get("mqtt_interval", 1.0) < math.inf:
        raise InputError("mqtt_interval must be above 0")
    line_format(settings.get("format"), _path(settings.get("output")))


def wants_preview(settings: OutputSettings) -> bool:
    return settings.get("preview") is not None and settings["preview"] is not False  # port 0 is any free one


@contextmanager
def open_sinks(settings: OutputSettings, pipeline: Pipeline) -> Iterator[list[Sink]]:
    """The sinks, for as long as the `with` block. A job's files take their places only if that ends without error."""
    output, annotate = _path(settings.get("output")), _path(settings.get("annotate"))
    refuse_to_overwrite([pipeline.input_file], [output, annotate])
    underlay = cluster_underlay(settings.get("annotate_clusters"), annotate, pipeline.tracker.method, pipeline.model)
    source, sinks = pipeline.source, list[Sink]()

    def problems() -> list[str]:
        return [problem for sink in sinks if (problem := getattr(sink, "problem", ""))]

    with ExitStack() as stack:

        def add(sink: Sink) -> None:
            sinks.append(stack.enter_context(closing(sink)))

        if opentrack := settings.get("opentrack"):
            from edge_eyes.sinks.opentrack import OpenTrack

            add(OpenTrack(*host_and_port("--opentrack", str(opentrack), OPENTRACK_PORT), mirrored=pipeline.mirror))
        if settings.get("mqtt"):
            add(_mqtt(settings, pipeline, problems))
        preview = stack.enter_context(closing(_preview(settings, pipeline))) if wants_preview(settings) else None
        if annotate:
            from edge_eyes.sinks.annotate import open_annotation

            annotation = open_annotation(annotate, live=source.live, fps=pipeline.fps, underlay=underlay)
            sinks.append(stack.enter_context(annotation))
        if output or settings.get("format") in ("jsonl", "csv"):
            form = line_format(settings.get("format"), output)
            if source.live:
                add(LiveLines(output, form))
            else:
                add(Lines(output and stack.enter_context(Replacement(output, holds_results)).draft, form))
        if settings.get("status_line"):
            from edge_eyes.sinks.status import StatusLine

            add(StatusLine())
        if address := settings.get("systemd") and os.environ.get("NOTIFY_SOCKET"):
            from edge_eyes.sinks.systemd import Notifier

            add(Notifier(address, lambda: source.problem, pipeline.slowest_fps, problems))
        if preview is None:
            yield sinks
            return
        if source.kind == "file":
            from edge_eyes.sinks.pace import RealTime

            sinks.insert(0, RealTime())
            preview.wait_for_viewer()
        yield [*sinks, preview]
        preview.finish()


def cluster_underlay(is_wanted: object, annotate: Path | None, method: str, model: "Model | None") -> "Underlay | None":
    if not is_wanted:
        return None
    if method != "clued" or annotate is None:
        raise InputError("--annotate-clusters needs --method clued and --annotate")
    from edge_eyes.methods.clued.method import Clued
    from edge_eyes.methods.registry import choose_bundle

    return Clued(choose_bundle(method, model)).draw


def host_and_port(flag: str, text: str, default_port: int) -> tuple[str, int]:
    """HOST:PORT, [IPV6]:PORT, a host alone, or a port alone for this machine."""
    try:
        parts = urlsplit(f"//:{text}" if text.isdecimal() else f"//{text}")
        if parts.netloc == f":{text}" or (parts.netloc == text and "@" not in text):
            return parts.hostname or LOOPBACK, default_port if parts.port is None else parts.port
    except ValueError:
        pass
    raise InputError(f"{flag}: give HOST:PORT, such as 192.168.1.20:{default_port}")


def _mqtt(settings: OutputSettings, pipeline: Pipeline, problems: Callable[[], list[str]]) -> Sink:
    from edge_eyes.device import device_id
    from edge_eyes.sinks.mqtt.broker import Broker
    from edge_eyes.sinks.mqtt.sink import Mqtt
    from edge_eyes.updates.status import model_status

    tls = _path(settings.get("mqtt_ca")), _path(settings.get("mqtt_cert")), _path(settings.get("mqtt_key"))
    sink = Mqtt(
        Broker.from_url(settings["mqtt"] or "", *tls, password_file=_path(settings.get("mqtt_password_file"))),
        settings.get("device_id") or device_id(),
        pipeline.tracker.method,
        model_status,
        settings.get("mqtt_interval", 1.0),
        stalled_after=max(10.0, 3 / pipeline.slowest_fps),
        problems=problems,
        camera_problem=lambda: pipeline.source.problem,
    )
    if not pipeline.source.live:
        sink.wait_for_broker()
    return sink


def _preview(settings: OutputSettings, pipeline: Pipeline) -> "Preview":
    from edge_eyes.single_image import locate
    from edge_eyes.sinks.preview.start import open_preview

    address = LOOPBACK if settings["preview"] is True else str(settings["preview"])
    host, port = host_and_port("--preview", address, PREVIEW_PORT)
    search = partial(locate, max_faces=1, method=pipeline.tracker.method)
    return open_preview(
        host, port, pipeline.tracker, pipeline.source, camera=pipeline.camera, locate=search, rotate=pipeline.rotate
    )


def _path(name: PathLike | None) -> Path | None:
    return Path(name) if name else None
