"""The record of installed models: one small JSON file, whose replacement is the switch between models."""

import hashlib
import json
import re
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, Literal, get_args, get_origin

from edge_eyes.errors import DISK_FULL, EdgeEyesError
from edge_eyes.files import write_whole
from edge_eyes.models.bundle import METHODS, VERSION_PATTERN, Bundle

STATE_FORMAT = 1
STATE_FILES = ("state.json", "state.copy.json")
MODELS_KEPT = 3  # for each method, besides the last proven one

CheckResult = Literal["updated", "current", "barred", "failed"]


class UpdateError(EdgeEyesError):
    """An update could not be made now. Nothing is held against the release, and the next check tries again."""


@dataclass
class Installed:
    version: str
    digest: str
    source: Literal["repository", "local"]
    proven: bool = False

    def __post_init__(self) -> None:
        if not (VERSION_PATTERN.fullmatch(self.version) and re.fullmatch("[0-9a-f]{64}", self.digest)):
            raise ValueError("not a model's name")  # they go into the path of a folder that may be deleted


@dataclass
class BarredRelease:
    """Why updates leave a release out."""

    version: str
    digest: str
    kind: Literal["refused", "crashed", "rolled back"]
    cause: str
    time: str
    software: str | None = None  # a refusal holds only for the software that made it


@dataclass
class Check:
    time: str
    result: CheckResult
    cause: str | None


@dataclass
class Slots:
    """One method's models."""

    installed: list[Installed] = field(default_factory=list)  # the last is active; with none, the built-in one is
    barred: list[BarredRelease] = field(default_factory=list)
    rolled_back: BarredRelease | None = None  # until another model is installed
    reached: list[str] = field(default_factory=list)  # digests of the channel's releases up to the one last taken
    passed_over: list[str] = field(default_factory=list)  # `reached` when the administrator last chose a model

    def add(self, model: Installed) -> None:
        earlier = [other for other in self.installed if other.digest != model.digest]
        model.proven = any(other.proven for other in self.installed if other.digest == model.digest)
        last_proven = [other for other in earlier if other.proven][-1:]
        kept = earlier[1 - MODELS_KEPT :] + last_proven
        self.installed = [*(other for other in earlier if other in kept), model]
        self.barred = [barred for barred in self.barred if barred.digest != model.digest]
        self.rolled_back = None
        if model.source == "local":
            self.passed_over = self.reached

    def go_back_from(self, model: Installed, kind: Literal["crashed", "rolled back"], cause: str) -> None:
        barred = BarredRelease(model.version, model.digest, kind, cause, now())
        if model == self.installed[-1]:
            self.rolled_back = barred
        self.installed.remove(model)
        self.barred.append(barred)


@dataclass
class State:
    methods: dict[str, Slots] = field(default_factory=lambda: {method: Slots() for method in METHODS})
    last_check: Check | None = None


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def digest_of(bundle: Bundle) -> str:
    """Names a release by all that it holds, however it was packed or delivered."""
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in bundle.files.items()}
    summary = json.dumps([bundle.method, bundle.version, bundle.settings, hashes], sort_keys=True)
    return hashlib.sha256(summary.encode()).hexdigest()


def read_state(folder: Path) -> State:
    """A damaged file gives way to its copy, and that to an empty record."""
    for name in STATE_FILES:
        try:
            return _parse(json.loads((folder / name).read_bytes()))
        except PermissionError as error:
            raise UpdateError(f"{folder} belongs to another user: run this with sudo") from error
        except (OSError, ValueError, TypeError, KeyError, RecursionError):
            continue
    return State()


def write_state(folder: Path, state: State) -> None:
    content = json.dumps({"format": STATE_FORMAT, **asdict(state)}, indent=1).encode()
    original, copy = (folder / name for name in STATE_FILES)
    try:
        _write_if_changed(original, content)
    except OSError as error:
        if error.errno not in DISK_FULL:
            raise
        copy.unlink(missing_ok=True)  # its room lets a full disk still record a failed check or a rollback
        write_whole(original, content)
    with suppress(OSError):
        _write_if_changed(copy, content)


def _write_if_changed(path: Path, content: bytes) -> None:
    with suppress(OSError):
        if path.read_bytes() == content:
            return
    write_whole(path, content)


def _parse(record: Any) -> State:
    if _typed(int, record["format"]) > STATE_FORMAT:
        raise UpdateError(
            f"the installed models are recorded in the newer format {record['format']}: upgrade edge-eyes"
        )
    state: State = _typed(State, record)
    state.methods = State().methods | state.methods
    if not all(map(VERSION_PATTERN.fullmatch, state.methods)):
        raise ValueError("not a method's name")
    if state.last_check and "Failed to parse" in (state.last_check.cause or ""):
        state.last_check.cause = "the repository's URL does not parse"  # release 1.0.0 stored it, password and all
    return state


def _typed(kind: Any, value: Any) -> Any:
    """The JSON value as that annotation says. Raises TypeError or KeyError for anything else."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin is UnionType:  # X | None
        return None if value is None else _typed(parts[0], value)
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{member.name: _typed(member.type, value[member.name]) for member in fields(kind)})
    if origin is list and isinstance(value, list):
        return [_typed(parts[0], item) for item in value]
    if origin is dict and isinstance(value, dict):
        return {name: _typed(parts[1], item) for name, item in value.items()}
    if type(value) is kind or (origin is Literal and value in parts):
        return value
    raise TypeError(f"not {kind}")
