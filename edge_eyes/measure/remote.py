"""Runs the benchmark on another machine, over the system's ssh and with the user's own ssh settings."""

import json
import shlex
import subprocess
from typing import Any

from edge_eyes.errors import InputError

_SSH_FAILED, _NOT_FOUND = 255, 127
# ssh starts no login shell, so PATH lacks the places where pip and the README put the program.
_USUAL_PLACES = "$HOME/.local/bin:$HOME/edge-eyes/.venv/bin:/opt/edge-eyes/venv/bin"


def bench_on_host(host: str, bench_arguments: list[str]) -> dict[str, Any]:
    """What `edge-eyes bench --json` prints there. `host` is anything that ssh takes, such as ssh://pi@eyes:2222."""
    if not host or host.startswith("-"):
        raise InputError(f"{host!r} is not a host: write it as user@pi")
    script = f'PATH="$PATH:{_USUAL_PLACES}"; exec edge-eyes bench --json "$@"'
    command = shlex.join(["sh", "-c", script, "sh", *bench_arguments])
    limits = ["-o", "ConnectTimeout=15", "-o", "ServerAliveInterval=15"]
    try:
        done = subprocess.run(
            ["ssh", "-T", *limits, "--", host, command],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
    except FileNotFoundError:
        raise InputError("--host needs the ssh program: sudo apt install openssh-client") from None
    cause = (done.stderr.strip().splitlines() or [f"exit status {done.returncode}"])[-1]
    if done.returncode == _SSH_FAILED:
        raise InputError(f"{host}: ssh failed: {cause}")
    if done.returncode == _NOT_FOUND:
        raise InputError(f"{host}: edge-eyes is not installed there: run deploy/install.sh on it")
    if done.returncode != 0:
        raise InputError(f"{host}: {cause}")
    try:
        # A shell's start-up files may print a greeting first.
        report: dict[str, Any] = json.loads(done.stdout[f"\n{done.stdout}".index("\n{") :])
    except ValueError:
        raise InputError(f"{host}: its edge-eyes printed no benchmark: install the same release there") from None
    return report
