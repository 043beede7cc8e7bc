"""Measures `run --demo --fps 5` once it has started: python tests/rigs/low_power.py"""

import re
import subprocess
import sys
import time
from pathlib import Path

RUN = [sys.executable, "-m", "edge_eyes", "run", "--demo"]


def cpu_seconds(process):
    return sum(int(file.read_text().split()[0]) for file in process.glob("task/*/schedstat")) / 1e9


subprocess.run([*RUN, "--frames", "3", "--format", "none"], check=True)  # warms the cache
with subprocess.Popen([*RUN, "--fps", "5"], stdout=subprocess.PIPE) as child:
    process, marks = Path(f"/proc/{child.pid}"), []
    for frames in (5, 150):
        assert all(b'"right_eye"' in child.stdout.readline() for _ in range(frames))
        marks.append((cpu_seconds(process), time.monotonic()))
    peak_mb = int(re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())[1]) * 1024 / 1e6
    child.terminate()
percent = 100 * (marks[1][0] - marks[0][0]) / (marks[1][1] - marks[0][1])
print(f"{percent:.2f}% of a core over 30 s (limit 1%), peak memory {peak_mb:.0f} MB (limit 190 MB)")
sys.exit(percent >= 1 or peak_mb >= 190)
