"""A device for Home Assistant to follow. Each line of stdin is a spell for a scripted person, or one event's kind."""

import json
import sys
import time
from contextlib import closing
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "support"))

from actor_rig import Actor

from edge_eyes import Event, Result
from edge_eyes.sinks.mqtt.broker import Broker
from edge_eyes.sinks.mqtt.sink import Mqtt
from edge_eyes.updates.status import model_status

FPS = 15

person = Actor(FPS)
with closing(Mqtt(Broker.from_url(sys.argv[1]), sys.argv[2], "cascade", model_status, 0.2, stalled_after=600)) as sink:
    sink.wait_for_broker(30)
    for line in sys.stdin:
        spell = json.loads(line)
        events = [Event(spell.pop("event"), person.time)] if "event" in spell else []
        light, camera = spell.pop("light", "ok"), spell.pop("camera", "ok")
        for _ in range(max(1, round(spell.pop("seconds", 0) * FPS))):
            person.faces.clear()
            person.hold(1 / FPS, **spell)
            faces, events = person.faces.copy(), events + person.tracker.events
            sink.write(
                Result(round(person.time * FPS), person.time, 320, 240, "rig", faces, events, camera, light=light), None
            )
            events = []
            time.sleep(1 / FPS)
        print("done", flush=True)
