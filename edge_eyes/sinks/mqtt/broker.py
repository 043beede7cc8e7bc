"""Where the broker is, and a client set up for it. No message here repeats the URL, which may hold a password."""

import ssl
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from edge_eyes.errors import InputError

DEFAULT_PREFIX = "edge-eyes"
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
    def from_url(url: str, ca: Path | None = None, cert: Path | None = None, key: Path | None = None) -> "Broker":
        misspelt = InputError(
            "--mqtt is mqtt[s]://[USER@]HOST[:PORT][/PREFIX], with any of @ : / ? # in a name or password %-encoded"
        )
        try:
            parts = urlsplit(url)
            host, port = parts.hostname or "", parts.port or _PORTS[parts.scheme]
            host.encode("idna")
        except (ValueError, KeyError):
            raise misspelt from None
        if not host or parts.scheme not in _PORTS or "@" in parts.path or parts.query or parts.fragment:
            raise misspelt
        prefix = unquote(parts.path).strip("/") or DEFAULT_PREFIX
        if set(prefix) & set("+#") or not prefix.isprintable():
            raise InputError("--mqtt: a topic prefix cannot hold +, # or control characters")
        login = [unquote(part) if part else None for part in (parts.username, parts.password)]
        broker = Broker(host, port, prefix, login[0], login[1])
        if parts.scheme == "mqtts":
            return replace(broker, tls=_tls_context(ca, cert, key))
        if ca or cert or key:
            raise InputError("--mqtt-ca, --mqtt-cert and --mqtt-key need an mqtts:// URL")
        return broker

    def __str__(self) -> str:
        return f"MQTT broker {self.host}:{self.port}"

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
