"""The options of `edge-eyes run`, which are also the keys of the config file."""

import argparse
import re
from typing import Any

from edge_eyes.cli.config import add_config_option, with_config
from edge_eyes.cli.options import LARGEST, Once, add_method_options, local_path, positive_float, positive_int
from edge_eyes.cli.outputs import add_output_options, output_keywords
from edge_eyes.service.settings import TrackerSettings

_SOURCE_OPTIONS = ("camera", "video", "demo", "raw", "source_fps", "frames", "fps", "idle_fps", "wait_for_camera")
_PICTURE_OPTIONS = ("size", "rotate", "mirror", "tuning_file")
_TIMINGS = {
    "--perclos-window": "the time that PERCLOS covers (default: 60)",
    "--long-blink-after": "a longer closure is a long_blink (default: 0.5)",
    "--eyes-shut-after": "until eyes_shut (default: 1.5)",
    "--yawn-after": "of a wide open mouth, until yawn (default: 1.5)",
    "--hidden-after": "until eyes_hidden (default: 1)",
    "--away-after": "until looked_away (default: 0.15)",
    "--distracted-after": "of one look away, until distracted (default: 3)",
    "--distracted-total": "of several looks away, until distracted (default: 10)",
    "--distracted-window": "the time in which those are added up (default: 30)",
    "--dwell-after": "of a resting gaze, until dwell (default: 1)",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _add_source_options(parser)
    add_method_options(parser)
    add_tracker_options(parser)
    add_output_options(parser)
    group = parser.add_argument_group("service")
    add_config_option(group)
    group.add_argument(
        "--service", action="store_true", help="default to camera 0, wait for it, and write nothing unless asked"
    )


def settle(arguments: argparse.Namespace) -> argparse.Namespace:
    """Add the config file's settings, and beneath them the service's."""
    arguments = with_config(arguments)
    has_source = arguments.camera is not None or arguments.video is not None or arguments.demo
    if arguments.service:
        arguments.wait_for_camera = True
        arguments.camera = arguments.camera if has_source else "0"
        arguments.format = arguments.format or (None if arguments.output else "none")
    elif not has_source:
        arguments.parser.error("choose a source: --camera N, --video FILE_OR_URL or --demo")
    return arguments


def tracker_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Only those given, so that the defaults are the tracker's own."""
    names = TrackerSettings.__optional_keys__
    return {name: value for name, value in vars(arguments).items() if name in names and value is not None}


def watch_keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    keywords = {name: getattr(arguments, name) for name in _SOURCE_OPTIONS + _PICTURE_OPTIONS}
    keywords |= {"controls": dict(arguments.control or ()), "updates": arguments.model is None, "systemd": True}
    return keywords | tracker_options(arguments) | output_keywords(arguments)


def _add_source_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("source")
    choice = group.add_mutually_exclusive_group()
    choice.add_argument("--camera", action=Once, metavar="N", help="a number that `edge-eyes doctor` lists, or a path")
    choice.add_argument("--video", action=Once, metavar="FILE_OR_URL", help="a file, a stream, or - for stdin")
    choice.add_argument("--demo", action="store_true", help="a moving portrait, which needs no camera")
    add = group.add_argument
    add("--raw", type=_size, metavar="WxH", help="the video is bare YUV 4:2:0 frames of this size")
    add("--source-fps", type=positive_float, metavar="N", help="the video's rate, where it gives none or a wrong one")
    add("--frames", type=positive_int, metavar="N", help="stop after this many frames")
    add("--fps", type=positive_float, metavar="N", help="at most this many frames a second; 5 saves power")
    add("--idle-fps", type=positive_float, metavar="N", help="the rate while nobody is there")
    add("--rotate", type=int, choices=(0, 90, 180, 270), default=0, help="turn the picture clockwise")
    add("--size", type=_size, metavar="WxH", help="crop and scale to this (default: 320x240 for a camera)")
    add("--mirror", action="store_true", help="flip left to right; the eyes keep their names")
    add("--wait-for-camera", action="store_true", help="wait for a camera or stream that is absent at the start")
    add("--control", type=_control, action="append", metavar="NAME=VALUE", help="a ribbon camera's libcamera control")
    add("--tuning-file", metavar="FILE", help="a ribbon camera's tuning, such as imx219_noir.json")


def add_tracker_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("tracking").add_argument
    add("--max-faces", type=positive_int, metavar="N", help="follow up to this many (default: 1)")
    add("--smoothing", type=_strength, metavar="S", help="0 is off, more is steadier and slower (default: 1)")
    add(
        "--field-of-view", type=_angle, metavar="DEG", help="across the unturned picture (default: the lens's, or 62.2)"
    )
    add("--lens-distortion", type=_share, metavar="D", help="with --field-of-view: 0 is a pinhole, 0.5 a fisheye")
    add("--eye-distance-mm", type=positive_float, metavar="MM", help="the person's, for position_mm (default: 63)")
    add("--calibration", type=local_path, metavar="FILE", help="for screen and zone (default: the preview page's)")
    add = parser.add_argument_group("attention").add_argument
    add("--away-angle", type=_angle, metavar="DEG", help="from ahead, that counts as looking away (default: 20)")
    add("--drowsy-perclos", type=_share, metavar="SHARE", help="the PERCLOS that counts as drowsy (default: 0.15)")
    for flag, meaning in _TIMINGS.items():
        add(flag, type=positive_float, metavar="SECONDS", help=meaning)


def _size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"0*([1-9]\d{0,8}) ?[xX] ?0*([1-9]\d{0,8})", text)
    if match is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 320x240")
    return int(match[1]), int(match[2])


def _control(text: str) -> tuple[str, Any]:
    import json

    name, _, value = text.partition("=")
    try:
        return name, json.loads(value.lower())
    except (ValueError, RecursionError):
        raise argparse.ArgumentTypeError(f"{text!r} is not like Sharpness=2 or ColourGains=[1.5,1.8]") from None


def _strength(text: str) -> float:
    if not 0 <= float(text) <= LARGEST:
        raise argparse.ArgumentTypeError(f"{text!r} is not from 0 to {LARGEST:.0e}")
    return float(text)


def _angle(text: str) -> float:
    if not 0 < float(text) < 180:
        raise argparse.ArgumentTypeError(f"{text!r} is not between 0 and 180 degrees")
    return float(text)


def _share(text: str) -> float:
    if not 0 <= float(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not 0 or more and below 1")
    return float(text)
