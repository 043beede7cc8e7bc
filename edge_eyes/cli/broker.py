"""The MQTT options, which `edge-eyes run` and `edge-eyes-fleet devices` share."""

import argparse
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from edge_eyes.errors import InputError

if TYPE_CHECKING:
    from edge_eyes.sinks.mqtt.broker import Broker

PASSWORD_VARIABLE = "EDGE_EYES_MQTT_PASSWORD"


def add_broker_options(parser: argparse.ArgumentParser, *, required: bool = False) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("MQTT")
    group.add_argument("--mqtt", required=required, metavar="URL", help="mqtt[s]://[USER@]HOST[:PORT][/PREFIX]")
    group.add_argument(
        "--mqtt-password-file", type=Path, metavar="FILE", help=f"holds the password (default: ${PASSWORD_VARIABLE})"
    )
    group.add_argument("--mqtt-ca", type=Path, metavar="FILE", help="whom to trust for TLS (default: as the system)")
    group.add_argument("--mqtt-cert", type=Path, metavar="FILE", help="a TLS client certificate")
    group.add_argument("--mqtt-key", type=Path, metavar="FILE", help="its key, if that is in another file")
    return group


def broker_from(arguments: argparse.Namespace) -> "Broker":
    from edge_eyes.sinks.mqtt.broker import Broker

    broker = Broker.from_url(arguments.mqtt, arguments.mqtt_ca, arguments.mqtt_cert, arguments.mqtt_key)
    if broker.password and any(arguments.mqtt in word for word in sys.argv):
        raise InputError(
            "a password on the command line shows in the process list: leave it out of the --mqtt URL, "
            f"and give it in --mqtt-password-file FILE or ${PASSWORD_VARIABLE}"
        )
    password = broker.password or os.environ.get(PASSWORD_VARIABLE)
    if arguments.mqtt_password_file:
        if broker.username is None:
            raise InputError("--mqtt-password-file needs a user in the URL, as in mqtt://USER@HOST")
        try:
            password = arguments.mqtt_password_file.read_text(encoding="utf-8-sig").strip("\n")
        except UnicodeError:
            raise InputError(f"{arguments.mqtt_password_file}: save the password as UTF-8") from None
    return replace(broker, password=password)
