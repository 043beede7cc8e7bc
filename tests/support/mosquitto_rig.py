"""A real broker on loopback, and a subscriber that records what it hears."""

import getpass
import json
import socket
import subprocess
import threading

import pytest
from output_samples import eventually, free_port
from paho.mqtt.client import CallbackAPIVersion, Client


class Mosquitto:
    def __init__(self, program, folder):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.process = None
        self._program, self._config = program, folder / "mosquitto.conf"
        self._listeners = []

    def start(self, more=""):
        self._config.write_text(
            f"user {getpass.getuser()}\nper_listener_settings true\n"
            f"listener {self.port} 127.0.0.1\nallow_anonymous true\n{more}"
        )
        self.process = subprocess.Popen([self._program, "-c", self._config], stderr=subprocess.DEVNULL)
        eventually(self._accepts)

    def stop(self):
        while self._listeners:
            self._listeners.pop().client.disconnect()
        if self.process:
            self.process.kill()
            self.process.wait()

    def listen(self):
        self._listeners.append(Listener(self.port))
        return self._listeners[-1]

    def _accepts(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Listener:
    def __init__(self, port):
        self.messages = []
        subscribed = threading.Event()
        self.client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        self.client.on_message = lambda _, __, message: self.messages.append(message)
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.connect("127.0.0.1", port)
        self.client.subscribe("#")
        self.client.loop_start()
        assert subscribed.wait(30)

    def texts(self, ending):
        return [message.payload.decode() for message in list(self.messages) if message.topic.endswith(ending)]

    def records(self, ending):
        return [json.loads(text) for text in self.texts(ending) if text]

    def wait_for_presence(self, presence):
        eventually(lambda: self.texts("/presence")[-1:] == [presence])


@pytest.fixture
def idle_mosquitto(program, tmp_path):
    broker = Mosquitto(program("mosquitto"), tmp_path)
    yield broker
    broker.stop()


@pytest.fixture
def mosquitto(idle_mosquitto):
    idle_mosquitto.start()
    return idle_mosquitto
