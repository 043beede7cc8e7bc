"""The folder of results, which many processes and machines may fill at once.

`.analyse/` holds a record for each name: whose it is, what its results were made from, and its rows of the summary.
A record is completed only after the results are in place, so whatever a kill interrupts is done again.
"""

import csv
import fcntl
import hashlib
import io
import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from edge_eyes.errors import InputError
from edge_eyes.files import sync, write_whole
from edge_eyes.measure.analysis.tables import EVENT_COLUMNS, SUMMARY_COLUMNS, Row, as_text
from edge_eyes.measure.analysis.videos import Video
from edge_eyes.sinks.destination import refuse_other_kind
from edge_eyes.sinks.formats import holds_results

FORMAT = 1
RECORDS = ".analyse"
SUMMARY = "summary.csv"
_Record = dict[str, Any]


class Files(NamedTuple):
    timeline: Path
    events: Path
    frames: Path


class Job(NamedTuple):
    video: Video
    name: str


class Busy(Exception):
    """Another process is working on this video."""


class ResultsFolder:
    """`recipe` stands for everything but the video that results depend on.

    Raises InputError if the folder holds somebody else's summary.csv, and OSError if it cannot be written.
    """

    def __init__(self, path: Path, recipe: str) -> None:
        self.summary = path / SUMMARY
        self._path, self._records, self._recipe = path, path / RECORDS, recipe
        if path.exists() and not path.is_dir():
            raise InputError(f"--out {path}: this is a file, and analyse needs a folder")
        refuse_other_kind(self.summary, lambda file: _has_columns(file, SUMMARY_COLUMNS))
        self._records.mkdir(parents=True, exist_ok=True)
        self._locks = (self._records / "lock").open("ab", buffering=0)

    def close(self) -> None:
        self._locks.close()

    def claim(self, videos: Sequence[Video]) -> list[Job]:
        """Give each video its name, for good: the one it had, else the plainest that no other video or file has."""
        with self._locked(SUMMARY):
            records = self._read_all()
            taken = {record["name"].casefold() for record in records}
            known = {record["video"]: record["name"] for record in records}
            # The same content under a path that is gone was moved, or is mounted elsewhere on this machine.
            gone = [record for record in records if not os.path.lexists(record["video"])]
            moved = {(record["digest"], Path(record["video"]).name): record["name"] for record in gone}
            wanted = Counter(name for video in videos for name in {name.casefold() for name in video.names()})
            jobs = []
            for video in videos:
                name = known.get(str(video.path)) or moved.pop((video.digest, video.path.name), None)
                if name is None:
                    name = self._choose(video, taken, wanted)
                    taken.add(name.casefold())
                    self._write(Job(video, name))
                jobs.append(Job(video, name))
            return jobs

    def is_done(self, job: Job) -> bool:
        record = self._read(self._record_path(job.name))
        return record is not None and record.get("made_from") == self._made_from(job) and self._is_whole(record)

    @contextmanager
    def drafts(self, job: Job, wait: bool) -> Iterator[Files]:
        """Hold the video against other processes, and give the files to write. Raises Busy unless it may `wait`."""
        drafts = _files(self._record_path(job.name).with_suffix(""))
        with self._locked(job.name, wait):
            try:
                yield drafts
            finally:
                for draft in drafts:
                    draft.unlink(missing_ok=True)

    def check_replaceable(self, job: Job) -> None:
        """Raises InputError if the user has made one of the video's tables their own."""
        files = _files(self._path / job.name)
        refuse_other_kind(files.frames, holds_results)
        refuse_other_kind(files.events, lambda file: _has_columns(file, EVENT_COLUMNS))

    def publish(self, job: Job, drafts: Files, rows: list[Row]) -> None:
        files = _files(self._path / job.name)
        sync(*drafts)
        if files.frames.exists():  # until all three are replaced, they are the results of nothing
            self._write(job)
        files.frames.parent.mkdir(parents=True, exist_ok=True)
        for draft, file in zip(drafts, files, strict=True):
            draft.replace(file)
        self._write(job, made_from=self._made_from(job), sizes=[file.stat().st_size for file in files], rows=rows)

    def write_summary(self) -> None:
        """Of every video with results in the folder, whoever made them."""
        with self._locked(SUMMARY):
            table = io.StringIO()
            writer = csv.DictWriter(table, SUMMARY_COLUMNS, lineterminator="\n")
            writer.writeheader()
            for record in sorted(self._read_all(), key=lambda record: record["name"]):
                if "rows" in record and _files(self._path / record["name"]).frames.exists():
                    names = {"name": as_text(record["name"]), "video": as_text(record["video"])}
                    writer.writerows(row | names for row in record["rows"])
            content = table.getvalue().encode(errors="backslashreplace")  # a file's name need not be UTF-8
            if not self.summary.exists() or self.summary.read_bytes() != content:
                write_whole(self.summary, content)

    def _choose(self, video: Video, taken: set[str], wanted: Counter[str]) -> str:
        for name in video.names():
            key = name.casefold()  # some disks ignore case
            is_reserved = f"{key}.csv" == SUMMARY or key.endswith(".events") or key.startswith(f"{RECORDS}/")
            if not (
                key in taken or is_reserved or wanted[key] > 1 or any(map(os.path.lexists, _files(self._path / name)))
            ):
                return name
        raise InputError(f"{video.shown}: every name for its results is taken in {self._path}")

    def _made_from(self, job: Job) -> list[object]:
        return [job.video.digest, job.video.modified_ns, self._recipe]

    def _is_whole(self, record: _Record) -> bool:
        try:
            return bool([file.stat().st_size for file in _files(self._path / record["name"])] == record["sizes"])
        except OSError:
            return False

    def _record_path(self, name: str) -> Path:
        return self._records / f"{_key(name):016x}.json"

    def _write(self, job: Job, **results: object) -> None:
        record = {"format": FORMAT, "name": job.name, "video": str(job.video.path), "digest": job.video.digest}
        path = self._record_path(job.name)
        draft = path.with_suffix(".tmp")  # unsynced: if a power cut takes it, the video is only analysed again
        draft.write_text(json.dumps(record | results), encoding="ascii")
        draft.replace(path)

    def _read(self, path: Path) -> _Record | None:
        try:
            record: _Record = json.loads(path.read_bytes())
            if record["format"] > FORMAT:
                raise InputError(
                    f"{self._path} was written by a newer release: upgrade edge-eyes, or use another --out"
                )
            is_sound = path == self._record_path(record["name"]) and record["video"] and record["digest"]
        except InputError:
            raise
        except (FileNotFoundError, ValueError, TypeError, KeyError):
            return None
        return record if is_sound else None

    def _read_all(self) -> list[_Record]:
        return list(filter(None, map(self._read, self._records.glob("*.json"))))

    @contextmanager
    def _locked(self, name: str, wait: bool = True) -> Iterator[None]:
        """One byte of the lock file stands for the name. Such locks hold across NFS, and end with their process."""
        try:
            fcntl.lockf(self._locks, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB), 1, _key(name))
        except (BlockingIOError, PermissionError):
            raise Busy from None
        try:
            yield
        finally:
            fcntl.lockf(self._locks, fcntl.LOCK_UN, 1, _key(name))


def _files(stem: Path) -> Files:
    return Files(*(stem.with_name(stem.name + ending) for ending in (".png", ".events.csv", ".csv")))


def _key(name: str) -> int:
    return int.from_bytes(hashlib.sha256(os.fsencode(name)).digest()[:7])


def _has_columns(path: Path, columns: Sequence[str]) -> bool:
    """Whether this release or an earlier one wrote the table. Later releases only add columns at the end."""
    with path.open("rb") as file:
        found = file.readline(2**12).decode(errors="replace").removesuffix("\n").split(",")
    return len(found) > 5 and found == list(columns[: len(found)])
