import pytest
from mosquitto_rig import Mosquitto


@pytest.fixture
def idle_mosquitto(program, tmp_path):
    broker = Mosquitto(program("mosquitto"), tmp_path)
    yield broker
    broker.stop()


@pytest.fixture
def mosquitto(idle_mosquitto):
    idle_mosquitto.start()
    return idle_mosquitto
