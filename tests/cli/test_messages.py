"""What reaches stderr: no password, and nothing that a terminal would obey."""

import os
import subprocess
import sys

import pytest
from output_samples import free_port

from edge_eyes.errors import printable

HOST = f"127.0.0.1:{free_port()}"  # where nothing listens
ADDRESS = f"rtsp://admin:S3CRET@{HOST}/stream"


def stderr_of(*words, folder):
    done = subprocess.run([sys.executable, "-m", "edge_eyes", *words], cwd=folder, capture_output=True, timeout=300)
    assert done.returncode in (1, 2) and b"Traceback" not in done.stderr
    return done.stderr.decode()


@pytest.mark.parametrize(
    "words",
    [
        [ADDRESS],
        ["run", ADDRESS],
        ["run", "--demo", f"--fps={ADDRESS}"],
        ["run", "--demo", "--output", ADDRESS],
        ["run", "--demo", "--annotate", ADDRESS],
        ["run", "--demo", "--opentrack", f"admin:S3CRET@{HOST}"],
        ["run", "--config", ADDRESS],
        ["run", "--camera", f" rtsp:/admin:S3CRET@{HOST}"],
        ["locate", f"http://{HOST}/snapshot?user=me@example.org&pwd=S3CRET"],
    ],
)
def test_an_address_in_the_wrong_place_keeps_its_password(tmp_path, words):
    assert "S3CRET" not in stderr_of(*words, folder=tmp_path)
    assert {path.name for path in tmp_path.iterdir()} <= {"state"}


@pytest.mark.parametrize("key", ["camera", "preview", "model", "tuning-file"])
def test_so_it_does_under_the_wrong_key(tmp_path, key):
    source = {"camera": "", "tuning-file": "camera = 0"}.get(key, "demo = true")
    (tmp_path / "config.toml").write_text(f'{source}\n{key} = "{ADDRESS}"')
    assert "S3CRET" not in stderr_of("run", "--config", "config.toml", folder=tmp_path)


def test_escapes_in_a_files_name_stay_text(tmp_path):
    (tmp_path / "\x1b]0;title\a\n.jpg").write_text("no picture")
    (line,) = [line for line in stderr_of("locate", ".", folder=tmp_path).splitlines() if "compiling" not in line]
    assert line.startswith("edge-eyes: \\x1b]0;title\\x07\\n.jpg: not a picture")


def test_a_name_that_the_locale_cannot_show_is_spelt_out(tmp_path):
    (tmp_path / "greet.py").write_text("add_arguments = id\nmain = lambda _: print('Zo\\xeb') or 0")
    code = f"from edge_eyes.cli.dispatch import *; dispatch('x', {tmp_path.name!r}, {{'greet': ''}}, ['greet'])"
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path.parent, env=environment, capture_output=True)
    assert (done.stdout, done.stderr) == (b"Zo\\xeb\n", b"")


def test_ordinary_names_are_left_alone():
    assert printable("größe 眼 👩‍🚀\u00a0a\\b.png") == "größe 眼 👩‍🚀\u00a0a\\b.png"
    assert printable("\x9b2J\u202e\udcff") == "\\x9b2J\\u202e\\udcff"
