"""`edge-eyes analyse` on the blink clips: beside a MediaPipe script, and as the work grows."""

import csv
import math
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import av

from benchmarks.report import Table, beside
from benchmarks.setting import Setting
from edge_eyes.errors import EdgeEyesError
from edge_eyes.sources.base import USUAL_FPS
from edge_eyes_lab.mediapipe_env import offline_variables

# A process starts with its parent's peak memory on the books, so a small one stands between.
METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)
"""


class Sizes(NamedTuple):
    clips: int = 40
    copies: int = 10  # of each clip, for the large folder
    long_seconds: float = 3600
    turns: int = 3  # of which the median counts, for the folder of clips


QUICK = Sizes(clips=3, copies=2, long_seconds=30, turns=1)


class Cost(NamedTuple):
    seconds: float  # of CPU time, in all processes
    megabytes: float  # the peak of the largest one
    frames: int


def measure_analyse(setting: Setting, sizes: Sizes | None = None) -> Iterator[Table]:
    sizes = sizes or (QUICK if setting.quick else Sizes())
    clips = sorted(setting.folder("blinks").glob("*.mp4"))[: sizes.clips]
    with tempfile.TemporaryDirectory() as temporary:
        top = Path(temporary)

        def ours(videos: Path) -> Cost:
            command = [sys.executable, "-m", "edge_eyes", "analyse", str(videos), *setting.model_words, "--out"]
            return _cost(command, top / "out")

        few, many = _linked(clips, 1, top / "few"), _linked(clips, sizes.copies, top / "many")
        ours(clips[0])  # compiles, if that is still to be done
        base = sorted(ours(few) for _ in range(sizes.turns))[sizes.turns // 2]
        script = setting.optional(setting.peers.command, "mediapipe-video", "tables", few)
        theirs = _cost(script, top / "out") if script else None
        if theirs and theirs.frames != base.frames:
            raise EdgeEyesError(f"MediaPipe answered {theirs.frames} of {base.frames} frames")
        costs = {f"{len(clips)} clips": base, f"{len(clips) * sizes.copies} clips": ours(many)}
        for repeats in (1, math.ceil(sizes.long_seconds * USUAL_FPS / base.frames)):
            cost = ours(_joined(clips, repeats, top / "joined.h264"))
            costs[f"one video of {cost.frames / USUAL_FPS / 60:.1f} minutes"] = cost
    rows = [
        [
            name,
            f"{cost.frames:,}",
            *beside(cost.seconds, theirs.seconds if theirs and cost is base else None, ".2f"),
            f"{cost.seconds / cost.frames * 1e6:.0f}",
            f"{cost.megabytes:.0f}",
        ]
        for name, cost in costs.items()
    ]
    header = ["`edge-eyes analyse`", "frames", "CPU s", "MediaPipe's", "cheaper by", "CPU us a frame", "peak MB"]
    yield Table("analyse", header, rows)


def _cost(command: Sequence[str | Path], out: Path) -> Cost:
    """The command's last word is left to be added: the folder in which it writes a table for each video."""
    out.mkdir()
    metered = [sys.executable, "-c", METER, *command, out]
    done = subprocess.run(metered, capture_output=True, text=True, env=offline_variables(), check=False)
    if done.returncode:
        raise EdgeEyesError(f"{' '.join(map(str, command))} failed: {done.stderr.partition('Traceback')[0].strip()}")
    frames = 0
    for table in out.glob("*.csv"):
        if table.name != "summary.csv" and not table.name.endswith(".events.csv"):
            with table.open(newline="", encoding="utf-8") as file:
                frames += sum(1 for _ in csv.reader(file)) - 1
    shutil.rmtree(out)
    seconds, megabytes = map(float, done.stdout.split()[-2:])
    return Cost(seconds, megabytes, frames)


def _linked(clips: Sequence[Path], copies: int, folder: Path) -> Path:
    folder.mkdir()
    for clip in clips:
        for copy in range(copies):
            (folder / f"{copy}-{clip.name}").symlink_to(clip.absolute())
    return folder


def _joined(clips: Sequence[Path], repeats: int, path: Path) -> Path:
    """The clips' H.264 packets as they are, one clip after another, so that decoding costs the same."""
    packets: list[bytes] = []
    for clip in clips:
        with av.open(clip, metadata_errors="ignore") as container:
            stream = container.streams.video[0]
            to_bare = av.BitStreamFilterContext("h264_mp4toannexb", stream)
            packets += [
                bytes(bare) for packet in container.demux(stream) if packet.size for bare in to_bare.filter(packet)
            ]
    with path.open("wb") as file:
        file.writelines(packets * repeats)
    return path
