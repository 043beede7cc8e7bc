"""`edge-eyes model`: show, update, install or roll back the installed models."""

import argparse
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from edge_eyes.cli.config import SERVICE_CONFIG, add_config_option, load_config, read_config, with_config
from edge_eyes.cli.options import positive_float
from edge_eyes.device import SERVICE_STATE_DIR, device_id, state_dir
from edge_eyes.errors import InputError, ModelError, printable
from edge_eyes.files import as_owner_of
from edge_eyes.models.bundle import METHODS, load_bundle
from edge_eyes.updates.channel import DEFAULT_CHANNEL, channel_name
from edge_eyes.updates.state import UpdateError
from edge_eyes.updates.status import model_status
from edge_eyes.updates.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def add(action: Any, summary: str) -> argparse.ArgumentParser:
        subparser = actions.add_parser(action.__name__, help=summary, description=summary)
        subparser.set_defaults(action=action, parser=subparser)
        return subparser

    showing = add(status, "show the active model and the last update check")
    showing.add_argument("--json", action="store_true", help="print one JSON object")
    add_update_options(add(update, "fetch the model that a signed repository offers this device"))
    installing = add(install, "self-test and install a bundle from this device's disk, unsigned")
    installing.add_argument("path", type=Path, metavar="PATH", help="a bundle's folder, .tar or .tar.gz")
    going_back = add(rollback, "go back to the model before the active one")
    going_back.add_argument("--to-builtin", action="store_true", help="leave every installed model")
    for subparser in (showing, going_back):
        subparser.add_argument("--method", choices=METHODS, help="default: the service's, else cascade")
        subparser.add_argument("--config", type=Path, metavar="FILE", help=f"default: {SERVICE_CONFIG}")


def add_update_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--url", help="the repository's address")
    parser.add_argument("--root", type=Path, metavar="FILE", help="the repository's root.json, from a trusted source")
    parser.add_argument("--channel", type=channel_name, default=DEFAULT_CHANNEL, help="default: %(default)s")
    parser.add_argument("--method", choices=METHODS, help="fetch only this method's models (default: all)")
    parser.add_argument("--device-id", metavar="ID", help="default: the board's serial number, else the machine id")
    parser.add_argument("--timeout", type=positive_float, default=60, metavar="SECONDS", help="per download (60)")
    parser.add_argument("--if-configured", action="store_true", help="do nothing, and succeed, while updates are off")
    add_config_option(parser)


def update_settings(config: Path | None) -> dict[str, Any]:
    """What the config's [update] table sets, by the options' names. Raises InputError for a mistake in it."""
    parser = argparse.ArgumentParser()
    add_update_options(parser)
    return read_config(config, parser, "update") if config else {}


def main(arguments: argparse.Namespace) -> int:
    if getattr(arguments, "config", "") is None and state_dir() == SERVICE_STATE_DIR:
        arguments.config = SERVICE_CONFIG if os.access(SERVICE_CONFIG, os.R_OK) else None
    arguments.action(arguments)
    return 0


def status(arguments: argparse.Namespace) -> None:
    report = model_status(arguments.method or _setting(arguments, "method"))
    report["device_id"] = _device_id(arguments)
    if arguments.json:
        print(json.dumps(report))
        return
    trial, check, back = report["trial"], report["last_check"], report["rolled_back"]
    rows = [
        ("active", f"{report['method']} {report['active']} ({report['source']})"),
        ("path", report["path"]),
        (
            "on trial",
            trial and f"{trial['frames']} of {trial['needed']} frames with a face" + ", killed once" * trial["kills"],
        ),
        ("previous", report["previous"]),
        ("built-in", report["builtin"] + (", newer than the active model" if report["builtin_newer"] else "")),
        ("last check", ", ".join(filter(None, check.values())) if check else "never"),
        ("rolled back", back and f"from {back['version']} at {back['time']}"),
        *(("barred", f"{barred['version']}: {barred['cause']}") for barred in report["barred"]),
        *(("problem", problem) for problem in report["problems"]),
        ("device id", report["device_id"]),
    ]
    print("\n".join(f"{name:<12} {printable(text)}" for name, text in rows if text))


def update(arguments: argparse.Namespace) -> None:
    settings = with_config(arguments, table="update", skip=1)
    if not (settings.url and settings.root):
        off = f"Updates are off: give --url and --root, or set both under [update] in {SERVICE_CONFIG}"
        if settings.url or settings.root or not settings.if_configured:
            raise UpdateError(off + ("" if arguments.config or not SERVICE_CONFIG.exists() else " and use sudo"))
        print(off)
        return
    from edge_eyes.updates import update as updates

    try:
        root = settings.root.read_bytes()
    except OSError as error:
        root = error  # recorded as the check's result, for the fleet to see
    methods = [settings.method] if settings.method else METHODS
    identity = settings.device_id or _device_id(arguments)
    subscription = updates.Subscription(settings.url, root, settings.channel, methods, identity, settings.timeout)
    with _own_store() as store:
        check = updates.update(store, subscription)
    if check.result == "failed":
        raise UpdateError(check.cause)
    print(printable(check.cause or "up to date"))


def install(arguments: argparse.Namespace) -> None:
    from edge_eyes.updates.archive import MAX_ARCHIVE_BYTES, unpack

    # The source is read first, since it may be root's alone.
    bundle, archive = None, b""
    if arguments.path.is_dir():
        bundle = load_bundle(arguments.path)
    else:
        with arguments.path.open("rb") as file:
            archive = file.read(MAX_ARCHIVE_BYTES + 1)
    with _own_store() as store, store.locked() as state:
        try:
            bundle = bundle or unpack(archive, store.staging)
            store.install(state, bundle, "local")
        except ModelError as error:
            raise ModelError(f"{arguments.path} is refused: {error}") from error
    print(f"installed {bundle.method} {bundle.version}")


def rollback(arguments: argparse.Namespace) -> None:
    method = arguments.method or _setting(arguments, "method") or "cascade"
    with _own_store() as store, store.locked() as state:
        store.roll_back(state, method, arguments.to_builtin)
    print(f"went back to {method} {model_status(method)['active']}")


@contextmanager
def _own_store() -> Iterator[Store]:
    store = Store()
    if store.folder == SERVICE_STATE_DIR:  # its user has no other place for what the self-test compiles
        os.environ.setdefault("NUMBA_CACHE_DIR", str(store.folder / "numba"))
    with as_owner_of(store.folder):
        yield store


def _setting(arguments: argparse.Namespace, key: str) -> str | None:
    """One of the settings of `run`, from the top of the config."""
    settings = load_config(arguments.config) if arguments.config else {}
    value = settings.get(key, settings.get(key.replace("-", "_")))
    if key == "method" and value not in (None, *METHODS):
        raise InputError(f"{arguments.config}: method: choose from {', '.join(METHODS)}, not {value!r}")
    return None if value is None else str(value)


def _device_id(arguments: argparse.Namespace) -> str:
    """The one that places this device in a rollout."""
    return update_settings(arguments.config).get("device_id") or _setting(arguments, "device-id") or device_id()
