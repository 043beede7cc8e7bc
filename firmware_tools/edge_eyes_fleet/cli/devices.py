"""`edge-eyes-fleet devices`: the fleet's health, from an MQTT broker."""

import argparse
import json
import logging
from dataclasses import asdict
from typing import TYPE_CHECKING

from edge_eyes.cli.broker import add_broker_options, broker_from
from edge_eyes.cli.options import positive_float
from edge_eyes.errors import EdgeEyesError

if TYPE_CHECKING:
    from edge_eyes_fleet.devices import Device

HEADINGS = ("DEVICE", "SOFTWARE", "MODEL", "CAMERA", "FPS", "TEMP", "HEARD", "LAST UPDATE CHECK", "STATUS")

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_broker_options(parser, required=True)
    parser.add_argument("--json", action="store_true", help="print a JSON list, not a table")
    parser.add_argument("--forget", nargs="+", default=[], metavar="ID", help="first remove these retired devices")
    parser.add_argument(
        "--wait", type=positive_float, default=1.0, metavar="SECONDS", help="the pause that ends the list (default: 1)"
    )


def main(arguments: argparse.Namespace) -> int:
    from edge_eyes_fleet.devices import forget, list_devices

    broker = broker_from(arguments)
    devices = list_devices(broker, arguments.wait)
    if arguments.forget:
        if unknown := set(arguments.forget) - {device.id for device in devices}:
            raise EdgeEyesError(f"no device has the id {', '.join(sorted(unknown))}; nothing was removed")
        forget(broker, arguments.forget)
        devices = list_devices(broker, arguments.wait)
    elif not devices:
        raise EdgeEyesError(f"{broker}: no device has reported under this URL's prefix")
    if arguments.json:
        print(json.dumps([asdict(device) | {"faults": device.faults()} for device in devices]))
    else:
        _print_table([HEADINGS, *map(_row, devices)])
    unwell = sum(bool(device.faults()) for device in devices)
    logger.info("devices: %d, of which in trouble: %d", len(devices), unwell)
    return 1 if unwell else 0


def _row(device: "Device") -> tuple[str, ...]:
    health = device.health or {}
    check = health.get("last_check")
    temperature = health.get("temperature")
    cells = (
        device.id,
        *(health.get(name) for name in ("software", "model", "camera", "fps")),
        f"{temperature:.0f} C" if isinstance(temperature, int | float) else None,
        None if device.age is None else _ago(device.age),
        f"{check.get('time')} {check.get('result')}" if check else None,
        "; ".join(device.faults()) or "ok",
    )
    return tuple("-" if cell is None else _printable(str(cell)) for cell in cells)


def _ago(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit} ago"
    return f"{max(0, seconds):.0f} s ago"


def _printable(text: str) -> str:
    """What a device says must not steer the operator's terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)


def _print_table(rows: list[tuple[str, ...]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
