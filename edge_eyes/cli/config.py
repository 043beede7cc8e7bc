"""The config file: TOML whose keys are a command's flags. Flags on the command line win."""

import argparse
import sys
from pathlib import Path
from typing import Any

from edge_eyes.addresses import looks_like_address, name_location
from edge_eyes.cli.options import Once, local_path
from edge_eyes.errors import InputError

SERVICE_CONFIG = Path("/etc/edge-eyes/config.toml")
FORMAT = 1  # a file may state it as `config-version`
MAX_BYTES = 2**16
LONGEST_ECHO = 40  # characters of a key or value that a message repeats
TABLES = ("update",)  # of other commands; the top level belongs to `run`
_SHARED_KEYS = {"method", "device-id"}  # which those commands have too


def add_config_option(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--config", action=Once, type=Path, metavar="FILE", help="a TOML file whose keys are these flags"
    )


def with_config(arguments: argparse.Namespace, table: str | None = None, skip: int = 0) -> argparse.Namespace:
    """The arguments with the file's settings beneath them. `skip` counts the words that name a subcommand."""
    if arguments.config is None:
        return arguments
    parser: argparse.ArgumentParser = arguments.parser
    settings = read_config(arguments.config, parser, table)
    for group in parser._mutually_exclusive_groups:
        if any(getattr(arguments, action.dest) is not action.default for action in group._group_actions):
            for action in group._group_actions:
                settings.pop(action.dest, None)
    merged = parser.parse_args(arguments.words[skip:], argparse.Namespace(**settings))
    return argparse.Namespace(**(vars(arguments) | vars(merged)))


def read_config(path: Path, parser: argparse.ArgumentParser, table: str | None = None) -> dict[str, Any]:
    """The values that the file gives to `parser`'s options, by their names in the namespace."""
    content = load_config(path)
    entries = content.get(table, {}) if table else {key: content[key] for key in content if key not in TABLES}
    where = f"{path}, [{table}]" if table else str(path)
    if not isinstance(entries, dict):
        raise InputError(f"{where}: this must be a table")
    actions = {flag[2:]: action for flag, action in parser._option_string_actions.items() if flag.startswith("--")}
    actions = {name: action for name, action in actions.items() if action.dest not in ("help", "config")}
    if table is None:
        _refuse_stray_keys(content, actions, where)
    values, seen = argparse.Namespace(), set()
    for key, value in entries.items():
        name = key.replace("_", "-")
        if name in seen:
            raise InputError(f"{where}: {name} is there twice")
        seen.add(name)
        action = actions.get(name)
        if action is None:
            raise InputError(f"{where}: unknown key {_shown(key)}{_hint(key, [*actions, *TABLES], table)}")
        try:
            _apply(action, value, parser, values)
        except (argparse.ArgumentTypeError, InputError) as error:
            raise InputError(f"{where}: {key}: {error}") from None
        except (ValueError, RecursionError):  # Python refuses to spell it out
            raise InputError(f"{where}: {key}: the value is far too large") from None
    for group in parser._mutually_exclusive_groups:
        rivals = [action.dest for action in group._group_actions if hasattr(values, action.dest)]
        if len(rivals) > 1:
            raise InputError(f"{where}: keep only one of {' and '.join(rivals)}")
    return {name: value for name, value in vars(values).items() if name != "given_once"}


def load_config(path: Path) -> dict[str, Any]:
    import tomllib

    with path.open("rb") as file:
        text = file.read(MAX_BYTES + 1)
    if len(text) > MAX_BYTES:
        raise InputError(f"{path}: over {MAX_BYTES // 1024} KB, which is no config file")
    try:
        content = tomllib.loads(text.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n"))
    except UnicodeDecodeError:
        raise InputError(f"{path}: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    except (ValueError, RecursionError):
        raise InputError(f"{path}: a number in it is far too large, or its lists are nested too deeply") from None
    version = content.pop("config-version", FORMAT)
    if version != FORMAT:
        stated = version if isinstance(version, int) and abs(version) < sys.maxsize else "not a plain whole number"
        raise InputError(f"{path}: config-version is {stated}, and this release reads {FORMAT}")
    return content


def _refuse_stray_keys(content: dict[str, Any], actions: dict[str, argparse.Action], where: str) -> None:
    """A line added at the end of the file lands in its last table, where it would do nothing."""
    for table, entries in content.items():
        for key in entries if isinstance(entries, dict) and table in (*TABLES, *actions) else ():
            if key.replace("_", "-") in actions.keys() - _SHARED_KEYS:
                raise InputError(f"{where}: {key!r} is under [{table}]; move it above the first table")


def _hint(key: str, known: list[str], table: str | None) -> str:
    import difflib

    if close := difflib.get_close_matches(key.lower().replace("_", "-"), known, 1):
        return f"; did you mean {close[0]!r}?"
    return f"; the keys are the flags of `edge-eyes {f'model {table}' if table else 'run'} --help`"


def _apply(action: argparse.Action, value: Any, parser: argparse.ArgumentParser, values: argparse.Namespace) -> None:
    """Do what the flag would do: once, or once for each entry of a list or table."""
    import json

    if action.nargs == 0 or (action.nargs == "?" and isinstance(value, bool)):
        if not isinstance(value, bool):
            raise InputError("write true or false, without quotes")
        if value:
            const = _convert(action, action.const) if isinstance(action.const, str) else action.const
            action(parser, values, const, action.option_strings[0])
        return
    words = [value]
    if isinstance(action, argparse._AppendAction):
        if isinstance(value, dict):
            words = [f"{name}={json.dumps(entry, default=str)}" for name, entry in value.items()]
        elif isinstance(value, list):
            words = value
    for word in words:
        if isinstance(word, bool | list | dict):
            raise InputError(f"write one number or quoted text ({action.metavar or action.help})")
        action(parser, values, _convert(action, str(word)), action.option_strings[0])


def _convert(action: argparse.Action, word: str) -> Any:
    if "\0" in word:
        raise InputError("this holds a NUL character")
    convert = local_path if action.type is Path else action.type
    try:
        value = convert(word) if callable(convert) else word
    except argparse.ArgumentTypeError as error:
        raise InputError(str(error).replace(repr(word), _shown(word))) from None
    except ValueError:
        raise InputError(f"{_shown(word)} is not a number") from None
    if action.choices is not None and value not in action.choices:
        raise InputError(f"choose from {', '.join(map(str, action.choices))}, not {_shown(word)}")
    if isinstance(value, Path) and name_location(word) != word:  # an error about that file would repeat it
        raise InputError("give a path, not an address")
    return value


def _shown(word: str) -> str:
    """A key or value for a message. One that may be an address under the wrong key is not repeated."""
    if looks_like_address(word):
        return name_location(word)
    return repr(word if len(word) <= LONGEST_ECHO else f"{word[:LONGEST_ECHO]}...")
