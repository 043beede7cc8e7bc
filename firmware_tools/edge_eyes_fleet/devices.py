"""Reads the fleet's retained messages, and judges each device."""

import json
import queue
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from edge_eyes.errors import EdgeEyesError
from edge_eyes.sinks.mqtt.broker import KEEPALIVE_SECONDS, Broker
from edge_eyes.sinks.mqtt.discovery import discovery

ANSWER_SECONDS = 10.0
MISSED_REPORTS = 3
REPORTS = ("presence", "health")
RETAINED = (*REPORTS, "attention")
REMOVAL_SECONDS = 1.0  # for Home Assistant to drop a device's entities


@dataclass
class Device:
    id: str
    presence: str | None = None
    health: dict[str, Any] | None = None
    age: float | None = None  # seconds since its health message

    def take(self, name: str, message: MQTTMessage) -> None:
        if name == "presence":
            self.presence = message.payload.decode(errors="replace")
            return
        self.health = self.age = None
        with suppress(ValueError, TypeError, KeyError, AttributeError):
            health = _checked(json.loads(message.payload))
            # One that arrives while we listen is new, whatever the device's clock says.
            self.health, self.age = health, time.time() - health["unix_time"] if message.retain else 0.0

    @property
    def overdue(self) -> bool:
        return self.health is None or self.age is None or abs(self.age) > MISSED_REPORTS * self.health["interval"]

    def faults(self) -> list[str]:
        faults = []
        if self.presence == "offline":
            faults.append("silent: offline")
        elif self.overdue:
            faults.append(f"silent: no {'recent' if self.health else 'readable'} health message")
        if self.health is None:
            return faults
        if self.health["camera"] != "ok" or self.presence == "no_camera":
            faults.append(f"blind: {self.health.get('camera_problem') or 'no camera'}")
        if barred := self.health["rolled_back"]:
            faults.append(f"rolled back from {barred.get('version')}: {barred.get('cause')}")
        check = self.health["last_check"] or {}
        if check.get("result") in ("failed", "barred"):
            faults.append(f"failing to update: {check.get('cause')}")
        faults += [f"failing to write: {problem}" for problem in self.health["output_problems"]]
        return faults + [f"damaged model: {problem}" for problem in self.health["problems"]]


def _checked(health: dict[str, Any]) -> dict[str, Any]:
    """Raises if the fields that the verdict rests on are missing or of the wrong kind."""
    return health | {
        "unix_time": float(health["unix_time"]),
        "interval": float(health["interval"]),
        "camera": health["camera"],
        "rolled_back": health["rolled_back"] and dict(health["rolled_back"]),
        "last_check": health["last_check"] and dict(health["last_check"]),
        "problems": list(health["problems"]),
        "output_problems": list(health.get("output_problems", ())),  # release 1.0.0 sends none
    }


def list_devices(broker: Broker, quiet_seconds: float = 1.0) -> list[Device]:
    """MQTT does not mark the last retained message, so the list ends when nothing new has come for a while."""
    devices: dict[str, Device] = {}
    inbox: queue.SimpleQueue[MQTTMessage] = queue.SimpleQueue()

    def listen(seconds: float, done: Callable[[], bool] = lambda: False) -> None:
        deadline = time.monotonic() + seconds
        with suppress(queue.Empty):
            while not done() and (left := deadline - time.monotonic()) > 0:
                message = inbox.get(timeout=left)
                _, device, name = message.topic.rsplit("/", 2)
                if message.payload:
                    devices.setdefault(device, Device(unquote(device))).take(name, message)
                if message.retain:
                    deadline = time.monotonic() + seconds

    def doubtful() -> bool:
        return any(device.overdue and device.presence != "offline" for device in devices.values())

    with _session(broker) as (client, answered):
        client.on_message = lambda _, __, message: inbox.put(message)
        client.subscribe([(f"{broker.prefix}/+/{name}", 0) for name in REPORTS])
        answered()
        listen(quiet_seconds)
        if doubtful():  # it may be alive with a wrong clock: a Pi has no battery for it
            client.publish(broker.ping_topic, "health")
            listen(3 * quiet_seconds, done=lambda: not doubtful())
        if not client.is_connected():
            raise EdgeEyesError(f"{broker}: the connection was lost")
    return sorted(devices.values(), key=lambda device: device.id)


def forget(broker: Broker, ids: Collection[str]) -> None:
    """Clear all that retired devices left on the broker, which also takes them out of Home Assistant."""
    with _session(broker) as (client, answered):

        def clear(topics: Iterable[str]) -> None:
            for topic in topics:
                client.publish(topic, None, qos=1, retain=True)
                answered()

        # Entities first. Those of release 1.0.0 take an emptied presence for "online", and would come back to life.
        clear(topic for device in ids for topic in discovery(broker, device))
        time.sleep(REMOVAL_SECONDS)
        clear(broker.topic(device, name) for device in ids for name in RETAINED)


@contextmanager
def _session(broker: Broker) -> Iterator[tuple[Client, Callable[[], None]]]:
    """A connected client, and a call that waits for the broker to accept the last request."""
    answers: queue.SimpleQueue[list[ReasonCode]] = queue.SimpleQueue()

    def answered() -> None:
        try:
            reasons = answers.get(timeout=ANSWER_SECONDS)
        except queue.Empty:
            raise EdgeEyesError(f"{broker} does not answer") from None
        for reason in reasons:
            if reason.is_failure:
                raise EdgeEyesError(f"{broker} refused or closed the connection: {reason}")

    client = broker.client()
    client.on_connect = client.on_disconnect = lambda _, __, ___, reason, ____: answers.put([reason])
    client.on_subscribe = lambda _, __, ___, reasons, ____: answers.put(reasons)
    client.on_publish = lambda _, __, ___, reason, ____: answers.put([reason])
    try:
        client.connect(broker.host, broker.port, KEEPALIVE_SECONDS)
    except OSError as error:
        raise EdgeEyesError(f"{broker}: cannot connect: {error}") from error
    client.loop_start()
    try:
        answered()
        yield client, answered
    finally:
        client.disconnect()
