"""What the rigs' checks share."""

import json
import subprocess
import time
import traceback


def run(*command, check=True, timeout=3600):
    done = subprocess.run(command, capture_output=True, text=True, timeout=timeout)
    assert not check or done.returncode == 0, f"{command} gave {done.returncode}: {done.stdout[-3000:]}{done.stderr}"
    return done


def results(*arguments):
    done = run("edge-eyes", "run", *arguments)
    assert "Traceback" not in done.stderr, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.25)
    return value


def report(*checks):
    """Run each check, print what it returns, and give the exit status."""
    failures = 0
    for check in checks:
        name = check.__name__.replace("_", " ")
        try:
            print(f"PASS {name}: {check()}", flush=True)
        except Exception:
            failures += 1
            print(f"FAIL {name}\n{traceback.format_exc()}", flush=True)
    return 1 if failures else 0
