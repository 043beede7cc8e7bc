"""Runs one command of a program, and turns its failures into one line and an exit code.

Every message passes through here, so none can hold a terminal's escapes or repeat an address from the command line.
"""

import argparse
import importlib
import io
import logging
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NoReturn

from edge_eyes.addresses import name_location
from edge_eyes.errors import EdgeEyesError, describe_os_error, printable

EXTRA_OF_MODULE = {
    "matplotlib": "plot",
    "paho": "mqtt",
    "tuf": "update",
    "urllib3": "update",
    "pillow_heif": "heic",
    "openvino": "gaze-labels",
    "securesystemslib": "update",
    "cryptography": "fleet",
    "torch": "train",
    "sklearn": "train",
}


def dispatch(program: str, package: str, commands: Mapping[str, str], argv: Sequence[str] | None) -> int:
    """`commands` maps names to summaries. Each is a module of `package` with `add_arguments` and `main`."""
    words = list(sys.argv[1:] if argv is None else argv)
    safe = partial(_safe, words)
    _log_to_stderr(program, package, safe)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as on stderr: the locale may lack a name's letters
    try:
        return _run(_parser(program, safe), package, commands, words)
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
        cause = describe_os_error(error)
    print(f"{program}: {safe(cause)}", file=sys.stderr)
    return 1


def _run(parser: argparse.ArgumentParser, package: str, commands: Mapping[str, str], words: list[str]) -> int:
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


def _safe(words: list[str], message: str) -> str:
    """The message with each address among `words` named by its host alone, however it was quoted."""
    values = [word.partition("=")[2] if word.startswith("--") and "=" in word else word for word in words]
    for value in sorted(values, key=len, reverse=True):
        if (name := name_location(value)) != value:
            for spelling in {repr(value)[1:-1], value, str(Path(value))}:
                message = message if spelling in name else message.replace(spelling, name)
    return printable(message)


def _parser(program: str, safe: Callable[[str], str]) -> argparse.ArgumentParser:
    class Parser(argparse.ArgumentParser):  # a class, since subcommands' parsers are made from it too
        def error(self, message: str) -> NoReturn:
            super().error(safe(message))

    return Parser(prog=program)


def _log_to_stderr(program: str, package: str, safe: Callable[[str], str]) -> None:
    class Formatter(logging.Formatter):
        def formatMessage(self, record: logging.LogRecord) -> str:
            return f"{program}: {safe(record.message)}"

    handler = logging.StreamHandler()
    handler.setFormatter(Formatter())
    logging.basicConfig(handlers=[handler])
    for name in ("edge_eyes", package.partition(".")[0]):
        logging.getLogger(name).setLevel(logging.INFO)


class _PrintVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(version("edge-eyes"))
        parser.exit()
