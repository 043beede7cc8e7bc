"""Options that the papers' commands share."""

import argparse
from pathlib import Path

from edge_eyes.cli.options import positive_int
from edge_eyes.errors import InputError
from edge_eyes.models.bundle import MANIFEST, VERSION_PATTERN, load_bundle


def add_bundle_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the bundle's folder")
    parser.add_argument("--version", type=_version, default="1.0.0+local", help="its version (default: %(default)s)")
    parser.add_argument("--overwrite", action="store_true", help="replace a bundle of this method in that folder")


def add_seed_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=_seed, default=0, help="the same seed gives the same result (default: 0)")


def add_training_options(parser: argparse.ArgumentParser, samples: int, steps: int) -> None:
    parser.add_argument(
        "--samples", type=_sample_count, default=samples, metavar="N", help=f"for each stage (default: {samples})"
    )
    parser.add_argument(
        "--steps", type=positive_int, default=steps, metavar="N", help=f"for each network (default: {steps})"
    )
    add_seed_option(parser)


def prepare_folder(arguments: argparse.Namespace, method: str) -> None:
    """Fail before the work rather than after it."""
    if (arguments.out / MANIFEST).exists():
        if not arguments.overwrite:
            raise InputError(f"{arguments.out} already holds a bundle: give --overwrite to replace it")
        if (other := load_bundle(arguments.out).method) != method:
            raise InputError(f"{arguments.out} holds a {other} bundle: choose another --out")
    arguments.out.mkdir(parents=True, exist_ok=True)


def _version(text: str) -> str:
    if not VERSION_PATTERN.fullmatch(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a version such as 2.0.0")
    return text


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**32:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to {2**32 - 1}")
    return int(text)


def _sample_count(text: str) -> int:
    if not 100 <= positive_int(text) <= 2_000_000:  # each takes about 8 kB
        raise argparse.ArgumentTypeError(f"{text} is not from 100 to 2000000")
    return int(text)
