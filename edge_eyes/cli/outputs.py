"""The options that choose where results go, and the sinks that they open. Each is imported only if it is used."""

import argparse
import logging
import os
import socket
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from edge_eyes.cli.broker import add_broker_options, broker_from
from edge_eyes.cli.options import positive_float
from edge_eyes.device import device_id
from edge_eyes.errors import InputError
from edge_eyes.sinks.base import Sink
from edge_eyes.sinks.formats import csv_header, csv_rows, json_line
from edge_eyes.sinks.lines import STDOUT, Lines, LiveLines

if TYPE_CHECKING:
    from edge_eyes.sinks.drawing import Underlay

LOOPBACK = "127.0.0.1"
PREVIEW_PORT = 8765
OPENTRACK_PORT = 4242

logger = logging.getLogger(__name__)


def add_output_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("outputs")
    group.add_argument(
        "--format", choices=("jsonl", "csv", "none"), help="default: a status line on a terminal, else jsonl"
    )
    group.add_argument(
        "--output", type=Path, metavar="FILE", help="write the results here, not to stdout (a live source appends)"
    )
    group.add_argument(
        "--annotate", type=Path, metavar="PATH", help="write a marked-up video, last frame or folder of frames"
    )
    add_cluster_option(group)
    group.add_argument(
        "--preview",
        nargs="?",
        const=f"{LOOPBACK}:{PREVIEW_PORT}",
        metavar="HOST:PORT",
        help="serve a page for aiming the camera (default: %(const)s; 0.0.0.0 opens it to the network)",
    )
    group.add_argument("--opentrack", metavar="HOST:PORT", help=f"send the pose to opentrack (port {OPENTRACK_PORT})")
    group = add_broker_options(parser)
    group.add_argument("--device-id", metavar="ID", help="default: the board's serial number, else the machine id")
    group.add_argument(
        "--mqtt-interval", type=positive_float, default=1.0, metavar="SECONDS", help="between states (default: 1)"
    )


def add_cluster_option(group: argparse._ArgumentGroup) -> None:
    group.add_argument("--annotate-clusters", action="store_true", help="also draw CLUED's points and clusters")


def wants_colour(arguments: argparse.Namespace) -> bool:
    """The preview does not: converting every frame would cost more than tracking, even with nobody watching."""
    return arguments.annotate is not None


@contextmanager
def open_sinks(arguments: argparse.Namespace, *, live: bool, fps: float | None, method: str) -> Iterator[list[Sink]]:
    inputs = filter(None, (getattr(arguments, name, None) for name in ("video", "config", "mqtt_password_file")))
    refuse_to_overwrite(map(Path, inputs), [arguments.output, arguments.annotate])
    with ExitStack() as stack:
        yield [stack.enter_context(closing(sink)) for sink in _sinks(arguments, live, fps, method)]


def line_format(arguments: argparse.Namespace) -> str:
    if arguments.format in ("jsonl", "csv"):
        return str(arguments.format)
    return "csv" if arguments.output and arguments.output.suffix.lower() == ".csv" else "jsonl"


def cluster_underlay(arguments: argparse.Namespace, method: str) -> "Underlay | None":
    if not arguments.annotate_clusters:
        return None
    if method != "clued" or arguments.annotate is None:
        raise InputError("--annotate-clusters needs --method clued and --annotate")
    from edge_eyes.methods.clued.method import Clued
    from edge_eyes.methods.registry import choose_bundle

    return Clued(choose_bundle(method, arguments.model)).draw


def refuse_to_overwrite(inputs: Iterable[Path], outputs: Iterable[Path | None]) -> None:
    uses = {_identity(path): "an input" for path in inputs}
    for path in filter(None, outputs):
        if use := uses.get(identity := _identity(path)):
            raise InputError(f"{path} is {use}, and would be overwritten: write the output somewhere else")
        uses[identity] = "another output"


def split_address(flag: str, text: str, default_port: int) -> tuple[str, int]:
    """HOST:PORT, [IPV6]:PORT, a host alone, or a port alone for this machine."""
    try:
        parts = urlsplit(f"//:{text}" if text.isdecimal() else f"//{text}")
        if not parts.path and parts.netloc:
            return parts.hostname or LOOPBACK, default_port if parts.port is None else parts.port
    except ValueError:
        pass
    raise InputError(f"{flag} {text}: give HOST:PORT, such as 192.168.1.20:{default_port}")


def _identity(path: Path) -> object:
    """The same for every name of a file, hard links included."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def _sinks(arguments: argparse.Namespace, live: bool, fps: float | None, method: str) -> Iterator[Sink]:
    """The results' file comes last, so that a mistake in another option leaves it as it was."""
    underlay = cluster_underlay(arguments, method)
    if arguments.opentrack:
        from edge_eyes.sinks.opentrack import OpenTrack

        host, port = split_address("--opentrack", arguments.opentrack, OPENTRACK_PORT)
        yield OpenTrack(host, port, mirrored=getattr(arguments, "mirror", False))
    if arguments.mqtt:
        yield _mqtt(arguments, live, fps, method)
    if arguments.preview:
        yield _preview(*split_address("--preview", arguments.preview, PREVIEW_PORT))
    if arguments.annotate:
        from edge_eyes.sinks.annotate import Annotation

        yield Annotation(arguments.annotate, live=live, fps=fps, underlay=underlay)
    status_line = os.isatty(STDOUT) and (arguments.output or arguments.format is None) and arguments.format != "none"
    if status_line:
        from edge_eyes.sinks.status import StatusLine

        yield StatusLine()
    if arguments.output or not (status_line or arguments.format == "none"):
        encode, header = (csv_rows, csv_header()) if line_format(arguments) == "csv" else (json_line, b"")
        yield (LiveLines if live else Lines)(arguments.output, encode, header)


def _mqtt(arguments: argparse.Namespace, live: bool, fps: float | None, method: str) -> Sink:
    from edge_eyes.sinks.mqtt.sink import Mqtt
    from edge_eyes.updates.status import model_status

    device = arguments.device_id or device_id()
    slowest = min(fps or 30.0, getattr(arguments, "idle_fps", None) or 30.0)
    sink = Mqtt(
        broker_from(arguments),
        device,
        method,
        model_status,
        arguments.mqtt_interval,
        stalled_after=max(10.0, 3 / slowest),
    )
    if not live:
        sink.wait_for_broker()
    return sink


def _preview(host: str, port: int) -> Sink:
    from edge_eyes.sinks.preview.server import Preview
    from edge_eyes.sinks.preview.token import new_token, stored_token, token_file

    try:
        token, hint = stored_token(), f"where TOKEN is in {token_file()}"
    except OSError as error:  # a full disk, or a state folder that belongs to the service
        token, hint = new_token(), f"but TOKEN is shown only on a terminal, since {token_file()}: {error.strerror}"
    sink = Preview(host, port, token)
    name = f"{socket.gethostname().partition('.')[0]}.local" if host in ("0.0.0.0", "::") else host
    address = f"http://{f'[{name}]' if ':' in name else name}:{sink.port}/?token="
    if sys.stderr.isatty():
        print(f"preview at {address}{token}", file=sys.stderr)
    else:
        logger.info("preview at %sTOKEN, %s", address, hint)
    return sink
