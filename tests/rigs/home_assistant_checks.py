"""Runs in Home Assistant's Python, with its core and only the integrations that MQTT and automations need."""

import asyncio
import json
import logging
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from checks import report, run, wait_for
from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.auth import auth_manager_from_config
from homeassistant.components import device_automation
from homeassistant.helpers import device_registry
from homeassistant.setup import async_setup_component

BROKER = "mqtt://127.0.0.1:1883"
SHUT = 0.05  # the gap between the lids
ENTITIES, TRIGGERS = 16, 15
# It warns that it has no fast zlib and no network, and of a call inside its own MQTT integration.
ABOUT_ITSELF = ("aiohttp_fast_zlib", "homeassistant.components.network", "homeassistant.helpers.frame")

loop = asyncio.new_event_loop()
changes, fired, complaints = [], [], []


def inside(coroutine):
    return asyncio.run_coroutine_threadsafe(coroutine, loop).result(120)


async def start_home_assistant(folder):
    Path(folder, "configuration.yaml").touch()
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth_manager_from_config(hass, [], [])
    assert await async_setup_component(hass, "homeassistant", {})
    assert await async_setup_component(hass, "http", {"http": {"server_host": ["127.0.0.1"]}})
    await hass.async_start()
    flow = await hass.config_entries.flow.async_init("mqtt", context={"source": "user"})
    made = await hass.config_entries.flow.async_configure(flow["flow_id"], {"broker": "127.0.0.1", "port": 1883})
    assert made["type"] == "create_entry" and made["result"].state is config_entries.ConfigEntryState.LOADED, made
    hass.bus.async_listen("state_changed", core.callback(lambda event: changes.append(event.data)))
    hass.bus.async_listen("rig_fired", core.callback(lambda event: fired.append(event.data["kind"])))
    return hass


def states(device):
    """By the entity's own name."""

    async def read():
        named = ((entity.entity_id.partition(f".edge_eyes_{device}_")[2], entity) for entity in hass.states.async_all())
        return {name: entity.state for name, entity in named if name}

    return inside(read())


def shows(device, **expected):
    try:
        wait_for(lambda: expected.items() <= states(device).items(), 60)
    except AssertionError:
        raise AssertionError(f"expected {expected} in {states(device)}") from None


def history(name, since):
    return [c["new_state"] and c["new_state"].state for c in changes[since:] if c["entity_id"].endswith(name)]


def act(**spell):
    print(json.dumps(spell), file=scripted.stdin, flush=True)
    assert scripted.stdout.readline() == "done\n"


def a_running_demo_is_discovered():
    command = ["edge-eyes", "run", "--demo", "--format", "none", "--mqtt", BROKER, "--device-id", "demo"]
    with subprocess.Popen(command) as process:
        try:
            wait_for(lambda: states("demo").get("state") == "attentive", 120)
            shows("demo", presence="on", faces="1", asleep="off", light="ok", camera="off")
            seen = states("demo")
        finally:
            process.kill()
    assert len(seen) == ENTITIES, seen
    shows("demo", **dict.fromkeys(seen, "unavailable"))
    return f"{len(seen)} entities, all unavailable after a crash"


def asleep_is_sustained_while_eyes_closed_flips():
    act(seconds=4)
    shows("hall", state="attentive", asleep="off", looking_at_camera="on")
    since = len(changes)
    for _ in range(5):
        act(seconds=0.3, gap=SHUT)
        act(seconds=0.7)
    act(seconds=4, gap=SHUT)
    shows("hall", state="asleep", asleep="on")
    act(seconds=2)
    shows("hall", asleep="off")
    assert history("hall_asleep", since) == ["on", "off"]
    return f"Asleep changed twice, and Eyes closed {len(history('hall_eyes_closed', since))} times"


def what_cannot_be_seen_is_never_awake():
    act(seconds=1, gaze=[45, 0], light="dark")
    shows("hall", looking_at_camera="off", light="dark")
    act(seconds=4, gap=None)
    shows("hall", state="eyes_hidden", asleep="unknown")
    act(seconds=1, away=True)
    shows("hall", presence="off", state="unknown", asleep="unknown")
    act(away=True, camera="lost")
    shows("hall", asleep="unavailable", presence="unavailable", camera="on", light="unknown")
    act(away=True)
    return "unknown behind sunglasses and with nobody there, unavailable without a camera"


def each_trigger_runs_its_automation():
    async def automate():
        device = device_registry.async_get(hass).async_get_device({("mqtt", "edge_eyes_hall")})
        assert await async_setup_component(hass, "device_automation", {})
        kind = device_automation.DeviceAutomationType.TRIGGER
        offered = (await device_automation.async_get_device_automations(hass, kind, [device.id]))[device.id]
        triggers = [trigger for trigger in offered if trigger["domain"] == "mqtt"]
        automations = [
            {"triggers": trigger, "actions": {"event": "rig_fired", "event_data": {"kind": trigger["type"]}}}
            for trigger in triggers
        ]
        assert await async_setup_component(hass, "automation", {"automation": automations})
        return [trigger["type"] for trigger in triggers]

    kinds = inside(automate())
    assert len(kinds) == TRIGGERS, kinds
    time.sleep(2)  # subscriptions are gathered for a moment
    for kind in kinds:
        act(event=kind, away=True)
    wait_for(lambda: len(fired) >= len(kinds), 60)
    assert Counter(fired) == Counter(kinds), fired
    return f"{len(kinds)} triggers, once each"


def forgetting_revives_nothing():
    scripted.stdin.close()
    shows("hall", **dict.fromkeys(states("hall"), "unavailable"))
    assert len(states("hall")) == len(states("demo")) == ENTITIES
    since, fired_before = len(changes), len(fired)
    run("edge-eyes-fleet", "devices", "--mqtt", BROKER, "--forget", "hall", "demo")
    wait_for(lambda: not device_registry.async_get(hass).devices, 60)
    assert set(history("", since)) <= {"unavailable", None} and len(fired) == fired_before
    assert not states("hall") and not states("demo")
    return "both devices went from unavailable to gone"


def home_assistant_has_no_complaint():
    assert not complaints, complaints
    return "no warning about our messages, templates or entities"


class Complaints(logging.Handler):
    def emit(self, record):
        if record.name not in ABOUT_ITSELF:
            complaints.append(self.format(record))


with ExitStack() as stack:
    folder = stack.enter_context(tempfile.TemporaryDirectory())
    os.environ["EDGE_EYES_STATE_DIR"] = folder
    (config := Path(folder, "mosquitto.conf")).write_text("user root\nlistener 1883 127.0.0.1\nallow_anonymous true\n")
    stack.callback(subprocess.Popen(["mosquitto", "-c", config], stderr=subprocess.DEVNULL).kill)
    device = ["python", Path(__file__).with_name("home_assistant_device.py"), BROKER, "hall"]
    scripted = subprocess.Popen(device, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    stack.callback(scripted.kill)
    threading.Thread(target=loop.run_forever, daemon=True).start()
    logging.getLogger().addHandler(Complaints(logging.WARNING))
    hass = inside(start_home_assistant(folder))
    stack.callback(lambda: inside(hass.async_stop()))
    status = report(
        a_running_demo_is_discovered,
        asleep_is_sustained_while_eyes_closed_flips,
        what_cannot_be_seen_is_never_awake,
        each_trigger_runs_its_automation,
        forgetting_revives_nothing,
        home_assistant_has_no_complaint,
    )
sys.exit(status)
