"""What can be checked without root. tests/rigs/systemd.sh runs the scripts and units for real."""

import os
import subprocess
from pathlib import Path

import pytest

DEPLOY = Path(__file__).parents[2] / "deploy"


@pytest.mark.parametrize(("tool", "answer"), [("uname", "armv7l"), ("getconf", "32"), ("dpkg", "armhf")])
def test_a_32_bit_os_is_refused_at_once(tmp_path, tool, answer):
    for name, output in {tool: answer, "id": "1000"}.items():  # never root, so that a broken check installs nothing
        (tmp_path / name).write_text(f"#!/bin/sh\necho {output}")
        (tmp_path / name).chmod(0o755)
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    done = subprocess.run(["sh", DEPLOY / "install.sh"], env=environment, capture_output=True, text=True)
    assert done.returncode == 1 and "32-bit" in done.stderr and "Imager" in done.stderr


def test_the_unit_is_hardened(program):
    command = [program("systemd-analyze"), "security", "--offline=true", "--threshold=35", DEPLOY / "edge-eyes.service"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and "Overall exposure" in done.stdout, done


def test_the_scripts_pass_shellcheck(program):
    scripts = [*DEPLOY.glob("*.sh"), *DEPLOY.parent.glob("tests/rigs/*.sh")]
    done = subprocess.run([program("shellcheck"), "-x", *scripts], cwd=DEPLOY.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_logrotate_deletes_no_results(program, tmp_path):
    rules = (DEPLOY / "logrotate.conf").read_text().replace("/var/lib/edge-eyes", str(tmp_path))
    (tmp_path / "rules").write_text(rules.replace("su edge-eyes edge-eyes", ""))
    earlier = [tmp_path / f"eyes.jsonl-200001{day}-19467{day}000.gz" for day in range(10, 30)]
    for path in [*earlier, tmp_path / "eyes.jsonl"]:
        path.write_text("{}\n")
    subprocess.run([program("logrotate"), "--force", "--state", tmp_path / "status", tmp_path / "rules"], check=True)
    assert len([*tmp_path.glob("eyes.jsonl-*")]) == len(earlier) + 1
