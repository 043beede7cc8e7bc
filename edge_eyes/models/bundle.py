"""The model bundle: a flat folder of data files and a manifest that names, hashes and explains them."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edge_eyes.errors import ModelError

FORMAT = 2  # the newest that this release reads
MANIFEST = "manifest.json"
METHODS = ("cascade", "dct-mlp", "clued")
MAX_BUNDLE_BYTES = 32 * 2**20
VERSION_PATTERN = re.compile(r"[0-9A-Za-z][0-9A-Za-z.+-]{0,63}")
FILE_NAME_PATTERN = re.compile(r"\w[\w.-]{0,99}", re.ASCII)


@dataclass(frozen=True)
class Bundle:
    """A verified bundle, held in memory so that its folder may be replaced while it is in use."""

    path: Path
    method: str
    version: str
    settings: Mapping[str, Any]  # the method's preprocessing and thresholds
    files: Mapping[str, bytes]


def builtin_path(method: str) -> Path:
    return Path(__file__).parent / "builtin" / method


def load_bundle(folder: str | os.PathLike[str]) -> Bundle:
    """Read a bundle's folder and check its hashes. Raises ModelError if it is missing, damaged or of a newer format."""
    path = Path(folder)
    try:
        manifest = json.loads(_read(path / MANIFEST, MAX_BUNDLE_BYTES))
        if manifest["format"] > FORMAT:
            raise ModelError(
                f"{path}: bundle format {manifest['format']} is newer than this release reads ({FORMAT}); "
                "upgrade edge-eyes"
            )
        _check_names(manifest["method"], manifest["version"], manifest["files"])
        files = _read_verified(path, manifest["files"])
        return Bundle(path, manifest["method"], manifest["version"], dict(manifest["settings"]), files)
    except OSError as error:
        raise ModelError(f"{path} is not a model bundle: {error.strerror}: {error.filename}") from error
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise ModelError(f"{path / MANIFEST} is damaged: {type(error).__name__}: {error}") from error


def save_bundle(
    folder: Path, method: str, version: str, settings: Mapping[str, Any], files: Mapping[str, bytes]
) -> None:
    """Write the files and their manifest. Raises ModelError for a bad method, version or file name."""
    _check_names(method, version, files)
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    manifest = {
        "format": format_of(method, settings),
        "method": method,
        "version": version,
        "files": hashes,
        "settings": settings,
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")


def format_of(method: str, settings: Mapping[str, Any]) -> int:
    """The oldest that can hold these settings, so that older devices take every bundle that they can run."""
    return 2 if method == "cascade" and "networks" in settings else 1


def _check_names(method: str, version: str, files: Mapping[str, object]) -> None:
    if method not in METHODS:
        raise ModelError(f"unknown method {method!r}: this release has {', '.join(METHODS)}")
    if not VERSION_PATTERN.fullmatch(version):
        raise ModelError(f"{version!r} is not a version: use letters, digits and . + -, such as 2.0.0")
    for name in files:
        if not FILE_NAME_PATTERN.fullmatch(name):
            raise ModelError(f"{name!r} is not a plain file name")


def _read_verified(folder: Path, hashes: Mapping[str, str]) -> dict[str, bytes]:
    files, room = {}, MAX_BUNDLE_BYTES
    for name, expected in hashes.items():
        files[name] = _read(folder / name, room)
        room -= len(files[name])
        if hashlib.sha256(files[name]).hexdigest() != expected:
            raise ModelError(f"{folder / name} does not match the hash in its manifest")
    return files


def _read(path: Path, limit: int) -> bytes:
    if path.stat().st_size > limit:
        raise ModelError(f"{path.parent} is larger than the {MAX_BUNDLE_BYTES // 2**20} MB that a bundle may be")
    if not path.is_file():
        raise ModelError(f"{path} is not a plain file")
    return path.read_bytes()
