import argparse
import inspect
import json
import random
import re
from pathlib import Path

import pytest

from edge_eyes import InputError, watch
from edge_eyes.cli import run_options
from edge_eyes.cli.config import read_config
from edge_eyes.cli.model import add_update_options
from edge_eyes.service.settings import Settings

STORED = Path(__file__).parent / "stored"
SHIPPED = Path(__file__).parents[2] / "deploy/config.toml"


@pytest.fixture
def settle(tmp_path):
    def settle(content, *words):
        path = tmp_path / "config.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        parser, words = argparse.ArgumentParser(), [*words, "--config", str(path)]
        run_options.add_arguments(parser)
        parser.set_defaults(parser=parser, words=words)
        return run_options.settle(parser.parse_args(words))

    return settle


def test_keys_mean_what_the_flags_do(settle):
    text = 'camera = 0\nsize = "640x480"\nmirror = true\nmax_faces = 2\nidle-fps = 0.5\npreview = true\n'
    settings = settle(text + "[control]\nColourGains = [1.5, 2]\nAeEnable = false\n[update]\nurl = 'x'")
    assert (settings.camera, settings.size, settings.mirror) == ("0", (640, 480), True)
    assert (settings.max_faces, settings.idle_fps, settings.preview) == (2, 0.5, "127.0.0.1:8765")
    assert dict(settings.control) == {"ColourGains": [1.5, 2], "AeEnable": False}


def test_flags_beat_the_file_even_with_their_default_value(settle):
    settings = settle("camera = 1\nrotate = 180\nfps = 5", "--rotate", "0", "--demo")
    assert (settings.camera, settings.demo, settings.rotate, settings.fps) == (None, True, 0, 5)


def test_a_file_saved_on_windows_reads_the_same(settle):
    assert settle(b"\xef\xbb\xbfdemo = true\r\nfps = 5\r\n").fps == 5


def test_the_service_waits_for_camera_0_and_writes_nothing_unless_asked(settle):
    settings = settle(SHIPPED.read_text(), "--service")
    assert (settings.camera, settings.wait_for_camera, settings.format) == ("0", True, "none")
    assert settle('format = "csv"', "--service").format == "csv"
    assert settle('output = "eyes.jsonl"', "--service").format is None


def test_every_example_in_the_shipped_file_is_valid(settle, tmp_path):
    assert settle(re.sub(r"(?m)^# (\[\w+\]|[\w-]+ = .*)$", r"\1", SHIPPED.read_text())).fps == 5
    parser = argparse.ArgumentParser()
    add_update_options(parser)
    assert read_config(tmp_path / "config.toml", parser, "update")["channel"] == "stable"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("max-face = 2", "unknown key 'max-face'; did you mean 'max-faces'"),
        ("[updates]\nurl = 'x'", "did you mean 'update'"),
        ("[update]\nchannel = 'beta'\nmirror = true", "'mirror' is under .update.; move it above"),
        ("[control]\nfps = 5", "'fps' is under .control.; move it above"),
        ("fps = -1", "fps: '-1' is not a number above 0"),
        ("fps = 'fast'", "fps: 'fast' is not a number"),
        ("rotate = 45", "rotate: choose from 0, 90"),
        ("mirror = 'false'", "mirror: write true or false"),
        ("size = [320, 240]", "size: write one number or quoted text"),
        ("camera = 0\ndemo = true", "keep only one of camera and demo"),
        ("max-faces = 1\nmax_faces = 2", "max-faces is there twice"),
        ("fps = = 5", "line 1"),
        ("config-version = 2", "this release reads 1"),
        ("frames = " + "9" * 400, "frames: the number is over the limit"),
        ("fps = 1e-320", "fps: the number is outside the limits"),
        ("max-faces = " + "9" * 5000, "far too large"),
        ("max-faces = 0x" + "f" * 5000, "max-faces: the value is far too large"),
        ("config-version = 0x" + "f" * 5000, "this release reads 1"),
        ("fps = " + "[" * 5000, "nested too deeply"),
        ('output = "a\\u0000.csv"', "output: this holds a NUL"),
        ("#" * 10**5, "over 64 KB"),
        ("fps = 5".encode("utf-16"), "UTF-8"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_fault_is_named(settle, content, cause):
    with pytest.raises(InputError, match=f"config.toml: .*{cause}"):
        settle(content)


def test_a_config_of_release_1_0_0_means_what_it_did(settle, tmp_path):
    """The .json holds what that release read from the .toml, which has every key but the other sources."""
    released = json.loads((STORED / "config-1.0.0.json").read_text())
    settings = settle((STORED / "config-1.0.0.toml").read_bytes())
    parser = argparse.ArgumentParser()
    add_update_options(parser)
    update = read_config(tmp_path / "config.toml", parser, "update")
    assert (
        json.loads(json.dumps({name: getattr(settings, name) for name in released["run"]}, default=str))
        == released["run"]
    )
    assert json.loads(json.dumps(update, default=str)) == released["update"]
    assert run_options.watch_keywords(settings).keys() <= {
        *inspect.signature(watch).parameters,
        *Settings.__optional_keys__,
    }


VALUES = [
    *("0", "-1", "1", "0.5", "1e308", "1e-320", "inf", "nan", "9" * 30, "9" * 400, "0x" + "f" * 5000, "true", "false"),
    *(
        "''",
        "' '",
        "'²'",
        "'٣'",
        "'1_0'",
        '"\\u0000"',
        '"\\u001b[2J"',
        "'9x9'",
        f"'{'9' * 5000}x1'",
        "1979-05-27",
        "07:32:00",
    ),
    *("[]", "[1, 2]", "[[1]]", "{}", "{a = 1}", "{a = {b = [nan]}}", "['a=1', 5]", f"'a={'[' * 5000}'"),
    *("'rtsp://admin:S3CRET@camera/1'", "' rtsp:/admin:S3CRET@camera'", "'http://camera/?pwd=S3CRET'"),
]


def test_any_value_under_any_key_is_taken_or_refused_in_a_short_line_without_its_password(tmp_path):
    parser, path, chance = argparse.ArgumentParser(), tmp_path / "config.toml", random.Random(0)
    run_options.add_arguments(parser)
    keys = [flag[2:] for flag in parser._option_string_actions] + ["config-version", "update", VALUES[-3]]
    contents = [f"{key} = {value}".encode() for key in keys if key for value in VALUES]
    for _ in range(300):
        damaged = bytearray((STORED / "config-1.0.0.toml").read_bytes())
        for _ in range(chance.randint(1, 3)):
            place = chance.randrange(len(damaged))
            damaged[place : place + chance.randrange(4)] = chance.choice(
                [b"", b"[", b'"', b"\n", b".", chance.randbytes(1)]
            )
        contents.append(damaged)
    taken = 0
    for content in contents:
        path.write_bytes(content)
        try:
            settings = read_config(path, parser)
        except InputError as error:
            assert "S3CRET" not in str(error) and len(str(error)) < len(str(path)) + 200
        else:
            taken += 1
            assert all(abs(value) <= 1e12 for value in settings.values() if isinstance(value, int | float))
    assert 0 < taken < len(contents)
