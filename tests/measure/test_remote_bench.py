import getpass
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from edge_eyes import InputError
from edge_eyes.cli import main
from edge_eyes.measure.remote import bench_on_host


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def hosts(program, tmp_path, monkeypatch):
    """A real sshd on loopback, and an `ssh` that knows it as pi and pi2. Returns the folder on the hosts' PATH."""
    for key in ("host", "user"):
        subprocess.run([program("ssh-keygen"), "-qt", "ed25519", "-N", "", "-f", tmp_path / key], check=True)
    port, remote, local = free_port(), tmp_path / "remote", tmp_path / "local"
    remote.mkdir()
    local.mkdir()
    (tmp_path / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {tmp_path}/host\nAuthorizedKeysFile {tmp_path}/user.pub\n"
        "StrictModes no\nPidFile none\nPasswordAuthentication no\n"
        f'SetEnv HOME={remote}\nForceCommand PATH={remote}:/usr/bin:/bin; eval "$SSH_ORIGINAL_COMMAND"\n'
    )
    (tmp_path / "known_hosts").write_text(f"[127.0.0.1]:{port} {(tmp_path / 'host.pub').read_text()}")
    (tmp_path / "ssh_config").write_text(
        f"Host off\nPort {free_port()}\nHost *\nHostName 127.0.0.1\nPort {port}\nBatchMode yes\n"
        f"IdentityFile {tmp_path}/user\nIdentityAgent none\nUserKnownHostsFile {tmp_path}/known_hosts\n"
    )
    script(local / "ssh", f'exec {program("ssh")} -F {tmp_path}/ssh_config "$@"')
    monkeypatch.setenv("PATH", f"{local}:{os.environ['PATH']}")
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    with subprocess.Popen([program("sshd"), "-Def", tmp_path / "sshd_config"], stderr=subprocess.PIPE) as sshd:
        assert b"listening" in (line := sshd.stderr.readline()), line
        yield remote
        sshd.terminate()


def script(path, command):
    path.write_text(f"#!/bin/sh\n{command}\n")
    path.chmod(0o755)


def test_hosts_are_measured_beside_this_machine_and_a_dead_one_is_named(hosts, capsys, caplog):
    script(hosts / "edge-eyes", f'exec {sys.executable} -m edge_eyes "$@"')
    host = f"{getpass.getuser()}@pi"
    assert main(["bench", "--frames", "30", "--host", "off", host]) == 1
    assert host in capsys.readouterr().out and "off: ssh failed" in caplog.text


def test_arguments_arrive_as_they_are_whatever_the_shell_prints_first(hosts):
    words = ["--video=my clip's $HOME; *.mp4", ""]
    code = "import json, sys; print(json.dumps(dict(words=sys.argv[1:])))"
    script(hosts / "edge-eyes", f'echo Welcome; {sys.executable} -c "{code}" "$@"')
    assert bench_on_host("pi", words) == {"words": ["bench", "--json", *words]}


def test_a_hosts_failure_is_one_line(hosts):
    script(hosts / "edge-eyes", "echo 'edge-eyes: no such file' >&2; exit 1")
    with pytest.raises(InputError, match=r"^pi: edge-eyes: no such file$"):
        bench_on_host("pi", [])
    with pytest.raises(InputError, match="not a host"):
        bench_on_host("-v", [])
