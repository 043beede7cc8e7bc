import argparse
import re
from pathlib import Path

import pytest

from edge_eyes import InputError
from edge_eyes.cli import run_options
from edge_eyes.cli.config import read_config
from edge_eyes.cli.model import add_update_options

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
        ("fps = 5".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_fault_is_named(settle, content, cause):
    with pytest.raises(InputError, match=f"config.toml: .*{cause}"):
        settle(content)
