"""Where the broker is, and a client set up for it. No message here repeats the URL, which may hold a password."""

import os
import ssl
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import quote, unquote

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from edge_eyes.addresses import name_address, split_address
from edge_eyes.errors import InputError, os_reason

DEFAULT_PREFIX = "edge-eyes"
PASSWORD_VARIABLE = "EDGE_EYES_MQTT_PASSWORD"
KEEPALIVE_SECONDS = 15  # the broker sends the last will after one and a half of these
_PORTS = {"mqtt": 1883, "mqtts": 8883}


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    prefix: str = DEFAULT_PREFIX
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    tls: ssl.SSLContext | None = None

    @staticmethod
    def from_url(
        url: str,
        ca: Path | None = None,
        cert: Path | None = None,
        key: Path | None = None,
        password_file: Path | None = None,
    ) -> "Broker":
        """The password is the file's, else the URL's, else the environment's. Raises InputError."""
        misspelt = InputError(
            "--mqtt is mqtt[s]://[USER@]HOST[:PORT][/PREFIX], with any of @ : / ? # in a name or password %-encoded"
        )
        try:
            parts = split_address(url)
            host, port = parts.hostname or "", parts.port or _PORTS[parts.scheme]
            host.encode("idna")
        except (ValueError, KeyError):
            raise misspelt from None
        if not host or parts.scheme not in _PORTS or "@" in parts.path or parts.query or parts.fragment:
            raise misspelt
        prefix = unquote(parts.path).strip("/") or DEFAULT_PREFIX
        if set(prefix) & set("+#") or not prefix.isprintable():
            raise InputError("--mqtt: a topic prefix cannot hold +, # or control characters")
        username, password = [unquote(part) if part else None for part in (parts.username, parts.password)]
        if password_file:
            password = _read_password(password_file, username)
        broker = Broker(host, port, prefix, username, password or os.environ.get(PASSWORD_VARIABLE))
        if parts.scheme == "mqtts":
            return replace(broker, tls=_tls_context(ca, cert, key))
        if ca or cert or key:
            raise InputError("--mqtt-ca, --mqtt-cert and --mqtt-key need an mqtts:// URL")
        return broker

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return "MQTT broker " + name_address(f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}")

    def topic(self, device: str, name: str) -> str:
        return f"{self.prefix}/{quote(device, safe='')}/{name}"

    @property
    def ping_topic(self) -> str:
        """Any message here has every device send its health."""
        return f"{self.prefix}/ping"

    def client(self, client_id: str = "") -> Client:
        client = Client(CallbackAPIVersion.VERSION2, client_id)
        if self.username is not None:
            client.username_pw_set(self.username, self.password)
        if self.tls is not None:
            client.tls_set_context(self.tls)
        return client


def _read_password(path: Path, username: str | None) -> str:
    if username is None:
        raise InputError("--mqtt-password-file needs a user in the URL, as in mqtt://USER@HOST")
    try:
        return path.read_text(encoding="utf-8-sig").strip("\n")
    except UnicodeError:
        raise InputError(f"{path}: save the password as UTF-8") from None
    except OSError as error:  # without the name, which may be the password itself
        raise InputError(f"--mqtt-password-file takes a file that holds the password: {os_reason(error)}") from None


def _tls_context(ca: Path | None, cert: Path | None, key: Path | None) -> ssl.SSLContext:
    if key and not cert:
        raise InputError("--mqtt-key needs --mqtt-cert")
    try:
        context = ssl.create_default_context(cafile=ca)
    except OSError as error:
        raise InputError(f"--mqtt-ca {ca}: cannot load PEM certificates: {error.strerror}") from error
    try:
        if cert:
            context.load_cert_chain(cert, key, password="")  # never prompt
    except OSError as error:
        raise InputError(f"--mqtt-cert {cert}: cannot load it and its unencrypted key: {error.strerror}") from error
    return context
