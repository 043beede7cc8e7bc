"""Options that several commands share."""

import argparse
from pathlib import Path
from typing import Any

from edge_eyes.models.bundle import METHODS

LARGEST = 10**12  # beyond any use, and safe to count and compute with
SMALLEST = 1e-6


class Once(argparse.Action):
    """For an option that names an input or an output, where a second would silently drop the first."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        given = vars(namespace).setdefault("given_once", set())
        if self.dest in given:
            advice = "; `edge-eyes analyse` takes many videos" if self.dest == "video" else ""
            raise argparse.ArgumentError(self, f"give it only once{advice}")
        given.add(self.dest)
        setattr(namespace, self.dest, values)


def local_path(text: str) -> Path:
    if "://" in text:
        raise argparse.ArgumentTypeError("give a path, not an address")
    return Path(text)


def positive_int(text: str) -> int:
    if not text.isdecimal() or float(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    if float(text) > LARGEST:
        raise argparse.ArgumentTypeError(f"the number is over the limit of {LARGEST:.0e}")
    return int(text)


def positive_float(text: str) -> float:
    if not float(text) > 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")
    if not SMALLEST <= float(text) <= LARGEST:
        raise argparse.ArgumentTypeError(f"the number is outside the limits of {SMALLEST:.0e} and {LARGEST:.0e}")
    return float(text)


def add_method_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("method")
    group.add_argument("--method", choices=METHODS, help="default: the model's own, else cascade")
    group.add_argument("--detector", choices=("builtin", "viola-jones"), default="builtin", help="what finds faces")
    group.add_argument("--model", type=Path, metavar="DIR", help="a model bundle to use")
    group.add_argument(
        "--min-eye-distance",
        type=positive_float,
        metavar="PX",
        help="the smallest face to search for (default: 14, or 1/80 of the longer side if that is more)",
    )


def method_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords that `locate`, `Tracker` and `watch` have in common."""
    return {name: getattr(arguments, name) for name in ("method", "detector", "model", "min_eye_distance")}
