import random

import pytest

from edge_eyes.addresses import name_address, name_location, split_address
from edge_eyes.errors import InputError


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("rtsp://admin:PW@camera.local:554/live", "rtsp://camera.local:554"),
        ("rtsp://host/user=a&password=PW", "rtsp://host"),
        ("http://10.0.0.2:81/video?user=me@example.org&pwd=PW", "http://10.0.0.2:81"),
        (" rtsp://admin:P@W@host \n", "rtsp://host"),
        ("mqtts://u:PW@[fe80::1]:8883/home", "mqtts://[fe80::1]:8883"),
        ("http://u:1234#1@host", "the http address"),
        ("http://u:PW#1@host", "the address"),
        ("rtsp:/admin:PW@host", "the address"),
        ("admin:PW@host/live", "the address"),
        ("host/user=a&password=PW", "the address"),
        ("rtsp://[PW/live", "the address"),
        ("rtsp://host\x1b[2J/live", "the address"),
    ],
)
def test_an_address_is_named_by_scheme_host_and_port(address, name):
    assert name_address(address) == name_location(address) == name


def test_no_password_shows_however_it_is_spelt():
    chance = random.Random(0)
    for _ in range(3000):
        password = "".join(chance.choices(["77", "qq", *"/?#@:&%[] =.\\"], k=chance.randint(0, 3)))
        password = chance.choice(["77", "qq"]) + password + chance.choice(["", "77", "qq"])
        start = chance.choice(["rtsp://", " rtsp://", "rtsp:/", "rtsp:", "rtsp//", "rtsp;//", "", '"http://'])
        rest = chance.choice(["admin:{}@host:554/a", "host/user=a&password={}", "host/?user=me@example.org&pwd={}"])
        name = name_location(start + rest.format(password))
        assert "77" not in name and "qq" not in name, start + rest.format(password)


def test_an_address_that_does_not_parse_is_refused_without_a_trace_of_it():
    with pytest.raises(InputError, match=r"^--url is not like") as refusal:
        split_address("http://u:hunter2#1@host", "--url")
    assert "hunter2" not in str(refusal.value) and refusal.value.__context__ is None


def test_a_path_keeps_its_name(tmp_path):
    odd = tmp_path / "12:30 me@home.mp4"
    odd.touch()
    paths = [str(odd), "/dev/v4l/by-path/pci-0000:00:14.0-usb-0:1:1.0-video-index0", "12:30.mp4", "0"]
    assert list(map(name_location, paths)) == paths
