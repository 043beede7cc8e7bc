"""Runs one command of a program, and turns its failures into one line and an exit code."""

import argparse
import importlib
import logging
import os
import sys
from collections.abc import Mapping, Sequence

from edge_eyes.errors import EdgeEyesError

EXTRA_OF_MODULE = {
    "matplotlib": "plot",
    "paho": "mqtt",
    "tuf": "update",
    "securesystemslib": "update",
    "cryptography": "fleet",
    "torch": "train",
    "sklearn": "train",
    "tqdm": "train",
}


def dispatch(program: str, package: str, commands: Mapping[str, str], argv: Sequence[str] | None) -> int:
    """`commands` maps names to summaries. Each is a module of `package` with `add_arguments` and `main`."""
    words = list(sys.argv[1:] if argv is None else argv)
    logging.basicConfig(format=f"{program}: %(message)s")
    for name in ("edge_eyes", package.partition(".")[0]):
        logging.getLogger(name).setLevel(logging.INFO)
    try:
        return _run(program, package, commands, words)
    except BrokenPipeError:
        # Python flushes stdout once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130
    except ModuleNotFoundError as error:
        extra = EXTRA_OF_MODULE.get((error.name or "").partition(".")[0])
        if extra is None:
            raise
        cause = f"this needs the {extra} extra: in the edge-eyes checkout, run pip install '.[{extra}]'"
    except EdgeEyesError as error:
        cause = str(error)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    print(f"{program}: {cause}", file=sys.stderr)
    return 1


def _run(program: str, package: str, commands: Mapping[str, str], words: list[str]) -> int:
    parser = argparse.ArgumentParser(prog=program)
    parser.add_argument("--version", action=_PrintVersion, nargs=0, help="show the software's version and exit")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in commands.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:  # only the chosen command is imported
            module = importlib.import_module(f"{package}.{name.replace('-', '_')}")
            module.add_arguments(subparser)
            subparser.set_defaults(main=module.main, parser=subparser, words=words[1:])
    arguments = parser.parse_args(words)
    return int(arguments.main(arguments))


class _PrintVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(version("edge-eyes"))
        parser.exit()
