"""A device's connection to the broker, which comes back by itself."""

import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from paho.mqtt.client import Client
from paho.mqtt.reasoncodes import ReasonCode

from edge_eyes.sinks.backlog import warn
from edge_eyes.sinks.mqtt.broker import KEEPALIVE_SECONDS, Broker

UNACKNOWLEDGED_EVENTS = 1000
LONGEST_RETRY_SECONDS = 15
CLOSE_SECONDS = 0.3


class Link:
    """`wake` is called, from paho's thread, when `connections` or `pings` has gone up."""

    def __init__(self, broker: Broker, device: str, wake: Callable[[], None]) -> None:
        self.connections = 0
        self.pings = 0
        self.connected = False
        self.tried = threading.Event()  # the first attempt has ended, one way or the other
        self._broker = broker
        self._device = device
        self._wake = wake
        self._trouble: str | None = None
        self._closing = False
        self._has_left = threading.Event()
        self._presence_topic = broker.topic(device, "presence")
        self._client = client = broker.client(f"edge-eyes-{device}")
        # The will replaces presence itself, so that not even a plain subscriber is left with a stale "present".
        client.will_set(self._presence_topic, "offline", qos=1, retain=True)
        client.max_queued_messages_set(UNACKNOWLEDGED_EVENTS)
        client.max_inflight_messages_set(0)
        client.reconnect_delay_set(1, LONGEST_RETRY_SECONDS)
        client.on_connect = self._on_connect
        client.on_connect_fail = lambda *_: self._report(f"cannot connect: {sys.exception()}")
        client.on_disconnect = self._on_disconnect
        client.on_message = self._on_ping

    def start(self) -> None:
        self._client.connect_async(self._broker.host, self._broker.port, KEEPALIVE_SECONDS)
        self._client.loop_start()

    def publish(self, name: str, payload: str | bytes, *, qos: int = 0, retain: bool = False) -> None:
        self._client.publish(self._broker.topic(self._device, name), payload, qos, retain)

    def retain(self, topic: str, payload: bytes) -> None:
        self._client.publish(topic, payload, retain=True)

    def close(self) -> None:
        """paho's thread is not joined: it may be waiting for a name or a dead host."""
        self._closing = True
        if was_connected := self.connected:
            goodbye = self._client.publish(self._presence_topic, "offline", qos=1, retain=True)
            with suppress(RuntimeError, ValueError):  # the link has just failed, which sends the will
                goodbye.wait_for_publish(CLOSE_SECONDS)
        self._client.disconnect()
        if was_connected:  # if the process ended before paho's thread had sent that, the broker would add the will
            self._has_left.wait(CLOSE_SECONDS)

    def _on_connect(self, client: Client, _: object, __: object, reason: ReasonCode, ___: object) -> None:
        if reason.is_failure:
            self._report(f"refused the connection: {reason}")
            return
        if self._trouble is not None:
            warn(f"{self._broker}: connected")
        self._trouble = None
        client.subscribe(self._broker.ping_topic)
        self.connections += 1
        self.connected = True
        self.tried.set()
        self._wake()

    def _on_disconnect(self, *_: object) -> None:
        self.connected = False
        if self._closing:
            self._has_left.set()
        if self._trouble is None:
            self._report("the connection was lost" if self.connections else "closed the connection (mqtts://?)")

    def _on_ping(self, *_: object) -> None:
        self.pings += 1
        self._wake()

    def _report(self, trouble: str) -> None:
        if trouble != self._trouble and not self._closing:
            warn(f"{self._broker}: {trouble}; tracking goes on, and so do attempts to connect")
        self._trouble = trouble
        self.tried.set()
