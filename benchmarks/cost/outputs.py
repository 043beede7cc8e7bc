"""What a tracked frame costs with each output on, and how long `locate` takes over a 24-megapixel photo.

    python benchmarks/outputs.py

Needs the mqtt extra and the program mosquitto. A frame's cost is the CPU time of every thread of this process. The
frames are made beforehand, so that no source's cost hides the outputs'. Each consumer is a process of its own.
"""

import argparse
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

from edge_eyes import Tracker
from edge_eyes.cli.outputs import add_output_options, open_sinks
from edge_eyes.loop import track_frames
from edge_eyes.sources.base import Frame, Source
from edge_eyes.sources.demo import demo_frame
from edge_eyes.sources.view import View

FPS = 30
ROUNDS = 3
WARM_FRAMES = 30
FRAMES = {"flat out": 30_000, "at 30 fps": 150}
RECEIVER = "import socket; s = socket.socket(fileno=0)\nwhile s.recv(99): pass"


class Replay(Source):
    live = True

    def __init__(self, paced: bool) -> None:
        super().__init__(None)
        self._paced = paced
        forth = [demo_frame(number / FPS) for number in range(20)]
        self._pictures = forth + forth[::-1]

    def frames(self) -> Iterator[Frame]:
        for number, picture in enumerate(cycle(self._pictures)):
            if self._paced or number < WARM_FRAMES:  # which also lets MQTT connect
                time.sleep(1 / FPS)
            yield picture, number / FPS


def frame_cost(words: list[str], pace: str) -> float:
    """In microseconds."""
    parser = argparse.ArgumentParser()
    add_output_options(parser)
    with open_sinks(parser.parse_args(["--format=none", *words]), live=True, fps=FPS, method="cascade") as sinks:
        results = track_frames(Replay(pace != "flat out"), Tracker(), View(0, None, False, False), sinks)
        for _ in islice(results, WARM_FRAMES):
            pass
        start = time.process_time()
        tracked = sum(len(result.faces) for result in islice(results, FRAMES[pace]))
        cost = (time.process_time() - start) / FRAMES[pace]
    if tracked != FRAMES[pace]:
        sys.exit("the face was lost")
    return 1e6 * cost


@contextmanager
def consumers(folder: Path) -> Iterator[dict[str, list[str]]]:
    """Starts them, and gives each set-up's flags."""
    mosquitto = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin") or sys.exit("install mosquitto")
    with ExitStack() as stack:

        def start(command: list[str], stdin: int | None = None) -> None:
            process = subprocess.Popen(command, stdin=stdin, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)

        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        start([mosquitto, "-p", str(port)])
        poses = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        poses.bind(("127.0.0.1", 0))
        start([sys.executable, "-c", RECEIVER], poses.fileno())
        os.mkfifo(folder / "pipe")
        start(["cat"], stack.enter_context((folder / "pipe").open("r+b", buffering=0)).fileno())
        lines = [f"--output={folder / 'pipe'}"]
        others = [f"--mqtt=mqtt://127.0.0.1:{port}", f"--opentrack={poses.getsockname()[1]}", "--preview=0"]
        yield {"no output": [], "CSV": [*lines, "--format=csv"], "JSON lines": lines, "everything": lines + others}


def locate_seconds(photo: Path) -> float:
    """The whole command, from the start of its process, with a warm cache."""
    picture = cv2.resize(demo_frame(0)[:214], (6000, 4000), interpolation=cv2.INTER_CUBIC)
    grain = np.random.default_rng(0).integers(0, 8, picture.shape, np.uint8)
    cv2.imwrite(str(photo), cv2.add(picture, grain))
    times = []
    for _ in range(5):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "edge_eyes", "locate", photo], check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> int:
    ratios = []
    with tempfile.TemporaryDirectory() as folder, consumers(Path(folder)) as setups:
        os.environ["EDGE_EYES_STATE_DIR"] = folder
        for pace in FRAMES:
            rounds = [{name: frame_cost(words, pace) for name, words in setups.items()} for _ in range(ROUNDS)]
            costs = {name: statistics.median(costs[name] for costs in rounds) for name in setups}
            ratios.append(costs["everything"] / costs["JSON lines"])
            listed = ", ".join(f"{name} {cost:.1f} us" for name, cost in costs.items())
            print(f"{pace}: {listed}; everything / JSON lines = {ratios[-1]:.2f} (at most 2)", flush=True)
        for name in ("photo.jpg", "photo.png"):
            print(f"locate, 24-megapixel {name}: {locate_seconds(Path(folder, name)):.2f} s (under 1)")
    return 0 if max(ratios) <= 2 else 1


if __name__ == "__main__":
    sys.exit(main())
