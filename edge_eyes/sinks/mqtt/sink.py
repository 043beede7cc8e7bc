"""The frame loop leaves its news here, and a thread publishes it."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable

from edge_eyes.picture import Picture
from edge_eyes.results import Event, Result
from edge_eyes.sinks.base import FrameRate
from edge_eyes.sinks.formats import to_json
from edge_eyes.sinks.mqtt.broker import Broker
from edge_eyes.sinks.mqtt.discovery import discovery
from edge_eyes.sinks.mqtt.health import HEALTH_SECONDS, Condition, ModelStatus, health
from edge_eyes.sinks.mqtt.link import Link

ABSENT_AFTER_SECONDS = 0.5  # as long as the tracker keeps a lost face's id
NEWS_KEPT = 1000
EVENT_LIFE_SECONDS = 60.0  # an older event would set off its automation at the wrong time
RATE_SECONDS = 2.0
ATTENTION_FIELDS = ("state", "looking_at_camera", "zone")
NOBODY = (None, False, None)
UNKNOWN = (None, None, None)


class Mqtt:
    """State goes out every `interval` seconds. With no result for `stalled_after`, the camera counts as lost.

    `problems` gives the other outputs' troubles, and `camera_problem` why the camera is lost; both go into health.
    """

    def __init__(
        self,
        broker: Broker,
        device: str,
        method: str,
        model_status: ModelStatus,
        interval: float = 1.0,
        stalled_after: float = 10.0,
        problems: Callable[[], list[str]] = list,
        camera_problem: Callable[[], str] = str,
    ) -> None:
        self._broker = broker
        self._method, self._model_status = method, model_status
        self._interval = interval
        self._stalled_after = stalled_after
        self._device = device
        self._problems, self._camera_problem = problems, camera_problem
        # Left by the frame loop:
        self._latest: Result | None = None
        self._presence: str | None = None
        self._attention: tuple[str | None, bool | None, str | None] = UNKNOWN
        self._face_seen = -math.inf
        self._news: deque[tuple[float, str | Event, Result]] = deque(maxlen=NEWS_KEPT)
        # The publishing thread's own:
        self._rate = FrameRate(RATE_SECONDS)
        self._seen: Result | None = None
        self._seen_at = time.monotonic()
        self._sent_presence: str | None = None
        self._sent_attention: object = None
        self._sent_state: Result | None = None
        self._sent_health: object = None
        self._announced = 0
        self._state_due = self._health_due = 0.0

        self._closing = False
        self._wake = threading.Event()
        self._link = Link(broker, self._device, self._wake.set)
        self._link.start()
        self._thread = threading.Thread(target=self._work, name="mqtt", daemon=True)
        self._thread.start()

    def wait_for_broker(self, seconds: float = 5.0) -> None:
        """For a file, which could be over before the connection is made."""
        self._link.tried.wait(seconds)

    def write(self, result: Result, picture: Picture | None) -> None:
        self._latest = result
        attention = self._attention
        if result.faces:
            face = result.faces[0]
            self._face_seen, presence, attention = (
                result.time,
                "present",
                (face.state, face.looking_at_camera, face.zone),
            )
        elif result.camera == "lost":
            self._face_seen, presence, attention = -math.inf, "no_camera", UNKNOWN
        elif result.time - self._face_seen < ABSENT_AFTER_SECONDS:
            presence = "present"
        else:
            presence, attention = "absent", NOBODY
        if attention != self._attention:
            self._attention = attention
            self._wake.set()
        if result.events or presence != self._presence:
            now = time.monotonic()
            if presence != self._presence:
                self._presence = presence
                self._news.append((now, presence, result))
            self._news.extend([(now, event, result) for event in result.events])
            self._wake.set()

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join(0.5)
        self._link.close()

    def _work(self) -> None:
        try:
            self._publish_until_closed()
        finally:
            if not self._closing:  # a fault here must not leave "present" standing
                self._link.close()

    def _publish_until_closed(self) -> None:
        while True:
            self._wake.clear()
            last_round = self._closing
            now, result = time.monotonic(), self._latest
            if result is not self._seen:
                self._seen, self._seen_at = result, now
            stalled = now - self._seen_at > self._stalled_after
            if self._link.connected and (result is not None or stalled):
                self._publish(now, result, stalled)
            if last_round:
                return
            until_state = self._state_due - time.monotonic()
            self._wake.wait(min(until_state, 1.0) if until_state > 0 else 1.0)

    def _publish(self, now: float, result: Result | None, stalled: bool) -> None:
        if self._announced != self._link.connections:  # the broker may have restarted with nothing retained
            self._announced, self._sent_presence, self._sent_attention = self._link.connections, None, None
            for topic, settings in discovery(self._broker, self._device).items():
                self._link.retain(topic, to_json(settings))
        # Before presence, which makes it available in Home Assistant: the last run's may still be retained.
        self._publish_attention(UNKNOWN if stalled else self._attention)
        self._publish_news(now)
        self._publish_presence("no_camera" if stalled else self._presence)
        if now >= self._state_due:
            self._state_due = now + self._interval
            if result is not None and result is not self._sent_state:
                self._sent_state = result
                self._link.publish("state", to_json(result._replace(events=[])))
        self._publish_health(now, result, stalled)

    def _publish_news(self, now: float) -> None:
        while self._news:
            when, news, result = self._news.popleft()
            if isinstance(news, str):
                if now - when < 1.0:  # what changed during an outage is history
                    self._publish_presence(news)
            elif now - when < EVENT_LIFE_SECONDS:
                # Home Assistant reads the kind from event_type.
                event = {"event_type": news.kind, **news._asdict(), "unix_time": result.unix_time}
                self._link.publish("event", to_json(event), qos=1)

    def _publish_presence(self, presence: str | None) -> None:
        # QoS 0, since paho would send an unacknowledged older value again after reconnecting.
        if presence is not None and presence != self._sent_presence:
            self._sent_presence = presence
            self._link.publish("presence", presence, retain=True)

    def _publish_attention(self, attention: tuple[object, ...]) -> None:
        if attention != self._sent_attention:
            self._sent_attention = attention
            self._link.publish("attention", to_json(dict(zip(ATTENTION_FIELDS, attention, strict=True))), retain=True)

    def _publish_health(self, now: float, result: Result | None, stalled: bool) -> None:
        model, problems = None if result is None else result.model, tuple(self._problems())
        if stalled or result is None or result.camera == "lost":
            condition = Condition(model, "lost", self._camera_problem() or "no frames are coming", None, problems)
        else:
            condition = Condition(model, "ok", None, result.light, problems)
        fps = 0.0 if stalled or result is None else self._rate.read(result)
        summary = condition, fps is None, self._announced, self._link.pings
        if now >= self._health_due or summary != self._sent_health:
            self._health_due, self._sent_health = now + HEALTH_SECONDS, summary
            message = health(self._device, self._method, self._model_status, condition, fps)
            self._link.publish("health", to_json(message), retain=True)
