"""Home Assistant's MQTT discovery: one device and its entities."""

import re
from typing import Any, get_args

from edge_eyes.results import EventKind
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


_DIAGNOSTIC = {"entity_category": "diagnostic"}
_SHUT = "'ON' if face.right_eye.closed and face.left_eye.closed else 'OFF'"
_ON_IF = "{{{{ 'ON' if value == '{}' else 'OFF' }}}}".format

# name, component, topic, template, other settings
_ENTITIES: tuple[tuple[str, str, str, str | None, dict[str, Any]], ...] = (
    ("Presence", "binary_sensor", "presence", _ON_IF("present"), {"device_class": "occupancy"}),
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
    ("Frame rate", "sensor", "health", "{{ value_json.fps }}", _number("fps", **_DIAGNOSTIC)),
    (
        "Temperature",
        "sensor",
        "health",
        "{{ value_json.temperature }}",
        _number("°C", device_class="temperature", **_DIAGNOSTIC),
    ),
    ("Model", "sensor", "health", "{{ value_json.model }}", _DIAGNOSTIC),
)


def discovery(broker: Broker, device: str) -> dict[str, dict[str, Any]]:
    """Each entity's settings, by the topic that they are retained on."""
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
        down = ["offline"] if outlives_camera else ["offline", "no_camera"]
        messages[f"{DISCOVERY_PREFIX}/{component}/{node}/{key}/config"] = {
            "name": name,
            "unique_id": f"{node}_{key}",
            "device": about,
            "state_topic": broker.topic(device, topic),
            **({"value_template": template} if template else {}),
            "availability_topic": broker.topic(device, "presence"),
            "availability_template": f"{{{{ 'offline' if value in {down} else 'online' }}}}",
            **settings,
        }
    return messages
