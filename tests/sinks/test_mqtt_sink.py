import json
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from typing import get_args

import jinja2
import pytest
from output_samples import eventually, free_port, output_arguments, sample_face, sample_result

from edge_eyes.cli.broker import broker_from
from edge_eyes.errors import InputError
from edge_eyes.results import Event, EventKind
from edge_eyes.sinks.formats import to_json
from edge_eyes.sinks.mqtt.broker import Broker
from edge_eyes.sinks.mqtt.discovery import discovery
from edge_eyes.sinks.mqtt.sink import NEWS_KEPT, Mqtt
from edge_eyes.updates.status import model_status


def connect(url, device="hall", **options):
    return closing(Mqtt(Broker.from_url(url), device, "cascade", model_status, **options))


def test_presence_tells_nobody_from_no_camera_and_ends_offline(mosquitto):
    heard = mosquitto.listen()
    with connect(mosquitto.url) as sink:
        sink.write(sample_result(0), None)
        heard.wait_for_presence("present")
        for result in (sample_result(1, faces=[]), sample_result(2), sample_result(3, faces=[])):  # no flicker
            sink.write(result, None)
        sink.write(sample_result(30, faces=[]), None)
        heard.wait_for_presence("absent")
        sink.write(sample_result(31, camera="lost"), None)
        eventually(lambda: heard.records("/health")[-1]["camera"] == "lost")
    heard.wait_for_presence("offline")
    assert heard.texts("edge-eyes/hall/presence") == ["present", "absent", "no_camera", "offline"]
    late = mosquitto.listen()
    late.wait_for_presence("offline")
    assert late.texts("/state") == []


def test_every_event_is_sent_but_state_is_rate_limited(mosquitto):
    heard = mosquitto.listen()
    with connect(mosquitto.url, interval=3600) as sink:
        sink.wait_for_broker(30)
        for frame in range(200):
            sink.write(sample_result(frame, events=[Event("blink", frame, 1, 0.2)]), None)
        eventually(lambda: len(heard.texts("/event")) == 200)
    assert [event["time"] for event in heard.records("/event")] == list(range(200))
    assert [state["faces"][0]["id"] for state in heard.records("/state")] == [1]


def test_attention_is_sent_when_it_changes_and_outlasts_a_missed_frame(mosquitto):
    heard = mosquitto.listen()
    awake = sample_face()._replace(state="attentive", looking_at_camera=True, zone='a/#"zone')
    asleep = sample_face(closed=True)._replace(state="asleep", looking_at_camera=False, zone=None)
    steps = [
        ([sample_result(0, [awake])], ["attentive", True, 'a/#"zone']),
        ([sample_result(1, []), sample_result(2, [asleep])], ["asleep", False, None]),
        ([sample_result(3, []), sample_result(4, [asleep]), sample_result(30, [])], [None, False, None]),
        ([sample_result(31, camera="lost")], [None, None, None]),
    ]
    with connect(mosquitto.url, interval=3600) as sink:
        for count, (results, _) in enumerate(steps, 1):
            for result in results:
                sink.write(result, None)
            eventually(lambda count=count: len(heard.texts("/attention")) >= count)
    assert [list(record.values()) for record in heard.records("/attention")] == [expected for _, expected in steps]


def test_health_follows_the_light_the_cameras_cause_and_the_outputs(mosquitto):
    heard, problems = mosquitto.listen(), []

    def health_holds(**fields):
        eventually(lambda: any(fields.items() <= health.items() for health in heard.records("/health")[-1:]))

    with connect(mosquitto.url, interval=0.05, problems=problems.copy, camera_problem=lambda: "unplugged") as sink:
        sink.write(sample_result()._replace(light="dark"), None)
        health_holds(light="dark", camera_problem=None, output_problems=[])
        problems.append("the disk is nearly full")
        health_holds(output_problems=problems, problems=[])
        sink.write(sample_result(1, camera="lost"), None)
        health_holds(light=None, camera_problem="unplugged")


def test_everything_comes_back_after_a_broker_restart(mosquitto):
    with connect(mosquitto.url) as sink:
        sink.write(sample_result(0), None)
        mosquitto.listen().wait_for_presence("present")
        mosquitto.stop()
        eventually(lambda: not sink._link.connected)
        sink.write(sample_result(60, faces=[], events=[Event("face_lost", 2.0, 1)]), None)
        mosquitto.start()
        heard = mosquitto.listen()
        (health, *_) = eventually(lambda: heard.records("/health"))
        heard.wait_for_presence("absent")
        eventually(lambda: len(heard.texts("/config")) == len(discovery(Broker("", 0), "hall")))
    assert {"id": "hall", "model": "1.0.0", "camera": "ok", "last_check": None}.items() <= health.items()
    assert {"software", "fps", "temperature"} <= set(health)


def test_an_absent_broker_is_reported_once_holds_little_and_is_found_later(idle_mosquitto, caplog):
    with connect(idle_mosquitto.url) as sink:
        sink.wait_for_broker(30)
        for frame in range(3 * NEWS_KEPT):
            sink.write(sample_result(frame, events=[Event("blink", frame)]), None)
        assert len(sink._news) == NEWS_KEPT
        idle_mosquitto.start()
        idle_mosquitto.listen().wait_for_presence("present")
    assert caplog.text.count("Connection refused") == 1


@pytest.mark.parametrize(("life", "expected"), [(60, ["eyes_shut"]), (-60, [])])
def test_events_from_an_outage_are_sent_later_unless_they_are_old(mosquitto, monkeypatch, life, expected):
    monkeypatch.setattr("edge_eyes.sinks.mqtt.sink.EVENT_LIFE_SECONDS", life)
    heard = mosquitto.listen()
    mosquitto.process.send_signal(signal.SIGSTOP)
    with connect(mosquitto.url) as sink:
        sink.write(sample_result(events=[Event("eyes_shut", 0.0, 1, 1.5)]), None)
        mosquitto.process.send_signal(signal.SIGCONT)
        heard.wait_for_presence("present")
    heard.wait_for_presence("offline")
    assert [event["event_type"] for event in heard.records("/event")] == expected


def test_a_frozen_broker_stalls_neither_frames_nor_shutdown(mosquitto):
    with connect(mosquitto.url, interval=0.001) as sink:
        sink.write(sample_result(), None)
        mosquitto.listen().wait_for_presence("present")
        mosquitto.process.send_signal(signal.SIGSTOP)
        for frame in range(5000):
            sink.write(sample_result(frame, events=[Event("blink", frame)]), None)
        eventually(lambda: not sink._news)
    assert len(sink._link._client._out_messages) <= 1000


def test_a_stalled_frame_loop_leaves_no_stale_presence(mosquitto):
    heard = mosquitto.listen()
    with connect(mosquitto.url, stalled_after=0.1) as sink:
        sink.write(sample_result(), None)
        heard.wait_for_presence("no_camera")
        sink.write(sample_result(1), None)
        eventually(lambda: "present" in heard.texts("/presence")[heard.texts("/presence").index("no_camera") :])


def hold_a_face(url):
    with connect(url) as sink:
        sink.write(sample_result(), None)
        time.sleep(120)


def test_the_last_will_clears_presence_after_a_crash(mosquitto):
    heard = mosquitto.listen()
    code = f"import sys; sys.path += {sys.path}; from {Path(__file__).stem} import *; hold_a_face({mosquitto.url!r})"
    with subprocess.Popen([sys.executable, "-c", code], cwd=Path(__file__).parent) as process:
        try:
            heard.wait_for_presence("present")
        finally:
            process.kill()
    heard.wait_for_presence("offline")
    mosquitto.listen().wait_for_presence("offline")


def test_tls_and_a_password_work_and_stay_out_of_the_log(idle_mosquitto, program, tmp_path, caplog):
    cert, key, users, secret = (tmp_path / name for name in ("cert.pem", "key.pem", "users", "secret"))
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [program("openssl"), *request.split(), "-keyout", key, "-out", cert], check=True, capture_output=True
    )
    subprocess.run([program("mosquitto_passwd"), "-b", "-c", users, "pi", "s3cr@t ü"], check=True)
    port = free_port()
    idle_mosquitto.start(f"listener {port} 127.0.0.1\ncertfile {cert}\nkeyfile {key}\npassword_file {users}\n")
    heard = idle_mosquitto.listen()

    def attempt(password, *trust):
        secret.write_bytes(f"\ufeff{password}\r\n".encode())  # as Notepad saves it
        arguments = output_arguments("--mqtt", f"mqtts://pi@127.0.0.1:{port}", "--mqtt-password-file", secret, *trust)
        with closing(Mqtt(broker_from(arguments), "hall", "cascade", model_status)) as sink:
            sink.wait_for_broker(30)
            sink.write(sample_result(), None)

    attempt("s3cr@t ü")
    attempt("s3cr@t?", "--mqtt-ca", cert)
    assert "certificate verify failed" in caplog.text and "Not authorized" in caplog.text
    assert heard.messages == []
    attempt("s3cr@t ü", "--mqtt-ca", cert)
    heard.wait_for_presence("offline")
    assert "s3cr" not in caplog.text


def test_a_password_is_taken_from_the_config_or_the_environment_but_not_the_command_line(monkeypatch):
    url = "mqtt://pi:s3cr%40t@127.0.0.1"
    monkeypatch.setenv("EDGE_EYES_MQTT_PASSWORD", "other")
    assert broker_from(output_arguments("--mqtt", url)).password == "s3cr@t"
    assert broker_from(output_arguments("--mqtt", "mqtt://pi@127.0.0.1")).password == "other"
    monkeypatch.setattr(sys, "argv", ["edge-eyes", "run", f"--mqtt={url}"])
    with pytest.raises(InputError, match="process list"):
        broker_from(output_arguments("--mqtt", url))


@pytest.mark.parametrize(
    "url",
    [
        "u:s3cr@h",
        "http://u:s3cr@h:1",
        "mqtt://u:s3cr/et@h",
        "mqtt://u:1#s3cr@h",
        "mqtt://u:s3cr@",
        "mqtt:/u:s3cr@h",
        "mqtt://h?user=me@example.org&pwd=s3cr",
        "mqtt://u:s3cr@h/a+",
    ],
)
def test_a_bad_url_is_refused_without_being_repeated(url):
    with pytest.raises(InputError) as caught:
        Broker.from_url(url)
    assert "s3cr" not in str(caught.value)


def test_a_password_given_in_place_of_its_file_is_not_repeated():
    with pytest.raises(InputError, match="No such file") as caught:
        Broker.from_url("mqtt://pi@127.0.0.1", password_file=Path("s3cr"))
    assert "s3cr" not in str(caught.value)


def test_a_broker_is_named_by_scheme_host_and_port():
    assert str(Broker.from_url(" mqtt://u:s3cr@[::1]/password=s3cr")) == "MQTT broker mqtt://[::1]:1883"


def test_a_device_id_stays_one_topic_level():
    broker = Broker.from_url("mqtt://127.0.0.1/site/eyes")
    assert broker.topic("a/#+", "state") == "site/eyes/a%2F%23%2B/state"
    assert all(topic.count("/") == 4 and "#" not in topic for topic in discovery(broker, "a/#+"))


def test_home_assistants_templates_read_our_messages():
    entities = {entity.get("name"): entity for entity in discovery(Broker("", 0), "hall").values()}

    def render(name, payload, template="value_template"):
        record = {"value_json": json.loads(payload)} if payload.startswith("{") else {}
        source = jinja2.Template(entities[name][template], undefined=jinja2.StrictUndefined)
        return source.render(value=payload, **record)

    def shown(*faces):
        state = to_json(sample_result(faces=list(faces))).decode()
        return [render(name, state) for name in ("Eyes closed", "Faces", "Blink rate", "PERCLOS", "Distance")]

    assert shown(sample_face(closed=True)) == ["ON", "1", "12.0", "4.0", "60.0"]
    assert shown(sample_face()._replace(blink_rate=None, position_mm=None)) == ["OFF", "1", "None", "4.0", "None"]
    assert shown() == ["None", "0", "None", "None", "None"]
    states = ("present", "absent", "no_camera", "offline")
    assert [render("Presence", state) for state in states[:2]] == ["ON", "OFF"]
    assert [render("Presence", state, "availability_template") for state in states] == ["online"] * 2 + ["offline"] * 2
    assert [render("Camera", state, "availability_template") for state in states] == ["online"] * 3 + ["offline"]
    assert render("Camera", "no_camera") == "ON"

    def attention(state, looking):
        payload = json.dumps({"state": state, "looking_at_camera": looking, "zone": None})
        return [render(name, payload) for name in ("State", "Asleep", "Looking at camera")]

    assert attention("asleep", False) == ["asleep", "ON", "OFF"]
    assert attention("drowsy", True) == ["drowsy", "OFF", "ON"]
    assert attention("eyes_hidden", None) == ["eyes_hidden", "None", "None"]
    assert attention(None, False) == ["None", "None", "OFF"]
    assert render("Light", '{"light": "dark"}') == "dark"
    # A cleared topic brings nothing back to life.
    assert render("Event", "", "availability_template") == "offline"
    assert {render(name, "") for name in ("State", "Asleep", "Light", "Frame rate", "Temperature", "Model")} == {"None"}


def test_every_kind_of_event_is_a_device_trigger():
    triggers = [settings for topic, settings in discovery(Broker("", 0), "hall").items() if "/device_auto" in topic]
    assert [trigger["payload"] for trigger in triggers] == list(get_args(EventKind))
