"""Finds the videos, and the names that their results could take."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from edge_eyes.errors import describe_os_error
from edge_eyes.sources.video import SUFFIXES

_SAMPLE_BYTES = 2**14


class Video(NamedTuple):
    path: Path  # absolute
    shown: Path  # as the user gave it
    depth: int  # how many of its folders lie inside the one that was given
    size: int
    modified_ns: int
    digest: str  # of its size, start, middle and end

    def names(self) -> Iterator[str]:
        """The plainest first: `clip`, `clip.mp4`, `folder/clip`, `folder/clip.mp4`, and so on up."""
        folders = self.path.parent.parts[1:]
        for depth in range(self.depth, len(folders) + 1):
            for name in (self.path.stem, self.path.name):
                yield "/".join((*folders[len(folders) - depth :], name))
        yield f"{self.path.stem}-{hashlib.sha256(os.fsencode(self.path)).hexdigest()[:12]}"


def find_videos(inputs: Iterable[Path], complain: Callable[[str], None]) -> list[Video]:
    """Files as given, and the videos at any depth in a folder: each once, by path. `complain` hears of the rest."""
    videos: dict[Path, Video] = {}
    for given in inputs:
        paths = sorted(_walk(given, complain)) if os.path.isdir(given) else [given]  # noqa: PTH112 (is_dir may raise)
        if not paths:
            complain(f"{given}: no videos in this folder")
        for path in paths:
            try:
                if not stat.S_ISREG(path.stat().st_mode):
                    complain(f"{path}: not a file; `edge-eyes run` reads pipes and cameras")
                    continue
                video = _describe(path, max(0, len(path.relative_to(given).parts) - 1))
                videos.setdefault(video.path, video)
            except OSError as error:
                complain(describe_os_error(error))
    return sorted(videos.values())


def _walk(top: Path, complain: Callable[[str], None]) -> Iterator[Path]:
    visited = set()
    for folder, inner, names in os.walk(
        top, onerror=lambda error: complain(describe_os_error(error)), followlinks=True
    ):
        if (real := os.path.realpath(folder)) in visited:  # a link can lead back up
            inner.clear()
            continue
        visited.add(real)
        inner[:] = sorted(name for name in inner if name[0] != ".")
        paths = (Path(folder, name) for name in names if name[0] != ".")
        yield from (path for path in paths if path.suffix.lower() in SUFFIXES)


def _describe(path: Path, depth: int) -> Video:
    with path.open("rb", buffering=0) as file:
        facts = os.fstat(file.fileno())
        digest = hashlib.sha256(b"%d" % facts.st_size)
        for start in (0, facts.st_size // 2, max(0, facts.st_size - _SAMPLE_BYTES)):
            digest.update(os.pread(file.fileno(), _SAMPLE_BYTES, start))
    # A link keeps its own name, which in an annexed data set is the one that means something.
    absolute = path.parent.resolve() / path.name
    depth = min(depth, len(absolute.parts) - 2)
    return Video(absolute, path, depth, facts.st_size, facts.st_mtime_ns, digest.hexdigest())
