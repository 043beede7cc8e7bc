"""The MQTT options, which `edge-eyes run` and `edge-eyes-fleet devices` share."""

import argparse
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from edge_eyes.addresses import split_address
from edge_eyes.errors import InputError

if TYPE_CHECKING:
    from edge_eyes.sinks.mqtt.broker import Broker


def add_broker_options(parser: argparse.ArgumentParser, *, required: bool = False) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("MQTT")
    group.add_argument("--mqtt", required=required, metavar="URL", help="mqtt[s]://[USER@]HOST[:PORT][/PREFIX]")
    group.add_argument(
        "--mqtt-password-file", type=Path, metavar="FILE", help="holds the password (default: $EDGE_EYES_MQTT_PASSWORD)"
    )
    group.add_argument("--mqtt-ca", type=Path, metavar="FILE", help="whom to trust for TLS (default: as the system)")
    group.add_argument("--mqtt-cert", type=Path, metavar="FILE", help="a TLS client certificate")
    group.add_argument("--mqtt-key", type=Path, metavar="FILE", help="its key, if that is in another file")
    return group


def refuse_visible_password(arguments: argparse.Namespace) -> None:
    """Raises InputError if the broker's password was typed on the command line, where any user can read it."""
    password = None
    with suppress(InputError):  # the broker's own check says what is wrong
        password = split_address(arguments.mqtt or "").password
    if password and any(arguments.mqtt in word for word in sys.argv):
        raise InputError(
            "a password on the command line shows in the process list: leave it out of the --mqtt URL, "
            "and give it in --mqtt-password-file FILE or $EDGE_EYES_MQTT_PASSWORD"
        )


def broker_from(arguments: argparse.Namespace) -> "Broker":
    from edge_eyes.sinks.mqtt.broker import Broker

    refuse_visible_password(arguments)
    files = arguments.mqtt_ca, arguments.mqtt_cert, arguments.mqtt_key, arguments.mqtt_password_file
    return Broker.from_url(arguments.mqtt, *files)
