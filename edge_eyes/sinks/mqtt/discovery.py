"""Home Assistant's MQTT discovery: one device, its entities and its triggers."""

import re
from typing import Any, get_args

from edge_eyes.results import EventKind, Light, State
from edge_eyes.sinks.mqtt.broker import Broker
from edge_eyes.sinks.mqtt.health import software_version

DISCOVERY_PREFIX = "homeassistant"


def _of_face(needs: str, value: str) -> str:
    """A template about the largest face. Home Assistant shows "None" as unknown."""
    return (
        "{% set face = value_json.faces[0] if value_json.faces else none %}"
        f"{{{{ ({value}) if face and {needs} is not none else 'None' }}}}"
    )


def _number(unit: str, **more: str) -> dict[str, str]:
    return {"unit_of_measurement": unit, "state_class": "measurement", **more}


def _field(name: str, value: str = "") -> str:
    """A template about a retained message, which is empty once it has been cleared."""
    known = f"value_json is defined and value_json.{name} is not none"
    return f"{{{{ ({value or f'value_json.{name}'}) if {known} else 'None' }}}}"


def _one_of(choices: object, **more: str) -> dict[str, Any]:
    return {"device_class": "enum", "options": list(get_args(choices)), **more}


_DIAGNOSTIC = {"entity_category": "diagnostic"}
_SHUT = "'ON' if face.right_eye.closed and face.left_eye.closed else 'OFF'"
_ON_IF = "{{{{ 'ON' if value == '{}' else 'OFF' }}}}".format
_LOOKING = _field("looking_at_camera", "'ON' if value_json.looking_at_camera else 'OFF'")
# Eyes that cannot be seen are not known to be awake.
_ASLEEP = _field("state", "{'asleep': 'ON', 'eyes_hidden': 'None'}.get(value_json.state, 'OFF')")

# name, component, topic, template, other settings
_ENTITIES: tuple[tuple[str, str, str, str | None, dict[str, Any]], ...] = (
    ("Presence", "binary_sensor", "presence", _ON_IF("present"), {"device_class": "occupancy"}),
    ("State", "sensor", "attention", _field("state"), _one_of(State, icon="mdi:head-outline")),
    ("Asleep", "binary_sensor", "attention", _ASLEEP, {"icon": "mdi:sleep"}),
    ("Looking at camera", "binary_sensor", "attention", _LOOKING, {"icon": "mdi:eye"}),
    ("Zone", "sensor", "attention", _field("zone"), {"icon": "mdi:target"}),
    ("Eyes closed", "binary_sensor", "state", _of_face("face.right_eye.closed", _SHUT), {"icon": "mdi:eye-closed"}),
    ("Faces", "sensor", "state", "{{ value_json.faces | length }}", {"state_class": "measurement"}),
    ("Blink rate", "sensor", "state", _of_face("face.blink_rate", "face.blink_rate | round(1)"), _number("1/min")),
    ("PERCLOS", "sensor", "state", _of_face("face.perclos", "(100 * face.perclos) | round(1)"), _number("%")),
    (
        "Distance",
        "sensor",
        "state",
        _of_face("face.position_mm", "(face.position_mm[2] / 10) | round"),
        _number("cm", device_class="distance"),
    ),
    ("Event", "event", "event", None, {"event_types": list(get_args(EventKind))}),
    ("Camera", "binary_sensor", "presence", _ON_IF("no_camera"), {"device_class": "problem", **_DIAGNOSTIC}),
    ("Light", "sensor", "health", _field("light"), _one_of(Light, icon="mdi:brightness-6", **_DIAGNOSTIC)),
    ("Frame rate", "sensor", "health", _field("fps"), _number("fps", **_DIAGNOSTIC)),
    (
        "Temperature",
        "sensor",
        "health",
        _field("temperature"),
        _number("°C", device_class="temperature", **_DIAGNOSTIC),
    ),
    ("Model", "sensor", "health", _field("model"), _DIAGNOSTIC),
)


def discovery(broker: Broker, device: str) -> dict[str, dict[str, Any]]:
    """Each entity's and trigger's settings, by the topic that they are retained on."""
    # Only these characters are allowed; the others are spelt out so that two ids never meet.
    node = "edge_eyes_" + re.sub(r"[^A-Za-z0-9-]", lambda match: f"_{ord(match[0]):x}_", device)
    about = {
        "identifiers": [node],
        "name": f"edge-eyes {device}",
        "model": "edge-eyes",
        "sw_version": software_version(),
    }
    messages = {}
    for name, component, topic, template, settings in _ENTITIES:
        key = name.lower().replace(" ", "_")
        # Without a camera, what is said of people is unavailable, never "clear".
        outlives_camera = component == "event" or "entity_category" in settings
        up = ["present", "absent", "no_camera"] if outlives_camera else ["present", "absent"]
        messages[f"{DISCOVERY_PREFIX}/{component}/{node}/{key}/config"] = {
            "name": name,
            "unique_id": f"{node}_{key}",
            "device": about,
            "state_topic": broker.topic(device, topic),
            **({"value_template": template} if template else {}),
            "availability_topic": broker.topic(device, "presence"),
            "availability_template": f"{{{{ 'online' if value in {up} else 'offline' }}}}",
            **settings,
        }
    for kind in get_args(EventKind):
        messages[f"{DISCOVERY_PREFIX}/device_automation/{node}/{kind}/config"] = {
            "automation_type": "trigger",
            "type": kind,
            "subtype": "camera" if kind.startswith("camera") else "face",
            "device": about,
            "topic": broker.topic(device, "event"),
            "value_template": "{{ value_json.event_type }}",
            "payload": kind,
            "qos": 1,
        }
    return messages
