import json
import time
from contextlib import closing
from types import SimpleNamespace

import pytest
from output_samples import eventually, sample_result

from edge_eyes.sinks.mqtt import health as health_module
from edge_eyes.sinks.mqtt.broker import Broker
from edge_eyes.sinks.mqtt.sink import Mqtt
from edge_eyes.updates.status import model_status
from edge_eyes_fleet.cli import main

TROUBLES = {
    7: ({"presence": "offline"}, "silent"),
    23: ({"unix_time": 1e9}, "silent"),
    58: ({"camera": "lost"}, "blind"),
    59: ({"camera": "lost", "camera_problem": "rtsp://door refused the password"}, "blind: rtsp://door refused"),
    60: ({"output_problems": ["the disk is nearly full"]}, "failing to write: the disk"),
    91: ({"rolled_back": {"version": "2.0.0", "cause": "crashed\x1b[2J"}}, "rolled back from 2.0.0"),
    140: ({"last_check": {"time": "", "result": "failed", "cause": "expired"}}, "failing to update: expired"),
    177: ({"last_check": {"time": "", "result": "barred", "cause": "nonsense"}}, "failing to update"),
    199: ({"interval": "often"}, "silent: no readable"),
}


def simulate(mosquitto, troubles):
    listener = mosquitto.listen()
    well = health_module.health("", "cascade", model_status, health_module.Condition("1.0.0", "ok"), 30.0)
    for number in range(200):
        changes = troubles.get(number, ({},))[0]
        topic = f"edge-eyes/pi-{number:03}"
        listener.client.publish(f"{topic}/presence", changes.get("presence", "absent"), retain=True)
        listener.client.publish(f"{topic}/health", json.dumps(well | changes), retain=True)
    eventually(lambda: len(listener.messages) == 400)


def devices(mosquitto, *words):
    return main(["devices", "--mqtt", mosquitto.url, "--wait", "0.5", *words])


def test_200_healthy_devices_are_listed(mosquitto, capsys):
    simulate(mosquitto, {})
    assert devices(mosquitto, "--json") == 0
    assert [device["id"] for device in json.loads(capsys.readouterr().out)] == [f"pi-{n:03}" for n in range(200)]


def test_each_kind_of_trouble_is_named_among_200(mosquitto, capsys):
    simulate(mosquitto, TROUBLES)
    assert devices(mosquitto) == 1
    _, *rows = capsys.readouterr().out.splitlines()
    assert len(rows) == 200
    for number, row in enumerate(rows):
        assert TROUBLES[number][1] in row if number in TROUBLES else row.endswith(" ok")
        assert row.isprintable()


def test_a_real_device_with_a_wrong_clock_is_not_silent_until_it_stops(mosquitto, monkeypatch, capsys):
    monkeypatch.setattr(health_module, "time", SimpleNamespace(time=lambda: time.time() - 1e9))
    heard = mosquitto.listen()
    with closing(
        Mqtt(Broker.from_url(mosquitto.url), "front door/1", "cascade", model_status, stalled_after=600)
    ) as sink:
        sink.write(sample_result(), None)
        eventually(lambda: heard.texts("/health"))
        assert devices(mosquitto, "--wait", "1") == 0
    heard.wait_for_presence("offline")
    assert devices(mosquitto) == 1
    assert capsys.readouterr().out.splitlines()[-1].startswith("front door/1")
    assert devices(mosquitto, "--forget", "front door/1") == 0
    cleared = [message.topic for message in heard.messages if not message.payload]
    assert cleared == sorted(cleared, key=lambda topic: not topic.endswith("/config"))  # entities go first
    late = mosquitto.listen()
    late.client.publish("marker", "x")
    assert [message.topic for message in eventually(lambda: late.messages)] == ["marker"]


@pytest.mark.parametrize(("started", "cause"), [(True, "no device has reported"), (False, "cannot connect")])
def test_an_empty_fleet_or_no_broker_is_a_failure(idle_mosquitto, capsys, started, cause):
    if started:
        idle_mosquitto.start()
    assert devices(idle_mosquitto) == 1
    assert cause in capsys.readouterr().err
